"""The report page of `minidxnn build`."""

from pathlib import Path

import numpy as np
from building import build, index, material, write
from PIL import Image

NAMES = "[...document.querySelectorAll('tbody tr:not([hidden]) summary')].map((cell) => cell.firstChild.data)"


def test_it_sorts_by_worst_quality_and_by_size_and_names_stay_text(browser):
    markup = "<img src=x onerror=alert(1)><!--<script>"
    material(f"art/{markup}_", 1, size=4)
    material("art/smooth_", 2, size=96)
    Image.fromarray(np.random.default_rng(0).integers(0, 256, (48, 48, 3), "u1")).save("art/noise_albedo.png")
    write("art/broken_albedo.png", b"no image")
    build("art", status=1)
    browser.open(Path("out/report.html"))
    assert browser.evaluate(NAMES)[0] == "noise"

    by_size = sorted(index(), key=lambda name: -index()[name]["bytes"])
    for expected in (by_size, by_size[::-1]):
        browser.evaluate("[...document.querySelectorAll('button')].find((each) => each.innerText === 'Size').click()")
        assert browser.evaluate(NAMES) == expected
    text = browser.evaluate("document.querySelector('tbody').textContent")
    assert f"{markup}_albedo" in text and browser.evaluate("document.images.length") == 0
    assert "broken.mdxn" in browser.evaluate("document.querySelector('#failures').innerText")
