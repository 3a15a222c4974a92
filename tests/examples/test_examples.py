from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from programs import CLI, COMPRESSION, INFERENCE, PATHS, TRAINING, losses, parameters, pixels, run

SMALL = (
    "--backbone-layers 2 --hidden-dim 12 --samples 700 --batch-size 300 --epochs 3 --texture-width 24 "
    "--texture-height=16 --texture-pattern gradient"
)


def write_model(path="model.bin", width=20):
    """Writes a .bin file with two tanh layers, and returns the function that it holds."""
    random = np.random.default_rng(1)
    shapes = [(width, 2), (width,), (width, width), (width,), (2, width), (2,)]
    w0, b0, w1, b1, w2, b2 = arrays = [random.normal(0, 2 / shape[-1] ** 0.5, shape).astype("<f4") for shape in shapes]
    Path(path).write_bytes(b"".join(array.tobytes() for array in [np.array([2, width, 2], "<i4"), *arrays]))
    return lambda uv: 1 / (1 + np.exp(-(np.tanh(np.tanh(uv @ w0.T + b0) @ w1.T + b1) @ w2.T + b2)))


@pytest.mark.parametrize("path", [*PATHS, "", "--cpu", "--software-linalg"])
@pytest.mark.parametrize(("width", "size"), [(20, (37, 19)), (3, (1, 5)), (130, (5, 1))])
def test_inference_renders_output_0_at_fp16_coordinates(path, width, size):
    network = write_model(width=width)
    run(INFERENCE, f"model.bin --texture-width {size[0]} --texture-height={size[1]} {path}")
    assert Path("mlp-inference-output.ppm").read_bytes().startswith(b"P5\n#")
    axes = [np.linspace(0, 1, count).astype(np.float16).astype(float) for count in size]
    expected = 255 * network(np.stack(np.meshgrid(*axes), axis=-1))[..., 0]
    assert np.abs(pixels("mlp-inference-output.ppm") - expected).max() <= (0.501 if path else 1.5)  # A GPU has fp16.


def test_a_device_that_runs_shaders_takes_the_path_that_is_asked_for():
    network = write_model(width=3)
    command = "model.bin --texture-width 2 --texture-height 2 --device emulated"
    assert ", plain path" in run(INFERENCE, f"{command} --software-linalg")
    expected = 255 * network(np.array([[[0, 0], [1, 0]], [[0, 1], [1, 1]]]))[..., 0]
    assert np.abs(pixels("mlp-inference-output.ppm") - expected).max() <= 1.5
    assert "it has thread, wave, plain" in run(INFERENCE, f"{command} --path mma", status=1)
    assert "excludes" in run(INFERENCE, f"{command} --path wave --software-linalg", status=2)
    assert "requires --device" in run(INFERENCE, "model.bin --path wave", status=2)


def test_the_fallback_compiles_a_model_that_its_kernels_cannot_hold():
    run(TRAINING, f"{SMALL} --backbone-layers 9 --hidden-dim 4 --device cpu --save-model deep.mdxn")
    assert "Device: emulated" in run(INFERENCE, "deep.mdxn --texture-width 24 --texture-height 16 --cpp-fallback")
    assert np.abs(pixels("mlp-inference-output.ppm") - pixels("mlp-training-output.ppm")).max() <= 2


def test_the_seed_gives_the_documented_random_numbers():
    run(TRAINING, "--epochs 0 --samples 1 --texture-width 1 --texture-height 1 --save-model start.bin --cpu")
    assert Path("start.bin").stat().st_size == 51220
    np.testing.assert_allclose(parameters("start.bin")[:3], [0.749504, 0.355170, 0.403591], atol=1e-6)

    run(COMPRESSION, "--epochs 0 --samples 1 --texture-width 1 --texture-height 1 --save-model start.mdxn")
    run(CLI, "export start.mdxn -o .")
    features = np.fromfile("start.encoding", "<f4")
    assert features.size == 64 * 64 * 8
    np.testing.assert_allclose(features[:2], [-0.00847236, 0.00605771], atol=1e-8)


@pytest.mark.parametrize(
    ("program", "options"),
    [
        (TRAINING, "--optimizer lion"),
        (TRAINING, "--optimizer sgd --learning-rate 1 --activation sigmoid --no-bias"),
        (COMPRESSION, "--grid-resolution 5 --grid-feature-dim 3 --activation tanh --learning-rate 0.02"),
        (COMPRESSION, "--input-encoding positional --positional-frequencies 3 --optimizer sgd --learning-rate 0.5"),
    ],
)
def test_every_path_trains_alike(program, options):
    expected = losses(run(program, f"{SMALL} {options} --device reference --output-image reference"))
    assert len(expected) == 3 and expected[-1] < 0.98 * expected[0]
    for path in PATHS:
        np.testing.assert_allclose(losses(run(program, f"{SMALL} {options} {path} --output-image out")), expected, 5e-3)
        assert np.abs(pixels("out") - pixels("reference")).max() <= 2, path


