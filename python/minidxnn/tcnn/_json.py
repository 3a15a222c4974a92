"""Reads tiny-cuda-nn's JSON configurations, with its defaults. Whatever has no counterpart here is refused by name."""

import math
from collections.abc import Mapping
from typing import Any, NoReturn

from .._arguments import whole
from .._config import Activation, DenseGridEncoding, Encoding, HashGridEncoding, ModelConfig, PositionalEncoding
from .._errors import ArgumentError

# Softplus is absent because tiny-cuda-nn's is log(1 + exp(10 z)) / 10, which ours is not.
_ACTIVATIONS: dict[str, Activation] = {
    "None": "identity",
    "ReLU": "relu",
    "LeakyReLU": "leaky_relu",
    "SiLU": "silu",
    "Exponential": "exp",
    "Sine": "sine",
    "Sigmoid": "sigmoid",
    "Tanh": "tanh",
}
_PADDING = 16  # tiny-cuda-nn pads a network's inputs to a multiple of this.
_LARGEST_LOG2_ENTRIES = 24


class _Options:
    """Hands out each option once, so that those left over can be named."""

    def __init__(self, what: str, options: Mapping[str, Any]) -> None:
        if not isinstance(options, Mapping):
            raise ArgumentError(f"the {what} configuration is {options!r}, but must be a dict")
        self._what = what
        self.unread = dict(options)

    def refuse(self, name: str, value: object, remedy: str) -> NoReturn:
        raise ArgumentError(f'minidxnn lacks the {self._what} option "{name}": {value!r}; {remedy}')

    def count(self, name: str, default: int, lowest: int = 1) -> int:
        value = self.unread.pop(name, default)
        return whole(f'"{name}"', int(value) if isinstance(value, float) and value.is_integer() else value, lowest)

    def one_of(self, name: str, default: str, *others: str) -> str:
        """A name, whose case does not matter."""
        value, choices = self.unread.pop(name, default), dict.fromkeys((default, *others))
        for candidate in choices:
            if str(value).lower() == candidate.lower():
                return candidate
        self.refuse(name, value, f"it has {', '.join(choices)}")

    def only(self, name: str, supported: object) -> None:
        if (value := self.unread.pop(name, supported)) != supported:
            self.refuse(name, value, f"it has only {supported!r}")

    def finish(self) -> None:
        if self.unread:
            names = ", ".join(f'"{name}"' for name in self.unread)
            raise ArgumentError(f"minidxnn lacks the {self._what} options {names}; remove them")


def _levels(options: _Options, features: int) -> int:
    for name in ("n_features", "n_grid_features"):
        if name in options.unread:
            if "n_levels" in options.unread:
                raise ArgumentError(f'"{name}" and "n_levels" determine each other; give one of them')
            return options.count(name, 0, lowest=features) // features
    return options.count("n_levels", 16)


def _grid(options: _Options, otype: str, inputs: int) -> DenseGridEncoding | HashGridEncoding:
    dense = options.one_of("type", "Dense" if otype == "DenseGrid" else "Hash", "Hash", "Dense") == "Dense"
    options.one_of("interpolation", "Linear")
    options.one_of("hash", "CoherentPrime")
    options.only("stochastic_interpolation", False)
    options.only("fixed_point_pos", False)
    features = options.count("n_features_per_level", 2)
    levels = _levels(options, features)
    base = options.count("base_resolution", 16)
    log2_entries = options.count("log2_hashmap_size", 19)
    scale = options.unread.pop("per_level_scale", (256 / base) ** (1 / max(levels - 1, 1)) if dense else 2.0)
    if dense and levels == 1:
        return DenseGridEncoding(resolution=base, features=features)
    if dense:
        # A level that fits its table is not hashed, and takes only the entries that it needs.
        log2_entries = _LARGEST_LOG2_ENTRIES
        finest = math.ceil(base * scale ** (levels - 1) * (1 - 1e-12))
        if finest**inputs > 2**log2_entries:
            options.refuse("type", "Dense", f"its finest level, of {finest}^{inputs} vertices, is too large; use Hash")
    return HashGridEncoding(
        levels=levels, features=features, log2_entries=log2_entries, base_resolution=base, level_scale=scale
    )


def encoding_of(inputs: int, json: Mapping[str, Any]) -> tuple[Encoding | None, int]:
    """The encoding, and the number of values that it yields."""
    options = _Options("encoding", json)
    options.unread.setdefault("otype", "OneBlob")
    otype = options.one_of("otype", "Identity", "Frequency", "Grid", "HashGrid", "DenseGrid")
    options.only("n_dims_to_encode", inputs)
    encoding: Encoding | None = None
    width = inputs
    if otype == "Identity":
        options.only("scale", 1.0)
        options.only("offset", 0.0)
    elif otype == "Frequency":
        encoding = PositionalEncoding(options.count("n_frequencies", 12))
        width = 2 * inputs * encoding.frequencies
    else:
        encoding = _grid(options, otype, inputs)
        width = encoding.features * getattr(encoding, "levels", 1)
    options.finish()
    return encoding, width


def config_of(
    inputs: int, outputs: int, encoding_json: Mapping[str, Any], network_json: Mapping[str, Any]
) -> ModelConfig:
    encoding, width = encoding_of(inputs, encoding_json)
    options = _Options("network", network_json)
    options.one_of("otype", "MLP", "FullyFusedMLP", "CutlassMLP", "MegakernelMLP")
    config = ModelConfig(
        inputs=inputs,
        encoding=encoding,
        hidden=[options.count("n_neurons", 128)] * options.count("n_hidden_layers", 5, lowest=0),
        outputs=outputs,
        hidden_activation=_ACTIVATIONS[options.one_of("activation", "ReLU", *_ACTIVATIONS)],
        output_activation=_ACTIVATIONS[options.one_of("output_activation", "None", *_ACTIVATIONS)],
        # tiny-cuda-nn has no biases, but pads these encodings with ones, which serve as one. Its users rely on that:
        # without any, a ReLU network of raw coordinates could only scale with them.
        bias=(encoding is None or isinstance(encoding, PositionalEncoding)) and width % _PADDING != 0,
    )
    options.finish()
    return config
