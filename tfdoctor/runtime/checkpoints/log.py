"""Records each restore and search as it happens, while the files are still as they were."""

from __future__ import annotations

import os
import sys
import weakref
from typing import Any

from tfdoctor.findings.advice.checkpoints import Search
from tfdoctor.runtime.checkpoints import audit, paths
from tfdoctor.runtime.checkpoints.restores import Misfit, Miss, Restored, Restores, searches
from tfdoctor.runtime.graphs.graph import find_op
from tfdoctor.runtime.hooks.sessions import record_of
from tfdoctor.runtime.recording.history import tick
from tfdoctor.runtime.recording.records import Failure
from tfdoctor.runtime.reporting.monitor import monitor
from tfdoctor.runtime.user_code import locations, stack


def restored(
    saver: Any, session: Any, save_path: Any, began: int, error: BaseException | None
) -> None:
    record = record_of(session)
    if record is None or saver.saver_def is None:
        return
    op = find_op(record.graph, saver.saver_def.restore_op_name)
    if op is None or not isinstance(save_path, (str, bytes, os.PathLike, type(None))):
        return
    restores = record.state(Restores)
    if op.name not in restores.wanted:
        restores.wanted[op.name] = audit.wanted_by(op)
    wanted = restores.wanted[op.name]
    path = None if save_path is None else os.fsdecode(save_path)
    saved = audit.entries_of(path) if path else None
    differences = [] if saved is None else audit.compare(wanted, saved)
    here = stack.current()
    if error is None:
        searches.miss = None
        variables = frozenset(each.variable for each in wanted if each.variable is not None)
        keys = frozenset(each.name for each in wanted)
        later = record.completed.sequel(variables)
        restores.add(Restored(began, here, variables, later, keys, frozenset(saved or ()) - keys))
        record.forget_successes()
        if differences:
            misfit = Misfit(began, here, path, wanted, differences, None, ())
            restores.misfits.setdefault((here, False), misfit)
    elif differences or saved is None:
        search = None
        if path is None:
            search = searches.miss.search if searches.miss else None
        elif saved is None:
            at = locations.locate(here, locations.RUNS)
            search = Search(path, "restore", at, *paths.explain_prefix(path))
        if not Failure.of(error):
            Failure(error)
        failures = tuple(each for each in Failure.behind(error) if each.tick > began)
        misfit = Misfit(began, here, path, wanted, differences, search, failures)
        restores.misfits[here, True] = misfit
        monitor.advise(error, record)


def opening_state(folder: Any, state_path: Any) -> None:
    import tensorflow as tf
    from tensorflow.python.training.saver import checkpoint_management

    callers = [frame.f_code.co_name for frame in stack.frames(sys._getframe(1))]
    if "opening_state" in callers:  # the call below
        return
    if "get_checkpoint_state" not in callers:  # a save is writing the file
        searches.miss = None
        return
    folder, name = os.fsdecode(folder), os.path.basename(os.fsdecode(state_path))
    try:
        state = checkpoint_management.get_checkpoint_state(folder, name)
        is_found = state and checkpoint_management.checkpoint_exists_internal(
            state.model_checkpoint_path
        )
    except (tf.errors.OpError, ValueError):
        return  # the program's own call is about to say so
    if is_found:
        searches.miss = None
    else:
        function = "latest_checkpoint" if "latest_checkpoint" in callers else "get_checkpoint_state"
        _missed(folder, function, paths.explain_folder(folder, name))


def missed_prefix(prefix: Any) -> None:
    path = os.fsdecode(prefix)
    _missed(path, "checkpoint_exists", paths.explain_prefix(path))


def _missed(path: str, function: str, explanation: tuple[str, str]) -> None:
    import tensorflow as tf

    search = Search(path, function, locations.locate(stack.current(), [function]), *explanation)
    searches.miss = Miss(tick(), search, weakref.ref(tf.compat.v1.get_default_graph()))
