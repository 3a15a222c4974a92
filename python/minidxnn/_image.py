"""Images as arrays of height x width x channels."""

from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arguments import AnyArray, PathLike, unmasked
from ._errors import ArgumentError


def native_image(what: str, values: ArrayLike) -> _native.Image:
    array = unmasked(what, values)
    if array.ndim not in (2, 3) or (array.ndim == 3 and not 1 <= array.shape[2] <= 4):
        raise ArgumentError(f"{what} has the shape {array.shape}, but must be height x width x 1 to 4 channels")
    # Integers of another size or sign do not say which of them stands for 1.
    stored = "f4" if array.dtype.kind == "f" else array.dtype.str[1:]
    if stored not in ("u1", "u2", "f4"):
        raise ArgumentError(f"{what} is of type {array.dtype}, but must be of uint8, uint16 or a floating type")
    return _native.Image.of(np.require(np.atleast_3d(array), stored, ["C", "A"]))


def load_image(path: PathLike) -> AnyArray:
    """Reads any format that `minidxnn compress` does, as uint8, uint16 or float32. No gamma or profile is applied."""
    return _native.Image.load(path).samples()


def save_image(path: PathLike, image: ArrayLike, *, force: bool = False) -> None:
    """Writes integers to a .png file, or floats to an .exr file."""
    native = native_image("the image", image)
    type = native.samples().dtype
    suffix = ".exr" if type == np.float32 else ".png"
    if Path(path).suffix.lower() != suffix:
        raise ArgumentError(f"{path}: an image of {type} is saved as {suffix}; change the name or the type")
    native.save(path, force)
