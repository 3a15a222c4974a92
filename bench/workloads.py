"""The CPU workloads of `minidxnn bench` (cli/bench_workloads.cpp) that other libraries can run, and their timing."""

import itertools
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float32]
LEAKY_SLOPE = 0.01


@dataclass(frozen=True)
class Workload:
    widths: tuple[int, ...]  # The inputs, each hidden layer, the outputs.
    batch: int
    trains: bool = False
    leaky_with_sigmoid: bool = False  # Otherwise ReLU, with nothing at the output.

    def random_weights(self) -> list[Floats]:
        """For each layer, a matrix with a row for each output."""
        return [
            uniform((rows, columns), -((6 / columns) ** 0.5), (6 / columns) ** 0.5)
            for columns, rows in itertools.pairwise(self.widths)
        ]

    def random_inputs(self) -> Floats:
        return uniform((self.batch, self.widths[0]), -1, 1)

    def random_targets(self) -> Floats:
        return uniform((self.batch, self.widths[-1]), 0, 1)

    def outputs_in_float64(self, weights: list[Floats], inputs: Floats) -> NDArray[np.float64]:
        values = inputs.astype(np.float64)
        for matrix in weights[:-1]:
            values = values @ matrix.T
            values = np.maximum(values, LEAKY_SLOPE * values if self.leaky_with_sigmoid else 0)
        values = values @ weights[-1].T
        return 1 / (1 + np.exp(-values)) if self.leaky_with_sigmoid else values


_UV = (2, 64, 64, 64, 64, 2)
WORKLOADS = {
    **{f"infer-{width}": Workload((32, width, width, width, 16), 2**18) for width in (32, 64, 128)},
    "infer-uv": Workload(_UV, 2**18, leaky_with_sigmoid=True),
    **{f"train-{width}": Workload((32, width, width, width, 16), 2**14, trains=True) for width in (32, 64, 128)},
    "train-uv": Workload(_UV, 2048, trains=True, leaky_with_sigmoid=True),
}


def uniform(shape: tuple[int, int], low: float, high: float) -> Floats:
    return np.random.default_rng(shape).uniform(low, high, shape).astype(np.float32)


def median_microseconds(call: Callable[[], object], budget_seconds: float) -> float:
    """Of at least five calls, after two to warm up."""
    call()
    call()
    times: list[float] = []
    while len(times) < 5 or sum(times) < budget_seconds:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1e6 * statistics.median(times)


@dataclass(frozen=True, order=True)
class PeerResult:
    microseconds: float
    setting: str  # The library, and the best of the settings that were tried.
