"""Runs a network's passes on tensors. It knows nothing of autograd."""

import functools
import itertools
import json
import threading
import warnings
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import torch

from .. import _native
from .._config import ModelConfig, model_config_of, model_json
from .._device import Device
from .._errors import DeviceError
from .._model import Model
from ._streams import StreamOrder

Maybe: TypeAlias = torch.Tensor | None
_call_numbers = itertools.count()


@dataclass(frozen=True)
class Recipe:
    """All that a pass depends on, other than tensors. Operators carry it as text."""

    config: ModelConfig
    encoding_only: bool = False
    """Whether the model's one layer is a fixed identity matrix, so that the parameters are the encoding's alone."""
    backend: str = ""
    """The minidxnn device that computes for tensors on the CPU; empty for "cpu"."""

    def text(self) -> str:
        model = json.loads(model_json(self.config))
        return json.dumps({"model": model, "encoding_only": self.encoding_only, "backend": self.backend})

    def model(self) -> Model:
        """With the fixed layer, if there is one. Its other parameters have no meaning."""
        model = Model(self.config)
        if self.encoding_only:
            model.weights[0][:] = np.eye(self.config.outputs)
        return model


@functools.cache
def recipe_of(text: str) -> Recipe:
    fields = json.loads(text)
    return Recipe(model_config_of(json.dumps(fields.pop("model"))), **fields)


@functools.cache
def _shared_device(name: str, threads: int) -> Device:
    return Device(name, threads=threads)


class Engine:
    """One recipe on one device, with its working memory."""

    def __init__(self, recipe: str, device: torch.device) -> None:
        if device.type not in ("cpu", "cuda"):
            raise DeviceError(f"the module is on {device}, but runs only on cpu and cuda")
        parsed, on_gpu = recipe_of(recipe), device.type == "cuda"
        name, threads = (str(device), 0) if on_gpu else (parsed.backend or "cpu", torch.get_num_threads())
        model = parsed.model()
        opened = _shared_device(name, threads)._native
        self.native = _native.TensorNetwork(opened, model._native, parsed.encoding_only, on_gpu)
        self.recipe = recipe
        self.outputs = parsed.config.outputs
        self.fixed = model.weights[0].size if parsed.encoding_only else 0
        self.lock = threading.Lock()
        self.stream = StreamOrder(device.index if on_gpu else None).current


@functools.cache
def shared_engine(recipe: str, device: torch.device) -> Engine:
    """It lasts as long as the process, as a captured CUDA graph may hold the addresses of its memory."""
    return Engine(recipe, device)


class Call:
    """A forward pass and the passes that differentiate it. Tensors are on the engine's device, and of its types.

    Its first pass loads the parameters, since a tensor's version misses changes made through `.data`. A later one
    loads them again only if another call has come between, or they have moved.
    """

    __slots__ = ("_engine", "_number")

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._number = next(_call_numbers)

    @property
    def recipe(self) -> str:
        return self._engine.recipe

    def infer(self, inputs: torch.Tensor, parameters: torch.Tensor) -> torch.Tensor:
        engine, shape = self._engine, list(inputs.shape)
        shape[-1] = engine.outputs
        outputs = parameters.new_empty(*shape)  # Quicker than a slice of the shape, or a list as one argument.
        with engine.lock:
            engine.native.infer(self._number, engine.stream(), parameters.contiguous(), inputs.contiguous(), outputs)
        return outputs

    def backward(
        self,
        inputs: torch.Tensor,
        parameters: torch.Tensor,
        output_gradients: torch.Tensor,
        want_inputs: bool,
        want_parameters: bool,
    ) -> tuple[Maybe, Maybe]:
        """The gradients of the inputs and of the parameters, each if it is wanted."""
        engine, inputs, parameters = self._engine, inputs.contiguous(), parameters.contiguous()
        of_inputs = torch.empty_like(inputs) if want_inputs else None
        of_parameters = parameters.new_empty(engine.fixed + parameters.numel()) if want_parameters else None
        deltas = output_gradients.contiguous()
        with engine.lock:
            engine.native.backward(self._number, engine.stream(), parameters, inputs, deltas, of_inputs, of_parameters)
        return of_inputs, of_parameters[engine.fixed :] if engine.fixed and of_parameters is not None else of_parameters

    def double_backward(
        self,
        inputs: torch.Tensor,
        parameters: torch.Tensor,
        output_gradients: torch.Tensor,
        input_directions: Maybe,
        parameter_directions: Maybe,
        value_gradients: Maybe,
        want_inputs: bool,
        want_parameters: bool,
        want_outputs: bool,
    ) -> tuple[Maybe, Maybe, Maybe]:
        """The gradients of `backward`'s three tensors, given those of its two results as directions.

        `value_gradients` add an ordinary backward pass.
        """
        engine, fixed = self._engine, self._engine.fixed
        if parameters.is_cuda and parameter_directions is not None and parameter_directions.numel():
            tensors = inputs, parameters, output_gradients, input_directions, parameter_directions, value_gradients
            return _double_backward_on_cpu(engine.recipe, tensors, (want_inputs, want_parameters, want_outputs))
        of_inputs = inputs.new_empty(inputs.shape) if want_inputs else None
        of_parameters = parameters.new_empty(fixed + parameters.numel()) if want_parameters else None
        of_outputs = output_gradients.new_empty(output_gradients.shape) if want_outputs else None
        if fixed and parameter_directions is not None and parameter_directions.numel():
            parameter_directions = torch.nn.functional.pad(parameter_directions, (fixed, 0))
        given = parameters, inputs, output_gradients, input_directions, parameter_directions, value_gradients
        packed = [None if tensor is None else tensor.contiguous() for tensor in given]
        with engine.lock:
            engine.native.double_backward(self._number, engine.stream(), *packed, of_inputs, of_parameters, of_outputs)
        return of_inputs, None if of_parameters is None else of_parameters[fixed:], of_outputs


def _double_backward_on_cpu(recipe: str, tensors: tuple[Any, ...], wanted: tuple[bool, ...]) -> Any:
    """CUDA's kernels take directions for the inputs alone."""
    warnings.warn("minidxnn differentiates the parameters' gradient on the CPU, which is slow", stacklevel=1)
    arguments: Any = *(None if tensor is None else tensor.cpu() for tensor in tensors), *wanted
    results = Call(shared_engine(recipe, torch.device("cpu"))).double_backward(*arguments)
    return tuple(None if result is None else result.to(tensors[0].device) for result in results)
