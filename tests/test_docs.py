"""The manual's commands run, and its links lead somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.shared import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])

LINK = re.compile(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)")


def page_id(page):
    return page.relative_to(ROOT).as_posix()


def blocks(page):
    # The supervisor's pages share one hub, so tests/host/hub/test_manual.py runs them together.
    if page.parent.name == "supervisor":
        return []
    found = re.findall(r"(<!-- not run: [^\n]+ -->\n)?```(sh|python)\n(.*?)```", page.read_text(), re.DOTALL)
    return [(language, code) for excused, language, code in found if not excused]


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=page_id)
def test_a_pages_commands_run_in_order(page, tmp_path):
    (tmp_path / "tests").symlink_to(ROOT / "tests")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for language, code in blocks(page):
        command = ["bash", "-euc", code] if language == "sh" else [sys.executable, "-c", code]
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | {"PATH": path}, input="", capture_output=True, text=True
        )
        assert done.returncode == 0, f"{code}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=page_id)
def test_links_lead_to_a_file_and_heading(page):
    for target, anchor in LINK.findall(page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], (
                anchor
            )


def test_every_page_and_image_is_linked():
    linked = {
        (page.parent / target).resolve() for page in PAGES for target, _ in LINK.findall(page.read_text())
    }
    assert {path.resolve() for path in ROOT.glob("docs/**/*.*")} - linked == set()
