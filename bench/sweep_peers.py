"""Other libraries' times for one shape of the sweep, in microseconds by the name of each library and setting."""

import copy
import importlib.util
import io
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from plain_encodings import PlainEncoding
from sweep_shapes import Shape
from workloads import median_microseconds

import minidxnn as mdx
import minidxnn.torch

Times = dict[str, float]
TCNN_ACTIVATIONS = {"identity": "None", "relu": "ReLU", "leaky_relu": "LeakyReLU", "sigmoid": "Sigmoid", "tanh": "Tanh"}
TCNN_ACTIVATIONS |= {"exp": "Exponential", "softplus": "Softplus", "squareplus": "Squareplus"}


def plain_network(shape: Shape) -> torch.nn.Module:
    """The shape in plain PyTorch, checked against the reference so that both sides do the same work."""
    model = mdx.Model(shape.config)
    model.encoding_parameters[:] = np.random.default_rng(0).random(model.encoding_parameters.size, np.float32) - 0.5
    network = minidxnn.torch.Network(model).to_sequential()
    if shape.config.encoding is not None:
        network[0] = PlainEncoding(model)
    inputs = torch.rand(64, shape.config.inputs)
    expected = mdx.Network(model, "reference").infer(inputs.numpy())
    if not np.allclose(network(inputs).detach(), expected, rtol=1e-2, atol=1e-2 * expected.std()):
        raise RuntimeError(f"{shape}: PyTorch's outputs differ from the reference's, so its time would not count")
    return network


def _time_on_gpu(call: Callable[[], object]) -> float:
    """In a CUDA graph, which takes Python out of it."""
    with torch.cuda.stream(torch.cuda.Stream()):
        for _ in range(3):
            call()
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        call()

    def replay(calls: int = 8) -> None:
        for _ in range(calls):
            graph.replay()
        torch.cuda.synchronize()

    return median_microseconds(replay, budget_seconds=0.05) / 8


def _time_module(network: torch.nn.Module, shape: Shape, device: str, compiled: bool) -> tuple[float, float]:
    """Inference, and a step of L2 and Adam. A GPU computes in bf16, which needs no loss scale."""
    on_gpu = device == "cuda"
    network = network.to(device)
    inputs = torch.rand(shape.batch, shape.config.inputs, device=device)
    targets = torch.rand(shape.batch, shape.config.outputs, device=device)
    optimizer = torch.optim.Adam(network.parameters(), fused=True, capturable=on_gpu)
    torch.compiler.reset()
    run = torch.compile(network, dynamic=False) if compiled else network

    def forward() -> torch.Tensor:
        with torch.autocast(device, torch.bfloat16, enabled=on_gpu, cache_enabled=False):
            return torch.as_tensor(run(inputs))

    def step() -> None:
        optimizer.zero_grad()
        torch.nn.functional.mse_loss(forward().float(), targets).backward()
        optimizer.step()

    time = _time_on_gpu if on_gpu else lambda call: median_microseconds(call, budget_seconds=0.1)
    return time(torch.no_grad()(forward)), time(step)


def _tcnn_encoding(encoding: Any) -> dict[str, Any]:
    match encoding:
        case mdx.PositionalEncoding() | mdx.TriangleWaveEncoding():
            kind = "Frequency" if isinstance(encoding, mdx.PositionalEncoding) else "TriangleWave"
            return {"otype": kind, "n_frequencies": encoding.frequencies}
        case mdx.OneBlobEncoding():
            return {"otype": "OneBlob", "n_bins": encoding.bins}
        case mdx.SphericalHarmonicsEncoding():
            return {"otype": "SphericalHarmonics", "degree": encoding.degree}
        case mdx.DenseGridEncoding():
            sizes = {"n_levels": 1, "n_features_per_level": encoding.features, "base_resolution": encoding.resolution}
            return {"otype": "DenseGrid", **sizes}
        case mdx.HashGridEncoding():
            table = {"log2_hashmap_size": encoding.log2_entries, "per_level_scale": encoding.level_scale}
            return {
                "otype": "HashGrid",
                "n_levels": encoding.levels,
                "n_features_per_level": encoding.features,
                **table,
            }
        case mdx.CompositeEncoding():
            nested = [{"n_dims_to_encode": part.inputs, **_tcnn_encoding(part.encoding)} for part in encoding.parts]
            return {"otype": "Composite", "nested": nested}
    return {"otype": "Identity"}


def _tcnn_network(shape: Shape) -> torch.nn.Module:
    """The nearest that it has: no biases, and a width that is a multiple of 16."""
    config = shape.config
    width = -(-config.hidden[0] // 16) * 16
    layers = {
        "otype": "FullyFusedMLP" if width in (16, 32, 64, 128) else "CutlassMLP",
        "n_neurons": width,
        "n_hidden_layers": len(config.hidden),
        "activation": TCNN_ACTIVATIONS[config.hidden_activation],
        "output_activation": TCNN_ACTIVATIONS[config.output_activation],
    }
    encoding = _tcnn_encoding(config.encoding)
    return importlib.import_module("tinycudann").NetworkWithInputEncoding(
        config.inputs, config.outputs, encoding, layers
    )


def _time_onnx_runtime(network: torch.nn.Module, shape: Shape, threads: int) -> float:
    onnxruntime = importlib.import_module("onnxruntime")
    inputs = torch.rand(shape.batch, shape.config.inputs)
    file = io.BytesIO()
    axes = {"x": {0: "batch"}}
    torch.onnx.export(
        network, (inputs[:2],), file, input_names=["x"], dynamic_axes=axes, opset_version=18, dynamo=False
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(file.getvalue(), options, ["CPUExecutionProvider"])

    def time(chunk: int) -> float:
        feeds = [{"x": part.numpy()} for part in inputs.split(chunk)]
        return median_microseconds(lambda: [session.run(None, feed) for feed in feeds], budget_seconds=0.05)

    return min(time(chunk) for chunk in {min(shape.batch, size) for size in (1024, 16384)})


def measure(shape: Shape, device: str, threads: int, compiled: bool) -> dict[str, Times]:
    """By the workload: infer, and train."""
    torch.set_num_threads(threads)
    network = plain_network(shape)
    pairs = {"PyTorch": _time_module(copy.deepcopy(network), shape, device, compiled=False)}
    if compiled:
        pairs["torch.compile"] = _time_module(copy.deepcopy(network), shape, device, compiled=True)
    has_tcnn = importlib.util.find_spec("tinycudann") and shape.config.hidden_activation in TCNN_ACTIVATIONS
    if device == "cuda" and has_tcnn:
        pairs["tinycudann"] = _time_module(_tcnn_network(shape), shape, device, compiled=False)
    times = {work: {name: pair[i] for name, pair in pairs.items()} for i, work in enumerate(("infer", "train"))}
    # Its exporter has no exclusive or of integers, which a grid needs.
    has_grid = any(isinstance(module, PlainEncoding) and list(module.parameters()) for module in network.modules())
    if device == "cpu" and importlib.util.find_spec("onnxruntime") and not has_grid:
        times["infer"]["ONNX Runtime"] = _time_onnx_runtime(network, shape, threads)
    return times
