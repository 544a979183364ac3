"""`tfdoctor rule`: list the rules, or show the page of one."""

from __future__ import annotations

import argparse
import sys

from tfdoctor.cli import EXIT_CLEAN, EXIT_TROUBLE, complain, options
from tfdoctor.findings import catalogue
from tfdoctor.report import rule_pages


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "name", nargs="?", metavar="NAME", help="the rule to explain (default: list them all)"
    )
    options.add_color(parser)


def execute(args: argparse.Namespace) -> int:
    if args.name is None:
        rule_pages.print_index(catalogue.all_rules(), sys.stdout, args.color)
        return EXIT_CLEAN
    try:
        rule = catalogue.find_rule(args.name)
    except catalogue.UnknownRule as error:
        complain(str(error))
        return EXIT_TROUBLE
    rule_pages.print_page(rule, sys.stdout, args.color)
    return EXIT_CLEAN
