"""The encodings, which turn a model's inputs into the columns that its first layer reads: at most 256 of them."""

import dataclasses
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from ._errors import ArgumentError
from ._fields import Config, fields_of

Edge: TypeAlias = Literal["clamp", "wrap"]
Interpolation: TypeAlias = Literal["linear", "smoothstep", "nearest"]
GridStorage: TypeAlias = Literal["hashed", "dense", "tiled"]


@dataclass(frozen=True)
class IdentityEncoding(Config):
    """scale x + offset, for each input x."""

    scale: float = 1.0
    offset: float = 0.0


@dataclass(frozen=True)
class ConstantEncoding(Config):
    """Columns that always hold one value. In a composite it pads, or stands in for the first layer's biases."""

    columns: int = 1
    value: float = 1.0


@dataclass(frozen=True)
class PositionalEncoding(Config):
    """sin(2^k pi x), cos(2^k pi x), for k = 0 .. frequencies - 1 and each input x. `order` names the outer loop."""

    frequencies: int = 4
    order: Literal["by_frequency", "by_input"] = "by_frequency"


@dataclass(frozen=True)
class TriangleWaveEncoding(Config):
    """For each input x, and within that for k = 0 .. frequencies - 1: 4 |frac(2^(k-1) x + k / 4) - 1/2| - 1."""

    frequencies: int = 12


@dataclass(frozen=True)
class OneBlobEncoding(Config):
    """For each input, how much of a bump around it falls into each of `bins` parts of [0, 1], whose ends are joined."""

    bins: int = 16


@dataclass(frozen=True)
class SphericalHarmonicsEncoding(Config):
    """The first degree^2 real spherical harmonics of a unit vector d, which is given as three inputs (d + 1) / 2."""

    degree: int = 4


@dataclass(frozen=True, kw_only=True)
class DenseGridEncoding(Config):
    """Trained features at the vertices of a grid over 1 to 4 inputs in [0, 1]."""

    resolution: int = 64
    features: int = 8
    edge: Edge = "clamp"
    interpolation: Interpolation = "linear"


@dataclass(frozen=True, kw_only=True)
class HashGridEncoding(Config):
    """Grids of rising resolution over 1 to 4 inputs in [0, 1]. Those too large for their table are hashed into it."""

    levels: int = 16
    features: int = 2
    log2_entries: int = 15
    base_resolution: int = 16
    level_scale: float = 1.5
    edge: Edge = "clamp"
    interpolation: Interpolation = "linear"


@dataclass(frozen=True, kw_only=True)
class StaggeredGridEncoding(Config):
    """tiny-cuda-nn's grids over 1 to 4 inputs: shifted by half a cell, and with no edge."""

    levels: int = 16
    features: int = 2
    log2_entries: int = 19
    base_resolution: int = 16
    level_scale: float = 2.0
    storage: GridStorage = "hashed"
    interpolation: Interpolation = "linear"


@dataclass(frozen=True)
class EncodingPart(Config):
    """An encoding of a run of the model's inputs. A ConstantEncoding needs none."""

    encoding: "Encoding | None"
    _: dataclasses.KW_ONLY
    first_input: int = 0
    inputs: int = 0


@dataclass(frozen=True)
class CompositeEncoding(Config):
    """1 to 32 encodings side by side, none of them a composite. Their runs may overlap, and may leave inputs out."""

    parts: Sequence[EncodingPart]


@dataclass(frozen=True)
class _StoredEncoding(Config):
    """An encoding that a file may hold but Python cannot configure: the texture codec's. It is kept as it came."""

    json: str


Encoding: TypeAlias = (
    IdentityEncoding
    | ConstantEncoding
    | PositionalEncoding
    | TriangleWaveEncoding
    | OneBlobEncoding
    | SphericalHarmonicsEncoding
    | DenseGridEncoding
    | HashGridEncoding
    | StaggeredGridEncoding
    | CompositeEncoding
    | _StoredEncoding
)
_KINDS: dict[str, type[Any]] = {
    "identity": IdentityEncoding,
    "constant": ConstantEncoding,
    "positional": PositionalEncoding,
    "triangle_wave": TriangleWaveEncoding,
    "one_blob": OneBlobEncoding,
    "spherical_harmonics": SphericalHarmonicsEncoding,
    "dense_grid": DenseGridEncoding,
    "hash_grid": HashGridEncoding,
    "staggered_grid": StaggeredGridEncoding,
    "composite": CompositeEncoding,
}


def _part_fields(part: EncodingPart) -> dict[str, Any]:
    return {**fields_of(part, EncodingPart, "encoding"), "encoding": encoding_fields(part.encoding)}


def encoding_fields(encoding: Encoding | None) -> Any:
    if encoding is None:
        return {"kind": "none"}
    if isinstance(encoding, _StoredEncoding):
        return json.loads(encoding.json)
    if isinstance(encoding, CompositeEncoding):
        return {"kind": "composite", "parts": [_part_fields(part) for part in encoding.parts]}
    for kind, candidate in _KINDS.items():
        if isinstance(encoding, candidate):
            return {"kind": kind, **fields_of(encoding, candidate)}
    names = ", ".join(candidate.__name__ for candidate in _KINDS.values())
    raise ArgumentError(f"the encoding is {encoding!r}, but must be None or an instance of {names}")


def encoding_of(stored: dict[str, Any]) -> Encoding | None:
    fields = dict(stored)
    kind = fields.pop("kind")
    if kind == "composite":
        parts = [EncodingPart(**{**part, "encoding": encoding_of(part["encoding"])}) for part in fields["parts"]]
        return CompositeEncoding(parts)
    if kind in _KINDS:
        return _KINDS[kind](**fields)
    return None if kind == "none" else _StoredEncoding(json.dumps(stored))
