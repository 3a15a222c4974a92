"""Times fit_sdf.py's step beside the same model in plain PyTorch, with its grid and without, after checking that both
find the same gradients. On the CPU the time is the processor's, so use one thread: OMP_NUM_THREADS=1."""

import argparse
import dataclasses
import itertools
import math
import statistics
import time
from collections.abc import Callable
from functools import partial

import torch
from fit_sdf import BATCH, CONFIG, DEVICE, GRID, as_cuda_graph, draw_batch, loss_of, new_field, step

import minidxnn.torch


class PlainEncoding(torch.nn.Module):
    """The example's encoding in tensor operations, which gather all levels and corners at once."""

    def __init__(self, params: torch.Tensor) -> None:
        super().__init__()
        self.table = torch.nn.Parameter(params.detach().view(-1, GRID.features).clone())
        scales = [GRID.base_resolution * GRID.level_scale**level - 1 for level in range(GRID.levels)]
        sides = [math.ceil(scale) + 1 for scale in scales]
        entries = [min(math.ceil(side**3 / 8) * 8, 2**GRID.log2_entries) for side in sides]
        hashed = [side**3 > count for side, count in zip(sides, entries, strict=True)]
        factors = [[1, 2654435761, 805459861] if h else [1, n, n * n] for n, h in zip(sides, hashed, strict=True)]
        starts = [0, *itertools.accumulate(entries[:-1])]
        self.corners = torch.tensor(list(itertools.product([0, 1], repeat=3)), device=params.device)
        self.scales, self.entries, self.hashed, self.starts, self.factors = (
            torch.tensor(values, device=params.device)[:, None] for values in (scales, entries, hashed, starts, factors)
        )

    def forward(self, points: torch.Tensor) -> torch.Tensor:
        positions = points[:, None] * self.scales + 0.5  # Sample, level, axis.
        cells = positions.detach().floor()
        t = positions - cells
        t = (t * t * (3 - 2 * t))[:, :, None]
        wx, wy, wz = torch.where(self.corners == 1, t, 1 - t).unbind(-1)
        x, y, z = ((cells.long()[:, :, None] + self.corners) * self.factors).unbind(-1)
        index = torch.where(self.hashed, x ^ y ^ z, x + y + z) % 2**32 % self.entries + self.starts
        features = self.table.index_select(0, index.flatten()).view(*index.shape, -1)
        return torch.cat([2 * points - 1, ((wx * wy * wz)[..., None] * features).sum(2).flatten(1)], -1)


def in_plain_pytorch(field: minidxnn.torch.Network) -> torch.nn.Sequential:
    plain = field.to_sequential()
    if field.config.encoding is not None:
        plain[0] = PlainEncoding(plain[0].get_parameter("params"))
    return plain


def require_same_gradients(field: minidxnn.torch.Network, plain: torch.nn.Module, *batch: torch.Tensor) -> None:
    (ours,) = torch.autograd.grad(loss_of(field, *batch), field.params)
    in_order = sorted(plain.named_parameters(), key=lambda named: "table" in named[0])
    theirs = torch.cat([g.flatten() for g in torch.autograd.grad(loss_of(plain, *batch), [p for _, p in in_order])])
    if not (ours - theirs).norm() < (0.05 if ours.is_cuda else 1e-3) * theirs.norm():
        raise RuntimeError("the two models have different gradients, so their times do not compare")


def stepper(field: torch.nn.Module, batch: tuple[torch.Tensor, ...], in_graph: bool) -> Callable[[], torch.Tensor]:
    optimizer = torch.optim.Adam(field.parameters(), fused=True, capturable=in_graph)
    take_step = partial(step, field, optimizer, *batch)
    return as_cuda_graph(take_step) if in_graph else take_step


def milliseconds(take_step: Callable[[], torch.Tensor], steps: int) -> float:
    first = take_step()
    clock = time.perf_counter if first.is_cuda else time.process_time
    first.item()  # That waits for a GPU.
    start = clock()
    losses = [take_step() for _ in range(steps)]
    losses[-1].item()
    return 1000 * (clock() - start) / steps


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch", type=int, default=BATCH)
    parser.add_argument("--steps", type=int, default=10, help="in each round")
    parser.add_argument("--rounds", type=int, default=7, help="the two take turns, and report their medians")
    options = parser.parse_args()
    torch.manual_seed(0)
    batch = draw_batch(options.batch, DEVICE)
    for name, config in ("with the grid", CONFIG), ("layers alone", dataclasses.replace(CONFIG, encoding=None)):
        field = new_field(config).to(DEVICE)
        plain = in_plain_pytorch(field)
        require_same_gradients(field, plain, *batch)
        for in_graph in (False, True) if DEVICE.type == "cuda" else (False,):
            steppers = [stepper(each, batch, in_graph) for each in (field, plain)]
            rounds = [[milliseconds(each, options.steps) for each in steppers] for _ in range(options.rounds)]
            ours, theirs = map(statistics.median, zip(*rounds, strict=True))
            title = f"{DEVICE}, {name}{', in a graph' if in_graph else ''}"
            print(f"{title}: {ours:.3f} ms a step, and {theirs:.3f} in plain PyTorch: {theirs / ours:.2f} times")


if __name__ == "__main__":
    main()
