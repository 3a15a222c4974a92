"""Configurations of each kind that tiny-cuda-nn has, with their numbers of inputs."""

GRID = {"otype": "HashGrid", "n_levels": 5, "log2_hashmap_size": 9, "base_resolution": 3, "per_level_scale": 1.6}
HARMONICS = {"otype": "SphericalHarmonics", "degree": 3}
MLP = {"otype": "FullyFusedMLP", "activation": "Tanh", "n_neurons": 32, "n_hidden_layers": 2}


def of(inputs, encoding, **more):
    return {**encoding, "n_dims_to_encode": inputs, **more}


def composite(*nested, **more):
    return {"otype": "Composite", "nested": list(nested), **more}


PLANES = [of(2, GRID, dims_to_encode_begin=0), of(2, GRID, dims_to_encode_begin=1)]
ENCODINGS = {
    "identity": (5, {"otype": "Identity"}),
    "identity-of-16": (16, {"otype": "Identity"}),
    "scaled": (3, {"otype": "Identity", "scale": 2.0, "offset": -1.0}),
    "frequency": (3, {"otype": "Frequency", "n_frequencies": 3}),
    "triangle": (2, {"otype": "TriangleWave", "n_frequencies": 5}),
    "one-blob": (3, {"otype": "OneBlob", "n_bins": 4}),
    "harmonics": (3, HARMONICS),
    "harmonics-of-8": (3, {**HARMONICS, "degree": 8}),
    "hash-2d": (2, {**GRID, "log2_hashmap_size": 6}),
    "hash-3d": (3, GRID),
    "hash-4d": (4, {**GRID, "n_features_per_level": 1}),
    "powers-of-two": (2, {**GRID, "base_resolution": 4, "per_level_scale": 2.0, "n_features_per_level": 8}),
    "smoothstep": (3, {**GRID, "interpolation": "Smoothstep", "n_features_per_level": 4}),
    "nearest": (3, {**GRID, "interpolation": "Nearest"}),
    "dense": (2, {**GRID, "otype": "DenseGrid"}),
    "tiled": (3, {**GRID, "otype": "Grid", "type": "Tiled"}),
    "radiance-cache": (10, {"otype": "NRC", "n_frequencies": 4}),
    "grid-and-direction": (6, composite(of(3, GRID), HARMONICS)),
    "direction-and-grid": (7, composite(of(3, HARMONICS), of(3, GRID, n_features_per_level=4), {"otype": "Identity"})),
    "nested": (6, composite(of(4, composite(of(1, {"otype": "Identity"}), HARMONICS)), GRID)),
    "nested-and-padded": (5, composite(of(3, composite(of(2, GRID), {"otype": "Identity"})), {"otype": "Identity"})),
    "sum-of-unlike": (5, composite(of(2, GRID), HARMONICS, reduction="Sum")),
    "product-of-apart": (4, composite(of(2, GRID), GRID, reduction="Product")),
    "unread-inputs": (4, composite(of(2, GRID), {"otype": "Empty"})),
    "overlapping": (3, composite(*PLANES)),
    "sum": (3, composite(*PLANES, reduction="Sum")),
    "product": (3, composite(*PLANES, reduction="Product")),
}
