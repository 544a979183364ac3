import json

from tfdoctor.findings import Finding, Table
from tfdoctor.report import json_report
from tfdoctor.report.layout import lay_out
from tfdoctor.report.prose import unstyled


def finding(rows):
    return Finding("rule", "error", "cause", None, table=Table.capped(("name", "shape"), rows))


def shown(rows, width=None):
    return unstyled(lay_out([finding(rows)], width)).splitlines()[1:]


def test_columns_line_up_and_escapes_stay_text():
    assert shown([("a\x1b", "[1]")]) == [
        "      name   shape",
        "      -----  -----",
        "      a\\x1b  [1]",
    ]


def test_narrow_terminal_keeps_names_whole():
    lines = shown([("n" * 27, "[10, 20]")], 40)
    assert lines == [f"      name: {'n' * 27};", "        shape: [10, 20]"]


def test_rows_are_capped():
    rows = [(str(number), "[]") for number in range(15)]
    assert shown(rows)[-1].strip() == "and 3 more"
    table = json.loads(json_report.render([finding(rows)]))["findings"][0]["table"]
    assert (table["columns"], len(table["rows"]), table["omitted"]) == (["name", "shape"], 12, 3)
