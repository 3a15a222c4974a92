"""Between a model and an nn.Sequential of Linear layers and activations."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import nn
from torch.nn.utils.prune import BasePruningMethod
from torch.nn.utils.spectral_norm import SpectralNorm
from torch.nn.utils.weight_norm import WeightNorm

from .._config import Activation, ModelConfig
from .._errors import ArgumentError
from .._model import Model
from ._activations import CubicGelu, Exp, Sine, Skip, Squareplus
from ._module import Encoding, Network


class _Form(NamedTuple):
    kind: type[nn.Module]
    number: str = ""
    """The module's attribute that holds the activation's parameter or frequency."""
    default: float = 1.0
    approximate: str | None = None


_FORMS: dict[Activation, _Form] = {
    "relu": _Form(nn.ReLU),
    "leaky_relu": _Form(nn.LeakyReLU, "negative_slope", 0.01),
    "sigmoid": _Form(nn.Sigmoid),
    "tanh": _Form(nn.Tanh),
    "sine": _Form(Sine, "frequency"),
    "softplus": _Form(nn.Softplus, "beta"),
    "exp": _Form(Exp),
    "silu": _Form(nn.SiLU),
    "gelu": _Form(nn.GELU, approximate="tanh"),
    "exact_gelu": _Form(nn.GELU, approximate="none"),
    "cubic_gelu": _Form(CubicGelu),
    "elu": _Form(nn.ELU, "alpha"),
    "squareplus": _Form(Squareplus, "sharpness"),
}
# Past its threshold PyTorch's Softplus is the identity, which from here on is the same in float32.
_LOWEST_SOFTPLUS_THRESHOLD = 15


class _Function(NamedTuple):
    name: Activation = "identity"
    number: float | None = None
    """None for the default."""

    def __str__(self) -> str:
        return self.name if self.number is None else f"{self.name}({self.number:g})"


def _acts_as(module: nn.Module, kind: type[nn.Module]) -> bool:
    """A subclass or an instance with a forward of its own may compute anything."""
    return isinstance(module, kind) and getattr(module.forward, "__func__", None) is kind.forward


def _require_eval_mode(module: nn.Module) -> None:
    if module.training:
        raise ArgumentError(f"{module} gives other outputs at each call while it trains; call eval() first")


def _run_hooks(module: nn.Module) -> None:
    """PyTorch's own hooks compute a weight before each call, so the one that the module holds may be stale."""
    for hook in (*module._forward_pre_hooks.values(), *module._forward_hooks.values()):
        if not isinstance(hook, WeightNorm | SpectralNorm | BasePruningMethod):
            name = getattr(hook, "__name__", type(hook).__name__)
            raise ArgumentError(
                f"{type(module).__name__} has the forward hook {name}, which may change its outputs; remove it first"
            )
        if isinstance(hook, SpectralNorm):
            _require_eval_mode(module)
        hook(module, ())


def _flattened(module: Any) -> Iterator[Any]:
    """The modules that compute something, in their order. After those within a Skip comes their number."""
    _run_hooks(module)
    if _acts_as(module, nn.Sequential) or _acts_as(module, Skip):
        inner = [each for child in module for each in _flattened(child)]
        yield from inner
        if _acts_as(module, Skip):
            yield len(inner)
    elif _acts_as(module, nn.Dropout):
        if module.p > 0:
            _require_eval_mode(module)
    elif not _acts_as(module, nn.Identity):
        yield module


def _function_of(module: Any) -> _Function:
    for name, form in _FORMS.items():
        if not _acts_as(module, form.kind) or getattr(module, "approximate", None) != form.approximate:
            continue
        if name == "softplus" and module.threshold < _LOWEST_SOFTPLUS_THRESHOLD:
            raise ArgumentError(f"{module} cannot be converted: it needs a threshold of {_LOWEST_SOFTPLUS_THRESHOLD}")
        number = float(getattr(module, form.number, form.default))
        return _Function(name, None if np.float32(number) == np.float32(form.default) else number)
    known = ", ".join(dict.fromkeys(form.kind.__name__ for form in _FORMS.values()))
    raise ArgumentError(
        f"{type(module).__name__} cannot be converted; the modules that can are Linear, Dropout, Skip, "
        f"an Encoding at the start, {known}"
    )


