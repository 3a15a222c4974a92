"""Compiles the library, the command and the examples for Windows with MinGW, as far as Debian's packages allow.

Debian has the libraries that they link for Linux only, but their headers serve any system. So the Direct3D 12 back end
is compiled to an object, the Agility SDK's exports are linked into a program, and all else is checked without making
code, in the batches that clang-tidy takes.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from tidy import ROOT, Batch, make_batches, options_by_source

COMPILER = [
    "x86_64-w64-mingw32-g++-posix",
    "-Wall",
    "-Wextra",
    "-Wshadow",
    "-Wno-missing-field-initializers",
    "-Werror",
]
D3D12 = ROOT / "src/backends/shader/d3d12"
# All of /usr/include would bring the C library's headers too, and hide a use of one that Windows lacks.
LIBRARY_HEADERS = ["CLI", "fmt", "hwy", "nlohmann", "png*.h", "jpeglib.h", "jerror.h", "jmorecfg.h", "*/jconfig.h"]
LIBRARY_HEADERS += ["utf8", "utf8.h", "lcms2.h", "*/tiff*.h", "webp", "xxhash.h"]


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, check=False)


def check(batch: Batch, headers: Path) -> bool:
    start = time.monotonic()
    options = [option for option in batch.options if "wsl/stubs" not in option]
    with tempfile.TemporaryDirectory() as folder:
        main = batch.sources[0]
        if len(batch.sources) > 1:
            main = Path(folder) / "batch.cpp"
            main.write_text("".join(f'#include "{source}"\n' for source in batch.sources), encoding="utf-8")
        extent = ["-c", "-o", f"{folder}/batch.o"] if batch.sources[0].parent == D3D12 else ["-fsyntax-only"]
        result = run(*COMPILER, *extent, "-DHWY_COMPILE_ONLY_STATIC", f"-isystem{headers}", *options, main)

    name = f"{batch.sources[0].relative_to(ROOT)} and {len(batch.sources) - 1} more"
    if len(batch.sources) > 1 and re.search("redefinition|conflicting declaration|ambigu", result.stderr):
        print(f"{time.monotonic() - start:4.0f} s  {name}: they do not compile as one", flush=True)
        half = len(batch.sources) // 2
        parts = (batch.sources[:half], batch.sources[half:])
        verdicts = [check(replace(batch, sources=part), headers) for part in parts]
        return all(verdicts)
    print(f"{time.monotonic() - start:4.0f} s  {name}\n{result.stderr}", end="", flush=True)
    return result.returncode == 0


def check_agility_exports(folder: Path) -> bool:
    (folder / "main.cpp").write_text("int main() {}\n", encoding="utf-8")
    link = run(*COMPILER, folder / "main.cpp", D3D12 / "agility_exports.cpp", "-o", folder / "program.exe")
    tables = run("x86_64-w64-mingw32-objdump", "-p", folder / "program.exe").stdout
    exports = re.findall(r"\] (D3D12SDK\w+)$", tables, re.MULTILINE)
    print(f"a program exports {exports}\n{link.stderr}", end="", flush=True)
    return exports == ["D3D12SDKPath", "D3D12SDKVersion"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="a configured build folder")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("folders", type=Path, nargs="*", default=[ROOT / name for name in ("src", "cli", "example")])
    arguments = parser.parse_args()
    built = [source for source in options_by_source(arguments.build) if source.suffix != ".c"]
    sources = [source for folder in arguments.folders for source in built if source.is_relative_to(folder.resolve())]
    if D3D12 / "runtime.cpp" not in built:
        sys.exit("the build leaves out the d3d12 device; install directx-headers-dev and configure again")

    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(arguments.jobs) as pool:
        headers = Path(name)
        for pattern in LIBRARY_HEADERS:
            for path in Path("/usr/include").glob(pattern):
                (headers / path.name).symlink_to(path)
        verdicts = list(pool.map(lambda batch: check(batch, headers), make_batches(sources, arguments.build)))
        verdicts.append(check_agility_exports(headers))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
