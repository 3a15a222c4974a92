"""The table of compilers against paths in docs/integration.md: each library on each path of DXIL and of SPIR-V."""

import subprocess

import pytest
from compilers import CLI, ROOT, compiled

VULKAN = ["-T", "cs_6_4", "-spirv", "-fspv-target-env=vulkan1.3", "-fvk-u-shift", "8", "0"]
MATRICES = [*VULKAN, "-fspv-use-vulkan-memory-model"]
WAVE = ["-DMINIDXNN_WAVE_SIZE=32", "-DMINIDXNN_WAVES_PER_GROUP=2"]
# The options of each, and an instruction that shows it was taken.
PATHS = {
    "dxil-plain": (["-T", "cs_6_4"], "@dx.op.rawBufferLoad"),
    "dxil-thread": (["-T", "cs_6_10"], "@dx.op.linAlgMatVecMul"),
    "dxil-wave": (["-T", "cs_6_10", *WAVE], "@dx.op.linAlgMatrixMultiplyAccumulate"),
    "spirv-plain": (VULKAN, "OpAccessChain"),
    "spirv-thread": ([*MATRICES, "-Vd", "-DMINIDXNN_USE_COOPERATIVE_VECTOR=1"], "OpCooperativeVectorMatrixMul"),
    "spirv-wave": ([*MATRICES, *WAVE], "OpCooperativeMatrixMulAdd"),
}
KERNELS = ROOT / "src/backends/shader/kernels"


def compile_on(path, source, *options):
    flags, instruction = PATHS[path]
    listing = compiled(source, *flags, *options)
    assert instruction in listing
    assert ("linAlg" in listing or "OpCooperative" in listing) == ("plain" not in path)


def texture_kernel(texture, file):
    """As the devices put it together."""
    stored = ROOT / "tests/texture/frozen" / f"{texture}.mdxn"
    options = ["--name", "stored", "--type", "fp16"]
    subprocess.run([CLI, "export", stored, "-o", ".", *options], check=True, capture_output=True)
    return f'#define THREADS 64\n#include "stored.hlsl"\n#include "{(KERNELS / file).as_posix()}"\n'


@pytest.mark.parametrize("path", PATHS)
def test_a_network_trains(path):
    optimal = "thread" in path
    row = "3,2,16,2,F16,F16,OuterProductOptimal,RowMajor,true,LeakyRelu,Sigmoid,128,16,128"
    macros = [f"-DSHAPE_ROW={row}", "-DFUSED", f"-DWITH_OPTIMAL_LAYOUTS={optimal:d}"]
    compile_on(path, ROOT / "tests/shader/hlsl/network.hlsl", *macros)


@pytest.mark.parametrize("path", ["dxil-wave", "spirv-wave"])
def test_rolled_loops_make_no_more_products_for_a_wider_layer(path):
    def products(width):
        row = f"3,2,{width},2,F16,F32,RowMajor,RowMajor,true,Relu,Identity,128,16,128"
        macros = [f"-DSHAPE_ROW={row}", "-DMINIDXNN_WAVE_ROLLED_LOOPS=1"]
        return compiled(ROOT / "tests/shader/hlsl/network.hlsl", *PATHS[path][0], *macros).count(PATHS[path][1])

    assert 0 < products(256) == products(144)


@pytest.mark.parametrize("texture", ["v2-small", "v2-small-float"])
@pytest.mark.parametrize("path", PATHS)
def test_a_texture_is_decoded(path, texture):
    compile_on(path, texture_kernel(texture, "decode_texture.hlsl"), "-DSAMPLE_BITS=8", "-DSQUARE=1")


# The encoders of blocks are the same on every path.
@pytest.mark.parametrize("path", ["dxil-plain", "spirv-plain"])
def test_blocks_are_encoded(path):
    compile_on(path, texture_kernel("v2-small", "encode_blocks.hlsl"), "-DFORMAT_BITS=0xFFFF")


@pytest.mark.parametrize("path", PATHS)
def test_the_ceiling_is_of_bare_products(path):
    listing = compiled(KERNELS / "multiply.hlsl", *PATHS[path][0])
    assert (PATHS[path.split("-")[0] + "-wave"][1] in listing) == ("wave" in path)
    assert "LoadFromMemory" not in listing and "OpCooperativeMatrixLoad" not in listing
