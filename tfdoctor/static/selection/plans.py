"""Decides, from the bytes alone, which entry points of a file to follow, and how closely."""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

from tfdoctor.source.file import SourceFile
from tfdoctor.source.import_graph import ImportGraph
from tfdoctor.source.outline import Span
from tfdoctor.static.selection import suites
from tfdoctor.static.selection.allowances import Allowance, for_a_script
from tfdoctor.static.selection.relevance import Heat, Relevance, combined
from tfdoctor.static.selection.topics import SESSIONS, TOPICS, Topic
from tfdoctor.static.subject import Subject

_INERT = re.compile(rb"(?:import|from) [^;]*|[^\n]*__main__[^\n]*\n\s*[\w.]*test\.main\(\)\s*")
_STEERS_IMPORTS = (b"sys.path", b"import_module", b"_init_paths")
_ACTS = re.compile(rb"\n(?:with |for |while |(?![\w.]*DEFINE_)[\w.]+ *\()")
_SPEAKS_OF_A_SESSION = (r"ession\(", r"Supervisor\(")

Script = dict[Span, bytes]  # the statements of the top level that call something


class Plan(NamedTuple):
    as_script: Allowance | None  # None if its top level isn't worth following
    functions: Heat | None  # of those that are
    near: Heat | None  # of all that is within a call of a trigger


class Planner:
    def __init__(self, imports: ImportGraph) -> None:
        self.relevance = cache(lambda triggers: Relevance(imports, triggers))

    def plan(self, subject: Subject) -> Plan | None:
        heats = [(topic, heat) for topic in TOPICS if (heat := self._near_heat(topic, subject))]
        near = [heat for _, heat in heats]
        as_script = self._allowance_as_script(subject, combined(near))
        functions = combined([self._for_functions(heat, topic, subject) for topic, heat in heats])
        if not as_script and not functions:
            return None
        near.append(self.relevance(_SPEAKS_OF_A_SESSION).near_heat(subject.source))
        return Plan(as_script, functions, combined(near))

    def _near_heat(self, topic: Topic, subject: Subject) -> Heat | None:
        if not topic.concerns(subject):
            return None
        heat = self.relevance(topic.triggers).near_heat(subject.source)
        if heat.places and topic.counterparts:
            heat = self.relevance(topic.counterparts).shared_with(heat, subject.source)
        return heat if heat.places else None

    def _for_functions(self, heat: Heat, topic: Topic, subject: Subject) -> Heat:
        source = subject.source
        holder = source.outline.holder
        if topic is SESSIONS and suites.is_screened(subject):
            kept = suites.suspect_tests(source, self.relevance)
        elif heat.places == heat.triggers or subject.is_small:
            return heat
        else:
            # Where one callee holds both halves of a fault, it is found there.
            other_half = self._other_half(topic, source)
            kept = set(map(holder, other_half.difference(heat.places).union(heat.triggers)))
        return heat._replace(places=[at for at in heat.places if holder(at) in kept])

    def _other_half(self, topic: Topic, source: SourceFile) -> set[int]:
        if topic.counterparts:
            return set(self.relevance(topic.counterparts).near_heat(source).places)
        return set(self.relevance(topic.callers_part).offsets(source))

    def _allowance_as_script(self, subject: Subject, near: Heat | None) -> Allowance | None:
        source = subject.source
        is_library = _is_library(subject)
        if (is_library and not near) or not (script := _script_of(source)):
            return None
        if self._reaches_a_session(script, subject, is_library):
            return for_a_script(subject, reaches_a_session=True)
        if subject.is_small_script or (near and _may_reach(script, near)):
            return for_a_script(subject, reaches_a_session=False)
        return None

    def _reaches_a_session(self, script: Script, subject: Subject, is_library: bool) -> bool:
        source, sessions = subject.source, self.relevance(SESSIONS.triggers)
        if is_library:
            return _may_reach(script, sessions.own_heat(source))
        if any(word in source.code for word in _STEERS_IMPORTS):
            return True
        if subject.is_large:  # it is skimmed, and so would never get to one that is further off
            return bool(self.relevance(_SPEAKS_OF_A_SESSION).near_heat(source).places)
        return _may_reach(script, sessions.heat(source))


def _is_library(subject: Subject) -> bool:
    """Whether its top level seems only to define things, and perhaps to run its tests."""
    code = subject.source.code
    last = code[code.rfind(b"\nif ") + 1 :] if b"test.main()" in code[-40:] else b""
    return bool(subject.is_module or _INERT.fullmatch(last)) and not _ACTS.search(b"\n" + code)


def _script_of(source: SourceFile) -> Script:
    texts = ((at, source.code[slice(*at)]) for name, at in source.outline.statements if not name)
    return {at: text for at, text in texts if b"(" in text and not _INERT.fullmatch(text)}


def _may_reach(script: Script, heat: Heat) -> bool:
    return any(
        heat.is_between(*span) or (b"main" in heat.names and b"run" in text)
        for span, text in script.items()
    )
