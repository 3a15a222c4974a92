"""Times `minidxnn build`: how it grows with the number of materials, and against a loop over `compress`."""

import argparse
import os
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image


def timed(*command: str | Path) -> tuple[float, int, str]:
    """Seconds, the peak of memory in MB, and the last line printed."""
    start = time.perf_counter()
    with tempfile.TemporaryFile("w+") as log:
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=log, stderr=log).pid, 0)
        seconds = time.perf_counter() - start
        log.seek(0)
        lines = log.read().splitlines()
    if status != 0:
        raise SystemExit("\n".join(lines[-10:]))
    return seconds, usage.ru_maxrss >> 10, lines[-1]


def make_library(material: Path, folder: Path, count: int, size: int) -> None:
    """Each is the given material, shifted by its own amount and cut to size."""
    maps = {file.name: np.asarray(Image.open(file)) for file in sorted(material.glob("*.png"))}

    def make(index: int) -> None:
        (folder / f"m{index}").mkdir(parents=True)
        rows, columns = np.arange(size) + 7 * index, np.arange(size) + 13 * (index // 50)
        for name, image in maps.items():
            cut = image.take(rows, 0, mode="wrap").take(columns, 1, mode="wrap")
            Image.fromarray(cut).save(folder / f"m{index}" / name, compress_level=1)

    with ThreadPoolExecutor() as pool:
        list(pool.map(make, range(count)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cli", help="the minidxnn command")
    parser.add_argument("material", type=Path, help="a folder with the PNG maps of one material")
    parser.add_argument("--counts", type=int, nargs="+", default=[100, 1000])
    parser.add_argument("--size", type=int, default=16)
    parser.add_argument("--loop", type=int, default=0, help="also run `compress` on so many, one after another")
    arguments, options = parser.parse_known_args()

    for count in arguments.counts:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            make_library(arguments.material, folder / "art", count, arguments.size)
            if arguments.loop:
                compress = [
                    (arguments.cli, "compress", folder / "art" / f"m{index}", "-o", folder / f"{index}.mdxn", *options)
                    for index in range(arguments.loop)
                ]
                timed(*compress[0])  # Compiles the kernels, for both.
                seconds = sum(timed(*command)[0] for command in compress)
                print(f"a loop over compress: {60 * len(compress) / seconds:.1f} a minute")
            for step in ("first", "second", "one image changed"):
                if step == "one image changed":
                    file = next((folder / "art" / "m0").iterdir())
                    Image.open(file).rotate(90).save(file)
                seconds, megabytes, said = timed(arguments.cli, "build", folder / "art", "-o", folder / "out", *options)
                pace = f", {60 * count / seconds:.1f} a minute" if step == "first" else ""
                print(f"{count} materials, {step}: {seconds:.2f} s, {megabytes} MB{pace} ({said})", flush=True)


if __name__ == "__main__":
    main()
