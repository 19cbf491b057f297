"""The README's commands and code run as they are written, and the manual's links lead somewhere."""

import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import run_command, run_python

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])


def block(language):
    return re.search(rf"```{language}\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL)[1]


def test_the_commands_restore_the_page(scan, tmp_path):
    Image.fromarray(scan).save(tmp_path / "page.tif")
    for line in block("sh").splitlines():
        finished = run_command(*shlex.split(line, comments=True)[1:], cwd=tmp_path)
        assert finished.returncode == 0, finished.stderr
    with Image.open(tmp_path / "back.tif") as back:
        np.testing.assert_array_equal(back, scan)
    assert (tmp_path / "small.blind").stat().st_size < (tmp_path / "page.blind").stat().st_size


def test_the_code_restores_the_page(scan, tmp_path):
    Image.fromarray(scan).save(tmp_path / "page.tif")
    assert run_python(block("python"), cwd=tmp_path) == f"True True {scan.shape}\n"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_every_link_has_its_file_and_heading(page):
    broken = []
    prose = re.sub(r"^    .*", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE)
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose):
        target = page.parent / name if name else page
        headings = (
            re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            if target.is_file() and anchor
            else []
        )
        slugs = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
        if not target.exists() or (anchor and anchor not in slugs):
            broken.append(f"{name}#{anchor}")
    assert not broken
