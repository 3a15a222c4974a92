"""A small material that tiles, and in which a flipped axis, a wrong colour space or a lost cut-out is plain to see."""

from pathlib import Path

import numpy as np
from PIL import Image


def write_studs(folder, width=120, height=60):
    """Writes basecolor.png, with holes, normal.png and roughness.png, and returns the folder."""
    y, x = np.indices((height, width)) + 0.5
    u, v = x / width, y / height
    across, down = 8 * u % 1 * 2 - 1, 4 * v % 1 * 2 - 1
    stud = np.exp(-((1.6 * np.hypot(across, down)) ** 4))
    hole = (np.floor(8 * u) % 4 == 1) & (np.floor(4 * v) == 1) & (stud > 0.5)
    ground = np.stack([0.55 + 0.25 * np.sin(2 * np.pi * v), 0.45 + 0.1 * np.cos(2 * np.pi * u), 0.3 + 0 * u], -1)
    color = ground + stud[..., None] * ([0.35, 0.6, 0.85] - ground)
    slope_down, slope_across = np.gradient(3 * stud)
    normal = np.stack([-slope_across, slope_down, np.ones_like(u)], -1)
    normal /= np.linalg.norm(normal, axis=-1, keepdims=True)

    Path(folder).mkdir(parents=True, exist_ok=True)
    maps = {"basecolor": np.dstack([color, ~hole]), "normal": 0.5 + 0.5 * normal, "roughness": 0.9 - 0.45 * stud}
    for name, values in maps.items():
        Image.fromarray(np.round(255 * values).astype(np.uint8)).save(Path(folder, f"{name}.png"))
    return Path(folder)
