"""The module among PyTorch's own machinery."""

import copy
import subprocess
import sys
from pathlib import Path

import pytest
from torch_support import SMOOTH, Network, assert_near, network_on, torch

mse_loss = torch.nn.functional.mse_loss


def problem(device):
    inputs = torch.randn(200, 5, device=device)
    return inputs, torch.sin(inputs[:, :3])


def train(network, optimizer, inputs, targets, steps):
    def loss():
        optimizer.zero_grad()
        value = mse_loss(network(inputs), targets)
        value.backward()
        return value

    for _ in range(steps):
        optimizer.step(loss)
    return loss().item()


@pytest.mark.parametrize(
    "make",
    [
        lambda parameters: torch.optim.SGD(parameters, lr=0.1, momentum=0.9),
        lambda parameters: torch.optim.AdamW(parameters, lr=0.01, fused=True),
        lambda parameters: torch.optim.RMSprop(parameters, lr=0.003),
        lambda parameters: torch.optim.LBFGS(parameters, max_iter=1),
    ],
    ids=["sgd", "fused-adamw", "rmsprop", "lbfgs"],
)
def test_any_optimizer_trains_it_as_it_trains_plain_layers(torch_device, make):
    network, (inputs, targets) = network_on(torch_device), problem(torch_device)
    plain, before = network.to_sequential(), mse_loss(network(inputs), targets).item()
    after = train(network, make(network.parameters()), inputs, targets, 20)
    assert after < 0.5 * before
    assert after == pytest.approx(train(plain, make(plain.parameters()), inputs, targets, 20), rel=0.05)


def test_the_seed_of_torch_governs_a_new_network():
    torch.manual_seed(3)
    first, second = Network(SMOOTH), Network(SMOOTH)
    torch.manual_seed(3)
    assert Network(SMOOTH).to_model() == first.to_model() != second.to_model()


def test_state_dict_pickle_and_deepcopy_carry_a_used_module(torch_device):
    network, (inputs, _) = network_on(torch_device), problem(torch_device)
    expected = network(inputs)
    torch.save(network.state_dict(), "state.pt")
    torch.save(network, "module.pt")
    restored = network_on(torch_device)
    assert not torch.equal(restored(inputs), expected)
    restored.load_state_dict(torch.load("state.pt", weights_only=True))
    for each in (restored, torch.load("module.pt", weights_only=False), copy.deepcopy(network)):
        assert each.params.data_ptr() != network.params.data_ptr()
        assert torch.equal(each(inputs), expected)


@pytest.mark.parametrize("type", [torch.float16, torch.bfloat16])
def test_it_trains_between_autocast_layers(torch_device, type):
    inputs, targets = problem(torch_device)
    whole = torch.nn.Sequential(torch.nn.Linear(5, 5), Network(SMOOTH), torch.nn.Linear(3, 3)).to(torch_device)
    expected = torch.autograd.grad(mse_loss(whole(inputs), targets), list(whole.parameters()))
    with torch.autocast(torch_device, type):
        assert whole[0](inputs).dtype == type and whole[:2](inputs).dtype == torch.float32
        loss = mse_loss(whole(inputs), targets)
    loss.backward()
    for parameter, gradient in zip(whole.parameters(), expected, strict=True):
        assert (parameter.grad - gradient).norm() < 0.05 * gradient.norm()


def test_a_grad_scaler_skips_a_step_with_an_infinite_target(torch_device):
    network, (inputs, targets) = network_on(torch_device), problem(torch_device)
    optimizer, scaler = torch.optim.SGD(network.parameters(), lr=0.1), torch.amp.GradScaler(torch_device)
    for value in (torch.inf, 0):
        before = network.params.detach().clone()
        targets[7, 1] = value
        optimizer.zero_grad()
        scaler.scale(mse_loss(network(inputs), targets)).backward()
        scaler.step(optimizer)
        scaler.update()
        assert torch.equal(network.params, before) == (value != 0)
    assert network.params.isfinite().all()


def test_two_distributed_processes_train_as_one_does():
    torch.manual_seed(0)
    network, (inputs, targets) = network_on("cpu"), problem("cpu")
    torch.save((network, inputs, targets), "problem.pt")
    worker = Path(__file__).with_name("distributed_worker.py")
    ranks = [subprocess.Popen([sys.executable, worker, str(rank)]) for rank in (0, 1)]
    try:
        assert [rank.wait(timeout=240) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()

    start = network.params.detach().clone()
    train(network, torch.optim.SGD(network.parameters(), lr=0.1), inputs, targets, 10)
    first, second = (torch.load(f"rank-{rank}.pt", weights_only=True) for rank in (0, 1))
    assert torch.equal(first, second)
    assert_near(first - start, network.params - start)


def test_a_used_module_is_copied_after_it_gains_a_parametrization():
    network, (inputs, _) = network_on("cpu"), problem("cpu")
    network(inputs)
    torch.nn.utils.parametrize.register_parametrization(network, "params", torch.nn.Tanh())
    assert torch.equal(copy.deepcopy(network)(inputs), network(inputs))
