"""Messages from code that was written for another version of TensorFlow."""

from __future__ import annotations

import enum

from tfdoctor.errors.messages import Symptom


class Versions(Symptom):
    NO_ATTRIBUTE = enum.auto()  # of the module in the group `module`
    NO_MODULE = enum.auto()
    NOT_IN_KERAS_3 = enum.auto()
    NEEDS_GRAPH_MODE = enum.auto()


_MODULE = r"(?P<module>(?:tensorflow|keras\._tf_keras|keras\.api)[\w.]*)"

MESSAGES = (
    (Versions.NOT_IN_KERAS_3, r"`(?P<names>[\w.]+)` is not available with Keras 3"),
    (Versions.NO_ATTRIBUTE, rf"module '{_MODULE}' has no attribute '(?P<names>\w+)'"),
    (Versions.NO_ATTRIBUTE, rf"cannot import name '(?P<names>\w+)' from '{_MODULE}'"),
    (Versions.NO_MODULE, r"No module named '?(?P<names>tensorflow\.[\w.]+)"),
    (Versions.NEEDS_GRAPH_MODE, r"not supported when eager execution is enabled"),
    (Versions.NEEDS_GRAPH_MODE, r"(?:not |in)compatible with eager execution"),
    (Versions.NEEDS_GRAPH_MODE, r"iterator\(\)` is not supported in eager mode"),
    (Versions.NEEDS_GRAPH_MODE, r"should be a function when eager execution is enabled"),
    (Versions.NEEDS_GRAPH_MODE, r"When eager execution is enabled, `var_list` must specify"),
    (Versions.NEEDS_GRAPH_MODE, r"is (?:meaningless|undefined) when eager execution is enabled"),
    (Versions.NEEDS_GRAPH_MODE, r"[Ee]ager execution (?:is )?enabled is not supported"),
)
