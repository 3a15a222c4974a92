"""Reads tiny-cuda-nn's JSON configurations, with its defaults. As there, a key that is not read is ignored."""

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NoReturn, TypeVar

import numpy as np

from .._arguments import whole
from .._config import Activation
from .._encodings import (
    Encoding,
    EncodingPart,
    GridStorage,
    IdentityEncoding,
    Interpolation,
    OneBlobEncoding,
    PositionalEncoding,
    SphericalHarmonicsEncoding,
    StaggeredGridEncoding,
    TriangleWaveEncoding,
)
from .._errors import ArgumentError
from ._layout import MAX_WIDTH, Group, Layers, Layout, Run, aligned, constant, side_by_side

_Choice = TypeVar("_Choice")

_ACTIVATIONS: dict[str, tuple[Activation, float | None]] = {
    "None": ("identity", None),
    "ReLU": ("relu", None),
    "LeakyReLU": ("leaky_relu", None),
    "SiLU": ("silu", None),
    "Exponential": ("exp", None),
    "Sine": ("sine", None),
    "Sigmoid": ("sigmoid", None),
    "Tanh": ("tanh", None),
    "Softplus": ("softplus", 10.0),
    "Squareplus": ("squareplus", 10.0),
}
_STORAGES: dict[str, GridStorage] = {"Hash": "hashed", "Dense": "dense", "Tiled": "tiled"}
_INTERPOLATIONS: dict[str, Interpolation] = {"Linear": "linear", "Smoothstep": "smoothstep", "Nearest": "nearest"}
_REDUCTIONS: dict[str, Literal["sum", "prod"] | None] = {"Concatenation": None, "Sum": "sum", "Product": "prod"}
_GRIDS = {"Grid": "Hash", "HashGrid": "Hash", "DenseGrid": "Dense", "TiledGrid": "Tiled"}  # And their default type.
_INPUT_BY_INPUT = ["Frequency", "TriangleWave", "OneBlob"]  # So a wide one is several narrow ones side by side.
_ENCODINGS = ["Identity", *_INPUT_BY_INPUT, "SphericalHarmonics", *_GRIDS]
_ENCODINGS += ["Composite", "Empty", "NRC", "OneBlobFrequency"]


class _Options:
    def __init__(self, what: str, options: Mapping[str, Any]) -> None:
        if not isinstance(options, Mapping):
            raise ArgumentError(f"the {what} configuration is {options!r}, but must be a dict")
        self._what = what
        self.given = options

    def refuse(self, name: str, value: object, remedy: str) -> NoReturn:
        raise ArgumentError(f'minidxnn lacks the {self._what} option "{name}": {value!r}; {remedy}')

    def number(self, name: str, default: float) -> float:
        value = self.given.get(name, default)
        if not isinstance(value, numbers.Real) or not math.isfinite(value):
            raise ArgumentError(f'"{name}" is {value!r}, but must be a finite number')
        return float(value)

    def count(self, name: str, default: int, lowest: int = 1, highest: int = 2**31 - 1) -> int:
        """tiny-cuda-nn drops a fraction."""
        return whole(f'"{name}"', int(self.number(name, default)), lowest, highest)

    def one_of(self, name: str, default: str, choices: Sequence[str]) -> str:
        """A name, whose case does not matter."""
        value = self.given.get(name, default)
        for candidate in choices:
            if str(value).lower() == candidate.lower():
                return candidate
        self.refuse(name, value, f"it has {', '.join(choices)}")

    def meaning(self, name: str, default: str, choices: dict[str, _Choice]) -> _Choice:
        return choices[self.one_of(name, default, list(choices))]


def _frequencies(options: _Options) -> int:
    return options.count("n_frequencies", 12, highest=24)


def _levels(options: _Options, features: int) -> int:
    for name in ("n_features", "n_grid_features"):
        if name in options.given:
            if "n_levels" in options.given:
                raise ArgumentError(f'"{name}" and "n_levels" determine each other; give one of them')
            levels, rest = divmod(options.count(name, 0), features)
            if rest:
                raise ArgumentError(f'"{name}" is {options.given[name]}, but must be a multiple of {features}')
            return levels
    return options.count("n_levels", 16)


def _scale_up_to_256(base: int, levels: int) -> float:
    """Rounded to float32 at each step, as there, since the last bit can decide a level's size."""
    logarithm = np.float32(math.log(np.float32(256 / base)))
    return float(np.float32(math.exp(logarithm / np.float32(max(levels - 1, 1)))))


def _grid(options: _Options, otype: str) -> StaggeredGridEncoding:
    """Under "stochastic_interpolation" tiny-cuda-nn estimates the table's gradient. Ours is always exact."""
    options.one_of("hash", "CoherentPrime", ["CoherentPrime"])
    if options.given.get("fixed_point_pos"):
        options.refuse("fixed_point_pos", True, "positions are float32")
    storage = options.meaning("type", _GRIDS[otype], _STORAGES)
    features, base = options.count("n_features_per_level", 2), options.count("base_resolution", 16)
    levels = _levels(options, features)
    return StaggeredGridEncoding(
        levels=levels,
        features=features,
        log2_entries=options.count("log2_hashmap_size", 19) if storage == "hashed" else 19,
        base_resolution=base,
        level_scale=options.number("per_level_scale", _scale_up_to_256(base, levels) if storage == "dense" else 2),
        storage=storage,
        interpolation=options.meaning("interpolation", "Linear", _INTERPOLATIONS),
    )


