"""The commands of the texture pages run as they stand."""

import re
from pathlib import Path

from harness import run, waves

DOCS = Path(__file__).resolve().parents[2] / "docs"


def test_a_material_goes_from_a_folder_to_a_shader():
    Path("bricks").mkdir()
    waves("RGB", 64, 48).save("bricks/basecolor.png")
    for page in ("texture.md", "texture-shader.md"):
        for command in re.findall(r"^minidxnn ([^#\n]*)", (DOCS / page).read_text("utf-8"), re.MULTILINE):
            run(*command.split())
    for file in ("bricks.html", "out/basecolor.png", "shaders/material.hlsl", "shaders/material.texture"):
        assert Path(file).stat().st_size > 0
