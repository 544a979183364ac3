"""A program and its repair in one text: `-` marks a line that goes, and `+` one that comes."""

import re
import textwrap


def before_and_after(change):
    """Each is a dict of files. A line `== name` starts another file than main.py."""
    before, after, name = {}, {}, "main.py"
    for line in textwrap.dedent(change).strip("\n").split("\n"):
        if line.startswith("== "):
            name = line[3:]
            continue
        mark, code = re.fullmatch(r"([-+]?)(.*)", line).groups()
        before[name] = before.get(name, "") + ("" if mark == "+" else f"{code}\n")
        after[name] = after.get(name, "") + ("" if mark == "-" else f"{code}\n")
    return before, after


def cases(text):
    """The changes in a text, by the titles that follow `#### `."""
    parts = re.split(r"(?m)^#### (.*)\n", text)
    return {parts[at]: before_and_after(parts[at + 1]) for at in range(1, len(parts), 2)}
