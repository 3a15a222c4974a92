"""The fused trainer, on tensors."""

from typing import Any

import torch

from .. import _native, _trainer
from .._arguments import AnyArray, PathLike
from .._config import ModelConfig
from .._device import Device
from .._errors import ArgumentError, DeviceError
from .._model import Model
from ._module import checked_samples
from ._streams import StreamOrder


class Trainer(_trainer.Trainer):
    """A minidxnn.Trainer whose `step` also takes CUDA tensors, which it reads in place on the current stream.

    Such a step does not wait for the GPU. `status`, `model` and `save_checkpoint` wait for the steps before them.
    """

    def _adopt(self, native: _native.Trainer, device: Device, config: ModelConfig) -> _trainer.Trainer:
        kind, _, index = device.info.name.partition(":")
        self._gpu = torch.device("cuda", int(index or 0)) if kind == "cuda" else None
        self._streams = StreamOrder(None if self._gpu is None else self._gpu.index)
        return super()._adopt(native, device, config)

    def _pairs(self, inputs: Any, targets: Any) -> tuple[AnyArray, AnyArray]:
        return super()._pairs(_as_array(inputs), _as_array(targets))

    def step(self, inputs: Any, targets: Any) -> None:
        if not (_is_on_gpu(inputs) or _is_on_gpu(targets)):
            if self._gpu is not None:  # A step on host arrays is queued on the default stream.
                with self._lock, torch.cuda.stream(torch.cuda.default_stream(self._gpu)):
                    self._streams.current()
            super().step(inputs, targets)
            return
        if self._gpu is None:
            raise ArgumentError(f"the batch is on a GPU, but the trainer is on {self.device.info.name}")
        inputs = _readable("the inputs", inputs, self.config.inputs, self._gpu)
        targets = _readable("the targets", targets, self.config.outputs, self._gpu)
        if inputs.shape[:-1] != targets.shape[:-1]:
            raise ArgumentError(
                f"the inputs have the shape {tuple(inputs.shape)}, but the targets {tuple(targets.shape)}"
            )
        if torch.cuda.is_current_stream_capturing():
            raise DeviceError("a trainer's step cannot be part of a CUDA graph, as its rates depend on its number")
        with self._lock:
            _native.step_on_gpu(self._native, self._streams.current(), inputs, targets)

    def status(self) -> _trainer.TrainingStatus:
        self._streams.finish()
        return super().status()

    def model(self) -> Model:
        self._streams.finish()
        return super().model()

    def save_checkpoint(self, path: PathLike, *, force: bool = False) -> None:
        self._streams.finish()
        super().save_checkpoint(path, force=force)


def _is_on_gpu(values: object) -> bool:
    return isinstance(values, torch.Tensor) and values.is_cuda


def _readable(what: str, values: Any, width: int, gpu: torch.device) -> torch.Tensor:
    """A small step is over sooner than a few of PyTorch's operators are called, so a tensor that fits meets none."""
    tensor = checked_samples(what, values if isinstance(values, torch.Tensor) else torch.as_tensor(values), width, gpu)
    return (tensor.resolve_neg() if tensor.is_neg() else tensor).contiguous()


def _as_array(values: Any) -> Any:
    if not isinstance(values, torch.Tensor):
        return values
    return (values.float() if values.dtype is torch.bfloat16 else values).numpy(force=True)
