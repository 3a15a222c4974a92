"""tiny-cuda-nn's PyTorch interface: write `import minidxnn.tcnn as tcnn` for `import tinycudann as tcnn`."""

from . import modules
from .modules import (
    Encoding,
    Module,
    Network,
    NetworkWithInputEncoding,
    free_temporary_memory,
    supports_jit_fusion,
    upgrade_state_dict,
)

__all__ = [
    "Encoding",
    "Module",
    "Network",
    "NetworkWithInputEncoding",
    "free_temporary_memory",
    "modules",
    "supports_jit_fusion",
    "upgrade_state_dict",
]
