"""Maps in the formats that GPUs sample."""

from functools import cached_property
from pathlib import Path
from typing import Literal, TypeAlias

from . import _native
from ._arguments import PathLike
from ._errors import ArgumentError

# In the order of the library's enum.
Blocks: TypeAlias = Literal["auto", "bc7", "bc1", "plain"]


class GpuImage:
    """One map with its mips. `format` is "bc7", "bc5", "r16" and so on, and the size is the first mip's."""

    def __init__(self, native: _native.GpuImage) -> None:
        self._native = native
        self.format, self.srgb, self.width, self.height, self.premultiplied = native.describe()

    @cached_property
    def mips(self) -> list[bytes]:
        """Largest first, each from the top row down with no padding."""
        return self._native.mips()

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Writes a .dds or a .ktx2 file."""
        suffix = Path(path).suffix.lower()
        if suffix not in (".dds", ".ktx2"):
            raise ArgumentError(f"{path}: the name must end in .dds or .ktx2")
        self._native.save(path, suffix == ".dds", force)

    def __repr__(self) -> str:
        return f"<minidxnn.GpuImage of {self.width} x {self.height} in {self.format}{', sRGB' if self.srgb else ''}>"
