"""click and fire, which turn a command line into the arguments of a function."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

from tfdoctor.static.engine.calls import Call
from tfdoctor.static.engine.containers import Dict
from tfdoctor.static.engine.functions import Function, Partial
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.engine.values import NO, NONE, YES, Native, Unknown, Value, foreign, text_of
from tfdoctor.static.library.registry import model
from tfdoctor.static.library.settings import Required, Settings


class Command(Native):
    """A function with click's decorators on it."""

    def __init__(self, function: Value) -> None:
        super().__init__(self._invoke)
        self.function = function
        self.settings = Settings()
        self.subcommands: list[Value] = []

    def _invoke(self, call: Call) -> Value:
        options = {k: v for k, v in self.settings.known.items() if isinstance(k, str)}
        # Decorators that weren't followed may add options of their own.
        result = self.function.call(Call(call.m, call.site, (), options | call.keywords, True))
        return call.m.any_of(self.subcommands).call(call.passing()) if self.subcommands else result

    def do_command(self, call: Call) -> Value:
        def register(inner: Call) -> Value:
            self.subcommands.append(_as_command(inner))
            return self.subcommands[-1]

        return register(call) if _is_bare(call) else Native(register)

    do_group = do_command

    def do_add_command(self, call: Call) -> None:
        self.subcommands.append(call.get(0))

    def other_attribute(self, m: Machine, name: str) -> Value:
        return Native(lambda call: call.unseen(self), self)

    def held(self) -> Iterable[Value]:
        return [self.function, *self.subcommands]


def _as_command(call: Call) -> Command:
    decorated = call.get(0)
    return decorated if isinstance(decorated, Command) else Command(decorated)


def _is_bare(call: Call) -> bool:
    return isinstance(call.get(0), (Function, Command))


@model("click.command", "click.group")
def _command(call: Call) -> Value:
    return _as_command(call) if _is_bare(call) else Native(_as_command)


@model("click.pass_context", "click.pass_obj")
def _pass_context(call: Call) -> Value:
    command = _as_command(call)
    command.function = Partial(command.function, [foreign()])
    return command


@model("click.option")
def _option(call: Call) -> Value:
    return Native(partial(_declare, call, False))


@model("click.argument")
def _argument(call: Call) -> Value:
    return Native(partial(_declare, call, "default" not in call.keywords))


def _declare(option: Call, required: bool, call: Call) -> Value:
    command = _as_command(call)
    spellings = [text_of(argument) or "" for argument in option.args]
    # A bare name comes first, then the first long option.
    chosen = min(spellings, key=lambda s: (s[:1] == "-", s[:2] != "--"), default="")
    name = chosen.partition("/")[0].lstrip("-").replace("-", "_").lower()
    is_flag = option.get(None, "is_flag") == YES or any("/" in each for each in spellings)
    default = option.get(None, "default", default=NO if is_flag else NONE)
    converted = text_of(default) is not None and "type" in option.keywords
    if required or option.get(None, "required") == YES:
        command.settings.known[name] = Required(name)
    elif converted or {"callback", "multiple", "count", "flag_value", "prompt"} & {
        *option.keywords
    }:
        command.settings.known[name] = Unknown(name)
    else:
        command.settings.define(call.m, name, default)
    return command


@model("fire.Fire")
def _fire(call: Call) -> Value:
    m, component = call.m, call.get(0, "component")
    if isinstance(component, Dict):
        component = m.any_of(component.entries.values())

    def run(chosen: Value) -> Value:
        if not isinstance(chosen, Function):
            return call.unseen(foreign())
        return chosen.call(Call(m, call.site, (), {}, incomplete=True))

    return m.spread(component, run)
