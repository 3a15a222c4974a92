"""tiny-cuda-nn's interface. The names and defaults are those of its DOCUMENTATION.md."""

import copy
import math

import pytest
from torch_support import assert_near, torch

import minidxnn.tcnn as tcnn
from minidxnn import ArgumentError, DenseGridEncoding, HashGridEncoding, ModelConfig, PositionalEncoding

GRID = {"otype": "HashGrid", "n_levels": 8, "log2_hashmap_size": 10, "base_resolution": 4, "per_level_scale": 1.5}
MLP = {"otype": "FullyFusedMLP", "activation": "ReLU", "n_neurons": 32, "n_hidden_layers": 2}


def test_the_defaults_are_those_of_tiny_cuda_nn():
    module = tcnn.NetworkWithInputEncoding(2, 3, {"otype": "Grid"}, {})
    grid = HashGridEncoding(levels=16, features=2, log2_entries=19, base_resolution=16, level_scale=2)
    assert module.config == ModelConfig(inputs=2, encoding=grid, hidden=[128] * 5, outputs=3, bias=False)
    assert (module.n_input_dims, module.n_output_dims, module.seed) == (2, 3, 1337)
    assert list(module.state_dict()) == ["params"]


@pytest.mark.parametrize(
    ("json", "encoding", "width"),
    [
        ({"otype": "identity", "scale": 1, "n_dims_to_encode": 2}, None, 2),
        ({"otype": "Frequency"}, PositionalEncoding(12), 48),
        ({"otype": "DenseGrid", "n_levels": 1}, DenseGridEncoding(resolution=16, features=2), 2),
        (
            {"otype": "Grid", "type": "Dense", "n_levels": 5},
            HashGridEncoding(levels=5, log2_entries=24, level_scale=2),
            10,
        ),
        (
            {"otype": "HashGrid", "n_features": 12.0, "n_features_per_level": 4, "interpolation": "linear"},
            HashGridEncoding(levels=3, features=4, log2_entries=19, level_scale=2),
            12,
        ),
    ],
)
def test_each_encoding_is_read(json, encoding, width):
    module = tcnn.Encoding(2, json)
    assert (module.config.encoding, module.n_output_dims) == (encoding, width)
    assert module(torch.rand(7, 2)).shape == (7, width)


@pytest.mark.parametrize(
    ("encoding", "network", "named"),
    [
        ({"otype": "SphericalHarmonics", "degree": 4}, {}, "SphericalHarmonics.*it has Identity, Frequency"),
        ({}, {}, "OneBlob"),
        ({"otype": "Identity", "scale": 2}, {}, '"scale": 2'),
        ({**GRID, "type": "Tiled"}, {}, "Tiled"),
        ({**GRID, "interpolation": "Smoothstep"}, {}, '"interpolation".*Smoothstep'),
        ({**GRID, "stochastic_interpolation": True}, {}, "stochastic_interpolation"),
        ({**GRID, "n_level": 4}, {}, '"n_level"'),
        ({**GRID, "n_features": 4}, {}, "determine each other"),
        ({**GRID, "n_levels": 2.5}, {}, '"n_levels" is 2.5'),
        ({"otype": "DenseGrid", "per_level_scale": 2}, {}, "Dense.*too large"),
        (GRID, {"activation": "Softplus"}, '"activation".*Softplus'),
        (GRID, {"output_activation": "Squareplus"}, '"output_activation".*Squareplus'),
        (GRID, {"otype": "ResNet"}, "ResNet"),
        (GRID, {"feedback_alignment": True}, "feedback_alignment"),
    ],
)
def test_an_option_that_we_lack_is_named(encoding, network, named):
    with pytest.raises(ArgumentError, match=named):
        tcnn.NetworkWithInputEncoding(2, 3, encoding, network)


def test_frequencies_come_input_by_input(torch_device):
    inputs = torch.rand(20, 3, device=torch_device)
    waves = [
        wave(2**octave * math.pi * inputs[:, axis].double())
        for axis in range(3)
        for octave in range(4)
        for wave in (torch.sin, torch.cos)
    ]
    encoding = tcnn.Encoding(3, {"otype": "Frequency", "n_frequencies": 4}).to(torch_device)
    assert encoding.params.numel() == 0
    assert_near(encoding(inputs), torch.stack(waves, -1))
    assert tcnn.Encoding(3, {"otype": "Frequency"}, dtype=torch.half)(inputs).dtype == torch.half


def test_an_encoding_before_a_network_equals_the_two_in_one(torch_device):
    fused = tcnn.NetworkWithInputEncoding(2, 3, GRID, {**MLP, "activation": "Tanh"}).to(torch_device)
    encoding = tcnn.Encoding(2, GRID)
    apart = torch.nn.Sequential(encoding, tcnn.Network(encoding.n_output_dims, 3, fused.network_config))
    fused.params.data.normal_(std=0.2)
    apart[1].params.data, encoding.params.data = fused.params.data.split([part.params.numel() for part in apart[::-1]])
    apart = copy.deepcopy(apart).to(torch_device)

    inputs = torch.rand(100, 2, device=torch_device)
    assert_near(apart(inputs), fused(inputs))
    (apart(inputs).sum() + fused(inputs).sum()).backward()
    assert_near(torch.cat([apart[1].params.grad, apart[0].params.grad]), fused.params.grad)


@pytest.mark.parametrize("encoding", [GRID, {"otype": "Identity"}])
def test_a_script_for_tiny_cuda_nn_fits_an_image(torch_device, encoding):
    module = tcnn.NetworkWithInputEncoding(
        n_input_dims=2, n_output_dims=1, encoding_config=encoding, network_config=MLP
    )
    module.jit_fusion = tcnn.supports_jit_fusion()
    optimizer = torch.optim.Adam(module.to(torch_device).parameters(), lr=0.01)
    for _ in range(200):
        points = torch.rand(256, 2, device=torch_device)
        targets = 1 - (points - 0.5).norm(dim=1, keepdim=True)  # No ReLU network without biases can fit a cone.
        loss = (module(points) - targets).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    assert loss < 0.25 * targets.var()
    tcnn.free_temporary_memory()
