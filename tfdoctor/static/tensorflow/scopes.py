"""Variable scopes: the names of variables, and whether they may be reused."""

from __future__ import annotations

from tfdoctor.static.engine.calls import Call
from tfdoctor.static.engine.containers import Seq
from tfdoctor.static.engine.functions import Wrapper
from tfdoctor.static.engine.logic import FALSE
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.engine.values import (
    NONE,
    Block,
    Const,
    Manager,
    Unknown,
    Value,
    foreign,
    text_of,
)
from tfdoctor.static.library.registry import MODELS, model
from tfdoctor.static.tensorflow.graphs import default_graph


class Scope(Value):
    def __init__(self, prefix: str = "", complete: bool = True, may_reuse: bool = False) -> None:
        self.prefix = prefix  # as much of its start as is known
        self.complete = complete
        self.may_reuse = may_reuse

    def child(self, name: Value, may_reuse: bool = False, suffix: str = "/") -> Scope:
        may_reuse = may_reuse or self.may_reuse
        if isinstance(name, Scope):
            return Scope(name.prefix, name.complete, may_reuse or name.may_reuse)
        if isinstance(name, Unknown) and not name.plain:  # it may be any scope object
            return Scope("", False, True)
        written = text_of(name)
        if written is None or not self.complete:
            return Scope(self.prefix, False, may_reuse)
        return Scope(self.prefix + written + (suffix if written else ""), True, may_reuse)

    def do_reuse_variables(self, call: Call) -> None:
        self.may_reuse = True

    def other_attribute(self, m: Machine, name: str) -> Value:
        if name == "name" and self.complete:
            return Const(self.prefix.rstrip("/"))
        return Unknown(name)


def current_scope(m: Machine) -> Scope:
    scope = m.context.get("scope") or default_graph(m).singletons.setdefault("scope", Scope())
    return scope if isinstance(scope, Scope) else Scope()


def asks_reuse(call: Call) -> bool:
    reuse = call.get(None, "reuse", "_reuse")
    return call.m.logic.both(reuse.truth(call.m), call.m.path) != FALSE


def _entering(m: Machine, **roles: Value) -> Manager:
    def around(body: Block) -> None:
        with m.installed(**roles):
            body(roles.get("scope") or Unknown())

    return Manager(around)


@model("tf.variable_scope")
def _variable_scope(call: Call) -> Value:
    name = call.get(0, "name_or_scope")
    reuse = asks_reuse(call) or (
        name != NONE and len(call.args) > 1 and call.args[1] == Const(True)
    )
    return _entering(call.m, scope=current_scope(call.m).child(name, reuse))


@model("tf.variable_op_scope")
def _variable_op_scope(call: Call) -> Value:
    return _entering(call.m, scope=current_scope(call.m).child(Unknown(), asks_reuse(call)))


@model("tf.name_scope", "tf.op_scope")
def _name_scope(call: Call) -> Value:
    return _entering(call.m, name_scope=Unknown())


class ArgScope(Value):
    """Keywords that slim passes to some layers."""

    def __init__(self, outer: Value | None, layers: Value, keywords: dict[str, Value]) -> None:
        self.outer = outer
        self.layers = layers  # a list of them, or another scope to take over
        self.keywords = keywords

    def arguments(self, layer: str | None) -> dict[str, Value]:
        """For a library layer, or for any. The key "*" says that there may be others."""
        if not isinstance(self.layers, Seq):
            other = self.layers
            return other.arguments(layer) if isinstance(other, ArgScope) else {"*": foreign()}
        found = self.outer.arguments(layer) if isinstance(self.outer, ArgScope) else {}
        if layer is None or layer in (getattr(each, "canonical", "") for each in self.layers.items):
            found.update(self.keywords)
        return found


@model("tf.slim.arg_scope")
def _arg_scope(call: Call) -> Value:
    m = call.m
    roles: dict[str, Value] = {}
    if "reuse" in call.keywords and asks_reuse(call):
        roles["scope"] = current_scope(m).child(Const(""), True)

    def around(body: Block) -> None:
        scope = ArgScope(
            m.context.get("arg_scope"), call.get(0, "list_ops_or_scope"), call.keywords
        )
        with m.installed(arg_scope=scope, **roles):
            body(scope)

    return Manager(around)


def scoped_arguments(m: Machine, layer: str | None = None) -> dict[str, Value]:
    scope = m.context.get("arg_scope")
    found = scope.arguments(layer) if isinstance(scope, ArgScope) else {}
    return {"*": foreign(), **found} if "caller" in m.context else found


@model("tf.slim.add_arg_scope")
def _add_arg_scope(call: Call) -> Value:
    function = call.get(0, "func")

    def apply(inner: Call) -> Value:
        scoped = {name: foreign(name) for name in scoped_arguments(inner.m)}
        keywords = {**scoped, **inner.keywords}
        return function.call(Call(inner.m, inner.site, inner.args, keywords, inner.incomplete))

    return Wrapper(apply, function)


@model("tf.make_template")
def _make_template(call: Call) -> Value:
    function = call.get(1, "func_")
    fixed = {name: value for name, value in call.keywords.items() if not name.endswith("_")}

    def apply(inner: Call) -> Value:
        with inner.m.installed(scope=Scope("", complete=False, may_reuse=True)):
            return function.call(inner.passing(*inner.args, **{**fixed, **inner.keywords}))

    return Wrapper(apply, function)


MODELS["tf.get_variable_scope"] = lambda call: current_scope(call.m)
