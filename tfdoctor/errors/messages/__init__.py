"""TensorFlow's error messages, as 1.15 and 2.x word them. Each module here is one table."""

from __future__ import annotations

import enum

NAME = r"[\w./>-]+"
NODE = rf"(?:\{{\{{node |\[\[node |\[\[Node: )(?P<node>{NAME})"


class Symptom(enum.Enum):
    """What a message says. Each table derives its own set."""
