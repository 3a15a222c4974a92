#!/usr/bin/env python3
"""Trains the texture network with PyTorch, and exports it for 01-texture-inference.

Needs torch and numpy; and matplotlib, unless --no-display is given.
"""

import argparse
import math
import struct
import sys
from collections.abc import Callable, Iterable
from pathlib import Path

try:
    import numpy as np
    import torch
    from torch import Tensor, nn
except ImportError as error:
    sys.exit(f"{error}; install the requirements with: pip install torch numpy")

# In the order of their numbers in a .bin file.
ACTIVATIONS: dict[str, Callable[[], nn.Module]] = {
    "identity": nn.Identity,
    "sigmoid": nn.Sigmoid,
    "tanh": nn.Tanh,
    "relu": nn.ReLU,
    "leaky_relu": nn.LeakyReLU,
}
PATTERNS = ("gradient", "checkerboard", "stripes", "circle", "perlin")
OUTPUTS = 2  # The grey level, and a filler that is trained towards it too.


class Random:
    """xoshiro128+, seeded as in the C++ examples, so that both start from the same weights and samples."""

    MASK = 0xFFFFFFFF

    def __init__(self, seed: int) -> None:
        self.state = []
        for _ in range(4):
            seed = (seed + 0x9E3779B9) & self.MASK
            seed = (seed ^ seed >> 16) * 0x85EBCA6B & self.MASK
            seed = (seed ^ seed >> 13) * 0xC2B2AE35 & self.MASK
            seed ^= seed >> 16
            self.state.append(seed)

    def draw(self) -> float:
        """Uniform in [0, 1)."""
        a, b, c, d = self.state
        result = (a + d) & self.MASK
        c ^= a
        d ^= b
        self.state = [a ^ d, b ^ c, (c ^ b << 9) & self.MASK, (d << 11 | d >> 21) & self.MASK]
        return (result >> 9) / 2**23

    def normal(self) -> float:
        radius = math.sqrt(-2 * math.log(max(self.draw(), 1e-10)))
        return radius * math.cos(2 * math.pi * self.draw())

    def permutation(self, count: int) -> list[int]:
        order = list(range(count))
        for i in range(count - 1, 0, -1):
            j = min(int(np.float32(self.draw()) * np.float32(i + 1)), i)
            order[i], order[j] = order[j], order[i]
        return order


class Lion(torch.optim.Optimizer):
    """Chen et al. 2023, "Symbolic Discovery of Optimization Algorithms", without weight decay."""

    def __init__(self, parameters: Iterable[Tensor], lr: float) -> None:
        super().__init__(parameters, {"lr": lr})

    def step(self, closure: None = None) -> None:
        with torch.no_grad():
            for group in self.param_groups:
                for parameter in group["params"]:
                    momentum = self.state[parameter].setdefault("momentum", torch.zeros_like(parameter))
                    parameter.sub_(momentum.lerp(parameter.grad, 0.1).sign(), alpha=group["lr"])
                    momentum.lerp_(parameter.grad, 0.01)


OPTIMIZERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "sgd": torch.optim.SGD,
    "adam": torch.optim.Adam,
    "lion": Lion,
}