def _activation_fields(hidden: list[_Function], output: _Function) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if len(set(hidden)) > 1:
        if any(function.name != "sine" for function in hidden):
            found = ", ".join(map(str, hidden))
            raise ArgumentError(f"the hidden layers have the activations {found}, but must all have the same")
        fields["hidden_frequencies"] = [_FORMS["sine"].default if number is None else number for _, number in hidden]
        hidden = [_Function("sine")]
    for place, function in ("hidden", hidden[0] if hidden else _Function()), ("output", output):
        fields[f"{place}_activation"] = function.name
        if function.number is not None:
            fields[f"{place}_{'frequency' if function.name == 'sine' else 'parameter'}"] = function.number
    return fields


def model_of(sequential: nn.Module) -> Model:
    modules = list(_flattened(sequential))
    first = modules[0] if modules else None
    encoding = first.to_model() if first is not None and _is_encoding(first) else None
    layers: list[nn.Linear] = []
    functions: list[_Function] = []
    skip_layer, first_columns = 0, 0
    width = encoding.config.outputs if encoding else None
    after_linear = False
    for place, module in enumerate(modules[encoding is not None :]):
        if isinstance(module, int):
            if module != place or skip_layer or not layers:
                raise ArgumentError("a network can have one Skip, which must hold its first layers")
            skip_layer, width, after_linear = len(layers), layers[-1].out_features + first_columns, False
        elif _acts_as(module, nn.Linear):
            if width not in (None, module.in_features):
                raise ArgumentError(f"{module} does not fit the outputs before it, which are {width}")
            first_columns = first_columns or module.in_features
            layers.append(module)
            functions.append(_Function())
            width, after_linear = module.out_features, True
        else:
            function = _function_of(module)
            if not after_linear:
                raise ArgumentError(f"{module} cannot be converted: an activation must directly follow a Linear layer")
            functions[-1], after_linear = function, False
    if not layers:
        raise ArgumentError("there is no Linear layer to convert")

    model = Model(
        ModelConfig(
            inputs=encoding.config.inputs if encoding else first_columns,
            encoding=encoding.config.encoding if encoding else None,
            hidden=[layer.out_features for layer in layers[:-1]],
            outputs=layers[-1].out_features,
            bias=any(layer.bias is not None for layer in layers),
            skip_layer=skip_layer,
            **_activation_fields(functions[:-1], functions[-1]),
        )
    )
    if encoding:
        model.encoding_parameters[:] = encoding.encoding_parameters
    for layer, weights, biases in zip(layers, model.weights, model.biases, strict=True):
        torch.from_numpy(weights).copy_(layer.weight.detach())
        if layer.bias is None:
            biases[:] = 0
        else:
            torch.from_numpy(biases).copy_(layer.bias.detach())
    return model


def _is_encoding(module: Any) -> bool:
    return _acts_as(module, Network) and module._encoding_only


def activation_modules(name: Activation, number: float | None) -> list[nn.Module]:
    """None, or one with the parameter or frequency."""
    if name == "identity":
        return []
    form = _FORMS[name]
    settings: dict[str, Any] = {"approximate": form.approximate} if form.approximate else {}
    if form.number and number is not None:
        settings[form.number] = number
    return [form.kind(**settings)]


def _activation_after(config: ModelConfig, layer: int) -> list[nn.Module]:
    if layer == len(config.hidden):
        name, frequency, parameter = config.output_activation, config.output_frequency, config.output_parameter
    else:
        name, parameter = config.hidden_activation, config.hidden_parameter
        frequency = config.hidden_frequencies[layer] if config.hidden_frequencies else config.hidden_frequency
    return activation_modules(name, frequency if name == "sine" else parameter)


def sequential_of(model: Model) -> nn.Sequential:
    """It spends none of the caller's random numbers on values that are then replaced."""
    config = model.config
    modules: list[nn.Module] = []
    for index, (weights, biases) in enumerate(zip(model.weights, model.biases, strict=True)):
        if index == config.skip_layer > 0:
            modules = [Skip(*modules)]
        layer = nn.Linear(weights.shape[1], weights.shape[0], bias=config.bias, device="meta")
        layer.weight = nn.Parameter(torch.tensor(weights))
        if config.bias:
            layer.bias = nn.Parameter(torch.tensor(biases))
        modules += [layer, *_activation_after(config, index)]
    if config.encoding is not None:
        with torch.random.fork_rng(devices=[]):
            encoding = Encoding(config.inputs, config.encoding)
        encoding.params = nn.Parameter(torch.tensor(model.encoding_parameters))
        modules.insert(0, encoding)
    return nn.Sequential(*modules)
