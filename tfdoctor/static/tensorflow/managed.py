"""Sessions that set themselves up: Supervisor, the monitored sessions and test cases."""

from __future__ import annotations

from collections.abc import Sequence

from tfdoctor.static.engine.calls import Call, Site, leaves
from tfdoctor.static.engine.classes import Base, Instance
from tfdoctor.static.engine.containers import Seq
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.engine.values import (
    NO,
    NONE,
    Block,
    Manager,
    Native,
    Unknown,
    Value,
    foreign,
)
from tfdoctor.static.library.builtin_functions import inspect_only
from tfdoctor.static.library.registry import ATTRIBUTES, MODELS, family, model
from tfdoctor.static.library.standard import swallowing
from tfdoctor.static.tensorflow.checkpoints import Saver
from tfdoctor.static.tensorflow.datasets import tables_initializer
from tfdoctor.static.tensorflow.graphs import GLOBAL, LOCAL, Graph, default_graph
from tfdoctor.static.tensorflow.nodes import Node
from tfdoctor.static.tensorflow.sessions import How, Provided, Session, graph_argument
from tfdoctor.static.tensorflow.threads import start_all
from tfdoctor.static.tensorflow.variables import Variables, initializer


class ManagedSession(Session):
    """It swallows the end of input, and is not made the default session."""

    handles_end_of_input = True
    custom_local_init_at: Call | None = None
    hooks: Sequence[Value] = ()
    _is_in_hook = False

    def do_run(self, call: Call) -> Value:
        if self._is_in_hook or "setting_up" in call.m.context:
            return super().do_run(call)
        context = Unknown()
        context.known["session"] = self
        self._tell_hooks(call, "before_run", context)
        result = super().do_run(call)
        self._tell_hooks(call, "after_run", context, Unknown())
        return result

    def _tell_hooks(self, call: Call, event: str, *args: Value) -> None:
        self._is_in_hook = True
        for hook in self.hooks:
            if isinstance(hook, Instance) and (method := hook.kind.find(call.m, event, hook)):
                method.call(call.passing(*args))
        self._is_in_hook = False

    def enter(self, m: Machine, body: Block) -> None:
        self.use_and_close(m, body)

    def do_should_stop(self, call: Call) -> Value:
        return Unknown()

    def do_raw_session(self, call: Call) -> Value:
        return self


class MonitoredSession(ManagedSession):
    """It finalizes the graph only for as long as it is open."""

    def __init__(self, call: Call, graph: Graph) -> None:
        super().__init__(call, graph)
        self._was_finalized = graph.finalized, graph.finalized_at
        graph.do_finalize(call)

    def close(self, m: Machine, site: Site) -> None:
        super().close(m, site)
        self.graph.finalized, self.graph.finalized_at = self._was_finalized


class PreparedSession(ManagedSession):
    """What a Supervisor prepares is a plain session, which its own `with` makes the default."""

    enter = Session.enter


class Recipe(Value):
    """How a session is to be set up: a Scaffold, or the same arguments of a Supervisor."""

    def __init__(self, call: Call, init_fn_takes_scaffold: bool = True) -> None:
        self.made_by = call
        self.init_fn_takes_scaffold = init_fn_takes_scaffold

    def prepare(self, call: Call, session: ManagedSession) -> None:
        m, given = call.m, self.made_by
        everything = Variables(m, session.graph, GLOBAL)
        session.provide(m, Provided(session, How.MANAGED, everything, m.path, call.site))
        if "init_op" in given.keywords:  # it may hold more than the variables
            session.do_run(call.passing(given.keywords["init_op"]))
        for init_fn in m.cases(given.get(None, "init_fn")):
            if init_fn != NONE:
                init_fn.call(call.passing(*[self] * self.init_fn_takes_scaffold, session))
        with m.installed(graph=session.graph, setting_up=self):
            for op in m.cases(given.get(None, "local_init_op")):
                if op == NONE and not session.graph.collections.get("local_init_op"):
                    op = Node([initializer(call, LOCAL), tables_initializer(call)])
                elif op == NONE:
                    op = Seq(m, session.graph.collections["local_init_op"])
                else:
                    session.custom_local_init_at = given
                session.do_run(call.passing(op))

    def other_attribute(self, m: Machine, name: str) -> Value:
        return foreign(name)


