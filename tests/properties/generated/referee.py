"""Runs main.py on plain TensorFlow, and writes what went wrong to truth.json.

It shares no code with tfdoctor. No verdict rests on a time limit: a call hangs when every thread
of the process sleeps, and input threads are left to run until they sleep, so they win every race.
"""

import contextlib
import json
import os
import re
import runpy
import threading
import time
from pathlib import Path

import tensorflow.compat.v1 as tf
from tensorflow.python.client.session import BaseSession

RULES_BY_WORDS = {
    "must feed a value": ["unfed-placeholder"],
    "value of a feed cannot be": ["tensor-as-feed"],
    "closed Session|'NoneType' object has no attribute 'run'": ["closed-session"],
    "No default session": ["no-default-session"],
    "Graph is finalized": ["graph-finalized"],
    "iterator has not been initialized": ["missing-iterator-init"],
    "graph is empty|element of this graph|same graph|is different from": ["wrong-graph"],
    "has invalid type": ["fetch-overwritten"],
    "not a valid checkpoint": ["checkpoint-not-found"],
    "Restoring from checkpoint failed": ["checkpoint-mismatch"],
    "already exists, disallowed": ["variable-reuse"],
    "No gradients provided": ["no-gradients"],
}
UNSET = r"(?:uninitialized value |(?:find|resource) variable |localhost/)([\w/]+?)(?:/N10|[^\w/]|$)"
INITIALIZERS = {
    "global": "global_variables_initializer",
    "local": "local_variables_initializer",
    "table": "tables_initializer",
}

faults = []  # for each, the rules that would be a right name for it
tolerated = set()  # rules that may be reported, of things that did no visible harm
wholes = {}  # op -> the kind of thing that it initializes all of
waits = []  # what the main thread is in: a function that gives the rules, should it never return
is_waiting = threading.Event()
sessions = {}
runners = []


class Seen:
    def __init__(self):
        self.initialized = set()
        self.threads = []
        self.coordinators = []
        self.restored = set()  # the initializers of variables that have a checkpoint's value
        self.is_unused = self.is_overwritten = False


def seen(session):
    return sessions.setdefault(session, Seen())


def is_at_rest():
    def others_cpu():
        return time.process_time() - time.thread_time()

    before = others_cpu()
    for _ in range(4):
        time.sleep(0.004)
        states = []
        for path in Path("/proc/self/task").glob("*/stat"):
            with contextlib.suppress(OSError):  # the thread has ended
                states.append(path.read_text().rpartition(") ")[2][:1])
        if len(states) - states.count("S") > 1:
            return False
    return others_cpu() - before < 0.0002


def settle():
    while not is_at_rest():
        pass


def watch_for_hangs():
    while is_waiting.wait():
        wait = waits[-1:]
        time.sleep(0.05)
        is_stuck = wait and all(is_at_rest() and waits[-1:] == wait for _ in range(3))
        rules = wait[0]() if is_stuck else None
        if rules is not None:
            faults.append(rules)
            write_truth("hang")
            os._exit(1)


@contextlib.contextmanager
def waiting(rules):
    waits.append(rules)
    is_waiting.set()
    try:
        yield
    finally:
        is_waiting.clear()
        waits.pop()


def wraps(owner, name):
    def install(wrapper):
        original = getattr(owner, name)
        setattr(owner, name, lambda *args, **words: wrapper(original, *args, **words))

    return install


def upstream(graph, fetches):
    found = set()
    elements = map(graph.as_graph_element, tf.nest.flatten(fetches))
    pending = [getattr(each, "op", each) for each in elements]
    while pending:
        op = pending.pop()
        if op not in found:
            found.add(op)
            pending += [*op.control_inputs, *(tensor.op for tensor in op.inputs)]
    return found


def unset_rules(session, message):
    match = re.search(UNSET, message)
    if "Table not initialized" in message:
        kind = "table"
    elif match:
        local = {each.op.name for each in session.graph.get_collection("local_variables")}
        kind = "local" if match[1] in local else "global"
    else:
        return []
    return ["stale-initializer" if kind in seen(session).initialized else f"missing-{kind}-init"]


