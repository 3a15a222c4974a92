"""Runs the Python pages of the manual, and takes what they export into a shader."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

import minidxnn

CHECKOUT = Path(__file__).resolve().parents[2]
BLOCKS, TCNN_BLOCKS = (
    re.findall(r"^```python\n(.*?)^```", (CHECKOUT / "docs" / page).read_text(), re.M | re.S)
    for page in ("python.md", "from-tiny-cuda-nn.md")
)
CXX = os.environ.get("CXX") or shutil.which("c++")
DXC = os.environ.get("DXC") or shutil.which("dxc")

AS_CPP = """
#include <cstdio>
#include <fstream>
#include <iterator>
#include <minidxnn/cpp/hlsl_compat.hpp>
#include "exact.hlsl"
int main() {
  const auto read = [](const char* path) {
    std::ifstream file(path, std::ios::binary);
    return std::vector<char>(std::istreambuf_iterator<char>(file), {});
  };
  const auto weights = read("exact.weights"), biases = read("exact.biases"), encoding = read("exact.encoding");
  for (float u, v; std::scanf("%f %f", &u, &v) == 2;) {
    const float3 color = exact_model::evaluate({u, v}, weights, biases, encoding);
    std::printf("%.9g %.9g %.9g\\n", color[0], color[1], color[2]);
  }
}
"""
AS_HLSL = """
#include "waves.hlsl"
#include "wall.hlsl"
ByteAddressBuffer weights, biases, encoding;
RWStructuredBuffer<float3> data;
[numthreads(1, 1, 1)] void main() { data[0] = waves_model::evaluate(data[0].xy, weights, biases, encoding); }
"""


def run(blocks, names):
    assert len(blocks) >= 2
    for block in blocks:
        exec(block, names)
    return names


@pytest.fixture(scope="module")
def numpy_examples(tmp_path_factory):
    """The folder in which they ran, and their variables."""
    folder = tmp_path_factory.mktemp("docs")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        return folder, run([block for block in BLOCKS if "torch" not in block], {})


def test_the_pytorch_examples_run(numpy_examples):
    pytest.importorskip("torch", reason="PyTorch is not installed").manual_seed(0)
    run([block for block in BLOCKS if "torch" in block], dict(numpy_examples[1]))
    run(TCNN_BLOCKS, {})
    assert {file.name for file in Path("shaders").glob("*.hlsl")} == {"brdf.hlsl", "field.hlsl"}


@pytest.mark.skipif(not CXX, reason="there is no C++ compiler")
def test_one_file_agrees_in_python_and_in_its_shader(numpy_examples):
    folder, names = numpy_examples
    model, points = minidxnn.Model.load(folder / "waves.mdxn"), names["uv"][:50]
    model.export(".", "exact", type="fp32")
    Path("main.cpp").write_text(AS_CPP)
    subprocess.run([CXX, "-std=c++20", "-I", minidxnn.include_folder(), "main.cpp", "-o", "main"], check=True)
    text = "\n".join(f"{u:.9g} {v:.9g}" for u, v in points)
    printed = subprocess.run(["./main"], input=text, stdout=subprocess.PIPE, text=True, check=True).stdout
    np.testing.assert_allclose(
        np.loadtxt(printed.splitlines()), minidxnn.Network(model, "cpu").infer(points), atol=1e-5
    )


def test_the_package_holds_every_file_that_exported_shaders_include(numpy_examples):
    pending, seen = list((numpy_examples[0] / "shaders").glob("*.hlsl")), set()
    while pending:
        file = pending.pop()
        for name in re.findall(r'^#include [<"](.*\.hlsli?)[>"]', file.read_text(), re.M):
            found = ((minidxnn.include_folder() if name.startswith("minidxnn/") else file.parent) / name).resolve()
            if found not in seen:
                seen.add(found)
                pending.append(found)
    assert {"mlp.hlsl", "texture.hlsl", "activation.hlsli"} <= {file.name for file in seen}


@pytest.mark.skipif(not DXC, reason="DXC is neither named by the DXC variable nor on the PATH")
def test_dxc_compiles_them_against_the_package(numpy_examples):
    Path("main.hlsl").write_text(AS_HLSL)
    folders = ["-I", minidxnn.include_folder(), "-I", numpy_examples[0] / "shaders"]
    subprocess.run([DXC, "-T", "cs_6_2", "-enable-16bit-types", *folders, "main.hlsl", "-Fo", "main.dxil"], check=True)
    assert Path("main.dxil").read_bytes().startswith(b"DXBC")
