"""Conversion to and from plain PyTorch modules."""

import typing

import pytest
from torch_support import Network, assert_near, network_on, torch

from minidxnn import ArgumentError, ModelConfig, PositionalEncoding
from minidxnn._config import Activation
from minidxnn.torch import Sine

nn = torch.nn


def test_a_5_24_3_network_with_biases_imports(torch_device):
    plain = nn.Sequential(nn.Linear(5, 24), nn.ReLU(), nn.Linear(24, 3)).to(torch_device)
    inputs = torch.randn(100, 5, device=torch_device)
    assert_near(Network.from_sequential(plain)(inputs), plain(inputs))


@pytest.mark.parametrize("activation", typing.get_args(Activation))
def test_each_activation_converts_both_ways(activation):
    frequencies = {"hidden_frequency": 3, "output_frequency": 2} if activation == "sine" else {}
    config = ModelConfig(
        inputs=4, hidden=[9, 6], outputs=2, hidden_activation=activation, output_activation=activation, **frequencies
    )
    torch.manual_seed(0)
    network, inputs = network_on("cpu", config), torch.randn(50, 4)
    plain = network.to_sequential()
    assert_near(network(inputs), plain(inputs))
    assert Network.from_sequential(plain).to_model() == network.to_model()


def test_nesting_shared_activations_and_missing_biases_are_understood():
    relu = nn.ReLU(inplace=True)
    inner = nn.Sequential(nn.utils.parametrizations.weight_norm(nn.Linear(8, 8)), relu, nn.Identity())
    plain = nn.Sequential(nn.Linear(3, 8, bias=False), relu, inner, nn.Linear(8, 2), nn.Sigmoid()).double()
    inputs = torch.randn(20, 3)
    assert_near(Network.from_sequential(plain)(inputs), plain(inputs.double()))


class Doubled(nn.Linear):
    def forward(self, x):
        return 2 * super().forward(x)


@pytest.mark.parametrize(
    ("modules", "message"),
    [
        ([nn.Linear(2, 2), nn.LayerNorm(2)], "LayerNorm cannot be converted"),
        ([Doubled(2, 2)], "Doubled cannot be converted"),
        ([nn.Linear(2, 2), nn.LeakyReLU(0.2)], "only with negative_slope=0.01"),
        ([nn.Linear(2, 2), nn.GELU()], "only with approximate='tanh'"),
        ([nn.Linear(2, 2), nn.Softplus(beta=100)], "only with beta=1"),
        ([nn.ReLU(), nn.Linear(2, 2)], "must directly follow a Linear"),
        ([nn.Linear(2, 2), nn.ReLU(), nn.Tanh()], "must directly follow a Linear"),
        ([nn.Linear(2, 2), nn.ReLU(), nn.Linear(2, 2), nn.Linear(2, 2)], "relu, identity, but must all"),
        ([nn.Linear(2, 2), Sine(30), nn.Linear(2, 2), Sine(), nn.Linear(2, 2)], r"sine\(30\), sine\(1\)"),
        ([nn.Linear(2, 3), nn.Linear(4, 2)], "does not fit the outputs"),
        ([nn.Linear(2, 300)], "300.*256"),
        ([], "no Linear layer"),
    ],
)
def test_what_would_compute_something_else_is_refused(modules, message):
    with pytest.raises(ArgumentError, match=message):
        Network.from_sequential(nn.Sequential(*modules))


def test_an_encoding_is_not_dropped():
    with pytest.raises(ArgumentError, match="PositionalEncoding"):
        Network(ModelConfig(inputs=2, encoding=PositionalEncoding(), outputs=1)).to_sequential()
