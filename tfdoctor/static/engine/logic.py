"""Guards: the conditions under which something happens, as binary decision diagrams.

A guard is an int. Equal conditions are equal ints, and `-guard` is the negation.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Collection

Guard = int
TRUE: Guard = 1
FALSE: Guard = -1
_SPAN = 1_000_000_007  # packs two guards into one key, which the garbage collector needn't visit


class Doubt(enum.Enum):
    """Why the truth of an atom isn't known."""

    DATA = "it depends on something unseen"
    PERIODIC = "it holds on every so many passes of a loop"
    SETTING = "a command-line option keeps its default"
    ARGUMENT = "an unseen caller leaves an argument out"
    ACCIDENT = "an exception that no healthy run raises"
    POSSIBLE = "an exception that a healthy run might raise"


class Logic:
    def __init__(self, review_budget: Callable[[], None]) -> None:
        self.operations = 0
        self._review_budget = review_budget
        self._heights = [0, 0]
        self._sizes = [0, 0]
        # (atom, guard if false, guard if true). Newer atoms sit nearer the root, which makes
        # narrowing a path by one more test cost one node.
        self._nodes: dict[Guard, tuple[int, Guard, Guard]] = {g: (0, g, g) for g in (TRUE, FALSE)}
        self._unique: dict[tuple[int, Guard, Guard], Guard] = {}
        self._conjunctions: dict[int, Guard] = {}
        self._overlaps: dict[int, bool] = {}
        self._doubts: list[Doubt] = [Doubt.DATA]

    def atom(self, doubt: Doubt = Doubt.DATA) -> Guard:
        self._doubts.append(doubt)
        return self._node(len(self._doubts) - 1, FALSE, TRUE)

    def both(self, a: Guard, b: Guard) -> Guard:
        if a == TRUE:
            return b
        if b in (a, TRUE):
            return a
        if a in (FALSE, -b) or b == FALSE:
            return FALSE
        key = a * _SPAN + b if a < b else b * _SPAN + a
        result = self._conjunctions.get(key)
        if result is None:
            self.operations += 1
            if not self.operations % 256:
                self._review_budget()
            atom, low_a, high_a = self._nodes[a]
            atom_b, low_b, high_b = self._nodes[b]
            if atom == atom_b:
                low, high = self.both(low_a, low_b), self.both(high_a, high_b)
            else:
                if atom < atom_b:
                    atom, low_a, high_a, b = atom_b, low_b, high_b, a
                # Most often a side is settled, and a call for it would double the cost.
                low = FALSE if low_a == FALSE else b if low_a == TRUE else self.both(low_a, b)
                high = FALSE if high_a == FALSE else b if high_a == TRUE else self.both(high_a, b)
            result = self._conjunctions[key] = self._node(atom, low, high)
        return result

    def either(self, a: Guard, b: Guard) -> Guard:
        return -self.both(-a, -b)

    def implies(self, a: Guard, b: Guard) -> bool:
        return not self.overlap(a, -b)

    def overlap(self, a: Guard, b: Guard) -> bool:
        """Cheaper than `both`: it builds nothing, and stops at the first shared path."""
        if a in (FALSE, -b) or b == FALSE:
            return False
        if a in (TRUE, b) or b == TRUE:
            return True
        key = a * _SPAN + b
        result = self._overlaps.get(key)
        if result is None:
            atom_a, low_a, high_a = self._nodes[a]
            atom_b, low_b, high_b = self._nodes[b]
            if atom_a > atom_b:
                low_b = high_b = b
            elif atom_b > atom_a:
                low_a = high_a = a
            result = (FALSE not in (high_a, high_b) and self.overlap(high_a, high_b)) or (
                FALSE not in (low_a, low_b) and self.overlap(low_a, low_b)
            )
            self._overlaps[key] = result
            if not len(self._overlaps) % 4:
                self.operations += 1
                if not self.operations % 256:
                    self._review_budget()
        return result

    def height(self, guard: Guard) -> int:
        """How many atoms it may take to settle a guard."""
        return self._heights[abs(guard)]

    def size(self, guard: Guard) -> int:
        """How many tests it holds, written as a tree."""
        return self._sizes[abs(guard)]

    @property
    def newest_atom(self) -> int:
        return len(self._doubts) - 1

    def without_newer(self, guard: Guard, newest: int) -> Guard:
        """Where the guard can hold, whatever the atoms after this one."""
        result, pending, seen = FALSE, [guard], {guard}
        while pending and result != TRUE:
            inner = pending.pop()
            atom, *sides = self._nodes[inner]
            if atom <= newest:
                result = self.either(result, inner)
            else:
                pending += (side for side in sides if side not in seen)
                seen.update(sides)
        return result

    def assuming(self, guard: Guard, doubts: Collection[Doubt], truth: bool) -> Guard:
        """What is left of a guard once all atoms of these kinds are settled."""
        return self._eliminate(guard, doubts, lambda _, low, high: high if truth else low)

    def settled(self, guard: Guard, doubt: Doubt, false: Collection[int]) -> Guard:
        """What is left of a guard once the atoms of one kind are true, but for these."""
        return self._eliminate(
            guard, [doubt], lambda atom, low, high: low if atom in false else high
        )

    def must_be_false(self, guard: Guard) -> set[int]:
        """The atoms that are false on the way through a guard that prefers true at each step."""
        false = set()
        while abs(guard) != TRUE:
            atom, low, guard = self._nodes[guard]
            if guard == FALSE:
                false.add(atom)
                guard = low
        return false

    def sometime(self, guard: Guard) -> Guard:
        """Where a guard holds on some pass of a loop."""
        return self._eliminate(guard, [Doubt.PERIODIC], lambda _, low, high: self.either(low, high))

    def possibly(self, guard: Guard, but_for: Doubt) -> Guard:
        """The values of one kind of atom for which the guard can hold at all."""
        return self._eliminate(
            guard, set(Doubt) - {but_for}, lambda _, low, high: self.either(low, high)
        )

    def _eliminate(
        self, guard: Guard, doubts: Collection[Doubt], merge: Callable[[int, Guard, Guard], Guard]
    ) -> Guard:
        done = {TRUE: TRUE, FALSE: FALSE}

        def visit(inner: Guard) -> Guard:
            if inner not in done:
                atom, low, high = self._nodes[inner]
                low, high = visit(low), visit(high)
                eliminated = self._doubts[atom] in doubts
                done[inner] = (merge if eliminated else self._node)(atom, low, high)
            return done[inner]

        return visit(guard)

    def _node(self, atom: int, low: Guard, high: Guard) -> Guard:
        if low == high:
            return low
        sign = 1
        if high < 0:  # of a guard and its negation, only one is looked up
            sign, low, high = -1, -low, -high
        node, heights = (atom, low, high), self._heights
        new = len(heights)
        guard = self._unique.setdefault(node, new)
        if guard == new:
            self._nodes[new], self._nodes[-new] = node, (atom, -low, -high)
            low = low if low > 0 else -low
            self._sizes.append(1 + self._sizes[low] + self._sizes[high])
            heights.append(1 + (heights[low] if heights[low] > heights[high] else heights[high]))
        return sign * guard
