"""Bounds the work on one entry point, and spends it where the session is.

Most costly code only shuffles data: it merges settings, or parses labels. A call that runs long
without *progress*, which is whatever the library counts as such, is given up and taken as unseen.
"""

from __future__ import annotations

import sys
from collections import Counter
from typing import TYPE_CHECKING

from tfdoctor.source.syntax import Code

if TYPE_CHECKING:
    from tfdoctor.static.engine.frames import Frame
    from tfdoctor.static.engine.machine import Machine

MAX_WORK = 200_000
MAX_WORK_ON_A_FILE = 1_000_000  # past this, no more of its entry points are begun
MAX_READ_FOR_REPAIRS = 1 << 20  # bytes, in the check of one file
_PATIENCE = 3_000


class OutOfBudgetError(Exception):
    """Following this entry point any further would take too long."""


class FruitlessCallError(Exception):
    def __init__(self, frame: Frame) -> None:
        self.frame = frame


class Budget:
    """Work is counted in expressions evaluated and in operations on guards."""

    def __init__(self, m: Machine) -> None:
        self._m = m
        self.limit = MAX_WORK
        self.progress_at = 0
        self.read_for_repairs = 0
        self.has_left_out = False  # an expression, for its size
        self.review_at = self._patience = _PATIENCE
        self._fruitless: Counter[Code] = Counter()

    @property
    def spent(self) -> int:
        return self._m.steps + self._m.logic.operations

    def shorten_patience(self, work: int) -> None:
        self.review_at = self._patience = work

    @property
    def is_impatient(self) -> bool:
        """Whether it gives up calls that a full pass would follow."""
        return self._patience < _PATIENCE

    def note_progress(self) -> None:
        self.progress_at = self.spent
        self.review_at = min(self.progress_at + self._patience, self.limit)

    def review(self) -> None:
        spent = self.spent
        if spent <= self.review_at:
            return
        if spent > self.limit:
            raise OutOfBudgetError
        self.review_at = spent + self._patience // 2
        for frame in reversed(self._m.stack[1:]):
            if frame.spent_before <= self.progress_at or (frame.code and self._matters(frame.code)):
                return
            if spent - frame.spent_before > self._patience // 2:
                raise FruitlessCallError(frame)

    def close(self) -> None:
        """The checks are about to conclude, which must not be broken off."""
        self.review_at = sys.maxsize

    def affords_repair(self, source_size: int) -> bool:
        """Working out a repair takes a few passes over its file."""
        if self.read_for_repairs > MAX_READ_FOR_REPAIRS:
            return False
        self.read_for_repairs += source_size
        return True

    def charge(self, code: Code, work: int) -> None:
        self._fruitless[code] += work

    def give_up(self, code: Code) -> None:
        self._fruitless[code] += MAX_WORK

    def allows(self, code: Code) -> bool:
        return self._fruitless[code] < 3 * self._patience or self._matters(code)

    def _matters(self, code: Code) -> bool:
        return self._m.library.promises_progress(code)
