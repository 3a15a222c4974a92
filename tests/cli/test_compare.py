"""The compare command and its page. The page's originals also show exactly how a file was read."""

import base64
import io
import json
import re
from pathlib import Path

import numpy as np
import pytest
from harness import compress, error_of, psnr, run, run_json, samples, waves
from materials import clouds, save_exr
from PIL import Image, ImageOps


def report(*arguments):
    run("compare", *arguments, "--report", "report.html")
    page = Path("report.html").read_text()
    return page, json.loads(re.search(r'id="data">(.*?)</script>', page)[1])


def pictures(mip):
    """Original, decoded and error, with alpha put back beside colour."""
    parts = [mip[part]["urls"] for part in ("color", "alpha") if part in mip]
    return [
        np.concatenate([samples(io.BytesIO(base64.b64decode(url.split(",")[1]))) for url in urls], -1)
        for urls in zip(*parts, strict=True)
    ]


def test_figures_and_pictures_are_those_of_the_decoded_files():
    waves("RGBA", 48, 32).save("color.png")
    waves("L", 48, 32).save("ao.png")
    compress("color.png", "ao.png", "--bits-per-texel", 24)
    run("decompress", "out.mdxn", "-o", "out")

    result = run_json("compare", "out.mdxn", "ao.png", "color.png")
    assert result["psnr"] == pytest.approx(psnr(["ao.png", "color.png"], ["out/ao.png", "out/color.png"]), abs=1e-3)
    assert result["maps"][0]["psnr"] == pytest.approx(psnr(["ao.png"], ["out/ao.png"]), abs=1e-3)
    assert [len(each["mip_psnr"]) for each in result["maps"]] == [6, 6]
    assert f"{result['maps'][1]['mip_psnr'][1]:.2f} dB" in run("compare", "out.mdxn", "color.png").stdout

    page, data = report("out.mdxn", "color.png")
    original, decoded, error = pictures(data["maps"][0]["mips"][0])
    assert (original == samples("color.png")).all() and (decoded == samples("out/color.png")).all()
    assert (error == (data["errorGain"] * abs(original - decoded)).clip(0, 255)).all()
    assert not re.search(r"https?:|\ssrc=|href=", page)


def test_a_page_shows_floats_whose_channels_lie_apart():
    values = save_exr(
        "rock_orm.exr", np.dstack([0.04 * clouds(16, seed) + mean for seed, mean in enumerate([0.85, 0.5, 0.1])])
    )
    compress("rock_orm.exr")
    _, data = report("out.mdxn", "rock_orm.exr")
    curve = data["maps"][0]["parts"][0]["curve"]
    original, decoded, _ = pictures(data["maps"][0]["mips"][0])
    for shown in (original, decoded):
        assert curve["black"] + curve["peak"] * shown / 255 == pytest.approx(values, abs=0.005)


def test_file_names_stay_text():
    name = "<!--<script><img src=x onerror=alert(1)> & 'é\""
    Image.new("L", (2, 2)).save(f"{name}.png")
    compress(f"./{name}.png", output=f"{name}.mdxn")
    page, data = report(f"./{name}.mdxn", f"./{name}.png")
    assert (data["title"], data["maps"][0]["name"]) == (f"{name}.mdxn", name)
    assert "<img" not in page and "<!--<" not in page and "innerHTML" not in page


def test_originals_that_do_not_match_are_refused():
    for name in ("a", "b", "c"):
        Image.new("L", (4, 4)).save(f"{name}.png")
    compress("a.png", "b.png")
    assert 'no map "c"; it has "a", "b"' in error_of("compare", "out.mdxn", "c.png")
    assert "is also an input" in error_of("compare", "out.mdxn", "a.png", "--report", "out.mdxn")
    Image.new("L", (4, 5)).save("a.png")
    assert "is 4 x 5, but 4 x 4 in the texture" in error_of("compare", "out.mdxn", "a.png")
    Image.new("RGB", (4, 4)).save("a.png")
    assert "has 3 channels, but 1" in error_of("compare", "out.mdxn", "a.png")


def turned(orientation):
    exif = Image.Exif()
    exif[0x112] = orientation
    return {"exif": exif}


@pytest.mark.parametrize(
    ("kind", "mode", "options"),
    [
        *[("PNG", mode, {}) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")],
        *[("TGA", mode, options) for mode in ("L", "LA", "P", "RGB", "RGBA") for options in ({}, {"rle": True})],
        *[("JPEG", mode, options) for mode in ("L", "RGB", "CMYK") for options in ({}, {"progressive": True})],
        *[("JPEG", "RGB", turned(orientation)) for orientation in range(1, 9)],
        *[("PNG", "RGBA", turned(orientation)) for orientation in (1, 3, 6)],
        *[("WEBP", "RGB", {"lossless": True, **turned(orientation)}) for orientation in (2, 8)],
    ],
)
def test_a_file_is_read_as_pillow_shows_it(kind, mode, options):
    waves(mode).save("image", kind, **options)
    shown = ImageOps.exif_transpose(Image.open("image")).convert({"1": "L", "P": "RGB", "CMYK": "RGB"}.get(mode, mode))
    Image.new(shown.mode, shown.size).save("blank.png")
    compress("blank.png")
    _, data = report("out.mdxn", "image")
    assert pictures(data["maps"][0]["mips"][0])[0] == pytest.approx(samples(shown), abs=2 if kind == "JPEG" else 0)
