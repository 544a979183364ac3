"""Leaves out what the user's comments and configuration ask not to hear of."""

from __future__ import annotations

import os
from typing import Iterable

from tfdoctor.findings import Finding, Location
from tfdoctor.runtime.diagnoses import Diagnosis
from tfdoctor.runtime.guard import guarded
from tfdoctor.runtime.recording.records import Failure
from tfdoctor.runtime.reporting import notices
from tfdoctor.runtime.user_code.stack import full_path
from tfdoctor.runtime.user_code.syntax import text_of
from tfdoctor.settings import SettingsError
from tfdoctor.settings.lookup import Lookup


class Suppression:
    """It reads no file until there is a finding to judge."""

    def __init__(self, lookup: Lookup | None = None, script: str | None = None) -> None:
        self._lookup = lookup or Lookup()
        self._script = script
        self._told: set[str] = set()

    def sift(self, diagnoses: Iterable[Diagnosis]) -> list[Diagnosis]:
        """The errors that a suppressed cause explains get no other finding in its stead."""
        kept = []
        explained: set[Failure] = set()
        for each in sorted(diagnoses, key=lambda each: each.rank):
            if self.hides(each.finding):
                explained.update(each.explains)
            elif not each.explains or not explained.issuperset(each.explains):
                kept.append(each)
        return kept

    @guarded
    def hides(self, finding: Finding) -> bool:
        from tfdoctor.settings import comments

        for place in finding.places:
            for directive in comments.directives_in(_text_at(place)):
                for mistake in directive.mistakes:
                    self._say_once(f"{place._replace(line=directive.line)}: {mistake}")
        return comments.is_suppressed(finding, _text_at) or self._is_ignored(finding)

    def _is_ignored(self, finding: Finding) -> bool:
        paths = [full_path(finding.location.path)] if finding.location else []
        # A cell, or code from a string, belongs to the folder in which the program started.
        paths = [path for path in paths if os.path.isfile(path)]
        paths += [self._script] if self._script else []
        try:
            return any(
                self._lookup.for_file(path).ignores(finding.rule, path)
                for path in paths or [full_path("<program>")]
            )
        except SettingsError as error:
            self._say_once(f"{error} (the program goes on without this configuration)")
            return False

    def _say_once(self, message: str) -> None:
        if message not in self._told:
            self._told.add(message)
            notices.say(message)


def _text_at(place: Location) -> str:
    return text_of(place.path)
