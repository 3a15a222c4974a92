"""torch.compile, torch.export and torch.func, against plain layers."""

import contextlib
import copy

import pytest
from torch_support import assert_near, flat_gradients, network_on, torch

from minidxnn import ArgumentError, DenseGridEncoding
from minidxnn.torch import Encoding

func = torch.func


def test_the_operators_pass_opcheck():
    for module in (network_on("cpu"), Encoding(2, DenseGridEncoding(resolution=3, features=2))):
        inputs, params, recipe = torch.rand(6, module.config.inputs, requires_grad=True), module.params, module._recipe
        deltas = torch.randn(6, module.config.outputs, requires_grad=True)
        torch.library.opcheck(torch.ops.minidxnn.infer.default, (inputs, params, recipe))
        torch.library.opcheck(torch.ops.minidxnn.backward.default, (inputs, params, deltas, True, False, recipe))


def test_it_compiles_into_one_graph_for_any_batch(torch_device):
    whole = torch.nn.Sequential(torch.nn.Tanh(), network_on(torch_device), torch.nn.Tanh())
    compiled = torch.compile(whole, fullgraph=True, dynamic=True, backend="aot_eager")
    for batch in (20, 7):
        inputs = torch.randn(batch, 5, device=torch_device, requires_grad=True)
        results = [
            (y := each(inputs), *torch.autograd.grad(y.sum(), [inputs, whole[1].params])) for each in (compiled, whole)
        ]
        assert all(map(torch.equal, *results))


def test_an_exported_program_is_saved_and_differentiated(torch_device):
    network, inputs = network_on(torch_device), torch.randn(30, 5, device=torch_device, requires_grad=True)
    shapes = [{0: torch.export.Dim("batch")}]
    torch.export.save(torch.export.export(network, (inputs[:4].detach(),), dynamic_shapes=shapes), "network.pt2")
    loaded = torch.export.load("network.pt2").module()
    assert torch.equal(loaded(inputs), network(inputs))
    assert torch.equal(*(torch.autograd.grad(each(inputs).sum(), inputs)[0] for each in (loaded, network)))


def test_tracers_see_the_operator():
    network, first, second = network_on("cpu"), torch.randn(4, 5), torch.randn(4, 5)
    with torch.no_grad():
        assert torch.equal(torch.fx.experimental.proxy_tensor.make_fx(network)(first)(second), network(second))
    assert network.to("meta")(first.to("meta")).shape == (4, 3)


def summed(network):
    return lambda x: network(x).square().sum()


