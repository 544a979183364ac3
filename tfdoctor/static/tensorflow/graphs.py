"""Graphs, the stateful things in them, and their collections."""

from __future__ import annotations

import enum
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from tfdoctor.findings.advice.initialization import Kind
from tfdoctor.static.engine.calls import Call, Site
from tfdoctor.static.engine.containers import Dict, Seq, listed
from tfdoctor.static.engine.logic import FALSE, TRUE, Guard
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.engine.values import (
    ABSENT,
    NONE,
    Block,
    Choice,
    Const,
    Manager,
    Unknown,
    Value,
    foreign,
    text_of,
)
from tfdoctor.static.library.registry import ATTRIBUTES, MODELS, External, always, model
from tfdoctor.static.tensorflow.building import CollectionRead
from tfdoctor.static.tensorflow.nodes import Bundle, Node

GLOBAL, LOCAL, TRAINABLE, MODEL = (
    "variables",
    "local_variables",
    "trainable_variables",
    "model_variables",
)
METRIC, TABLES, RUNNERS = "metric_variables", "table_initializer", "queue_runners"
_KEYS = {
    "GLOBAL_VARIABLES": GLOBAL,
    "VARIABLES": GLOBAL,
    "LOCAL_VARIABLES": LOCAL,
    "TRAINABLE_VARIABLES": TRAINABLE,
    "MODEL_VARIABLES": MODEL,
    "METRIC_VARIABLES": METRIC,
    "TABLE_INITIALIZERS": TABLES,
    "QUEUE_RUNNERS": RUNNERS,
    "SUMMARIES": "summaries",
    "LOSSES": "losses",
    "UPDATE_OPS": "update_ops",
    "LOCAL_INIT_OP": "local_init_op",
    "GLOBAL_STEP": "global_step",
}
ATTRIBUTES.update({f"tf.GraphKeys.{name}": always(Const(key)) for name, key in _KEYS.items()})


class Cover(enum.IntEnum):
    NO = 0
    MAYBE = 1
    YES = 2


class Resource(Node):
    """Something in a graph that has state in each session."""

    is_state = True
    kind: Kind | None = None  # set if it needs initializing
    name = ""  # as much of its start as is known
    name_is_complete = False
    initial_value: Node | None = None
    what = ""  # the library object that made it, such as "the layer"

    def __init__(self, call: Call, collections: Iterable[str] = (), certain: bool = True) -> None:
        super().__init__()
        self.site: Site = call.site
        self.graph: Graph = default_graph(call.m)
        self.exists: Guard = call.m.path
        self.collections = set(collections)
        # An uncertain one may be an older variable, met again under `reuse`.
        self.certain = certain
        self.made = call.m.now()
        self.born = self.made if certain else 0
        self.graph.resources.append(self)
        call.m.budget.note_progress()

    def in_scope(self, scope: str) -> Cover:
        if not re.fullmatch(r"[\w/-]*", scope):
            return Cover.MAYBE
        if self.name.startswith(scope):
            return Cover.YES
        return (
            Cover.MAYBE if not self.name_is_complete and scope.startswith(self.name) else Cover.NO
        )

    def other_attribute(self, m: Machine, name: str) -> Value:
        return self.graph if name == "graph" else super().other_attribute(m, name)

    def absorb(self, m: Machine, others: Choice) -> Value | None:
        return None


class Members(Node):
    """What a collection held at one time. It also stands for each of those things in a loop."""

    def __init__(self, m: Machine, graph: Graph, key: str, scopes: Value = NONE) -> None:
        super().__init__()
        self.graph: Graph = graph
        self.key = key
        self.taken = m.now()
        self.include = _scope_list(scopes)
        self.exclude: list[str] | None = None
        self.vague = False  # an unknown part of them

    @property
    def is_whole(self) -> bool:
        return not self.vague and self.include is None and not self.exclude

    def covers(self, resource: Resource) -> Cover:
        if resource.graph is not self.graph or resource.born > self.taken:
            return Cover.NO
        if self.key not in resource.collections:
            return Cover.NO if resource.certain or self.key != MODEL else Cover.MAYBE
        cover = Cover.MAYBE if self.vague else Cover.YES
        if self.include is not None:
            cover = min(cover, max(map(resource.in_scope, self.include), default=Cover.YES))
        if self.exclude:
            cover = min(cover, Cover(Cover.YES - max(map(resource.in_scope, self.exclude))))
        return cover

    def certain_members(self) -> list[Resource]:
        return [r for r in self.graph.resources if self.covers(r) == Cover.YES]

    def excluding(self, scopes: Value) -> Members:
        self.exclude = _scope_list(scopes)
        return self

    def some(self, m: Machine) -> Members:
        part = type(self)(m, self.graph, self.key)
        part.taken, part.include, part.exclude = self.taken, self.include, self.exclude
        part.vague = True
        return part

    def item(self, m: Machine, key: Value) -> Value:
        return self.some(m)

    def elements(self, m: Machine) -> tuple[Sequence[Value], bool]:
        return [self], False

    def unpack(self, m: Machine, count: int) -> Sequence[Value]:
        return [self.some(m)] * count


