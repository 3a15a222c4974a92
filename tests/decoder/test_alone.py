"""The two files as a shared library, which MINIDXNN_DECODER names, on the frozen files."""

import ctypes
import os
import subprocess
from pathlib import Path

import numpy as np
import numpy_decoder
import pytest

TESTS = Path(__file__).resolve().parents[1]
LIBRARY = Path(os.environ["MINIDXNN_DECODER"])
FROZEN = sorted((TESTS / "texture" / "frozen").glob("*.mdxn"))
# Under FILE/MIP/MAP, as [y, x, channel]: the samples of an integer profile, and otherwise the values in float32.
TEXELS = np.load(TESTS / "texture" / "frozen" / "texels.npz")


def structure(**fields):
    return type("Structure", (ctypes.Structure,), {"_fields_": list(fields.items())})


u32, size_t = ctypes.c_uint32, ctypes.c_size_t
Options = structure(allocator=ctypes.c_void_p * 3, first_mip=u32, skip_checksum=u32, instructions=u32)
Region = structure(x=u32, y=u32, width=u32, height=u32)
Output = structure(data=ctypes.c_void_p, size=size_t, type=u32, count=u32, channels=u32 * 4, strides=size_t * 2)

decoder = ctypes.CDLL(str(LIBRARY))
decoder.mdxn_map_output.restype = Output
INSTRUCTIONS = [index for index in range(1, 16) if decoder.mdxn_instructions_available(index)]


def decoded(path, instructions, mip, map_index, shape):
    file, texture = path.read_bytes(), ctypes.c_void_p()
    options = Options(instructions=instructions)
    assert decoder.mdxn_open(file, size_t(len(file)), ctypes.byref(options), ctypes.byref(texture), None) == 0
    output = decoder.mdxn_map_output(texture, map_index, None, size_t(0))
    image = np.empty(shape, [np.uint8, np.uint16, np.float32][output.type])
    output.data, output.size = image.ctypes.data, image.nbytes
    status = decoder.mdxn_decode(texture, mip, Region(0, 0, shape[1], shape[0]), ctypes.byref(output), size_t(1), None)
    decoder.mdxn_close(texture)
    assert status == 0
    return image


def frozen_texels(path):
    """The mip, the map's number and name, and its expected texels."""
    config, _ = numpy_decoder.read(path)
    for mip in range(numpy_decoder.mips_of(config)):
        for index, entry in enumerate(config["maps"]):
            yield mip, index, entry["name"], TEXELS[f"{path.stem}/{mip}/{entry['name']}"]


@pytest.mark.parametrize("path", FROZEN, ids=lambda path: path.stem)
def test_each_instruction_set_gives_the_frozen_texels(path):
    for mip, index, _, expected in frozen_texels(path):
        for instructions in INSTRUCTIONS:
            image = decoded(path, instructions, mip, index, expected.shape)
            if expected.dtype != np.float32:
                np.testing.assert_array_equal(image, expected)
            elif image.dtype == np.float32:
                np.testing.assert_allclose(image, expected, rtol=2e-5, atol=1e-6)
            else:
                top = np.iinfo(image.dtype).max
                assert np.abs(image - expected.astype(float) * top).max() < 0.5 + 2e-6 * top


@pytest.mark.parametrize("path", FROZEN, ids=lambda path: path.stem)
def test_the_specification_gives_the_frozen_texels(path):
    for mip, _, name, expected in frozen_texels(path):
        top = 1 if expected.dtype == np.float32 else np.iinfo(expected.dtype).max
        np.testing.assert_allclose(top * numpy_decoder.decode(path, mip)[name], expected, rtol=1e-7, atol=1e-9)


def test_each_profile_is_frozen_and_so_is_plain_storage():
    kinds = set()
    for config, tensors in map(numpy_decoder.read, FROZEN):
        is_plain = "data" in tensors and tensors["data"][0] == 0
        kinds.add(config.get("profile", "version-1") + (", plain" if is_plain else ""))
    tiled = {"default", "small", "default-float", "small-float", "default, plain", "default-float, plain"}
    assert kinds >= {*tiled, "filtered", "version-1"}


def test_it_is_small_and_takes_only_memory_text_and_mathematics_from_the_system():
    assert LIBRARY.stat().st_size < 400_000
    listing = subprocess.run(["nm", "-D", "-u", LIBRARY], capture_output=True, text=True, check=True).stdout
    needed = {line.split()[1].split("@")[0] for line in listing.splitlines() if line.split()[0] == "U"}
    allowed = {"malloc", "free", "snprintf", "vsnprintf", "strlen", "sinhf", "pow", "sqrtf", "getauxval"}
    assert "malloc" in needed
    assert {name for name in needed - allowed if not name.startswith(("mem", "__"))} == set()
