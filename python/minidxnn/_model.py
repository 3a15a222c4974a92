"""A configuration with its parameters."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arguments import Floats, PathLike, real_array, seed_of
from ._config import ModelConfig, model_config_of, model_json
from ._errors import ArgumentError
from ._export import Language, Layout, ShaderType, Weights, export_files


class Model:
    """A configuration and its float32 parameters: a plain value that belongs to no device.

    It takes a copy of `parameters`. Without them it gets random weights that suit the activations, the same on every
    platform for one `seed`. Biases start at zero, except those of sines.
    """

    def __init__(self, config: ModelConfig, parameters: ArrayLike | None = None, *, seed: int = 0) -> None:
        if parameters is None:
            self._adopt(_native.Model.random(model_json(config), seed_of(seed)))
            return
        values = real_array("the parameters", parameters)
        if values.ndim != 1:
            raise ArgumentError(f"the parameters have the shape {values.shape}, but must have one axis")
        self._adopt(_native.Model.of(model_json(config), np.require(values, np.float32, ["C", "A"])))

    def _adopt(self, native: _native.Model) -> "Model":
        self._native = native
        self._config = model_config_of(native.config())
        return self

    @classmethod
    def _of(cls, native: _native.Model) -> "Model":
        return cls.__new__(cls)._adopt(native)

    @classmethod
    def load(cls, path: PathLike) -> "Model":
        """Reads a .mdxn model, the model within a checkpoint, or a MiniDXNN .bin model."""
        return cls._of(_native.Model.load(path))

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Writes a .mdxn file, or MiniDXNN's format if the name ends in .bin. A failure leaves an old file whole."""
        self._native.save(path, force)

    def export(
        self,
        folder: PathLike,
        name: str,
        *,
        type: ShaderType = "auto",
        layout: Layout = "row-major",
        language: Language = "hlsl",
        weights: Weights = "auto",
        gradient: bool = False,
        force: bool = False,
    ) -> list[Path]:
        """Writes a shader that evaluates the model with one call, and its buffers. Returns the files.

        With `gradient`, a plain shader also has `differentiate_NAME`, for the input's gradient. HLSL always has that.
        """
        return export_files(self._native, folder, name, type, layout, language, weights, "dds", force, gradient)

    @property
    def config(self) -> ModelConfig:
        return self._config

    @property
    def parameters(self) -> Floats:
        """A writable view of each layer's weights and biases, then the encoding's table. Gradients have this order."""
        return self._native.parameters()

    @parameters.setter
    def parameters(self, values: Floats) -> None:
        self.parameters[:] = values

    @property
    def weights(self) -> tuple[Floats, ...]:
        """For each layer, a writable view with a row for each output and a column for each input."""
        return self._split()[0]

    @property
    def biases(self) -> tuple[Floats, ...]:
        """For each layer, a writable view, which is empty in a model without biases."""
        return self._split()[1]

    @property
    def encoding_parameters(self) -> Floats:
        """A writable view of a grid's table."""
        return self._split()[2]

    @encoding_parameters.setter
    def encoding_parameters(self, values: Floats) -> None:
        self.encoding_parameters[:] = values

    def _split(self) -> tuple[tuple[Floats, ...], tuple[Floats, ...], Floats]:
        weights, biases, rest = [], [], self.parameters
        for layer in range(len(self.config.hidden) + 1):
            rows, columns = self._native.layer_shape(layer)
            matrix, vector, rest = np.split(rest, [rows * columns, rows * (columns + self.config.bias)])
            weights.append(matrix.reshape(rows, columns))
            biases.append(vector)
        return tuple(weights), tuple(biases), rest

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Model):
            return NotImplemented
        return self.config == other.config and np.array_equal(self.parameters, other.parameters)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.config, self.parameters)

    def __repr__(self) -> str:
        return f"<minidxnn.Model of {self.parameters.size} parameters: {self.config}>"
