"""Compressing materials, and decoding them."""

import os
import threading
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias, TypeVar, get_args

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arguments import AnyArray, PathLike, choice, seed_of, whole
from ._config import Edge
from ._device import Device, opened
from ._errors import ArgumentError
from ._export import Layout, ShaderType, export_files
from ._image import native_image

# In the order of the library's enums.
Role: TypeAlias = Literal["color", "normal", "data"]
Preset: TypeAlias = Literal["draft", "fast", "balanced", "best"]
Decoder: TypeAlias = Literal["default", "small", "filtered"]

Maps: TypeAlias = Mapping[str, ArrayLike | PathLike] | Iterable[PathLike] | PathLike
_Result = TypeVar("_Result")

# Decoding goes in bands of about this many texels, so that Python can answer Ctrl-C between them.
_BAND_TEXELS = 2**20


@dataclass(frozen=True)
class CompressProgress:
    attempt: int
    """A search for a PSNR compresses several times."""
    bits_per_texel: float
    fraction: float
    """How much of this attempt is done."""
    psnr: float | None
    """Estimated from the latest batch, once training has begun."""


@dataclass(frozen=True)
class MipQuality:
    """In decibels; infinite where there is no error."""

    psnr: float
    map_psnr: dict[str, float]


def _interruptibly(call: Callable[[], _Result]) -> _Result:
    """Makes a call that cannot be divided on another thread, so that this one is free to answer Ctrl-C."""
    worker = ThreadPoolExecutor(1)
    future = worker.submit(call)
    worker.shutdown(wait=False)
    while not future.done():
        wait([future], timeout=0.1)  # On Windows, a signal does not end a wait.
    return future.result()


def _named(maps: Maps) -> dict[str, ArrayLike | PathLike]:
    if isinstance(maps, Mapping):
        return dict(maps)
    named: dict[str, ArrayLike | PathLike] = {}
    for file in [maps] if isinstance(maps, str | os.PathLike) else maps:
        if not isinstance(file, str | os.PathLike):
            raise ArgumentError('maps that are not files need names: pass a dict, such as {"albedo": array}')
        name = Path(file).stem
        if name in named:
            raise ArgumentError(f"{named[name]!s} and {file} would both be the map {name!r}; name them with a dict")
        named[name] = file
    return named


def _material(
    maps: Mapping[str, ArrayLike | PathLike], roles: Mapping[str, Role], weights: Mapping[str, float]
) -> _native.Material:
    for name in (*roles, *weights):
        if name not in maps:
            raise ArgumentError(f"there is no map {name!r}; the maps are {', '.join(maps)}")
    material = _native.Material()
    for name, source in maps.items():
        role = choice(f"the role of {name!r}", roles[name], Role) if name in roles else None
        if isinstance(source, str | os.PathLike):
            image = _native.Image.load(source)
        else:
            image = native_image(f"the map {name!r}", source)
        material.add(name, image, role, weights.get(name, 1.0))
    return material


