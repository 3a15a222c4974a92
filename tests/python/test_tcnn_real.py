"""Beside the real tiny-cuda-nn, which needs a GPU and `tinycudann`."""

import importlib.util

import pytest
from tcnn_cases import ENCODINGS, GRID, MLP
from tcnn_model import ACTIVATIONS
from torch_support import needs_cuda, torch

import minidxnn.tcnn as tcnn

pytestmark = [
    needs_cuda,
    pytest.mark.skipif(not importlib.util.find_spec("tinycudann"), reason="tinycudann is not installed"),
]
NERF = {**GRID, "n_levels": 16, "log2_hashmap_size": 19, "base_resolution": 16, "per_level_scale": 1.447269237440378}
CASES = {**ENCODINGS, "nerf": (3, NERF), "dense-by-default": (2, {"otype": "DenseGrid"})}


def both(kind, *arguments, **keywords):
    return [getattr(package, kind)(*arguments, **keywords) for package in (tcnn, importlib.import_module("tinycudann"))]


def assert_within_fp16(ours, theirs):
    """Both round to fp16 at each layer, and tiny-cuda-nn sums in it too. A wrong convention is off by about 1."""
    assert ours.shape == theirs.shape
    assert (ours.float() - theirs.float()).norm() <= 32 * 2**-11 * theirs.float().norm()


def compare(ours, theirs):
    torch.manual_seed(0)
    assert ours.n_output_dims == theirs.n_output_dims
    torch.testing.assert_close(ours.params, theirs.params, rtol=1e-6, atol=1e-7)
    theirs.params.data.normal_(std=0.2)
    ours.load_state_dict(theirs.state_dict())
    points = torch.rand(1000, ours.n_input_dims, device="cuda")
    deltas = torch.randn(1000, ours.n_output_dims, device="cuda") / 64  # Its loss scale must not overflow.
    results = []
    for module in (ours, theirs):
        inputs = points.clone().requires_grad_()
        outputs = module(inputs)
        (outputs.float() * deltas).sum().backward()
        results.append([outputs, inputs.grad] + ([module.params.grad] if module.params.numel() else []))
    for pair in zip(*results, strict=True):
        assert_within_fp16(*pair)


@pytest.mark.parametrize("name", CASES)
def test_each_encoding_starts_and_computes_alike(name):
    inputs, encoding = CASES[name]
    compare(*both("Encoding", inputs, encoding, dtype=torch.float32))
    compare(*both("NetworkWithInputEncoding", inputs, 3, encoding, MLP, seed=5))


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_each_activation_starts_and_computes_alike(activation):
    compare(*both("Network", 5, 3, {**MLP, "otype": "CutlassMLP", "activation": activation, "n_hidden_layers": 1}))


@pytest.mark.parametrize("order", [1, -1], ids=["trained-here", "trained-there"])
def test_a_checkpoint_gives_the_same_picture_in_the_other(order):
    grid = {**GRID, "n_levels": 10, "log2_hashmap_size": 14, "base_resolution": 16, "per_level_scale": 1.5}
    trained, other = both("NetworkWithInputEncoding", 2, 3, grid, {**MLP, "activation": "ReLU"})[::order]
    pixels = torch.cartesian_prod(*[(torch.arange(256, device="cuda") + 0.5) / 256] * 2)
    picture = 0.5 + 0.5 * torch.sin(pixels.square() @ pixels.new_tensor([[90, 20, 50], [30, 80, 60]]))
    optimizer = torch.optim.Adam(trained.parameters(), lr=0.01, eps=1e-15)
    for _ in range(500):
        optimizer.zero_grad()
        (trained(pixels).float() - picture).square().mean().backward()
        optimizer.step()
    torch.save(trained.state_dict(), "checkpoint.pt")
    other.load_state_dict(torch.load("checkpoint.pt", weights_only=True))

    def psnr(first, second):
        return -10 * (first.float() - second.float()).square().mean().log10().item()

    assert psnr(trained(pixels), picture) > 25
    assert psnr(other(pixels), trained(pixels)) > 50
