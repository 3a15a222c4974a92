"""The same for texture.hlsl, on textures that the build has exported."""

import re

import pytest
from test_dxc import BUILD, DXC, ROOT, TARGETS, compiled, targets

WAVE = [*TARGETS["linalg"], "-DMINIDXNN_WAVE_SIZE=32"]
LIT = BUILD / "example" / "lit-material"

pytestmark = pytest.mark.skipif(not DXC, reason="DXC is neither named by the DXC variable nor on the PATH")
needs_example = pytest.mark.skipif(not LIT.exists(), reason="the examples are not built")


@pytest.fixture(autouse=True)
def in_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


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
