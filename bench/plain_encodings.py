"""The sweep's encodings in plain PyTorch, as someone without a fused library would write them."""

import itertools
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import torch

import minidxnn as mdx

PRIMES = (1, 2654435761, 805459861)


def _positional(frequencies: int, x: torch.Tensor) -> torch.Tensor:
    angles = x[:, None, :] * (math.pi * 2.0 ** torch.arange(frequencies, dtype=x.dtype, device=x.device))[:, None]
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(1)


def _triangle_wave(frequencies: int, x: torch.Tensor) -> torch.Tensor:
    k = torch.arange(frequencies, device=x.device)
    phases = x[..., None] * 2.0 ** (k - 1) + k / 4
    return (4 * (phases - phases.floor() - 0.5).abs() - 1).flatten(1)


def _one_blob(bins: int, x: torch.Tensor) -> torch.Tensor:
    edges = torch.arange(bins + 1, device=x.device) - bins * x[..., None]
    u = torch.stack([edges - bins, edges, edges + bins]).clamp(-1, 1)
    below = (15 / 16 * u * (1 - u * u * (2 / 3 - u * u / 5))).sum(0)
    return (below[..., 1:] - below[..., :-1]).flatten(1)


def _harmonics(degree: int, direction: torch.Tensor) -> torch.Tensor:
    x, y, z = (2 * direction - 1).unbind(-1)
    columns = {}
    real, imaginary = torch.ones_like(x), torch.zeros_like(x)
    for m in range(degree):
        before, legendre = torch.zeros_like(z), torch.full_like(z, (-1) ** m * math.prod(range(1, 2 * m, 2)))
        for n in range(m, degree):
            scale = math.sqrt((2 if m else 1) * (2 * n + 1) / (4 * math.pi) / math.prod(range(n - m + 1, n + m + 1)))
            columns[n * (n + 1) - m] = scale * legendre * imaginary
            columns[n * (n + 1) + m] = scale * legendre * real
            before, legendre = legendre, ((2 * n + 1) * z * legendre - (n + m) * before) / (n - m + 1)
        real, imaginary = real * x - imaginary * y, real * y + imaginary * x
    return torch.stack([columns[index] for index in sorted(columns)], -1)


class _Grid(torch.nn.Module):
    """All levels and corners in one gather, so that a backward pass fills only one gradient of the table's size."""

    def __init__(self, resolutions: list[int], most_entries: int, features: int, inputs: int, values: Any) -> None:
        super().__init__()
        entries = [min(resolution**inputs, most_entries) for resolution in resolutions]
        self.table = torch.nn.Parameter(torch.tensor(values).reshape(sum(entries), features))
        self.inputs = inputs
        self.resolutions = torch.nn.Buffer(torch.tensor(resolutions))
        self.entries = torch.nn.Buffer(torch.tensor(entries))
        self.offsets = torch.nn.Buffer(torch.tensor([0, *itertools.accumulate(entries[:-1])]))
        self.hashed = torch.nn.Buffer(torch.tensor([resolution**inputs > most_entries for resolution in resolutions]))

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        position = x[:, :, None] * (self.resolutions - 1)  # [sample, input, level]
        cell = torch.minimum(position.long(), self.resolutions - 2)
        fraction = position - cell
        indices, weights = [], []
        for corner in itertools.product((0, 1), repeat=self.inputs):
            dense, mixed, weight = torch.zeros_like(cell[:, 0]), torch.zeros_like(cell[:, 0]), 1.0
            for axis, step in enumerate(corner):
                dense = dense + (cell[:, axis] + step) * self.resolutions**axis
                mixed = mixed ^ (cell[:, axis] + step) * PRIMES[axis]
                weight = weight * (fraction[:, axis] if step else 1 - fraction[:, axis])
            indices.append(torch.where(self.hashed, mixed & self.entries - 1, dense) + self.offsets)
            weights.append(torch.as_tensor(weight))
        index = torch.stack(indices)
        features = self.table.index_select(0, index.flatten()).view(*index.shape, -1)
        return (torch.stack(weights)[..., None] * features).sum(0).flatten(1)


class PlainEncoding(torch.nn.Module):
    """A model's encoding, with its parameters. A composite has at most one grid."""

    def __init__(self, model: mdx.Model) -> None:
        super().__init__()
        encoding = model.config.encoding
        whole = [mdx.EncodingPart(encoding, inputs=model.config.inputs)]
        self.parts = list(encoding.parts) if isinstance(encoding, mdx.CompositeEncoding) else whole
        self.functions = [self._function(part, model.encoding_parameters) for part in self.parts]

    def _function(self, part: mdx.EncodingPart, values: Any) -> Callable[[torch.Tensor], torch.Tensor]:
        match part.encoding:
            case mdx.PositionalEncoding(frequencies=frequencies):
                return partial(_positional, frequencies)
            case mdx.TriangleWaveEncoding(frequencies=frequencies):
                return partial(_triangle_wave, frequencies)
            case mdx.OneBlobEncoding(bins=bins):
                return partial(_one_blob, bins)
            case mdx.SphericalHarmonicsEncoding(degree=degree):
                return partial(_harmonics, degree)
            case mdx.DenseGridEncoding() as dense:
                self.grid = _Grid([dense.resolution], 1 << 31, dense.features, part.inputs, values)
            case mdx.HashGridEncoding() as grid:
                sides = [math.ceil(grid.base_resolution * grid.level_scale**level) for level in range(grid.levels)]
                self.grid = _Grid(sides, 1 << grid.log2_entries, grid.features, part.inputs, values)
            case _:
                raise ValueError(f"the sweep has no plain form of {part.encoding}")
        return self.grid

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        runs = [x[:, part.first_input : part.first_input + part.inputs] for part in self.parts]
        return torch.cat([function(run) for function, run in zip(self.functions, runs, strict=True)], -1)
