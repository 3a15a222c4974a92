"""Reads DDS and KTX2 files as their specifications say, and has Mesa's OpenGL driver decode their texels."""

import ctypes
import functools
import os
import struct
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

# The numbers of each format in DXGI, Vulkan and OpenGL; and the bytes of a block, or a texel's type and channels.
FORMATS = {
    "bc1": (71, 131, 0x83F1, 8),
    "bc1-srgb": (72, 132, 0x8C4D, 8),
    "bc1-cutout-srgb": (None, 134, 0x8C4D, 8),
    "bc4": (80, 139, 0x8DBB, 8),
    "bc5": (83, 141, 0x8DBD, 16),
    "bc6h": (95, 143, 0x8E8F, 16),
    "bc7": (98, 145, 0x8E8C, 16),
    "bc7-srgb": (99, 146, 0x8E8D, 16),
    "r8": (61, 9, "u1", 1),
    "rgba8": (28, 37, "u1", 4),
    "rgba8-srgb": (29, 43, "u1", 4),
    "r16": (56, 70, "u2", 1),
    "rgba16": (11, 91, "u2", 4),
    "rgba16f": (10, 97, "f2", 4),
    "r32f": (41, 100, "f4", 1),
    "rgba32f": (2, 109, "f4", 4),
}
FOUR_CC = {b"DXT1": "bc1", b"ATI1": "bc4", b"ATI2": "bc5", bytes(4): "r8"}


@dataclass
class GpuFile:
    format: str
    width: int
    height: int
    mips: list
    premultiplied: bool = False

    def size(self, mip):
        return max(self.width >> mip, 1), max(self.height >> mip, 1)

    def mip_bytes(self, mip):
        (width, height), (_, _, kind, count) = self.size(mip), FORMATS[self.format]
        if isinstance(kind, str):
            return width * height * count * np.dtype(kind).itemsize
        return -(-width // 4) * -(-height // 4) * count

    def texels(self, mip=0):
        """Values as they are stored: those of sRGB are not made linear."""
        (width, height), (_, _, kind, count) = self.size(mip), FORMATS[self.format]
        if not isinstance(kind, str):
            return _decoded_by_mesa(kind, width, height, self.mips[mip])
        samples = np.frombuffer(self.mips[mip], kind).reshape(height, width, count)
        return samples / np.iinfo(kind).max if kind[0] == "u" else samples.astype(float)


def _format_numbered(column, number):
    return next(name for name, numbers in FORMATS.items() if numbers[column] == number)


def read_dds(path):
    data = Path(path).read_bytes()
    assert data[:8] == b"DDS " + struct.pack("<I", 124)
    height, width, _, _, count = struct.unpack_from("<5I", data, 12)
    extended = data[84:88] == b"DX10"
    name = _format_numbered(0, struct.unpack_from("<I", data, 128)[0]) if extended else FOUR_CC[data[84:88]]
    file, start = GpuFile(name, width, height, []), 148 if extended else 128
    for mip in range(count):
        file.mips.append(data[start : start + file.mip_bytes(mip)])
        start += file.mip_bytes(mip)
    assert start == len(data)
    file.premultiplied = extended and struct.unpack_from("<I", data, 144)[0] & 7 == 2
    return file


def read_ktx2(path):
    data = Path(path).read_bytes()
    assert data[:12] == b"\xabKTX 20\xbb\r\n\x1a\n"
    number, _, width, height, depth, layers, faces, count, scheme = struct.unpack_from("<9I", data, 12)
    assert (depth, layers, faces, scheme) == (0, 0, 1, 0)
    file = GpuFile(_format_numbered(1, number), width, height, [])
    for mip in range(count):
        start, length, plain = struct.unpack_from("<3Q", data, 80 + 24 * mip)
        assert length == plain == file.mip_bytes(mip) and start % max(4, file.mip_bytes(30)) == 0
        file.mips.append(data[start : start + length])
    transfer, flags = struct.unpack_from("<2B", data, struct.unpack_from("<I", data, 48)[0] + 14)
    file.premultiplied = bool(flags & 1)
    assert transfer == (2 if file.format.endswith("srgb") else 1)
    return file


@functools.cache
def _opengl():
    """Gives OpenGL's calls by name, in a context of Mesa's software driver that has no window."""
    os.environ["LIBGL_ALWAYS_SOFTWARE"] = "1"
    try:
        egl = ctypes.CDLL("libEGL.so.1")
    except OSError:
        pytest.skip("there is no libEGL")
    pointer = ctypes.c_void_p
    egl.eglGetProcAddress.restype = egl.eglGetPlatformDisplay.restype = egl.eglCreateContext.restype = pointer
    surfaceless, opengl = 0x31DD, 0x30A2
    display = pointer(egl.eglGetPlatformDisplay(surfaceless, None, None))
    assert egl.eglInitialize(display, None, None) and egl.eglBindAPI(opengl)
    assert egl.eglMakeCurrent(display, None, None, pointer(egl.eglCreateContext(display, None, None, None)))
    return lambda name: ctypes.CFUNCTYPE(ctypes.c_int)(egl.eglGetProcAddress(name.encode()))


def _decoded_by_mesa(number, width, height, blocks):
    gl, texture_2d, rgba, floats = _opengl(), 0x0DE1, 0x1908, 0x1406
    gl("glCompressedTexImage2D")(texture_2d, 0, number, width, height, 0, len(blocks), blocks)
    texels = np.empty((height, width, 4), np.float32)
    gl("glGetTexImage")(texture_2d, 0, rgba, floats, ctypes.c_void_p(texels.ctypes.data))
    assert gl("glGetError")() == 0
    return texels.astype(float)
