"""The source text that makes code worth interpreting. Every check then listens to it.

Patterns see the usual spellings, `tf.` and `np.`, whatever a file imports.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import NamedTuple

from tfdoctor.source.file import SourceFile
from tfdoctor.static.selection import traced_text
from tfdoctor.static.selection.gfile_uses import BINARY_ENDINGS, handed_on, text_handed_on
from tfdoctor.static.selection.search import Triggers, find, holds
from tfdoctor.static.subject import Subject

RUNS = (r"\.run\(", r"\.eval\(", r"\.evaluate\(")
ENABLES_EAGER = b"enable_eager_execution"
_MAKES_A_SESSION = (
    r"ession(?:(?<=Session)|(?<=(?:test_|self\.)session)|(?<=cached_session))\(",
    r"Supervisor\(",
)
USES_THE_DEFAULT_SESSION = (r"\.eval\(", r"\.run(?<!app\.run)\(\s*(\)|\{|feed_dict)")
_TAKES_BYTES = (
    *("FromString", "ickle", r"np\.load", "numpy.load", "frombuffer", "struct.un", "gzip"),
    *("zipfile", "tarfile", r"Image\.open", "scipy", "base64", "codecs", "hashlib", "ytes"),
    *(r"decode_[ijpgbwa]", r"\.decode\(", "Decode", "jpeg", *map(re.escape, BINARY_ENDINGS)),
)
_TAKES_AN_ARCHIVE = (
    r"ZipFile\(",
    r"is_zipfile\(",
    "savez",
    r"_npz\(",
    r"load(?:(?<=np\.load)|(?<=numpy\.load)|(?<== load))\(",
)


class Topic(NamedTuple):
    triggers: Triggers
    concerns: Callable[[Subject], object] = lambda subject: True  # whether they count in a file
    # The other half of the fault. If given, a function or class must reach one of these too.
    counterparts: Triggers = ()
    # Otherwise, in a program that isn't small, the caller of a trigger must hold one of these.
    callers_part: Triggers = RUNS


def may_be_eager(subject: Subject) -> bool:
    return subject.target.starts_eager or ENABLES_EAGER in subject.source.code


def _sessions_made(source: SourceFile) -> list[int]:
    found = find(source, _MAKES_A_SESSION)
    is_only_for_keras = found and holds(source, (r"set_session\(",)) and not holds(source, RUNS)
    return [] if is_only_for_keras else found


def _has_no_session(subject: Subject) -> bool:
    """A file that makes a session is interpreted anyway, and one that names one is given it."""
    source = subject.source
    return (
        b"tensorflow" in source.code
        and holds(source, USES_THE_DEFAULT_SESSION)
        and not holds(source, (r"ession\(", r"sess\b", "TestCase"))
    )


def _holding(pattern: str) -> Callable[[Subject], bool]:
    return lambda subject: holds(subject.source, (pattern,))


SESSIONS = Topic(_sessions_made)
TOPICS = (
    SESSIONS,
    Topic(USES_THE_DEFAULT_SESSION, _has_no_session),
    Topic(("huffle(?:_batch|Queue)",)),
    Topic((r"placeholder\(", r"_producer\(", r"tf\.gradients\(", r"v1\.gradients\("), may_be_eager),
    # A test of a tensor. Without a placeholder, it may be an eager one.
    Topic(
        (r"if tf\.(\w+\.)*(equal|not_equal|less|greater|reduce_|is_nan|shape|size)",),
        _holding(r"\.placeholder\("),
    ),
    Topic((r"EstimatorSpec\(",), _holding(r"layers\.batch_normalization\(")),
    Topic(
        traced_text.TRACES, traced_text.may_be_at_fault, callers_part=(r"np\.\w+\(", r"\.numpy\(")
    ),
    Topic(text_handed_on, counterparts=_TAKES_BYTES),
    Topic(_TAKES_AN_ARCHIVE, lambda subject: any(map(handed_on, subject.nearby)), handed_on),
)