MEMBER_TYPES: dict[str, type[Members]] = {}  # by the key of the collection


def _scope_list(scopes: Value) -> list[str] | None:
    """ "?" stands for a scope that can't be told, and matches like any other odd pattern."""
    if scopes == NONE:
        return None
    names = [text_of(scope) for scope in listed(scopes)]
    return ["?" if name is None else name for name in names]


def covers(selection: Value, resource: Resource) -> Cover:
    """Whether a list of variables, however it was put together, holds this one."""
    if selection is resource:
        return Cover.YES
    if isinstance(selection, Members):
        return selection.covers(resource)
    if isinstance(selection, Resource):
        twins = selection.kind is resource.kind and not (selection.certain and resource.certain)
        return Cover.MAYBE if twins else Cover.NO
    if isinstance(selection, (Seq, Dict)):
        items = selection.items if isinstance(selection, Seq) else selection.entries.values()
        return max((covers(item, resource) for item in items), default=Cover.NO)
    if type(selection) is Choice:
        verdicts = {covers(option, resource) for _, option in selection.options}
        return verdicts.pop() if len(verdicts) == 1 else Cover.MAYBE
    return Cover.NO if type(selection) is Const else Cover.MAYBE


class Setter(Node):
    """An op that gives values to resources: an initializer, or an assignment."""

    def __init__(
        self, call: Call, targets: Value, initializes: bool, inputs: Iterable[Value] = ()
    ) -> None:
        super().__init__(inputs)
        self.site: Site = call.site
        self.targets = snapshot(call.m, targets)
        self.initializes = initializes
        self.graph: Graph = as_graph(
            call.m, getattr(targets, "graph", None) or default_graph(call.m)
        )
        self.is_firm = True
        if initializes and isinstance(targets, Members):
            self.graph.initializers.append(self)

    def absorb(self, m: Machine, others: Choice) -> Value | None:
        return Node([others])

    def truth(self, m: Machine) -> Guard:
        return TRUE


def snapshot(m: Machine, selection: Value) -> Value:
    if isinstance(selection, Seq):
        return Seq(m, map(m.narrow, selection.items), selection.exact)
    return selection


class NamedTensor(Node):
    """One that was looked up by name, and may be any tensor of the graph."""


