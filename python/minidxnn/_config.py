"""Configurations of models and of training. They reach the library as the JSON that .mdxn files store."""

import dataclasses
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from ._encodings import (  # noqa: F401  Pickles of 0.1.0 look for the classes here.
    DenseGridEncoding,
    Encoding,
    HashGridEncoding,
    PositionalEncoding,
    _StoredEncoding,
    encoding_fields,
    encoding_of,
)
from ._fields import Config, fields_of

Activation: TypeAlias = Literal[
    "identity",
    "relu",
    "leaky_relu",
    "sigmoid",
    "tanh",
    "sine",
    "softplus",
    "exp",
    "silu",
    "gelu",
    "cubic_gelu",
    "exact_gelu",
    "elu",
    "squareplus",
]


@dataclass(frozen=True, kw_only=True)
class ModelConfig(Config):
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
    hidden_parameter: float | None = None
    """The slope of leaky_relu (0.01 if None), the sharpness of softplus or squareplus (1), or the alpha of elu (1)."""
    output_parameter: float | None = None
    hidden_frequencies: Sequence[float] = ()
    """Empty, or a sine's frequency for each hidden layer, in place of `hidden_frequency`."""
    skip_layer: int = 0
    """Unless 0, this hidden layer reads the outputs of the one before it, and then the encoded inputs."""


@dataclass(frozen=True)
class Loss(Config):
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
class Optimizer(Config):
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
class Schedule(Config):
    """A factor on the learning rate: up to 1 over `warmup_steps`, and down to `final_factor` at `total_steps`."""

    kind: Literal["constant", "linear", "cosine", "exponential"] = "constant"
    _: dataclasses.KW_ONLY
    warmup_steps: int = 0
    total_steps: int = 0
    final_factor: float = 0.0


def model_json(config: ModelConfig) -> str:
    return json.dumps({**fields_of(config, ModelConfig, "encoding"), "encoding": encoding_fields(config.encoding)})


def model_config_of(text: str) -> ModelConfig:
    fields = json.loads(text)
    return ModelConfig(**{**fields, "encoding": encoding_of(fields["encoding"])})


def training_json(loss: Loss, optimizer: Optimizer, schedule: Schedule) -> str:
    return json.dumps(
        {
            "loss": fields_of(loss, Loss),
            "optimizer": fields_of(optimizer, Optimizer),
            "schedule": fields_of(schedule, Schedule),
            # These two concern the texture codec alone.
            "quantization": {"noise": 1, "settle_start": 0, "settle_end": 0},
            "seed": 0,
        }
    )
