"""The same for texture.hlsl, on textures that the build has exported."""

import re

import pytest
from compilers import BUILD, EVERYTHING, ROOT, TARGETS, compiled, targets

WAVE = [*TARGETS["linalg"], "-DMINIDXNN_WAVE_SIZE=32"]
LIT = BUILD / "example" / "lit-material"

needs_example = pytest.mark.skipif(not LIT.exists(), reason="the examples are not built")


def sampling(decoder, call, options):
    source = ROOT / "tests" / "texture" / "hlsl" / "sampling.hlsl"
    return compiled(source, *options, f"-DDECODER={decoder}", f"-D{call}", "-I", BUILD / "tests" / "texture")


def test_trilinear_filtering_holds_the_network_once_and_stays_in_registers():
    decoder = "trained_texture::DecoderFor<dx::linalg::MatrixLayout::MulOptimal>"
    listing = sampling(decoder, "TRILINEAR", TARGETS["linalg"])
    assert len(re.findall(r"call .*@dx.op.linAlgMatVecMulAdd", listing)) == 2
    assert "alloca" not in listing


def test_stochastic_filtering_compiles_on_the_wave_path():
    assert "@dx.op.linAlgMatrixMultiply" in sampling("trained_texture::Decoder", "STOCHASTIC", WAVE)


@pytest.mark.parametrize("target", targets("spirv"))
def test_every_kind_of_grid_compiles_in_fp32(target):
    sampling("random_texture::Decoder", "LOAD", TARGETS[target])


@needs_example
@pytest.mark.parametrize("target", targets("linalg"))
def test_the_lit_example_is_real_hlsl(target):
    compiled(ROOT / "example" / "04-lit-material" / "lit.hlsl", *TARGETS[target], "-I", LIT)


@needs_example
def test_the_shader_in_the_docs_compiles():
    (block,) = re.findall(r"```hlsl\n(.*?)```", (ROOT / "docs" / "texture-shader.md").read_text("utf-8"), re.DOTALL)
    compiled(block, *TARGETS["retail"], "-I", LIT)


@needs_example
def test_the_shader_in_the_manual_of_the_first_release_compiles():
    source = """
        #include "material.hlsl"
        ByteAddressBuffer g_material : register(t0);
        RWTexture2D<float4> g_image : register(u1);
        [numthreads(8, 8, 1)] void main(uint2 pixel : SV_DispatchThreadID) {
          material_texture::Decoder material;
          material.setData(g_material);
          material_texture::Texel texel = material.sampleBilinear((pixel + 0.5) / 1024);
          g_image[pixel] = float4(material_texture::getBasecolor(texel), material_texture::getRoughness(texel));
        }"""
    compiled(source, *TARGETS["linalg"], "-I", LIT)


PIXEL_TARGETS = {
    "@dx.op.linAlgMatVecMul": ["-T", "ps_6_10"],
    "@dx.op.dot4AddPacked": ["-T", "ps_6_4"],
    "OpSDot": ["-T", "ps_6_4", "-spirv"],
    "ashr": ["-T", "ps_6_2"],
}


@pytest.mark.parametrize("instruction", list(PIXEL_TARGETS)[: None if EVERYTHING else 2])
def test_the_pixel_shader_for_many_materials_compiles(instruction):
    source = ROOT / "example" / "pixel-shader" / "many_materials.hlsl"
    assert instruction in compiled(source, *PIXEL_TARGETS[instruction])


def profile_cases():
    paths = {**TARGETS, "wave": WAVE}
    if not EVERYTHING:
        return [("SmallFloat,20", paths["retail"]), ("Small", WAVE)]
    profiles = ["Default", "Small", "DefaultFloat", "SmallFloat,20", "DefaultFloat,16,half"]
    return [(profile, options) for profile in profiles for options in paths.values()]


@pytest.mark.parametrize(("profile", "options"), profile_cases(), ids=str)
def test_each_profile_compiles_from_the_single_file(profile, options):
    source = f"""
        #include "texture.hlsl"
        using namespace mininn::textures;
        ByteAddressBuffer g_texture;
        RWStructuredBuffer<float4> g_data;
        #ifdef MINIDXNN_WAVE_SIZE
        [WaveSize(32)]
        #endif
        [numthreads(32, 1, 1)] void main(uint index : SV_DispatchThreadID) {{
          Decoder<{profile}> material;
          material.setData(g_texture);
          const float4 at = g_data[index];
          g_data[index] = material.getBaseColor(material.sampleGrad(at.xy, at.zw, at.wz, 4)).rgbb;
        }}"""
    compiled(source, *options, include=BUILD / "single-file")
