"""How tiny-cuda-nn arranges an encoding's columns and a network's matrices, with all their padding."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from .._config import Activation, ModelConfig
from .._encodings import (
    CompositeEncoding,
    ConstantEncoding,
    Encoding,
    EncodingPart,
    SphericalHarmonicsEncoding,
    StaggeredGridEncoding,
)

_ALIGNMENT = 16  # A network's inputs and outputs are padded to a multiple of this.
MAX_WIDTH, _MAX_PARTS = 256, 32  # The limits of a ModelConfig.


def _rounded_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


@dataclass(frozen=True)
class Run:
    """The columns of one encoding."""

    part: EncodingPart
    width: int

    @property
    def alignment(self) -> int:
        encoding = self.part.encoding
        return encoding.features if isinstance(encoding, StaggeredGridEncoding) else 1

    def runs(self) -> Iterator["Run"]:
        if self.width > 0:
            yield self

    def padded(self, extra: int) -> "Run | Group":
        """A grid pads with zeros and the others with ones, which spherical harmonics put first."""
        encoding = self.part.encoding
        if extra == 0:
            return self
        if isinstance(encoding, ConstantEncoding):
            return constant(self.width + extra, encoding.value)
        padding = constant(extra, 0.0 if isinstance(encoding, StaggeredGridEncoding) else 1.0)
        return Group((padding, self) if isinstance(encoding, SphericalHarmonicsEncoding) else (self, padding))


def constant(width: int, value: float) -> Run:
    return Run(EncodingPart(ConstantEncoding(width, value)), width)


@dataclass(frozen=True)
class Group:
    """Members side by side, or of one width and reduced column by column."""

    members: tuple["Run | Group", ...]
    reduction: Literal["sum", "prod"] | None = None

    @property
    def width(self) -> int:
        return self.members[0].width if self.reduction else sum(member.width for member in self.members)

    @property
    def alignment(self) -> int:
        return math.lcm(*(member.alignment for member in self.members))

    def runs(self) -> Iterator[Run]:
        for member in self.members:
            yield from member.runs()

    def padded(self, extra: int) -> "Group":
        first = 0 if self.reduction else len(self.members) - 1
        return replace(self, members=self.members[:first] + tuple(m.padded(extra) for m in self.members[first:]))


def aligned(columns: Run | Group, multiple: int, start: int = 0) -> Run | Group:
    """Padded so that, from the column `start` on, it ends at a multiple."""
    return columns.padded(-(start + columns.width) % multiple)


def side_by_side(members: list[Run | Group]) -> Group:
    """Each member pads so that the next starts at a multiple of its alignment."""
    placed: list[Run | Group] = []
    for member, following in zip(members, members[1:], strict=False):
        placed.append(aligned(member, following.alignment, sum(each.width for each in placed)))
    return Group((*placed, members[-1]))


def _reduces(columns: Run | Group) -> bool:
    return isinstance(columns, Group) and (columns.reduction is not None or any(map(_reduces, columns.members)))


@dataclass(frozen=True)
class Layers:
    hidden: tuple[int, ...]
    outputs: int
    """Without padding."""
    hidden_function: tuple[Activation, float | None]
    output_function: tuple[Activation, float | None]


@dataclass(frozen=True)
class Layout:
    """`params` is each matrix row by row, and then each run's table. There are no biases."""

    inputs: int
    columns: Run | Group
    layers: Layers | None = None

    def followed_by(self, layers: Layers) -> "Layout":
        return Layout(self.inputs, aligned(self.columns, math.lcm(_ALIGNMENT, self.columns.alignment)), layers)

    @property
    def outputs(self) -> int:
        return self.layers.outputs if self.layers else self.columns.width

    @property
    def widths(self) -> list[int]:
        """Of the columns, and of each layer's padded outputs."""
        later = [*self.layers.hidden, _rounded_up(self.layers.outputs, _ALIGNMENT)] if self.layers else []
        return [self.columns.width, *later]

    @property
    def shapes(self) -> list[tuple[int, int]]:
        return list(zip(self.widths[1:], self.widths, strict=False))

    def _encoding(self) -> Encoding | None:
        parts = [run.part for run in self.columns.runs()]
        whole = len(parts) == 1 and (parts[0].first_input, parts[0].inputs) == (0, self.inputs)
        return parts[0].encoding if whole else CompositeEncoding(parts)

    def model_config(self) -> ModelConfig | None:
        """The model that has the same parameters in the same order, if there is one."""
        if _reduces(self.columns) or max(self.inputs, *self.widths) > MAX_WIDTH:
            return None
        if not 0 < len(list(self.columns.runs())) <= _MAX_PARTS:
            return None
        config = ModelConfig(inputs=self.inputs, encoding=self._encoding(), outputs=self.widths[-1], bias=False)
        if self.layers is None:
            return config
        return replace(
            config,
            hidden=self.layers.hidden,
            hidden_activation=self.layers.hidden_function[0],
            hidden_parameter=self.layers.hidden_function[1],
            output_activation=self.layers.output_function[0],
            output_parameter=self.layers.output_function[1],
        )
