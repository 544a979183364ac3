"""The user's own Keras layers and models, whose `call` is traced with the code that calls them."""

from __future__ import annotations

from tfdoctor.static.engine.calls import Call
from tfdoctor.static.engine.classes import Base, Instance
from tfdoctor.static.engine.effects import words_of
from tfdoctor.static.engine.machine import Machine
from tfdoctor.static.engine.values import NONE, Native, Unknown, Value
from tfdoctor.static.library.registry import BASES
from tfdoctor.static.tensorflow.tracing import current_trace


class _Births(dict[Instance, int]):
    """When each layer was made, until a trace builds it."""


class Layer(Base):
    is_complete = False

    def allocate(self, call: Call, instance: Instance) -> None:
        call.m.state(_Births)[instance] = call.m.now()

    def inherited(self, m: Machine, instance: Instance, name: str) -> Value | None:
        trace = current_trace(m)
        if name != "__call__" or trace is None or "dynamic" in words_of(instance.kind.code):
            return None
        forward = instance.kind.find(m, "call", instance)
        if forward is None:
            return None

        def apply(call: Call) -> Value:
            born = m.state(_Births).pop(instance, None)
            if born is not None:
                # An older layer may have been built by code that wasn't followed.
                with m.installed(traced=trace if born > trace.began else NONE):
                    instance.special(m, "build", Unknown())
            # Keras passes `training` and `mask` by itself.
            return forward.call(Call(m, call.site, call.args, call.keywords, incomplete=True))

        return Native(apply, instance)


BASES.update(
    (f"{package}.{name}", layer)
    for name, layer in {"layers.Layer": Layer(), "Model": Layer(), "models.Model": Layer()}.items()
    for package in ("tf.keras", "keras", "tf_keras")
)
