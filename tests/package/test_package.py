"""Installs and packs the build that MINIDXNN_BUILD names, and uses the result as docs/install.md says to."""

import json
import math
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

HERE = Path(__file__).resolve().parent
CHECKOUT = HERE.parents[1]
BUILD = Path(os.environ["MINIDXNN_BUILD"]).resolve()
BLOCKS = re.findall(r"^```\w+\n(.*?)^```", (CHECKOUT / "docs" / "install.md").read_text(), re.M | re.S)
WITHOUT_LIBRARIES = [f"-DCMAKE_DISABLE_FIND_PACKAGE_{name}=ON" for name in ("fmt", "hwy", "OpenEXR", "ZLIB", "CLI11")]
USES_THE_HEADERS = """
#include <minidxnn/cpp/hlsl_compat.hpp>
#include <minidxnn/hlsl/mlp.hlsl>
int main() { return dot(float2(1, 2), float2(3, 4)) == 11 ? 0 : 1; }
"""


def run(*command, status=0, **options):
    result = subprocess.run([*map(str, command)], capture_output=True, text=True, **options)
    assert result.returncode == status, result.stdout + result.stderr
    return result


def documented(words):
    (block,) = (block for block in BLOCKS if words in block)
    return block


def run_documented(words, home):
    """Runs a block of commands in a folder that is also HOME, and whose `build` is the real one."""
    (home / "build").symlink_to(BUILD)
    # A .deb depends on the system's libraries, and not on those that other tests put in front of them.
    run("sh", "-ec", documented(words), cwd=home, env={**os.environ, "HOME": str(home), "LD_LIBRARY_PATH": ""})
    (home / "build").unlink()


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that has since been moved."""
    home = tmp_path_factory.mktemp("home")
    run_documented("cmake --install", home)
    return (home / ".local").rename(home / "moved here")


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    home = tmp_path_factory.mktemp("packing")
    run_documented("cpack", home)
    return home / "packages"


def files_in(folder):
    return {path.relative_to(folder) for path in folder.rglob("*") if path.is_file()}


def compress_and_decompress(command, folder, wrapper=()):
    y, x, channel = np.indices((40, 48, 3))
    image = (128 + 60 * np.sin(0.2 * x + channel) + 40 * np.cos(0.3 * y)).astype(np.uint8)
    Image.fromarray(image).save(folder / "wall.png")
    for arguments in (
        "compress wall.png -o wall.mdxn --device cpu --threads 1",
        "decompress wall.mdxn -o decoded",
        "compare wall.mdxn wall.png --report report.html",
        "export wall.mdxn -o shaders",
    ):
        run(*wrapper, command, *arguments.split(), cwd=folder)
    assert np.abs(np.asarray(Image.open(folder / "decoded" / "wall.png"), float) - image).mean() < 4
    assert "wall" in (folder / "report.html").read_text() and (folder / "shaders" / "wall.hlsl").is_file()


def test_the_installed_manual_leads_to_its_pages_examples_and_headers(prefix):
    pages = list((prefix / "share/doc/minidxnn").rglob("*.md"))
    links = [
        page.parent / link for page in pages for link in re.findall(r"\]\(([\w./-]+)[)#]", page.read_text("utf-8"))
    ]
    for_users = [link for link in links if {"include", "example"} & set(link.parts) or link.suffix == ".md"]
    assert len(for_users) > 100
    assert [link for link in for_users if not link.exists()] == []


def test_the_installed_command_works_with_the_checkout_and_the_build_gone(prefix, tmp_path):
    # Empty folders cover both, for this one process.
    hide = 'mount -t tmpfs none "$1"; mount -t tmpfs none "$2"; test ! -e "$2/CMakeLists.txt"; shift 2; exec "$@"'
    wrapper = ["unshare", "--map-root-user", "--mount", "sh", "-ec", hide, "sh", BUILD, CHECKOUT]
    if not shutil.which("unshare") or subprocess.run([*wrapper, "true"], capture_output=True).returncode != 0:
        pytest.skip("this system allows no private mount namespace")
    compress_and_decompress(prefix / "bin" / "minidxnn", tmp_path, wrapper)


def test_the_installed_text_names_neither_the_checkout_nor_the_build(prefix):
    files = [prefix / file for file in files_in(prefix) if file.suffix in (".cmake", ".hpp", ".hlsl", ".hlsli")]
    assert prefix / "share" / "minidxnn" / "mlp.hlsl" in files
    for file in files:
        assert f"{CHECKOUT}/" not in file.read_text() and f"{BUILD}/" not in file.read_text(), file


def test_a_separate_project_trains_exports_and_shades(prefix, tmp_path):
    assert documented("minidxnn::cli export") in (HERE / "consumer" / "CMakeLists.txt").read_text()
    source = shutil.copytree(HERE / "consumer", tmp_path / "consumer")
    run("cmake", "-S", source, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", tmp_path / "build")
    values = run("./shade", cwd=tmp_path / "build").stdout.split()
    assert [*map(float, values)] == pytest.approx([math.sin(3 * x) for x in (0.25, 0.5, 0.75)], abs=0.1)


def configure(folder, lines, *options, status=0):
    """A project of those lines, whose target `game` uses the headers."""
    start = "cmake_minimum_required(VERSION 3.21)\nproject(game LANGUAGES CXX)\nadd_executable(game game.cpp)\n"
    (folder / "CMakeLists.txt").write_text(start + lines)
    (folder / "game.cpp").write_text(USES_THE_HEADERS)
    return run("cmake", "-S", folder, "-B", folder / "build", *options, status=status)


def test_the_installed_headers_need_no_library(prefix, tmp_path):
    ask = 'file(GENERATE OUTPUT folder CONTENT "$<TARGET_PROPERTY:minidxnn::core,INTERFACE_INCLUDE_DIRECTORIES>")'
    configure(tmp_path, documented("COMPONENTS core") + ask, f"-DCMAKE_PREFIX_PATH={prefix}", *WITHOUT_LIBRARIES)
    assert (tmp_path / "build" / "folder").read_text() == str(prefix / "include")
    misspelt = documented("COMPONENTS core").replace("COMPONENTS core", "COMPONENTS shaders")
    assert 'no component "shaders"' in configure(tmp_path, misspelt, status=1).stderr


def test_a_project_that_asks_for_an_earlier_release_takes_this_one(prefix, tmp_path):
    asking = "find_package(minidxnn {} REQUIRED COMPONENTS core)"
    configure(tmp_path, asking.format("0.1"), f"-DCMAKE_PREFIX_PATH={prefix}")
    assert 'requested version "0.99"' in " ".join(configure(tmp_path, asking.format("0.99"), status=1).stderr.split())


def test_the_installed_decoder_serves_a_program_in_c(prefix, tmp_path):
    """The example, and the functions of the decoder's page."""
    page = re.findall(r"^```c\n(.*?)^```", (CHECKOUT / "docs" / "decoder.md").read_text(), re.M | re.S)
    (tmp_path / "page.c").write_text("".join(page))
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.21)\nproject(game LANGUAGES C CXX)\n"
        "find_package(minidxnn REQUIRED COMPONENTS decoder)\n"
        f'add_executable(game page.c "{CHECKOUT}/example/decode-in-c/main.c")\n'
        "target_compile_options(game PRIVATE -std=c99 -pedantic-errors)\n"
        "target_link_libraries(game PRIVATE minidxnn::decoder)\n"
    )
    run("cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}", *WITHOUT_LIBRARIES)
    run("cmake", "--build", tmp_path / "build")
    texture = CHECKOUT / "tests" / "texture" / "frozen" / "v2-small.mdxn"
    run(tmp_path / "build" / "game", texture, "map2", 1, tmp_path / "map2.ppm")
    run(prefix / "bin" / "minidxnn", "decompress", texture, "--mip", 1, "-o", tmp_path / "out")
    assert np.array_equal(Image.open(tmp_path / "map2.ppm"), Image.open(tmp_path / "out" / "map2.png"))
    assert (prefix / "share" / "minidxnn" / "minidxnn_decoder.cpp").is_file()


