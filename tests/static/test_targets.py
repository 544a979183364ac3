import pytest

from tfdoctor.versions.pins import pinned_target
from tfdoctor.versions.targets import Release

ZERO, ONE, EARLY_TWO, TWO = Release
SESSION = "import tensorflow as tf\ntf.Session()\n"


@pytest.mark.parametrize(
    ("text", "releases"),
    [
        ("tensorflow-gpu==0.12.1", {ZERO}),
        ("tensorflow_gpu == 1.12.0  # old", {ONE}),
        ("TensorFlow<2", {ONE}),
        ("tensorflow<2.0.1", {ONE, EARLY_TWO}),
        ("tensorflow>=1.2.0", {ONE, EARLY_TWO, TWO}),
        ("tensorflow~=2.4.1", {EARLY_TWO}),
        ("tensorflow~=2.4", {EARLY_TWO, TWO}),
        ("tensorflow==2.*", {EARLY_TWO, TWO}),
        ("tensorflow==2.1.0rc1", {EARLY_TWO}),
        ("tensorflow[and-cuda]>=2.16,!=2.17.0", {TWO}),
        ("tensorflow==1.15; python_version<'3.8'\ntensorflow>=2.16; os_name=='a'", {ONE, TWO}),
        ("tensorflow==1.15; python_version<'3.8'\ntensorflow; os_name=='a'", {ONE, EARLY_TWO, TWO}),
        ('dependencies = ["numpy", "tensorflow (>=1.14, <2.0)"]', {ONE}),
        ('tensorflow = "^1.15"', {ONE}),
        ('tensorflow = { version = "~2.10", optional = true }', {EARLY_TWO}),
        ("dependencies:\n  - conda-forge::tensorflow=1.15", {ONE}),
        ("tensorflow", {ONE, EARLY_TWO, TWO}),
    ],
)
def test_pins(text, releases):
    assert pinned_target([("file", text)]).releases == releases


@pytest.mark.parametrize(
    "text",
    [
        "tensorflow-hub==2.0",
        "# tensorflow==2.0",
        "bert-tensorflow==1.0.1",
        'description = "TensorFlow 2 models"',
        'keywords = "tensorflow 2.0"',
    ],
)
def test_what_is_no_pin(text):
    assert pinned_target([("file", text)]) is None


def test_the_option_outranks_the_pin(check):
    files = {"main.py": SESSION, "requirements.txt": "\ufefftensorflow==1.15.5\r\n"}
    assert check(files).findings == []
    assert [each.rule for each in check(files, target_tf="2").findings] == ["removed-api"]
    files["requirements.txt"] = "\ufefftensorflow==2.19\r\n"
    assert [each.rule for each in check(files).findings] == ["removed-api"]
    assert check(files, target_tf="1.15").findings == []


def test_the_pin_of_an_enclosing_project_does_not_count(check):
    files = {"requirements.txt": "tensorflow>=2", "lib/setup.py": "", "lib/a.py": SESSION}
    assert check(files).findings == []


def test_one_finding_lists_every_name(check):
    (finding,) = check(SESSION + "tf.log(1)\ntf.log(2)\n", target_tf="2").findings
    assert finding.table.rows == (("tf.Session", "2"), ("tf.log", "3, 4"))
