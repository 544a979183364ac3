"""What the user chose: in flags, in `[tool.tfdoctor]`, and in comments."""

from __future__ import annotations

from typing import TYPE_CHECKING, Iterable, NamedTuple

if TYPE_CHECKING:
    from tfdoctor.settings.globs import Globs

EVERY_RULE = "ALL"
TARGETS = ("1.15", "2")
FORMATS = ("full", "concise", "json", "github", "sarif")
COLORS = ("auto", "always", "never")


class SettingsError(Exception):
    """A mistake in a flag or a table. The message says in one line where, and what to write."""


class Choices(NamedTuple):
    """What one table, or the command line, says. None and () stand for no choice."""

    select: tuple[str, ...] | None = None
    extend_select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    per_file_ignores: tuple[tuple[Globs, tuple[str, ...]], ...] = ()
    exclude: Globs | None = None
    extend_exclude: Globs | None = None
    force_exclude: bool | None = None
    respect_gitignore: bool | None = None
    target_tf: str | None = None
    # These hold for a command as a whole.
    output_format: str | None = None
    color: str | None = None
    statistics: bool | None = None
    quiet: bool | None = None
    exit_zero: bool | None = None
    unsafe_fixes: bool | None = None
    no_cache: bool | None = None
    cache_dir: str | None = None

    def verdict_on(self, rule: str) -> bool | None:
        """Whether these choices turn a rule on or off. Its own name counts for more than `ALL`."""
        for name in (rule, EVERY_RULE):
            if name in self.ignore:
                return False
            if name in self.extend_select or name in (self.select or ()):
                return True
        return None if self.select is None else False


class Settings:
    """A project's table, under the flags."""

    def __init__(self, flags: Choices, table: Choices, root: str | None = None) -> None:
        self.root = root  # the folder of the table's file
        self._flags = flags
        self._table = table
        # For the keys that a flag replaces. The others add up, and are asked through the methods.
        self.chosen = Choices._make(
            key if flag is None else flag for flag, key in zip(flags, table)
        )
        exclusions = (self.chosen.exclude, table.extend_exclude, flags.extend_exclude)
        self.exclusions = [globs for globs in exclusions if globs]

    def reports(self, rule: str, path: str) -> bool:
        verdicts = (self._flags.verdict_on(rule), self._table.verdict_on(rule))
        is_on = next((verdict for verdict in verdicts if verdict is not None), True)
        return is_on and not self._ignores_in_file(rule, path)

    def ignores(self, rule: str, path: str) -> bool:
        """Whether the table asks not to hear of a rule. Not to select it is less than that."""
        is_ignored = _among(rule, self._table.ignore) and not self._table.verdict_on(rule)
        return is_ignored or self._ignores_in_file(rule, path)

    def _ignores_in_file(self, rule: str, path: str) -> bool:
        return any(
            _among(rule, names) and globs.cover(path)
            for globs, names in self._table.per_file_ignores
        )


def checked_rules(names: Iterable[str]) -> tuple[str, ...]:
    """The same names, if each is that of a rule."""
    from tfdoctor.findings.names import rule_names, unknown_rule

    given = tuple(names)
    for name in given:
        if name != EVERY_RULE and name not in rule_names():
            if name.upper() in (EVERY_RULE, "*"):
                raise SettingsError(f"no rule is named `{name}`; did you mean `{EVERY_RULE}`?")
            raise SettingsError(unknown_rule(name))
    return given


def _among(rule: str, names: tuple[str, ...]) -> bool:
    return rule in names or EVERY_RULE in names
