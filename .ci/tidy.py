"""Runs clang-tidy over the given C++ files, many to a translation unit.

Nearly all of clang-tidy's time goes into the library headers that each file includes. So the sources of one folder that
share their compiler options are checked as one, and a batch whose names collide is split until it compiles.
"""

import argparse
import json
import re
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
INCLUDE = re.compile(r'^\s*#\s*(?:include|define\s+\w+)\s+["<]([^">]+)[">]', re.MULTILINE)


@dataclass(frozen=True)
class Batch:
    options: tuple[str, ...]
    sources: tuple[Path, ...]


def included_names(path: Path) -> list[str]:
    return INCLUDE.findall(path.read_text(encoding="utf-8"))


def options_by_source(build: Path) -> dict[Path, tuple[str, ...]]:
    """The options that affect parsing, for each source that the build compiles, alone or in a unity source."""
    result = {}
    for entry in json.loads((build / "compile_commands.json").read_text(encoding="utf-8")):
        words = shlex.split(entry["command"].replace("-isystem ", "-isystem"))
        options = tuple(word for word in words if word.startswith(("-D", "-I", "-isystem", "-std", "-m")))
        path = Path(entry["file"])
        for source in map(Path, included_names(path)) if path.parent.name == "Unity" else [path]:
            result[source.resolve()] = options
    return result


def make_batches(files: list[Path], build: Path) -> list[Batch]:
    known = options_by_source(build)
    library = next(options for source, options in known.items() if source.is_relative_to(ROOT / "src"))
    includers = [*files, *ROOT.glob("src/**/*.cu"), *ROOT.glob("src/**/*.cuh")]
    included = {Path(name).name for file in includers for name in included_names(file)}

    groups: dict[tuple[Path, tuple[str, ...]], list[Path]] = {}
    for file in files:
        if file.suffix != ".cpp" and file.name in included:
            continue  # A header is checked wherever it is included.
        # Highway's sources include themselves once for each instruction set, which only a main file can do.
        alone = "hwy/foreach_target.h" in included_names(file)
        groups.setdefault((file if alone else file.parent, known.get(file, library)), []).append(file)
    batches = [Batch(options, tuple(sources)) for (_, options), sources in groups.items()]
    return sorted(batches, key=lambda batch: -sum(source.stat().st_size for source in batch.sources))


def check(batch: Batch) -> bool:
    start = time.monotonic()
    with tempfile.TemporaryDirectory() as folder:
        main = batch.sources[0]
        if len(batch.sources) > 1:
            main = Path(folder) / "batch.cpp"
            main.write_text("".join(f'#include "{source}"\n' for source in batch.sources), encoding="utf-8")
        command = ["clang-tidy-14", "--quiet", f"--config-file={ROOT / '.clang-tidy'}", str(main), "--"]
        command += ["-xc++", "-w", "-DHWY_COMPILE_ONLY_STATIC", *batch.options]
        result = subprocess.run(command, capture_output=True, text=True, check=False)

    name = f"{batch.sources[0].relative_to(ROOT)} and {len(batch.sources) - 1} more"
    if len(batch.sources) > 1 and "[clang-diagnostic-error]" in result.stdout:
        print(f"{time.monotonic() - start:4.0f} s  {name}: they do not compile as one", flush=True)
        half = len(batch.sources) // 2
        verdicts = [check(replace(batch, sources=part)) for part in (batch.sources[:half], batch.sources[half:])]
        return all(verdicts)
    print(f"{time.monotonic() - start:4.0f} s  {name}", flush=True)
    if result.returncode != 0:
        print(result.stdout, result.stderr, flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="a configured build folder")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("files", type=Path, nargs="+")
    arguments = parser.parse_args()
    batches = make_batches([file.resolve() for file in arguments.files], arguments.build)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        verdicts = list(pool.map(check, batches))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
