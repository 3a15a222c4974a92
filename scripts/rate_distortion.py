#!/usr/bin/env python3
"""Plots PSNR against size for minidxnn, ASTC and BC1, and prints the figures as a Markdown table.

Each ITEM is an 8-bit image, or a folder of 8-bit PNG maps. Only mip 0 is coded, and PSNR is pooled over all
channels. The block codecs get each RGB map as a texture of its own, and the other channels three to a texture.

--known adds points that were measured elsewhere, from a CSV file with the columns item, codec, setting, bits_per_texel
and psnr. A codec that it has for an item is not measured again.

Needs, from Debian or Ubuntu: astcenc python3-matplotlib python3-numpy python3-pil.
"""

import argparse
import csv
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, ScalarFormatter
from numpy.typing import NDArray
from PIL import Image

Samples = NDArray[np.float64]  # [y, x, channel], from 0 to 255.
BlockCodec = Callable[[Samples], tuple[Samples, int]]  # RGB to its decoded values and its bytes.

ASTC_BLOCKS = (12, 10, 8, 6, 4)


@dataclass(frozen=True)
class Point:
    codec: str
    setting: str
    bits_per_texel: float
    psnr: float


def load(path: Path) -> Samples:
    image = Image.open(path)
    if image.mode not in ("L", "LA", "RGB", "RGBA"):
        raise SystemExit(f"{path}: must be 8-bit grey or RGB, not {image.mode}")
    return np.atleast_3d(np.asarray(image, dtype=np.float64))


def point(codec: str, setting: str, size: int, before: list[Samples], after: list[Samples]) -> Point:
    error = np.concatenate(before, axis=-1) - np.concatenate(after, axis=-1)
    return Point(codec, setting, 8 * size / error[..., 0].size, float(10 * np.log10(255**2 / np.mean(error**2))))


