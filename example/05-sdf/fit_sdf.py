"""Fits a signed distance field to oriented points on a trefoil knot, and exports it as a shader for draw_sdf.py.

No distance is ever given. The eikonal loss, which asks the field's gradient to have length 1, makes it one, and
training on a gradient takes second derivatives.
"""

import argparse
import math
from collections.abc import Callable
from pathlib import Path

import torch
from torch.nn.functional import mse_loss, normalize

import minidxnn
import minidxnn.torch

TUBE_RADIUS = 0.055
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
BATCH = 65536 if DEVICE.type == "cuda" else 4096  # The smaller leaves most of a GPU idle.
GRID = minidxnn.StaggeredGridEncoding(
    levels=4, log2_entries=12, base_resolution=6, level_scale=1.6, interpolation="smoothstep"
)
CONFIG = minidxnn.ModelConfig(
    inputs=3,
    encoding=minidxnn.CompositeEncoding(
        [
            minidxnn.EncodingPart(minidxnn.IdentityEncoding(scale=2, offset=-1), inputs=3),
            minidxnn.EncodingPart(GRID, inputs=3),
        ]
    ),
    hidden=[64, 64],
    outputs=1,
    hidden_activation="softplus",  # A ReLU's normals would be faceted.
    hidden_parameter=100,
)


def knot(t: torch.Tensor) -> torch.Tensor:
    """A point of the curve, which lies in the unit cube."""
    ring = 0.24 + 0.11 * torch.cos(3 * t)
    return 0.5 + torch.stack([ring * torch.cos(2 * t), ring * torch.sin(2 * t), 0.11 * torch.sin(3 * t)], -1)


def draw_batch(size: int, device: torch.device) -> tuple[torch.Tensor, torch.Tensor]:
    """Points, of which the first half lie on the surface, and the normals of those."""
    t = 2 * math.pi * torch.rand(size // 2, device=device)
    along = knot(t + 0.01) - knot(t - 0.01)
    normals = normalize(torch.linalg.cross(along, torch.randn_like(along)), dim=-1)
    surface = knot(t) + TUBE_RADIUS * normals
    near = surface[: size // 4] + 0.03 * torch.randn(size // 4, 3, device=device)
    return torch.cat([surface, near, torch.rand(size // 4, 3, device=device)]), normals


def loss_of(field: torch.nn.Module, points: torch.Tensor, normals: torch.Tensor) -> torch.Tensor:
    """After Gropp et al. 2020, "Implicit Geometric Regularization for Learning Shapes"."""
    points = points.detach().requires_grad_()
    distances = field(points).squeeze(-1)
    (gradients,) = torch.autograd.grad(distances.sum(), points, create_graph=True)
    count = len(normals)
    of_surface, _, of_anywhere = distances.split([count, count // 2, count // 2])
    on_surface = 10 * of_surface.abs().mean() + 3 * mse_loss(gradients[:count], normals)
    eikonal = (gradients.norm(dim=-1) - 1).square().mean()
    mostly_outside = torch.sigmoid(-100 * of_anywhere).mean()  # Against surfaces where no point is.
    return on_surface + 0.5 * eikonal + 0.5 * mostly_outside


def step(field: torch.nn.Module, optimizer: torch.optim.Optimizer, *batch: torch.Tensor) -> torch.Tensor:
    optimizer.zero_grad()
    loss = loss_of(field, *batch)
    loss.backward(inputs=list(field.parameters()))  # The points need no gradient of the loss.
    optimizer.step()
    return loss.detach()


def as_cuda_graph(take_step: Callable[[], torch.Tensor]) -> Callable[[], torch.Tensor]:
    """Python takes many times longer to queue a step than a GPU to run it. This takes one step, and records another."""
    take_step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        loss = take_step()

    def replay(keep_alive: object = take_step) -> torch.Tensor:
        graph.replay()
        return loss

    return replay


def new_field(config: minidxnn.ModelConfig = CONFIG) -> minidxnn.torch.Network:
    """It starts as roughly the distance from the cube's centre, so that outside is positive."""
    model = minidxnn.Model(config, seed=1)
    model.weights[-1][:] = 0.5 * math.sqrt(math.pi / config.hidden[-1])
    return minidxnn.torch.Network(model)


def fit(steps: int, batch: int, device: torch.device) -> minidxnn.torch.Network:
    field = new_field().to(device)
    on_gpu, rate = device.type == "cuda", torch.tensor(0.01, device=device)  # A graph would keep a plain number.
    optimizer = torch.optim.Adam(field.parameters(), lr=rate, fused=True, capturable=on_gpu)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)

    def on_a_new_batch() -> torch.Tensor:
        return step(field, optimizer, *draw_batch(batch, device))

    take_step = as_cuda_graph(on_a_new_batch) if on_gpu else on_a_new_batch
    for number in range(1, steps + 1):
        loss = take_step()
        schedule.step()
        if number % 250 == 0:
            print(f"step {number}: loss {loss:.4f}")
    return field


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for knot.wgsl and knot.parameters")
    parser.add_argument("--steps", type=int, default=1500)
    parser.add_argument("--batch", type=int, default=BATCH)
    options = parser.parse_args()
    torch.manual_seed(0)
    field = fit(options.steps, options.batch, DEVICE)
    for file in field.to_model().export(options.folder, "knot", language="wgsl", weights="file", gradient=True):
        print(f"wrote {file}")


if __name__ == "__main__":
    main()
