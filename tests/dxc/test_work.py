"""What the speed of the wave and plain paths rests on, as far as a listing shows it."""

import re

import pytest
from compilers import ROOT, compiled

NETWORK = ROOT / "tests/shader/hlsl/network.hlsl"
SPIRV = ["-T", "cs_6_2", "-spirv", "-fspv-target-env=vulkan1.3"]
WAVE = ["-DMINIDXNN_WAVE_SIZE=32", "-DMINIDXNN_WAVES_PER_GROUP=4"]
SHAPE = "-DSHAPE_ROW=2,2,16,2,F16,F32,RowMajor,RowMajor,true,Relu,Identity,128,16,128"


def groupshared_bytes(listing):
    arrays = re.findall(r"OpVariable %_ptr_Workgroup__arr_v4(half|float)_uint_(\d+) Workgroup", listing)
    assert len(arrays) == len(re.findall(r"OpVariable \S+ Workgroup", listing))
    return sum({"half": 8, "float": 16}[element] * int(count) for element, count in arrays)


def test_a_group_that_owns_its_gradients_has_no_atomics_and_fits_twice_in_48_kb():
    listing = compiled(NETWORK, *SPIRV, *WAVE, SHAPE, "-DFUSED", "-DMINIDXNN_WAVE_OWNS_GRADIENTS=1")
    assert "OpCooperativeMatrixMulAdd" in listing
    assert "OpAtomic" not in listing
    assert 0 < groupshared_bytes(listing) <= 24 << 10


def test_weight_gradients_are_matrix_products_when_the_values_are_fp32():
    source = """
        #include <minidxnn/hlsl/mlp.hlsl>
        using namespace dx::linalg;
        ByteAddressBuffer g_weights;
        RWByteAddressBuffer g_gradients;
        [numthreads(128, 1, 1)] void main(uint index : SV_DispatchThreadID) {
          mininn::TrainingLayerDataRefNoBias<1, 0, DATA_TYPE_FLOAT16, MATRIX_LAYOUT_ROW_MAJOR, DATA_TYPE_FLOAT32,
              DATA_TYPE_FLOAT32, DATA_TYPE_FLOAT32, mininn::IdentityActivation, mininn::IdentityActivation,
              DATA_TYPE_FLOAT32> network;
          network.setWeightData(g_weights, uint2(128, 0));
          network.setWeightGradientCache(g_gradients, uint2(128, 0));
          float2 output;
          mininn::forwardBackward(output, (float2)index, (float2)1, mininn::losses::l2(1), network);
        }"""
    listing = compiled(source, *SPIRV, *WAVE)
    assert "OpAtomicCompareExchange" in listing
    assert "OpGroupNonUniformFAdd" not in listing, "plain arithmetic would sum each weight's gradient over the wave"


@pytest.mark.parametrize("options", [SPIRV, [*SPIRV, *WAVE]], ids=["plain", "wave"])
def test_weights_in_a_structured_buffer_load_sixteen_bytes_at_once(options):
    source = """
        #include <minidxnn/hlsl/mlp.hlsl>
        using namespace dx::linalg;
        StructuredBuffer<uint4> g_weights;
        RWStructuredBuffer<half4> g_samples;
        [numthreads(128, 1, 1)] void main(uint index : SV_DispatchThreadID) {
          mininn::InferenceLayerDataRefImpl<2, 16, StructuredBuffer<uint4>, DATA_TYPE_FLOAT16, MATRIX_LAYOUT_ROW_MAJOR,
              false, StructuredBuffer<uint4> > network;
          network.setWeightData(g_weights, uint2(256, 0));
          half4 output;
          mininn::forward(output, g_samples[index], network);
          g_samples[index] = output;
        }"""
    loaded = re.findall(r"OpAccessChain %_ptr_StorageBuffer_(\w+) %g_weights", compiled(source, *options))
    assert set(loaded) == {"v4uint"}


@pytest.mark.parametrize("options", [SPIRV, [*SPIRV, *WAVE]], ids=["plain", "wave"])
def test_samples_in_one_thread_share_each_load_of_the_weights(options):
    listings = (compiled(NETWORK, *options, SHAPE, call) for call in ("-DFORWARD", "-DEACH"))
    one, three = (len(re.findall(r"OpAccessChain \S+ %g_weights", listing)) for listing in listings)
    assert 0 < three == one


@pytest.mark.parametrize(
    "options",
    [
        ["-T", "cs_6_2"],
        ["-T", "cs_6_10", "-DMINIDXNN_USE_SOFTWARE_LINALG_IMPL=1"],
        ["-T", "cs_6_10", *WAVE],
        ["-T", "cs_6_10"],
    ],
    ids=["retail", "long-vectors", "wave", "thread"],
)
def test_several_samples_compile_to_dxil(options):
    assert "@dx.op.rawBuffer" in compiled(NETWORK, *options, SHAPE, "-DEACH")
