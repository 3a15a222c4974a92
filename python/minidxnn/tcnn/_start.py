"""The parameters that tiny-cuda-nn starts from, number for number, for a seed."""

import math

import numpy as np

from .._arguments import Floats, seed_of
from ._layout import Layout

_MULTIPLIER, _INCREMENT, _MODULUS = 6364136223846793005, 3, 2**64
_BLOCK = 2**14  # Numbers that are drawn at a time, which stay in the cache.
_TABLE_BOUND = np.float32(1e-4)


class Pcg32:
    """O'Neill's generator (2014), with the increment of its stream 1. It gives floats in [0, 1) of 23 bits."""

    def __init__(self, seed: int) -> None:
        self._state = ((_INCREMENT + seed) * _MULTIPLIER + _INCREMENT) % _MODULUS
        # i steps take a state s to factors[i] s + terms[i]. NumPy's uint64 wraps as the generator does.
        self._factors = np.cumprod(np.array([1] + [_MULTIPLIER] * _BLOCK, np.uint64))
        self._terms = np.insert(np.cumsum(self._factors[:-1]), 0, 0) * np.uint64(_INCREMENT)

    def draw(self, count: int) -> Floats:
        floats = np.empty(count, np.float32)
        for first in range(0, count, _BLOCK):
            size = min(_BLOCK, count - first)
            states = self._factors[: size + 1] * np.uint64(self._state) + self._terms[: size + 1]
            self._state, states = int(states[size]), states[:size]
            mixed, turn = (((states >> 18) ^ states) >> 27).astype(np.uint32), (states >> 59).astype(np.uint32)
            floats[first : first + size] = (mixed >> turn | mixed << (-turn & 31)) >> 9
        floats *= np.float32(2**-23)
        return floats

    def peek(self, count: int) -> Floats:
        """The next numbers, which it will give again."""
        state, floats = self._state, self.draw(count)
        self._state = state
        return floats


def _weight_bound(rows: int, columns: int, layer: int, is_sine: bool) -> np.float32:
    if is_sine and layer == 0:
        return np.float32(30 / max(columns, 1))
    return np.float32(math.sqrt(np.float32(6 / (columns if is_sine else rows + columns))))


def _table(generator: Pcg32, size: int) -> Floats:
    """There, each thread of blocks of 128 draws four numbers in a row, and stores them a whole launch apart."""
    drawn = np.concatenate([generator.draw(size), generator.peek(-size % (4 * 128))])
    return drawn.reshape(-1, 4).T.ravel()[:size] * (2 * _TABLE_BOUND) - _TABLE_BOUND


def initial_parameters(layout: Layout, table_sizes: list[int], seed: int) -> Floats:
    generator = Pcg32(seed_of(seed))
    is_sine = layout.layers is not None and layout.layers.hidden_function[0] == "sine"
    pieces = [np.empty(0, np.float32)]
    for layer, (rows, columns) in enumerate(layout.shapes):
        bound = _weight_bound(rows, columns, layer, is_sine)
        pieces.append(generator.draw(rows * columns) * (2 * bound) - bound)
    return np.concatenate(pieces + [_table(generator, size) for size in table_sizes])