class Supervisor(Value):
    def __init__(self, call: Call) -> None:
        self.graph = graph_argument(call, 0)
        self.recipe = Recipe(call, init_fn_takes_scaffold=False)
        with call.m.installed(graph=self.graph):
            self._saver = Saver(call, NONE)
        self.graph.do_finalize(call)

    def do_prepare_or_wait_for_session(self, call: Call) -> ManagedSession:
        session = PreparedSession(call, self.graph)
        self.recipe.prepare(call, session)
        if call.get(None, "start_standard_services") != NO:
            start_all(call, session)
        return session

    do_PrepareSession = do_prepare_or_wait_for_session

    def do_managed_session(self, call: Call) -> Value:
        def around(body: Block) -> None:
            self.do_prepare_or_wait_for_session(call).use_and_close(call.m, body)

        return Manager(around)

    def do_start_queue_runners(self, call: Call) -> Value:
        for session in call.m.cases(call.get(0, "sess")):
            start_all(call, session)
        return Unknown()

    def other_attribute(self, m: Machine, name: str) -> Value:
        if name == "saver":
            saver = self.recipe.made_by.get(None, "saver")
            return self._saver if saver == NONE else saver
        if name in ("summary_op", "global_step"):
            return Node()
        if name in ("summary_computed", "start_standard_services"):
            return Native(inspect_only)
        return Unknown(name)


MODELS["tf.train.Supervisor"] = Supervisor
MODELS["tf.train.Scaffold"] = Recipe


@model("tf.train.ChiefSessionCreator", "tf.train.WorkerSessionCreator")
def _session_creator(call: Call) -> Value:
    return call.get(0, "scaffold")


@family(r"tf\.train\.(Singular)?Monitored(Training)?Session")
def _monitored_session(call: Call, name: str) -> Value:
    m = call.m
    positions = {"MonitoredSession": (0, 1), "SingularMonitoredSession": (1, 0)}
    recipe_at, hooks_at = positions.get(name.rpartition(".")[2], (3, 4))
    hooks = list(leaves([call.get(hooks_at, "hooks"), call.get(5, "chief_only_hooks")]))
    for hook in hooks:
        _notify(call, hook, "begin")
    session = MonitoredSession(call, default_graph(m))
    for recipe in m.cases(call.get(recipe_at, "scaffold", "session_creator")):
        if isinstance(recipe, Recipe) or recipe == NONE:
            (recipe if isinstance(recipe, Recipe) else Recipe(call.passing())).prepare(
                call, session
            )
        else:
            session.lose(m, call.site)
    start_all(call, session)
    for hook in hooks:
        _notify(call, hook, "after_create_session", session, Unknown())
    session.hooks = [hook for hook in hooks if hook != NONE]
    return session


def _notify(call: Call, hook: Value, event: str, *args: Value) -> None:
    if isinstance(hook, Instance):
        if method := hook.find(call.m, event):
            method.call(call.passing(*args))
        elif hook.kind.has_unseen_base:
            call.m.escape(args, call.site)
    elif isinstance(hook, Unknown) and not hook.plain:
        call.m.escape(args, call.site)


class TestCase(Base):
    """`tf.test.TestCase`. Each test has a fresh graph, and one session that is kept."""

    def inherited(self, m: Machine, instance: Instance, name: str) -> Value | None:
        if name in ("test_session", "cached_session", "session"):
            return Native(lambda call: _test_session(call, name != "session"))
        if name == "evaluate":
            return Native(_evaluate)
        if name.startswith("assertRaises"):
            return Native(_expect_failure)
        if name.startswith("assert") or name in ("setUp", "get_temp_dir", "subTest", "__init__"):
            return Native(inspect_only)
        return instance.unseen_member(name)


def _kept_session(call: Call) -> Session:
    graph: Graph = default_graph(call.m)
    kept = graph.singletons.get("test session")
    if not isinstance(kept, Session):
        kept = graph.singletons["test session"] = Session(call, graph)
    return kept


def _test_session(call: Call, keep: bool) -> Value:
    if not keep or call.get(0, "graph") != NONE:
        return Session(call, graph_argument(call, 0))
    return _kept_session(call).do_as_default(call)


def _evaluate(call: Call) -> Value:
    session = call.m.current("session") or _kept_session(call)
    return session.attribute(call.m, "run").call(call)


def _expect_failure(call: Call) -> Value:
    call.m.escape(call.values(), call.site)
    return swallowing(call.m, {"*"})


ATTRIBUTES["tf.test.TestCase"] = lambda m: TestCase()
