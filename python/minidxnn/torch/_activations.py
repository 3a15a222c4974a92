"""The activations, and the skip connection, for which PyTorch has no module."""

import torch


class Sine(torch.nn.Module):
    """sin(frequency z)."""

    def __init__(self, frequency: float = 1.0) -> None:
        super().__init__()
        self.frequency = frequency

    def forward(self, z: torch.Tensor) -> torch.Tensor:
        return torch.sin(self.frequency * z)

    def extra_repr(self) -> str:
        return f"frequency={self.frequency}"


class Exp(torch.nn.Module):
    def forward(self, z: torch.Tensor) -> torch.Tensor:
        return torch.exp(z)


class CubicGelu(torch.nn.Module):
    """z smoothstep(-2, 2, z): within 0.06 of GELU, with no transcendental function."""

    def forward(self, z: torch.Tensor) -> torch.Tensor:
        ramp = torch.clamp(0.25 * z + 0.5, 0, 1)
        return z * ramp * ramp * (3 - 2 * ramp)


class Squareplus(torch.nn.Module):
    """(k z + sqrt(k^2 z^2 + 4)) / (2 k), where k is the sharpness."""

    def __init__(self, sharpness: float = 1.0) -> None:
        super().__init__()
        self.sharpness = sharpness

    def forward(self, z: torch.Tensor) -> torch.Tensor:
        return 0.5 * (z + torch.sqrt(z * z + 4 / self.sharpness**2))

    def extra_repr(self) -> str:
        return f"sharpness={self.sharpness}"


class Skip(torch.nn.Sequential):
    """The first layers of a network with a skip connection: it gives their outputs, and then its own inputs."""

    def forward(self, input: torch.Tensor) -> torch.Tensor:
        return torch.cat([super().forward(input), input], -1)
