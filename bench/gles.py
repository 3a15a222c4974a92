"""Draws one fragment shader with the system's OpenGL ES 3 driver. It needs no window."""

import ctypes
import struct
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]

TEXTURE_2D, RGBA, FLOAT, RGBA32F, FRAMEBUFFER, UNIFORM_BUFFER = 0x0DE1, 0x1908, 0x1406, 0x8814, 0x8D40, 0x8A11
MAG_FILTER, MIN_FILTER, WRAP_S, WRAP_T, MAX_LEVEL, MAX_ANISOTROPY = 0x2800, 0x2801, 0x2802, 0x2803, 0x813D, 0x84FE
NEAREST, TRILINEAR, REPEAT, CLAMP = 0x2600, 0x2703, 0x2901, 0x812F
RGBA8, BC1, BC7 = 0x8058, 0x83F0, 0x8E8C

VERTEX_SHADER = """#version 300 es
void main() { gl_Position = vec4(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0, 0.0, 1.0); }
"""

# The width, the height and the bytes of one mip.
Level = tuple[int, int, bytes]


def bc1_levels(path: Path) -> list[Level]:
    """The mips of a BC1 texture in a DDS file."""
    data = path.read_bytes()
    height, width, _, _, count = struct.unpack_from("<5I", data, 12)
    offset = 148 if data[84:88] == b"DX10" else 128
    levels = []
    for level in range(max(count, 1)):
        w, h = max(width >> level, 1), max(height >> level, 1)
        size = 8 * -(-w // 4) * -(-h // 4)
        levels.append((w, h, data[offset : offset + size]))
        offset += size
    return levels


class Gles:
    """A context on the first device that EGL lists. It raises OSError if there is none."""

    def __init__(self) -> None:
        egl = ctypes.CDLL("libEGL.so.1")
        self.gl = ctypes.CDLL("libGLESv2.so.2")
        egl.eglGetProcAddress.restype = egl.eglGetPlatformDisplay.restype = ctypes.c_void_p
        egl.eglCreateContext.restype = ctypes.c_void_p
        query = ctypes.CFUNCTYPE(ctypes.c_uint, ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)
        device, count = ctypes.c_void_p(), ctypes.c_int()
        query(egl.eglGetProcAddress(b"eglQueryDevicesEXT"))(1, ctypes.byref(device), ctypes.byref(count))
        platform_device, client_version, end = 0x313F, 0x3098, 0x3038
        display = ctypes.c_void_p(egl.eglGetPlatformDisplay(platform_device, device, None))
        egl.eglInitialize(display, None, None)
        context = egl.eglCreateContext(display, None, None, (ctypes.c_int * 3)(client_version, 3, end))
        if not context or not egl.eglMakeCurrent(display, None, None, ctypes.c_void_p(context)):
            raise OSError(f"EGL gave no OpenGL ES 3 context: error {egl.eglGetError():#x}")
        self.gl.glGetString.restype = ctypes.c_char_p
        self.renderer: str = self.gl.glGetString(0x1F01).decode()
        self.gl.glBindFramebuffer(FRAMEBUFFER, self._new(self.gl.glGenFramebuffers))

    def _new(self, generate: Any) -> int:
        name = ctypes.c_uint()
        generate(1, ctypes.byref(name))
        return name.value

    def _texture(self, settings: dict[int, int]) -> int:
        texture = self._new(self.gl.glGenTextures)
        self.gl.glBindTexture(TEXTURE_2D, texture)
        for setting, value in settings.items():
            self.gl.glTexParameteri(TEXTURE_2D, setting, value)
        return texture

    def floats(self, texels: Floats) -> int:
        """An unfiltered texture of an array of rows, columns and four channels."""
        texture = self._texture({MIN_FILTER: NEAREST, MAG_FILTER: NEAREST})
        height, width, _ = texels.shape
        self.gl.glTexImage2D(TEXTURE_2D, 0, RGBA32F, width, height, 0, RGBA, FLOAT, texels.tobytes())
        return texture

    def mipped(self, kind: int, levels: Sequence[Level], wrap: int = CLAMP, anisotropy: int = 1) -> int:
        """A trilinear texture of RGBA8, BC1 or BC7."""
        texture = self._texture(
            {MIN_FILTER: TRILINEAR, WRAP_S: wrap, WRAP_T: wrap, MAX_LEVEL: len(levels) - 1, MAX_ANISOTROPY: anisotropy}
        )
        for level, (width, height, data) in enumerate(levels):
            if kind == RGBA8:
                self.gl.glTexImage2D(TEXTURE_2D, level, kind, width, height, 0, RGBA, 0x1401, data)
            else:
                self.gl.glCompressedTexImage2D(TEXTURE_2D, level, kind, width, height, 0, len(data), data)
        return texture

    def uniforms(self, data: bytes) -> None:
        """Fills every program's uniform block."""
        self.gl.glBindBufferBase(UNIFORM_BUFFER, 0, self._new(self.gl.glGenBuffers))
        self.gl.glBufferData(UNIFORM_BUFFER, ctypes.c_ssize_t(len(data)), data, 0x88E4)

    def program(self, fragment_shader: str) -> int:
        program: int = self.gl.glCreateProgram()
        log = ctypes.create_string_buffer(4096)
        for kind, source in (0x8B31, VERTEX_SHADER), (0x8B30, "#version 300 es\n" + fragment_shader):
            shader = self.gl.glCreateShader(kind)
            self.gl.glShaderSource(shader, 1, ctypes.byref(ctypes.c_char_p(source.encode())), None)
            self.gl.glCompileShader(shader)
            self.gl.glGetShaderInfoLog(shader, len(log), None, log)
            if b"error" in log.value:
                raise ValueError(log.value.decode())
            self.gl.glAttachShader(program, shader)
        self.gl.glLinkProgram(program)
        return program

    def _prepare(self, program: int, textures: dict[str, int], width: int, height: int, kind: int) -> int:
        target = self._texture({})
        self.gl.glTexStorage2D(TEXTURE_2D, 1, kind, width, height)
        self.gl.glFramebufferTexture2D(FRAMEBUFFER, 0x8CE0, TEXTURE_2D, target, 0)
        self.gl.glViewport(0, 0, width, height)
        self.gl.glUseProgram(program)
        for unit, (name, texture) in enumerate(textures.items()):
            self.gl.glActiveTexture(0x84C0 + unit)
            self.gl.glBindTexture(TEXTURE_2D, texture)
            self.gl.glUniform1i(self.gl.glGetUniformLocation(program, name.encode()), unit)
        return target

    def _finish(self, target: int) -> None:
        self.gl.glDeleteTextures(1, ctypes.byref(ctypes.c_uint(target)))
        if error := self.gl.glGetError():
            raise RuntimeError(f"OpenGL error {error:#x}")

    def draw(self, program: int, textures: dict[str, int], width: int, height: int) -> Floats:
        target = self._prepare(program, textures, width, height, RGBA32F)
        self.gl.glDrawArrays(4, 0, 3)
        pixels = np.empty((height, width, 4), np.float32)
        self.gl.glReadPixels(0, 0, width, height, RGBA, FLOAT, ctypes.c_void_p(pixels.ctypes.data))
        self._finish(target)
        return pixels

    def seconds(self, program: int, textures: dict[str, int], width: int, height: int, frames: int) -> float:
        """The median time of a frame into an 8-bit target, over five runs of that many."""
        target = self._prepare(program, textures, width, height, RGBA8)
        runs = []
        for _ in range(6):
            start = time.perf_counter()
            for _ in range(frames):
                self.gl.glDrawArrays(4, 0, 3)
            self.gl.glFinish()
            runs.append((time.perf_counter() - start) / frames)
        self._finish(target)
        return float(np.median(runs[1:]))
