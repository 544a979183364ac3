"""Sessions: what each has initialized, restored, started and closed, and the events of that."""

from __future__ import annotations

import enum
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from tfdoctor.source.lowering import text
from tfdoctor.static.engine.calls import Call, Site, combine_values, leaves
from tfdoctor.static.engine.containers import Dict, Seq
from tfdoctor.static.engine.logic import FALSE, Doubt, Guard
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.engine.values import (
    ABSENT,
    NONE,
    Block,
    Choice,
    Const,
    Manager,
    Native,
    Unknown,
    Value,
    foreign,
    text_of,
)
from tfdoctor.static.library.registry import MODELS, family, model
from tfdoctor.static.tensorflow.graphs import (
    Cover,
    Graph,
    NamedTensor,
    Resource,
    Setter,
    as_graph,
    covers,
    default_graph,
)
from tfdoctor.static.tensorflow.needs import Needs
from tfdoctor.static.tensorflow.nodes import MAY_INITIALIZE, Derived, Node, want_session
from tfdoctor.static.tensorflow.queues import Source, upstream

OTHER_GRAPH = "it is set up from what seems to be another graph"


class How(enum.Enum):
    INITIALIZER = enum.auto()
    RESTORE = enum.auto()
    ASSIGNMENT = enum.auto()
    MANAGED = enum.auto()  # by a Supervisor or a monitored session
    UNSEEN = enum.auto()


class Provided(NamedTuple):
    """Event: resources get values in a session."""

    session: Session
    how: How
    targets: Value
    guard: Guard
    site: Site
    built_at: Site | None = None
    time: int = 0

    def covers(self, resource: Resource) -> Cover:
        return covers(self.targets, resource)


class Ran(NamedTuple):
    """Event: a session computes something. Fetched values carry it as their mark."""

    session: Session
    needs: Needs
    sources: dict[Source, Guard]
    site: Site
    fetches: Value
    feeds: Value
    fed: set[Value] | None  # the fed nodes, if all can be told


class Fetch:
    """The mark on a value that a run returned."""

    def __init__(self, m: Machine, ran: Ran) -> None:
        self.ran = ran
        self.loop = m.innermost_loop
        self.provisions_before = len(ran.session.provisions)
        self.guard = m.path
        self.time = m.now()


class Fetched(Unknown):
    """What a run returned for one fetch."""

    def __init__(self, m: Machine, site: Site, marks: frozenset[object]) -> None:
        super().__init__()
        self.site = site
        self.marks = marks
        self.loop = m.innermost_loop
        self.recurs = bool(self.loop and m.recurs_in(self.loop))

    @property
    def is_blank(self) -> bool:
        return False


