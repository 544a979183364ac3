"""A shuffling queue must keep at least as many elements as it can hold."""

from __future__ import annotations

from tfdoctor.findings.advice.input_data import shuffle_capacity
from tfdoctor.static.checks import Check
from tfdoctor.static.engine.logic import FALSE
from tfdoctor.static.engine.values import Unknown, Value, constant
from tfdoctor.static.places import reached_from
from tfdoctor.static.tensorflow.queues import ShuffleQueueCreated
from tfdoctor.static.verdicts import by_default


class ShuffleCapacity(Check):
    def listen(self) -> None:
        self.m.listen(ShuffleQueueCreated, self._created)

    def _created(self, event: ShuffleQueueCreated) -> None:
        capacity, minimum = self._number(event.capacity), self._number(event.min_after_dequeue)
        same = event.capacity is event.min_after_dequeue and isinstance(event.capacity, Unknown)
        # A negative capacity means no limit.
        too_small = capacity is not None and minimum is not None and 0 <= capacity <= minimum
        if (same or too_small) and not self.expects("ValueError", "InvalidArgumentError"):
            site = event.call.site
            self.findings.append(
                shuffle_capacity(
                    site.location, capacity, minimum, evidence=reached_from(self.m, site)
                )
            )

    def _number(self, value: Value) -> float | None:
        """Its one value when the options keep their defaults."""
        m = self.m
        numbers = [
            constant(option)
            for guard, option in m.options(value)
            if by_default(m, m.logic.both(guard, m.here)) != FALSE
        ]
        return numbers[0] if len(numbers) == 1 and type(numbers[0]) in (int, float) else None
