"""What exporting a model and a texture share."""

from pathlib import Path
from typing import Literal, TypeAlias

from . import _native
from ._arguments import PathLike, choice

ShaderType: TypeAlias = Literal["fp16", "fp32"]
Layout: TypeAlias = Literal["row-major", "column-major"]


def include_folder() -> Path:
    """What to give a shader compiler as `-I`, so that exported shaders find the shader library."""
    return Path(_native.__file__).parent / "include"


def export_files(
    source: _native.Model | _native.Texture, folder: PathLike, name: str, type: ShaderType, layout: Layout, force: bool
) -> list[Path]:
    choice("the type", type, ShaderType)
    choice("the layout", layout, Layout)
    return source.export(folder, name, type == "fp16", layout == "row-major", force)
