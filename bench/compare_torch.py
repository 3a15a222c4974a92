"""Times a training step through minidxnn.torch beside eager PyTorch and torch.compile on a GPU, as a Markdown table.

Every row runs one loop from the same weights and data: zero_grad, forward, mse_loss, backward and fused Adam.
The time is the wall clock's, over many steps, so it includes Python. Needs `pip install .` and PyTorch with CUDA.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from functools import partial
from typing import TypeAlias

import torch

import minidxnn
import minidxnn.torch

Loss: TypeAlias = Callable[[], float]  # Waits for the GPU.
Step: TypeAlias = Callable[[], Loss]
WARM_UP_STEPS = 5
OURS = "minidxnn.torch"
MAKES_ITS_OWN_GRAPHS = "torch.compile, reduce-overhead"
COLUMNS = PLAIN, ONE_THREAD, GRAPH = "Plain loop", "Autograd on one thread", "CUDA graph"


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

    def step() -> Loss:
        optimizer.zero_grad()
        loss = loss_of()
        loss.backward()
        optimizer.step()
        return loss.detach().item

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

    def replay(keep_alive: Step = step) -> Loss:
        graph.replay()
        return loss

    return replay


class NoNetwork(torch.nn.Module):
    """With a tiny batch, it leaves only what the rest of the loop costs the host."""

    def __init__(self, like: torch.Tensor) -> None:
        super().__init__()
        self.outputs = torch.nn.Parameter(torch.zeros_like(like))

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return self.outputs


def fused_step(model: minidxnn.Model, inputs: torch.Tensor, targets: torch.Tensor) -> Step:
    """The same loss and optimizer, without autograd."""
    trainer = minidxnn.torch.Trainer(model, "cuda")

    def step() -> Loss:
        trainer.step(inputs, targets)
        return lambda: trainer.status().loss

    return step


def on_one_thread(step: Step) -> Step:
    """PyTorch otherwise hands each backward pass to another thread, and sleeps until that has queued it."""

    def wrapped() -> Loss:
        with torch.autograd.set_multithreading_enabled(False):
            return step()

    return wrapped


def contenders(width: int, batch: int, compiled: bool) -> dict[tuple[str, str], Step]:
    """By row and column. The network is that of `minidxnn bench`, and gets its inputs in the type it computes in."""
    model = minidxnn.Model(minidxnn.ModelConfig(inputs=32, hidden=[width] * 3, outputs=16, bias=False))
    torch.manual_seed(0)
    inputs = 2 * torch.rand(batch, 32, device="cuda") - 1
    targets = torch.sigmoid(inputs @ torch.randn(32, 16, device="cuda") / 2)

    def ours(graph: bool) -> Step:
        return training_step(minidxnn.torch.Network(model).cuda(), inputs.half(), targets, graph=graph)

    def theirs(graph: bool, autocast: bool = True, compile_mode: str | None = None) -> Step:
        network = minidxnn.torch.Network(model).to_sequential().cuda()
        typed = inputs.bfloat16() if autocast else inputs
        return training_step(network, typed, targets, autocast=autocast, compile_mode=compile_mode, graph=graph)

    def nothing(graph: bool) -> Step:
        return training_step(NoNetwork(targets[:64]), inputs, targets[:64], graph=graph)

    def one_layer(graph: bool) -> Step:
        return training_step(torch.nn.Linear(32, 16, bias=False).cuda(), inputs[:64], targets[:64], graph=graph)

    rows: dict[str, Callable[[bool], Step]] = {OURS: ours, "Eager, fp32": partial(theirs, autocast=False)}
    rows["Eager, autocast"] = theirs
    if compiled:
        rows["torch.compile, autocast"] = partial(theirs, compile_mode="default")
        rows[MAKES_ITS_OWN_GRAPHS] = partial(theirs, compile_mode="reduce-overhead")
    rows["One nn.Linear, tiny batch"] = one_layer
    rows["No network, tiny batch"] = nothing

    steps = {}
    for row, make in rows.items():
        steps[row, PLAIN] = make(False)
        steps[row, ONE_THREAD] = on_one_thread(steps[row, PLAIN])
        if row != MAKES_ITS_OWN_GRAPHS:
            steps[row, GRAPH] = make(True)
    steps["minidxnn.torch.Trainer", PLAIN] = fused_step(model, inputs.half(), targets)
    return steps


def microseconds_and_loss(step: Step, steps: int) -> tuple[float, float]:
    torch.cuda.synchronize()
    start = time.perf_counter()
    for _ in range(steps - 1):
        step()
    loss = step()()
    return 1e6 * (time.perf_counter() - start) / steps, loss


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--width", type=int, default=64)
    parser.add_argument("--batch", type=int, default=2**18)
    parser.add_argument("--steps", type=int, default=100, help="in each round")
    parser.add_argument("--rounds", type=int, default=5, help="the rows take turns, and report their medians")
    parser.add_argument("--no-compile", action="store_true", help="leave out torch.compile, which is slow to start")
    options = parser.parse_args()
    if not torch.cuda.is_available():
        parser.error("PyTorch finds no CUDA device")

    steps = contenders(options.width, options.batch, not options.no_compile)
    first_losses = {name: step()() for name, step in steps.items()}
    times: dict[tuple[str, str], list[float]] = {name: [] for name in steps}
    losses = {}
    for _ in range(options.rounds):
        for name, step in steps.items():
            microseconds, losses[name] = microseconds_and_loss(step, options.steps)
            times[name].append(microseconds)

    for key, loss in losses.items():
        if not loss < first_losses[key]:
            raise RuntimeError(f"{key}: the loss went from {first_losses[key]} to {loss}, so its time does not count")

    medians = {key: statistics.median(each) for key, each in times.items()}
    spread = max((max(each) - min(each)) / medians[key] for key, each in times.items())
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}, width {options.width}, batch {options.batch}.")
    print(f"Microseconds, and their ratio to {OURS}. A cell's rounds differ by at most {spread:.0%}.\n")
    print(f"| | {' | '.join(COLUMNS)} |\n|---|---|---|---|")
    for row in dict.fromkeys(row for row, _ in steps):
        cells = [
            f"{medians[row, column]:.0f} ({medians[row, column] / medians[OURS, column]:.2f})"
            if (row, column) in medians
            else ""
            for column in COLUMNS
        ]
        print(f"| {row} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
