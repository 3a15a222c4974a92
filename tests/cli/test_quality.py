"""Each preset's quality, against the figures in quality.csv.

After a change that gains, MINIDXNN_RECORD_QUALITY=1 writes the new figures. They are those of the avx2 path: any other
sums in another order, and training carries that a few tenths of a decibel either way.
"""

import csv
import os
import resource
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import CLI, data_folder, run, run_json
from PIL import Image

FIGURES = Path(__file__).with_name("quality.csv")
ROWS = list(csv.DictReader(FIGURES.read_text().splitlines()))
ALLOWED_DROP = 0.15


def write_stone(side):
    """Colour, normals and roughness that all follow from one height field, with cracks."""
    random = np.random.RandomState(1)
    frequency = np.hypot(*np.meshgrid(*[np.fft.fftfreq(side)] * 2)) + 0.02
    height, stain = (np.fft.ifft2(np.fft.fft2(random.randn(side, side)) / frequency**1.6).real for _ in range(2))
    height, stain = height / height.std(), stain / stain.std()
    crack = abs(stain) < 0.15
    normal = np.dstack([*np.gradient(height - crack), np.ones_like(height)])
    maps = {
        "color": np.where(crack[..., None], 0.15, 0.5 + np.dstack([0.12 * height, 0.1 * height, 0.08 * stain])),
        "normal": 0.5 + 0.5 * normal / np.linalg.norm(normal, axis=2, keepdims=True),
        "roughness": np.where(crack, 0.9, 0.5 + 0.1 * np.tanh(2 * stain)),
    }
    for name, values in maps.items():
        Image.fromarray((255 * values.clip(0, 1) + 0.5).astype(np.uint8)).save(f"item/stone_{name}.png")


def write_crop(item, side):
    source = data_folder() / item
    for file in sorted(source.glob("*.png")) if source.is_dir() else [source]:
        image = Image.open(file)
        left, top = (image.width - side) // 2, (image.height - side) // 2
        image.crop((left, top, left + side, top + side)).save(f"item/{file.name}")


@pytest.mark.parametrize("row", ROWS, ids=lambda row: f"{Path(row['item']).stem}-{row['preset']}")
def test_quality_has_not_dropped(row):
    if "avx2" not in next(each["paths"] for each in run_json("devices") if each["name"] == "cpu"):
        pytest.skip("the figures are for processors with AVX2")
    os.mkdir("item")
    side = int(row["side"])
    write_stone(side) if row["item"] == "stone" else write_crop(row["item"], side)
    flags = ("--preset", row["preset"], "--bits-per-texel", row["bits"], "--no-mips")
    psnr = run_json("compress", "item", "-o", "out.mdxn", "--device", "cpu", "--path", "avx2", *flags)["psnr"]
    if os.environ.get("MINIDXNN_RECORD_QUALITY"):
        row["psnr"] = f"{psnr:.2f}"
        FIGURES.write_text("".join(",".join(each) + "\n" for each in [row.keys(), *map(dict.values, ROWS)]))
    assert psnr > float(row["psnr"]) - ALLOWED_DROP


def test_a_large_material_takes_a_few_times_the_memory_of_its_maps():
    os.mkdir("item")
    write_stone(512)
    for file in Path("item").iterdir():
        Image.open(file).resize((2048, 2048), Image.BICUBIC).save(file, compress_level=1)
    flags = ("--device", "cpu", "--threads", "1", "--preset", "draft", "--no-mips")
    with subprocess.Popen([CLI, "compress", "item", "-o", "out.mdxn", *flags]) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    assert usage.ru_maxrss * 1024 < 6 * 7 * 2048 * 2048


def test_too_little_memory_is_refused_at_once_with_the_amount():
    Image.linear_gradient("L").resize((8192, 8192)).save("large.png", compress_level=1)
    limit = 700 << 20
    result = run(
        *("compress", "large.png", "-o", "out.mdxn", "--device", "cpu", "--threads", "1"),
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (limit, limit)),
    )
    assert "takes up to 0.93 GB of memory, but this machine has 0." in result.stderr
