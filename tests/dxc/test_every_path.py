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


@pytest.mark.parametrize("kernel", ["inference", "backward"])
@pytest.mark.parametrize("path", PATHS)
def test_a_devices_kernels_for_a_model_compile(path, kernel):
    """With the macros of kernel_source.cpp. No device here compiles them to DXIL, or for the thread path."""
    macros = f"""
        GROUP_SIZE=64 SAMPLES_PER_THREAD=1 LAYER_COUNT=2 HIDDEN_WIDTH=6 SKIP_TO_LAYER=0 BIASED=true BIAS_OFFSET=256
        WEIGHT_LAYOUT={"MulOptimal" if "thread" in path else "RowMajor"} MATRIX_SIZES=128,128
        HIDDEN_ACTIVATION=mininn::activations::Relu SET_UP_HIDDEN_ACTIVATION=; OUTPUT_ACTIVATION=4 OUTPUT_PARAMETER=1.0f
        INPUT_COUNT=2 INPUT_TYPE=float INPUT_BYTES=4 INPUT_ALIGNMENT=8 SUM_TYPE=F16 VALUE_TYPE=F16
        OUTPUT_COUNT=1 OUTPUT_TYPE=half OUTPUT_BYTES=2 OUTPUT_ALIGNMENT=2
        GRADIENT_TYPE=F32 GRADIENT_MATRIX_SIZES=128,128 SUM_HEADROOM=1.0f
        REPLICA_COUNT=32 REPLICA_BYTES=640 REPLICA_BIAS_OFFSET=256 REPLICA_LOSS_OFFSET=512"""
    compile_on(path, KERNELS / f"{kernel}.hlsl", *(f"-D{macro}" for macro in macros.split()))


def test_helper_lanes_stay_out_of_a_waves_gradients_in_vulkan():
    source = """
        #define MINIDXNN_USE_WAVE_REDUCED_VECTOR_ACC 1
        #include <minidxnn/hlsl/mlp.hlsl>
        using namespace dx::linalg;
        ByteAddressBuffer g_weights;
        RWByteAddressBuffer g_sums;
        void main(float4 at : SV_Position) {
          mininn::TrainingLayerDataRefNoBias<1, 0, ComponentType::F32, MatrixLayout::RowMajor, ComponentType::F32> net;
          net.setWeightData(g_weights, uint2(128, 0));
          net.setWeightGradientCache(g_sums, uint2(128, 0));
          float2 output;
          mininn::forwardBackward(output, at, at.xy, mininn::losses::l2(1), net);
        }"""
    assert "HelperInvocation" in compiled(source, "-T", "ps_6_4", *VULKAN[2:])


@pytest.mark.parametrize(("kind", "bound"), [("F16", "%half_0x1_4p_2"), ("F32", "%float_10")])
def test_tanh_is_given_no_argument_that_could_overflow(kind, bound):
    row = f"-DSHAPE_ROW=2,2,4,2,{kind},F32,RowMajor,RowMajor,true,Tanh,Tanh,128,16,128"
    listing = compiled(ROOT / "tests/shader/hlsl/network.hlsl", *VULKAN, row, "-DFUSED")
    arguments = re.findall(r" Tanh (%\w+)", listing)
    assert arguments and all(f"{argument} = OpSelect" in listing for argument in arguments)
    assert bound in listing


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


@pytest.mark.parametrize("sums", ["half", "float"])
@pytest.mark.parametrize(("layers", "width"), [(4, 64), (3, 128), (3, 192)])
def test_no_tile_stays_in_memory(layers, width, sums):
    """DXC's general passes remove a small shader's tiles from memory, and give up on a larger one's."""
    row = f"-DSHAPE_ROW={layers},2,{width},2,F16,F16,RowMajor,RowMajor,true,Relu,Identity,128,16,128"
    macros = [row, "-DFUSED", f"-DMINIDXNN_WAVE_FLOAT_SUMS_ONLY={sums == 'float':d}"]
    compile_on("dxil-wave", ROOT / "tests/shader/hlsl/network.hlsl", *macros)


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
