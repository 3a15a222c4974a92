"""Between a model and an nn.Sequential of Linear layers and activations."""

from collections.abc import Iterator
from typing import Any

import torch
from torch import nn

from .._config import Activation, ModelConfig
from .._errors import ArgumentError
from .._model import Model
from ._activations import CubicGelu, Exp, Sine

# The module of each activation, and the settings with which it is the same function as ours.
_MODULES: dict[Activation, tuple[type[nn.Module], dict[str, Any]]] = {
    "relu": (nn.ReLU, {}),
    "leaky_relu": (nn.LeakyReLU, {"negative_slope": 0.01}),
    "sigmoid": (nn.Sigmoid, {}),
    "tanh": (nn.Tanh, {}),
    "sine": (Sine, {}),
    "softplus": (nn.Softplus, {"beta": 1, "threshold": 20}),
    "exp": (Exp, {}),
    "silu": (nn.SiLU, {}),
    "gelu": (nn.GELU, {"approximate": "tanh"}),
    "cubic_gelu": (CubicGelu, {}),
}
_NO_ACTIVATION: tuple[Activation, float] = ("identity", 1.0)


def _acts_as(module: nn.Module, kind: type[nn.Module]) -> bool:
    """A subclass with a forward of its own may compute anything."""
    return isinstance(module, kind) and type(module).forward is kind.forward


def _flattened(module: nn.Module) -> Iterator[Any]:
    if isinstance(module, nn.Sequential) and _acts_as(module, nn.Sequential):
        for child in module:
            yield from _flattened(child)
    elif not _acts_as(module, nn.Identity):
        yield module


def _activation_of(module: nn.Module) -> tuple[Activation, float]:
    for name, (kind, settings) in _MODULES.items():
        if not _acts_as(module, kind):
            continue
        for setting, value in settings.items():
            if getattr(module, setting) != value:
                raise ArgumentError(f"{module} cannot be converted: minidxnn has it only with {setting}={value!r}")
        return name, getattr(module, "frequency", 1.0)
    known = ", ".join(kind.__name__ for kind, _ in _MODULES.values())
    raise ArgumentError(f"{type(module).__name__} cannot be converted; the modules that can are Linear, {known}")


def model_of(sequential: nn.Module) -> Model:
    layers: list[nn.Linear] = []
    activations: list[tuple[Activation, float]] = []
    for module in _flattened(sequential):
        if _acts_as(module, nn.Linear):
            if layers and module.in_features != layers[-1].out_features:
                raise ArgumentError(f"{module} does not fit the outputs of {layers[-1]} before it")
            layers.append(module)
            activations.append(_NO_ACTIVATION)
            continue
        activation = _activation_of(module)
        if not layers or activations[-1] != _NO_ACTIVATION:
            raise ArgumentError(f"{module} cannot be converted: an activation must directly follow a Linear layer")
        activations[-1] = activation
    if not layers:
        raise ArgumentError("there is no Linear layer to convert")
    if len(set(activations[:-1])) > 1:
        found = ", ".join(f"sine({frequency:g})" if name == "sine" else name for name, frequency in activations[:-1])
        raise ArgumentError(f"the hidden layers have the activations {found}, but must all have the same")

    hidden = activations[0] if len(layers) > 1 else _NO_ACTIVATION
    model = Model(
        ModelConfig(
            inputs=layers[0].in_features,
            hidden=[layer.out_features for layer in layers[:-1]],
            outputs=layers[-1].out_features,
            hidden_activation=hidden[0],
            hidden_frequency=hidden[1],
            output_activation=activations[-1][0],
            output_frequency=activations[-1][1],
            bias=any(layer.bias is not None for layer in layers),
        )
    )
    for layer, weights, biases in zip(layers, model.weights, model.biases, strict=True):
        torch.from_numpy(weights).copy_(layer.weight.detach())
        if layer.bias is not None:
            torch.from_numpy(biases).copy_(layer.bias.detach())
    return model


def _modules_of(name: Activation, frequency: float) -> list[nn.Module]:
    if name == "identity":
        return []
    kind, settings = _MODULES[name]
    return [Sine(frequency) if name == "sine" else kind(**settings)]


def sequential_of(model: Model) -> nn.Sequential:
    config = model.config
    if config.encoding is not None:
        raise ArgumentError(f"the network starts with {config.encoding}, which Linear layers cannot express")
    modules: list[nn.Module] = []
    for index, (weights, biases) in enumerate(zip(model.weights, model.biases, strict=True)):
        # On the meta device, so that no random number of the caller's is spent on values that are then replaced.
        layer = nn.Linear(weights.shape[1], weights.shape[0], bias=config.bias, device="meta")
        layer.weight = nn.Parameter(torch.tensor(weights))
        if config.bias:
            layer.bias = nn.Parameter(torch.tensor(biases))
        modules.append(layer)
        if index < len(config.hidden):
            modules += _modules_of(config.hidden_activation, config.hidden_frequency)
    return nn.Sequential(*modules, *_modules_of(config.output_activation, config.output_frequency))
