"""Beside the real tiny-cuda-nn, which needs a GPU and `tinycudann`."""

import importlib.util

import pytest
from tcnn_cases import ENCODINGS, GRID, MLP
from tcnn_model import ACTIVATIONS
from torch_support import needs_cuda, torch

import minidxnn.tcnn as tcnn
from minidxnn.tcnn._rounding import SAFE_SCALES

pytestmark = [
    needs_cuda,
    pytest.mark.skipif(not importlib.util.find_spec("tinycudann"), reason="tinycudann is not installed"),
]
NERF = {**GRID, "n_levels": 16, "log2_hashmap_size": 19, "base_resolution": 16, "per_level_scale": 1.447269237440378}
CASES = {**ENCODINGS, "nerf": (3, NERF), "dense-by-default": (2, {"otype": "DenseGrid"})}
# tiny-cuda-nn keeps only one member's gradient of the input that they share.
SHARE_AN_INPUT = ("overlapping", "sum", "product")


def both(kind, *arguments, **keywords):
    return [getattr(package, kind)(*arguments, **keywords) for package in (tcnn, importlib.import_module("tinycudann"))]


def assert_within_fp16(ours, theirs):
    """Both round to fp16 at each layer, and tiny-cuda-nn sums in it too. A wrong convention is off by about 1."""
    assert ours.shape == theirs.shape
    assert (ours.float() - theirs.float()).norm() <= 32 * 2**-11 * theirs.float().norm()


def compare(ours, theirs, span=(0, 1), input_gradients=True):
    torch.manual_seed(0)
    assert ours.n_output_dims == theirs.n_output_dims
    torch.testing.assert_close(ours.params, theirs.params, rtol=1e-6, atol=1e-7)
    theirs.params.data.normal_(std=0.2)
    ours.load_state_dict(theirs.state_dict())
    points = torch.rand(1000, ours.n_input_dims, device="cuda") * (span[1] - span[0]) + span[0]
    deltas = torch.randn(1000, ours.n_output_dims, device="cuda") / 64  # Its loss scale must not overflow.
    results = []
    for module in (ours, theirs):
        inputs = points.clone().requires_grad_()
        outputs = module(inputs)
        (outputs.float() * deltas).sum().backward()
        results.append((outputs, module.params.grad, inputs.grad))
    outputs, of_parameters, of_inputs = zip(*results, strict=True)
    assert_within_fp16(*outputs)
    if ours.params.numel():
        assert_within_fp16(*of_parameters)
    if input_gradients:
        # The last bit of a scale moves a few points into another cell, where the slope is another.
        nearest = (of_inputs[0] - of_inputs[1]).norm(dim=1).argsort()[:990]
        assert_within_fp16(*(each[nearest] for each in of_inputs))


@pytest.mark.parametrize("inputs", [2, 3])
@pytest.mark.parametrize("scale", [*SAFE_SCALES, 2.0, 2**0.5])
def test_levels_of_a_whole_resolution_are_indexed_alike(inputs, scale):
    """tiny-cuda-nn rounds each resolution up once more on the GPU, after an exp2 that is not exact."""
    ours, theirs = both("Encoding", inputs, {**NERF, "n_levels": 8, "per_level_scale": scale}, dtype=torch.float32)
    theirs.params.data.normal_()
    ours.load_state_dict(theirs.state_dict())
    points = torch.rand(1000, inputs, device="cuda")
    errors = (ours(points) - theirs(points)).view(1000, 8, 2).abs().amax((0, 2))
    assert (errors < 0.02).all(), errors.tolist()


def test_the_levels_that_it_indexes_otherwise_are_among_those_of_the_warning():
    ours, theirs = both("Encoding", 2, {**NERF, "n_levels": 8, "per_level_scale": 1.75}, dtype=torch.float32)
    theirs.params.data.normal_()
    with pytest.warns(UserWarning, match=r"levels \[1, 2\] in two ways"):
        ours.load_state_dict(theirs.state_dict())
    points = torch.rand(1000, 2, device="cuda")
    errors = (ours(points) - theirs(points)).view(1000, 8, 2).abs().amax((0, 2))
    assert set((errors > 0.02).nonzero().flatten().tolist()) <= {1, 2}


@pytest.mark.parametrize("name", CASES)
def test_each_encoding_alone_starts_and_computes_alike(name):
    compare(*both("Encoding", *CASES[name], dtype=torch.float32), input_gradients=name not in SHARE_AN_INPUT)


@pytest.mark.parametrize("name", CASES)
def test_each_encoding_before_a_network_starts_and_computes_alike(name):
    inputs, encoding = CASES[name]
    modules = both("NetworkWithInputEncoding", inputs, 3, encoding, MLP, seed=5)
    compare(*modules, input_gradients=name not in SHARE_AN_INPUT)


@pytest.mark.parametrize("name", ["hash-3d", "dense", "tiled", "triangle", "one-blob"])
def test_inputs_outside_the_unit_cube_are_read_alike(name):
    # Out there, tiny-cuda-nn's one-blob gradient is not that of its values.
    compare(*both("Encoding", *CASES[name]), span=(-2, 2), input_gradients=name != "one-blob")


@pytest.mark.parametrize(("outputs", "layers"), [(20, 2), (3, 0)])
def test_other_ends_of_a_network_compute_alike(outputs, layers):
    network = {**MLP, "otype": "CutlassMLP", "output_activation": "Sigmoid", "n_hidden_layers": layers}
    compare(*both("Network", 5, outputs, network))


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