class Session(Value):
    handles_end_of_input = False

    def __init__(self, call: Call, graph: Graph) -> None:
        m = call.m
        self.site = call.site
        self.graph = graph
        self.exists = m.path
        self.born = m.now()
        self.made_in = m.summarized_loops()
        self.provisions: list[Provided] = []
        self.lost: Guard = FALSE  # where unseen code may have done anything with it
        self.lost_at: Site | None = None
        self.lost_because = ""
        self._displaced: Value | None = None  # the default session before it
        self.saves = False
        self.trained: set[Resource] = set()
        self.closed: Guard = FALSE
        self.closed_at: Site | None = None
        self._ready: dict[Resource, tuple[Guard, int]] = {}  # after so many provisions
        self._needs: dict[object, Needs] = {}
        m.tracked.append(self)
        m.budget.note_progress()

    def provide(self, m: Machine, provided: Provided) -> None:
        provided = provided._replace(time=m.now())
        m.emit(provided)
        m.budget.note_progress()
        self.provisions.append(provided)

    @property
    def provided_at(self) -> int:
        """When it was last given an initializer or a checkpoint."""
        return max((p.time for p in self.provisions if p.how is not How.ASSIGNMENT), default=0)

    def ready(self, m: Machine, resource: Resource) -> Guard:
        """Where the resource has, or may have, a value."""
        guard, counted = self._ready.get(resource, (FALSE, 0))
        for provided in self.provisions[counted:]:
            if not m.logic.implies(provided.guard, guard) and provided.covers(resource):
                guard = m.logic.either(guard, provided.guard)
        self._ready[resource] = guard, len(self.provisions)
        return guard

    def may_be_initialized(self, m: Machine, site: Site, guard: Guard, because: str) -> None:
        if m.has_skimmed:
            return
        if not any(
            p.how is How.UNSEEN and m.logic.implies(guard, p.guard) for p in self.provisions
        ):
            if not self.lost_at:
                self.lost_at, self.lost_because = site, because
            self.provide(m, Provided(self, How.UNSEEN, foreign(), guard, site))

    def lose(self, m: Machine, site: Site) -> None:
        if not m.logic.implies(m.path, m.logic.either(self.lost, self.closed)):
            self.lost = m.logic.either(self.lost, m.path)
            self.may_be_initialized(m, site, m.path, "code that can't be followed gets hold of it")

    def do_run(self, call: Call) -> Value:
        m, fetches, feeds = call.m, call.get(0, "fetches"), call.get(1, "feed_dict")
        keys = _fed_keys(m, feeds, self.graph)
        fetched = list(fetched_values(fetches))
        if any(_may_initialize(call, value, bool(keys)) for value in fetched):
            self.may_be_initialized(
                m, call.site, m.path, "it runs an op that may be an initializer"
            )
        needs = self._walk(m, fetches, keys)
        if any(isinstance(key, (Const, NamedTensor)) for key in keys):
            needs.resources = {}  # any tensor may be the fed one
        for setter, guard in needs.setters.items():
            if setter.graph is not self.graph:  # then one of the two was misjudged
                self.may_be_initialized(m, call.site, guard, OTHER_GRAPH)
                continue
            if _reads_its_target(m, setter, needs, keys):
                continue
            # Code that picks between assigning and reading knows which comes first.
            how, guard = (
                (How.INITIALIZER, guard) if setter.initializes else (How.ASSIGNMENT, m.path)
            )
            self.provide(m, Provided(self, how, setter.targets, guard, call.site, setter.site))
        # A feed that can't be told may stand in for whatever comes out of a queue.
        cut_is_known = all(isinstance(key, Node) and type(key) is not NamedTensor for key in keys)
        sources = upstream(m, needs) if cut_is_known else {}
        if cut_is_known and (values := initial_values(needs)):
            sources.update(upstream(m, Needs(m, values, keys)))
        for node in needs.notable:
            node.was_run = True
        combine_values(m, [feeds], call.site)
        all_told = cut_is_known and all(getattr(key, "site", None) for key in keys)
        ran = Ran(self, needs, sources, call.site, fetches, feeds, keys if all_told else None)
        if not cut_is_known or any(isinstance(value, Unknown) for value in fetched):
            _expect_end_of_input(m, Doubt.POSSIBLE)
        for source, guard in sources.items():
            if m.logic.overlap(source.ends, guard):
                _expect_end_of_input(m, Doubt.DATA)
            elif source.may_end:
                _expect_end_of_input(m, Doubt.POSSIBLE)
        m.emit(ran)
        m.budget.note_progress()
        if needs.trains:
            self.trained.update(needs.resources)
        marks = frozenset([Fetch(m, ran)] if needs.parts else [])
        return _results(m, fetches, lambda: Fetched(m, call.site, marks))

    def _walk(self, m: Machine, fetches: Value, fed: set[Value]) -> Needs:
        if not isinstance(fetches, Node):
            return Needs(m, [fetches], fed)
        key = (fetches, frozenset(fed), m.path)
        if key not in self._needs:
            self._needs[key] = Needs(m, [fetches], fed)
        return self._needs[key]

    def do_close(self, call: Call) -> None:
        self.close(call.m, call.site)

    def close(self, m: Machine, site: Site) -> None:
        if m.in_thread:  # there is no telling when
            self.lose(m, site)
            return
        self.closed = m.logic.either(self.closed, m.path)
        self.closed_at = site
        for loop in m.loops:
            if loop.began > self.born and loop.site.node.type == "for_statement":
                loop.wants_second_pass = loop.wants_second_pass or m.recurs_in(loop)
        if m.defaults.get("session") is self:
            m.defaults["session"] = self._displaced or foreign()

    def do_as_default(self, call: Call) -> Value:
        def around(body: Block) -> None:
            with call.m.installed(session=self):
                body(self)

        return Manager(around, self)

    def do___enter__(self, call: Call) -> Value:
        self.install(call.m)
        return self

    def install(self, m: Machine) -> None:
        self._displaced = m.defaults.get("session")
        m.defaults["session"] = m.select(m.path, self, m.defaults.get("session") or foreign())
        m.defaults["graph"] = self.graph

    def enter(self, m: Machine, body: Block) -> None:
        with m.installed(session=self, graph=self.graph):
            self.use_and_close(m, body)

    def use_and_close(self, m: Machine, body: Block) -> None:
        entry, site = m.path, m.site
        body(self)
        with m.cleaning_up(entry):
            self.close(m, site)

    def other_attribute(self, m: Machine, name: str) -> Value:
        if name == "graph":
            return self.graph
        if name in ("graph_def", "list_devices", "sess_str"):
            return Unknown(name)
        return Native(lambda call: call.unseen(self), self)


class InteractiveSession(Session):
    """Until it closes it is the default session, and a graph that it was given the default one."""

    def __init__(self, call: Call, graph: Graph) -> None:
        super().__init__(call, graph)
        self._displaced_graph = call.m.defaults.get("graph")
        self.install(call.m)
        if call.m.narrow(call.get(1, "graph")) == NONE:
            self._give_graph_back(call.m)

    def close(self, m: Machine, site: Site) -> None:
        was_alone = m.defaults.get("session") is self and not self._displaced
        super().close(m, site)
        if not m.in_thread:
            self._give_graph_back(m)
            if was_alone and m.logic.implies(self.exists, self.closed):
                del m.defaults["session"]

    def _give_graph_back(self, m: Machine) -> None:
        if m.defaults.get("graph") is self.graph:
            del m.defaults["graph"]
            if self._displaced_graph:
                m.defaults["graph"] = self._displaced_graph


