"""Queues, their runners, and the producers and batchers that make both."""

from __future__ import annotations

from typing import NamedTuple

from tfdoctor.findings.advice.initialization import Kind
from tfdoctor.static.engine.calls import Call, leaves
from tfdoctor.static.engine.containers import Dict, Seq
from tfdoctor.static.engine.logic import FALSE, Guard
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.engine.values import NONE, Const, Native, Unknown, Value
from tfdoctor.static.library.registry import MODELS, family, model
from tfdoctor.static.library.settings import Required
from tfdoctor.static.tensorflow.graphs import MEMBER_TYPES, RUNNERS, Members, Resource
from tfdoctor.static.tensorflow.needs import Needs
from tfdoctor.static.tensorflow.nodes import Node, built, make_op, record
from tfdoctor.static.tensorflow.scopes import Scope
from tfdoctor.static.tensorflow.variables import make_variable


class ShuffleQueueCreated(NamedTuple):
    call: Call
    capacity: Value
    min_after_dequeue: Value


class Source(Resource):
    """A queue or an iterator: each run takes something out of it."""

    ends: Guard = FALSE  # where its own input is known to be finite
    may_end = False  # it can't be told

    def take(self, call: Call, *also: Value) -> Node:
        taken = record(make_op(call.m, [self, *also]))
        taken.is_symbolic = isinstance(self, Queue)
        built(call.m, taken, call.site, is_tensor=True).is_firm = False
        return taken


class Queue(Source):
    is_shared = False  # with other processes

    def __init__(self, call: Call) -> None:
        super().__init__(call)
        self.runners: list[Runner] = []
        self.enqueues: list[Node] = []

    def do_dequeue(self, call: Call) -> Value:
        return self.take(call)

    do_dequeue_many = do_dequeue_up_to = do_dequeue

    def do_enqueue(self, call: Call) -> Value:
        self.enqueues.append(make_op(call.m, call.values()))
        self.enqueues[-1].is_notable = self.enqueues[-1].is_firm = True
        return self.enqueues[-1]

    do_enqueue_many = do_enqueue

    def do_size(self, call: Call) -> Value:
        return Node()

    do_is_closed = do_size

    def do_close(self, call: Call) -> Value:
        self.may_end = True
        return Node()

    @property
    def needs_runners(self) -> bool:
        """Whether it has runners, and nothing else fills it."""
        owned = {op for runner in self.runners for op in leaves([runner.enqueues])}
        by_hand = any(op.was_run or op not in owned for op in self.enqueues)
        return bool(self.runners) and not by_hand and not self.is_shared


class Startable(Node):
    """What one runner and the collection of them have in common."""

    def do_create_threads(self, call: Call) -> Value:
        return MODELS["tf.train.QueueRunner.create_threads"](call.after(self)) or NONE


class Runner(Startable, Resource):
    def __init__(self, call: Call, queue: Value, enqueues: Value, collected: bool) -> None:
        super().__init__(call, [RUNNERS] if collected else [])
        self.enqueues = enqueues
        self.needs = Needs(call.m, [enqueues])
        self.queues = [target for target in leaves([queue]) if isinstance(target, Queue)]
        for target in self.queues:
            target.runners.append(self)

    @property
    def is_endless(self) -> bool:
        sources = [*self.queues, *(r for r in self.needs.resources if isinstance(r, Source))]
        return not any(source.may_end or source.ends != FALSE for source in sources)


class Runners(Startable, Members):
    def certain_members(self) -> list[Resource]:
        return []  # fetching a runner makes no sense, so none is ever needed


MEMBER_TYPES[RUNNERS] = Runners


def upstream(m: Machine, needs: Needs) -> dict[Source, Guard]:
    """The sources that a run draws on, directly or through queue runners."""
    found: dict[Source, Guard] = {}
    pending = list(needs.resources.items())
    while pending:
        source, guard = pending.pop()
        if isinstance(source, Source):
            wider = m.logic.either(found.get(source, FALSE), guard)
            if wider != found.get(source, FALSE):
                found[source] = wider
                for runner in source.runners if isinstance(source, Queue) else ():
                    needed = runner.needs.resources.items()
                    pending += ((inner, m.logic.both(guard, when)) for inner, when in needed)
    return found


def _filled(call: Call, *contents: Value) -> Queue:
    queue = Queue(call)
    Runner(call, queue, Node(contents), collected=True)
    queue.may_end = any(isinstance(v, Unknown) and not v.plain for v in leaves(contents))
    return queue


def _epoch_counter(call: Call, epochs: Value) -> tuple[Node, Guard]:
    m = call.m
    limited = FALSE
    for guard, value in m.options(epochs):
        if isinstance(value, (Required, Node)) or (type(value) is Const and value != NONE):
            limited = m.logic.either(limited, guard)
    if not m.logic.overlap(limited, m.path):
        return Node(), FALSE
    counter = make_variable(call, Kind.EPOCH_COUNTER, Scope("", complete=False))
    counter.exists = m.logic.both(m.path, limited)
    return counter, counter.exists


