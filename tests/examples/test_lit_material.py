import shutil
import subprocess
from pathlib import Path

import numpy as np
from programs import CLI, FOLDER, pixels, run

LIT = FOLDER / "04-lit-material"


def test_both_filters_draw_the_same_red_wall():
    run(LIT, "exact.png --width 128")
    run(LIT, "noisy.png --width 128 --stochastic")
    exact, noisy = pixels("exact.png"), pixels("noisy.png")
    ball = exact[24:48, 52:76]
    assert ball[..., 0].mean() > 1.3 * ball[..., 2].mean()
    assert ball[..., 1].std() > 10, "the mortar must show"
    assert np.abs(exact - noisy).mean() > 1
    assert np.abs((exact - noisy).mean((0, 1))).max() < 2


def test_a_build_folder_takes_another_material():
    root = Path(__file__).parents[2]
    steps = shutil.copytree(root / "example" / "04-lit-material", Path("source")) / "CMakeLists.txt"
    export, _ = steps.read_text().split("add_executable")
    steps.write_text(f"""cmake_minimum_required(VERSION 3.21)
        project(lit NONE)
        add_executable(minidxnn-cli IMPORTED)
        set_target_properties(minidxnn-cli PROPERTIES IMPORTED_LOCATION "{Path(CLI).as_posix()}")
        {export}
        add_custom_target(shader ALL DEPENDS ${{exported}}/material.hlsl)""")
    buffers = set()
    for options in ([], [f"-DMINIDXNN_EXAMPLE_MATERIAL={root}/tests/texture/frozen/v2-small.mdxn"]):
        subprocess.run(["cmake", "-S", "source", "-B", "build", *options], check=True)
        subprocess.run(["cmake", "--build", "build"], check=True)
        buffers.add(Path("build/material.texture").read_bytes())
    assert len(buffers) == 2


def test_wrong_usage_has_status_2():
    assert "usage" in run(LIT, "--width 0", status=2)
