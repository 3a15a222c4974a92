"""The PyTorch module."""

from typing import Any

import torch

from .._config import ModelConfig
from .._errors import ArgumentError
from .._model import Model
from ._engine import Engine, Evaluate
from ._sequential import model_of, sequential_of


class Network(torch.nn.Module):
    """A model as a module: a copy of a Model, or a new one of a ModelConfig, which torch.manual_seed then governs.

    Its one parameter, `params`, is ordered as Model.parameters. Inputs have any batch axes and any real type; the
    outputs have the type of `params`, under autocast too. The CPU computes in fp32. CUDA multiplies in fp16, sums in
    fp32 and scales gradients by itself.
    """

    def __init__(self, model: Model | ModelConfig) -> None:
        super().__init__()
        if not isinstance(model, Model):
            model = Model(model, seed=int(torch.randint(2**62, (), device="cpu")))
        self.config = model.config
        self.params = torch.nn.Parameter(torch.tensor(model.parameters))
        self._engines: dict[torch.device, Engine] = {}

    @staticmethod
    def from_sequential(sequential: torch.nn.Module) -> "Network":
        """A copy of Linear layers and their activations, on their device."""
        return Network(model_of(sequential)).to(next(sequential.parameters()).device)

    def to_sequential(self) -> torch.nn.Sequential:
        """A copy as plain PyTorch modules, on this one's device. The network must have no encoding."""
        return sequential_of(self.to_model()).to(self.params.device, self.params.dtype)

    def to_model(self) -> Model:
        """A copy of the model as it now is, to save or export."""
        return Model(self.config, self._all_parameters().detach().to("cpu", torch.float32).numpy())

    def _all_parameters(self) -> torch.Tensor:
        return self.params

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        if torch.compiler.is_compiling():
            # Not a decorator, which would import the compiler and slow every eager call.
            return torch.compiler.disable(self._evaluate)(inputs)
        return self._evaluate(inputs)

    def _evaluate(self, inputs: torch.Tensor) -> torch.Tensor:
        parameters = self._all_parameters()
        device, result_type = parameters.device, parameters.dtype
        if inputs.device != device:
            raise ArgumentError(f"the inputs are on {inputs.device}, but the module is on {device}")
        if inputs.ndim == 0 or inputs.shape[-1] != self.config.inputs:
            shape = tuple(inputs.shape)
            raise ArgumentError(
                f"the inputs have the shape {shape}, but the model needs a last axis of {self.config.inputs}"
            )
        if inputs.dtype is not torch.float32 and inputs.dtype is not torch.float16:
            if inputs.is_complex():
                raise ArgumentError(f"the inputs are of type {inputs.dtype}, but must be real numbers")
            inputs = inputs.float()

        engine = self._engines.get(device)
        if engine is None:
            engine = self._engines[device] = Engine(self.config, device)
        if result_type is torch.float32:
            return Evaluate.apply(inputs.contiguous(), parameters.contiguous(), engine)
        return Evaluate.apply(inputs.contiguous(), parameters.float().contiguous(), engine).to(result_type)

    def __getstate__(self) -> dict[str, Any]:
        """For pickle and deepcopy. A copy makes its own engines."""
        state = {**self.__dict__, "_engines": {}}
        state.pop("_compiled_call_impl", None)
        return state

    def extra_repr(self) -> str:
        return repr(self.config)
