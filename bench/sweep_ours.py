"""minidxnn's side of the sweep: its calls, and checks of their results at the size that is timed."""

import argparse
import copy

import numpy as np
import torch
from sweep_calls import Batch, Calls, without_python
from sweep_shapes import Shape

import minidxnn as mdx
import minidxnn.torch
from minidxnn._native import TensorNetwork

CHECKED_SAMPLES = 1024
SAMPLES_AT_ONCE = 1 << 16


def random_model(shape: Shape) -> mdx.Model:
    """With biases and features large enough that a mistake in them would show."""
    model, draw = mdx.Model(shape.config), np.random.default_rng(0)
    for biases in model.biases:
        biases[:] = draw.uniform(-0.1, 0.1, biases.shape)
    draw.random(dtype=np.float32, out=model.encoding_parameters)
    model.encoding_parameters[:] -= 0.5
    return model


class Ours:
    """The engine's inference and its fused step, as `minidxnn bench` times them, on PyTorch's tensors."""

    def __init__(self, model: mdx.Model, batch: Batch, options: argparse.Namespace) -> None:
        self.model, self.batch, self.on_gpu = model, batch, batch.inputs.is_cuda
        self.device = mdx.Device(options.device, threads=options.threads, path=options.path)
        self.network = TensorNetwork(self.device._native, model._native, False, self.on_gpu)
        self.parameters = torch.from_numpy(model.parameters).to(options.device)
        self.outputs = torch.empty_like(batch.targets)
        self.trainer = minidxnn.torch.Trainer(model, self.device)

    def infer(self) -> None:
        """Calls with one number load the parameters only once. The module has to load them each time."""
        stream = torch.cuda.current_stream().cuda_stream if self.on_gpu else 0
        self.network.infer(0, stream, self.parameters, self.batch.inputs, self.outputs)

    def step(self) -> None:
        self.trainer.step(self.batch.inputs, self.batch.targets)

    def calls(self) -> Calls:
        """A step cannot be in a graph, so its time includes Python's."""
        self.step()
        return {"infer": [without_python(self.infer, self.batch)], "train": [self.step]}

    def fault_of_inference(self) -> str:
        self.outputs.fill_(torch.nan)
        self.infer()
        some = torch.linspace(0, len(self.outputs) - 1, CHECKED_SAMPLES).long()
        expected = mdx.Network(self.model, "reference").infer(self.batch.inputs[some].cpu().numpy())
        return _fault(self.outputs[some].cpu(), torch.from_numpy(expected), 4e-3 if self.on_gpu else 1e-3)

    def fault_of_training(self, plain: torch.nn.Module) -> str:
        """Beside the gradient of plain PyTorch, in the next wider type than the device computes in.

        A large epsilon makes Adam's step follow the size of the gradient, and a large rate lifts it far above rounding.
        """
        rate, epsilon = 1e4, 100
        optimizer = mdx.Optimizer(learning_rate=rate, epsilon=epsilon)
        trainer = minidxnn.torch.Trainer(self.model, self.device, optimizer=optimizer)
        trainer.step(self.batch.inputs, self.batch.targets)
        change = torch.from_numpy(trainer.model().parameters).to(self.parameters.device) - self.parameters
        gradient = _gradient(copy.deepcopy(plain), self.batch, torch.float32 if self.on_gpu else torch.float64)
        expected = -rate * gradient / (gradient.abs() + epsilon)
        return _fault(change, expected, 2e-2 if self.on_gpu else 1e-3)

    def fault_of_timed_steps(self) -> str:
        """A few skipped steps are how fp16 finds its scale. Many would flatter the time."""
        status = self.trainer.status()
        many = status.skipped_steps > 2 + status.steps / 50
        return f"{status.skipped_steps} of {status.steps} steps were skipped" if many else ""


def _gradient(plain: torch.nn.Module, batch: Batch, dtype: torch.dtype) -> torch.Tensor:
    """Of the L2 loss, in the order of the model's parameters."""
    plain.to(dtype)
    for inputs, targets in zip(batch.inputs.split(SAMPLES_AT_ONCE), batch.targets.split(SAMPLES_AT_ONCE), strict=True):
        ((plain(inputs.to(dtype)) - targets).square().sum() / batch.targets.numel()).backward()
    in_order = sorted(plain.named_parameters(), key=lambda named: "table" in named[0])
    return torch.cat([torch.as_tensor(value.grad).flatten() for _, value in in_order])


def _fault(actual: torch.Tensor, expected: torch.Tensor, allowed: float) -> str:
    """The limits are those of `minidxnn bench`."""
    error = ((actual - expected).norm() / expected.norm()).item()
    return "" if error <= allowed else f"the relative error is {error:.1e}, but rounding explains at most {allowed:.0e}"
