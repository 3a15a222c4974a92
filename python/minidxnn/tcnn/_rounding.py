"""Grids on whose layout tiny-cuda-nn does not agree with itself.

It rounds base * scale^level up to a level's resolution: on the host for the table's size and for its fused kernels,
and on the GPU for its other kernels. The GPU's exp2 is one bit too high for 39% of arguments, so a resolution that is
a whole number may there become the next, and the level is then indexed otherwise. We always have the host's.
"""

import warnings

import numpy as np

from .._encodings import StaggeredGridEncoding
from ._layout import Layout

SAFE_SCALES = (1.25, 1.5, 3.0)
"""Their powers are exact on the GPU wherever it matters, as tests/python/test_tcnn_real.py checks."""


def uncertain_levels(grid: StaggeredGridEncoding, inputs: int) -> list[int]:
    exponents = np.arange(grid.levels, dtype=np.float32) * np.float32(np.log2(float(np.float32(grid.level_scale))))
    powers = np.exp2(exponents.astype(np.float64)).astype(np.float32)
    on_host = np.ceil(powers * np.float32(grid.base_resolution) - np.float32(1)).astype(np.float64) + 1
    higher = np.nextafter(powers, np.float32(np.inf)).astype(np.float64)
    on_gpu = np.ceil((higher * grid.base_resolution - 1).astype(np.float32)) + 1
    is_hashed = (on_host**inputs > 2**grid.log2_entries) & (grid.storage == "hashed")  # Then no stride is used.
    return [int(level) for level in np.flatnonzero((on_gpu != on_host) & (exponents % 1 != 0) & ~is_hashed)]


def warn_of_uncertain_levels(layout: Layout) -> None:
    """For parameters that tiny-cuda-nn saved, which do not say which of its kernels trained them."""
    for run in layout.columns.runs():
        grid = run.part.encoding
        if not isinstance(grid, StaggeredGridEncoding) or grid.level_scale in SAFE_SCALES:
            continue
        if levels := uncertain_levels(grid, run.part.inputs):
            warnings.warn(
                f"with base_resolution {grid.base_resolution} and per_level_scale {grid.level_scale:g}, tiny-cuda-nn "
                f"may index the levels {levels} in two ways. These parameters give its outputs if it trained them with "
                "jit_fusion; otherwise compare the outputs, and train further here if they differ",
                stacklevel=1,
            )
