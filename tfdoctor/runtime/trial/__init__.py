"""`run --steps`: ends a program after some training steps, with its checkpoints untouched."""

from __future__ import annotations

import os
import threading
from collections import Counter
from typing import Any

from tfdoctor.findings import counted
from tfdoctor.runtime.graphs.graph import Op
from tfdoctor.runtime.guard import guarded
from tfdoctor.runtime.hooks import trials
from tfdoctor.runtime.recording import events
from tfdoctor.runtime.recording.lanes import Call, roots_of
from tfdoctor.runtime.recording.records import SessionRecord
from tfdoctor.runtime.reporting.notices import say
from tfdoctor.runtime.trial import ending, saves, updates


class Trial:
    """Counts the runs of each update apart, so a step that takes several runs counts once."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._done: Counter[str] = Counter()
        self._was_stopped = False
        self._ending = threading.Lock()
        self._scratch = saves.Scratch()

    def begin(self) -> Trial:
        trials.installers.append(self._install)
        return self

    def conclude(self) -> None:
        self._scratch.remove()
        steps = counted(max(self._done.values(), default=0), "training step")
        if self._was_stopped:
            say(f"stopped after {steps}")
        elif self._done:
            say(f"the program ended after {steps}")
        else:
            say("--steps saw no training step: no session run updated a trainable variable")

    def _install(self) -> None:
        try:
            saves.divert(self._scratch)
        except Exception as error:  # going on would put the checkpoints at risk
            say(f"--steps can't protect checkpoints on this TensorFlow: {error!r}")
            os._exit(2)
        events.before_every_run.append(self._before)
        events.after_every_run.append(self._after)

    def _before(self, session: Any, record: SessionRecord, call: Call) -> None:
        # Only as one more step begins, so that the program has logged the last one.
        if any(self._done[name] >= self._limit for name in _updated_by(record, call) or ()):
            with self._ending:
                self._was_stopped = True
                ending.leave()

    def _after(self, session: Any, record: SessionRecord, call: Call) -> None:
        with self._ending:
            self._done.update(_updated_by(record, call) or ())


class _Known:
    def __init__(self) -> None:
        self.updates: dict[Op, list[str]] = {}


@guarded
def _updated_by(record: SessionRecord, call: Call) -> set[str]:
    if threading.get_ident() in record.runner_threads:
        return set()
    known = record.state(_Known).updates
    roots = roots_of(call)
    for root in roots:
        if root not in known:
            # One stands for all, or the work of each step would grow with the model.
            known[root] = sorted(op.name for op in updates.reached_from(root))[:1]
    return {name for root in roots for name in known[root]}