def starved_rules(session):
    filled = {runner.queue.queue_ref.op for runner in runners}
    queues = {op for op in session.graph.get_operations() if op.type.endswith("QueueV2")}
    unstarted = ["queue-runners-not-started", "queue-created-after-start"]
    return ["producer-died", *unstarted] if queues - filled else unstarted


@wraps(BaseSession, "_call_tf_sessionrun")
def call(original, session, *args):
    in_main = threading.current_thread() is threading.main_thread()
    try:
        with waiting(lambda: starved_rules(session)) if in_main else contextlib.nullcontext():
            return original(session, *args)
    except tf.errors.OpError as error:
        error.rules = unset_rules(session, error.message)
        if error.rules and not in_main:  # the initializer may be yet to come
            faults.append([*error.rules, "init-after-queue-runners", "stale-initializer"])
        is_stopped = any(coord.should_stop() for coord in seen(session).coordinators)
        if isinstance(error, tf.errors.OutOfRangeError) and not is_stopped:
            error.rules = ["unhandled-end-of-input"]
        raise


@wraps(BaseSession, "run")
def run(original, session, fetches, *args, **words):
    result = original(session, fetches, *args, **words)
    if threading.current_thread() is not threading.main_thread():
        return result
    state, ops = seen(session), upstream(session.graph, fetches)
    state.initialized.update(wholes[op] for op in ops if op in wholes)
    variables = session.graph.get_collection("variables")
    if any(op.type == "RestoreV2" for op in ops):
        state.restored = {each.initializer for each in variables if each.op in ops}
        state.is_unused, state.is_overwritten = True, False
    elif ops & state.restored:
        tolerated.add("init-after-restore")
        # To reset some variables, or ones that have served, may be meant.
        state.is_overwritten |= state.is_unused and "global" in map(wholes.get, ops)
    elif any(each.op in ops for each in variables):
        if state.is_overwritten:
            faults.append(["init-after-restore"])
        state.is_unused = state.is_overwritten = False
    return result


@wraps(BaseSession, "close")
def close(original, session):
    if any(thread.is_alive() for thread in seen(session).threads):
        tolerated.add("close-before-stop")
    original(session)
    if seen(session).threads:
        settle()


@wraps(tf.train.QueueRunner, "__init__")
def new_runner(original, runner, *args, **words):
    original(runner, *args, **words)
    runners.append(runner)


@wraps(tf.train.QueueRunner, "create_threads")
def create_threads(original, runner, session, coord=None, **words):
    threads = original(runner, session, coord, **words)
    seen(session).coordinators += [coord] * bool(coord)
    seen(session).threads += threads
    settle()
    return threads


@wraps(tf.train.Coordinator, "join")
def join(original, coord, threads=None, **words):
    def rules():
        if not any(thread.is_alive() for thread in [*coord._registered_threads, *(threads or ())]):
            return None  # it looks once a second
        return [] if coord.should_stop() else ["join-without-stop"]

    with waiting(rules):
        return original(coord, threads, **words)


def note_initializers(kind, name):
    @wraps(tf, name)
    def build(original):
        op = original()
        wholes[op] = kind
        return op


def rules_for(error):
    """A session raises each error twice, the second time with more words."""
    named = (rules for words, rules in RULES_BY_WORDS.items() if re.search(words, str(error)))
    return next(named, None) or getattr(error.__context__, "rules", [])


def write_truth(ending, error=""):
    truth = {"ending": ending, "faults": faults, "tolerated": sorted(tolerated), "error": error}
    Path("truth.json").write_text(json.dumps(truth))


def main():
    for kind, name in INITIALIZERS.items():
        note_initializers(kind, name)
    threading.Thread(target=watch_for_hangs, daemon=True).start()
    try:
        runpy.run_path("main.py", run_name="__main__")
    except Exception as error:
        faults.append(rules_for(error))
        write_truth("error", " ".join(f"{type(error).__name__}: {error}".split()))
        raise
    write_truth("exit")


if __name__ == "__main__":
    main()
