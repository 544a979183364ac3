"""Decides, from the bytes alone, which entry points of a file to follow, and how closely."""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

from tfdoctor.source.file import SourceFile
from tfdoctor.source.import_graph import ImportGraph
from tfdoctor.source.outline import Span
from tfdoctor.static.checks import Check, sessions_made
from tfdoctor.static.selection import suites
from tfdoctor.static.selection.allowances import Allowance, for_a_script
from tfdoctor.static.selection.relevance import Heat, Relevance, combined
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
    def __init__(self, imports: ImportGraph, checks: list[type[Check]]) -> None:
        self._imports = imports
        self.relevance = cache(lambda triggers: Relevance(imports, triggers))
        # Most checks have the same triggers, and one of them stands for all.
        self._kinds = {check.triggers: check for check in checks if check.triggers}.values()

    def plan(self, subject: Subject) -> Plan | None:
        heats = {check: heat for check in self._kinds if (heat := self._near_heat(check, subject))}
        as_script = self._allowance_as_script(subject, combined([*heats.values()]))
        functions = [self._for_functions(heat, check, subject) for check, heat in heats.items()]
        if not as_script and not any(heat.places for heat in functions):
            return None
        sessions = self.relevance(_SPEAKS_OF_A_SESSION).near_heat(subject.source)
        return Plan(as_script, combined(functions), combined([*heats.values(), sessions]))

    def _near_heat(self, check: type[Check], subject: Subject) -> Heat | None:
        if not check.concerns(subject):
            return None
        heat = self.relevance(check.triggers).near_heat(subject.source)
        if heat.places and check.counterparts:
            heat = self.relevance(check.counterparts).shared_with(heat, subject.source)
        return heat if heat.places else None

    def _for_functions(self, heat: Heat, check: type[Check], subject: Subject) -> Heat:
        source = subject.source
        holder = source.outline.holder
        if check.triggers is sessions_made and suites.is_screened(subject, heat):
            kept = suites.suspect_tests(source, self.relevance)
        elif heat.places == heat.triggers or subject.is_small:
            return heat
        else:
            # Where one callee holds both halves of a fault, it is found there.
            other_half = self._other_half(check, source)
            kept = set(map(holder, other_half.difference(heat.places).union(heat.triggers)))
        return heat._replace(places=[at for at in heat.places if holder(at) in kept])

    def _other_half(self, check: type[Check], source: SourceFile) -> set[int]:
        if check.counterparts:
            return set(self.relevance(check.counterparts).near_heat(source).places)
        return set(self.relevance(check.callers_part).offsets(source))

    def _allowance_as_script(self, subject: Subject, near: Heat | None) -> Allowance | None:
        source = subject.source
        is_library = subject.is_module and not _ACTS.search(b"\n" + source.code)
        if is_library and not near:
            return None
        script = {
            span: text
            for name, span in source.outline.statements
            if not name
            and b"(" in (text := source.code[slice(*span)])
            and not _INERT.fullmatch(text)
        }
        if not script:
            return None
        sessions = self.relevance(sessions_made)
        if (
            _may_reach(script, sessions.own_heat(source))
            if is_library
            else self._reaches_a_session(script, subject)
        ):
            return for_a_script(subject, reaches_a_session=True)
        if subject.is_small_script or (near and _may_reach(script, near)):
            return for_a_script(subject, reaches_a_session=False)
        return None

    def _reaches_a_session(self, script: Script, subject: Subject) -> bool:
        source, sessions = subject.source, self.relevance(sessions_made)
        if any(word in source.code for word in _STEERS_IMPORTS):
            return True
        if subject.is_large:  # it is skimmed, and so would never get to one that is further off
            return bool(self.relevance(_SPEAKS_OF_A_SESSION).near_heat(source).places)
        return _may_reach(script, sessions.heat(source))


def _may_reach(script: Script, heat: Heat) -> bool:
    return any(
        heat.is_between(*span) or (b"main" in heat.names and b"run" in text)
        for span, text in script.items()
    )
