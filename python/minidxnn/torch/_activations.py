"""The activations for which PyTorch has no module."""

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
