"""Reads `[tool.tfdoctor]`, and refuses anything in it that would otherwise do nothing."""

from __future__ import annotations

import json
import os
import sys
from typing import Any, Callable, Sequence

from tfdoctor.findings.names import suggestion
from tfdoctor.settings import COLORS, FORMATS, TARGETS, Choices, SettingsError, checked_rules
from tfdoctor.settings.globs import Globs
from tfdoctor.settings.lookup import PROJECT_FILE

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_ONLY_FLAGS = ("config", "diff", "fix", "isolated", "output-file", "stdin-filename", "verbose")


def of_project_file(path: str) -> Choices | None:
    table = _table_in(_load(path))
    return None if table is None else _choices(table, path)


def of_named_file(path: str) -> Choices:
    """In a file of any other name than pyproject.toml, the keys may stand at the top."""
    document = _load(path)
    table = _table_in(document)
    if table is None and os.path.basename(path) == PROJECT_FILE:
        raise SettingsError(f"{path}: it has no `[tool.tfdoctor]` table")
    return _choices(document if table is None else table, path)


def _load(path: str) -> dict[str, Any]:
    try:
        with open(path, encoding="utf-8-sig") as stream:
            document: dict[str, Any] = tomllib.loads(stream.read())
    except OSError as error:
        raise SettingsError(f"can't open {path}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"{path}: not valid TOML: {error}") from None
    return document


def _table_in(document: dict[str, Any]) -> object:
    tools = document.get("tool")
    return tools.get("tfdoctor") if isinstance(tools, dict) else None


def _choices(table: object, path: str) -> Choices:
    if not isinstance(table, dict):
        raise SettingsError(f"{path}: `tool.tfdoctor` must be a table; write `[tool.tfdoctor]`")
    readers = _readers(os.path.dirname(os.path.abspath(path)))
    values = {}
    for key, value in table.items():
        if key not in readers:
            raise SettingsError(f"{path}: {_unknown_key(key, value, list(readers))}")
        try:
            values[key.replace("-", "_")] = readers[key](value)
        except SettingsError as error:
            raise SettingsError(f"{path}: `{key}`: {error}") from None
    return Choices(**values)


def _readers(root: str) -> dict[str, Callable[[object], Any]]:
    return {
        "select": _rules,
        "extend-select": _rules,
        "ignore": _rules,
        "per-file-ignores": lambda value: _rules_by_pattern(value, root),
        "exclude": lambda value: Globs(_strings(value, "legacy"), root),
        "extend-exclude": lambda value: Globs(_strings(value, "legacy"), root),
        "force-exclude": _switch,
        "respect-gitignore": _switch,
        "target-tf": lambda value: _one_of(value, TARGETS),
        "output-format": lambda value: _one_of(value, FORMATS),
        "color": lambda value: _one_of(value, COLORS),
        "statistics": _switch,
        "quiet": _switch,
        "exit-zero": _switch,
        "unsafe-fixes": _switch,
        "no-cache": _switch,
        "cache-dir": lambda value: _folder(value, root),
    }


def _unknown_key(key: str, value: object, keys: Sequence[str]) -> str:
    if key in _ONLY_FLAGS:
        return f"`{key}` can't be configured; pass `--{key}` on the command line"
    if isinstance(value, dict) and not set(keys).isdisjoint(value):  # as in `[tool.ruff.lint]`
        return f"no key is named `{key}`; put its keys directly in `[tool.tfdoctor]`"
    hint = suggestion(key, keys) or f"the keys are {', '.join(keys)}"
    return f"no key is named `{key}`; {hint}"


def _rules(value: object) -> tuple[str, ...]:
    return checked_rules(_strings(value, "removed-api"))


def _rules_by_pattern(value: object, root: str) -> tuple[tuple[Globs, tuple[str, ...]], ...]:
    if not isinstance(value, dict):
        raise _wrong_type(value, "a table", '{ "tests/*" = ["removed-api"] }')
    for pattern, names in value.items():
        if isinstance(names, dict):  # TOML reads a bare `old.py` as a table `old`
            raise SettingsError(f"put the whole pattern that starts with `{pattern}` in quotes")
    return tuple((Globs([pattern], root), _rules(names)) for pattern, names in value.items())


def _strings(value: object, example: str) -> list[str]:
    if isinstance(value, list) and all(isinstance(each, str) for each in value):
        return value
    meant = [each.strip() for each in value.split(",")] if isinstance(value, str) else [example]
    raise _wrong_type(value, "a list of strings", _written(meant))


def _switch(value: object) -> bool:
    if isinstance(value, bool):
        return value
    raise SettingsError(f"needs `true` or `false` with no quotes, not `{_written(value)}`")


def _folder(value: object, root: str) -> str:
    if isinstance(value, str) and value and "\0" not in value:
        return os.path.join(root, os.path.expanduser(value))
    raise _wrong_type(value, "a path", '".tfdoctor_cache"')


def _one_of(value: object, choices: Sequence[str]) -> str:
    if isinstance(value, str) and value in choices:
        return value
    quoted = [_written(each) for each in choices]
    hint = suggestion(_written(str(value)), quoted)
    raise SettingsError(
        f"needs one of {', '.join(quoted)}, not `{_written(value)}`{hint and '; '}{hint}"
    )


def _wrong_type(value: object, kind: str, example: str) -> SettingsError:
    return SettingsError(f"needs {kind}, such as `{example}`, not `{_written(value)}`")


def _written(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)
