"""Each compiler writes some operations in a form of its own, and `validate` applies the same rules to all of them."""

import json
import subprocess
from pathlib import Path

import pytest
from compilers import CLI, TARGETS, run_dxc

SOURCE = """
    #include <dx/linalg.h>
    using namespace dx::linalg;
    ByteAddressBuffer g_weights;
    RWByteAddressBuffer g_sums;
    groupshared float g_tile[512];

    [numthreads(32, 1, 1)] void main() {
      using Tile = Matrix<ComponentType::F32, 16, 16, MatrixUse::Accumulator, MatrixScope::Wave>;
      Tile::Splat(1.0f).InterlockedAccumulate(g_tile, 256 + 32 * WRONG, 16, MatrixLayout::RowMajor);

      using Weights = Matrix<ComponentType::F16, 8, 8, MatrixUse::A, MatrixScope::Thread>;
      const vector<half, 8> x = g_weights.Load<vector<half, 8> >(0);
      const vector<half, 8> y = MultiplyAdd<half>(Weights::Load<MatrixLayout::RowMajor>(g_weights, 128, 16), x, x);
      OuterProduct<ComponentType::F16>(x, y).InterlockedAccumulate(g_sums, 128 + 4 * WRONG);
    #if VECTOR_FIRST
      InterlockedAccumulate(y, g_sums, 1024 + 4 * WRONG);
    #elif VECTOR_LAST
      InterlockedAccumulate(g_sums, 1024 + 4 * WRONG, y);
    #endif
    }"""


@pytest.mark.parametrize("wrong", [False, True], ids=["right", "wrong"])
def test_the_verdict_is_the_same_on_each_form(wrong):
    # 1.10.2605.2 adds no vectors, and the later previews take the vector first.
    for form in ("VECTOR_LAST", "VECTOR_FIRST", "NO_VECTOR"):
        result = run_dxc(SOURCE, *TARGETS["linalg"], "-Vd", f"-DWRONG={wrong:d}", f"-D{form}")
        if result.returncode == 0:
            break
    assert result.returncode == 0, result.stderr
    assert "linAlgMatVecMulAdd" in Path("out.ll").read_text()
    (verdict,) = json.loads(subprocess.run([CLI, "validate", "--json", "out.ll"], capture_output=True).stdout)
    faults = {("MatrixAccumulateToMemory", "groupshared-bounds"), ("MatrixAccumulateToDescriptor", "offset-alignment")}
    if form != "NO_VECTOR":
        faults.add(("VectorAccumulateToDescriptor", "offset-alignment"))
    assert {(each["operation"], each["rule"]) for each in verdict["findings"]} == (faults if wrong else set())
