"""A log means the same however it was saved, pasted or buried."""

import html
import io
import itertools
import re
import tracemalloc

import pytest
from logs import RECORDED, REPORTS, explained, log, rule_of, rules
from mangling import check_reading

from tfdoctor.logs import explain, scanning

STEP = b"INFO:tensorflow:global_step/sec: 12.5\n"
FAULT = log("unfed-placeholder--keep-prob-at-eval.tf1")


def prefixed(prefix):
    def change(data):
        lines = enumerate(data.splitlines(keepends=True))
        return b"".join(prefix.replace(b"NN", b"%02d" % (n % 60)) + line for n, line in lines)

    return change


CHANGES = {
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "bom": lambda data: b"\xef\xbb\xbf" + data,
    "unindented": lambda data: re.sub(rb"(?m)^[ \t]+", b"", data),
    "colored": lambda data: re.sub(rb"(\w+Error|File|\d+)", b"\x1b[0;31m\\1\x1b[0m", data),
    "markdown": lambda data: (
        b"It fails with this Error: see below.\n```\n" + data + b"```\nHelp?\n"
    ),
    "double spaced": lambda data: data.replace(b"\n", b"\n\n"),
    "bare cr": lambda data: data.replace(b"\n", b"\r"),
    "html": lambda data: html.escape(data.decode()).encode(),
    "quoted": prefixed(b"> "),
    "timestamps": prefixed(b"2024-05-01T10:00:NN.123Z "),
    "syslog": prefixed(b"May  1 10:00:NN host train[412]: "),
    "rank": prefixed(b"[rank3]: "),
    "mpi": prefixed(b"[1,0]<stderr>:"),
    "compose": prefixed(b"trainer_1  | "),
    "stray bytes": lambda data: b"\xff\x00\x80\n" + data + b"\xc3\x00",
}


def gist(data):
    return [(each.rule, each.location, each.help) for each in explained(data).findings]


@pytest.mark.parametrize("change", CHANGES)
def test_a_changed_log_gives_the_same_findings(change):
    differing = [
        path.name
        for path in RECORDED
        if gist(CHANGES[change](path.read_bytes())) != gist(path.read_bytes())
    ]
    assert differing == []


def test_a_traceback_that_lost_its_line_breaks_keeps_its_cause():
    data = log("unfed-placeholder--keep-prob-at-eval.tf2")
    assert gist(data[data.rindex(b"Traceback (") :].replace(b"\n", b" "))[0][0] == gist(data)[0][0]


HEALTHY = [path for path in RECORDED + REPORTS if rule_of(path) == "clean"]


@pytest.mark.parametrize("change", [*CHANGES.values(), lambda data: data.replace(b"\n", b" ")])
def test_a_healthy_log_stays_healthy_however_it_is_pasted(change):
    assert [path.name for path in HEALTHY if rules(change(path.read_bytes()))] == []


@pytest.mark.parametrize("ending", [b"KeyboardInterrupt", b"KeyError: 'rate'"])
def test_an_end_of_input_that_was_printed_is_not_blamed_for_a_later_death(ending):
    death = b'Traceback (most recent call last):\n  File "train.py", line 9, in main\n    step()\n'
    assert rules(log("clean--printed-end-of-input") + death + ending) == []


def test_the_tracebacks_of_two_ranks_are_kept_apart():
    logs = [log("feed-shape--short-last-batch.tf1"), log("closed-session--save-after-block.tf1")]
    tails = [data[data.index(b"Traceback") :] for data in logs]
    ranks = [prefixed(b"[rank%d]: " % n)(tail).splitlines(True) for n, tail in enumerate(tails)]
    mixed = b"".join(itertools.chain(*itertools.zip_longest(*ranks, fillvalue=b"")))
    assert sorted(gist(mixed)) == sorted(gist(tails[0]) + gist(tails[1]))


@pytest.mark.parametrize("offset", range(-2 * scanning.REACH - 4000, 4000, 7919))
def test_a_fault_near_the_edge_of_a_block_keeps_its_frames_and_line(offset):
    before = (2 * scanning.BLOCK + offset) // len(STEP)
    (finding,) = explained(STEP * before + FAULT + STEP * 40_000).findings
    (alone,) = explained(FAULT).findings
    assert finding[:5] + finding.notes[:-1] == alone[:5] + alone.notes[:-1]
    assert finding.notes[-1].location.line == before + alone.notes[-1].location.line


@pytest.mark.parametrize("steps", [0, 100_000])
@pytest.mark.parametrize("line_end", [b"\r\n", b"\r"])
def test_lines_are_counted_alike_whatever_ends_them(line_end, steps):
    data = b"step 1: going on as usual\n" * steps + FAULT
    assert explained(data.replace(b"\n", line_end)).findings == explained(data).findings


def test_the_redrawing_of_a_progress_bar_counts_as_one_line():
    redrawn = b"10%|#\r50%|#####\r100%|##########\n"
    assert explained(redrawn + FAULT).findings == explained(b"done\n" + FAULT).findings


@pytest.mark.parametrize("filler", [b"x", b"\0", b"Error", b"50%|###|\r", b'File "', b"a.py "])
def test_a_huge_line_neither_hides_a_fault_nor_fills_memory(filler):
    stream = io.BytesIO(filler * (24_000_000 // len(filler)) + b"\n" + FAULT)
    tracemalloc.start()
    try:
        findings = explain(stream, "train.log").findings
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert [finding.rule for finding in findings] == ["unfed-placeholder"]
    assert peak < 16_000_000


def test_a_fault_amid_a_flood_of_different_errors_is_found():
    names = map("".join, itertools.product("abcdefghij", repeat=4))
    flood = "".join(f"OSError: cannot identify image file {name}.png\n" for name in names).encode()
    explanation = explained(flood * 4 + FAULT + flood * 4)
    assert [finding.rule for finding in explanation.findings] == ["unfed-placeholder"]
    assert not explanation.is_complete


def test_a_log_that_is_cut_off_in_its_last_traceback_still_has_its_cause():
    assert rules(FAULT[: FAULT.index(b"During handling") + 200]) == ["unfed-placeholder"]


@pytest.mark.parametrize("first", range(0, 400, 50))
def test_mangled_logs_never_crash_the_reader(first):
    for seed in range(first, first + 50):
        check_reading(seed)
