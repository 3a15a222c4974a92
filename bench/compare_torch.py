"""Times a training step through minidxnn.torch beside eager PyTorch and torch.compile on a GPU, as a Markdown table.

Every row runs one loop from the same weights and data: zero_grad, forward, mse_loss, backward and fused Adam.
The time is the wall clock's, over many steps, so it includes Python. Needs `pip install .` and PyTorch with CUDA.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from typing import TypeAlias

import torch

import minidxnn
import minidxnn.torch

Step: TypeAlias = Callable[[], torch.Tensor]  # Returns the loss.
WARM_UP_STEPS = 5


def training_step(
    network: torch.nn.Module,
    inputs: torch.Tensor,
    targets: torch.Tensor,
    *,
    autocast: bool = False,
    compile_mode: str | None = None,
    graph: bool = False,
) -> Step:
    """Autocast is to bf16, which spares PyTorch the cost of a GradScaler."""
    optimizer = torch.optim.Adam(network.parameters(), betas=(0.9, 0.99), fused=True, capturable=graph)

    def plain_loss() -> torch.Tensor:
        return torch.nn.functional.mse_loss(network(inputs), targets)

    def autocast_loss() -> torch.Tensor:
        with torch.autocast("cuda", torch.bfloat16, cache_enabled=False):
            return plain_loss()

    loss_of = autocast_loss if autocast else plain_loss
    if compile_mode is not None:
        loss_of = torch.compile(loss_of, mode=compile_mode, dynamic=False)

    def step() -> torch.Tensor:
        optimizer.zero_grad()
        loss = loss_of()
        loss.backward()
        optimizer.step()
        return loss.detach()

    with torch.cuda.stream(torch.cuda.Stream() if graph else None):
        for _ in range(WARM_UP_STEPS):
            step()
    torch.cuda.synchronize()
    return replayed(step) if graph else step


def replayed(step: Step) -> Step:
    """The whole step as one CUDA graph, which takes Python out of it."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        loss = step()

    def replay(keep_alive: Step = step) -> torch.Tensor:
        graph.replay()
        return loss

    return replay


def contenders(width: int, batch: int, compile_modes: list[str]) -> dict[str, Step]:
    """The network of `minidxnn bench`'s train workloads. Each contender gets its inputs in the type it computes in."""
    model = minidxnn.Model(minidxnn.ModelConfig(inputs=32, hidden=[width] * 3, outputs=16, bias=False))
    torch.manual_seed(0)
    inputs = 2 * torch.rand(batch, 32, device="cuda") - 1
    targets = torch.sigmoid(inputs @ torch.randn(32, 16, device="cuda") / 2)

    def ours(graph: bool) -> Step:
        return training_step(minidxnn.torch.Network(model).cuda(), inputs.half(), targets, graph=graph)

    def theirs(autocast: bool, compile_mode: str | None = None, graph: bool = False) -> Step:
        network = minidxnn.torch.Network(model).to_sequential().cuda()
        typed = inputs.bfloat16() if autocast else inputs
        return training_step(network, typed, targets, autocast=autocast, compile_mode=compile_mode, graph=graph)

    return {
        "minidxnn.torch": ours(graph=False),
        "eager, fp32": theirs(autocast=False),
        "eager, autocast": theirs(autocast=True),
        **{f"torch.compile ({mode}), autocast": theirs(autocast=True, compile_mode=mode) for mode in compile_modes},
        "minidxnn.torch, in a CUDA graph": ours(graph=True),
        "eager, autocast, in a CUDA graph": theirs(autocast=True, graph=True),
    }


def microseconds_and_loss(step: Step, steps: int) -> tuple[float, float]:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(steps - 1):
        step()
    loss = step().item()  # This waits for the GPU.
    return 1e6 * (time.perf_counter() - start) / steps, loss


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--width", type=int, default=64)
    parser.add_argument("--batch", type=int, default=2**18)
    parser.add_argument("--steps", type=int, default=100, help="in each round")
    parser.add_argument("--rounds", type=int, default=7, help="the rows take turns, and report their medians")
    parser.add_argument("--compile-modes", nargs="*", default=["default", "reduce-overhead"])
    options = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("PyTorch finds no CUDA device")

    steps = contenders(options.width, options.batch, options.compile_modes)
    first_losses = {name: step().item() for name, step in steps.items()}
    times: dict[str, list[float]] = {name: [] for name in steps}
    losses = {}
    for _ in range(options.rounds):
        for name, step in steps.items():
            microseconds, losses[name] = microseconds_and_loss(step, options.steps)
            times[name].append(microseconds)

    print(
        f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, width {options.width}, batch {options.batch}\n"
    )
    print("| Step | Microseconds | Range | Over minidxnn.torch | Last loss |\n|---|---|---|---|---|")
    for name, each in times.items():
        if not losses[name] < first_losses[name]:
            raise RuntimeError(f"{name}: the loss went from {first_losses[name]} to {losses[name]}")
        median = statistics.median(each)
        ratio = median / statistics.median(times["minidxnn.torch"])
        print(f"| {name} | {median:.0f} | {min(each):.0f} to {max(each):.0f} | {ratio:.2f} | {losses[name]:.2e} |")


if __name__ == "__main__":
    main()
