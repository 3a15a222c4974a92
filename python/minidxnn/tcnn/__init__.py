"""tiny-cuda-nn's PyTorch interface: write `import minidxnn.tcnn as tcnn` for `import tinycudann as tcnn`."""

import gc
from collections.abc import Mapping
from typing import Any

import numpy as np
import torch

from .._config import ModelConfig, PositionalEncoding
from .._errors import ArgumentError
from .._model import Model
from ..torch import Network as _Network
from ._json import config_of, encoding_of

__all__ = ["Encoding", "Network", "NetworkWithInputEncoding", "free_temporary_memory", "supports_jit_fusion"]


def supports_jit_fusion() -> bool:
    """Kernels are always compiled for their model."""
    return True


def free_temporary_memory() -> None:
    """Working memory belongs to its module, so this frees that of the modules that are garbage."""
    gc.collect()


class _Module(_Network):
    """Like tiny-cuda-nn's, it starts on the GPU and moves its inputs there. Without a GPU, it stays on the CPU."""

    jit_fusion = True
    dtype = torch.float32

    def __init__(self, model: Model, seed: int) -> None:
        super().__init__(model)
        self.n_input_dims = model.config.inputs
        self.n_output_dims = model.config.outputs
        self.seed = seed
        if torch.cuda.is_available():
            self.cuda()

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return super().forward(inputs.to(self.params.device))


class NetworkWithInputEncoding(_Module):
    def __init__(
        self,
        n_input_dims: int,
        n_output_dims: int,
        encoding_config: Mapping[str, Any],
        network_config: Mapping[str, Any],
        seed: int = 1337,
    ) -> None:
        config = config_of(n_input_dims, n_output_dims, encoding_config, network_config)
        super().__init__(Model(config, seed=seed), seed)
        self.encoding_config = encoding_config
        self.network_config = network_config


class Network(NetworkWithInputEncoding):
    def __init__(
        self, n_input_dims: int, n_output_dims: int, network_config: Mapping[str, Any], seed: int = 1337
    ) -> None:
        super().__init__(n_input_dims, n_output_dims, {"otype": "Identity"}, network_config, seed)


class Encoding(_Module):
    """An encoding alone. It runs with one fixed layer, which passes its values on in tiny-cuda-nn's order."""

    _layer: torch.Tensor

    def __init__(
        self, n_input_dims: int, encoding_config: Mapping[str, Any], seed: int = 1337, dtype: torch.dtype | None = None
    ) -> None:
        if dtype not in (None, torch.float32, torch.float16):
            raise ArgumentError(f"dtype is {dtype}, but must be torch.float32 or torch.float16")
        encoding, width = encoding_of(n_input_dims, encoding_config)
        model = Model(ModelConfig(inputs=n_input_dims, encoding=encoding, outputs=width, bias=False), seed=seed)
        super().__init__(model, seed)
        self.encoding_config = encoding_config
        self.dtype = dtype or torch.float32

        order = np.arange(width)
        if isinstance(encoding, PositionalEncoding):  # We go frequency by frequency, and tiny-cuda-nn input by input.
            order = order.reshape(encoding.frequencies, n_input_dims, 2).transpose(1, 0, 2).ravel()
        layer = self.params.new_tensor(np.eye(width)[order].ravel())
        self.register_buffer("_layer", layer, persistent=False)
        self.params = torch.nn.Parameter(self.params.new_tensor(model.encoding_parameters))

    def _all_parameters(self) -> torch.Tensor:
        return torch.cat([self._layer, self.params])

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        if self.config.encoding is None:  # The layer would only round them.
            return inputs.to(self.params.device, self.dtype)
        return super().forward(inputs).to(self.dtype)
