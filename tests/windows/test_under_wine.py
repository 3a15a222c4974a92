"""The command for Windows does its main jobs under Wine, on files whose names no legacy code page can spell.

.ci/windows.py builds it and runs these. The command for Linux, MINIDXNN_CLI, says what the right results are.
"""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

FOLDER = "Ziegel größer 煉瓦 🧱"
TEXTURE = "кирпич 🧱.mdxn"
MAPS = ["mür_albedo.png", "mür_roughness.jpg", "mür_height.tif", "mür_emissive.webp"]
QUICKLY = ["--device", "cpu", "--preset", "fast", "--decoder", "small"]
# Mono and Gecko are not wanted, and the locale tells Wine how names are spelled on the disk.
WINE = os.environ | {"WINEDEBUG": "-all", "WINEDLLOVERRIDES": "mscoree,mshtml=", "LC_ALL": "C.UTF-8"}


def windows(*arguments, status=0, **variables):
    command = ["wine", os.environ["MINIDXNN_WINDOWS_CLI"], *arguments]
    result = subprocess.run(command, env=WINE | variables, capture_output=True, encoding="utf-8", timeout=600)
    assert result.returncode == status, result.stdout + result.stderr
    return result


def linux(*arguments):
    return subprocess.run([os.environ["MINIDXNN_CLI"], *arguments], capture_output=True, text=True, check=True)


def files_in(folder):
    return {str(path.relative_to(folder)): path for path in Path(folder).rglob("*") if path.is_file()}


@pytest.fixture(scope="module", autouse=True)
def in_a_new_folder(tmp_path_factory):
    """These tests share one, with a folder of maps and its texture."""
    # One server for all the runs, whose helpers hold none of their pipes.
    Path(WINE["WINEPREFIX"]).mkdir(exist_ok=True)
    quiet = {"env": WINE, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    subprocess.run(["wineserver", "--persistent=60"], **quiet)
    subprocess.run(["wineboot"], check=True, timeout=600, **quiet)
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("årbejde"))
        Path(FOLDER).mkdir()
        y, x = np.mgrid[:32, :32] / 32
        for number, name in enumerate(MAPS):
            waves = [127 + 100 * np.sin((3 + number) * x + (2 + channel) * y) for channel in range(3)]
            pixels = np.dstack(waves) if "albedo" in name or "emissive" in name else waves[0]
            Image.fromarray(pixels.astype(np.uint8)).save(Path(FOLDER, name))
        windows("compress", FOLDER, "-o", TEXTURE, *QUICKLY)
        yield
    subprocess.run(["wineserver", "--kill"], **quiet)


def test_linux_finds_the_texture_as_good_as_windows_does():
    assert Path(TEXTURE).exists()
    here = json.loads(windows("compare", TEXTURE, FOLDER, "--json", "--min-psnr", "30", "--report", "ü.html").stdout)
    there = json.loads(linux("compare", TEXTURE, FOLDER, "--json").stdout)
    assert [each["name"] for each in here["maps"]] == [each["name"] for each in there["maps"]]
    assert len(here["maps"]) == len(MAPS)
    assert here["psnr"] == pytest.approx(there["psnr"], abs=0.05)
    assert "кирпич 🧱" in Path("ü.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("kind", ["png", "dds"])
def test_it_decompresses_to_the_same_files_and_may_replace_them(kind):
    for _ in range(2):
        windows("decompress", TEXTURE, "-o", f"出力\\{kind}", "--format", kind)
    linux("decompress", TEXTURE, "-o", kind, "--format", kind)
    here, there = files_in(f"出力/{kind}"), files_in(kind)
    assert sorted(here) == sorted(there) != []
    for name, path in here.items():
        if kind == "png":
            assert np.array_equal(Image.open(path), Image.open(there[name])), name
        else:
            assert path.read_bytes() == there[name].read_bytes(), name


def test_a_message_names_the_file_as_it_is_spelled():
    assert "нет 🧱.mdxn: no such file" in windows("info", "нет 🧱.mdxn", status=1).stderr


def test_neither_an_input_nor_a_stranger_is_replaced():
    source = Path(FOLDER, MAPS[0])
    before = source.read_bytes()
    other_spelling = f"{FOLDER}\\MÜR_ALBEDO.PNG"
    refusal = windows("compress", str(source), "-o", other_spelling, "--force", *QUICKLY, status=1)
    assert "is also an input" in refusal.stderr
    shutil.copy(source, "übrig.mdxn")
    assert "is not replaced" in windows("compress", str(source), "-o", "übrig.mdxn", *QUICKLY, status=1).stderr
    assert source.read_bytes() == before == Path("übrig.mdxn").read_bytes()


def test_it_exports_a_shader_and_a_page():
    windows("export", TEXTURE, "-o", "шейдер", "--name", "brick")
    linux("export", TEXTURE, "-o", "shader", "--name", "brick")
    assert Path("шейдер/brick.texture").read_bytes() == Path("shader/brick.texture").read_bytes()


def test_a_second_build_has_nothing_to_do():
    Path("проект/стена").mkdir(parents=True)
    shutil.copy(Path(FOLDER, MAPS[1]), "проект/стена")
    arguments = ["build", "проект", "-o", "сборка", "--cache", "кэш", "--no-mips", *QUICKLY]
    windows(*arguments)
    index = json.loads(Path("сборка/index.json").read_text(encoding="utf-8"))
    assert [each["file"] for each in index["materials"]] == ["стена/mür.mdxn"]
    built = Path("сборка/стена/mür.mdxn").stat().st_mtime_ns
    windows(*arguments)
    assert Path("сборка/стена/mür.mdxn").stat().st_mtime_ns == built
