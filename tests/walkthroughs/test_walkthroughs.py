"""Follows each page of docs/start word for word, with an installation of the build that MINIDXNN_BUILD names."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).resolve().parents[2] / "docs"
BLOCK = re.compile(r"(?:Save this as `([^`]+)`:\n\n)?^```(\w+)\n(.*?)^```", re.M | re.S)
DXC = shutil.which(os.environ.get("DXC", "dxc"))


def why_it_cannot_run(section):
    needed = re.search(r"This step needs (a preview of )?DXC", section)
    if needed and not DXC:
        return "DXC is neither named by the DXC variable nor on the PATH"
    if needed and needed[1] and "cs_6_10" not in subprocess.run([DXC, "--help"], capture_output=True, text=True).stdout:
        return "a retail DXC has no Shader Model 6.10"
    return None


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("an installation")
    subprocess.run(["cmake", "--install", os.environ["MINIDXNN_BUILD"], "--prefix", prefix], check=True)
    folders = [prefix / "bin", Path(sys.executable).parent, *([Path(DXC).parent] if DXC else [])]
    return {**os.environ, "PREFIX": str(prefix), "PATH": os.pathsep.join([*map(str, folders), os.environ["PATH"]])}


@pytest.mark.parametrize("page", sorted((DOCS / "start").glob("*.md")), ids=lambda page: page.stem)
def test_it_ends_where_it_says(page, environment, tmp_path):
    text = page.read_text("utf-8")
    if "import torch" in text and "MINIDXNN_HAS_PYTHON" not in os.environ:
        pytest.skip("MINIDXNN_BUILD_PYTHON is off, and scripts/test --all turns it on")
    sections = text.split("\n## ")
    possible = [section for section in sections if not why_it_cannot_run(section)]
    printed = None
    for file, language, code in BLOCK.findall("\n".join(possible)):
        if file:
            (tmp_path / file).write_text(code)
        elif language == "sh":
            result = subprocess.run(["sh", "-ec", code], cwd=tmp_path, env=environment, capture_output=True, text=True)
            printed = result.stdout + result.stderr
            assert result.returncode == 0, code + printed
        else:
            assert language == "text", "a block is a file, commands, or some of what they print"
            assert all(line in printed for line in code.splitlines()), printed
    assert printed is not None
    if reason := next(filter(None, map(why_it_cannot_run, sections)), None):
        pytest.skip(f"{reason}, so only its other steps ran")


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere_and_every_page_is_linked():
    pages = {*DOCS.rglob("*.md"), *DOCS.parent.glob("*.md")}
    broken, linked = [], set()
    for page in pages:
        text = re.sub(r"^```.*?^```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.M | re.S)
        for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", text):
            target = (page.parent / file).resolve() if file else page
            linked.add(target if target != page else None)
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []
    assert pages - linked <= {DOCS.parent / "README.md"}
