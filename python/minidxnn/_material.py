"""From files, folders and arrays to the maps of a material."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arguments import AnyArray, PathLike
from ._errors import ArgumentError
from ._image import native_image

Maps: TypeAlias = Mapping[str, ArrayLike | PathLike] | Iterable[PathLike] | PathLike
OwnMips: TypeAlias = Mapping[str, Sequence[ArrayLike]]


def note(line: bytes) -> None:
    logging.getLogger("minidxnn").warning("%s", line.decode(errors="replace"))


@dataclass(frozen=True)
class _MapFile:
    file: Path
    mips: list[Path]


def _as_text(value: object) -> str:
    """As the command takes it."""
    return ",".join(str(item) for item in np.ravel(np.asarray(value)))


class Sources:
    """Where the maps of a material come from, by name."""

    def __init__(self, maps: Maps) -> None:
        self._maps: dict[str, ArrayLike | _MapFile] = {}
        if isinstance(maps, Mapping):
            for name, source in maps.items():
                self._maps[name] = _MapFile(Path(source), []) if isinstance(source, str | os.PathLike) else source
            return
        inputs = [maps] if isinstance(maps, str | os.PathLike) else list(maps)
        if not all(isinstance(each, str | os.PathLike) for each in inputs):
            raise ArgumentError('maps that are not files need names: pass a dict, such as {"albedo": array}')
        for name, file, mips in _native.find_maps([Path(each) for each in inputs], note):
            if isinstance(other := self._maps.get(name), _MapFile):
                raise ArgumentError(f"{other.file} and {file} would both be the map {name!r}; name them with a dict")
            self._maps[name] = _MapFile(file, mips)

    @property
    def names(self) -> list[str]:
        return list(self._maps)

    @property
    def files(self) -> list[Path]:
        """From the root, so that they outlast a change of the working folder."""
        stored = [each for each in self._maps.values() if isinstance(each, _MapFile)]
        return [file.absolute() for each in stored for file in (each.file, *each.mips)]

    def load(
        self, options: Mapping[str, object], layers: Mapping[str, str] | None, own_mips: OwnMips | None
    ) -> _native.Material:
        """Each of `options` is None, a value for the whole material, or a dict of one for each of some maps."""
        layers, own_mips = layers or {}, own_mips or {}
        by_name = {option: values for option, values in options.items() if isinstance(values, Mapping)}
        for name in (name for values in (*by_name.values(), layers, own_mips) for name in values):
            if name not in self._maps:
                raise ArgumentError(f"there is no map {name!r}; the maps are {', '.join(self._maps)}")

        def options_of(name: str) -> list[tuple[str, str]]:
            return [(option, _as_text(values[name])) for option, values in by_name.items() if name in values]

        stored = [
            (name, source.file, [] if name in own_mips else source.mips, layers.get(name, ""), options_of(name))
            for name, source in self._maps.items()
            if isinstance(source, _MapFile)
        ]
        material = _native.Material(stored, note)
        for index, (name, source) in enumerate(self._maps.items()):
            if not isinstance(source, _MapFile):
                material.insert(index, name, native_image(f"the map {name!r}", source), options_of(name))
            for mip in own_mips.get(name, ()):
                material.add_mip(index, native_image(f"a mip of the map {name!r}", mip))
        for option, value in options.items():
            if value is not None and option not in by_name:
                material.set(option, _as_text(value))
        return material


def load_material(
    maps: Iterable[PathLike] | PathLike, *, layers: Mapping[str, str] | None = None
) -> dict[str, AnyArray]:
    """Mip 0 of each map in files or folders, by name, as `compress` reads it."""
    sources = Sources(maps)
    material = sources.load({}, layers, None)
    return {name: material.release(index).samples() for index, name in enumerate(sources.names)}
