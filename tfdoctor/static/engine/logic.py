"""Guards: the conditions under which something happens, as binary decision diagrams.

A guard is an int. Equal conditions are equal ints, and `-guard` is the negation.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Collection

Guard = int
TRUE: Guard = 1
FALSE: Guard = -1


class Doubt(enum.Enum):
    """Why the truth of an atom isn't known."""

    DATA = "it depends on something unseen"
    SETTING = "a command-line option keeps its default"
    ARGUMENT = "an unseen caller leaves an argument out"
    ACCIDENT = "an exception that no healthy run raises"
    POSSIBLE = "an exception that a healthy run might raise"


class Logic:
    def __init__(self, review_budget: Callable[[], None]) -> None:
        self.operations = 0
        self._review_budget = review_budget
        self._heights = [0, 0]
        # (atom, guard if false, guard if true). Newer atoms sit nearer the root, which makes
        # narrowing a path by one more test cost one node.
        self._nodes: list[tuple[int, Guard, Guard]] = [(0, 0, 0), (0, TRUE, TRUE)]
        self._unique: dict[tuple[int, Guard, Guard], Guard] = {}
        self._conjunctions: dict[tuple[Guard, Guard], Guard] = {}
        self._doubts: list[Doubt] = [Doubt.DATA]

    def atom(self, doubt: Doubt = Doubt.DATA) -> Guard:
        self._doubts.append(doubt)
        return self._node(len(self._doubts) - 1, FALSE, TRUE)

    def both(self, a: Guard, b: Guard) -> Guard:
        if b in (a, TRUE):
            return a
        if a == TRUE:
            return b
        if a in (FALSE, -b) or b == FALSE:
            return FALSE
        key = (a, b) if a < b else (b, a)
        result = self._conjunctions.get(key)
        if result is None:
            self.operations += 1
            if not self.operations % 256:
                self._review_budget()
            atom_a, low_a, high_a = self._split(a)
            atom_b, low_b, high_b = self._split(b)
            if atom_a > atom_b:
                low_b = high_b = b
            elif atom_b > atom_a:
                low_a = high_a = a
            low, high = self.both(low_a, low_b), self.both(high_a, high_b)
            result = self._conjunctions[key] = self._node(max(atom_a, atom_b), low, high)
        return result

    def either(self, a: Guard, b: Guard) -> Guard:
        return -self.both(-a, -b)

    def implies(self, a: Guard, b: Guard) -> bool:
        return self.both(a, -b) == FALSE

    def overlap(self, a: Guard, b: Guard) -> bool:
        return self.both(a, b) != FALSE

    def height(self, guard: Guard) -> int:
        """How many atoms it may take to settle a guard."""
        return self._heights[abs(guard)]

    @property
    def newest_atom(self) -> int:
        return len(self._doubts) - 1

    def without_newer(self, guard: Guard, newest: int) -> Guard:
        """Where the guard can hold, whatever the atoms after this one."""
        result, pending, seen = FALSE, [guard], {guard}
        while pending and result != TRUE:
            inner = pending.pop()
            atom, *sides = self._split(inner)
            if atom <= newest:
                result = self.either(result, inner)
            else:
                pending += (side for side in sides if side not in seen)
                seen.update(sides)
        return result

    def assuming(self, guard: Guard, doubts: Collection[Doubt], truth: bool) -> Guard:
        """What is left of a guard once all atoms of these kinds are settled."""
        return self._eliminate(guard, doubts, lambda low, high: high if truth else low)

    def possibly(self, guard: Guard, but_for: Doubt) -> Guard:
        """The values of one kind of atom for which the guard can hold at all."""
        return self._eliminate(guard, set(Doubt) - {but_for}, self.either)

    def _eliminate(
        self, guard: Guard, doubts: Collection[Doubt], merge: Callable[[Guard, Guard], Guard]
    ) -> Guard:
        done = {TRUE: TRUE, FALSE: FALSE}

        def visit(inner: Guard) -> Guard:
            if inner not in done:
                atom, low, high = self._split(inner)
                low, high = visit(low), visit(high)
                eliminated = self._doubts[atom] in doubts
                done[inner] = merge(low, high) if eliminated else self._node(atom, low, high)
            return done[inner]

        return visit(guard)

    def _split(self, guard: Guard) -> tuple[int, Guard, Guard]:
        if guard > 0:
            return self._nodes[guard]
        atom, low, high = self._nodes[-guard]
        return atom, -low, -high

    def _node(self, atom: int, low: Guard, high: Guard) -> Guard:
        if low == high:
            return low
        if high < 0:
            return -self._node(atom, -low, -high)
        key = (atom, low, high)
        guard = self._unique.get(key)
        if guard is None:
            guard = self._unique[key] = len(self._nodes)
            self._nodes.append(key)
            self._heights.append(1 + max(self._heights[abs(low)], self._heights[high]))
        return guard
