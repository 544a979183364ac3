"""`tf.data`, and lookup tables."""

from __future__ import annotations

from collections.abc import Sequence

from tfdoctor.findings.advice.functions import Traced
from tfdoctor.findings.advice.initialization import Kind
from tfdoctor.static.engine.calls import Call
from tfdoctor.static.engine.logic import FALSE, Guard
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.engine.values import NONE, Const, Native, Unknown, Value, constant
from tfdoctor.static.library.registry import METHODS, MODELS, family, model
from tfdoctor.static.tensorflow.graphs import TABLES, Resource, Setter, default_graph
from tfdoctor.static.tensorflow.nodes import Bundle, Node, make_op
from tfdoctor.static.tensorflow.ops import trace_on
from tfdoctor.static.tensorflow.queues import Source
from tfdoctor.static.tensorflow.tracing import Trace, Tracer, current_trace

_KEEP_LENGTH = {"batch", "padded_batch", "shuffle", "prefetch", "cache", "skip", "shard", "unbatch"}


class Dataset(Value):
    """Its sources are read when an iterator is initialized, and its captures at each step."""

    is_dataset = True

    def __init__(self, finite: bool | None, sources: Node, captures: Node) -> None:
        self.finite = finite  # None if it can't be told
        self.sources = sources
        self.captures = captures

    def other_attribute(self, m: Machine, name: str) -> Value:
        if name.startswith(("output_", "element_spec")):
            return Unknown(name)

        def transform(call: Call) -> Value:
            m.escape(call.values(), call.site)
            return Dataset(
                self.finite if name in _KEEP_LENGTH else None, self.sources, self.captures
            )

        return Native(transform)

    def do_map(self, call: Call) -> Value:
        return Dataset(self.finite, self.sources, Node([self.captures, _trace(call)]))

    do_filter = do_map

    def do_flat_map(self, call: Call) -> Value:
        _trace(call)
        return Dataset(None, self.sources, self.captures)

    do_interleave = do_flat_map

    def do_repeat(self, call: Call) -> Value:
        def repeat(count: Value) -> Value:
            endless = count in (NONE, Const(-1))
            finite = False if endless else self.finite if type(constant(count)) is int else None
            return Dataset(finite, self.sources, self.captures)

        return call.m.spread(call.get(0, "count"), repeat)

    def do_take(self, call: Call) -> Value:
        count = constant(call.get(0, "count"))
        finite = True if type(count) is int and count >= 0 else self.finite or None
        return Dataset(finite, self.sources, self.captures)

    def do_make_one_shot_iterator(self, call: Call) -> Value:
        return Iterator(call, None, self)

    def do_make_initializable_iterator(self, call: Call) -> Value:
        return Iterator(call, Kind.ITERATOR, self)

    def elements(self, m: Machine) -> tuple[Sequence[Value], bool]:
        return [m.state(Tracer).stand_in(m, NONE, current_trace(m), m.site)], False


def _trace(call: Call) -> Value:
    m, function = call.m, call.get(0, "map_func", "predicate")
    tracer = m.state(Tracer)
    return tracer.run_first(
        m,
        lambda: Trace(call, Traced.DATASET, function, is_first_call=True),
        lambda trace: trace_on(call, function, tracer.stand_in(m, NONE, trace, call.site)),
    )


def _map_of_unknown(dataset: Unknown, call: Call) -> Value | None:
    """No `map` but a dataset's has this option."""
    if "num_parallel_calls" not in call.keywords:
        return None
    return Dataset(None, Node([dataset]), Node([_trace(call)]))


METHODS["map"] = _map_of_unknown


class Iterator(Source):
    def __init__(self, call: Call, kind: Kind | None, dataset: Value) -> None:
        super().__init__(call)
        self.kind = kind
        self.dataset = dataset
        self._endless: Guard = FALSE
        if dataset != NONE:
            self._reads(call.m, dataset)

    def _reads(self, m: Machine, dataset: Value) -> None:
        for guard, option in m.options(dataset):
            finite = option.finite if isinstance(option, Dataset) else None
            self.may_end = self.may_end or finite is not False
            if finite:
                self.ends = m.logic.either(self.ends, m.logic.both(guard, m.path))
            else:
                self._endless = m.logic.either(self._endless, m.logic.both(guard, m.path))
        self.ends = m.logic.both(self.ends, -self._endless)

    def do_get_next(self, call: Call) -> Value:
        return self.take(call, getattr(self.dataset, "captures", NONE))

    def do_make_initializer(self, call: Call) -> Value:
        dataset = call.get(0, "dataset")
        self._reads(call.m, dataset)
        return Setter(call, self, True, [getattr(dataset, "sources", NONE)])

    def do_string_handle(self, call: Call) -> Value:
        return Node()

    def other_attribute(self, m: Machine, name: str) -> Value:
        if name == "initializer":
            sources = getattr(self.dataset, "sources", NONE)
            return Setter(m.passing(), self, True, [sources])
        return Unknown(name)


@family(r"tf\.data\.(Dataset(V\d)?\.\w+|\w+Dataset)")
def _dataset(call: Call, name: str) -> Value:
    call.m.escape(call.values(), call.site)
    finite = not name.endswith(("from_generator", "zip", "random", "counter", "RandomDataset"))
    return Dataset(finite or None, Bundle(call.values()), Node())


@model("tf.data.make_one_shot_iterator")
def _one_shot_iterator(call: Call) -> Value:
    return Iterator(call, None, call.get(0, "dataset"))


@model("tf.data.make_initializable_iterator")
def _initializable_iterator(call: Call) -> Value:
    return Iterator(call, Kind.ITERATOR, call.get(0, "dataset"))


@model("tf.data.Iterator.from_structure")
def _reinitializable_iterator(call: Call) -> Value:
    return Iterator(call, Kind.SHARED_ITERATOR, NONE)


MODELS["tf.data.Iterator.from_string_handle"] = lambda call: Iterator(call, None, Unknown())


METHODS["make_one_shot_iterator"] = lambda dataset, call: Iterator(call, None, dataset)
METHODS["make_initializable_iterator"] = lambda dataset, call: Iterator(
    call, Kind.ITERATOR, dataset
)


class Table(Resource):
    kind = Kind.TABLE

    def do_lookup(self, call: Call) -> Value:
        return make_op(call.m, [self, *call.values()])

    def other_attribute(self, m: Machine, name: str) -> Value:
        if name in ("init", "initializer"):
            return Setter(m.passing(), self, initializes=True)
        return Node()


@family(
    r"tf\.(lookup\.)?((Static)?HashTable(V1)?|StaticVocabularyTable(V1)?"
    r"|(string_to_index|index|index_to_string)_table_from_(file|tensor))"
)
def _table(call: Call, name: str) -> Value:
    if "Vocabulary" in name and call.get(0, "initializer") == NONE:  # it only hashes
        return Node()
    return Table(call, [TABLES])


@family(r"tf\.feature_column\.(sequence_)?categorical_column_with_vocabulary_\w+")
def _vocabulary_column(call: Call, name: str) -> Value:
    # The table is made when the column is first used, so it can't be dated.
    return Node([Table(call, [TABLES], certain=False)])


@model("tf.lookup.string_to_index", "tf.lookup.index_to_string")
def _table_lookup(call: Call) -> Value:
    return Table(call, [TABLES]).do_lookup(call)


@model("tf.tables_initializer", "tf.initialize_all_tables", "tf.initializers.tables_initializer")
def tables_initializer(call: Call) -> Value:
    return Node([default_graph(call.m).collection(call.m, Const(TABLES))])
