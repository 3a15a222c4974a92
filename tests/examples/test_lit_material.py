import numpy as np
from programs import FOLDER, pixels, run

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


def test_wrong_usage_has_status_2():
    assert "usage" in run(LIT, "--width 0", status=2)
