"""Stack frames as text, from any machine: whose they are must show in the path alone."""

from __future__ import annotations

import re
from typing import NamedTuple, Sequence

from tfdoctor.findings import Location

_FRAMEWORK = re.compile(
    r"(?:^|/)tensorflow(?:_core|_estimator)?/(?:python|contrib|core|_api|compat)/"
    r"|-packages/(?:tensorflow(?:_core|_estimator)?|(?:tf_)?keras|numpy|absl|six|google|tfdoctor"
    r"|ipykernel\w*|ipython|tornado|traitlets|zmq|spyder\w*|debugpy|pandas|pil)[/.]"
    r"|__autograph_generated_file|/tmp\w{8}\.py$|/_?pydev\w*/|^<(?!ipython-input|stdin)"
)
_INSTALLED = re.compile(r"(?:site|dist)-packages/")
_STANDARD = re.compile(
    r"/lib(?:64)?/python[\d.]+/|/(?:python[\d.-]*|\w*conda\d?|envs/[^/]+)/lib/"
    r"|(?:^|/)(?:threading|zipfile|runpy|contextlib|zipfile/__init__)\.py$"
)


class Frame(NamedTuple):
    path: str
    line: int | None
    function: str = ""
    source: str = ""

    @property
    def location(self) -> Location:
        return Location(self.path, self.line, source_line=self.source)

    @property
    def plain_path(self) -> str:
        return self.path.replace("\\\\", "/").replace("\\", "/").lower()


def users(stack: Sequence[Frame]) -> list[Frame]:
    """The user's own frames, outermost first. An installed program has only a library's."""
    outside = [frame for frame in stack if not _FRAMEWORK.search(frame.plain_path)]
    installed = [frame for frame in outside if _INSTALLED.search(frame.plain_path)]
    own = [f for f in outside if f not in installed and not _STANDARD.search(f.plain_path)]
    return own or installed


def innermost(stack: Sequence[Frame]) -> Location | None:
    own = users(stack)
    return own[-1].location if own else None


def passes_through(stack: Sequence[Frame], path: str, function: str = "") -> bool:
    """Both are patterns: `path` is searched for, and `function` must match from its start."""
    return any(
        re.search(path, frame.plain_path) and re.match(function, frame.function) for frame in stack
    )
