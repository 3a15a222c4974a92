"""Features that a network smooths away."""

from pathlib import Path

import numpy as np
from harness import compress, run, samples
from PIL import Image


def test_strands_that_barely_pass_keep_their_coverage():
    random = np.random.default_rng(0)
    y, x = np.indices((96, 96))
    alpha = np.zeros((96, 96))
    for start, slope in zip(random.uniform(0, 96, 30), random.uniform(-0.4, 0.4, 30), strict=True):
        alpha[np.abs(x - start - slope * y) < 0.5] = 0.51  # Barely past the cut-off.
    colour = 0.3 + 0.4 * random.random((96, 96, 3))
    Image.fromarray(np.round(255 * np.dstack([colour, alpha])).astype(np.uint8)).save("hair_albedo.png")
    compress("hair_albedo.png", "--alpha", "cutout")
    run("decompress", "out.mdxn", "-o", "out", "--all-mips")
    coverage = np.mean(samples("hair_albedo.png")[..., 3] >= 128)
    decoded = [samples(file)[..., 3] for file in Path("out").glob("*.png")]
    shares = [np.mean(mip >= 128) / coverage for mip in decoded if len(mip) >= 24]
    assert len(shares) == 3
    assert all(0.88 < share < 1.12 for share in shares), shares
