"""What the sweep times: calls that each take one batch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import torch
from sweep_shapes import Shape

Work: TypeAlias = Callable[[], object]
Calls: TypeAlias = dict[str, list[Work]]
"""A library's ways to "infer" and to "train", of which the quickest counts."""


@dataclass(frozen=True)
class Batch:
    inputs: torch.Tensor
    targets: torch.Tensor

    @staticmethod
    def draw(shape: Shape, device: str) -> "Batch":
        torch.manual_seed(0)
        widths = shape.config.inputs, shape.config.outputs
        return Batch(*(torch.rand(shape.batch, width, device=device) for width in widths))


def without_python(work: Work, batch: Batch) -> Work:
    """On a GPU, the work as a CUDA graph."""
    if not batch.inputs.is_cuda:
        work()
        return work
    stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        work()
        work()
    with torch.cuda.graph(graph, stream=stream):
        work()

    def replay(keep_alive: Work = work) -> None:
        graph.replay()

    return replay