def producer(call: Call, epochs: Value, *contents: Value) -> Queue:
    counter, limited = _epoch_counter(call, epochs)
    queue = _filled(call, counter, *contents)
    queue.ends = limited
    queue.may_end = any(isinstance(value, Unknown) for _, value in call.m.options(epochs))
    return queue


def _outputs(m: Machine, like: Value, taken: Node) -> Value:
    """One output for each tensor that went in, in the same kind of container."""
    if isinstance(like, Dict) and not like.is_open:
        outputs = Dict(m)
        outputs.entries = {key: taken.part(key) for key in like.entries}
        return outputs
    items, exact = like.elements(m) if isinstance(like, Seq) else ((), False)
    return Seq(m, taken.unpack(m, len(items))) if exact and len(items) > 1 else taken


@model("tf.train.string_input_producer", "tf.train.range_input_producer")
def _string_producer(call: Call) -> Value:
    return producer(call, call.get(1, "num_epochs"), call.get(0, "string_tensor", "limit"))


@model("tf.train.input_producer")
def _input_producer(call: Call) -> Value:
    return producer(call, call.get(2, "num_epochs"), call.get(0, "input_tensor"))


@model("tf.train.slice_input_producer")
def _slice_producer(call: Call) -> Value:
    tensors = call.get(0, "tensor_list")
    return _outputs(call.m, tensors, producer(call, call.get(1, "num_epochs")).take(call, tensors))


@model("tf.train.limit_epochs")
def _limit_epochs(call: Call) -> Value:
    counter, _ = _epoch_counter(call, call.get(1, "num_epochs"))
    return make_op(call.m, [counter, call.get(0, "tensor")])


@family(r"tf\.train\.(maybe_)?(shuffle_)?batch(_join)?")
def _batch(call: Call, name: str) -> Value:
    tensors = call.get(0, "tensors", "tensors_list", "tensor_list", "tensor_list_list")
    if "shuffle" in name:
        limits = call.get(2, "capacity"), call.get(3, "min_after_dequeue")
        call.m.emit(ShuffleQueueCreated(call, *limits))
    like = tensors
    if name.endswith("join"):
        like = tensors.items[0] if isinstance(tensors, Seq) and tensors.items else NONE
    return _outputs(call.m, like, _filled(call, tensors).take(call))


@family(r"tf\.slim\.(bucket|bucket_by_sequence_length|stratified_sample|rejection_sample)")
def _bucket(call: Call, name: str) -> Value:
    return _filled(call, *call.values()).take(call)


@model("tf.slim.DatasetDataProvider")
def _data_provider(call: Call) -> Value:
    return _Provider(producer(call, call.get(4, "num_epochs")).take(call))


class _Provider(Value):
    def __init__(self, taken: Node) -> None:
        self.taken = taken

    def do_get(self, call: Call) -> Value:
        items, exact = call.get(0, "items").elements(call.m)
        return Seq(call.m, map(self.taken.part, items), exact)


@model("tf.slim.parallel_read")
def _parallel_read(call: Call) -> Value:
    return producer(call, call.get(2, "num_epochs")).take(call)


@family(r"tf\.contrib\.learn\.(io\.)?read_(keyed_)?batch_(record_)?(examples|features)")
def _read_batch(call: Call, name: str) -> Value:
    return producer(call, call.get(None, "num_epochs")).take(call)


@family(r"tf\.(estimator\.inputs|contrib\.learn\.io)\.(numpy|pandas)_input_fn")
def _array_input_fn(call: Call, name: str) -> Value:
    def build(inner: Call) -> Value:
        queue = _filled(inner)  # it counts epochs in Python
        queue.may_end = True
        return queue.take(inner)

    return Native(build)


class _QueuedReader(Value):
    """An object whose every method that returns tensors reads them from a new queue."""

    def do_read(self, call: Call) -> Value:
        return producer(call, Unknown()).take(call)

    do_read_full = do_create_batch = do_read


family(r"tf\.contrib\.timeseries\.(CSVReader|RandomWindowInputFn)")(
    lambda call, name: _QueuedReader()
)
MODELS["tf.slim.prefetch_queue"] = lambda call: _filled(call, call.get(0, "tensors"))


@model("tf.FIFOQueue", "tf.PaddingFIFOQueue", "tf.PriorityQueue")
def _queue(call: Call) -> Value:
    queue = Queue(call)
    queue.may_end = queue.is_shared = "shared_name" in call.keywords
    return queue


@model("tf.RandomShuffleQueue")
def _shuffle_queue(call: Call) -> Value:
    limits = call.get(0, "capacity"), call.get(1, "min_after_dequeue")
    call.m.emit(ShuffleQueueCreated(call, *limits))
    return _queue(call)


@model("tf.train.QueueRunner")
def _queue_runner(call: Call) -> Value:
    return Runner(call, call.get(0, "queue"), call.get(1, "enqueue_ops"), collected=False)


@model("tf.train.add_queue_runner")
def _add_queue_runner(call: Call) -> None:
    for runner in leaves([call.get(0, "qr")]):
        if isinstance(runner, Runner) and call.get(1, "collection") in (NONE, Const(RUNNERS)):
            runner.collections.add(RUNNERS)
