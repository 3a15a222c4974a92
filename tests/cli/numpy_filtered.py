"""The filtered profile, from docs/texture-format.md alone."""

import numpy as np


def bc1_texels(data, width, height):
    ends = data.view("<u2").reshape(-1, 4)[:, :2].astype(int)
    colors = np.stack([(ends >> 11) * 33 // 4, (ends >> 5 & 63) * 65 // 16, (ends & 31) * 33 // 4], -1) / 255
    four = np.array([[3, 0], [0, 3], [2, 1], [1, 2]]) / 3
    three = np.array([[2, 0], [0, 2], [1, 1], [0, 0]]) / 2
    palettes = np.where((ends[:, 0] > ends[:, 1])[:, None, None], four, three) @ colors
    y, x = np.indices((height, width))
    block = y // 4 * -(-width // 4) + x // 4
    return palettes[block, data.reshape(-1, 8)[block, 4 + y % 4] >> 2 * (x % 4) & 3]


def stretched(rows, count):
    """Sampled linearly at the centres of `count` rows, and transposed."""
    place = np.clip((np.arange(count) + 0.5) * len(rows) / count - 0.5, 0, len(rows) - 1)
    share = (place % 1)[:, None, None]
    return ((1 - share) * rows[place.astype(int)] + share * rows[np.ceil(place).astype(int)]).swapaxes(0, 1)


def outputs_of(config, tensors, mip):
    """The network's outputs, as [y, x, output]."""
    *shifts, outputs = tensors["layout"].tolist()
    blocks, inputs = tensors["latents"], []
    for shift in shifts:
        sides = [-(-max(config[side] >> shift, 1) // 4) * 4 for side in ("width", "height")]
        levels = max(sides).bit_length() if config["mips"] > 1 else 1
        for level in range(levels):
            width, height = (max(side >> level, 1) for side in sides)
            data, blocks = np.split(blocks, [8 * -(-width // 4) * -(-height // 4)])
            if level == min(max(mip - shift, 0), levels - 1):
                texels = stretched(bc1_texels(data, width, height), max(config["height"] >> mip, 1))
                inputs.append(4 * stretched(texels, max(config["width"] >> mip, 1)) - 2)
    assert blocks.size == 0
    x = np.concatenate(inputs, -1)
    layers = tensors["layers"].astype(float)
    weights0, biases0, weights1, biases1 = np.split(layers, np.cumsum([32 * 12, 32, outputs * 44]))
    return (
        np.dstack([x, np.maximum(x @ weights0.reshape(32, 12).T + biases0, 0)]) @ weights1.reshape(-1, 44).T + biases1
    )
