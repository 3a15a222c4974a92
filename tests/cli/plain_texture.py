"""Writes textures whose mips are all stored plainly, so that a test chooses every texel and needs no encoder."""

import json
import zlib
from pathlib import Path

import numpy as np


def plain_map(samples, role, meanings, **more):
    """`meanings` has a word for each channel, and `more` the map's other fields, such as its cutoff."""
    return {"samples": np.atleast_3d(samples), "role": role, "meanings": meanings.split(), **more}


def mips_of(samples):
    """Each takes every other texel of the last."""
    height, width = samples.shape[:2]
    for mip in range(max(width, height).bit_length()):
        yield samples[:: 1 << mip, :: 1 << mip][: max(height >> mip, 1), : max(width >> mip, 1)]


def write_plain_texture(path, maps):
    described, curves, chains = [], [], []
    for name, fields in maps.items():
        samples = fields["samples"]
        top = np.iinfo(samples.dtype).max if samples.dtype.kind == "u" else 1
        entry = {key: value for key, value in fields.items() if key != "samples"}
        outputs = list(range(len(curves), len(curves) + samples.shape[2]))
        described.append({"name": name, "type": samples.dtype.name, "outputs": outputs, **entry})
        curves += [(1 / top, 0, 0, each.min() / top, each.max() / top) for each in samples.transpose(2, 0, 1)]
        chains.append(list(mips_of(samples)))
    height, width = chains[0][0].shape[:2]
    exact = all(entry["type"] != "float32" for entry in described)
    profile = "small" if exact else "small-float"  # Their shaders compile sooner.
    config = json.dumps(
        {
            "profile": profile,
            "width": width,
            "height": height,
            "mips": len(chains[0]),
            "edge": "wrap",
            "maps": described,
        }
    )
    data = b"\0" + b"".join(
        chain[mip].transpose(2, 0, 1).tobytes() for mip in reversed(range(len(chains[0]))) for chain in chains
    )

    tensors = {"channels": ("F32", [len(curves), 5], np.float32(curves).tobytes()), "data": ("U8", [len(data)], data)}
    header, body, checksum = {}, b"", zlib.crc32(f"2\ntexture\n{config}\n".encode())
    for name, (kind, shape, content) in tensors.items():
        header[name] = {"dtype": kind, "shape": shape, "data_offsets": [len(body), len(body) + len(content)]}
        checksum = zlib.crc32(f"{name} {kind} {','.join(map(str, shape))}\n".encode() + content, checksum)
        body += content
    header["__metadata__"] = {"minidxnn": "2", "kind": "texture", "config": config, "crc32": f"{checksum:08x}"}
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    Path(path).write_bytes(len(text).to_bytes(8, "little") + text + body)
