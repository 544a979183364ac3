"""The patches of `run --steps`. Unlike the others they change the program, so it must ask."""

from __future__ import annotations

from typing import Callable

installers: list[Callable[[], None]] = []


def install() -> None:
    for installer in installers:
        installer()
