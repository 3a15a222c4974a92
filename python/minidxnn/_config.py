"""Configurations of models and of training. They reach the library as the JSON that .mdxn files store."""

import dataclasses
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_origin

import numpy as np

from ._arguments import choice, require_instance
from ._errors import ArgumentError

Activation: TypeAlias = Literal[
    "identity", "relu", "leaky_relu", "sigmoid", "tanh", "sine", "softplus", "exp", "silu", "gelu", "cubic_gelu"
]
Edge: TypeAlias = Literal["clamp", "wrap"]


class _Config:
    """Checks the fields that are names, and makes tuples of lists so that configurations compare and hash."""

    def __post_init__(self: Any) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if get_origin(field.type) is Literal:
                choice(field.name, value, field.type)
            elif get_origin(field.type) is Sequence:
                if not np.iterable(value):
                    raise ArgumentError(f"{field.name} is {value!r}, but must be a list")
                object.__setattr__(self, field.name, tuple(value))


@dataclass(frozen=True)
class PositionalEncoding(_Config):
    """For k = 0 .. frequencies - 1, and within that for each input x: sin(2^k pi x), cos(2^k pi x)."""

    frequencies: int = 4


@dataclass(frozen=True, kw_only=True)
class DenseGridEncoding(_Config):
    """Trained features at the vertices of a grid over 1 to 3 inputs in [0, 1], blended linearly."""

    resolution: int = 64
    features: int = 8
    edge: Edge = "clamp"


@dataclass(frozen=True, kw_only=True)
class HashGridEncoding(_Config):
    """Grids of rising resolution over 1 to 3 inputs in [0, 1]. Those too large for their table are hashed into it."""

    levels: int = 16
    features: int = 2
    log2_entries: int = 15
    base_resolution: int = 16
    level_scale: float = 1.5
    edge: Edge = "clamp"


@dataclass(frozen=True)
class _StoredEncoding(_Config):
    """An encoding that a file may hold but Python cannot configure: the texture codec's. It is kept as it came."""

    json: str


Encoding: TypeAlias = PositionalEncoding | DenseGridEncoding | HashGridEncoding | _StoredEncoding
_ENCODINGS: dict[str, type[Any]] = {
    "positional": PositionalEncoding,
    "dense_grid": DenseGridEncoding,
    "hash_grid": HashGridEncoding,
}


@dataclass(frozen=True, kw_only=True)
class ModelConfig(_Config):
    """An encoding followed by fully connected layers, each with 1 to 256 inputs and outputs."""

    inputs: int
    encoding: Encoding | None = None
    hidden: Sequence[int] = ()
    outputs: int
    hidden_activation: Activation = "relu"
    output_activation: Activation = "identity"
    hidden_frequency: float = 1.0
    """Read by the sine activation alone, which is sin(frequency z)."""
    output_frequency: float = 1.0
    bias: bool = True


@dataclass(frozen=True)
class Loss(_Config):
    """The mean over samples and outputs of a function of the error."""

    kind: Literal["l2", "l1", "relative_l2", "huber"] = "l2"
    _: dataclasses.KW_ONLY
    epsilon: float = 0.01
    """relative_l2 divides by output^2 + epsilon."""
    delta: float = 1.0
    """Where huber turns from quadratic to linear."""
    weights: Sequence[float] = ()
    """A factor for each output; empty means 1 for all."""


@dataclass(frozen=True)
class Optimizer(_Config):
    kind: Literal["sgd", "adam", "lion"] = "adam"
    _: dataclasses.KW_ONLY
    learning_rate: float = 1e-3
    beta1: float = 0.9
    beta2: float = 0.99
    epsilon: float = 1e-8
    weight_decay: float = 0.0
    """Decoupled, as in AdamW."""
    encoding_rate_factor: float = 1.0
    """The encoding's parameters learn at this multiple of the rate."""
    sparse_encoding: bool = False
    """Whether an encoding parameter whose gradient is zero keeps its value and moments in that step."""


@dataclass(frozen=True)
class Schedule(_Config):
    """A factor on the learning rate: up to 1 over `warmup_steps`, and down to `final_factor` at `total_steps`."""

    kind: Literal["constant", "linear", "cosine", "exponential"] = "constant"
    _: dataclasses.KW_ONLY
    warmup_steps: int = 0
    total_steps: int = 0
    final_factor: float = 0.0


def _plain(name: str, value: Any) -> Any:
    """A field's value in the types of JSON."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, tuple):
        return [_plain(name, element) for element in value]
    if not isinstance(value, str | int | float) or (isinstance(value, float) and not math.isfinite(value)):
        raise ArgumentError(f"{name} is {value!r}, but must be a finite number")
    return value


def _fields(config: Any, expected: type) -> dict[str, Any]:
    require_instance(config, expected)
    return {name: _plain(name, value) for name, value in vars(config).items() if name != "encoding"}


def _encoding_fields(encoding: Encoding | None) -> Any:
    if encoding is None:
        return {"kind": "none"}
    if isinstance(encoding, _StoredEncoding):
        return json.loads(encoding.json)
    for kind, candidate in _ENCODINGS.items():
        if isinstance(encoding, candidate):
            return {"kind": kind, **_fields(encoding, candidate)}
    names = ", ".join(candidate.__name__ for candidate in _ENCODINGS.values())
    raise ArgumentError(f"the encoding is {encoding!r}, but must be None or an instance of {names}")


def model_json(config: ModelConfig) -> str:
    return json.dumps({**_fields(config, ModelConfig), "encoding": _encoding_fields(config.encoding)})


def model_config_of(text: str) -> ModelConfig:
    fields = json.loads(text)
    stored = fields.pop("encoding")
    if stored["kind"] in _ENCODINGS:
        fields["encoding"] = _ENCODINGS[stored.pop("kind")](**stored)
    elif stored["kind"] != "none":
        fields["encoding"] = _StoredEncoding(json.dumps(stored))
    return ModelConfig(**fields)


def training_json(loss: Loss, optimizer: Optimizer, schedule: Schedule) -> str:
    return json.dumps(
        {
            "loss": _fields(loss, Loss),
            "optimizer": _fields(optimizer, Optimizer),
            "schedule": _fields(schedule, Schedule),
            # These two concern the texture codec alone.
            "quantization": {"noise": 1, "settle_start": 0, "settle_end": 0},
            "seed": 0,
        }
    )
