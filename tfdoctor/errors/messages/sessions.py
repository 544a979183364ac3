"""Messages about runs that a session refuses. A closed session's is in `threads`."""

from __future__ import annotations

import enum

from tfdoctor.errors.messages import NAME, Symptom


class Sessions(Symptom):
    UNFED_PLACEHOLDER = enum.auto()
    TENSOR_AS_FEED = enum.auto()
    FEED_SHAPE = enum.auto()
    FETCH_OF_NONE = enum.auto()  # no op was ever there, or the result of running one replaced it
    FETCH_OF_VALUE = enum.auto()  # an array or a number, most often the result of an earlier run
    FETCH_OF_OBJECT = enum.auto()
    FETCH_OF_UNKNOWN_NAME = enum.auto()
    NO_DEFAULT_SESSION = enum.auto()
    WRONG_GRAPH = enum.auto()  # a session refuses a fetch or a feed
    MIXED_GRAPHS = enum.auto()  # an op refuses its inputs
    EMPTY_GRAPH = enum.auto()  # a wrong graph, or eager execution
    GRAPH_FINALIZED = enum.auto()


_VALUE = r"ndarray|u?int\d*|float\d*|bool_?"

MESSAGES: tuple[tuple[Symptom, str], ...] = (
    (
        Sessions.UNFED_PLACEHOLDER,
        rf"You must feed a value for placeholder tensor '(?P<names>{NAME})'",
    ),
    (Sessions.TENSOR_AS_FEED, r"The value of a feed cannot be a tf\.Tensor object"),
    (
        Sessions.FEED_SHAPE,
        rf"Cannot feed value of shape (?P<given>\([^()]*\)) for Tensor u?'?(?P<names>{NAME}):\d+'?,"
        r" which has shape '?(?P<wanted>\([^()]*\))'?",
    ),
    (Sessions.FETCH_OF_NONE, r"Fetch argument None (?:of None )?has invalid type"),
    (Sessions.FETCH_OF_NONE, r"Argument `fetch` = None has invalid type"),
    # `names` is the type of what was fetched.
    (Sessions.FETCH_OF_VALUE, rf"Can not convert a (?P<names>{_VALUE}) into a Tensor or Operation"),
    (Sessions.FETCH_OF_OBJECT, r"Can not convert a (?P<names>\w+) into a Tensor or Operation"),
    (
        Sessions.FETCH_OF_UNKNOWN_NAME,
        r"cannot be interpreted as a Tensor\. \(.?(?:The name|Name) ",
    ),
    # `names` is the method.
    (Sessions.NO_DEFAULT_SESSION, r"using `?(?P<names>eval|run)\(\)`?: No default session"),
    (
        Sessions.NO_DEFAULT_SESSION,
        r"Cannot start queue runners: No default session is registered",
    ),
    (Sessions.WRONG_GRAPH, r"is not an element of this graph"),
    (Sessions.WRONG_GRAPH, r"graph is different from the session's graph"),
    (Sessions.MIXED_GRAPHS, r"must be from the same graph as"),
    (Sessions.MIXED_GRAPHS, r"is not from the passed-in graph"),
    (Sessions.MIXED_GRAPHS, r"of the iterator is different from the graph"),
    (Sessions.EMPTY_GRAPH, r"The Session graph is empty"),
    (Sessions.GRAPH_FINALIZED, r"Graph is finalized and cannot be modified"),
)
