"""Flags that mean the same in every command."""

from __future__ import annotations

import argparse

from tfdoctor.report import FORMATS


def add_color(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--color",
        choices=("auto", "always", "never"),
        default="auto",
        help="auto follows NO_COLOR, then FORCE_COLOR, then whether output goes to a terminal",
    )


def add_output_format(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--output-format",
        choices=FORMATS,
        default="full",
        help="how to print the findings (default: full)",
    )
