"""Training on NumPy arrays."""

import threading
from dataclasses import dataclass
from typing import NoReturn

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arguments import AnyArray, PathLike, packed, require_instance, rows, samples, seed_of, whole
from ._config import Loss, ModelConfig, Optimizer, Schedule, training_json
from ._device import Device, opened
from ._errors import ArgumentError
from ._model import Model


@dataclass(frozen=True)
class TrainingStatus:
    steps: int
    skipped_steps: int
    """Steps that changed nothing, because the loss or a gradient was infinite or NaN."""
    loss: float
    """Of the latest batch, before its update."""


class Trainer:
    """Trains a copy of a model. The same batches give the same bytes on one kind of device, at any thread count.

    Arrays follow the rules of Network.
    """

    def __init__(
        self,
        model: Model,
        device: Device | str = "auto",
        *,
        loss: Loss | None = None,
        optimizer: Optimizer | None = None,
        schedule: Schedule | None = None,
    ) -> None:
        require_instance(model, Model)
        training = training_json(loss or Loss(), optimizer or Optimizer(), schedule or Schedule())
        device = opened(device)
        self._adopt(_native.Trainer(device._native, model._native, training), device, model.config)

    def _adopt(self, native: _native.Trainer, device: Device, config: ModelConfig) -> "Trainer":
        self.config = config
        self.device = device
        self._native = native
        self._lock = threading.Lock()
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError("a Trainer cannot be copied or pickled; use save_checkpoint and Trainer.resume")

    @classmethod
    def resume(cls, checkpoint: PathLike, device: Device | str = "auto") -> "Trainer":
        """Continues from a checkpoint, to the same bytes as an unbroken run."""
        device = opened(device)
        native = _native.Trainer.resume(device._native, checkpoint)
        return cls.__new__(cls)._adopt(native, device, Model._of(native.model()).config)

    def _pairs(self, inputs: ArrayLike, targets: ArrayLike) -> tuple[AnyArray, AnyArray]:
        given = samples("the inputs", inputs, self.config.inputs)
        return rows(given), rows(samples("the targets", targets, self.config.outputs, given.shape[:-1]))

    def step(self, inputs: ArrayLike, targets: ArrayLike) -> None:
        """Forward pass, loss, backward pass and update, on one batch. An empty batch does nothing."""
        sources, wanted = self._pairs(inputs, targets)
        with self._lock:
            self._native.step(packed(sources), packed(wanted))

    def fit(
        self, inputs: ArrayLike, targets: ArrayLike, *, steps: int, batch_size: int = 4096, seed: int = 0
    ) -> TrainingStatus:
        """Takes `steps` more steps, each on samples drawn at random, or on all if there are no more than `batch_size`.

        A draw depends on the seed and the step's number alone, so several calls equal one long one. Ctrl-C stops it
        between steps, and the trainer keeps what it has learnt.
        """
        sources, wanted = self._pairs(inputs, targets)
        batch_size, seed = whole("the batch's size", batch_size, 1), seed_of(seed)
        if len(sources) == 0:
            raise ArgumentError("there are no samples to fit")
        first = self.status().steps
        for number in range(first, first + whole("the number of steps", steps, 0)):
            if len(sources) <= batch_size:
                self.step(sources, wanted)
            else:
                drawn = np.random.default_rng([seed, number]).integers(len(sources), size=batch_size)
                self.step(sources[drawn], wanted[drawn])
        return self.status()

    def status(self) -> TrainingStatus:
        with self._lock:
            return TrainingStatus(*self._native.status())

    def model(self) -> Model:
        """A copy of the model as it now is."""
        with self._lock:
            return Model._of(self._native.model())

    def save_checkpoint(self, path: PathLike, *, force: bool = False) -> None:
        with self._lock:
            self._native.save_checkpoint(path, force)
