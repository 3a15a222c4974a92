"""Compressing all the materials of a project, incrementally."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeAlias, get_args

from . import _native
from ._arguments import PathLike, choice, seed_of, whole
from ._device import Device, load_packaged_nvrtc, opened
from ._errors import ArgumentError, Error
from ._interrupts import result_of
from ._material import note
from ._ray import ray_cluster
from ._texture import Decoder, Preset

# In the order of the library's enum.
Action: TypeAlias = Literal["unchanged", "compressed", "copied", "written", "removed", "failed"]
Paths: TypeAlias = PathLike | Iterable[PathLike]


@dataclass(frozen=True)
class BuildItem:
    """What a build does about one output, or in a dry run would do."""

    file: str
    """Within the output folder, with forward slashes."""
    action: Action
    reason: str
    """Why it is made, or why it failed."""


@dataclass(frozen=True)
class BuildProgress:
    done: int
    total: int
    """The textures that must be compressed; 0 until they are known."""
    fraction: float
    """Of the work, in which a large texture counts for more."""
    seconds_left: float | None


class BuildError(Error):
    """Some outputs failed, and the others were built. `items` has them all."""

    def __init__(self, message: str, items: Iterable[BuildItem] = ()) -> None:
        super().__init__(message)
        self.items = list(items)


def _paths(paths: Paths) -> list[Path]:
    return [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def _settings(
    bits_per_texel: float | None,
    psnr: float | None,
    preset: Preset | None,
    decoder: Decoder | None,
    mips: bool | None,
    seed: int | None,
) -> tuple[float | None, float | None, int | None, int | None, bool | None, int | None]:
    return (
        bits_per_texel,
        psnr,
        None if preset is None else choice("the preset", preset, Preset),
        None if decoder is None else choice("the decoder", decoder, Decoder),
        None if mips is None else bool(mips),
        None if seed is None else seed_of(seed),
    )


def build(
    inputs: Paths,
    folder: PathLike,
    *,
    bits_per_texel: float | None = None,
    psnr: float | None = None,
    preset: Preset | None = None,
    decoder: Decoder | None = None,
    mips: bool | None = None,
    seed: int | None = None,
    cache: PathLike | None = None,
    roots: Paths = (),
    devices: str | Iterable[str] = (),
    threads: int = 0,
    jobs: int = 0,
    memory: int = 0,
    ray: str | None = None,
    buffers: bool = False,
    dry_run: bool = False,
    force: bool = False,
    progress: Callable[[BuildProgress], object] | None = None,
) -> list[BuildItem]:
    """Makes `folder` hold a texture for each material of the inputs: glTF scenes, folder trees, images or a manifest.

    The options are those of `minidxnn build`, with `memory` in bytes. `ray` is the address of a running Ray cluster,
    or "auto", on which to compress. `progress` is called on another thread, and may raise an exception to stop the
    work. If any output fails, the others are built before BuildError is raised.
    """
    names = [devices] if isinstance(devices, str) else list(devices)
    if ray is not None and names not in ([], ["cpu"], ["cuda"]):
        raise ArgumentError(f'the devices are {names}, but Ray chooses them; give "cpu", "cuda" or none')
    options = _native.BuildOptions.of(
        *_settings(bits_per_texel, psnr, preset, decoder, mips, seed),
        None if cache is None else Path(cache),
        _paths(roots),
        names,
        whole("the number of threads", threads, 0),
        whole("the number of jobs", jobs, 0),
        whole("the memory", memory, 0, 2**63),
        bool(buffers),
        bool(dry_run),
        bool(force),
    )
    if os.fspath(folder) == "":
        raise ArgumentError("the output folder's name is empty")
    abandoned = threading.Event()

    def report(done: int, total: int, fraction: float, seconds_left: float | None) -> None:
        try:
            if abandoned.is_set():
                raise CancelledError
            if progress is not None:
                progress(BuildProgress(done, total, fraction, seconds_left))
        except BaseException:
            abandoned.set()
            raise

    load_packaged_nvrtc()
    with ExitStack() as stack:
        cluster = None if ray is None else stack.enter_context(ray_cluster(ray, names, abandoned))
        # Even after Ctrl-C the worker is waited for, as it holds the folder's lock.
        worker = stack.enter_context(ThreadPoolExecutor(1))
        stack.callback(abandoned.set)
        done = result_of(worker.submit(_native.build, _paths(inputs), Path(folder), options, report, note, cluster))

    items = [
        BuildItem(file.decode(errors="replace"), get_args(Action)[action], reason.decode(errors="replace"))
        for file, action, reason in done
    ]
    if failures := [f"{item.file} failed: {item.reason}" for item in items if item.action == "failed"]:
        raise BuildError("\n".join(failures), items)
    return items


def write_manifest(
    inputs: Paths,
    path: PathLike,
    *,
    bits_per_texel: float | None = None,
    psnr: float | None = None,
    preset: Preset | None = None,
    decoder: Decoder | None = None,
    mips: bool | None = None,
    seed: int | None = None,
    roots: Paths = (),
    force: bool = False,
) -> None:
    """Writes the manifest that lists what `build` finds in the inputs, for editing."""
    settings = _settings(bits_per_texel, psnr, preset, decoder, mips, seed)
    options = _native.BuildOptions.of(*settings, None, _paths(roots), [], 0, 0, 0, False, False, bool(force))
    _native.write_manifest(_paths(inputs), Path(path), options, note)


def decompress_scene(
    scene: PathLike, folder: PathLike, *, device: Device | str = "cpu", force: bool = False
) -> list[Path]:
    """Turns a scene that `build` wrote into a standard glTF of the same name in `folder`. Returns the files."""
    return _native.decompress_scene(opened(device)._native, Path(scene), Path(folder), bool(force))
