"""The libraries that a release carries, and their licences."""

import importlib.metadata
import os
import re
import shutil
import subprocess
from pathlib import Path

HERE = Path(__file__).resolve().parent
# Every system has these, and its GPU drivers need its own.
OF_THE_SYSTEM = re.compile(r"(libc|libm|libdl|librt|libpthread|libstdc\+\+|libgcc_s)\.so")
# Debian's packages whose code is compiled in.
COMPILED_IN = ["libcli11-dev", "libstb-dev", "libutfcpp-dev", "libvulkan-dev", "libxxhash-dev", "nlohmann-json3-dev"]
COMPILED_INTO_THE_VIEWER = ["wasi-libc", "libc++-dev-wasm32"]


def output_of(*command: str | Path, environment: dict[str, str] | None = None) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, env=environment).stdout


def bundling_environment(folder: Path) -> dict[str, str]:
    """One in which programs find the libraries to carry. It makes the stand-in for libjbig in `folder`."""
    library = "libjbig.so.0"
    output_of("cc", "-shared", "-fPIC", f"-Wl,-soname,{library}", HERE / "no_jbig.c", "-o", folder / library)
    return {**os.environ, "LD_LIBRARY_PATH": str(folder)}


def shared_libraries(program: Path, environment: dict[str, str]) -> dict[str, Path]:
    """Those to carry, by the names that the program asks for."""
    found = re.findall(r"^\s*(\S+) => (.+) \(0x", output_of("ldd", program, environment=environment), re.MULTILINE)
    return {name: Path(path) for name, path in found if not OF_THE_SYSTEM.match(name)}


def copy_debian_licences(libraries: dict[str, Path], folder: Path) -> None:
    names = [path.resolve().name for name, path in libraries.items() if not name.startswith("libjbig")]
    owners = {output_of("dpkg-query", "--search", f"*-linux-gnu/{name}").split(":")[0] for name in names}
    viewer = [package for package in COMPILED_INTO_THE_VIEWER if Path("/usr/share/doc", package).is_dir()]
    folder.mkdir(parents=True)
    for package in {*owners, *COMPILED_IN, *viewer}:
        notice = Path(shutil.copy(Path("/usr/share/doc", package, "copyright"), folder / f"{package}.txt"))
        # Debian's notices refer to the longer licences, and do not quote them.
        for name in re.findall(r"common-licenses/([\w.-]*\w)", notice.read_text(encoding="utf-8")):
            shutil.copy(Path("/usr/share/common-licenses", name), folder / f"{name}.txt")


def copy_vcpkg_licences(build: Path, folder: Path) -> None:
    folder.mkdir(parents=True)
    for notice in build.glob("vcpkg_installed/*/share/*/copyright"):
        shutil.copy(notice, folder / f"{notice.parent.name}.txt")


def copy_nanobind_licences(folder: Path) -> None:
    files = {file.name: file for file in importlib.metadata.files("nanobind") or []}
    (folder / "nanobind.txt").write_text(files["LICENSE"].read_text(), encoding="utf-8")
    (folder / "robin-map.txt").write_text(files["robin_map.h"].read_text().split("#ifndef")[0], encoding="utf-8")
