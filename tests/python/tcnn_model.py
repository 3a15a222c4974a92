"""What tiny-cuda-nn computes from a configuration and its `params`, in NumPy and float64. It shares no code with the
package. The conventions are those of its commit 6ee3546."""

import itertools
import math

import numpy as np

PRIMES = np.array([1, 2654435761, 805459861, 3674653429], np.uint64)
ACTIVATIONS = {
    "None": lambda z: z,
    "ReLU": lambda z: np.maximum(z, 0),
    "LeakyReLU": lambda z: np.maximum(z, 0.01 * z),
    "SiLU": lambda z: z / (1 + np.exp(-z)),
    "Exponential": np.exp,
    "Sine": np.sin,
    "Sigmoid": lambda z: 1 / (1 + np.exp(-z)),
    "Tanh": np.tanh,
    "Softplus": lambda z: np.logaddexp(10 * z, 0) / 10,
    "Squareplus": lambda z: (10 * z + np.sqrt(100 * z * z + 4)) / 20,
}


class Parameters:
    """Hands them out in order."""

    def __init__(self, values):
        self.rest = values

    def take(self, *shape):
        taken, self.rest = np.split(self.rest, [math.prod(shape)])
        return taken.reshape(shape)


def grid_level(json, level, x, parameters):
    kind = json.get("type", {"DenseGrid": "Dense", "TiledGrid": "Tiled"}.get(json["otype"], "Hash"))
    base, axes, single = json.get("base_resolution", 16), x.shape[1], np.float32
    exponent = single(level) * single(math.log2(single(json.get("per_level_scale", 2))))
    scale = float(single(2 ** float(exponent)) * single(base) - single(1))
    resolution = math.ceil(scale) + 1
    most = {"Hash": 2 ** json.get("log2_hashmap_size", 19), "Tiled": base**axes, "Dense": 2**31}[kind]
    entries = min(math.ceil(resolution**axes / 8) * 8, most)
    table = parameters.take(entries, json.get("n_features_per_level", 2))

    def features(vertex):
        vertex = (vertex % 2**32).astype(np.uint64)
        if kind == "Hash" and entries < resolution**axes:
            index = np.bitwise_xor.reduce(vertex * PRIMES[:axes], axis=1)
        else:
            index = (vertex * np.array([resolution**axis for axis in range(axes)], np.uint64)).sum(axis=1)
        return table[index % 2**32 % entries]

    cell, t = np.divmod(x * scale + 0.5, 1)
    if json.get("interpolation") == "Nearest":
        return features(cell)
    if json.get("interpolation") == "Smoothstep":
        t = 3 * t**2 - 2 * t**3
    corners = itertools.product([0, 1], repeat=axes)
    return sum(np.where(corner, t, 1 - t).prod(axis=1, keepdims=True) * features(cell + corner) for corner in corners)


def harmonics(degree, x, y, z):
    for band in range(degree):
        for order in range(-band, band + 1):
            m = abs(order)
            norm = math.sqrt((2 * band + 1) / (4 * math.pi) * math.factorial(band - m) / math.factorial(band + m))
            around = (x + 1j * y) ** m * (-1) ** m * (math.sqrt(2) if m else 1)
            yield norm * np.polynomial.Legendre.basis(band).deriv(m)(z) * (around.imag if order < 0 else around.real)


def one_blob(bins, x):
    edges = np.arange(bins + 1) / bins - x[..., None]
    us = [np.clip((edges + shift) * bins, -1, 1) for shift in (-1, 0, 1)]
    shares = np.diff(sum(15 / 16 * (u - 2 * u**3 / 3 + u**5 / 5) for u in us))[..., :-1]
    return np.concatenate([shares, 1 - shares.sum(-1, keepdims=True)], -1)


def alignment(json):
    if json["otype"] == "Composite":
        return math.lcm(*map(alignment, json["nested"]))
    return json.get("n_features_per_level", 2) if "Grid" in json["otype"] else 1


def after_aligning(json, padding):
    """A member is first padded to its own alignment."""
    return lambda width: (extra := -width % alignment(json)) + padding(width + extra)