class Graph(Value):
    def __init__(self, m: Machine | None = None) -> None:
        """Without `m`, it stands in for a graph that can't be told, which may be any other."""
        self.is_known = m is not None
        self.exists = m.path if m else TRUE
        self.born = m.now() if m else 0
        self.made_in = m.summarized_loops() if m else set()
        self.reset_at: Site | None = None  # where it stopped being the default
        self.finalized: Guard = FALSE
        self.finalized_at: Site | None = None
        self.unseen_calls_at_finalize = 0
        self.resources: list[Resource] = []
        self.initializers: list[Setter] = []
        self.collections: dict[object, list[Value]] = defaultdict(list)
        self.singletons: dict[str, Value] = {}
        self.named: dict[str, list[Node]] = defaultdict(list)  # by the last part of the name
        self.savers: list[Site] = []
        self.is_imported = False  # so it holds things that were never seen
        self.may_have_summaries = False  # that a library added

    def is_all_seen(self, m: Machine) -> bool:
        return not self.is_imported and not m.unseen_calls and "caller" not in m.context

    def do_finalize(self, call: Call) -> None:
        self.finalized = call.m.logic.either(self.finalized, call.m.path)
        self.finalized_at = call.site
        self.unseen_calls_at_finalize = call.m.unseen_calls

    def do__unsafe_unfinalize(self, call: Call) -> None:
        self.finalized = FALSE

    def set_attribute(self, m: Machine, name: str, value: Value) -> None:
        if name == "_finalized":
            self.finalized = FALSE

    def find(self, name: str) -> list[Node]:
        """The nodes that a name such as `model/logits:0` may mean."""
        return self.named.get(name.partition(":")[0].rpartition("/")[2], [])

    def do_as_default(self, call: Call) -> Value:
        return _Default(self, call.m)

    def do_get_collection(self, call: Call) -> Value:
        call.m.emit(CollectionRead(text_of(call.get(0, "key", "name")) or "update_ops", call.site))
        return self.collection(call.m, call.get(0, "key", "name"), call.get(1, "scope"))

    def do_get_collection_ref(self, call: Call) -> Value:
        # The list may be edited from now on, so nothing more is claimed about what it held.
        key = text_of(call.get(0, "key", "name"))
        call.m.unseen_calls += 1
        call.m.emit(CollectionRead(key or "update_ops", call.site))
        self.collections.pop(key, None)
        for resource in self.resources:
            if key in (LOCAL, GLOBAL, RUNNERS, TABLES) and key in resource.collections:
                resource.kind = None
                resource.collections.discard(RUNNERS)
        return foreign()

    do_clear_collection = do_get_collection_ref

    def do_add_to_collection(self, call: Call) -> None:
        self.collect(call.m, call.get(0, "name", "names"), call.get(1, "value"))

    do_add_to_collections = do_add_to_collection

    def collect(self, m: Machine, keys: Value, value: Value) -> None:
        m.escape([value])
        for key in listed(keys):
            name = text_of(key)
            for resource in value.certain_members() if isinstance(value, Members) else [value]:
                if isinstance(resource, Resource) and name:
                    resource.collections.add(name)
            self.collections[name or key].append(m.select(m.path, value, ABSENT))

    def collection(self, m: Machine, key: Value, scope: Value = NONE) -> Value:
        name = text_of(key)
        if name and name in MEMBER_TYPES:
            return MEMBER_TYPES[name](m, self, name, scope)
        items = Seq(m, self.collections.get(name or key, ()))
        if name == TABLES:
            tables = Members(m, self, TABLES)
            items.add(m, [Setter(m.passing(), tables, True)], exact=False)
        elif isinstance(key, External) or name in _KEYS.values():
            items.add(m, [Node()], exact=False)  # libraries add their own
        elif not items.items or self.is_imported:
            items.add(m, [foreign(name or "")], exact=False)
        return items if scope == NONE else items.some(m)

    def do_get_tensor_by_name(self, call: Call) -> Value:
        name = text_of(call.get(0, "name")) or ""
        found = self.find(name)
        return found[0] if len(found) == 1 and not self.is_imported else NamedTensor(op=name)

    def do_get_operation_by_name(self, call: Call) -> Value:
        return foreign(text_of(call.get(0, "name")) or "init")

    def do_control_dependencies(self, call: Call) -> Value:
        return _control_dependencies(call)


class _Default(Manager):
    """`graph.as_default()`."""

    def __init__(self, graph: Graph, m: Machine) -> None:
        def around(body: Block) -> None:
            with m.installed(graph=graph):
                body(graph)

        super().__init__(around)
        self.graph = graph

    def do___enter__(self, call: Call) -> Value:
        call.m.defaults["graph"] = self.graph
        return self.graph


def as_graph(m: Machine, value: Value) -> Graph:
    """The graph that a value stands for. An unknown one is the same each time that it is met."""
    value = m.narrow(value)
    if type(value) is Choice:
        options = [option for _, option in value.options if option != NONE]
        value = options[0] if len(options) == 1 else foreign()
    if isinstance(value, Unknown):
        value = value.known.setdefault(Graph, Graph())
    return value if isinstance(value, Graph) else Graph()


def default_graph(m: Machine) -> Graph:
    graph = m.context.get("graph") or m.defaults.get("graph")
    if not isinstance(graph, Graph):
        graph = m.defaults["graph"] = Graph(m)
        graph.exists, graph.born = TRUE, 0
    return graph


@model("tf.reset_default_graph")
def _reset(call: Call) -> None:
    default_graph(call.m).reset_at = call.site
    call.m.defaults["graph"] = Graph(call.m)


@model("tf.control_dependencies")
def _control_dependencies(call: Call) -> Value:
    m, ops = call.m, call.get(0, "control_inputs")

    def around(body: Block) -> None:
        outer = [] if ops == NONE else [m.context.get("controls", NONE)]
        with m.installed(controls=Bundle([ops, *outer])):
            body(NONE)

    return Manager(around)


def _on_default_graph(method: str) -> None:
    MODELS[f"tf.{method}"] = lambda call: default_graph(call.m).attribute(call.m, method).call(call)


for _method in ("get_collection", "get_collection_ref", "add_to_collection", "add_to_collections"):
    _on_default_graph(_method)
MODELS["tf.Graph"] = lambda call: Graph(call.m)
MODELS["tf.get_default_graph"] = lambda call: default_graph(call.m)
