import io
import json

from tfdoctor.findings import ERROR, Finding
from tfdoctor.findings.repairs import Repair
from tfdoctor.report.statistics import write_statistics

COMMON = Finding("common", ERROR, "m", None)
FINDINGS = [COMMON._replace(rule="rare"), *[COMMON] * 9, COMMON._replace(repair=Repair((), True))]


def written(output_format):
    stream = io.StringIO()
    write_statistics(FINDINGS, stream, output_format, "never")
    return stream.getvalue()


def test_the_commonest_rule_comes_first():
    assert written("full") == "10  common  1 fixable\n 1  rare\n"


def test_as_json():
    assert json.loads(written("json"))["statistics"] == [
        {"rule": "common", "count": 10, "fixable": 1},
        {"rule": "rare", "count": 1, "fixable": 0},
    ]
