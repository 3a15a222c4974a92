"""Builds the wheels, and the archive of the command, headers and manual, that need nothing installed.

On Debian and Ubuntu, scripts/release installs what this needs and calls it. On Windows it needs Visual Studio,
release/requirements.txt, and VCPKG_ROOT naming vcpkg, whose libraries it links statically.
"""

import argparse
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from libraries import (
    bundling_environment,
    copy_debian_licences,
    copy_nanobind_licences,
    copy_vcpkg_licences,
    output_of,
    shared_libraries,
)

ROOT = Path(__file__).resolve().parent.parent
ON_WINDOWS = os.name == "nt"


def run_module(*arguments: str | Path, environment: dict[str, str] | None = None) -> None:
    subprocess.run([sys.executable, "-m", *arguments], check=True, env=environment)


def only_one(folder: Path, pattern: str) -> Path:
    (path,) = folder.glob(pattern)
    return path


def compile_wheel(python: str, build: Path, folder: Path) -> Path:
    """Only the first call compiles the library. The archive is then installed from `build`."""
    settings = [f"build-dir={build}"]
    if ON_WINDOWS:
        toolchain = Path(os.environ["VCPKG_ROOT"], "scripts/buildsystems/vcpkg.cmake").as_posix()
        settings += [f"cmake.define.CMAKE_TOOLCHAIN_FILE={toolchain}"]
        settings += ["cmake.define.VCPKG_TARGET_TRIPLET=x64-windows-static-md"]
    # The cache remembers the last Python. With its own record, scikit-build-core would see that pip has made a new
    # environment, and delete the library's object files too.
    for record in ("CMakeCache.txt", ".skbuild-info.json"):
        (build / record).unlink(missing_ok=True)
    options = [f"--config-settings={setting}" for setting in settings]
    # Each Python would otherwise name the compiler in its own way, and a new name compiles everything again.
    environment = None if ON_WINDOWS else {"CXX": "c++", **os.environ}
    pip = ["pip", "--python", shutil.which(python) or python]
    run_module(*pip, "wheel", ROOT, "--no-deps", "-w", folder, *options, environment=environment)
    return only_one(folder, "*.whl")


def finish_wheel(wheel: Path, licences: Path, environment: dict[str, str] | None, destination: Path) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if not ON_WINDOWS:
            run_module("auditwheel", "repair", wheel, "-w", folder, environment=environment)
            wheel = only_one(folder, "*.whl")
        run_module("wheel", "unpack", wheel, "-d", folder / "unpacked")
        contents = only_one(folder / "unpacked", "*")
        notices = Path(shutil.copytree(licences, only_one(contents, "*.dist-info") / "licenses" / "third-party"))
        copy_nanobind_licences(notices)
        run_module("wheel", "pack", contents, "-d", destination)


def install(build: Path, folder: Path) -> tuple[Path, dict[str, str] | None]:
    """Installs into a folder named for the release, with the libraries and their licences.

    Returns that folder, and the environment in which the libraries were found.
    """
    prefix = folder / "installed"
    output_of("cmake", "--install", build, "--prefix", prefix, "--component", "Unspecified", "--strip")
    command = only_one(prefix / "bin", "minidxnn*")
    licences = prefix / "share/doc/minidxnn/third-party"
    environment = None
    if ON_WINDOWS:
        copy_vcpkg_licences(build, licences)
    else:
        environment = bundling_environment(folder)
        libraries = shared_libraries(command, environment)
        copy_debian_licences(libraries, licences)
        carried = prefix / "lib/minidxnn"
        carried.mkdir()
        for name, path in libraries.items():
            shutil.copy(path, carried / name)
            output_of("patchelf", "--set-rpath", "$ORIGIN", carried / name)
        output_of("patchelf", "--set-rpath", "$ORIGIN/../lib/minidxnn", command)
    version = output_of(command, "--version").split()[-1]
    return prefix.rename(folder / f"minidxnn-{version}-{platform.system()}-{platform.machine()}".lower()), environment


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pythons", metavar="PYTHON", nargs="*", help="with none, the archive of a finished build")
    parser.add_argument("--build", type=Path, default=ROOT / "build" / "release")
    parser.add_argument("-o", "--output", type=Path, default=ROOT / "dist")
    arguments = parser.parse_args()
    build, output = arguments.build.resolve(), arguments.output.resolve()
    output.mkdir(parents=True, exist_ok=True)

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        wheels = [compile_wheel(python, build, folder / str(index)) for index, python in enumerate(arguments.pythons)]
        prefix, environment = install(build, folder)
        for wheel in wheels:
            finish_wheel(wheel, prefix / "share/doc/minidxnn/third-party", environment, output)
        print(shutil.make_archive(str(output / prefix.name), "zip" if ON_WINDOWS else "gztar", folder, prefix.name))


if __name__ == "__main__":
    main()
