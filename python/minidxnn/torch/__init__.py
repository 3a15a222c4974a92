"""A minidxnn model as a PyTorch module, on CPU and CUDA tensors."""

from ._activations import CubicGelu, Exp, Sine, Skip, Squareplus
from ._module import Encoding, Network
from ._trainer import Trainer

__all__ = ["CubicGelu", "Encoding", "Exp", "Network", "Sine", "Skip", "Squareplus", "Trainer"]
