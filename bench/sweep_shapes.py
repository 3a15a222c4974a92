"""Seeded shapes that nobody has tuned for."""

import random
from dataclasses import dataclass
from typing import Any

import minidxnn as mdx

WIDTHS = (16, 24, 32, 37, 48, 64, 64, 80, 96, 100, 128, 128, 160, 192, 255, 256)
HIDDEN: tuple[Any, ...] = ("relu", "leaky_relu", "sigmoid", "tanh", "sine", "softplus", "silu", "gelu", "cubic_gelu")
HIDDEN += ("relu", "exact_gelu", "elu", "squareplus")
ENCODINGS = ("none", "positional", "hash", "triangle", "one_blob", "none", "dense", "harmonics", "hash", "composite")


@dataclass(frozen=True)
class Shape:
    config: mdx.ModelConfig
    batch: int
    encoding_name: str

    @property
    def table_size(self) -> int:
        """Roughly, the parameters of its hash grid."""
        grid = self.config.encoding
        inputs = min(self.config.inputs, 3)
        grid = grid.parts[0].encoding if isinstance(grid, mdx.CompositeEncoding) else grid
        if not isinstance(grid, mdx.HashGridEncoding):
            return 0
        sides = (int(grid.base_resolution * grid.level_scale**level) for level in range(grid.levels))
        return grid.features * sum(min(side**inputs, 1 << grid.log2_entries) for side in sides)

    def __str__(self) -> str:
        config = self.config
        layers = f"{len(config.hidden)} x {config.hidden[0]} {config.hidden_activation}"
        return f"{config.inputs} in, {self.encoding_name}, {layers}, {config.outputs} out, batch {self.batch}"


def _encoding(kind: str, draw: random.Random) -> tuple[int, Any, str]:
    """The inputs, the encoding, and a name for it."""
    inputs = draw.choice((2, 3))
    grid = mdx.HashGridEncoding(
        levels=draw.choice((8, 12, 16)),
        features=draw.choice((2, 2, 4)),
        log2_entries=draw.randint(14, 22),
        level_scale=draw.choice((1.3, 1.38, 1.5)),
    )
    table = f"{grid.levels} x {grid.features} of 2^{grid.log2_entries}"
    harmonics = mdx.SphericalHarmonicsEncoding(4)
    parts = [mdx.EncodingPart(grid, inputs=3), mdx.EncodingPart(harmonics, first_input=3, inputs=3)]
    choices: dict[str, tuple[int, Any, str]] = {
        "none": (draw.choice((2, 3, 16, 32, 39, 64)), None, "no encoding"),
        "positional": (inputs, mdx.PositionalEncoding(draw.choice((4, 6, 10))), "positional"),
        "triangle": (inputs, mdx.TriangleWaveEncoding(draw.choice((6, 12))), "triangle wave"),
        "one_blob": (inputs, mdx.OneBlobEncoding(draw.choice((4, 16))), "one-blob"),
        "harmonics": (3, harmonics, "harmonics"),
        "dense": (inputs, mdx.DenseGridEncoding(resolution=512 if inputs == 2 else 64), "dense grid"),
        "hash": (inputs, grid, f"hash grid {table}"),
        "composite": (6, mdx.CompositeEncoding(parts), f"harmonics and hash grid {table}"),
    }
    return choices[kind]


def shapes(count: int, seed: int, largest_batch: int) -> list[Shape]:
    """Activations and encodings take turns, so that a short sweep has them all. The rest is drawn."""
    draw = random.Random(seed)
    result = []
    for index in range(count):
        inputs, encoding, name = _encoding(ENCODINGS[index % len(ENCODINGS)], draw)
        config = mdx.ModelConfig(
            inputs=inputs,
            encoding=encoding,
            hidden=[draw.choice(WIDTHS)] * draw.choice((1, 1, 2, 2, 3, 3, 4, 5, 6, 8, 10)),
            outputs=draw.choice((1, 3, 4, 16)),
            hidden_activation=HIDDEN[index % len(HIDDEN)],
            output_activation=draw.choice(("identity", "identity", "sigmoid", "exp")),
            bias=draw.random() < 0.7,
        )
        result.append(Shape(config, min(1 << draw.randint(10, 20), largest_batch), name))
    return result
