"""The page of `minidxnn view` and `minidxnn compare --report`, used as a person would use it."""

import base64
import io
from pathlib import Path

import numpy as np
import pytest
from browser import assert_looks_like, likeness
from harness import error_of, run
from PIL import Image
from plain_texture import plain_map, write_plain_texture

HERE = Path(__file__).parent
COLOR = "base_color_r base_color_g base_color_b"
SETTLED = """new Promise(function poll(done) {
    document.querySelector("main").getAttribute("aria-busy") === "false" ? done() : setTimeout(poll, 10, done);
})"""


def studs():
    """Domes on red and blue tiles, of which the blue are polished metal."""
    y, x = np.indices((64, 64))
    right, up = (x % 16 - 7.5) / 8, (7.5 - y % 16) / 8
    tilt = np.dstack([right, up]) * (np.hypot(right, up) < 0.7)[..., None]
    normal = np.dstack([tilt, np.sqrt(1 - (tilt**2).sum(2))])
    blue = (x // 16 + y // 16) % 2 == 1
    color = np.where(blue[..., None], [90, 140, 230], [200, 70, 50])
    orm = np.dstack([255 - 2 * y, np.where(blue, 70, 190), 255 * blue])
    return {
        "color": plain_map(np.uint8(color), "color", COLOR),
        "normal": plain_map(np.uint8(127.5 * normal + 128), "normal", "normal_x normal_y normal_z", normals="opengl"),
        "orm": plain_map(np.uint8(orm), "data", "occlusion roughness metalness"),
    }


def show(browser, *arguments):
    page = Path("page.html")
    run(*arguments, "--report" if arguments[0] == "compare" else "-o", page, "--force")
    browser.open(page, 368, 400)
    browser.evaluate(SETTLED)
    assert browser.evaluate('document.querySelector("#problem").textContent') == ""
    assert [url for url in browser.requests if not url.startswith("data:")] == [page.resolve().as_uri()]


def choose(browser, control, value):
    browser.evaluate(f"""{{
        const control = document.querySelector("{control}");
        control.value = "{value}";
        for (const kind of ["input", "change"]) control.dispatchEvent(new Event(kind));
    }}""")
    browser.evaluate(SETTLED)


def canvas(browser, selector="#scene", size=(320, 208)):
    """Its own pixels, whatever the fonts do to the page around it."""
    url = browser.evaluate(f"""new Promise((done) => {{
        window.dispatchEvent(new Event("resize"));
        requestAnimationFrame(() => done(document.querySelector("{selector}").toDataURL()));
    }})""")
    image = Image.open(io.BytesIO(base64.b64decode(url.split(",")[1]))).convert("RGB")
    return image if image.size == size else image.resize(size, Image.NEAREST)


def pane(browser, index):
    return np.asarray(canvas(browser, f"figure:nth-child({index + 1}) canvas", (64, 64)), int)


def test_the_material_is_lit_and_answers_the_mouse(browser):
    write_plain_texture("studs.mdxn", studs())
    show(browser, "view", "studs.mdxn")
    start = canvas(browser)
    assert_looks_like(start, HERE / "viewer.png")
    assert browser.evaluate('document.querySelector("#split").hidden')

    browser.evaluate('document.querySelector("#scene").scrollIntoView()')
    top = browser.box("#scene")["top"]
    browser.drag((150, top + 60), (190, top + 70))
    turned = canvas(browser)
    browser.scroll((150, top + 60), -100)
    browser.screenshot()
    assert likeness(start, turned) < 25 and likeness(turned, canvas(browser)) < 25
    browser.evaluate('document.querySelector("#fit").click()')
    assert canvas(browser) == start

    choose(browser, "#map", 0)
    choose(browser, "#mip", 6)
    assert canvas(browser).getpixel((160, 100)) == pytest.approx((200, 70, 50), abs=1)


def test_the_same_material_looks_the_same_however_it_is_stored(browser):
    maps = studs()
    color, normal, orm = (maps[name]["samples"] for name in maps)
    linear = np.float32(((color / 255 + 0.055) / 1.055) ** 2.4)
    flipped = np.dstack([orm[..., 0], 255 - normal[..., 1], orm[..., 2], normal[..., 0]])
    other = {
        "hdr": plain_map(linear, "color", COLOR),
        "packed": plain_map(flipped, "normal", "occlusion normal_y metalness normal_x", normals="directx"),
        "gloss": plain_map(np.uint16(257 * (255 - orm[..., 1].astype(int))), "data", "smoothness"),
    }
    write_plain_texture("other.mdxn", other)
    show(browser, "view", "other.mdxn")
    assert likeness(canvas(browser), Image.open(HERE / "viewer.png")) > 36


@pytest.mark.parametrize("command", ["view", "compare"])
def test_the_original_is_set_against_the_decoded(browser, command):
    maps = studs()
    write_plain_texture("studs.mdxn", maps)
    original = maps["color"]["samples"] + np.uint8([0, 25, 0])
    Image.fromarray(original).save("color.png")
    show(browser, command, "studs.mdxn", "color.png")
    assert browser.evaluate('document.querySelector("#view").value') == {"view": "scene", "compare": "panes"}[command]
    assert browser.evaluate('document.querySelector("table").rows[1].cells[3].textContent') == "24.94"

    choose(browser, "#view", "panes")
    for index, expected in enumerate(([200, 95, 50], [200, 70, 50], [0, 200, 0])):
        assert pane(browser, index)[28, 28].tolist() == expected

    choose(browser, "#view", "scene")
    views = []
    for split in (0, 1, 0.25):
        choose(browser, "#split", split)
        views.append(np.asarray(canvas(browser), int))
    decoded, before, both = views
    assert (before - decoded)[100, 160, 1] > 5
    assert (both[:, :79] == before[:, :79]).all() and (both[:, 81:] == decoded[:, 81:]).all()


def test_the_slider_starts_on_no_seam(browser):
    ramp = np.tile(np.linspace(0, 255, 64).astype(np.uint8), (64, 1))
    write_plain_texture("ramp.mdxn", {"height": plain_map(ramp, "data", "height")})
    show(browser, "view", "ramp.mdxn")
    choose(browser, "#map", 0)
    across_the_ball = np.asarray(canvas(browser), int)[100, 157:163, 0]
    assert across_the_ball == pytest.approx([128] * 6, abs=8)


def test_a_texture_with_nothing_to_light_starts_on_its_first_map(browser):
    write_plain_texture("dem.mdxn", {"height": plain_map(np.full((8, 8), 40, np.uint8), "data", "height")})
    show(browser, "view", "dem.mdxn")
    assert canvas(browser).getpixel((160, 100)) == (40, 40, 40)


def test_names_stay_text(browser):
    name = "<!--<script><img src=x onerror=document.title=1> & 'é\" PAGE_SCRIPTS ${1} `"
    write_plain_texture(f"{name}.mdxn", {name: studs()["color"]})
    Image.new("RGB", (64, 64)).save(f"{name}.png")
    show(browser, "view", f"./{name}.mdxn", f"./{name}.png")
    texts = (
        '["title", "h1", "#map option:last-child", "th:last-child"].map((s) => document.querySelector(s).textContent)'
    )
    assert browser.evaluate(texts) == [f"{name}.mdxn"] * 2 + [name] * 2
    assert browser.evaluate("document.images.length") == 0


def test_the_page_lies_beside_its_texture_and_replaces_only_its_own():
    write_plain_texture("studs.mdxn", studs())
    for _ in range(2):
        assert run("view", "studs.mdxn").stdout == "studs.html\n"
    Path("studs.html").write_text("mine")
    assert "studs.html" in error_of("view", "studs.mdxn")
    assert Path("studs.html").read_text() == "mine"
