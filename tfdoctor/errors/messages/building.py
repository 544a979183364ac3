"""Messages raised while a graph is built."""

from __future__ import annotations

import enum

from tfdoctor.errors.messages import NAME, Symptom


class Building(Symptom):
    TENSOR_AS_BOOL = enum.auto()
    VARIABLE_EXISTS = enum.auto()
    VARIABLE_ABSENT = enum.auto()
    VARIABLE_DIFFERS = enum.auto()
    NO_GRADIENTS = enum.auto()
    NO_GRADIENT_FOR_OP = enum.auto()
    GRAPH_TOO_LARGE = enum.auto()  # from ops built in a loop, or from one huge constant


MESSAGES: tuple[tuple[Symptom, str], ...] = (
    (
        Building.TENSOR_AS_BOOL,
        r"sing a (?:symbolic )?`tf\.Tensor` as a Python `bool` is not allowed",
    ),
    (Building.VARIABLE_EXISTS, rf"Variable (?P<names>{NAME}) already exists, disallowed"),
    (
        Building.VARIABLE_ABSENT,
        rf"Variable (?P<names>{NAME}) does not exist, (?:or was not created with|disallowed)",
    ),
    (
        Building.VARIABLE_DIFFERS,
        rf"Trying to share variable (?P<names>{NAME}), but specified (?:shape|dtype)"
        r" .{1,200}? and found (?:shape|dtype) [^.\n]+",
    ),
    (Building.NO_GRADIENTS, r"No gradients provided for any variable"),
    (Building.NO_GRADIENT_FOR_OP, rf"No gradient defined for operation ?'(?P<names>{NAME})'"),
    (Building.GRAPH_TOO_LARGE, r"GraphDef cannot be larger than 2GB"),
)
