"""From a seed to source: a correct plan, a few careless edits, and one of many ways to write it."""

import random
import textwrap
from typing import NamedTuple

from generated.plans import END, Step, draw_plan

_MODES = (
    "tf.disable_v2_behavior()",
    "tf.disable_eager_execution()\ntf.enable_resource_variables()",
)


class Program(NamedTuple):
    source: str
    edits: int  # an edit may do no harm: only TensorFlow can tell


def generate(seed):
    chance = random.Random(seed)
    steps = draw_plan(chance)
    edits = chance.choice([0, 1, 1, 1, 1, 1, 2, 3])
    for _ in range(edits):
        attempts = (_edited(steps, chance) for _ in range(100))
        steps = next((each for each in attempts if each != steps and _is_python(each)), steps)
    return Program(_Writer(chance).source(steps), edits)


def _edited(steps, chance):
    steps = list(steps)
    at = chance.randrange(len(steps))
    step = steps[at]
    edit = chance.choice(["drop", "drop", "repeat", "move", "move", "move", "slip"])
    if edit == "slip" and step.slips:
        steps[at] = Step(chance.choice(step.slips))
    elif edit != "slip" and step != END and not step.opens:
        if edit != "repeat":
            del steps[at]
        if edit != "drop":
            steps.insert(max(0, at + chance.randint(-6, 6)), step)
    return steps


def _is_python(steps):
    """Whether each name is bound before it is read."""
    bound = set()
    for step in steps:
        if not bound.issuperset(step.reads):
            return False
        bound.update(step.defines)
    return True


def _block(header, *parts):
    return header + "\n" + textwrap.indent("\n".join(parts) or "pass", "    ")


class _Writer:
    """No way of writing changes which steps run, or their order."""

    def __init__(self, chance):
        self.chance = chance
        self.layout = chance.choice(["script", "main", "class"])
        self.disguise = chance.choice([0, 0.2, 0.4, 0.6])
        self.helpers = []

    def source(self, steps):
        body = self.statements(iter(steps))
        if self.layout == "class":
            run = _block("def run(self):", *body)
            parts = [_block("class Job:", *self.helpers, run).replace("$", "self."), "Job().run()"]
        elif self.layout == "main":
            guard = _block("if __name__ == '__main__':", "main()")
            parts = [*self.helpers, _block("def main():", *body), guard]
        else:
            parts = [*self.helpers, *body]
        head = ["import os", "import tensorflow.compat.v1 as tf"]
        head += [self.chance.choice(_MODES), "ENABLED = True"]
        return "\n".join(head + parts).replace("$", "") + "\n"

    def statements(self, steps):
        written, group = [], []
        for step in steps:
            if step == END:
                break
            if step.opens or self.chance.random() < 0.6:
                written += self.disguised(group)
                group = []
            if step.opens:
                written.append(_block(step.code, *self.statements(steps)))
            else:
                group.append(step)
        return written + self.disguised(group)

    def disguised(self, group):
        code = [step.code for step in group]
        if not group or self.chance.random() >= self.disguise:
            return code
        if self.chance.random() < 0.35:
            return [self.helper(group)]
        unknown = "os.path.exists('main.py')"
        ways = [
            [_block("if ENABLED:", *code)],
            [_block("if not ENABLED:", *code), *code],
            [_block(f"if {unknown}:", *code)],
            [_block(f"if {unknown}:", *code), _block("else:", *code)],
            [f"found = {unknown}", _block("if found:", *code), _block("if not found:", *code)],
            [_block(f"if not {unknown}:", "raise SystemExit"), *code],
            [_block("for attempt in range(1):", *code)],
            [_block("while True:", *code, "break")],
            [_block("for attempt in range(2):", _block("if attempt == 0:", *code))],
            [_block("try:", *code), _block("finally:", "print('done')")],
            [_block("try:", "print('next')"), _block("finally:", *code)],
            [_block("try:", *code), _block("except KeyboardInterrupt:", "raise SystemExit")],
            [_block("try:", "raise KeyError"), _block("except KeyError:", *code)],
            [_block("with open('main.py'):", *code)],
        ]
        if self.layout == "class" or not any(step.defines for step in group):
            calls = ["inner()", "for action in [inner]:\n    action()", "{'go': inner}['go']()"]
            ways += [[_block("def inner():", *code), call] for call in calls]
        return self.chance.choice(ways)

    def helper(self, group):
        """Returns the call."""
        name, code = f"part{len(self.helpers)}", [step.code for step in group]
        if self.layout == "class":
            self.helpers.append(_block(f"def {name}(self):", *code))
            return f"self.{name}()"
        given, made = set(), set()
        for step in group:
            given |= set(step.reads) - made
            made |= set(step.defines)
        call, results = f"{name}({', '.join(sorted(given))})", ", ".join(sorted(made))
        self.helpers.append(_block(f"def {call}:", *code, *[f"return {results}"] * bool(made)))
        return f"{results} = {call}" if made else call
