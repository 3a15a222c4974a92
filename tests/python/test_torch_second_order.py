"""Second derivatives through the module."""

import dataclasses

import pytest
from torch_support import SMOOTH, Network, assert_near, flat_gradients, network_on, torch

import minidxnn as m
from minidxnn.torch import Encoding

GRID = m.StaggeredGridEncoding(levels=2, log2_entries=3, base_resolution=2, interpolation="smoothstep")
PARTS = [m.EncodingPart(None, inputs=3), m.EncodingPart(GRID, first_input=1, inputs=2)]
ENCODINGS = [
    None,
    m.PositionalEncoding(1),
    m.TriangleWaveEncoding(2),
    m.OneBlobEncoding(2),
    m.SphericalHarmonicsEncoding(3),
    m.DenseGridEncoding(resolution=2, features=1),
    m.HashGridEncoding(levels=1, log2_entries=3, base_resolution=3, interpolation="smoothstep"),
    m.CompositeEncoding(PARTS),
]


def gradgradcheck(module):
    """The reference computes in float64, but its arrays are float32, which sets the step and the tolerance."""
    torch.manual_seed(0)
    inputs = torch.tensor([[0.11, 0.31, 0.62], [0.83, 0.21, 0.4]], dtype=torch.float64, requires_grad=True)
    params = (0.5 * torch.randn(module.params.shape, dtype=torch.float64)).requires_grad_()

    def function(inputs, params):
        return torch.func.functional_call(module, {"params": params}, inputs)

    assert torch.autograd.gradcheck(function, (inputs, params), eps=2**-10, atol=1e-3, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(function, (inputs, params), eps=2**-10, atol=2e-3)


@pytest.mark.parametrize("encoding", ENCODINGS, ids=lambda encoding: type(encoding).__name__)
def test_gradgradcheck_passes_on_the_reference(encoding):
    config = m.ModelConfig(inputs=3, encoding=encoding, hidden=[2, 2], outputs=2, hidden_activation="softplus")
    gradgradcheck(Network(dataclasses.replace(config, output_activation="tanh", skip_layer=1), backend="reference"))


def test_gradgradcheck_passes_for_an_encoding_alone():
    gradgradcheck(Encoding(3, GRID, backend="reference"))


def eikonal_loss(network, inputs):
    outputs = network(inputs)
    (normals,) = torch.autograd.grad(outputs[..., 0].tanh().sum(), inputs, create_graph=True)
    return outputs.square().mean() + (normals.norm(dim=-1) - 1).square().mean()


@pytest.mark.parametrize(
    "changes",
    [{}, {"hidden_activation": "sine"}, {"hidden_activation": "softplus", "skip_layer": 1}],
    ids=["tanh", "sine", "softplus-and-skip"],
)
def test_an_eikonal_loss_has_the_gradients_of_plain_layers(torch_device, changes):
    network = network_on(torch_device, dataclasses.replace(SMOOTH, **changes))
    oracle, inputs = network.to_sequential().double(), torch.randn(3, 40, 5, device=torch_device)
    ours, theirs = inputs.clone().requires_grad_(), inputs.double().requires_grad_()
    eikonal_loss(network, ours).backward()
    eikonal_loss(oracle, theirs).backward()
    assert_near(network.params.grad, flat_gradients(oracle))
    assert_near(ours.grad, theirs.grad)


def test_an_eikonal_loss_is_the_same_with_the_encoding_apart(torch_device):
    network = network_on(torch_device, dataclasses.replace(SMOOTH, inputs=3, encoding=m.CompositeEncoding(PARTS)))
    apart, inputs = network.to_sequential(), torch.rand(100, 3, device=torch_device, requires_grad=True)
    (eikonal_loss(network, inputs) + eikonal_loss(apart, inputs)).backward()
    layers, table = network.params.grad.split(
        [network.params.numel() - apart[0].params.numel(), apart[0].params.numel()]
    )
    assert_near(layers, flat_gradients(apart[1:]))
    assert_near(table, apart[0].params.grad)


def test_finding_normals_computes_no_gradient_of_the_parameters(monkeypatch):
    network, inputs, asked = network_on("cpu"), torch.randn(4, 5, requires_grad=True), []
    backward = m.torch._engine.Call.backward
    monkeypatch.setattr(m.torch._engine.Call, "backward", lambda *given: asked.append(given[4:]) or backward(*given))
    for wanted in ([inputs], [network.params], [inputs, network.params]):
        torch.autograd.grad(network(inputs).sum(), wanted, create_graph=True)
    network(inputs).sum().backward()
    assert asked == [(True, False), (False, True), (True, True), (True, True)]


def test_an_eikonal_loss_computes_no_gradient_of_the_points_unless_asked(monkeypatch):
    network, inputs, asked = network_on("cpu"), torch.randn(4, 5, requires_grad=True), []
    real = m.torch._engine.Call.double_backward
    monkeypatch.setattr(m.torch._engine.Call, "double_backward", lambda *a: asked.append(a[7:9]) or real(*a))
    (alone,) = torch.autograd.grad(eikonal_loss(network, inputs), network.params)
    eikonal_loss(network, inputs).backward()
    assert asked == [(False, True), (True, True)]
    assert_near(alone, network.params.grad)


def test_a_third_derivative_is_an_error_and_never_a_silent_zero():
    inputs = torch.randn(8, 5, requires_grad=True)
    derivative = network_on("cpu")(inputs)
    for _ in range(2):
        (derivative,) = torch.autograd.grad(derivative.sum(), inputs, create_graph=True)
    with pytest.raises(NotImplementedError, match="no third"):
        (derivative.sum() + inputs.sum()).backward()


@pytest.mark.parametrize(
    "loss",
    [
        lambda network, points: slopes_of(network(points).abs().sum(), points).square().sum(),
        lambda network, points: torch.sgn(slopes_of(network(points).sum(), points)).sum(),
        lambda network, points: torch.sgn(network(points.detach())).sum(),
    ],
    ids=["penalty-on-l1", "sign-of-slopes", "sign"],
)
def test_a_zero_gradient_that_has_no_memory_is_read_as_zeros(torch_device, loss):
    network, points = network_on(torch_device), torch.randn(9, 5, device=torch_device, requires_grad=True)
    plain = network.to_sequential()
    for module in (network, plain):
        (loss(module, points) + module(points).sum()).backward()
    assert_near(network.params.grad, flat_gradients(plain))


def slopes_of(value, points):
    return torch.autograd.grad(value, points, create_graph=True)[0]
