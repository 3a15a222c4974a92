"""A minidxnn model as a PyTorch module, on CPU and CUDA tensors."""

from ._activations import CubicGelu, Exp, Sine
from ._module import Network

__all__ = ["CubicGelu", "Exp", "Network", "Sine"]
