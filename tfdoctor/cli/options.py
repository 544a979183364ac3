"""Flags that mean the same in every command."""

from __future__ import annotations

import argparse

from tfdoctor.settings import COLORS, FORMATS


def add_color(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--color",
        choices=COLORS,
        default="auto",
        help="auto follows NO_COLOR, then FORCE_COLOR, then whether output goes to a terminal",
    )


def add_output_format(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--output-format",
        choices=FORMATS,
        default="full",
        help="how to print the findings (default: full)",
    )


def add_configuration(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument(
        "--config", metavar="FILE", help="use this TOML file, not the nearest pyproject.toml"
    )
    source.add_argument("--isolated", action="store_true", help="use no configuration file")