@pytest.mark.parametrize("path", ["--device=cpu", "--cpp-fallback"])
def test_each_flag_changes_the_result(path):
    def result(flags):
        run(COMPRESSION, f"{SMALL} --grid-resolution 6 {path} {flags} --save-model out.mdxn")
        return Path("out.mdxn").read_bytes()

    flags = """--backbone-layers=1 --hidden-dim=9 --activation=relu --activation=identity --no-bias --seed=1
        --samples=600 --batch-size=200 --epochs=2 --texture-width=9 --texture-height=9 --no-shuffle --learning-rate=0.01
        --texture-pattern=checkerboard --texture-pattern=stripes --texture-pattern=circle --texture-pattern=perlin
        --optimizer=sgd --input-encoding=none --grid-resolution=7 --grid-feature-dim=64 --loss-scale=0.001
        --adam-beta1=0.5 --adam-beta2=0.5 --adam-epsilon=0.01 --input-encoding=positional --optimizer=lion""".split()
    flags += ["--input-encoding=positional --positional-frequencies=16", ""]
    flags += [f"--optimizer=lion --lion-{name}=0.5" for name in ("beta1", "beta2", "weight-decay")]
    results = {result(flag): flag for flag in flags}
    assert list(results.values()) == flags
    assert results[result("--bias --shuffle --debug")] == ""


def test_the_loss_scale_is_undone():
    for optimizer in ("sgd --learning-rate 1", "adam --adam-epsilon 0.001"):
        scaled, plain = (
            losses(run(COMPRESSION, f"{SMALL} --device cpu --optimizer {optimizer} --loss-scale {scale}"))
            for scale in (512, 1)
        )
        np.testing.assert_allclose(scaled, plain, 1e-4)


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "L", "P"])
def test_an_input_image_is_learned_at_its_own_size(mode):
    y, x = np.mgrid[:9, :14]
    image = Image.fromarray(np.stack([40 + 12 * x, 200 - 15 * y, 90 + 0 * x], axis=-1).astype(np.uint8))
    image.convert(mode, dither=Image.Dither.NONE).save("in.png")
    run(COMPRESSION, f"{SMALL} --input-image in.png --grid-resolution 14 --epochs 100 --learning-rate 0.02")
    result = Image.open("mlp-training-output.png")
    assert (result.mode, result.size) == ("RGB", (14, 9))
    assert np.abs(pixels("mlp-training-output.png") - np.asarray(Image.open("in.png").convert("RGB"))).mean() < 12


def test_a_saved_model_renders_the_same_in_either_format():
    for name in ("model.bin", "model.mdxn"):
        run(TRAINING, f"{SMALL} --device cpu --save-model {name}")
        run(INFERENCE, f"{name} again.ppm --texture-width 24 --texture-height 16 --device cpu")
        assert Path("again.ppm").read_bytes() == Path("mlp-training-output.ppm").read_bytes()


def test_a_grey_image_that_is_named_png_is_one():
    write_model()
    for name in ("out.ppm", "out.PNG"):
        run(INFERENCE, f"model.bin {name} --texture-width 5 --texture-height 3 --device cpu")
    assert Image.open("out.PNG").format == "PNG"
    assert np.array_equal(pixels("out.PNG"), pixels("out.ppm"))


def test_bad_input_names_its_cause_before_any_work():
    assert "absent.bin: no such file" in run(INFERENCE, "absent.bin", status=1)
    assert "no device" in run(TRAINING, f"{SMALL} --device abacus", status=1)
    assert "folder does not exist" in run(TRAINING, "--output-image absent/out.ppm", status=1)
    assert "absent.png" in run(COMPRESSION, "--input-image absent.png", status=1)
    assert "name a .mdxn file" in run(COMPRESSION, "--save-model model.BIN", status=2)
    for flag in ("--batch-size=0", "--learning-rate=nan", "--optimizer=newton", "--grid-resolution=1", "--cpu"):
        assert flag.split("=")[0] in run(COMPRESSION, flag, status=2)
    assert not list(Path().iterdir())


def test_a_foreign_bin_file_is_refused_before_training():
    Path("mesh.bin").write_bytes(bytes(range(40)))
    message = run(TRAINING, f"{SMALL} --device abacus --save-model mesh.bin", status=1)
    assert "is not a .bin model" in message, "it must come before the device is opened"


def test_an_output_does_not_replace_an_input():
    write_model()
    Image.new("RGB", (2, 2)).save("photo.png")
    assert "is also an input" in run(INFERENCE, "model.bin ./model.bin", status=1)
    for flag in ("--output-image", "--save-model"):
        assert "is also an input" in run(COMPRESSION, f"--input-image photo.png {flag} photo.png", status=1)


def test_an_image_replaces_only_an_earlier_one_unless_forced():
    write_model()
    arguments = "model.bin out.ppm --texture-height 2 --device cpu --texture-width"
    Image.new("L", (1, 1)).save("out.ppm")
    assert "is not replaced" in run(INFERENCE, f"{arguments} 2", status=1)
    assert pixels("out.ppm").shape == (1, 1)
    run(INFERENCE, f"{arguments} 2 --force")
    run(INFERENCE, f"{arguments} 3")
    assert pixels("out.ppm").shape == (2, 3)


def test_export_writes_a_shader_or_a_bin_file():
    write_model("2nd-model.bin")
    files = run(CLI, "export 2nd-model.bin -o out/shaders --type fp32 --layout column-major").split()
    assert [Path(file).name for file in files] == [
        f"network_2nd_model.{kind}" for kind in ("weights", "biases", "hlsl")
    ]
    np.testing.assert_array_equal(np.fromfile(files[0], "<f4")[:20], parameters("2nd-model.bin")[:40:2])

    run(INFERENCE, "2nd-model.bin --texture-width 1 --texture-height 1 --save-model model.mdxn")
    run(CLI, "export model.mdxn -o out --format bin --name copy")
    assert Path("out/copy.bin").read_bytes() == Path("2nd-model.bin").read_bytes()

    run(COMPRESSION, f"{SMALL} --epochs 0 --save-model grid.mdxn")
    assert "no encoding" in run(CLI, "export grid.mdxn -o refused --format bin", status=1)
    assert not Path("refused").exists()
