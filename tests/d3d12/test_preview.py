"""The back end against Microsoft's preview headers, when MINIDXNN_DIRECTX_HEADERS names a copy of them."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
HEADERS = os.environ.get("MINIDXNN_DIRECTX_HEADERS")

pytestmark = [
    pytest.mark.skipif(not HEADERS, reason="MINIDXNN_DIRECTX_HEADERS does not name DirectX-Headers v1.721.1-preview"),
    pytest.mark.skipif(sys.platform == "win32", reason="the check reads the headers through their Linux adapter"),
]


def compile_with_preview(*arguments):
    include = Path(HEADERS) / "include"
    assert (include / "directx/d3d12.h").is_file(), f"{HEADERS} is no copy of DirectX-Headers"
    folders = [ROOT / "include", ROOT / "src", include, include / "wsl/stubs"]
    command = [os.environ.get("CXX", "c++"), "-std=c++20", *(f"-I{folder}" for folder in folders), *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr


def test_our_declarations_are_those_of_the_headers(tmp_path):
    compile_with_preview(HERE / "preview_headers.cxx", "-o", tmp_path / "check")
    assert subprocess.run([tmp_path / "check"], check=False).returncode == 0


def test_the_back_end_compiles_against_them(tmp_path):
    sources = sorted(path for path in (ROOT / "src/backends/shader/d3d12").glob("*.cpp") if path.name != "absent.cpp")
    (tmp_path / "all.cpp").write_text("".join(f'#include "{source}"\n' for source in sources))
    compile_with_preview("-fsyntax-only", tmp_path / "all.cpp")
