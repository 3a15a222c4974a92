"""tiny-cuda-nn's modules. Their `params` have its layout, so a state_dict passes between the two unchanged."""

import copy
import gc
from collections.abc import Mapping
from typing import Any

import torch

from .._config import ModelConfig
from .._encodings import IdentityEncoding
from .._errors import ArgumentError
from .._model import Model
from ..torch._module import Network as _Network
from ..torch._module import checked_samples
from ._first_release import MARK, current_load, first_release_config
from ._json import encoding_layout, layers_of
from ._layout import Layout
from ._rounding import warn_of_uncertain_levels
from ._start import initial_parameters
from ._unfused import Unfused, table_sizes
from ._unpadded import unpadded


def supports_jit_fusion() -> bool:
    """Kernels are always compiled for their model."""
    return True


def free_temporary_memory() -> None:
    """Working memory belongs to its module, so this frees that of the modules that are garbage."""
    gc.collect()


def upgrade_state_dict(module: torch.nn.Module, state_dict: Mapping[str, Any]) -> Mapping[str, Any]:
    """A copy of a state_dict that minidxnn 0.1.0 saved for `module`, marked as such, to load or to save again."""
    marked: Any = copy.copy(state_dict)
    for name, member in module.named_modules(remove_duplicate=False):
        prefix = f"{name}." if name else ""
        if isinstance(member, Module) and f"{prefix}params" in marked:
            marked[prefix + MARK] = torch.tensor(True)
    return marked


class Module(_Network):
    """The base of the other three. It starts on the GPU and moves its inputs there, or without one stays on the CPU."""

    jit_fusion = True
    loss_scale = 128.0
    """It has no effect, since gradients are scaled automatically."""
    dtype = torch.float32
    _version = 2
    """PyTorch records it in a state_dict's metadata. tiny-cuda-nn and 0.1.0 both have 1."""

    def __init__(self, layout: Layout, encoding_config: Mapping[str, Any], seed: int) -> None:
        torch.nn.Module.__init__(self)
        self.n_input_dims, self.n_output_dims = layout.inputs, layout.outputs
        self.encoding_config = encoding_config
        self.seed = seed
        self._arrange(layout)
        device = "cuda" if torch.cuda.is_available() else None
        self.params = torch.nn.Parameter(torch.as_tensor(initial_parameters(layout, self._tables, seed), device=device))

    def _arrange(self, layout: Layout) -> None:
        self._layout, self._tables = layout, table_sizes(layout)
        self._size = sum(rows * columns for rows, columns in layout.shapes) + sum(self._tables)
        self._first_release_config = first_release_config(layout, self.encoding_config)
        self.register_buffer(MARK, None)
        config = layout.model_config()
        self._is_model = config is not None
        if config is not None:
            self._configure(config)
        # On CUDA a model would only round an identity's values.
        is_identity = layout.layers is None and config and isinstance(config.encoding, IdentityEncoding | None)
        self._unfused = Unfused(layout, self._tables) if config is None or is_identity else None

    def _evaluate(self, inputs: torch.Tensor, parameters: torch.Tensor) -> torch.Tensor:
        if isinstance(inputs, torch.Tensor):
            inputs = inputs.to(parameters.device)
        if self._unfused is None:
            outputs = super()._evaluate(inputs, parameters)
        else:
            inputs = checked_samples("the inputs", inputs, self.n_input_dims, parameters.device)
            with torch.autocast("cuda" if parameters.is_cuda else "cpu", enabled=False):
                outputs = self._unfused(inputs.float(), parameters.float()).to(parameters.dtype)
        if outputs.shape[-1] > self.n_output_dims:
            return outputs[..., : self.n_output_dims].contiguous()
        return outputs

    def to_model(self) -> Model:
        """A copy without the padding, to save or export."""
        if not self._is_model:
            raise ArgumentError(
                "a model has at most 256 values in a layer and 32 encodings side by side, and no reduction, "
                "so this module cannot become one"
            )
        model = super().to_model()
        return model if self._encoding_only or getattr(self, MARK) is not None else unpadded(model, self._layout)

    def _become(self, config: ModelConfig | None, is_first_release: bool) -> None:
        if config is not None and config != self.config:
            self._configure(config)
            setattr(self, MARK, torch.tensor(True, device=self.params.device) if is_first_release else None)

    def _become_first_release(self) -> None:
        self._become(self._first_release_config, True)

    def _first_release_size(self) -> int | None:
        if self._first_release_config is None:
            return None
        try:
            model = Model(self._first_release_config)
        except ArgumentError:  # It had lower limits.
            return None
        return (model.encoding_parameters if self._encoding_only else model.parameters).size

    def _prepare_for(self, size: int, is_marked: bool, version: int, call: object) -> None:
        """Takes the layout that so many parameters have. Where both have as many, it is tiny-cuda-nn's."""
        current_load.enter(call)
        could_be_first_release = (is_marked or version < 2) and size == self._first_release_size()
        if could_be_first_release and size != self._size and not is_marked:
            current_load.decide()
        if could_be_first_release and (is_marked or current_load.is_first_release):
            self._become_first_release()
        elif size == self._size and not is_marked:
            if self._is_model:
                self._become(self._layout.model_config(), False)
            if version < 2:
                warn_of_uncertain_levels(self._layout)
            if not could_be_first_release:
                current_load.is_tiny_cuda_nn = True
            elif self._first_release_config != self.config:
                current_load.wait(self._become_first_release)
        elif is_marked:
            raise ArgumentError(f"{size} parameters are marked as minidxnn 0.1.0's, but are not those of {self}")
        else:
            return  # PyTorch reports the mismatch.
        if size != self.params.numel():
            self.params.data, self.params.grad = self.params.new_empty(size), None

    def _load_from_state_dict(
        self, state_dict: dict[str, Any], prefix: str, metadata: dict[str, Any], *arguments: Any
    ) -> None:
        is_marked, values = state_dict.pop(prefix + MARK, None) is not None, state_dict.get(f"{prefix}params")
        if isinstance(values, torch.Tensor) and values.ndim == 1:
            call = arguments[-1]  # Its list of errors, one for each call.
            self._prepare_for(values.numel(), is_marked, metadata.get("version", 1), call)
        if getattr(self, MARK) is not None:
            state_dict[prefix + MARK] = getattr(self, MARK)
        super()._load_from_state_dict(state_dict, prefix, metadata, *arguments)

    def __setstate__(self, state: dict[str, Any]) -> None:
        torch.nn.Module.__setstate__(self, state)
        if "_layout" not in state:  # Pickled by tiny-cuda-nn, or by 0.1.0, which alone kept a `config`.
            self.encoding_config = state.get("encoding_config", {"otype": "Identity"})
            layout = encoding_layout(self.n_input_dims, self.encoding_config)
            if "network_config" in state:
                layout = layout.followed_by(layers_of(self.n_output_dims, state["network_config"]))
            self._buffers.clear()
            self._arrange(layout)
            if "config" in state:
                self._become_first_release()
            else:
                warn_of_uncertain_levels(layout)

    def extra_repr(self) -> str:
        sizes = f"n_input_dims={self.n_input_dims}, n_output_dims={self.n_output_dims}"
        return f"{sizes}, seed={self.seed}, {self._description if self._is_model else 'not fused'}"


