"""Compressing materials, and decoding them."""

import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias, get_args

import numpy as np

from . import _native
from ._arguments import AnyArray, PathLike, choice, seed_of, whole
from ._device import Device, opened, opened_to_compress
from ._encodings import Edge
from ._errors import ArgumentError
from ._export import Language, LatentFormat, Layout, ShaderType, Weights, export_files
from ._gpu_image import Blocks, GpuImage
from ._image import native_image
from ._interrupts import interruptibly
from ._material import Maps, OwnMips, Sources, note

# In the order of the library's enums.
Role: TypeAlias = Literal["color", "normal", "data"]
Preset: TypeAlias = Literal["draft", "fast", "balanced", "best"]
Decoder: TypeAlias = Literal["default", "small", "filtered"]
NetworkType: TypeAlias = Literal["integer", "float"]
AlphaMode: TypeAlias = Literal["blend", "cutout", "data"]
NormalConvention: TypeAlias = Literal["opengl", "directx"]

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
class MapErrors:
    """What a PSNR hides, for one mip of one map."""

    largest: float
    """The largest difference in any sample: in levels of an integer map, and as a value for a float one."""
    mean_angle: float | None
    """In degrees, for a normal map."""
    largest_angle: float | None
    coverage: float | None
    """The share of texels that pass the alpha test, for a map with opacity."""
    original_coverage: float | None
    strict_psnr: float
    """The PSNR without constant channels and texels of opacity 0, which thin the error out. Floors apply to this."""


@dataclass(frozen=True)
class MipQuality:
    """In decibels; infinite where there is no error."""

    psnr: float
    map_psnr: dict[str, float]
    map_errors: dict[str, MapErrors] = field(default_factory=dict)


