"""The table of compilers against paths in docs/integration.md: each library on each path of DXIL and of SPIR-V."""

import re
import subprocess
from pathlib import Path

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


def network_of(path, inputs, width, *macros):
    row = f"-DSHAPE_ROW=3,{inputs},{width},2,F16,F32,RowMajor,RowMajor,true,Relu,Identity,128,16,128"
    return compiled(ROOT / "tests/shader/hlsl/network.hlsl", *PATHS[path][0], row, *macros)


@pytest.mark.parametrize("path", ["dxil-wave", "spirv-wave"])
def test_rolled_loops_make_no_more_products_for_more_inputs(path):
    few, many = (network_of(path, n, 16, "-DMINIDXNN_WAVE_ROLLED_LOOPS=1").count(PATHS[path][1]) for n in (144, 256))
    assert 0 < few == many


@pytest.mark.parametrize("path", ["dxil-wave", "spirv-wave", "spirv-plain"])
def test_the_code_of_a_wide_layer_does_not_grow(path):
    assert 0 < network_of(path, 2, 192).count(PATHS[path][1]) == network_of(path, 2, 256).count(PATHS[path][1])


def test_a_wide_layers_values_are_never_copied():
    """NVIDIA's driver refuses a shader with tens of such arrays."""
    listing = network_of("spirv-wave", 2, 256, "-DFUSED")
    lengths = re.findall(r"OpVariable %_ptr_Function__arr_\w+_uint_(\d+) Function", listing)
    assert [int(length) for length in lengths if int(length) > 64] == [512, 512]


@pytest.mark.parametrize("texture", ["v2-small", "v2-small-float"])
@pytest.mark.parametrize("path", PATHS)
def test_a_texture_is_decoded(path, texture):
    kernel = texture_kernel(texture, "decode_texture.hlsl")
    if "plain" not in path:  # A float profile takes the matrix path only in fp16.
        exported = Path("stored.hlsl")
        exported.write_text(exported.read_text().replace("CHANNELS, float,", "CHANNELS, half,"))
    compile_on(path, kernel, "-DSAMPLE_BITS=8", "-DSQUARE=1")


# The encoders of blocks are the same on every path.
@pytest.mark.parametrize("path", ["dxil-plain", "spirv-plain"])
def test_blocks_are_encoded(path):
    compile_on(path, texture_kernel("v2-small", "encode_blocks.hlsl"), "-DFORMAT_BITS=0xFFFF")


@pytest.mark.parametrize("path", PATHS)
def test_the_ceiling_is_of_bare_products(path):
    listing = compiled(KERNELS / "multiply.hlsl", *(flag.replace("GROUP=2", "GROUP=4") for flag in PATHS[path][0]))
    products = listing.count(PATHS[path.split("-")[0] + "-wave"][1])
    assert (products >= 32) == ("wave" in path)
    loads = re.findall(r"call .*LoadFromMemory|OpCooperativeMatrixLoad", listing)
    assert len(loads) == (10 if "wave" in path else 0), "two operands and eight sums, once each"
