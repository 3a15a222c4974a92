"""Builds the command for Windows with MinGW, and runs tests/windows on it under Wine.

To be quick it compiles without optimisation, with a precompiled header, in the batches that clang-tidy takes, and with
the options and generated sources of a Linux build. The C libraries are conda-forge's for Windows. OpenEXR has none that
MinGW can link, so its reader is only checked, as the examples are.
"""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from tidy import ROOT, Batch, included_names, make_batches, options_by_source

COMPILER = ["x86_64-w64-mingw32-g++-posix", "-std=c++20", "-DNDEBUG", "-DFMT_HEADER_ONLY", "-DHWY_COMPILE_ONLY_STATIC"]
COMPILER += ["-DIMATH_HALF_NO_LOOKUP_TABLE", "-DHWY_DISABLE_CACHE_CONTROL"]  # A prefetch needs the optimiser.
COMPILER += ["-Wall", "-Wextra", "-Wshadow", "-Wno-missing-field-initializers", "-Werror"]
COMPILER += ["-Wa,-mbig-obj,-muse-unaligned-vector-move"]  # As in CompilerOptions.cmake.
# Highway's kernels would crawl without these.
KERNEL_OPTIONS = ["-O1", "-march=haswell", "-maes"]
LINUX_ONLY = re.compile("wsl/stubs|libpng|BUILD_COMPILER|-D(FMT|HWY)_SHARED")

PRECOMPILED = "algorithm array chrono cmath filesystem fstream functional map memory mutex numeric optional random"
PRECOMPILED += " set span sstream string thread vector fmt/format.h fmt/ranges.h"
# All of /usr/include would bring the C library's headers too, and hide a use of one that Windows lacks.
LIBRARY_HEADERS = ["CLI", "fmt", "hwy", "nlohmann", "png*.h", "jpeglib.h", "jerror.h", "jmorecfg.h", "*/jconfig.h"]
LIBRARY_HEADERS += ["utf8", "utf8.h", "lcms2.h", "*/tiff*.h", "webp", "xxhash.h", "vulkan", "vk_video"]
PACKAGES = ["lcms2", "libjpeg-turbo", "libpng", "libtiff", "libwebp-base"]
DLLS = ["lcms2", "jpeg8", "libpng16", "tiff", "libwebp", "libwebpdemux"]

AGILITY_EXPORTS = ROOT / "src/backends/shader/d3d12/agility_exports.cpp"
UTF8_PATHS = ROOT / "cmake/utf8_paths.cpp"
STAND_INS = ROOT / "tests/windows/stand_ins.cpp"
NOT_LINKED = [ROOT / "example", ROOT / "src/image/exr.cpp"]


def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, check=False)


def is_linked(source: Path) -> bool:
    return not any(source.is_relative_to(place) for place in NOT_LINKED)


@dataclass(frozen=True)
class CrossBuild:
    folder: Path
    libraries: Path

    def compiler(self) -> list[str]:
        return [*COMPILER, f"-isystem{self.libraries}/include", f"-isystem{self.folder}/include"]

    def prepare(self) -> None:
        (self.folder / "include").mkdir(parents=True)
        for pattern in LIBRARY_HEADERS:
            for path in Path("/usr/include").glob(pattern):
                (self.folder / "include" / path.name).symlink_to(path)
        header = self.folder / "common.hpp"
        header.write_text("".join(f"#include <{name}>\n" for name in PRECOMPILED.split()), encoding="utf-8")
        subprocess.run([*self.compiler(), "-xc++-header", header, "-o", f"{header}.gch"], check=True)

    def compile(self, batch: Batch) -> bool:
        start = time.monotonic()
        first = batch.sources[0]
        options = [option for option in batch.options if not LINUX_ONLY.search(option)]
        options += KERNEL_OPTIONS if "hwy/foreach_target.h" in included_names(first) else []
        if not any(option.startswith("-m") for option in options):
            options += ["-Winvalid-pch", "-Wno-error=invalid-pch", "-include", f"{self.folder}/common.hpp"]
        stem = self.folder / f"{first.parent.name}-{first.stem}"
        main = first
        if len(batch.sources) > 1:
            main = stem.with_suffix(".cpp")
            main.write_text("".join(f'#include "{source}"\n' for source in batch.sources), encoding="utf-8")
        extent = ["-c", "-o", f"{stem}.o"] if is_linked(first) else ["-fsyntax-only"]
        result = run(*self.compiler(), *extent, *options, main)

        name = f"{os.path.relpath(first, ROOT)} and {len(batch.sources) - 1} more"
        if len(batch.sources) > 1 and re.search("redefinition|conflicting declaration|ambigu", result.stderr):
            print(f"{time.monotonic() - start:4.0f} s  {name}: they do not compile as one", flush=True)
            half = len(batch.sources) // 2
            verdicts = [
                self.compile(replace(batch, sources=part)) for part in (batch.sources[:half], batch.sources[half:])
            ]
            return all(verdicts)
        print(f"{time.monotonic() - start:4.0f} s  {name}\n{result.stderr}", end="", flush=True)
        return result.returncode == 0

    def link(self) -> Path:
        """With what minidxnn_windows_program gives a program."""
        (self.folder / "manifest.rc").write_text(f'1 24 "{ROOT}/cmake/utf8.manifest"\n', encoding="utf-8")
        subprocess.run(["x86_64-w64-mingw32-windres", "manifest.rc", "manifest.o"], cwd=self.folder, check=True)
        (wrapped,) = re.findall(r"--wrap=\w+", (ROOT / "cmake/WindowsProgram.cmake").read_text(encoding="utf-8"))
        program = self.folder / "minidxnn.exe"
        inputs = [*sorted(self.folder.glob("*.o")), *(self.libraries / f"bin/{name}.dll" for name in DLLS)]
        options = ["-l:libz.a", "-fno-use-linker-plugin", f"-Wl,{wrapped}", "-s"]
        # GNU's linker takes minutes over so many sections, and this GCC starts no other. So it only plans the link.
        plan = run(COMPILER[0], "-###", *inputs, *options, "-o", program).stderr
        (command,) = [shlex.split(line) for line in plan.splitlines() if "/collect2 " in line]
        subprocess.run(["ld.lld", *command[1:]], check=True)
        return program