def _expect_end_of_input(m: Machine, doubt: Doubt) -> None:
    """The handler that would catch the end of this input is part of a healthy run."""
    for attempt in reversed(m.attempts):
        index = attempt.handler_for("OutOfRangeError", "OpError")
        if index is not None:
            if attempt.doubts[index] is not Doubt.DATA:
                attempt.doubts[index] = doubt
            return


def initial_values(needs: Needs) -> list[Node]:
    return [
        resource.initial_value
        for setter in needs.setters
        if setter.initializes
        for resource in setter.graph.resources
        if resource.initial_value and covers(setter.targets, resource) == Cover.YES
    ]


def _reads_its_target(m: Machine, setter: Setter, needs: Needs, fed: set[Value]) -> bool:
    """An update such as `x.assign(x + 1)` gives no first value."""
    target = setter.targets
    return target in needs.resources and target in Needs(m, setter.inputs, fed).resources


def fetched_values(fetches: Value, through_choices: bool = True) -> Iterator[Value]:
    """The values in a nest of fetches. The keys of its dicts are mere labels."""
    pending, seen = [fetches], set()
    while pending:
        value = pending.pop()
        if not value.is_nest:
            yield value
        elif id(value) not in seen and (through_choices or type(value) is not Choice):
            seen.add(id(value))
            pending += value.entries.values() if isinstance(value, Dict) else value.held()


def _fed_keys(m: Machine, feeds: Value, graph: Graph) -> set[Value]:
    keys: set[Value] = set()
    for _, option in m.options(feeds):
        if isinstance(option, Dict):
            for key in leaves(option.entries):
                keys.update(graph.find(text_of(key) or "") or [key])
        elif option != NONE:
            keys.add(option)
    return keys


def _may_initialize(call: Call, fetch: Value, has_feeds: bool) -> bool:
    """Whether a fetch that wasn't worked out could be an initializer."""
    if name := text_of(fetch):
        return not name.endswith(":0") or bool(MAY_INITIALIZE.search(name.lower()))
    if not isinstance(fetch, Unknown):
        return not isinstance(fetch, (Node, Const))
    node = call.site.node
    if MAY_INITIALIZE.search(fetch.name) or MAY_INITIALIZE.search(text(node)):
        return True
    if node.parent and node.parent.type == "assignment":  # nobody keeps what an initializer returns
        return False
    is_step = has_feeds or fetch.name in ("minimize", "apply_gradients") or "train" in fetch.name
    return not (isinstance(fetch, Derived) and is_step)


def _results(m: Machine, fetches: Value, result: Callable[[], Value]) -> Value:
    if isinstance(fetches, Seq):
        m.spend(len(fetches.items))  # lists that share their parts can be vast
        results = Seq(
            m, [_results(m, f, result) for f in fetches.items], fetches.exact, fetches.kind
        )
        results.fields = fetches.fields
        return results
    if isinstance(fetches, Dict):
        m.spend(len(fetches.entries))
        table = Dict(m)
        table.entries = {key: _results(m, f, result) for key, f in fetches.entries.items()}
        return table
    if type(fetches) is Choice and any(not isinstance(f, Node) for _, f in fetches.options):
        return m.choose((guard, _results(m, f, result)) for guard, f in m.options(fetches))
    return ABSENT if fetches is ABSENT else result()


def graph_argument(call: Call, position: int | None) -> Graph:
    given = call.m.narrow(call.get(position, "graph"))
    if given == NONE or (call.incomplete and "graph" not in call.keywords):
        return default_graph(call.m)
    return as_graph(call.m, given)


@model("tf.Session")
def _session(call: Call, kind: type[Session] = Session) -> Session:
    session = kind(call, graph_argument(call, 1))
    if call.get(0, "target") not in (NONE, Const("")):  # others share its variables and queues
        session.lose(call.m, call.site)
    return session


@model("tf.InteractiveSession")
def _interactive_session(call: Call) -> Value:
    return _session(call, InteractiveSession)


@family(r"tf\.debug\.\w+WrapperSession")
def _debug_wrapper(call: Call, name: str) -> Value:
    return call.get(0, "sess")


def session_argument(call: Call, position: int, function: str = "") -> Iterable[Value]:
    """Each session that may be meant, with the path narrowed to it."""
    for given in call.m.cases(call.get(position, "sess", "session")):
        if given == NONE and function and not call.m.current("session"):
            want_session(call, function)
        yield from call.m.cases((call.m.current("session") or given) if given == NONE else given)


@model("tf.get_default_session")
def _default_session(call: Call) -> Value:
    """A program that asks for it is taken to cope with there being none."""
    return call.m.current("session") or call.m.defaults.setdefault("session", foreign())


MODELS["tfdoctor.watch"] = lambda call: call.get(0)
MODELS["tfdoctor.watching"] = MODELS["tfdoctor.Hook"] = lambda call: Unknown()