class NetworkWithInputEncoding(Module):
    def __init__(
        self,
        n_input_dims: int,
        n_output_dims: int,
        encoding_config: Mapping[str, Any],
        network_config: Mapping[str, Any],
        seed: int = 1337,
    ) -> None:
        layout = encoding_layout(n_input_dims, encoding_config).followed_by(layers_of(n_output_dims, network_config))
        super().__init__(layout, encoding_config, seed)
        self.network_config = network_config


class Network(NetworkWithInputEncoding):
    def __init__(
        self, n_input_dims: int, n_output_dims: int, network_config: Mapping[str, Any], seed: int = 1337
    ) -> None:
        super().__init__(n_input_dims, n_output_dims, {"otype": "Identity"}, network_config, seed)


class Encoding(Module):
    """An encoding alone, without a network's padding. Its outputs are half if `dtype` is, or else like `params`."""

    _encoding_only = True

    def __init__(
        self, n_input_dims: int, encoding_config: Mapping[str, Any], seed: int = 1337, dtype: torch.dtype | None = None
    ) -> None:
        if dtype not in (None, torch.float32, torch.float16):
            raise ArgumentError(f"dtype is {dtype}, but must be torch.float32 or torch.float16")
        super().__init__(encoding_layout(n_input_dims, encoding_config), encoding_config, seed)
        self.dtype = dtype or torch.float32
        if dtype is torch.float32:
            self.loss_scale = 1.0

    def _evaluate(self, inputs: torch.Tensor, parameters: torch.Tensor) -> torch.Tensor:
        outputs = super()._evaluate(inputs, parameters)
        return outputs.half() if self.dtype is torch.float16 else outputs
