"""The flags of `check`, and the settings that they make."""

from __future__ import annotations

import argparse
import os
import re

from tfdoctor.cli import options
from tfdoctor.settings import TARGETS, Choices, SettingsError, checked_rules
from tfdoctor.settings.lookup import Lookup

STDIN = "-"
_LISTS_OF_RULES = ("select", "extend_select", "ignore")
_LISTS_OF_PATTERNS = ("exclude", "extend_exclude")
_FORMATS_OF_STATISTICS = ("full", "concise", "json")
_DEFAULTS_OF_THE_COMMAND = {
    "output_format": "full",
    "color": "auto",
    "statistics": False,
    "quiet": False,
    "exit_zero": False,
    "unsafe_fixes": False,
    "no_cache": False,
    "cache_dir": None,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        nargs="*",
        metavar="PATH",
        help="files or directories, or - for standard input (default: the current directory)",
    )
    options.add_configuration(parser)

    rules = parser.add_argument_group("rules")
    _add_list(rules, "--select", "RULE", "report only these, whatever is configured; ALL is all")
    _add_list(rules, "--extend-select", "RULE", "report these as well")
    _add_list(rules, "--ignore", "RULE", "don't report these")
    rules.add_argument(
        "--target-tf",
        choices=TARGETS,
        help="the TensorFlow that the code must run on (default: the project's pin; without one,"
        " only what fails on both is reported)",
    )

    files = parser.add_argument_group("files")
    _add_list(files, "--exclude", "GLOB", "skip these, instead of the configured `exclude`")
    _add_list(files, "--extend-exclude", "GLOB", "skip these as well")
    _add_switch(files, "force-exclude", "skip excluded files even when they are named")
    _add_switch(files, "respect-gitignore", "skip what git ignores (the default)")
    files.add_argument(
        "--stdin-filename", metavar="PATH", help="check standard input as if it were this file"
    )

    cache = parser.add_argument_group("cache")
    cache.add_argument(
        "-n", "--no-cache", action="store_true", help="neither read nor write earlier results"
    )
    cache.add_argument(
        "--cache-dir", metavar="DIR", help="keep results there (default: the user's cache folder)"
    )

    output = parser.add_argument_group("output")
    options.add_output_format(output)
    options.add_color(output)
    output.add_argument("-o", "--output-file", metavar="FILE", help="write the findings there")
    output.add_argument("--statistics", action="store_true", help="count findings by rule")
    output.add_argument("--exit-zero", action="store_true", help="exit 0 even after findings")
    amount = output.add_mutually_exclusive_group()
    amount.add_argument("-q", "--quiet", action="store_true", help="print no summary or progress")
    amount.add_argument(
        "-v", "--verbose", action="store_true", help="say how far each session was followed"
    )
    # A flag that isn't given leaves the choice to the configuration.
    parser.set_defaults(**dict.fromkeys(Choices._fields))


def settle(args: argparse.Namespace) -> Lookup:
    """Fills in what `args` leaves open. The result gives each file's settings."""
    _heed_environment(args)
    lookup = _lookup(args)
    _settle_paths(args)
    paths = list(map(os.path.abspath, args.paths))
    # One report can have only one form, so the table nearest to all the paths decides it.
    try:
        shared = os.path.commonpath(paths)
    except ValueError:  # they lie on several drives
        shared = os.getcwd()
    chosen = lookup.for_folder(shared).chosen
    for key, default in _DEFAULTS_OF_THE_COMMAND.items():
        setattr(args, key, getattr(chosen, key) or default)
    args.quiet = args.quiet and not args.verbose
    if args.statistics and args.output_format not in _FORMATS_OF_STATISTICS:
        raise SettingsError(
            f"--statistics has no {args.output_format} form; add `--output-format json` or `full`"
        )
    return lookup


def _heed_environment(args: argparse.Namespace) -> None:
    """A variable stands in for a flag that isn't given."""
    args.cache_dir = args.cache_dir or os.environ.get("TFDOCTOR_CACHE_DIR") or None
    no_cache = os.environ.get("TFDOCTOR_NO_CACHE")
    if no_cache and not args.no_cache:
        args.no_cache = no_cache.lower() not in ("0", "false", "no", "off")


def _settle_paths(args: argparse.Namespace) -> None:
    if STDIN not in args.paths and args.stdin_filename is None:
        args.paths = args.paths or [os.curdir]
        return
    if set(args.paths) - {STDIN}:
        raise SettingsError("check either standard input or paths, not both")
    args.stdin_filename = args.stdin_filename or STDIN
    if os.path.isdir(args.stdin_filename):
        raise SettingsError(f"--stdin-filename: {args.stdin_filename} is a folder")
    args.paths = [args.stdin_filename]


def _lookup(args: argparse.Namespace) -> Lookup:
    given = {key: getattr(args, key) for key in Choices._fields if getattr(args, key) is not None}
    for key in given.keys() & {*_LISTS_OF_RULES, *_LISTS_OF_PATTERNS}:
        try:
            given[key] = _read_list(key, given[key])
        except SettingsError as error:
            raise SettingsError(f"--{key.replace('_', '-')}: {error}") from None
    return Lookup(Choices(**given), args.config, is_isolated=args.isolated)


def _read_list(key: str, values: list[str]) -> object:
    # A comma in braces belongs to its pattern.
    parts = [part.strip() for value in values for part in re.split(r",(?![^{}]*\})", value)]
    words = list(filter(None, parts))
    if key in _LISTS_OF_PATTERNS:
        from tfdoctor.settings.globs import Globs

        return Globs(words, os.getcwd())
    if key == "select" and not words:  # most likely an unset shell variable
        raise SettingsError("name at least one rule")
    return checked_rules(words)


def _add_list(group: argparse._ArgumentGroup, flag: str, noun: str, effect: str) -> None:
    group.add_argument(flag, action="append", metavar=f"{noun},...", help=effect)


def _add_switch(group: argparse._ArgumentGroup, name: str, effect: str) -> None:
    key = name.replace("-", "_")
    group.add_argument(f"--{name}", action="store_true", help=effect)
    group.add_argument(f"--no-{name}", action="store_false", dest=key, help="the opposite")
