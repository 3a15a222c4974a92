"""docs/texture-format.md says enough, and says it rightly."""

import numpy as np
import pytest
from harness import FROZEN, run, run_json, samples
from numpy_decoder import decode


@pytest.mark.parametrize("name", ["v1-random.mdxn", "v1-trained.mdxn", "v2-small.mdxn"])
def test_a_decoder_written_from_the_page_agrees_at_every_mip(name):
    info = run_json("info", FROZEN / name)
    tops = {each["name"]: {"uint8": 255, "uint16": 65535}.get(each["type"]) for each in info["maps"]}
    for mip in range(info["mips"]):
        run("decompress", FROZEN / name, "-o", "out", "--mip", mip)
        for map_name, values in decode(FROZEN / name, mip).items():
            if tops[map_name]:  # Pillow reads no OpenEXR; tests/texture holds this decoder's float values.
                assert np.abs(samples(f"out/{map_name}.png") - values * tops[map_name]).max() < 0.55


@pytest.mark.parametrize(
    ("name", "profile"), [("v1-random.mdxn", "version-1"), ("v2-default-float.mdxn", "default-float")]
)
def test_info_names_the_profile(name, profile):
    assert run_json("info", FROZEN / name)["profile"] == profile
    assert f"profile  {profile}:" in run("info", FROZEN / name).stdout
