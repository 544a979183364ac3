"""The example logs. Each is named `RULE--what.log`, and a healthy one `clean--what.log`.

Those in recorded/ were printed by TensorFlow 1.15 and 2. Those in reports/ are model-written, in
the style of bug reports about versions that no longer install.
"""

import io
from pathlib import Path

from tfdoctor.logs import explain

FIXTURES = Path(__file__).parent / "fixtures"
RECORDED = sorted((FIXTURES / "recorded").glob("*.log"))
REPORTS = sorted((FIXTURES / "reports").glob("*.log"))


def log(name):
    (path,) = FIXTURES.glob(f"*/{name}.log")
    return path.read_bytes()


def rule_of(path):
    return path.name.partition("--")[0]


def explained(data):
    return explain(io.BytesIO(data), "train.log")


def rules(data):
    return [finding.rule for finding in explained(data).findings]
