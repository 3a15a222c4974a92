"""Inference and gradients on NumPy arrays."""

import threading
from collections.abc import Iterator
from typing import NoReturn

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arguments import ENGINE_TYPES, AnyArray, Floats, packed, require_instance, rows, samples
from ._device import Device, opened
from ._errors import ArgumentError
from ._model import Model

# A batch goes to the device in parts, so that Python can answer Ctrl-C between them and a converted copy stays small.
# This many multiply-adds take one core well under a second.
_PART_MULTIPLY_ADDS = 2**31
_PART_SAMPLES = 2**18


class Network:
    """A copy of a model, made ready to run on a device. Threads may share it, and then take turns.

    An array's last axis holds one sample; the axes before it are the batch. Contiguous float32 and float16 arrays are
    read in place, and any other real array is converted.
    """

    def __init__(self, model: Model, device: Device | str = "auto") -> None:
        require_instance(model, Model)
        self.config = model.config
        self.device = opened(device)
        self._native = _native.Network(self.device._native, model._native)
        self._lock = threading.Lock()
        self._parameter_count = model.parameters.size
        self._part = min(_PART_SAMPLES, _PART_MULTIPLY_ADDS // sum(matrix.size for matrix in model.weights))

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Network cannot be copied or pickled; pass its Model instead")

    def _parts(self, batch: int) -> Iterator[slice]:
        return (slice(first, first + self._part) for first in range(0, batch, self._part))

    def infer(self, inputs: ArrayLike, *, out: AnyArray | None = None) -> AnyArray:
        """The outputs: a new float32 array, or `out`, which must be contiguous and of float32 or float16."""
        given = samples("the inputs", inputs, self.config.inputs)
        if out is None:
            out = np.empty((*given.shape[:-1], self.config.outputs), np.float32)
        elif not (isinstance(out, np.ndarray) and out.dtype in ENGINE_TYPES and out.flags.carray):
            raise ArgumentError("out must be a writable, C-contiguous NumPy array of float32 or float16")
        elif np.may_share_memory(out, given):
            raise ArgumentError("out overlaps the inputs")
        sources, results = rows(given), rows(samples("the outputs", out, self.config.outputs, given.shape[:-1]))
        for part in self._parts(len(sources)):
            with self._lock:
                self._native.infer(packed(sources[part]), results[part])
        return out

    def backward(self, inputs: ArrayLike, output_gradients: ArrayLike) -> tuple[Floats, Floats]:
        """Given dL/d(outputs), returns dL/d(parameters), summed over the batch, and dL/d(inputs)."""
        given = samples("the inputs", inputs, self.config.inputs)
        deltas = rows(samples("the output gradients", output_gradients, self.config.outputs, given.shape[:-1]))
        sources = rows(given)
        total = np.zeros(self._parameter_count, np.float32)
        of_part = np.empty_like(total)
        of_inputs = np.empty(sources.shape, np.float32)
        for part in self._parts(len(sources)):
            with self._lock:
                self._native.backward(packed(sources[part]), packed(deltas[part]), of_part, of_inputs[part])
            total += of_part
        return total, of_inputs.reshape(given.shape)
