"""What each thread is doing in one session. This is all that a repeated run touches."""

from __future__ import annotations

import threading
import weakref
from typing import Any, Sequence, Tuple

from tfdoctor.runtime.graphs.graph import Op, op_of

# A call in flight: fetched tensors, target ops, feeds, options. A plain tuple, for speed.
Call = Tuple[Sequence[Any], Sequence[Op], Any, Any]


def roots_of(call: Call) -> list[Op]:
    return list(dict.fromkeys([*map(op_of, call[0]), *call[1]]))


class Lane:
    """One thread's. A run of only `familiar` fetches and targets has nothing new to tell."""

    __slots__ = ("__weakref__", "begun", "call", "familiar")

    def __init__(self) -> None:
        self.familiar: dict[int, Any] = {}  # by id, which holding each keeps from being reused
        self.call: Call | None = None
        self.begun = 0  # calls; complete only for a queue runner's thread


class Lanes:
    """A lane is freed when its thread ends."""

    def __init__(self) -> None:
        self.this_thread = threading.local()  # has `lane`. A subclass would be slower to read.
        self._by_thread: dict[int, weakref.ref[Lane]] = {}

    def mine(self) -> Lane:
        lane: Lane | None = getattr(self.this_thread, "lane", None)
        if lane is None:
            lane = self.this_thread.lane = Lane()
            self._by_thread[threading.get_ident()] = weakref.ref(lane)
        return lane

    def attend_to_this_thread(self) -> None:
        """Its next run of each fetch will be an `events.unfamiliar_run`."""
        if hasattr(self.this_thread, "lane"):
            self.mine().familiar = {}

    def attend_to_all(self) -> None:
        for lane in self._alive().values():
            lane.familiar = {}

    def calls(self) -> dict[int, Call]:
        """Those in flight, by thread."""
        calls = ((thread, lane.call) for thread, lane in self._alive().items())
        return {thread: call for thread, call in calls if call is not None}

    def begun(self) -> dict[int, int]:
        return {thread: lane.begun for thread, lane in self._alive().items()}

    def _alive(self) -> dict[int, Lane]:
        lanes = ((thread, ref()) for thread, ref in self._by_thread.copy().items())
        return {thread: lane for thread, lane in lanes if lane is not None}
