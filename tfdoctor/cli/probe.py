"""`tfdoctor probe`: builds one input pipeline and pulls batches from it."""

from __future__ import annotations

import argparse
import json

from tfdoctor.cli import EXIT_TROUBLE, complain, numbers, watched

_DEFAULT_BATCHES = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "target",
        metavar="FILE:FUNCTION",
        help="a function that needs no arguments, and returns tensors or a Dataset",
    )
    amount = parser.add_mutually_exclusive_group()
    amount.add_argument(
        "--batches",
        type=numbers.count,
        metavar="N",
        help=f"how many to pull (default: {_DEFAULT_BATCHES})",
    )
    amount.add_argument("--all", action="store_true", help="drain one pass over the data")
    parser.add_argument("--device", metavar="D", help="deliver the batches there, as in /gpu:0")
    watched.add_arguments(parser)


def execute(args: argparse.Namespace) -> int:
    path, _, function = args.target.rpartition(":")
    if not path or not all(name.isidentifier() for name in function.split(".")):
        complain(f"probe needs FILE:FUNCTION, such as data.py:train_input, not `{args.target}`")
        return EXIT_TROUBLE
    limit = None if args.all else args.batches or _DEFAULT_BATCHES
    request = json.dumps([path, function, limit, args.device])
    return watched.execute(
        args, ["tfdoctor.runtime.probe", request], is_module=True, needed_file=path
    )
