"""Other libraries' calls for one shape of the sweep."""

import argparse
import copy
import dataclasses
import importlib.util
import io
from typing import Any

import numpy as np
import torch
from plain_encodings import PlainEncoding
from sweep_calls import Batch, Calls, Work, without_python
from sweep_shapes import Shape

import minidxnn as mdx
import minidxnn.torch

TCNN_ACTIVATIONS = {"identity": "None", "relu": "ReLU", "leaky_relu": "LeakyReLU", "sigmoid": "Sigmoid", "tanh": "Tanh"}
TCNN_ACTIVATIONS |= {"exp": "Exponential", "softplus": "Softplus", "squareplus": "Squareplus"}


def plain_network(model: mdx.Model, device: str) -> torch.nn.Module:
    """The model in plain PyTorch, checked against the reference so that both sides do the same work."""
    bare = dataclasses.replace(model.config, inputs=model.weights[0].shape[1], encoding=None)
    layers = mdx.Model(bare, model.parameters[: model.parameters.size - model.encoding_parameters.size])
    network = minidxnn.torch.Network(layers).to_sequential()
    if model.config.encoding is not None:
        network.insert(0, PlainEncoding(model))
    inputs = torch.rand(64, model.config.inputs)
    expected = mdx.Network(model, "reference").infer(inputs.numpy())
    if not np.allclose(network(inputs).detach(), expected, rtol=1e-2, atol=1e-2 * expected.std()):
        raise RuntimeError("PyTorch's outputs differ from the reference's, so its time would not count")
    return network.to(device)


def module_calls(network: torch.nn.Module, batch: Batch, compiled: bool = False) -> Calls:
    """Inference, and a step of L2 and Adam. A GPU computes in bf16, which needs no loss scale."""
    on_gpu = batch.inputs.is_cuda
    optimizer = torch.optim.Adam(network.parameters(), fused=True, capturable=on_gpu)

    def forward() -> torch.Tensor:
        with torch.autocast(batch.inputs.device.type, torch.bfloat16, enabled=on_gpu, cache_enabled=False):
            return torch.as_tensor(network(batch.inputs))

    def loss() -> torch.Tensor:
        return torch.nn.functional.mse_loss(forward().float(), batch.targets)

    outputs_of, loss_of = (torch.compile(each, dynamic=False) if compiled else each for each in (forward, loss))

    def step() -> None:
        optimizer.zero_grad()
        loss_of().backward()
        optimizer.step()

    return {"infer": [without_python(torch.no_grad()(outputs_of), batch)], "train": [without_python(step, batch)]}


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


def _onnx_runtime_calls(network: torch.nn.Module, inputs: torch.Tensor, threads: int) -> Calls:
    onnxruntime = importlib.import_module("onnxruntime")
    file = io.BytesIO()
    axes = {"x": {0: "batch"}}
    torch.onnx.export(
        network, (inputs[:2],), file, input_names=["x"], dynamic_axes=axes, opset_version=18, dynamo=False
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(file.getvalue(), options, ["CPUExecutionProvider"])

    def in_chunks(size: int) -> Work:
        feeds = [{"x": part.numpy()} for part in inputs.split(size)]
        return lambda: [session.run(None, feed) for feed in feeds]

    return {"infer": [in_chunks(size) for size in {min(len(inputs), size) for size in (1024, 16384)}]}


def calls(shape: Shape, plain: torch.nn.Module, batch: Batch, options: argparse.Namespace) -> dict[str, Calls]:
    """Of each peer that is asked for, is installed, and can run the shape."""

    def takes_part(name: str, device: str) -> bool:
        return name in options.peers and options.device == device and importlib.util.find_spec(name) is not None

    peers = {
        name: module_calls(copy.deepcopy(plain), batch, compiled=name == "compiled")
        for name in ("eager", "compiled")
        if name in options.peers
    }
    if takes_part("tinycudann", "cuda") and shape.config.hidden_activation in TCNN_ACTIVATIONS:
        peers["tinycudann"] = module_calls(_tcnn_network(shape), batch)
    # Its exporter has no exclusive or of integers, which a grid needs.
    if takes_part("onnxruntime", "cpu") and not any("table" in name for name, _ in plain.named_parameters()):
        peers["onnxruntime"] = _onnx_runtime_calls(plain, batch.inputs, options.threads)
    return peers
