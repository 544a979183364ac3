"""Reads the small programs in programs/*.txt.

`== title` starts a program, and `-- path` one of its files; the first is main.py unless it says
otherwise. `# expect: RULE` marks each line that gets a finding, and nothing else may get one.
After the rule, text in double quotes must occur in the finding. A file that uses `tf.` and doesn't
mention tensorflow gets the usual import.
"""

import re
from pathlib import Path
from typing import NamedTuple

PRELUDE = "import tensorflow.compat.v1 as tf; tf.disable_v2_behavior()\n"


class Program(NamedTuple):
    title: str
    files: dict

    @property
    def expected(self):
        """(path, line, rule) -> the phrases that the finding must hold."""
        return {
            (path, number, match[1]): re.findall(r'"([^"]+)"', match[2])
            for path, code in self.files.items()
            for number, line in enumerate(code.splitlines(), 1)
            for match in re.finditer(r'# expect: ([a-z-]+)((?: "[^"]+")*)', line)
        }


def load_programs():
    for path in sorted(Path(__file__).with_suffix("").glob("*.txt")):
        _, *sections = re.split(r"^== (.*)\n", path.read_text("utf-8"), flags=re.MULTILINE)
        for title, body in zip(sections[::2], sections[1::2], strict=True):
            parts = ["main.py", *re.split(r"^-- (.*)\n", body, flags=re.MULTILINE)]
            files = {
                name: (PRELUDE if "tf." in code and "tensorflow" not in code else "") + code
                for name, code in zip(parts[::2], parts[1::2], strict=True)
                if code.strip() or name != "main.py"
            }
            yield Program(f"{path.stem}: {title}", files)
