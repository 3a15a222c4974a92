"""The module's outputs and gradients, against plain PyTorch in float64."""

import dataclasses

import pytest
from torch_support import SMOOTH, Network, assert_near, flat_gradients, network_on, torch

from minidxnn import ArgumentError, HashGridEncoding, Model, ModelConfig
from minidxnn import Network as NumpyNetwork


def check_against_float64(network, inputs, loss=lambda outputs: (outputs - 1).square().sum()):
    oracle = network.to_sequential().double()
    ours, theirs = inputs.detach().requires_grad_(), inputs.detach().double().requires_grad_()
    outputs, expected = network(ours), oracle(theirs)
    assert_near(outputs, expected)
    loss(outputs).backward()
    loss(expected).backward()
    assert_near(network.params.grad, flat_gradients(oracle))
    assert_near(ours.grad, theirs.grad)


@pytest.mark.parametrize("batch", [(0,), (1,), (31,), (33,), (257,), (), (3, 7), (2, 0, 4)])
def test_any_batch_matches(torch_device, batch):
    check_against_float64(network_on(torch_device), torch.randn(*batch, 5, device=torch_device))


def test_mixed_widths_match(torch_device):
    config = dataclasses.replace(SMOOTH, hidden=[48, 3, 256, 17], outputs=1)
    check_against_float64(network_on(torch_device, config), torch.randn(100, 5, device=torch_device))


@pytest.mark.parametrize(
    "view", [lambda x: x[::2, :5], lambda x: x[:5].T, lambda x: x[0, :5].expand(9, 5), lambda x: x.view(-1, 5)[1:]]
)
def test_strided_and_offset_inputs_match(torch_device, view):
    check_against_float64(network_on(torch_device), view(torch.randn(20, 10, device=torch_device)))


def test_an_expanded_gradient_matches(torch_device):
    check_against_float64(network_on(torch_device), torch.randn(40, 5, device=torch_device), loss=torch.sum)


@pytest.mark.parametrize("scale", [1e-12, 1e9])
def test_gradients_need_no_loss_scale(torch_device, scale):
    inputs = torch.randn(256, 5, device=torch_device)
    check_against_float64(network_on(torch_device), inputs, loss=lambda outputs: scale * (outputs - 1).square().mean())


@pytest.mark.parametrize("type", [torch.float16, torch.bfloat16, torch.float64, torch.int64])
def test_inputs_of_other_types_are_read_by_value(torch_device, type):
    network = network_on(torch_device)
    floats = torch.randint(-2, 3, (30, 5), device=torch_device).float().requires_grad_()
    typed = floats.detach().to(type).requires_grad_(type.is_floating_point)
    assert network(typed).dtype == torch.float32
    assert_near(network(typed), network(floats))
    if type.is_floating_point:
        (network(typed) + network(floats)).sum().backward()
        assert typed.grad.dtype == type
        torch.testing.assert_close(typed.grad.float(), floats.grad, rtol=2**-7, atol=1e-3)


@pytest.mark.parametrize("type", [torch.float16, torch.float64])
def test_a_converted_module_gives_its_own_type(torch_device, type):
    network = network_on(torch_device).to(type)
    inputs = torch.randn(9, 5, device=torch_device)
    outputs = network(inputs)
    outputs.sum().backward()
    assert outputs.dtype == network.params.grad.dtype == type
    assert torch.equal(outputs, network.float()(inputs).to(type))


def test_a_hash_grid_agrees_with_the_reference_device(torch_device):
    encoding = HashGridEncoding(levels=4, log2_entries=8, base_resolution=4)
    network = network_on(torch_device, dataclasses.replace(SMOOTH, inputs=2, encoding=encoding))
    inputs = torch.rand(300, 2, device=torch_device, requires_grad=True)
    deltas = torch.randn(300, 3, device=torch_device)
    outputs = network(inputs)
    outputs.backward(deltas)
    reference, points = NumpyNetwork(network.to_model(), "reference"), inputs.detach().cpu().numpy()
    of_parameters, of_inputs = reference.backward(points, deltas.cpu().numpy())
    table = -network.to_model().encoding_parameters.size
    assert_near(outputs, torch.from_numpy(reference.infer(points)))
    assert_near(network.params.grad[:table], torch.from_numpy(of_parameters[:table]))
    assert_near(network.params.grad[table:], torch.from_numpy(of_parameters[table:]))
    assert_near(inputs.grad, torch.from_numpy(of_inputs))


