"""What the tests of minidxnn.torch and minidxnn.tcnn share. Importing it skips them if there is no PyTorch."""

import pytest

from minidxnn import ModelConfig

torch = pytest.importorskip("torch", reason="PyTorch is not installed")

from minidxnn.torch import Network  # noqa: E402

# Smooth, so that rounding to fp16 cannot move a sample across a kink.
SMOOTH = ModelConfig(inputs=5, hidden=[24, 17], outputs=3, hidden_activation="tanh")
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="PyTorch finds no CUDA device")


def network_on(device, config=SMOOTH):
    """With biases that are not zero."""
    network = Network(config)
    with torch.no_grad():
        network.params += 0.05 * torch.randn_like(network.params)
    return network.to(device)


def assert_near(actual, expected):
    """Within 1e-5 of the largest value in fp32, and within 16 roundings to fp16 on CUDA."""
    assert actual.shape == expected.shape
    if expected.numel() > 0:
        tolerance = 16 * 2**-11 if actual.is_cuda else 1e-5
        expected = expected.detach().double().cpu()
        assert (actual.detach().double().cpu() - expected).abs().max() <= tolerance * expected.abs().max()


def flat_gradients(sequential):
    return torch.cat([parameter.grad.flatten() for parameter in sequential.parameters()])
