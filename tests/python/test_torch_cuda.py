"""What only a GPU has: streams, graphs and fp16 arithmetic."""

import pytest
from torch_support import assert_near, flat_gradients, needs_cuda, network_on, torch

import minidxnn.tcnn as tcnn
from minidxnn import ModelConfig

pytestmark = needs_cuda


def outputs_and_gradients(network, inputs):
    outputs = network(inputs)
    return outputs.detach(), torch.autograd.grad(outputs.square().sum(), network.params)[0]


def stall():
    """Keeps the current stream busy for about a fifth of a second."""
    torch.cuda._sleep(400_000_000)


def test_both_passes_queue_on_the_current_stream_and_never_wait():
    network, source = network_on("cuda"), torch.randn(1000, 5, device="cuda")
    expected = outputs_and_gradients(network, source)
    stream = torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        inputs = torch.zeros_like(source)
        outputs_and_gradients(network, inputs)  # PyTorch allocates for a new stream, which may wait.
        stall()
        results = outputs_and_gradients(network, inputs.copy_(source))
        assert not stream.query()
    stream.synchronize()
    assert all(map(torch.equal, results, expected))


def test_a_pass_on_a_second_stream_waits_for_the_first():
    network, inputs = network_on("cuda"), torch.randn(1000, 5, device="cuda")
    expected = network(inputs)
    first, second = torch.cuda.Stream(), torch.cuda.Stream()
    torch.cuda.synchronize()
    with torch.cuda.stream(first):
        stall()
        network(inputs)
    with torch.cuda.stream(second):
        outputs = network(inputs)
    second.synchronize()
    assert first.query() and torch.equal(outputs, expected)


def test_a_cuda_graph_replays_with_new_inputs_and_parameters():
    network, inputs = network_on("cuda"), torch.randn(1000, 5, device="cuda")
    outputs_and_gradients(network, inputs)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = outputs_and_gradients(network, inputs)
    inputs.normal_()
    network.params.data.mul_(0.5)
    graph.replay()
    assert all(map(torch.equal, results, outputs_and_gradients(network, inputs)))


def test_a_used_module_moves_between_devices():
    network, inputs = network_on("cpu"), torch.randn(50, 5)
    expected = network(inputs).detach()
    assert_near(network.cuda()(inputs.cuda()), expected)
    assert torch.equal(network.cpu()(inputs), expected)


@pytest.mark.parametrize("batch", [2**8, 2**20])
def test_untuned_gradients_point_the_way_of_float64(batch):
    network = network_on("cuda", ModelConfig(inputs=32, hidden=[64] * 3, outputs=16, bias=False))
    oracle, inputs = network.to_sequential().double(), torch.randn(batch, 32, device="cuda")
    (network(inputs) - inputs[:, :16]).square().mean().backward()
    (oracle(inputs.double()) - inputs[:, :16]).square().mean().backward()
    assert torch.cosine_similarity(network.params.grad.double(), flat_gradients(oracle), dim=0) > 0.99


def test_a_cuda_graph_outlives_whatever_is_called_later():
    network, inputs = network_on("cuda"), torch.randn(1000, 5, device="cuda")
    expected = outputs_and_gradients(network, inputs)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        results = outputs_and_gradients(network, inputs)
    outputs_and_gradients(network, torch.randn(2**20, 5, device="cuda"))
    torch.func.functional_call(network, {"params": torch.zeros_like(network.params)}, inputs)
    tcnn.free_temporary_memory()
    torch.cuda.empty_cache()
    graph.replay()
    assert all(map(torch.equal, results, expected))


def test_a_cuda_graph_replays_second_derivatives():
    network, inputs = network_on("cuda"), torch.randn(1000, 5, device="cuda")

    def gradient():
        points = inputs.detach().requires_grad_()
        (normals,) = torch.autograd.grad(network(points).sum(), points, create_graph=True)
        return torch.autograd.grad(normals.square().sum(), network.params)[0]

    gradient()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = gradient()
    inputs.normal_()
    graph.replay()
    assert torch.equal(result, gradient())
