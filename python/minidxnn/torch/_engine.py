"""Runs a network on tensors, and makes that an operation of autograd.

A training step's kernels take tens of microseconds, so its time is this file's and PyTorch's own. Tensors therefore
cross as bare DLPack capsules, each pass is one call into the library, and nothing waits for the GPU.
"""

import functools
import threading
from collections.abc import Callable
from typing import Any

import torch
from torch.utils.dlpack import to_dlpack

from .. import _native
from .._config import ModelConfig
from .._device import Device
from .._errors import DeviceError
from .._model import Model


def _public_stream_handle(index: int) -> int:
    return int(torch.cuda.current_stream(index).cuda_stream)


# PyTorch's own compiled kernels use this shortcut, which builds no Stream object.
_stream_handle: Callable[[int], int] = getattr(torch._C, "_cuda_getCurrentRawStream", _public_stream_handle)


@functools.cache
def _shared_device(name: str, threads: int) -> Device:
    return Device(name, threads=threads)


class Engine:
    """One configuration on one device.

    Every forward pass loads its parameters, since a tensor's version misses changes made through `.data`. A backward
    pass loads them again only if another pass has come between.
    """

    def __init__(self, config: ModelConfig, device: torch.device) -> None:
        if device.type not in ("cpu", "cuda"):
            raise DeviceError(f"the module is on {device}, but runs only on cpu and cuda")
        threads = torch.get_num_threads() if device.type == "cpu" else 0
        self._native = _native.Network(_shared_device(str(device), threads)._native, Model(config)._native)
        self._outputs = config.outputs
        self._gpu = device.index if device.type == "cuda" else None
        self._lock = threading.Lock()
        self._loaded_by: object = None
        self._last_stream: Any = None
        self._last_handle = -1

    def _stream(self) -> int:
        """The current stream. Passes share working memory, so a new stream first waits for the last one."""
        if self._gpu is None:
            return 0
        handle = _stream_handle(self._gpu)
        # A stream that is being captured may not wait for another, and its graph will run on some other stream anyway.
        if handle != self._last_handle and not torch.cuda.is_current_stream_capturing():
            stream = torch.cuda.current_stream(self._gpu)
            if self._last_stream is not None:
                stream.wait_stream(self._last_stream)
            self._last_stream, self._last_handle = stream, handle
        return handle

    def infer(self, call: object, inputs: torch.Tensor, parameters: torch.Tensor) -> torch.Tensor:
        """`call` is any object that tells this call from others."""
        outputs = parameters.new_empty((*inputs.shape[:-1], self._outputs))
        with self._lock:
            self._loaded_by = call
            self._native.infer(to_dlpack(parameters), to_dlpack(inputs), to_dlpack(outputs), self._stream())
        return outputs

    def backward(
        self,
        call: object,
        inputs: torch.Tensor,
        parameters: torch.Tensor,
        output_gradients: torch.Tensor,
        wanted: tuple[bool, ...],
    ) -> tuple[torch.Tensor | None, torch.Tensor | None]:
        """The gradients of the inputs and of the parameters, each if it is wanted."""
        output_gradients = output_gradients.contiguous()
        of_inputs = torch.empty_like(inputs) if wanted[0] else None
        of_parameters = torch.empty_like(parameters) if wanted[1] else None
        with self._lock:
            loaded, self._loaded_by = self._loaded_by is call, call
            self._native.backward(
                None if loaded else to_dlpack(parameters),
                to_dlpack(inputs),
                to_dlpack(output_gradients),
                None if of_parameters is None else to_dlpack(of_parameters),
                None if of_inputs is None else to_dlpack(of_inputs),
                self._stream(),
            )
        return of_inputs, of_parameters


class Evaluate(torch.autograd.Function):
    """No activation is kept for the backward pass: computing them again is quicker than reading them from memory."""

    @staticmethod
    def forward(context: Any, inputs: torch.Tensor, parameters: torch.Tensor, engine: Engine) -> torch.Tensor:
        context.engine, context.call = engine, object()
        context.save_for_backward(inputs, parameters)
        return engine.infer(context.call, inputs, parameters)

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> Any:
        inputs, parameters = context.saved_tensors
        arguments = (context.call, inputs.contiguous(), parameters, gradients[0], context.needs_input_grad)
        if torch.is_grad_enabled():
            return *_Differentiate.apply(context.engine, *arguments), None
        return *context.engine.backward(*arguments), None


class _Differentiate(torch.autograd.Function):
    """The backward pass under create_graph=True.

    once_differentiable would not do: when the outputs' gradient is a constant, as in an eikonal loss, it passes the
    result off as a constant too, and the loss silently has no effect.
    """

    @staticmethod
    def forward(context: Any, engine: Engine, *arguments: Any) -> Any:
        return engine.backward(*arguments)

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> Any:
        raise NotImplementedError("minidxnn has no second derivatives; use finite differences, or to_sequential()")