def test_fetch_content_gives_the_headers_without_any_library(tmp_path):
    options = [f"-DMINIDXNN_REPOSITORY={CHECKOUT}", f"-DFETCHCONTENT_SOURCE_DIR_MINIDXNN={CHECKOUT}"]
    configure(tmp_path, documented("FetchContent_Declare"), *options, *WITHOUT_LIBRARIES)
    run("cmake", "--build", tmp_path / "build")
    run(tmp_path / "build" / "game")


def test_a_subdirectory_gives_the_library_and_leaves_the_project_alone(tmp_path):
    (tmp_path / "minidxnn").symlink_to(CHECKOUT)
    configure(tmp_path, documented("add_subdirectory"), "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON")
    build = tmp_path / "build"
    sources = [entry["file"] for entry in json.loads((build / "compile_commands.json").read_text())]
    assert any(source.endswith("cpu/cpu_trainer.cpp") for source in sources)
    assert not any("minidxnn/example/" in source or "minidxnn/tests/" in source for source in sources)
    assert "\nCMAKE_BUILD_TYPE:STRING=\n" in (build / "CMakeCache.txt").read_text()
    run("cmake", "--install", build, "--prefix", tmp_path / "installed")
    assert not (tmp_path / "installed").exists() and not (build / "CPackConfig.cmake").exists()