def check_agility_exports(folder: Path) -> bool:
    (folder / "main.cpp").write_text("int main() {}\n", encoding="utf-8")
    link = run(*COMPILER, folder / "main.cpp", AGILITY_EXPORTS, "-o", folder / "program.exe")
    tables = run("x86_64-w64-mingw32-objdump", "-p", folder / "program.exe").stdout
    exports = re.findall(r"\] (D3D12SDK\w+)$", tables, re.MULTILINE)
    print(f"a program exports {exports}\n{link.stderr}", end="", flush=True)
    return exports == ["D3D12SDKPath", "D3D12SDKVersion"]


def batches_of(build: Path) -> list[Batch]:
    built = [source for source in options_by_source(build) if source.suffix != ".c"]
    if AGILITY_EXPORTS.with_name("runtime.cpp") not in built:
        sys.exit("the build leaves out the d3d12 device; install directx-headers-dev and configure again")
    folders = [ROOT / "src", ROOT / "cli", ROOT / "example", build / "src"]
    sources = [source for source in built if any(source.is_relative_to(folder) for folder in folders)]
    linked = [source for source in sources if is_linked(source)]
    return make_batches([*linked, STAND_INS, UTF8_PATHS], build) + make_batches(
        sorted(set(sources) - set(linked)), build
    )


def passes_under_wine(program: Path, libraries: Path, build: Path) -> bool:
    runtime = [
        run(COMPILER[0], f"-print-file-name={name}").stdout for name in ("libstdc++-6.dll", "libwinpthread-1.dll")
    ]
    variables = {
        "MINIDXNN_CLI": str(build / "bin/minidxnn"),
        "MINIDXNN_WINDOWS_CLI": str(program),
        "WINEPATH": ";".join([*(os.path.dirname(path) for path in runtime), str(libraries / "bin")]),
        "WINEPREFIX": str(build / "wine"),
    }
    pytest = ["/usr/bin/python3", "-B", "-m", "pytest", "-q", "-p", "no:cacheprovider", str(ROOT / "tests/windows")]
    return subprocess.run(pytest, env=os.environ | variables, check=False).returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="a finished build's folder")
    parser.add_argument("--jobs", type=int, default=1)
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    prefix = build / "windows-libraries"
    if not prefix.exists() and shutil.which("micromamba"):
        channel = ["--platform", "win-64", "--override-channels", "-c", "conda-forge"]
        subprocess.run(["micromamba", "create", "-y", "-q", "-p", prefix, *channel, *PACKAGES], check=True)

    cross = CrossBuild(build / "windows", prefix / "Library")
    shutil.rmtree(cross.folder, ignore_errors=True)
    cross.prepare()
    with ThreadPoolExecutor(arguments.jobs) as pool:
        verdicts = list(pool.map(cross.compile, batches_of(build)))
    if not all(verdicts) or not check_agility_exports(cross.folder):
        return 1
    if not prefix.exists():
        print("there is no micromamba to bring the libraries, so the command is compiled, but neither linked nor run")
        return 0
    return 0 if passes_under_wine(cross.link(), cross.libraries, build) else 1


if __name__ == "__main__":
    sys.exit(main())
