"""What exporting a model and a texture share."""

from pathlib import Path
from typing import Literal, TypeAlias

from . import _native
from ._arguments import PathLike, choice
from ._errors import ArgumentError

ShaderType: TypeAlias = Literal["auto", "fp16", "fp32"]
Layout: TypeAlias = Literal["row-major", "column-major"]
Language: TypeAlias = Literal["glsl", "wgsl", "hlsl-plain", "hlsl"]
Weights: TypeAlias = Literal["auto", "source", "file"]
LatentFormat: TypeAlias = Literal["dds", "ktx2"]


def include_folder() -> Path:
    """What to give a shader compiler as `-I`, so that exported shaders find the shader library."""
    return Path(_native.__file__).parent / "include"


def export_files(
    source: _native.Model | _native.Texture,
    folder: PathLike,
    name: str,
    type: ShaderType,
    layout: Layout,
    language: Language,
    weights: Weights,
    format: LatentFormat,
    force: bool,
    gradient: bool = False,
) -> list[Path]:
    choice("the type", type, ShaderType)
    choice("the layout", layout, Layout)
    plain = (
        choice("the language", language, Language),
        choice("weights", weights, Weights),
        choice("the format", format, LatentFormat),
    )
    if language != "hlsl":
        if (type, layout) != ("auto", "row-major"):
            raise ArgumentError("a plain shader is fp32 in a layout of its own, so type and layout do not apply")
        return source.export_plain(folder, name, *plain, gradient, force)
    if (weights, format) != ("auto", "dds"):
        raise ArgumentError("weights and format need the language glsl, wgsl or hlsl-plain")
    return source.export(folder, name, type, layout == "row-major", force)
