"""Conversion to and from plain PyTorch modules."""

import typing

import pytest
from torch_support import Network, assert_near, network_on, torch

import minidxnn.tcnn as tcnn
from minidxnn import ArgumentError, HashGridEncoding, ModelConfig, PositionalEncoding
from minidxnn._config import Activation
from minidxnn.torch import Encoding, Sine, Skip, Squareplus

nn = torch.nn
prune = pytest.importorskip("torch.nn.utils.prune")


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


@pytest.mark.parametrize(
    "between",
    [
        [nn.Softplus(beta=100)] * 2,
        [nn.GELU()] * 2,
        [nn.LeakyReLU(0.2)] * 2,
        [nn.ELU(0.5)] * 2,
        [Squareplus(3)] * 2,
        [nn.Sequential(nn.Dropout(0.5), nn.ReLU())] * 2,
        [Sine(30), Sine()],
    ],
    ids=lambda between: type(between[0]).__name__,
)
def test_an_activation_keeps_its_setting(between):
    torch.manual_seed(0)
    plain = nn.Sequential(nn.Linear(3, 8), between[0], nn.Linear(8, 8), between[1], nn.Linear(8, 2), between[1]).eval()
    network, inputs = Network.from_sequential(plain), torch.randn(50, 3)
    assert_near(network(inputs), plain(inputs))
    assert_near(network.to_sequential()(inputs), plain(inputs))


@pytest.mark.filterwarnings("ignore:.*weight_norm")
@pytest.mark.parametrize(
    "wrap", [nn.utils.weight_norm, nn.utils.spectral_norm, lambda layer: prune.l1_unstructured(layer, "weight", 0.5)]
)
def test_a_weight_that_a_hook_computes_is_current_after_loading(wrap):
    trained, loaded = (nn.Sequential(wrap(nn.Linear(3, 8)), nn.Tanh(), nn.Linear(8, 2)).eval() for _ in range(2))
    loaded.load_state_dict(trained.state_dict())
    inputs = torch.randn(20, 3)
    assert_near(Network.from_sequential(loaded)(inputs), trained(inputs))


def test_an_encoding_and_a_skip_convert_both_ways():
    grid = HashGridEncoding(levels=3, log2_entries=6, base_resolution=4)
    network = network_on("cpu", ModelConfig(inputs=2, encoding=grid, hidden=[8, 5, 7], outputs=2, skip_layer=2))
    plain, inputs = network.to_sequential(), torch.rand(30, 2)
    assert [type(module) for module in plain[:3]] == [Encoding, Skip, nn.Linear]
    assert_near(plain(inputs), network(inputs))
    assert Network.from_sequential(plain).to_model() == network.to_model()


def test_a_tcnn_encoding_before_plain_layers_converts():
    encoding = tcnn.Encoding(3, {"otype": "HashGrid", "n_levels": 2, "log2_hashmap_size": 6}).cpu()
    encoding.params.data.normal_()
    plain, inputs = nn.Sequential(encoding, nn.Linear(4, 8), nn.Softplus(100), nn.Linear(8, 1)), torch.rand(30, 3)
    assert_near(Network.from_sequential(plain)(inputs), plain(inputs))


def hooked(module, register):
    getattr(module, register)(lambda module, *values: values[-1] * 2)
    return module


class Doubled(nn.Linear):
    def forward(self, x):
        return 2 * super().forward(x)


@pytest.mark.parametrize(
    ("modules", "message"),
    [
        ([nn.Linear(2, 2), nn.LayerNorm(2)], "LayerNorm cannot be converted"),
        ([Doubled(2, 2)], "Doubled cannot be converted"),
        ([nn.Linear(2, 2), nn.LeakyReLU(2)], "is 2"),
        ([nn.Linear(2, 2), nn.Softplus(threshold=1)], "threshold"),
        ([nn.Linear(2, 2), nn.Dropout(0.1)], r"call eval\(\) first"),
        ([nn.utils.spectral_norm(nn.Linear(2, 2))], r"call eval\(\) first"),
        ([hooked(nn.Linear(2, 2), "register_forward_hook")], "Linear has the forward hook"),
        ([hooked(nn.Sequential(nn.Linear(2, 2)), "register_forward_pre_hook")], "Sequential has the forward hook"),
        ([nn.Linear(2, 2), Skip(nn.Linear(2, 2)), nn.Linear(4, 2)], "must hold its first layers"),
        ([Skip(nn.Linear(2, 2)), nn.ReLU(), nn.Linear(4, 2)], "must directly follow a Linear"),
        ([Skip(nn.Linear(2, 2))], "skip"),
        ([nn.Linear(2, 2), Encoding(2, PositionalEncoding())], "Encoding cannot be converted"),
        ([nn.ReLU(), nn.Linear(2, 2)], "must directly follow a Linear"),
        ([nn.Linear(2, 2), nn.ReLU(), nn.Tanh()], "must directly follow a Linear"),
        ([nn.Linear(2, 2), nn.ReLU(), nn.Linear(2, 2), nn.Linear(2, 2)], "relu, identity, but must all"),
        ([nn.Linear(2, 2), nn.ELU(2), nn.Linear(2, 2), nn.ELU(), nn.Linear(2, 2)], r"elu\(2\), elu, but"),
        ([nn.Linear(2, 3), nn.Linear(4, 2)], "does not fit the outputs"),
        ([nn.Linear(2, 300)], "300.*256"),
        ([], "no Linear layer"),
    ],
)
def test_what_would_compute_something_else_is_refused(modules, message):
    with pytest.raises(ArgumentError, match=message):
        Network.from_sequential(nn.Sequential(*modules))


def test_a_sine_layer_without_biases_gains_none():
    plain = nn.Sequential(nn.Linear(3, 32, bias=False), Sine(3), nn.Linear(32, 32), Sine(3), nn.Linear(32, 1))
    inputs = torch.rand(20, 3)
    assert_near(Network.from_sequential(plain)(inputs), plain(inputs))
