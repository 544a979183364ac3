"""Seeded: random programs, random edits, and every way of saving a file."""

import ast
import itertools
import random
import re

import pytest
from editing import edited, notebook

from tfdoctor.findings.repairs import Insert, Move, Replace
from tfdoctor.fixes.pages import DeclinedError

SEEDS = range(150)
CALLS = [
    "{}()",
    "{}()  # é",
    "{}(1,\n        2)",
    '{}("""\n  # é\n""")',
    "x = 'é'; {}()",
    "{}(); x = 1",
    "x = \\\n {}()",
    "if x: {}()",
    "if x: {}(); x = 2",
]


def program(rng):
    """Its text, and the names that it calls, each once."""
    names, unit = [], rng.choice(["  ", "    ", "\t"])

    def block(indent):
        for _ in range(rng.randint(2, 4)):
            yield rng.choice(["", "", "\n", f"{indent}# note {rng.random()}\n", "\f\n"])
            if len(indent) < 2 * len(unit) and rng.random() < 0.3:
                yield indent + rng.choice(["if x:", "with x:", "def f():", "for x in y:"]) + "\n"
                yield from block(indent + unit)
            else:
                names.append(f"call{len(names)}_")
                yield indent + rng.choice(CALLS).format(names[-1]) + "\n"

    text = "".join(block(""))
    return text.removesuffix(rng.choice(["", "\n"])), names


def random_edit(rng, names):
    name, other = rng.sample(names, 2)
    after = rng.random() < 0.5
    kind = rng.choice([Insert, Move, Replace])

    def make_edits(at):
        if kind is Replace:
            return [Replace(at(name), "new")]
        return [
            Insert(at(name), "new()", after) if kind is Insert else Move(at(name), at(other), after)
        ]

    return make_edits, kind, name, other, after


def cases():
    for seed in SEEDS:
        rng = random.Random(seed)
        text, names = program(rng)
        make_edits, *description = random_edit(rng, names)
        try:
            result = edited(text.encode(), make_edits).decode()
        except DeclinedError:
            assert description[0] is Move, seed
        else:
            yield rng, text, result, make_edits, description


def find(tree, name):
    """The innermost list of statements that calls the name, and the statement's index."""
    for node in reversed(list(ast.walk(tree))):
        for index, statement in enumerate(getattr(node, "body", ())):
            if name in ast.dump(statement):
                return node.body, index
    raise AssertionError(name)


def test_the_syntax_tree_changes_just_as_the_edit_says():
    kinds = []
    for _, text, result, _, (kind, name, other, after) in cases():
        expected = ast.parse(text.replace(name, "new") if kind is Replace else text)
        if kind is not Replace:
            body, index = find(expected, name)
            statement = body.pop(index) if kind is Move else ast.parse("new()").body[0]
            body, index = find(expected, other if kind is Move else name)
            body.insert(index + after, statement)
        assert ast.dump(ast.parse(result)) == ast.dump(expected), (text, result)
        assert sorted(re.findall("#.*", result)) == sorted(re.findall("#.*", text))
        kinds.append(kind)
    assert min(map(kinds.count, (Insert, Move, Replace))) > len(SEEDS) / 6


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "latin-1", "gb18030"])
def test_a_file_stays_saved_as_it_was(encoding, line_end):
    def saved(text):
        coding = "" if "utf" in encoding else f"# coding: {encoding}\n"
        return f"{coding}pass\n{text}".replace("\n", line_end).encode(encoding)

    for _, text, _, make_edits, _ in itertools.islice(cases(), 25):
        result = edited(f"pass\n{text}".encode(), make_edits).decode().removeprefix("pass\n")
        assert edited(saved(text), make_edits) == saved(result)


def test_with_mixed_line_ends_an_insertion_only_adds_bytes():
    for rng, text, _, make_edits, (kind, *_) in cases():
        if kind is Insert:
            raw = re.sub("\n", lambda _, rng=rng: rng.choice(["\n", "\r\n"]), text).encode()
            added = rb"; new\(\)|new\(\); |(?m:^)[ \t]*new\(\)\r?\n|\r?\n[ \t]*new\(\)"
            result = edited(raw, make_edits)
            matches = [re.compile(added).match(result, start) for start in range(len(result))]
            assert raw in [result[: m.start()] + result[m.end() :] for m in matches if m]


@pytest.mark.parametrize("as_lines", [True, False])
@pytest.mark.parametrize(
    "formatting",
    [{}, {"indent": 1, "ensure_ascii": False}, {"indent": "\t"}, {"separators": (",", ":")}],
)
def test_a_notebook_is_as_if_its_own_writer_had_saved_the_change(as_lines, formatting):
    def saved(text):
        return notebook("%ls", text, "x", as_lines=as_lines, **formatting)

    for _, text, _, make_edits, _ in itertools.islice(cases(), 40):
        text = "pass\n" + text.replace("\f", "")
        result = edited(text.encode(), make_edits).decode()
        assert edited(saved(text), make_edits, "a.ipynb") == saved(result)
