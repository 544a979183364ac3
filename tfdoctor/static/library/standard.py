"""The parts of the standard library, and its near kin, that carry values or control."""

from __future__ import annotations

import re
from collections.abc import Iterable

from tfdoctor.static.engine.calls import Call
from tfdoctor.static.engine.classes import Base, Instance
from tfdoctor.static.engine.containers import Dict, Seq
from tfdoctor.static.engine.exceptions import attempt, class_names
from tfdoctor.static.engine.functions import Generator, Partial, Wrapper
from tfdoctor.static.engine.loops import Endless
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.engine.modules import find_module
from tfdoctor.static.engine.values import (
    ABSENT,
    NONE,
    Block,
    Const,
    Manager,
    Native,
    Unknown,
    Value,
    foreign,
    text_of,
)
from tfdoctor.static.library.builtin_functions import inspect_only, make_dict
from tfdoctor.static.library.registry import ATTRIBUTES, MODELS, SPELLINGS, data, family, model

SPELLINGS["six"] = lambda name: re.sub(
    r"^six\.(moves\.)?(?=(x?range|zip|map|filter|next)$)", "builtins.", name
).replace("six.moves.cPickle", "pickle")
SPELLINGS["cPickle"] = SPELLINGS["_pickle"] = lambda name: re.sub(r"^\w+", "pickle", name)

MODELS["itertools.count"] = lambda call: Endless()
MODELS["tqdm.trange"] = MODELS["builtins.range"]
MODELS["functools.wraps"] = lambda call: Native(lambda inner: inner.get(0))
family(r"(absl\.)?logging\.\w+|pprint\.pprint")(lambda call, name: inspect_only(call))


@model("tqdm.tqdm", "tqdm.tqdm_notebook", "tqdm.auto.tqdm", "tqdm.notebook.tqdm")
def _progress_bar(call: Call) -> Value:
    iterable = call.get(0, "iterable")
    return Unknown() if iterable == NONE else iterable


@family(r"six\.(iter|view)(keys|values|items)")
def _view(call: Call, name: str) -> Value:
    return call.get(0).attribute(call.m, name[8:]).call(call.passing())


@model("functools.partial")
def _partial(call: Call) -> Value:
    if call.incomplete or not call.args:
        return data(call)
    return Partial(call.args[0], call.args[1:], **call.keywords)


@model("functools.lru_cache", "functools.cache")
def _memoize(call: Call) -> Value:
    m, function = call.m, call.get(0)
    if type(function) in (Const, Unknown):
        return Native(_memoize)
    results: dict[object, Value] = {}

    def recall(inner: Call) -> Value:
        key = (*inner.args, *inner.keywords.items())
        known = results.get(key, ABSENT)
        result = m.spread(known, lambda old: function.call(inner) if old is ABSENT else old)
        results[key] = m.select(m.path, result, known)
        return result

    return Wrapper(recall, function)


@model("itertools.chain")
def _chain(call: Call) -> Value:
    if call.incomplete:
        return data(call)
    joined = Seq(call.m)
    for argument in call.args:
        joined.add(call.m, *argument.elements(call.m))
    return joined


@model("collections.defaultdict")
def _defaultdict(call: Call) -> Value:
    result = Dict(call.m)
    result.factory = call.args[0] if call.args else None
    return result


@model("easydict.EasyDict", "argparse.Namespace", "types.SimpleNamespace", "tf.slim.HParams")
def _namespace(call: Call) -> Value:
    result = make_dict(call)
    result.dotted = True
    return result


@model("importlib.import_module")
def _import_module(call: Call) -> Value:
    def find(name: Value) -> Value:
        written = text_of(name)
        return find_module(call.m, call.site.frame, written)[-1] if written else foreign()

    return call.m.spread(call.get(0), find)


@model("contextlib.contextmanager", "tf.contextmanager")
def _contextmanager(call: Call) -> Value:
    def manage(inner: Call) -> Value:
        generator = call.get(0).call(inner)
        if not isinstance(generator, Generator):
            return generator
        return Manager(lambda body: generator.drive(inner.m, body), generator)

    return Wrapper(manage, call.get(0))


@model("contextlib.closing")
def _closing(call: Call) -> Value:
    m, thing = call.m, call.get(0)

    def around(body: Block) -> None:
        entry = m.path
        body(thing)
        with m.cleaning_up(entry):
            thing.attribute(m, "close").call(call.passing())

    return Manager(around, thing)


def swallowing(m: Machine, names: set[str]) -> Manager:
    """A `with` block that catches exceptions of these classes."""
    return Manager(
        lambda body: attempt(m, m.site.frame, lambda: body(Unknown()), [(names, lambda: None)])
    )


@model("contextlib.suppress")
def _suppress(call: Call) -> Value:
    return swallowing(call.m, class_names(Seq(call.m, call.args)))


class ExitStack(Value):
    def do_enter_context(self, call: Call) -> Value:
        return call.get(0).attribute(call.m, "__enter__").call(call.passing())


MODELS["contextlib.ExitStack"] = lambda call: ExitStack()
MODELS["pytest.raises"] = lambda call: swallowing(call.m, {"*"})


class Thread(Value):
    """Its work is done at `start`. The true order is unknown, so none of it is judged."""

    def __init__(self, work: Value) -> None:
        self.work = work

    def do_start(self, call: Call) -> None:
        m = call.m
        restore = m.checkpoint()
        m.context, m.loops, m.attempts, m.in_thread = {}, [], [], True
        self.work.call(call.passing())
        restore()

    def set_attribute(self, m: Machine, name: str, value: Value) -> None:
        """Its name and its daemon flag change nothing here."""

    def held(self) -> Iterable[Value]:
        return [self.work]


class ThreadClass(Base):
    def call(self, call: Call) -> Value:
        args, exact = call.get(3, "args", default=Seq(call.m)).elements(call.m)
        if not exact or "kwargs" in call.keywords:
            return data(call)
        return Thread(Partial(call.get(1, "target"), args))

    def other_attribute(self, m: Machine, name: str) -> Value:
        return Native(lambda call: call.m.escape(call.values()[1:], call.site))

    def inherited(self, m: Machine, instance: Instance, name: str) -> Value | None:
        if name == "start":
            return Thread(instance.attribute(m, "run")).attribute(m, name)
        return Native(inspect_only) if name in ("join", "setDaemon", "is_alive") else None


class Process(Thread):
    """It has its own copy of everything, so what it does with ours is never seen."""

    def do_start(self, call: Call) -> None:
        call.m.escape([self.work], call.site)


MODELS["multiprocessing.Process"] = lambda call: Process(Seq(call.m, call.values()))
ATTRIBUTES["threading.Thread"] = lambda m: ThreadClass()
