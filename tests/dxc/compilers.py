"""The compilers under test, and how a shader is put through one.

MINIDXNN_TEST_COMPILERS lists several, as PATH lists folders. Each test then runs with each.
"""

import functools
import hashlib
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["MINIDXNN_BUILD"])
CLI = os.environ["MINIDXNN_CLI"]
EVERYTHING = bool(os.environ.get("MINIDXNN_TEST_ALL_SHADERS"))
TARGETS = {"linalg": ["-T", "cs_6_10"], "retail": ["-T", "cs_6_2"], "spirv": ["-T", "cs_6_2", "-spirv"]}


@dataclass(frozen=True)
class Compiler:
    program: str

    @functools.cached_property
    def banner(self):
        return subprocess.run([self.program, "--version"], capture_output=True, text=True, check=True).stdout

    @functools.cached_property
    def has_linalg(self):
        return "cs_6_10" in subprocess.run([self.program, "--help"], capture_output=True, text=True).stdout

    @functools.cached_property
    def header_options(self):
        """The 1.10.2605 previews have dx/linalg.h in their package, and not built in."""
        above = Path(shutil.which(self.program)).resolve().parents
        folders = [package / name / "hlsl" for package in list(above)[1:3] for name in ("inc", "include")]
        return next((["-I", folder] for folder in folders if (folder / "dx/linalg.h").exists()), [])


NAMED = os.environ.get("MINIDXNN_TEST_COMPILERS") or os.environ.get("DXC") or shutil.which("dxc") or ""
COMPILERS = [Compiler(program) for program in NAMED.split(os.pathsep) if program]
current = None  # conftest.py sets it for each test.


def targets(default):
    return list(TARGETS) if EVERYTHING else [default]


def run_dxc(source, *options, include=ROOT / "include"):
    """Leaves the listing in out.ll. The build folder keeps each, by its preprocessed source and options."""
    if any(str(option).endswith("_6_10") for option in options) and not current.has_linalg:
        pytest.skip("a retail DXC has no Shader Model 6.10")
    if isinstance(source, str):
        Path("shader.hlsl").write_text(source)
        source = "shader.hlsl"
    arguments = ["-HV", "2021", "-enable-16bit-types", "-WX", "-I", include, *current.header_options, *options]
    command = [current.program, *arguments, source]
    result = subprocess.run([*command, "-P", "-Fi", "out.i"], capture_output=True, text=True)
    if result.returncode != 0:
        return result
    text = re.sub(r"(?m)^#line .*", "", Path("out.i").read_text("utf-8")).split()
    cached = BUILD / "dxc-cache" / hashlib.sha256(repr((current.banner, arguments, text)).encode()).hexdigest()
    if cached.exists():
        shutil.copy(cached, "out.ll")
        return result
    result = subprocess.run([*command, "-Fc", "out.ll"], capture_output=True, text=True)
    if result.returncode == 0:
        cached.parent.mkdir(exist_ok=True)
        Path(shutil.copy("out.ll", cached.with_suffix(".part"))).replace(cached)
    return result


def compiled(source, *options, **include):
    """The listing of a shader that passes validation."""
    result = run_dxc(source, *options, **include)
    assert result.returncode == 0, result.stderr
    listing = Path("out.ll").read_text()
    if "dx.op.linAlg" in listing:
        assert not re.search(r"alloca .*LinAlgMatrix", listing), "the 1.10.2605 previews refuse a matrix in memory"
        verdict = subprocess.run([CLI, "validate", "out.ll"], capture_output=True, text=True)
        assert verdict.returncode == 0, verdict.stdout + verdict.stderr
    return listing