def _simple(options: _Options, otype: str, inputs: int) -> tuple[Encoding | None, int]:
    """The encoding, and the number of its columns."""
    if otype == "Identity":
        identity = IdentityEncoding(options.number("scale", 1), options.number("offset", 0))
        return None if identity == IdentityEncoding() else identity, inputs
    if otype == "Frequency":
        frequencies = _frequencies(options)
        return PositionalEncoding(frequencies, "by_input"), 2 * frequencies * inputs
    if otype == "TriangleWave":
        frequencies = _frequencies(options)
        return TriangleWaveEncoding(frequencies), frequencies * inputs
    if otype == "OneBlob":
        bins = options.count("n_bins", 16)
        return OneBlobEncoding(bins), bins * inputs
    if otype == "SphericalHarmonics":
        degree = options.count("degree", 4)
        return SphericalHarmonicsEncoding(degree), degree**2
    grid = _grid(options, otype)
    return grid, grid.levels * grid.features


def _members(nested: list[_Options], first: int, inputs: int) -> list[Run | Group]:
    """Each takes the inputs after the last one's. One that does not say how many takes all that are left over."""
    counts = [each.count("n_dims_to_encode", 0, lowest=0) for each in nested]
    open_ended = [place for place, each in enumerate(nested) if "n_dims_to_encode" not in each.given]
    if len(open_ended) > (0 if any("dims_to_encode_begin" in each.given for each in nested) else 1):
        raise ArgumentError('one nested encoding may lack "n_dims_to_encode", and none beside "dims_to_encode_begin"')
    for place in open_ended:
        counts[place] = max(inputs - sum(counts), 0)
    members, end = [], 0
    for each, count in zip(nested, counts, strict=True):
        begin = each.count("dims_to_encode_begin", end, lowest=0)
        end = begin + count
        if end > inputs:
            raise ArgumentError(f"a nested encoding reads the inputs {begin} to {end - 1}, but there are {inputs}")
        if count > 0:
            member = _columns(each, first + begin, count)
            members.append(aligned(member, member.alignment))
    return members


def _composite(options: _Options, first: int, inputs: int) -> Group:
    nested = options.given.get("nested")
    if not isinstance(nested, Sequence) or isinstance(nested, str):
        raise ArgumentError(f'"nested" is {nested!r}, but must be a list of encodings')
    members = _members([_Options("encoding", each) for each in nested], first, inputs)
    if not members:
        raise ArgumentError('no encoding in "nested" has any inputs')
    reduction = options.meaning("reduction", "Concatenation", _REDUCTIONS)
    if reduction is None:
        return side_by_side(members)
    members = [aligned(member, Group(tuple(members)).alignment) for member in members]
    if len(widths := {member.width for member in members}) > 1:
        raise ArgumentError(f"the nested encodings have {sorted(widths)} outputs, but a reduction needs one number")
    return Group(tuple(members), reduction)


def _columns(options: _Options, first: int, inputs: int) -> Run | Group:
    otype = options.one_of("otype", "OneBlob", _ENCODINGS)
    if otype == "Empty":
        return constant(0, 1.0)
    if otype == "Composite":
        return _composite(options, first, inputs)
    if otype in ("NRC", "OneBlobFrequency"):
        nested = [
            {"otype": "TriangleWave", "n_dims_to_encode": 3, "n_frequencies": _frequencies(options)},
            {"otype": "OneBlob", "n_dims_to_encode": 5, "n_bins": options.count("n_bins", 4)},
            {"otype": "Identity"},
        ]
        return _composite(_Options("encoding", {"nested": nested}), first, inputs)
    encoding, width = _simple(options, otype, inputs)
    if width <= MAX_WIDTH or otype == "Identity":
        return Run(EncodingPart(encoding, first_input=first, inputs=inputs), width)
    each, end = width // inputs, first + inputs
    if otype not in _INPUT_BY_INPUT or each > MAX_WIDTH:
        raise ArgumentError(f"the {otype} encoding gives {width} values, but minidxnn's limit is {MAX_WIDTH}")
    step = MAX_WIDTH // each
    return Group(tuple(_columns(options, start, min(step, end - start)) for start in range(first, end, step)))


def encoding_layout(inputs: int, json: Mapping[str, Any]) -> Layout:
    inputs = whole("n_input_dims", inputs, 1)
    return Layout(inputs, _columns(_Options("encoding", json), 0, inputs))


def layers_of(outputs: int, json: Mapping[str, Any]) -> Layers:
    options = _Options("network", json)
    options.one_of("otype", "MLP", ["MLP", "FullyFusedMLP", "CutlassMLP", "MegakernelMLP"])
    return Layers(
        hidden=(options.count("n_neurons", 128),) * options.count("n_hidden_layers", 5, lowest=0, highest=255),
        outputs=whole("n_output_dims", outputs, 1),
        hidden_function=options.meaning("activation", "ReLU", _ACTIVATIONS),
        output_function=options.meaning("output_activation", "None", _ACTIVATIONS),
    )
