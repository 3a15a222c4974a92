"""A texture decoder written from docs/texture-format.md alone: the container, the curves and version 1."""

import json

import numpy as np
import numpy_filtered
import numpy_tiled


def read(path):
    data = path.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:start])
    config = json.loads(header.pop("__metadata__")["config"])
    types = {"U8": "u1", "F16": "<f2", "F32": "<f4"}
    tensors = {
        name: np.frombuffer(data[start:][slice(*entry["data_offsets"])], types[entry["dtype"]]).reshape(entry["shape"])
        for name, entry in header.items()
    }
    return config, tensors


def mips_of(config):
    return (config if "profile" in config else config["model"]["encoding"])["mips"]


def mip_size(encoding, mip):
    return max(1, encoding["width"] >> mip), max(1, encoding["height"] >> mip)


def tables_of_mip(encoding, latents, mip):
    """For each grid, the values of the table that the mip reads, as [row, cell, feature]."""
    stream = np.unpackbits(latents, bitorder="little")
    for grid in encoding["grids"]:
        features, bits = grid["features"], grid["bits"]
        for first_mip in range(0, encoding["mips"], grid["mips_per_table"]):
            across, down = (-(-size // grid["cell_size"]) for size in mip_size(encoding, first_mip))
            row_bits = -(-across * features * bits // 32) * 32
            rows, stream = stream[: down * row_bits].reshape(down, row_bits), stream[down * row_bits :]
            if first_mip <= mip < first_mip + grid["mips_per_table"]:
                codes = rows[:, : across * features * bits].reshape(down, across, features, bits) @ 2 ** np.arange(bits)
                yield 2 * codes / (2**bits - 1) - 1
    assert len(stream) == 32, "one spare word follows the last table"


def gather(encoding, grid, table, mip):
    n = {"nearest": 1, "bilinear": 2, "2x2": 2, "3x3": 3}[grid["taps"]]
    below, cell = mip % grid["mips_per_table"], grid["cell_size"]

    def axis(index):
        texels, cells = np.arange(mip_size(encoding, mip)[index]), table.shape[1 - index]
        centre = np.minimum((2 * texels + 1) << below, 2 * mip_size(encoding, mip - below)[index] - 1)
        position = centre - (n - 1) * cell
        first = position // (2 * cell)
        fraction = position / (2 * cell) - first
        taps = [(first + i) % cells if encoding["edge"] == "wrap" else (first + i).clip(0, cells - 1) for i in range(n)]
        return taps, (1 - fraction, fraction)

    (columns, x_weights), (rows, y_weights) = axis(0), axis(1)
    taps = [table[row][:, column] for row in rows for column in columns]
    if grid["taps"] != "bilinear":
        return taps
    weights = [np.outer(down, across)[..., None] for down in y_weights for across in x_weights]
    return [sum(tap * weight for tap, weight in zip(taps, weights, strict=True))]


def outputs_of_version_1(config, tensors, mip):
    model, encoding = config["model"], config["model"]["encoding"]
    tables = list(tables_of_mip(encoding, tensors["latents"], mip))
    parts = [
        tap for grid, table in zip(encoding["grids"], tables, strict=True) for tap in gather(encoding, grid, table, mip)
    ]
    y, x = np.indices(mip_size(encoding, mip)[::-1])
    parts += [np.eye(4)[position % 4] for position in (x, y, np.full_like(x, mip))[: model["inputs"]]]
    values = np.concatenate(parts, axis=-1)

    parameters = tensors["layers"].astype(float)
    for index, rows in enumerate([*model["hidden"], model["outputs"]]):
        weights, biases, parameters = np.split(parameters, np.cumsum([rows * values.shape[-1], rows]))
        values = values @ weights.reshape(rows, -1).T + biases
        if index < len(model["hidden"]):
            t = (values / 4 + 1 / 2).clip(0, 1)
            values = values * t * t * (3 - 2 * t)
    return values


def curved(curve, output):
    scale, offset, knee, lowest, highest = curve
    v = offset + scale * output
    return (knee * np.sinh(v) if knee > 0 else v).clip(lowest, highest)


def decode(path, mip=0):
    """Each map by its name, as [y, x, channel]: its values, from 0 to 1 unless it is of floats."""
    config, tensors = read(path)
    curves = tensors["channels"].astype(float)
    if "data" in tensors:
        channels = numpy_tiled.decode(config, tensors["data"].tobytes(), curves, curved, mip)
    else:
        values = (numpy_filtered.outputs_of if "profile" in config else outputs_of_version_1)(config, tensors, mip)
        outputs = [output for entry in config["maps"] for output in entry["outputs"]]
        channels = [curved(curve, values[..., each] * (each >= 0)) for curve, each in zip(curves, outputs, strict=True)]
    return {entry["name"]: np.stack([channels.pop(0) for _ in entry["outputs"]], -1) for entry in config["maps"]}