class Texture:
    """The maps of a material, compressed together. It comes from `compress` or `Texture.load`, and never changes."""

    def __init__(self, native: _native.Texture) -> None:
        self._native = native

    @classmethod
    def load(cls, path: PathLike, *, first_mip: int = 0) -> "Texture":
        """Reads a .mdxn file, without the mips before `first_mip`. The others keep their numbers."""
        return cls(_native.Texture.load(path, whole("the first mip", first_mip, 0, 2**31 - 1)))

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Writes a .mdxn file. A failure leaves an old file whole."""
        self._native.save(path, force)

    def export(
        self,
        folder: PathLike,
        name: str,
        *,
        type: ShaderType = "fp16",
        layout: Layout = "row-major",
        force: bool = False,
    ) -> list[Path]:
        """Writes NAME.hlsl, which samples the texture, and its buffer. Returns the files."""
        return export_files(self._native, folder, name, type, layout, force)

    @property
    def file_size(self) -> int:
        return self._native.file_size()

    @property
    def mips(self) -> int:
        return self._native.mips()

    @property
    def first_mip(self) -> int:
        """The largest mip that was loaded."""
        return self._native.first_mip()

    @property
    def profile(self) -> str:
        """Such as "default". One shader reads every texture of a profile."""
        return self._native.profile()

    @property
    def roles(self) -> dict[str, Role]:
        """The role of each map, by name."""
        return {name: get_args(Role)[role] for name, role in self._native.maps()}

    def size(self, mip: int = 0) -> tuple[int, int]:
        """The width and the height."""
        return self._native.size(whole("the mip", mip, 0, self.mips - 1))

    def decompress(
        self, mip: int = 0, *, region: tuple[int, int, int, int] | None = None, device: Device | str = "cpu"
    ) -> dict[str, AnyArray]:
        """Each map, with the channels and the type that it had. `region` is x, y, width and height within the mip."""
        mip_width, mip_height = self.size(mip)
        x, y, width, height = (0, 0, mip_width, mip_height) if region is None else region
        x = whole("the region's x", x, 0, mip_width - 1)
        y = whole("the region's y", y, 0, mip_height - 1)
        width = whole("the region's width", width, 1, mip_width - x)
        height = whole("the region's height", height, 1, mip_height - y)

        decoder = _native.TextureDecoder(opened(device)._native, self._native)
        band = _BAND_TEXELS // width
        maps: dict[str, AnyArray] = {}
        for top in range(0, height, band):
            images = decoder.decode(int(mip), x, y + top, width, min(band, height - top))
            for name, image in zip(self.roles, images, strict=True):
                part = image.samples()
                if top == 0:
                    maps[name] = np.empty((height, *part.shape[1:]), part.dtype)
                maps[name][top : top + band] = part
        return maps

    def compare(
        self, originals: Maps, *, report: PathLike | None = None, device: Device | str = "cpu"
    ) -> list[MipQuality]:
        """The quality of each mip, given any of the original maps. `report` names an HTML page to write as well."""
        named = _named(originals)
        material, native = _material(named, {}, {}), opened(device)._native
        title = Path(report).stem if report is not None else ""
        mips = _interruptibly(lambda: material.compare(native, self._native, title, report))
        return [MipQuality(pooled, dict(zip(named, each, strict=True))) for pooled, each in mips]

    def __repr__(self) -> str:
        width, height = self.size()
        return f"<minidxnn.Texture of {width} x {height}, {self.file_size} bytes: {', '.join(self.roles)}>"


def compress(
    maps: Maps,
    *,
    bits_per_texel: float | None = None,
    psnr: float | None = None,
    preset: Preset | None = None,
    decoder: Decoder = "default",
    mips: bool = True,
    edge: Edge | None = None,
    roles: Mapping[str, Role] | None = None,
    weights: Mapping[str, float] | None = None,
    seed: int = 0,
    device: Device | str = "auto",
    progress: Callable[[CompressProgress], object] | None = None,
) -> Texture:
    """Compresses maps of one size: image files, or a dict from names to arrays or files.

    The options mean the same, and have the same defaults, as those of `minidxnn compress`. `progress` is called on
    another thread, about a hundred times an attempt, and may raise an exception to stop the work.
    """
    device = opened(device)
    if preset is None:
        preset = "balanced" if device.info.gpu else "fast"
    options = (
        choice("the preset", preset, Preset),
        choice("the decoder", decoder, Decoder),
        bool(mips),
        None if edge is None else choice("the edge", edge, Edge),
        seed_of(seed),
    )
    material = _material(_named(maps), roles or {}, weights or {})
    abandoned = threading.Event()

    def report(attempt: int, bits: float, fraction: float, estimate: float | None) -> None:
        if abandoned.is_set():
            raise CancelledError
        if progress is not None:
            progress(CompressProgress(attempt, bits, fraction, estimate))

    try:
        return Texture(
            _interruptibly(lambda: material.compress(device._native, bits_per_texel, psnr, *options, report))
        )
    finally:
        abandoned.set()
