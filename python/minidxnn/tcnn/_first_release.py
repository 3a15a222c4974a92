"""Parameters that 0.1.0 saved. Its grids and its biases have no equal in tiny-cuda-nn's layout, so a module that is
given them becomes the model that they belong to."""

import threading
import warnings
import weakref
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from .._config import ModelConfig
from .._encodings import DenseGridEncoding, Encoding, HashGridEncoding, PositionalEncoding, StaggeredGridEncoding
from ._json import encoding_layout
from ._layout import Layout, Run

MARK = "layout_of_0_1"
"""The buffer, and so the key of a state_dict, that a module has while it holds such parameters."""

AMBIGUOUS = (
    "this state_dict does not say whether tiny-cuda-nn or minidxnn 0.1.0 saved it, and a module's parameters fit both. "
    "Unless another module's size settles it, they are taken for tiny-cuda-nn's. If minidxnn 0.1.0 saved them, that "
    "gives wrong outputs: load minidxnn.tcnn.upgrade_state_dict(model, state_dict) instead"
)


def _grid(grid: StaggeredGridEncoding, json: Mapping[str, Any]) -> Encoding:
    levels, base, dense = grid.levels, grid.base_resolution, grid.storage == "dense"
    if dense and levels == 1:
        return DenseGridEncoding(resolution=base, features=grid.features)
    to_256 = dense and "per_level_scale" not in json
    return HashGridEncoding(
        levels=levels,
        features=grid.features,
        log2_entries=24 if dense else grid.log2_entries,
        base_resolution=base,
        level_scale=(256 / base) ** (1 / (levels - 1)) if to_256 else grid.level_scale,
    )


def first_release_config(layout: Layout, encoding_json: Mapping[str, Any]) -> ModelConfig | None:
    """The model that 0.1.0 made of the configuration, or None if it had no such encoding or activation."""
    config, run = layout.model_config(), encoding_layout(layout.inputs, encoding_json).columns
    if config is None or not isinstance(run, Run) or config.hidden_parameter or config.output_parameter:
        return None
    encoding = run.part.encoding
    if isinstance(encoding, StaggeredGridEncoding):
        if encoding.storage == "tiled" or encoding.interpolation != "linear" or layout.inputs > 3:
            return None
        return replace(config, encoding=_grid(encoding, encoding_json), outputs=layout.outputs)
    if encoding is not None and not isinstance(encoding, PositionalEncoding):
        return None
    if layout.layers is None:
        return config
    encoding = encoding and PositionalEncoding(encoding.frequencies)
    return replace(config, encoding=encoding, outputs=layout.outputs, bias=run.width % 16 != 0)


class _Load(threading.local):
    """What one call of load_state_dict has met so far. A module whose size shows 0.1.0 decides for the others."""

    call: object = None
    is_first_release = False
    is_tiny_cuda_nn = False
    undecided: list[weakref.WeakMethod[Callable[[], None]]]

    def enter(self, call: object) -> None:
        if call is not self.call:
            self.call, self.is_first_release, self.is_tiny_cuda_nn, self.undecided = call, False, False, []

    def wait(self, adopt: Callable[[], None]) -> None:
        self.undecided.append(weakref.WeakMethod(adopt))
        if not self.is_tiny_cuda_nn:
            warnings.warn(AMBIGUOUS, stacklevel=1)

    def decide(self) -> None:
        self.is_first_release = True
        while self.undecided:
            if adopt := self.undecided.pop()():
                adopt()


current_load = _Load()