def test_frozen_parameters_still_pass_gradients_to_the_inputs(torch_device):
    network = network_on(torch_device)
    inputs = torch.randn(20, 5, device=torch_device, requires_grad=True)
    (expected,) = torch.autograd.grad(network(inputs).sum(), inputs)
    network.requires_grad_(False)(inputs).sum().backward()
    assert network.params.grad is None
    assert_near(inputs.grad, expected)


def test_interleaved_calls_keep_their_own_inputs_and_parameters(torch_device):
    first, second = network_on(torch_device), network_on(torch_device)
    small, large = torch.randn(10, 5, device=torch_device), torch.randn(500, 5, device=torch_device)
    expected = torch.autograd.grad(first(small).sum() + second(large).sum(), [first.params, second.params])
    loss = first(small).sum() + torch.func.functional_call(first, {"params": second.params}, large).sum()
    loss.backward()
    assert torch.equal(first.params.grad, expected[0]) and torch.equal(second.params.grad, expected[1])


def test_a_change_that_autograd_cannot_see_takes_effect(torch_device):
    network, inputs = network_on(torch_device), torch.randn(4, 5, device=torch_device)
    assert network(inputs).all()
    network.params.data.zero_()
    with torch.inference_mode():
        assert not network(inputs).any()


def test_a_table_that_has_moved_since_the_forward_pass_is_read_where_it_now_lies():
    network = network_on("cpu", dataclasses.replace(SMOOTH, inputs=2, encoding=HashGridEncoding(levels=2)))
    inputs = torch.rand(4, 2, requires_grad=True)
    (expected,) = torch.autograd.grad(network(inputs).sum(), inputs)
    outputs, old = network(inputs), network.params.data
    network.params.data = old.clone()
    old.fill_(torch.nan)
    assert torch.equal(torch.autograd.grad(outputs.sum(), inputs)[0], expected)


def test_changing_the_parameters_before_the_backward_pass_is_an_error():
    network = network_on("cpu")
    loss = network(torch.randn(4, 5)).sum()
    with torch.no_grad():
        network.params.add_(1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_inputs_that_do_not_fit_are_named():
    network = Network(Model(ModelConfig(inputs=2, outputs=1)))
    with pytest.raises(ArgumentError, match=r"shape \(2, 4\).*last axis of 2"):
        network(torch.zeros(2, 4))
    with pytest.raises(ArgumentError, match="complex64"):
        network(torch.zeros(3, 2, dtype=torch.complex64))
    with pytest.raises(ArgumentError, match="inputs are on meta, but the module is on cpu"):
        network(torch.zeros(3, 2, device="meta"))
    with pytest.raises(ArgumentError, match="ndarray, but must be a tensor"):
        network(torch.zeros(3, 2).numpy())


def test_inference_mode_outranks_enable_grad(torch_device):
    network, inputs = network_on(torch_device), torch.randn(9, 5, device=torch_device)
    with torch.inference_mode(), torch.enable_grad():
        outputs = network(inputs.clone())
    assert torch.equal(outputs, network(inputs))


def test_lazily_negated_tensors_are_read_by_value(torch_device):
    network = network_on(torch_device)
    inputs, deltas = (torch.randn(9, width, device=torch_device) for width in (5, 3))
    lazy, plain = network(torch._neg_view(inputs)), network(-inputs)
    assert torch.equal(lazy, plain)
    (of_lazy,) = torch.autograd.grad(plain, network.params, torch._neg_view(deltas))
    assert torch.equal(of_lazy, torch.autograd.grad(lazy, network.params, -deltas)[0])
