"""Initializes and starts a pipeline in the right order, pulls from it, and says how that went."""

from __future__ import annotations

import contextlib
import inspect
import sys
from typing import Any, Callable

import tensorflow.compat.v1 as tf
from tensorflow.python.util import deprecation

from tfdoctor.findings import ERROR
from tfdoctor.report import progress, terminal
from tfdoctor.report.text import one_line
from tfdoctor.runtime.probe import BadRequest, building
from tfdoctor.runtime.probe.tally import Tally
from tfdoctor.runtime.reporting.monitor import monitor

_STOP_GRACE_S = 2


def probe(function: Callable[[], Any], limit: int | None, device: str | None) -> int:
    """Without a limit, drains one pass. Returns the exit status."""
    config = building.session_config(device)
    if not tf.flags.FLAGS.is_parsed():
        tf.flags.FLAGS.mark_as_parsed()  # flags keep their defaults
    tf.disable_eager_execution()
    with contextlib.ExitStack() as patches:
        shortened = [] if limit else patches.enter_context(building.one_pass())
        result = function()
    tensors = dict(building.tensors_of(result))
    if not tensors:
        raise BadRequest(
            f"the function returned {type(result).__name__}, with no tensor or Dataset in it"
        )
    with tf.nest.flatten(tensors, expand_composites=True)[0].graph.as_default():
        if device:
            tensors = building.delivered(tensors, device)
        tally = Tally({name: _dtype(tensor) for name, tensor in tensors.items()})
        try:
            is_exhausted = _pull(tensors, tally, limit, config, _caller_at(function))
        except KeyboardInterrupt:
            _print(*tally.lines(), "interrupted")
            raise
        except tf.errors.OpError as error:
            monitor.escaped(error)
            _print(*tally.lines(), _failure(error))
            return 1
    lines = list(tally.lines())
    if device and tally.batches:
        lines.append(f"delivered to {one_line(device)}")
    if shortened:
        lines.append(one_line(f"endless input was cut to one pass at {', '.join(shortened)}"))
    if not tally.batches:
        lines.append("the input ended before its first batch")
    elif is_exhausted:
        lines.append("the input ended with OutOfRangeError, as finite input does")
    else:
        lines.append("the input had not ended; --all drains one pass")
    _print(*lines)
    return 0 if tally.batches else 1


def _print(*lines: str) -> None:
    try:
        terminal.print_remarks(lines, sys.stdout)
    except BrokenPipeError:  # under watch, it would be shown as the program's own crash
        sys.exit(1)


def _caller_at(function: Callable[[], Any]) -> Any:
    """Makes calls from the function's first line, as diagnoses blame a line of the user's."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    path, line = (code.co_filename, code.co_firstlineno) if code else (sys.argv[0], 1)
    return eval(compile("\n" * (line - 1) + "lambda run, fetches: run(fetches)", path, "eval"), {})


def _pull(tensors: dict[str, Any], tally: Tally, limit: int | None, config: Any, call: Any) -> bool:
    """Returns whether the input ended."""
    initializers = building.initializers()
    with tf.Session(config=config) as sess:
        for initializer in initializers:
            sess.run(initializer)
        coordinator = tf.train.Coordinator()
        with deprecation.silence():  # the warning would name this line, not the user's
            threads = tf.train.start_queue_runners(sess, coordinator)
        try:
            with progress.bar(limit, "batches") as advance:
                while tally.batches != limit:
                    tally.add(call(sess.run, tensors))
                    advance()
        except tf.errors.OutOfRangeError:
            return True
        finally:
            coordinator.request_stop()
            # Raises the error of an input thread that died.
            coordinator.join(threads, _STOP_GRACE_S, ignore_live_threads=True)
    return False


def _dtype(tensor: Any) -> str:
    kind = {tf.SparseTensor: "sparse ", tf.RaggedTensor: "ragged "}.get(type(tensor), "")
    return f"{kind}{tensor.dtype.base_dtype.name}"


def _failure(error: Any) -> str:
    line = f"the input failed with {type(error).__name__}"
    if any(each.finding.severity == ERROR for each in monitor.standing()):
        return line
    return one_line(f"{line}: {error.message}")