def block_count(rgb: Samples, block: int) -> int:
    return -(-rgb.shape[0] // block) * -(-rgb.shape[1] // block)


def astc(block: int, rgb: Samples) -> tuple[Samples, int]:
    with tempfile.TemporaryDirectory() as folder:
        before, after = Path(folder, "before.png"), Path(folder, "after.png")
        Image.fromarray(rgb.astype(np.uint8)).save(before)
        subprocess.run(
            ["astcenc", "-tl", before, after, f"{block}x{block}", "-thorough"], check=True, capture_output=True
        )
        return load(after)[..., :3], 16 * block_count(rgb, block)


def bc1(rgb: Samples) -> tuple[Samples, int]:
    """Endpoints from each block's principal axis, refined by least squares."""
    height, width = rgb.shape[:2]
    padded = np.pad(rgb, ((0, -height % 4), (0, -width % 4), (0, 0)), mode="edge")
    rows = padded.shape[0] // 4
    blocks = padded.reshape(rows, 4, -1, 4, 3).swapaxes(1, 2).reshape(-1, 16, 3)
    mean = blocks.mean(1, keepdims=True)
    centred = blocks - mean
    axis = np.linalg.eigh(centred.swapaxes(1, 2) @ centred)[1][:, None, :, -1]
    along = (centred * axis).sum(-1, keepdims=True)
    ends = mean + axis * np.concatenate([along.min(1, keepdims=True), along.max(1, keepdims=True)], axis=1)

    top = np.array([31, 63, 31])
    mixes = np.array([[3, 0], [2, 1], [1, 2], [0, 3]]) / 3
    best = np.full_like(blocks, np.inf)
    for _ in range(4):
        palette = np.floor(mixes @ np.round(np.round(ends.clip(0, 255) * top / 255) * 255 / top) + 1e-6)
        nearest = ((blocks[:, :, None] - palette[:, None]) ** 2).sum(-1).argmin(-1)
        decoded = np.take_along_axis(palette, nearest[..., None], axis=1)
        better = ((decoded - blocks) ** 2).sum((1, 2)) < ((best - blocks) ** 2).sum((1, 2))
        best[better] = decoded[better]
        mix = mixes[nearest].swapaxes(1, 2)
        ends = np.linalg.solve(mix @ mix.swapaxes(1, 2) + 1e-3 * np.eye(2), mix @ blocks + 1e-3 * ends)
    return best.reshape(rows, -1, 4, 4, 3).swapaxes(1, 2).reshape(padded.shape)[:height, :width], 8 * len(blocks)


def as_textures(maps: list[Samples]) -> list[Samples]:
    textures = [each[..., :3] for each in maps if each.shape[-1] >= 3]
    singles = [each[..., c] for each in maps for c in range(3 if each.shape[-1] >= 3 else 0, each.shape[-1])]
    return textures + [np.stack(singles[first : first + 3], axis=-1) for first in range(0, len(singles), 3)]


def block_point(codec: str, setting: str, encode: BlockCodec, textures: list[Samples]) -> Point:
    coded = [encode(np.pad(each, ((0, 0), (0, 0), (0, 3 - each.shape[-1])))) for each in textures]
    decoded = [after[..., : before.shape[-1]] for before, (after, _) in zip(textures, coded, strict=True)]
    return point(codec, setting, sum(size for _, size in coded), textures, decoded)


def neural_point(files: list[Path], rate: float, command: Path, preset: str) -> Point:
    with tempfile.TemporaryDirectory() as folder:
        texture = Path(folder, "texture.mdxn")
        flags = ["--no-mips", "--preset", preset, "--bits-per-texel", f"{rate:g}"]
        subprocess.run([command, "compress", *files, "-o", texture, *flags], check=True, stdout=subprocess.DEVNULL)
        subprocess.run([command, "decompress", texture, "-o", folder], check=True, stdout=subprocess.DEVNULL)
        decoded = [load(Path(folder, f"{file.stem}.png")) for file in files]
        return point(f"minidxnn {preset}", "", texture.stat().st_size, [load(file) for file in files], decoded)


def known_points(table: Path, item: str) -> list[Point]:
    with table.open(encoding="utf-8-sig", newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["item"] == item]
    return [Point(row["codec"], row["setting"], float(row["bits_per_texel"]), float(row["psnr"])) for row in rows]


def measure(item: Path, command: Path, preset: str, rates: list[float], known: list[Point]) -> list[Point]:
    files = sorted(item.glob("*.png")) if item.is_dir() else [item]
    textures = as_textures([load(file) for file in files])
    codecs = {each.codec for each in known}
    points = []
    if f"minidxnn {preset}" not in codecs:
        points += [neural_point(files, rate * len(textures), command, preset) for rate in rates]
    points += known
    if "ASTC" not in codecs:
        points += [block_point("ASTC", f"{block}x{block}", partial(astc, block), textures) for block in ASTC_BLOCKS]
    if "BC1" not in codecs:
        points.append(block_point("BC1", "", bc1, textures))
    return points


def plot(results: dict[str, list[Point]], output: Path) -> None:
    columns = min(len(results), 3)
    rows = -(-len(results) // columns)
    figure = Figure(figsize=(4.2 * columns, 3.8 * rows), layout="constrained")
    codecs = dict.fromkeys(each.codec for points in results.values() for each in points)
    for index, (name, points) in enumerate(results.items()):
        axes = figure.add_subplot(rows, columns, index + 1, title=name, xlabel="bits per texel", ylabel="PSNR (dB)")
        for codec, marker in zip(codecs, cycle("o*sD^vPX")):
            own = sorted((each.bits_per_texel, each.psnr) for each in points if each.codec == codec)
            line = "-" if codec.startswith("minidxnn") else "--"
            axes.plot([rate for rate, _ in own], [psnr for _, psnr in own], marker + line, label=codec)
        axes.set_xscale("log", base=2)
        axes.xaxis.set_major_formatter(ScalarFormatter())
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.grid(alpha=0.3)
    figure.legend(*axes.get_legend_handles_labels(), loc="upper center", bbox_to_anchor=(0.5, 0), ncol=4)
    figure.savefig(output, dpi=90, bbox_inches="tight")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("items", metavar="ITEM", type=Path, nargs="+")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the picture to write")
    parser.add_argument("--preset", default="balanced")
    parser.add_argument("--rates", type=float, nargs="+", default=[0.9, 2, 4], help="bits for each RGB texture's texel")
    parser.add_argument("--known", type=Path, help="a CSV file of points that were measured elsewhere")
    parser.add_argument("--minidxnn", type=Path, default=Path(__file__).parent / "run", help="the command to measure")
    arguments = parser.parse_args()

    command = arguments.minidxnn.resolve()
    results = {}
    for item in arguments.items:
        known = known_points(arguments.known, item.stem) if arguments.known else []
        results[item.stem] = measure(item, command, arguments.preset, arguments.rates, known)
    print("| Item | Codec | Bits per texel | PSNR (dB) |\n|---|---|---:|---:|")
    for name, points in results.items():
        for each in points:
            print(f"| {name} | {each.codec} {each.setting} | {each.bits_per_texel:.3f} | {each.psnr:.2f} |")
    plot(results, arguments.output)


if __name__ == "__main__":
    main()
