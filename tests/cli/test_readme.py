import re
import runpy
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

ROOT = Path(__file__).parents[2]
README = (ROOT / "README.md").read_text(encoding="utf-8")


def script(name):
    return runpy.run_path(str(ROOT / "scripts" / name))


@pytest.mark.skipif(sys.version_info < (3, 10), reason="runs `check`")
def test_the_picture_is_what_the_demo_prints():
    picture = script("picture.py")
    saved = picture["PICTURE"].read_text(encoding="utf-8")
    assert saved == picture["svg"](picture["screen"]()), "run scripts/picture.py"
    assert "error[missing-local-init]" in "".join(ElementTree.fromstring(saved).itertext())
    assert not re.search(r"href|url\(|@import", saved)


def test_the_index_of_rules_is_current():
    index = script("rules_index.py")
    saved = index["INDEX"].read_text(encoding="utf-8")
    assert saved == index["index"](), "run scripts/rules_index.py"


def test_every_page_is_linked_and_every_link_leads_somewhere():
    linked = {ROOT / target for target in re.findall(r"\]\((?!http)([^)#]+)", README)}
    assert set((ROOT / "docs").iterdir()) <= linked
    assert [path for path in linked if not path.exists()] == []
