"""Runs what no single model can hold, a reduction or a layer wider than 256, as encodings and PyTorch's own layers."""

from collections.abc import Iterator

import torch

from .._config import ModelConfig
from .._encodings import ConstantEncoding, IdentityEncoding
from .._model import Model
from ..torch._autograd import evaluate
from ..torch._engine import Recipe
from ..torch._sequential import activation_modules
from ._layout import Group, Layout, Run


def _config_of(run: Run) -> ModelConfig:
    return ModelConfig(inputs=run.part.inputs, encoding=run.part.encoding, outputs=run.width, bias=False)


def _is_arithmetic(run: Run) -> bool:
    return run.part.encoding is None or isinstance(run.part.encoding, ConstantEncoding | IdentityEncoding)


def table_sizes(layout: Layout) -> list[int]:
    """For each run. This also has the library check its limits."""
    return [0 if _is_arithmetic(r) else Model(_config_of(r)).encoding_parameters.size for r in layout.columns.runs()]


class Unfused:
    def __init__(self, layout: Layout, tables: list[int]) -> None:
        self._columns, self._shapes = layout.columns, layout.shapes
        self._sizes = [rows * columns for rows, columns in self._shapes] + tables
        self._recipes = ["" if _is_arithmetic(r) else Recipe(_config_of(r), True).text() for r in layout.columns.runs()]
        self._activations = []
        if layers := layout.layers:
            functions = [layers.hidden_function] * len(layers.hidden) + [layers.output_function]
            self._activations = [activation_modules(*function) for function in functions]

    def __call__(self, inputs: torch.Tensor, parameters: torch.Tensor) -> torch.Tensor:
        """The padded outputs. Both tensors are float32."""
        pieces = parameters.split(self._sizes) if self._sizes else ()
        tables = zip(pieces[len(self._shapes) :], self._recipes, strict=True)
        values = _encoded(self._columns, inputs, iter(list(tables)))
        for matrix, shape, activations in zip(
            pieces[: len(self._shapes)], self._shapes, self._activations, strict=True
        ):
            values = torch.nn.functional.linear(values, matrix.view(shape))
            for activation in activations:
                values = activation(values)
        # DistributedDataParallel waits for a gradient of empty parameters too.
        return values if parameters.numel() else values + parameters.sum()


def _encoded(columns: Run | Group, inputs: torch.Tensor, tables: Iterator[tuple[torch.Tensor, str]]) -> torch.Tensor:
    if isinstance(columns, Group):
        members = [_encoded(member, inputs, tables) for member in columns.members]
        return getattr(torch.stack(members), columns.reduction)(0) if columns.reduction else torch.cat(members, -1)
    if columns.width == 0:
        return inputs[..., :0]
    (table, recipe), part = next(tables), columns.part
    if isinstance(part.encoding, ConstantEncoding):
        return inputs.new_full((*inputs.shape[:-1], columns.width), part.encoding.value)
    read = inputs[..., part.first_input : part.first_input + part.inputs]
    if isinstance(part.encoding, IdentityEncoding):
        return read * part.encoding.scale + part.encoding.offset
    return read if part.encoding is None else evaluate(read, table, recipe)
