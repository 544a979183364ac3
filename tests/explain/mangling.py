"""Damages the example logs at random. `python tests/explain/mangling.py N` reads N of them."""

import io
import random
import re
import sys

from logs import RECORDED, REPORTS, explained

from tfdoctor.report import write_findings
from tfdoctor.settings import FORMATS

_SOURCES = [path.read_bytes() for path in RECORDED + REPORTS * 4]


def mangled(chance):
    lines = b"".join(chance.sample(_SOURCES, chance.randint(1, 3))).splitlines(keepends=True)
    for _ in range(chance.randrange(40)):
        at, other = chance.randrange(len(lines)), chance.choice(lines)
        cut = chance.randrange(len(lines[at]) + 1)
        head, tail = lines[at][:cut], lines[at][cut:]
        noise = bytes(chance.randrange(256) for _ in range(3))
        number = chance.choice([b"", b"0", b"9" * 30, "\u0663".encode()])
        lines[at] = chance.choice(
            [
                *(head, head + b"\n", head + other, tail, other),
                *(head + noise + tail, head + tail[:9] * 500, re.sub(rb"\d+", number, head + tail)),
            ]
        )
    if chance.random() < 0.1:
        chance.shuffle(lines)
    first = chance.randrange(len(lines))
    data = b"".join(lines[first : chance.randint(first, 2 * len(lines))])
    return b"\n" + data.replace(b"\n", chance.choice([b"\n", b"\n", b"\n", b"\r\n", b"\r", b" "]))


def check_reading(seed):
    chance = random.Random(seed)
    findings = explained(mangled(chance)).findings
    assert len(findings) <= 5, seed
    for output_format in FORMATS:
        output = io.StringIO()
        write_findings(findings, output, output_format, "never")
        assert not re.search(r"[\0-\x09\x0b-\x1f]", output.getvalue()), seed


if __name__ == "__main__":
    for each in range(int(sys.argv[1])):
        check_reading(each)