class Texture:
    """The maps of a material, compressed together. It comes from `compress` or `Texture.load`, and never changes."""

    def __init__(self, native: _native.Texture, map_files: Sequence[Path] = ()) -> None:
        self._native = native
        self._map_files = list(map_files)

    def __getstate__(self) -> tuple[bytes, int, list[Path]]:
        return self._native.to_bytes(), self.first_mip, self._map_files

    def __setstate__(self, state: tuple[bytes, int, list[Path]]) -> None:
        file, first_mip, self._map_files = state
        self._native = _native.Texture.from_bytes(file, first_mip)

    @classmethod
    def load(cls, path: PathLike, *, first_mip: int = 0) -> "Texture":
        """Reads a .mdxn file, without the mips before `first_mip`. The others keep their numbers."""
        return cls(_native.Texture.load(path, whole("the first mip", first_mip, 0, 2**31 - 1)))

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Writes a .mdxn file. A failure leaves an old file whole."""
        self._native.save(path, self._map_files, force)

    def export(
        self,
        folder: PathLike,
        name: str,
        *,
        type: ShaderType = "auto",
        layout: Layout = "row-major",
        language: Language = "hlsl",
        weights: Weights = "auto",
        format: LatentFormat = "dds",
        force: bool = False,
    ) -> list[Path]:
        """Writes a shader that samples the texture, and its buffer or its BC1 latents. Returns the files."""
        if language == "hlsl" and self.profile == "filtered":
            language = "hlsl-plain"
        return export_files(self._native, folder, name, type, layout, language, weights, format, force)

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
        """Each map, with the channels and the type that it had, and no larger than it was.

        `region` is x, y, width and height within the mip, and gives every map at that size.
        """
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
        for index, name in enumerate(self.roles):
            if region is None and self._native.is_smaller(index):
                maps[name] = self._native.at_own_size(index, native_image(name, maps[name])).samples()
        return maps

    def decompress_for_gpu(
        self, blocks: Blocks | Mapping[str, Blocks] = "auto", *, mip: int | None = None, device: Device | str = "cpu"
    ) -> dict[str, GpuImage]:
        """Each map in BCn, with the mips from `mip` on. `blocks` is as in `minidxnn decompress`, or a dict by map."""
        chosen = blocks if isinstance(blocks, Mapping) else dict.fromkeys(self.roles, blocks)
        for name in chosen.keys() - self.roles.keys():
            raise ArgumentError(f"the texture has no map {name!r}; it has {', '.join(self.roles)}")
        kinds = [choice("the blocks", chosen.get(name, "auto"), Blocks) for name in self.roles]
        first = self._native.first_mip() if mip is None else whole("the mip", mip, 0, self.mips - 1)
        native = opened(device)._native
        images = interruptibly(lambda: _native.decode_for_gpu(native, self._native, kinds, first))
        return dict(zip(self.roles, map(GpuImage, images), strict=True))

    def view(
        self, page: PathLike, originals: Maps | None = None, *, force: bool = False, device: Device | str = "cpu"
    ) -> None:
        """Writes one HTML page that shows the material lit, and sets it against any of the original maps."""
        sources, native = Sources({} if originals is None else originals), opened(device)._native
        roles = {name: role for name, role in self.roles.items() if name in sources.names}
        material = interruptibly(lambda: sources.load({"role": roles}, None, None))
        interruptibly(lambda: material.view(native, self._native, Path(page).stem, page, sources.files, force))

    def compare(
        self,
        originals: Maps,
        *,
        layers: Mapping[str, str] | None = None,
        own_mips: OwnMips | None = None,
        report: PathLike | None = None,
        force: bool = False,
        device: Device | str = "cpu",
    ) -> list[MipQuality]:
        """The quality of each mip, given any of the original maps. `report` names an HTML page to write as well."""
        sources, native = Sources(originals), opened(device)._native
        names = sources.names
        roles = {name: role for name, role in self.roles.items() if name in names}
        material = interruptibly(lambda: sources.load({"role": roles}, layers, own_mips))
        title = Path(report).stem if report is not None else ""
        mips = interruptibly(lambda: material.compare(native, self._native, title, report, sources.files, force))
        return [
            MipQuality(
                pooled,
                dict(zip(names, each, strict=True)),
                {name: MapErrors(*figures) for name, figures in zip(names, errors, strict=True)},
            )
            for pooled, each, errors in mips
        ]

    def __repr__(self) -> str:
        width, height = self.size()
        return f"<minidxnn.Texture of {width} x {height}, {self.file_size} bytes: {', '.join(self.roles)}>"


def compress(
    maps: Maps,
    *,
    bits_per_texel: float | None = None,
    psnr: float | None = None,
    map_psnr: Mapping[str, float] | None = None,
    preset: Preset | None = None,
    decoder: Decoder = "default",
    network: NetworkType | None = None,
    mips: bool = True,
    own_mips: OwnMips | None = None,
    edge: Edge | None = None,
    roles: Mapping[str, Role] | None = None,
    meanings: Mapping[str, Sequence[str]] | None = None,
    alpha: AlphaMode | Mapping[str, AlphaMode] | None = None,
    cutoff: float | Mapping[str, float] | None = None,
    normals: NormalConvention | Mapping[str, NormalConvention] | None = None,
    weights: Mapping[str, float | Sequence[float]] | None = None,
    layers: Mapping[str, str] | None = None,
    seed: int = 0,
    device: Device | str = "auto",
    progress: Callable[[CompressProgress], object] | None = None,
) -> Texture:
    """Compresses the maps of a material: a folder, image files, or a dict from names to arrays or files.

    The options mean the same, and have the same defaults, as those of `minidxnn compress`. `own_mips` has mips 1, 2 and
    so on of any maps. Notes go to the logger "minidxnn". `progress` is called on another thread, about a hundred times
    an attempt, and may raise an exception to stop the work.
    """
    decoder_number = choice("the decoder", decoder, Decoder)
    device = opened_to_compress(device, decoder_number)
    options = (
        None if preset is None else choice("the preset", preset, Preset),
        decoder_number,
        None if network is None else choice("the network", network, NetworkType),
        bool(mips),
        None if edge is None else choice("the edge", edge, Edge),
        seed_of(seed),
    )
    map_options = {"role": roles, "meaning": meanings, "weight": weights, "psnr": map_psnr}
    material_options = {"alpha": alpha, "cutoff": cutoff, "normals": normals}
    sources = Sources(maps)
    material = interruptibly(lambda: sources.load({**map_options, **material_options}, layers, own_mips))
    abandoned = threading.Event()

    def report(attempt: int, bits: float, fraction: float, estimate: float | None) -> None:
        if abandoned.is_set():
            raise CancelledError
        if progress is not None:
            progress(CompressProgress(attempt, bits, fraction, estimate))

    try:
        native = interruptibly(lambda: material.compress(device._native, bits_per_texel, psnr, *options, report, note))
        return Texture(native, sources.files)
    finally:
        abandoned.set()