def test_the_tarball_holds_the_installation(prefix, packages, tmp_path):
    (tarball,) = packages.glob("minidxnn-*.tar.gz")
    run("tar", "xf", tarball, "--strip-components=1", cwd=tmp_path)
    assert files_in(tmp_path) == files_in(prefix)
    compress_and_decompress(tmp_path / "bin" / "minidxnn", tmp_path)


@pytest.mark.skipif(not shutil.which("dpkg-query") or not shutil.which("patchelf"), reason="it needs dpkg and patchelf")
def test_a_releases_tarball_carries_its_libraries_and_their_licences(tmp_path):
    run(sys.executable, "-B", CHECKOUT / "release" / "release.py", "--build", BUILD, "-o", tmp_path)
    (tarball,) = tmp_path.glob("minidxnn-*.tar.gz")
    run("tar", "xf", tarball, "--strip-components=1", cwd=tmp_path)
    command = tmp_path / "bin" / "minidxnn"
    found = dict(re.findall(r"(\S+)\.so\S* => (\S+)", run("ldd", command).stdout))
    outside = {name for name, path in found.items() if not path.startswith(str(tmp_path))}
    assert outside <= {"libc", "libm", "libdl", "libpthread", "libstdc++", "libgcc_s"}
    assert b"Markus Kuhn" not in Path(found.get("libjbig", command)).read_bytes(), "the real one is under the GPL"
    notices = "".join(file.name for file in (tmp_path / "share/doc/minidxnn/third-party").iterdir())
    assert all(name in notices for name in ("libtiff", "openexr", "libhwy", "cli11", "Apache-2.0"))
    compress_and_decompress(command, tmp_path)


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="making a .deb needs dpkg-dev")
def test_the_deb_holds_it_too_and_names_its_libraries(prefix, packages, tmp_path):
    (deb,) = packages.glob("minidxnn_*.deb")
    run("dpkg-deb", "--extract", deb, tmp_path)
    assert files_in(tmp_path / "usr") == files_in(prefix)
    version = run("dpkg-deb", "--field", deb, "Version").stdout.strip()
    assert run(tmp_path / "usr" / "bin" / "minidxnn", "--version").stdout.split() == ["minidxnn", version]
    assert re.search("libfmt.*libopenexr", run("dpkg-deb", "--field", deb, "Depends").stdout)