def make_texture(pattern: str, width: int, height: int) -> np.ndarray:
    y, x = np.mgrid[:height, :width].astype(np.float32)
    if pattern == "checkerboard":
        return (x // 300 + y // 300) % 2
    if pattern == "stripes":
        return 0.5 + 0.5 * np.sin(2 * np.pi * y / 160)
    if pattern == "perlin":  # Hash noise, despite its name.
        k = (57 * (0.01 * x) + 131 * (0.01 * y) + 160485).astype(np.uint32)
        m = (k << 13) ^ k
        return (1 - ((m * (15731 * m * m + 789221) + 1376312589) & 0x7FFFFFFF) / 2**31).astype(np.float32)
    distance = np.hypot(x - width / 2, y - height / 2) / math.hypot(width / 2, height / 2)
    return 1 - np.minimum(distance, 1) if pattern == "gradient" else 0.5 + 0.5 * np.sin(5 * np.pi * distance)


def make_network(hidden_layers: int, width: int, activation: str, random: Random) -> nn.Sequential:
    modules: list[nn.Module] = []
    for index in range(hidden_layers + 1):
        last = index == hidden_layers
        layer = nn.Linear(width if index else 2, OUTPUTS if last else width)
        weights = [random.normal() * math.sqrt(2 / layer.in_features) for _ in range(layer.weight.numel())]
        with torch.no_grad():
            layer.weight.copy_(torch.tensor(weights).view_as(layer.weight))
            layer.bias.zero_()
        modules += [layer, nn.Sigmoid() if last else ACTIVATIONS[activation]()]
    return nn.Sequential(*modules)


def draw_samples(texture: np.ndarray, count: int, random: Random) -> tuple[Tensor, Tensor]:
    uv = np.array([random.draw() for _ in range(2 * count)], np.float32).reshape(count, 2)
    uv = uv[random.permutation(count)]
    x, y = (uv * (np.array(texture.shape[::-1], np.float32) - 1)).astype(np.int64).T
    return torch.from_numpy(uv), torch.from_numpy(texture[y, x]).float()[:, None].expand(-1, OUTPUTS)


def evaluate(network: nn.Sequential, uv: Tensor, dtype: str) -> Tensor:
    """With "half" the layers compute in fp16, while the parameters that the optimizer sees stay fp32."""
    with torch.autocast("cpu", torch.float16, enabled=dtype == "half"):
        return network(uv).float()


def train(network: nn.Sequential, inputs: Tensor, targets: Tensor, options: argparse.Namespace) -> None:
    optimizer = OPTIMIZERS[options.optimizer](network.parameters(), lr=options.learning_rate)
    scaler = torch.amp.GradScaler("cpu", init_scale=512, enabled=options.dtype == "half")
    for epoch in range(options.epochs):
        total = 0.0
        for uv, target in zip(inputs.split(options.batch_size), targets.split(options.batch_size), strict=True):
            optimizer.zero_grad()
            loss = nn.functional.mse_loss(evaluate(network, uv, options.dtype), target)
            scaler.scale(loss).backward()
            scaler.step(optimizer)
            scaler.update()
            total += loss.item() * len(uv)
        print(f"Epoch [{epoch + 1}/{options.epochs}], Loss: {total / len(inputs):.6f}", flush=True)


def render(network: nn.Sequential, width: int, height: int, dtype: str) -> np.ndarray:
    """The grey levels, from coordinates rounded to fp16 as in 01-texture-inference."""
    u, v = ((torch.arange(size) / max(size - 1, 1)).half().float() for size in (width, height))
    with torch.no_grad():
        grey = [evaluate(network, uv, dtype)[:, 0] for uv in torch.cartesian_prod(v, u).flip(1).split(1 << 14)]
    return (torch.cat(grey).clamp(0, 1) * 255 + 0.5).to(torch.uint8).view(height, width).numpy()


def model_file(network: nn.Sequential, options: argparse.Namespace) -> bytes:
    activation = list(ACTIVATIONS).index(options.activation)
    header = struct.pack("<3i", options.backbone_layers, options.hidden_dim, activation)
    return header + b"".join(values.detach().numpy().astype("<f4").tobytes() for values in network.parameters())


def display(texture: np.ndarray, image: np.ndarray) -> None:
    try:
        from matplotlib import pyplot
    except ImportError:
        print("matplotlib is not installed, so nothing is displayed", file=sys.stderr)
        return
    _, axes = pyplot.subplots(1, 2, figsize=(10, 5))
    for axis, title, values in zip(axes, ("Texture", "Network"), (texture, image / 255), strict=True):
        axis.imshow(values, cmap="gray", vmin=0, vmax=1)
        axis.set_title(title)
    pyplot.show()


def within(kind: Callable[[str], float], lowest: float, highest: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        value = kind(text)
        if not lowest <= value <= highest:
            raise argparse.ArgumentTypeError(f"{text} is not from {lowest} to {highest}")
        return value

    return number


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    add = parser.add_argument
    add("--backbone-layers", type=within(int, 1, 255), default=4, help="hidden layers")
    add("--hidden-dim", type=within(int, 1, 256), default=64, help="their width")
    add("--activation", choices=ACTIVATIONS, default="leaky_relu", help="their activation")
    add("--texture-pattern", choices=PATTERNS, default="checkerboard", help="what to learn")
    add("--texture-width", type=within(int, 1, 32768), default=2048, help="in pixels")
    add("--texture-height", type=within(int, 1, 32768), default=2048, help="in pixels")
    add("--epochs", type=within(int, 0, 10**9), default=30, help="passes over the samples")
    add("--learning-rate", type=within(float, 0, 1e9), default=0.0025, help="the optimizer's step")
    add("--optimizer", choices=OPTIMIZERS, default="lion", help="the update rule")
    add("--dtype", choices=("float", "half"), default="float", help="what the layers compute in")
    add("--samples", type=within(int, 1, 10**9), default=200000, help="points to train on")
    add("--batch-size", type=within(int, 1, 10**9), default=2000, help="samples in a step")
    add("--seed", type=within(int, 0, Random.MASK), default=987654321, help="of the weights and samples")
    add("--output", type=Path, default=Path("texture-mlp-data.bin"), help="the model file to write")
    add("--output-image", type=Path, help="also write PyTorch's rendering, as binary PGM")
    add("--no-display", action="store_true", help="open no window")
    options = parser.parse_args()
    for path in filter(None, (options.output, options.output_image)):
        if path.is_dir() or not path.parent.is_dir():
            parser.error(f"{path} is a folder, or lies in a folder that does not exist")
    return options


def main() -> None:
    options = parse_options()
    width, height = options.texture_width, options.texture_height
    random = Random(options.seed)
    texture = make_texture(options.texture_pattern, width, height)
    network = make_network(options.backbone_layers, options.hidden_dim, options.activation, random)
    train(network, *draw_samples(texture, options.samples, random), options)

    # Shaders hold the parameters in fp16. Rounding them here makes the file and the rendering what a shader sees.
    network.half().float()
    if not all(values.isfinite().all() for values in network.parameters()):
        sys.exit("training diverged, so no model was written; lower --learning-rate")
    options.output.write_bytes(model_file(network, options))
    print(f"Wrote {options.output}")

    if options.no_display and not options.output_image:
        return
    image = render(network, width, height, options.dtype)
    if options.output_image:
        options.output_image.write_bytes(f"P5\n{width} {height}\n255\n".encode() + image.tobytes())
    if not options.no_display:
        display(texture, image)


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(str(error))
