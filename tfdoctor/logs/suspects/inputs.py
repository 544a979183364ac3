"""Input that failed, ended, or never came."""

from __future__ import annotations

import re

from tfdoctor.errors.messages.input_data import MISSING, Input, capacity_and_minimum
from tfdoctor.findings import Note
from tfdoctor.findings.advice import input_data, input_threads
from tfdoctor.logs.events import Origin
from tfdoctor.logs.failures import Failure
from tfdoctor.logs.frames import passes_through, users
from tfdoctor.logs.suspects import Suspect, state

ENDINGS = (Input.QUEUE_CLOSED, Input.END_OF_SEQUENCE, Input.EPOCH_LIMIT)
_FEEDER = r"(?i)queue|feed|produc|prefetch"


def bad_input(failure: Failure) -> list[Suspect]:
    if failure.symptom is Input.SHUFFLE_CAPACITY:
        place = failure.built_at or failure.raised_at
        return [Suspect(input_data.shuffle_capacity(place, *capacity_and_minimum(failure.quote)))]
    if failure.symptom is Input.NO_FILES:
        pattern = failure.quote.partition("pattern: ")[2]
        place = failure.built_at or failure.raised_at
        return [Suspect(input_data.no_files([f"`{pattern}`"] if pattern else [], place))]
    # A model can fail to reshape too, and any code can miss a file.
    in_pipeline = failure.is_from_runner or re.search(
        r"Iterator|ReaderRead|ReadFile|Parse|Decode|[Ee]nqueue", failure.event.text
    )
    if in_pipeline or failure.symptom not in (Input.BAD_SIZE, Input.MISSING_FILE):
        return [broken_pipeline(failure)]
    return []


def broken_pipeline(failure: Failure) -> Suspect:
    if failure.symptom is Input.MISSING_FILE or (
        failure.event.kind == "NotFoundError" and re.fullmatch(r"\S*[./\\]\S*", failure.said)
    ):
        path = re.sub(rf".*Create/Open: |{MISSING}.*| : The system.*", "", failure.said)
        is_padded = path != path.strip()
        return Suspect(
            input_data.missing_file(f"`{path}`", failure.built_at, has_invisible=is_padded)
        )
    finding = input_data.input_thread_failed(
        failure.said,
        failure.built_at,
        in_thread=failure.is_from_runner,
        symptom=failure.symptom.name if failure.symptom else "",
    )
    return Suspect(finding)


def ended_input(failure: Failure) -> list[Suspect]:
    """An `OutOfRangeError` ended the program, and the log holds no error that led to it."""
    run = failure.run
    ended = input_data.unhandled_end_of_input(failure.raised_at, None, failure.spelling.tf)
    empty = Suspect(
        input_data.too_little_input(),
        "an input that is empty, or smaller than one batch, ends in the same way",
    )
    if failure.symptom is not Input.QUEUE_CLOSED:
        return [Suspect(ended, "the input reached its end, and the error was not caught"), empty]

    failed = Suspect(
        input_data.input_thread_failed_unseen(),
        "a runner's error closes the queue, and stays in the coordinator until `join`",
    )
    # `num_epochs` calls `count_up_to`, which warns wherever `input_producer` does.
    if "input_producer" in run.calls and "count_up_to" not in run.calls:
        unlimited = "no warning about `count_up_to` shows an epoch limit, but input can end without"
        return [failed, empty, Suspect(ended, unlimited)]
    counter = state.epoch_counter(failure)
    why = "an unset counter ends the first runner, and TensorFlow may log nothing about it"
    unset = [
        state.never_initialized(failure, counter, why, in_pipeline=True),
        state.initialized_late(failure, counter, "the runners may have met the counter too early"),
    ]
    if run.logs_every_failure:
        why = "this TensorFlow logs a runner's error, and there is none"
    elif run.has_steps:
        why = "the program printed progress before the queue closed"
    elif any(re.search(r"current size [1-9]", event.text) for event in failure.events):
        why = "the queue still held elements, so input did flow"
    else:
        return [unset[0], failed, empty, unset[1], Suspect(ended, "the epochs may be used up")]
    return [Suspect(ended, why), empty, failed, *unset]


def closed_under_threads(failure: Failure) -> list[Suspect]:
    finding = input_threads.close_before_stop_in_log(failure.call_of("start_queue_runners"))
    why = "an input thread was cut off, and its error was not taken as a normal stop"
    return [Suspect(finding, why)]


def stall(failure: Failure) -> list[Suspect]:
    """Hangs show only where a timeout or Ctrl-C ended them."""
    place, kind = failure.raised_at, failure.event.kind
    started_at = failure.call_of("start_queue_runners")
    if kind == "KeyboardInterrupt" and passes_through(failure.stack, r"/coordinator\.py", "join"):
        finding = input_threads.join_without_stop(place, started_at, "coord")
        return [Suspect(finding, "the program was interrupted while it waited in `join`")]
    if kind != "DeadlineExceededError" or not failure.run.has_queues or not place:
        return []
    why = "a run timed out in a program that has queues"
    suspects = [
        Suspect(input_threads.queue_runners_not_started(place, None, failure.spelling), why),
        Suspect(input_threads.queue_created_after_start(place, None, started_at), why),
    ]
    return suspects[1:] if "start_queue_runners" in failure.run.calls else suspects


def dead_feeder(failure: Failure) -> list[Suspect]:
    own = users(failure.stack)
    if not failure.event.in_thread or failure.event.origin < Origin.RAISED or not own:
        return []
    if any(re.search(_FEEDER, frame.function + frame.source) for frame in own):
        why = "a thread of the program died, and its code speaks of feeding or of a queue"
    elif failure.event.is_last and (failure.run.has_queues or failure.run.is_tf2):
        why = "a thread of the program died, and the log stops there"
    else:
        return []
    effect = Note("a run that takes from its queue waits forever")
    return [Suspect(input_threads.producer_died("", failure.raised_at, None, None, effect), why)]
