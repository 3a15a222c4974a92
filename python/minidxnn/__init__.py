"""Small neural networks that live inside shaders.

This package needs NumPy alone. `minidxnn.torch` has the PyTorch module, and `minidxnn.tcnn` tiny-cuda-nn's interface.
"""

from ._build import BuildError, BuildItem, BuildProgress, build, decompress_scene, write_manifest
from ._config import Loss, ModelConfig, Optimizer, Schedule
from ._device import Device, DeviceInfo, list_devices
from ._encodings import (
    CompositeEncoding,
    ConstantEncoding,
    DenseGridEncoding,
    EncodingPart,
    HashGridEncoding,
    IdentityEncoding,
    OneBlobEncoding,
    PositionalEncoding,
    SphericalHarmonicsEncoding,
    StaggeredGridEncoding,
    TriangleWaveEncoding,
)
from ._errors import ArgumentError, DeviceError, Error, FileError
from ._export import include_folder
from ._gpu_image import GpuImage
from ._image import load_image, save_image
from ._material import load_material
from ._model import Model
from ._native import version as __version__
from ._network import Network
from ._texture import CompressProgress, MapErrors, MipQuality, Texture, compress
from ._trainer import Trainer, TrainingStatus

__all__ = [
    "ArgumentError",
    "BuildError",
    "BuildItem",
    "BuildProgress",
    "CompositeEncoding",
    "CompressProgress",
    "ConstantEncoding",
    "DenseGridEncoding",
    "Device",
    "DeviceError",
    "DeviceInfo",
    "EncodingPart",
    "Error",
    "FileError",
    "GpuImage",
    "HashGridEncoding",
    "IdentityEncoding",
    "Loss",
    "MapErrors",
    "MipQuality",
    "Model",
    "ModelConfig",
    "Network",
    "OneBlobEncoding",
    "Optimizer",
    "PositionalEncoding",
    "Schedule",
    "SphericalHarmonicsEncoding",
    "StaggeredGridEncoding",
    "Texture",
    "Trainer",
    "TrainingStatus",
    "TriangleWaveEncoding",
    "__version__",
    "build",
    "compress",
    "decompress_scene",
    "include_folder",
    "list_devices",
    "load_image",
    "load_material",
    "save_image",
    "write_manifest",
]
