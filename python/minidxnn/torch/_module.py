"""The PyTorch modules."""

import dataclasses
from typing import Any

import torch

from .._config import ModelConfig
from .._encodings import Encoding as AnyEncoding
from .._errors import ArgumentError
from .._model import Model
from ._autograd import evaluate, evaluate_directly, runs_directly
from ._engine import Call, Engine, Recipe, recipe_of


def _drawn_model(config: ModelConfig) -> Model:
    return Model(config, seed=int(torch.randint(2**62, (), device="cpu")))


def checked_samples(what: str, values: torch.Tensor, width: int, device: torch.device) -> torch.Tensor:
    """In a type that the engine reads."""
    if not isinstance(values, torch.Tensor):
        raise ArgumentError(f"{what} are of type {type(values).__name__}, but must be a tensor")
    if values.device != device:
        raise ArgumentError(f"{what} are on {values.device}, but the module is on {device}")
    if values.ndim == 0 or values.shape[-1] != width:
        raise ArgumentError(f"{what} have the shape {tuple(values.shape)}, but the model needs a last axis of {width}")
    if values.dtype is torch.float32 or values.dtype is torch.float16:
        return values
    if values.is_complex():
        raise ArgumentError(f"{what} are of type {values.dtype}, but must be real numbers")
    return values.float()


class _Engines(dict[torch.device, tuple[Engine, int]]):
    """Each with the id of the parameter that it serves."""

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy of a module makes its own. A parametrized one is copied without its __getstate__."""
        return _Engines, ()


class Network(torch.nn.Module):
    """A model as a module: a copy of a Model, or a new one of a ModelConfig, which torch.manual_seed then governs.

    Its one parameter, `params`, is ordered as Model.parameters. Inputs have any batch axes and any real type; the
    outputs have the type of `params`, under autocast too. The CPU computes in fp32, or on the minidxnn device that
    `backend` names, such as "reference". CUDA multiplies in fp16, and scales gradients by itself.
    """

    _encoding_only = False

    def __init__(self, model: Model | ModelConfig, *, backend: str = "") -> None:
        super().__init__()
        if not isinstance(model, Model):
            model = _drawn_model(model)
        self._configure(model.config, backend)
        self.params = torch.nn.Parameter(
            torch.tensor(model.encoding_parameters if self._encoding_only else model.parameters)
        )

    def _configure(self, config: ModelConfig, backend: str = "") -> None:
        self.config = config
        self._description = repr(config)  # vmap asks for it, and torch.compile cannot trace a dataclass's repr.
        self._recipe = Recipe(config, self._encoding_only, backend).text()
        self._engines = _Engines()

    @staticmethod
    def from_sequential(sequential: torch.nn.Module) -> "Network":
        """A copy of Linear layers and their activations, after an Encoding if there is one, on their device."""
        from ._sequential import model_of

        return Network(model_of(sequential)).to(next(sequential.parameters()).device)

    def to_sequential(self) -> torch.nn.Sequential:
        """A copy as plain PyTorch modules, after an Encoding if it has one, on this one's device."""
        from ._sequential import sequential_of

        return sequential_of(self.to_model()).to(self.params.device, self.params.dtype)

    def to_model(self) -> Model:
        """A copy of the model as it now is, to save or export."""
        values = self.params.detach().to("cpu", torch.float32).numpy()
        if not self._encoding_only:
            return Model(self.config, values)
        model = recipe_of(self._recipe).model()
        model.encoding_parameters[:] = values
        return model

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self._evaluate(inputs, self.params)

    def _evaluate(self, inputs: torch.Tensor, parameters: torch.Tensor) -> torch.Tensor:
        device, result_type = parameters.device, parameters.dtype
        inputs = checked_samples("the inputs", inputs, self.config.inputs, device)
        engine, owner = None, 0
        if runs_directly(inputs):
            engine, owner = self._engines.get(device) or self._new_engine(parameters)
        # The module's own engine serves one parameter alone. A captured backward pass counts on what its forward pass
        # loaded, so torch.func.functional_call with other parameters must not come between them.
        floats = parameters if result_type is torch.float32 else parameters.float()
        if engine is None or owner != id(parameters):
            outputs = evaluate(inputs, floats, self._recipe)
        elif torch.is_grad_enabled() and not torch.is_inference_mode_enabled():
            outputs = evaluate_directly(inputs, floats, Call(engine))
        else:
            outputs = Call(engine).infer(inputs, floats)
        return outputs if result_type is torch.float32 else outputs.to(result_type)

    def _new_engine(self, parameters: torch.Tensor) -> tuple[Engine | None, int]:
        if type(parameters) is not torch.nn.Parameter or parameters.is_meta:
            return None, 0
        return self._engines.setdefault(parameters.device, (Engine(self._recipe, parameters.device), id(parameters)))

    def __getstate__(self) -> dict[str, Any]:
        state = {**self.__dict__, "_engines": _Engines()}
        state.pop("_compiled_call_impl", None)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_recipe" not in state:  # Pickled by 0.1.0.
            self._configure(self.config)

    def extra_repr(self) -> str:
        return self._description


class Encoding(Network):
    """An encoding alone, to put before other modules. `params` is its table, and `config.outputs` its columns.

    It runs as a model whose one layer passes its values on, so on CUDA they are rounded to fp16.
    """

    _encoding_only = True

    def __init__(self, inputs: int, encoding: AnyEncoding, *, backend: str = "") -> None:
        start = _drawn_model(ModelConfig(inputs=inputs, encoding=encoding, outputs=1, bias=False))
        model = Model(dataclasses.replace(start.config, outputs=start.weights[0].size))
        model.encoding_parameters[:] = start.encoding_parameters
        super().__init__(model, backend=backend)
