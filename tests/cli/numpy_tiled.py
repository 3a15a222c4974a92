"""The tiled profiles, from docs/texture-format.md alone."""

from types import SimpleNamespace

import numpy as np

TOPS = {"uint8": 255, "uint16": 65535, "float32": 1}
CELL_SIZES = (1, 2, 4, 16)


class Fields:
    def __init__(self, data):
        self.data, self.at = data, 0

    def numbers(self, dtype, count=1):
        values = np.frombuffer(self.data, dtype, count, self.at)
        self.at += values.nbytes
        return values

    def number(self, dtype):
        return self.numbers(dtype)[0].item()

    def bits(self, widths):
        """Fields of these widths, and their padding."""
        widths = np.asarray(widths, np.int64)
        stream = np.unpackbits(self.numbers("u1", (widths.sum() + 7) // 8), bitorder="little")
        stream = np.concatenate([stream, np.zeros(8, stream.dtype)]).astype(np.int64)
        starts = np.cumsum(widths) - widths
        return sum((stream[starts + bit] << bit) * (bit < widths) for bit in range(8))

    def values(self, widths):
        return 2 * self.bits(widths) - (2 ** np.asarray(widths, np.int64) - 1)


def read_part(fields, outputs, integer):
    hidden0, hidden1, *features = fields.numbers("u1", 6).tolist()
    size, live = fields.number("<u2"), fields.number("<u8")
    part = SimpleNamespace(features=features, live=[i for i in range(64) if live >> i & 1], layers=[])
    part.tap_gains = fields.numbers("u1", 8).reshape(2, 4).astype(np.int64)
    part.base_widths = fields.numbers("u1", features[3])
    part.palette = [np.split(fields.bits([4] * sum(features[:3])), np.cumsum(features[:2])) for _ in range(size)]
    weight, number, wide = ("i1", "<i4", np.int64) if integer else ("<f2", "<f4", float)
    for rows, columns in (hidden0, len(part.live)), (hidden1, hidden0), (outputs, hidden1 + len(part.live)):
        weights = fields.numbers(weight, rows * columns).reshape(rows, columns).astype(wide)
        part.layers.append((weights, *fields.numbers(number, 2 * rows).reshape(2, rows).astype(wide)))
    return part


def read_latents(fields, part, tiles_x, tiles_y, integer):
    """The gains as [level, feature], and each level's values as [row, column, feature]."""
    gains = np.zeros((4, 16), np.int64 if integer else float)
    for level, count in enumerate(part.features):
        gains[level, :count] = fields.numbers("<u2" if integer else "<f4", count)
    modes = fields.bits([(len(part.palette) - 1).bit_length()] * (tiles_x * tiles_y))
    base_shape = ((tiles_y + 1) // 2, (tiles_x + 1) // 2)
    base = fields.values(np.tile(part.base_widths, base_shape[0] * base_shape[1]))
    levels = [np.zeros((8 * tiles_y // s, 8 * tiles_x // s, 16), np.int64) for s in CELL_SIZES[:3]]
    levels.append(np.zeros((*base_shape, 16), np.int64))
    levels[3][..., : part.features[3]] = base.reshape(*base_shape, part.features[3])

    runs = [np.tile(part.palette[mode][level], 64 >> 2 * level) for mode in modes for level in range(3)]
    values = np.split(fields.values(np.concatenate(runs)), np.cumsum([len(run) for run in runs])[:-1])
    for index, run in enumerate(values):
        tile, level = divmod(index, 3)
        side, count = 8 >> level, part.features[level]
        top, left = tile // tiles_x * side, tile % tiles_x * side
        levels[level][top : top + side, left : left + side, :count] = run.reshape(side, side, count)
    return gains, levels


def wrapped(values):
    return values.astype(np.int32).astype(np.int64)


def gather_inputs(part, gains, levels, x, y, mip, integer):
    def cell(level, i, j):
        return levels[level][j.clip(0, levels[level].shape[0] - 1), i.clip(0, levels[level].shape[1] - 1)]

    def tap(level, i, j):
        return part.tap_gains[level] * cell(level, i, j)[..., :4]

    def axis(texel, s):
        position = 2 * texel + 1 - s
        i = position // (2 * s)
        t = (position - 2 * s * i) * 16 // s
        return (i, 32 - t), (i + 1, t)

    total = sum(
        gains[level] * cell(level, i, j) * (across * down)[..., None]
        for level, s in enumerate(CELL_SIZES)
        for j, down in axis(y, s)
        for i, across in axis(x, s)
    )
    planes = (wrapped(total + 2**19) >> 20).clip(-128, 127) if integer else total / 1024
    coarse = [tap(1, i, j) for j, _ in axis(y, 2) for i, _ in axis(x, 2)]
    around = [tap(0, x + right, y + down) for down in (-1, 0, 1) for right in (-1, 0, 1) if right or down]
    inputs = np.concatenate([planes, *coarse, *around], -1)
    inputs[..., 35:48:4] = tap(0, x, y)
    inputs[..., 51:60:4] = np.stack([x, y, x + y], -1) % 2 * 64 - 32
    inputs[..., 63] = 32 * min(mip, 3)
    return inputs[..., part.live]


def run_layers(part, inputs, integer):
    """The last layer's z."""
    values = inputs
    for index, (weights, multipliers, addends) in enumerate(part.layers):
        z = multipliers * ((np.concatenate([values, inputs], -1) if index == 2 else values) @ weights.T) + addends
        z = wrapped(z) if integer else z
        values = (z >> 16).clip(0, 255) if integer else z.clip(0)
    return z


def decode(config, data, curves, curved, mip):
    """The values of each channel."""
    integer = config["profile"] in ("default", "small")
    channels = [(output, entry["type"]) for entry in config["maps"] for output in entry["outputs"]]
    types = dict(sorted(channel for channel in channels if channel[0] >= 0))

    def shape_of(mip):
        return max(1, config["height"] >> mip), max(1, config["width"] >> mip)

    fields = Fields(data)
    coded = fields.number("u1")
    sizes = fields.numbers("<u8", coded).tolist()
    parts = [
        read_part(fields, min(16, len(types) - first), integer) for first in range(0, len(types) if coded else 0, 16)
    ]
    y, x = np.indices(shape_of(mip))
    tiles_y, tiles_x = (-(-side // 8) for side in x.shape)
    outputs = []
    for each in range(config["mips"] - 1, max(mip, coded) - 1, -1):
        outputs = [fields.numbers(kind, np.prod(shape_of(each))).reshape(shape_of(each)) for kind in types.values()]
    assert fields.at + sum(sizes) == len(data) or mip > coded
    if mip < coded:
        fields.at += sum(sizes[mip + 1 :])
        outputs = []
        for part in parts:
            inputs = gather_inputs(part, *read_latents(fields, part, tiles_x, tiles_y, integer), x, y, mip, integer)
            outputs += list(np.moveaxis(run_layers(part, inputs, integer), -1, 0))

    values = []
    for (output, kind), curve in zip(channels, curves, strict=True):
        top = TOPS[kind]
        if output >= 0 and mip >= coded:
            values.append(outputs[output].astype(float) / top)
        elif not integer:
            values.append(curved(curve, outputs[output] if output >= 0 else np.zeros(x.shape)))
        else:
            offset, lowest, highest = np.floor(curve[[1, 3, 4]] * top + 0.5)
            sample = outputs[output] >> (16 if top == 255 else 8) if output >= 0 else np.full(x.shape, offset)
            values.append(sample.clip(lowest, highest) / top)

    for place, mask, value in fields.numbers("<u4,<u8,<f4", fields.number("<u4")).tolist() if mip < coded else []:
        tile, channel = divmod(place, 64)
        is_set = np.array([mask >> bit & 1 for bit in range(64)], bool)[8 * (y % 8) + x % 8]
        values[channel][is_set & (y // 8 * tiles_x + x // 8 == tile)] = value / TOPS[channels[channel][1]]
    return values