def composite(json, x, parameters, padding):
    nested, results, begin = json["nested"], [], 0
    left_over = x.shape[1] - sum(each.get("n_dims_to_encode", 0) for each in nested)
    for place, each in enumerate(nested):
        begin = each.get("dims_to_encode_begin", begin)
        end = begin + each.get("n_dims_to_encode", left_over)
        before = sum(result.shape[1] for result in results)
        if "reduction" in json:
            own = after_aligning(json, padding)
        elif place + 1 < len(nested):
            own = lambda width, b=before, a=alignment(nested[place + 1]): -(b + width) % a  # noqa: B008, E731
        else:
            own = lambda width, b=before: padding(b + width)  # noqa: E731
        results.append(encode(each, x[:, begin:end], parameters, after_aligning(each, own)))
        begin = end
    return (
        {"Sum": np.sum, "Product": np.prod}[json["reduction"]](results, 0)
        if "reduction" in json
        else np.hstack(results)
    )


def encode(json, x, parameters, padding=lambda width: 0):
    """`padding` says how many columns to add to so many."""
    otype, octaves = json["otype"], np.arange(json.get("n_frequencies", 12))
    if otype == "NRC":
        waves = {"otype": "TriangleWave", "n_dims_to_encode": 3, "n_frequencies": len(octaves)}
        blobs = {"otype": "OneBlob", "n_dims_to_encode": 5, "n_bins": json.get("n_bins", 4)}
        return composite({"nested": [waves, blobs, {"otype": "Identity"}]}, x, parameters, padding)
    if otype == "Composite":
        return composite(json, x, parameters, padding)
    if "Grid" in otype:
        values = np.hstack([grid_level(json, level, x, parameters) for level in range(json.get("n_levels", 16))])
    elif otype == "SphericalHarmonics":
        values = np.stack(list(harmonics(json.get("degree", 4), *(2 * x.T - 1))), axis=1)
    elif otype == "Frequency":
        values = np.sin(np.pi * (x[..., None, None] * 2.0 ** octaves[:, None] + [0, 0.5]))
    elif otype == "TriangleWave":
        values = 4 * np.abs((x[..., None] * 2.0 ** (octaves - 1) + octaves / 4) % 1 - 0.5) - 1
    elif otype == "OneBlob":
        values = one_blob(json.get("n_bins", 16), x)
    else:
        values = {"Identity": x * json.get("scale", 1) + json.get("offset", 0), "Empty": x[:, :0]}[otype]
    values = values.reshape(len(x), -1)
    extra = np.full((len(x), padding(values.shape[1])), "Grid" not in otype)
    return np.hstack([extra, values] if otype == "SphericalHarmonics" else [values, extra])


def evaluate(encoding, network, outputs, params, x):
    """Of an Encoding if `network` is None. It must use up `params`."""
    if network is None:
        tables = Parameters(params)
        values = encode(encoding, x, tables)
        assert tables.rest.size == 0
        return values

    def padding(width):
        return -width % 16

    columns = encode(encoding, x[:1], Parameters(params), padding).shape[1]
    widths = [columns] + [network["n_neurons"]] * network["n_hidden_layers"] + [outputs + padding(outputs)]
    parameters = Parameters(params)
    matrices = [parameters.take(rows, before) for before, rows in itertools.pairwise(widths)]
    values = encode(encoding, x, parameters, padding)
    assert parameters.rest.size == 0
    for matrix in matrices[:-1]:
        values = ACTIVATIONS[network.get("activation", "ReLU")](values @ matrix.T)
    return ACTIVATIONS[network.get("output_activation", "None")](values @ matrices[-1].T)[:, :outputs]


def random_floats(seed):
    """PCG32, one number at a time."""
    state = 0
    for step in itertools.count():
        old, state = state, (state * 6364136223846793005 + 3 + (seed if step == 0 else 0)) % 2**64
        mixed, turn = ((old >> 18 ^ old) >> 27) % 2**32, old >> 59
        if step >= 2:
            yield ((mixed >> turn | mixed << 32 - turn) % 2**32 >> 9) / 2**23
