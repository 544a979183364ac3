"""Messages from input pipelines."""

from __future__ import annotations

import enum
import re

from tfdoctor.errors.messages import NAME, Symptom


class Input(Symptom):
    QUEUE_CLOSED = enum.auto()
    END_OF_SEQUENCE = enum.auto()
    EPOCH_LIMIT = enum.auto()
    SHUFFLE_CAPACITY = enum.auto()
    NO_FILES = enum.auto()
    MISSING_FILE = enum.auto()
    DAMAGED_RECORDS = enum.auto()
    BAD_FEATURE = enum.auto()
    BAD_SIZE = enum.auto()
    BAD_IMAGE = enum.auto()
    BAD_CSV = enum.auto()


MISSING = "; No such file or directory"

MESSAGES = (
    (Input.SHUFFLE_CAPACITY, r"capacity \d+ must be bigger than min_after_dequeue \d+"),
    (Input.SHUFFLE_CAPACITY, r"min_after_dequeue \d+ must be < capacity \d+"),
    (Input.NO_FILES, r"string_input_producer requires a non-null input tensor"),
    (Input.NO_FILES, r"No files matched pattern: [^\]\n']*"),
    (Input.MISSING_FILE, MISSING),
    (Input.MISSING_FILE, r" : The system cannot find the (?:file|path) specified"),
    (Input.DAMAGED_RECORDS, r"(?:corrupted|truncated) record at \d+"),
    (Input.BAD_FEATURE, r"Feature: (?P<names>\S+) \(data type: \w+\) is required but could not"),
    (
        Input.BAD_FEATURE,
        r"Key: (?P<names>[^\s,]+?)[.,] .{0,200}(?:Can't parse|Data types|Number of)",
    ),
    (Input.BAD_FEATURE, r"Feature: (?P<names>\S+) is required but could not be found"),
    (Input.BAD_SIZE, r"Input to reshape is a tensor with \d+ values, but the requested shape"),
    (Input.BAD_SIZE, r"Input to DecodeRaw has length \d+ that is not a multiple of \d+"),
    (Input.BAD_SIZE, r"Shape mismatch in tuple component \d+"),
    (Input.BAD_SIZE, r"Cannot batch tensors with different shapes"),
    (Input.BAD_IMAGE, r"Invalid (?:JPEG|PNG|GIF) (?:data|header)|Unknown image file format"),
    (Input.BAD_IMAGE, r"Expected image \(JPEG, PNG, or GIF\)|Unable to decode bytes as JPEG"),
    (Input.BAD_IMAGE, r"jpeg::Uncompress failed"),
    (
        Input.BAD_CSV,
        r"Expect \d+ fields but have \d+|Field \d+ (?:in record \d+ is not|is required)",
    ),
    (
        Input.QUEUE_CLOSED,
        rf"\w*Queue '(?:_\d+_)?(?P<names>{NAME})' is closed and has insufficient elements",
    ),
    (Input.END_OF_SEQUENCE, r"End of sequence"),
    (Input.EPOCH_LIMIT, r"Reached limit of \d+"),
)

_PREAMBLE = re.compile(
    r"\A(?:Graph execution error:\n+)?(?:Detected at node.*?\nNode: '[^\n]*'\n)?"
    r"(?:\d+ root error\(s\) found\.\n\s*\(0\) [\w ]+: )?(?: ?\{\{function_node [^}]*\}\} )*"
    r"(?:Error in user-defined function passed to .*? with iterator: \S+ )*"
    r"(?: ?\[_Derived_\])?",
    re.DOTALL,
)


def headline(message: str) -> str:
    """What the failing op said, without the node names and stack that TensorFlow adds."""
    return _PREAMBLE.sub("", message).partition("\n\t [[")[0].strip()


def mismatched_component(message: str) -> int | None:
    match = re.match(r"Shape mismatch in tuple component (\d+)", message)
    return int(match.group(1)) if match else None


def capacity_and_minimum(quote: str) -> tuple[int, int]:
    numbers = dict(re.findall(r"(capacity|min_after_dequeue) (\d+)", quote))
    return int(numbers["capacity"]), int(numbers["min_after_dequeue"])