TRANSFORMS = {
    "vmap": lambda f, x: func.vmap(f, in_dims=1, out_dims=1)(x.T.expand(2, 5, 6).mT),
    "grad": lambda f, x: func.grad(summed(f))(x),
    "normals": lambda f, x: func.vmap(func.grad(summed(f)))(x),
    "jacrev": lambda f, x: func.vmap(func.jacrev(f))(x),
    "jacfwd": lambda f, x: func.jacfwd(f)(x),
    "jacobian": lambda f, x: torch.autograd.functional.jacobian(f, x, create_graph=True),
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_a_transform_and_its_gradient_are_those_of_plain_layers(torch_device, name):
    network, inputs = network_on(torch_device), torch.randn(6, 5, device=torch_device)
    oracle = network.to_sequential().double()
    ours, theirs = TRANSFORMS[name](network, inputs), TRANSFORMS[name](oracle, inputs.double())
    assert_near(ours, theirs)
    (ours.square().sum() + theirs.square().sum()).backward()
    assert_near(
        network.params.grad,
        torch.cat([(torch.zeros_like(p) if p.grad is None else p.grad).flatten() for p in oracle.parameters()]),
    )


def test_hessians_and_batched_gradients_are_those_of_plain_layers(torch_device):
    network, inputs = network_on(torch_device), torch.randn(6, 5, device=torch_device)
    oracle = network.to_sequential().double()
    for transform in (
        lambda f, x: func.vmap(func.hessian(summed(f)))(x),
        lambda f, x: func.jacrev(func.jacrev(summed(f)))(x),
        lambda f, x: torch.autograd.functional.jacobian(f, x, vectorize=True),
        lambda f, x: func.vmap(func.jacfwd(func.jacfwd(f)))(x),
        lambda f, x: func.jacfwd(func.jacfwd(lambda y: summed(f)(y.sin())))(x[:2]),
        lambda f, x: torch.autograd.functional.hvp(summed(f), x, x.cos())[1],
    ):
        assert_near(transform(network, inputs), transform(oracle, inputs.double()))


def test_second_derivatives_with_the_parameters_are_those_of_reverse_mode(torch_device):
    network, inputs = network_on(torch_device), torch.randn(3, 5, device=torch_device)
    params, on_cpu = network.params.detach(), copy.deepcopy(network).cpu()

    def loss(p, x):
        return func.functional_call(network if p.is_cuda else on_cpu, {"params": p}, x).square().sum()

    direction = torch.randn_like(params)
    mixed = func.jacrev(func.jacrev(loss, 1), 0)(params.cpu(), inputs.cpu())
    product = torch.autograd.functional.vhp(lambda p: loss(p, inputs.cpu()), params.cpu(), direction.cpu())[1]
    with pytest.warns(UserWarning, match="on the CPU") if params.is_cuda else contextlib.nullcontext():
        assert_near(
            func.jvp(lambda p: func.jacfwd(loss, 1)(p, inputs), (params,), (direction,))[1], mixed @ direction.cpu()
        )
        assert_near(torch.autograd.functional.hvp(lambda p: loss(p, inputs), params, direction)[1], product)


@pytest.mark.parametrize("order", ["fff", "rff", "frf", "ffr", "frr", "rrf"])
def test_a_third_transform_is_an_error_and_never_a_silent_zero(order):
    function = network_on("cpu")
    for mode in order:
        function = (func.jacfwd if mode == "f" else func.jacrev)(function)
    with pytest.raises(NotImplementedError, match="no third"):
        function(torch.randn(5))


def test_vmap_gives_ensembles_and_each_sample_s_gradient(torch_device):
    members, inputs = [network_on(torch_device) for _ in range(3)], torch.randn(4, 5, device=torch_device)

    def call(params, x):
        return func.functional_call(members[0], {"params": params}, x)

    stacked = torch.stack([member.params for member in members])
    assert_near(func.vmap(call, (0, None))(stacked, inputs), torch.stack([member(inputs) for member in members]))
    gradients = func.vmap(func.grad(lambda p, x: call(p, x).sum()), (None, 0))(members[0].params, inputs)
    for gradient, sample in zip(gradients, inputs, strict=True):
        oracle = members[0].to_sequential()
        oracle(sample).sum().backward()
        assert_near(gradient, flat_gradients(oracle))


@pytest.mark.parametrize("name", ["vmap", "normals", "jacfwd"])
def test_a_transform_compiles(name):
    network, inputs = network_on("cpu"), torch.randn(6, 5)
    # vmap asks for its function's name, and some versions of the compiler cannot give that of any module.
    compiled = torch.compile(lambda x: TRANSFORMS[name](lambda y: network(y), x), fullgraph=True, backend="aot_eager")
    results = [compiled(inputs), TRANSFORMS[name](network, inputs)]
    assert_near(*results)
    assert_near(*(torch.autograd.grad(each.square().sum(), network.params)[0] for each in results))


def test_an_operator_refuses_tensors_that_do_not_fit():
    network, infer = network_on("cpu"), torch.ops.minidxnn.infer
    with pytest.raises(ArgumentError, match="int32"):
        infer(torch.zeros(4, 5, dtype=torch.int32), network.params, network._recipe)
    with pytest.raises(ArgumentError, match="but the layers have"):
        infer(torch.zeros(4, 5), network.params[:-1], network._recipe)
    with pytest.raises(ArgumentError, match="the outputs have"):
        infer(torch.zeros(5, 4), network.params, network._recipe)


def test_a_forward_mode_hessian_does_not_depend_on_the_default_type():
    hessian, point = func.jacfwd(func.jacfwd(network_on("cpu"))), torch.randn(5)
    expected = hessian(point)
    torch.set_default_dtype(torch.float64)
    try:
        assert torch.equal(hessian(point), expected)
    finally:
        torch.set_default_dtype(torch.float32)
