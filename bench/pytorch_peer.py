"""A training step in PyTorch: forward pass, L2 loss, backward pass and Adam."""

import torch
from workloads import LEAKY_SLOPE, PeerResult, Workload, median_microseconds


def _network(workload: Workload) -> torch.nn.Sequential:
    modules: list[torch.nn.Module] = []
    for matrix in workload.random_weights():
        layer = torch.nn.Linear(matrix.shape[1], matrix.shape[0], bias=False)
        layer.weight.data = torch.from_numpy(matrix)
        leaky = workload.leaky_with_sigmoid
        modules += [layer, torch.nn.LeakyReLU(LEAKY_SLOPE, inplace=True) if leaky else torch.nn.ReLU(inplace=True)]
    modules[-1] = torch.nn.Sigmoid() if workload.leaky_with_sigmoid else torch.nn.Identity()
    return torch.nn.Sequential(*modules)


def _time_with_chunks(workload: Workload, chunk: int) -> PeerResult:
    network = _network(workload)
    optimizer = torch.optim.Adam(network.parameters(), betas=(0.9, 0.99), fused=True)
    inputs = torch.from_numpy(workload.random_inputs()).split(chunk)
    targets = torch.from_numpy(workload.random_targets()).split(chunk)
    losses: list[torch.Tensor] = []

    def step() -> None:
        optimizer.zero_grad()
        for some_inputs, some_targets in zip(inputs, targets, strict=True):
            loss = torch.nn.functional.mse_loss(network(some_inputs), some_targets) / len(inputs)
            loss.backward()
        optimizer.step()
        losses.append(loss.detach())

    microseconds = median_microseconds(step, budget_seconds=0.3)
    if not losses[-1] < losses[0]:
        raise RuntimeError(f"PyTorch's loss went from {losses[0]} to {losses[-1]}, so its time does not count")
    return PeerResult(microseconds, f"PyTorch {torch.__version__}, chunks of {chunk}")


def measure(workload: Workload, threads: int) -> PeerResult:
    """Summing the gradients over chunks that fit the caches can beat one pass over the batch, so both are tried."""
    torch.set_num_threads(threads)
    return min(_time_with_chunks(workload, workload.batch // parts) for parts in (1, 2, 4, 8, 16))
