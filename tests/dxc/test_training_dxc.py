"""The kernels that compress, as DXIL. Vulkan runs their SPIR-V in test-shader-training."""

import re

import pytest
from compilers import EVERYTHING, ROOT, TARGETS, compiled

KERNELS = ROOT / "src" / "backends" / "shader" / "kernels"
PLAIN = ["tiled_inputs", "tiled_network", "tiled_latents", "filtered_gradients", "filtered_chunks", "filtered_blocks"]
WAVES = [(32, 16), (64, 16), (16, 16), (8, 8), (32, 8), (32, 32), (128, 16)]


def listing_of(kernel, *options):
    """DXC's validator holds it to 32 KB of groupshared memory."""
    return compiled(KERNELS / f"{kernel}.hlsl", "-I", ROOT / "src", *options)


@pytest.mark.parametrize("kernel", [*PLAIN, "filtered_means", "filtered_packing"])
def test_each_compiles_for_retail_drivers(kernel):
    assert not re.search(r"\bdouble\b", listing_of(kernel, *TARGETS["retail"]))


@pytest.mark.parametrize(("lanes", "tile"), WAVES if EVERYTHING else WAVES[:1])
def test_the_network_compiles_for_wave_matrices(lanes, tile):
    sizes = [f"-DMINIDXNN_WAVE_SIZE={lanes}", f"-DMINIDXNN_WAVE_TILE_SIZE={tile}"]
    assert "dx.op.linAlg" in listing_of("tiled_network", *TARGETS["linalg"], *sizes)
