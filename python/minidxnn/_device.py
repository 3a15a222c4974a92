"""The processors that run networks."""

import contextlib
import ctypes
import functools
import importlib.util
import logging
import os
from dataclasses import dataclass
from pathlib import Path

from . import _native
from ._arguments import whole
from ._errors import ArgumentError


@dataclass(frozen=True)
class DeviceInfo:
    name: str
    available: bool
    description: str
    """The hardware; or, if it is not available, the reason and the remedy."""
    paths: list[str]
    """The instruction sets that it can use, fastest first. An open device has its own first."""
    notes: list[str]
    """On a device that runs shaders, a line for each matrix path: its number types, or why it is missing."""
    software: bool
    """Whether it stands in for a GPU on the CPU, slowly, to check shaders."""
    gpu: bool
    """Whether it is a real GPU, of any vendor."""
    runs_shaders: bool
    """Whether it runs the shader library, and so has a "plain" path."""


@functools.cache
def load_packaged_nvrtc() -> None:
    """Loads NVRTC from NVIDIA's wheels, which PyTorch installs, so that the library finds it by name."""
    wheels = importlib.util.find_spec("nvidia")
    if wheels is None or os.environ.get("MINIDXNN_NVRTC"):
        return
    for folder in wheels.submodule_search_locations or []:
        for pattern in ("lib/libnvrtc-builtins.so.*", "lib/libnvrtc.so.*", "bin/**/nvrtc*64_*.dll"):
            for library in Path(folder).glob(f"*/{pattern}"):
                with contextlib.suppress(OSError):  # The library then looks elsewhere, and reports a failure itself.
                    ctypes.CDLL(str(library))


def list_devices() -> list[DeviceInfo]:
    """Every back end, usable or not, fastest first."""
    load_packaged_nvrtc()
    return [DeviceInfo(*fields) for fields in _native.list_devices()]


class Device:
    """The device of that name, where "auto" is cuda, or else cpu.

    `threads` limits the cpu device, where 0 means every core; results do not depend on it. `path` is one of
    `DeviceInfo.paths`. Whatever takes a Device also takes its name.
    """

    def __init__(self, name: str = "auto", *, threads: int = 0, path: str = "") -> None:
        if not isinstance(name, str):
            raise ArgumentError(f'the device is {name!r}, but must be a minidxnn.Device or a name, such as "cpu"')
        if name == "auto" or name.startswith("cuda"):
            load_packaged_nvrtc()
        self._native = _native.Device(name, whole("the number of threads", threads, 0), path)

    @property
    def info(self) -> DeviceInfo:
        return DeviceInfo(*self._native.info())

    @property
    def fallback_reason(self) -> str:
        """Why a faster device or path was passed over; empty if none was."""
        return self._native.fallback_reason()

    def __repr__(self) -> str:
        return f"<minidxnn.Device {self.info.name}: {self.info.description}>"


def opened(device: Device | str) -> Device:
    return device if isinstance(device, Device) else Device(device)


def opened_to_compress(device: Device | str, decoder: int) -> Device:
    """Here "auto" takes a real GPU of any vendor before the CPU."""
    if device != "auto":
        return opened(device)
    load_packaged_nvrtc()
    chosen = Device.__new__(Device)
    chosen._native = _native.Material.auto_device(decoder)
    if chosen.fallback_reason:
        logging.getLogger("minidxnn").warning("falling back to %s: %s", chosen.info.name, chosen.fallback_reason)
    return chosen
