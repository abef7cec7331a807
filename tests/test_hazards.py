"""The hazard table must not outlive the tests that it names."""

import re

from tests.shared import ROOT

ROWS = re.findall(
    r"^\| (?!Hazard \|).*", (ROOT / "docs/clinician/hazards.md").read_text(encoding="utf-8"), re.MULTILINE
)


def exists(row):
    named = re.search(r"`(\S+\.py)::(\w+)` \|$", row)
    path = named and ROOT / "tests" / named[1]
    return named and path.is_file() and f"\ndef {named[2]}(" in path.read_text(encoding="utf-8")


def test_each_hazard_names_a_test_that_exists():
    assert ROWS
    assert [row for row in ROWS if not exists(row)] == []
