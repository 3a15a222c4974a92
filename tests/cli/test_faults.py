"""Bad input, bad usage, and things that go wrong on the way."""

import os
import resource
import signal
import subprocess
from pathlib import Path

import pytest
from harness import CLI, FROZEN, QUICK, error_of, run, run_json, waves
from PIL import Image

TEXTURE = FROZEN / "v1-random.mdxn"
MODEL = FROZEN.parents[1] / "model" / "frozen" / "v1-model.mdxn"


@pytest.fixture(autouse=True)
def photo(in_a_new_folder):
    waves().save("photo.png")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda _: b"", "is empty"),
        (lambda png: png[:-30], "it is truncated"),
        (lambda png: png[:60] + b"?" + png[61:], "cannot be read as PNG"),
        (lambda _: TEXTURE.read_bytes(), "is not a PNG, JPEG"),
        (lambda _: b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 12345\n", "git lfs pull"),
    ],
)
def test_a_bad_image_gets_one_line_even_within_a_folder(damage, cause):
    Path("bad.png").write_bytes(damage(Path("photo.png").read_bytes()))
    for argument in ("bad.png", "."):
        error = error_of("compress", argument, "-o", "out.mdxn")
        assert "bad.png: " in error and cause in error
    assert sorted(os.listdir()) == ["bad.png", "photo.png"]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda file: file[:-1], "is truncated"),
        (lambda file: file[:-1] + b"?", "checksum is wrong"),
        (lambda _: Path("photo.png").read_bytes(), "is not a .mdxn file"),
    ],
)
def test_a_bad_texture_gets_one_line_from_every_command(damage, cause):
    Path("bad.mdxn").write_bytes(damage(TEXTURE.read_bytes()))
    for command, *rest in (["info"], ["decompress", "-o", "out"], ["export", "-o", "out"], ["compare", "photo.png"]):
        error = error_of(command, "bad.mdxn", *rest)
        assert "bad.mdxn: " in error and cause in error
    assert not Path("out").exists()


def test_what_is_missing_is_named():
    os.mkdir("empty")
    assert "absent.png: no such file" in error_of("compress", "absent.png", "-o", "out.mdxn")
    run("compress", "photo.png", "-o", "earlier.mdxn", "--preset", "draft")
    assert "foto.png: no such file" in error_of("compress", "foto.png", "-o", "earlier.mdxn")
    assert "empty: holds no image" in error_of("compress", "empty", "-o", "out.mdxn")
    assert "has no mip 5; its last is 4" in error_of("decompress", TEXTURE, "-o", "out", "--mip", 5)
    assert "photo.png: cannot be made a folder" in error_of("decompress", TEXTURE, "-o", "photo.png")
    assert 'no device "tpu"' in error_of("compress", "photo.png", "-o", "out.mdxn", "--device", "tpu")


def test_an_unusable_output_is_found_before_the_input_is_even_read():
    Path("bad.png").write_text("no image")
    assert "its folder does not exist" in error_of("compress", "bad.png", "-o", "absent/out.mdxn")
    assert "is a folder" in error_of("compress", "bad.png", "-o", ".")
    assert "is also an input" in error_of("compress", "photo.png", "-o", "./photo.png")


def test_cuda_without_a_gpu_says_why():
    reasons = [each["reason"] for each in run_json("devices") if each["name"] == "cuda" and not each["available"]]
    if not reasons:
        pytest.skip("this machine has a GPU")
    assert reasons[0] in error_of("compress", "photo.png", "-o", "out.mdxn", "--device", "cuda")


@pytest.mark.parametrize(
    "flags",
    [
        "--bits-per-texel 0",
        "--bits-per-texel -1",
        "--bits-per-texel nan",
        "--bits-per-texel two",
        "--psnr 0",
        "--psnr other=30",
        "--network double",
        "--alpha clear",
        "--cutoff 128",
        "--normals vulkan",
        "--meaning photo=red,green,blue",
        "--preset quick",
        "--threads -1",
        "--role photo=shiny",
        "--role other=data",
        "--weight photo=0",
        "--weight photo=2x",
    ],
)
def test_wrong_usage_has_status_2_and_names_the_flag(flags):
    assert flags.split()[0] in run("compress", "photo.png", "-o", "out.mdxn", *flags.split(), status=2).stderr


def test_decompress_replaces_its_own_files_but_not_an_original():
    for _ in range(2):
        run("decompress", TEXTURE, "-o", "out")
    Image.open("out/color.png").copy().save("color.png")
    original = Path("color.png").read_bytes()
    for mip in (0, 1):
        assert "color.png: is not an image that minidxnn has marked" in error_of(
            "decompress", TEXTURE, "-o", ".", "--mip", mip
        )
    assert Path("color.png").read_bytes() == original
    assert not Path("height.png").exists()


def test_a_texture_a_report_and_the_demo_do_not_replace_an_image():
    os.mkdir("bricks")
    waves().save("bricks/normal.png")
    original = Path("bricks/normal.png").read_bytes()
    assert "normal.png: is not a texture" in error_of("compress", "-o", "bricks/normal.png", "photo.png")
    assert "normal.png: is not a report" in error_of("compare", TEXTURE, "--report", "bricks/normal.png", "photo.png")
    assert "normal.png: is not an image that" in error_of("demo", "-o", ".", "--device", "cpu")
    assert Path("bricks/normal.png").read_bytes() == original
    assert os.listdir("bricks") == ["normal.png"]


@pytest.mark.parametrize("file", [TEXTURE, MODEL])
def test_export_replaces_its_own_shader_but_not_the_users(file):
    for _ in range(2):
        run("export", file, "-o", "out", "--name", "wall")
    Path("wall.hlsl").write_text("// Mine.\n")
    assert "wall.hlsl: is not an export that minidxnn has marked" in error_of(
        "export", file, "-o", ".", "--name", "wall"
    )
    assert Path("wall.hlsl").read_text() == "// Mine.\n"
    assert sorted(os.listdir()) == ["out", "photo.png", "wall.hlsl"]


@pytest.mark.parametrize("command", [["compress", "photo.png"], ["decompress", TEXTURE], ["export", TEXTURE], ["demo"]])
def test_an_empty_output_is_wrong_usage(command):
    assert "--output: the name is empty" in run(*command, "-o", "", status=2).stderr


@pytest.mark.parametrize("name", ["out.dds", "out.KTX2", "small.png"])
def test_a_texture_is_not_written_under_the_name_of_an_image(name):
    assert "decompress --format" in error_of("compress", "photo.png", "-o", name, *QUICK)
    assert os.listdir() == ["photo.png"]


def test_a_missing_or_misspelt_command_gets_the_list():
    assert "decompress" in run(status=2).stderr
    assert 'no command "compres"; the commands are compress, ' in run("compres", "photo.png", status=2).stderr


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
def test_a_result_that_cannot_be_printed_is_a_failure():
    with open("/dev/full", "w") as full:
        result = subprocess.run([CLI, "info", TEXTURE, "--json"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (result.returncode, result.stderr) == (1, "minidxnn: standard output: cannot be written\n")


def test_a_full_disk_leaves_the_old_file_whole():
    def limit_file_size():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

    Image.new("RGB", (4, 4)).save("photo.png")
    Path("out.mdxn").write_text("old")
    result = run("compress", "photo.png", "-o", "out.mdxn", "--force", *QUICK, status=1, preexec_fn=limit_file_size)
    assert "out.mdxn: cannot be written" in result.stderr
    assert Path("out.mdxn").read_text() == "old"
    assert sorted(os.listdir()) == ["out.mdxn", "photo.png"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_stopping_it_leaves_the_old_file_whole(stop):
    waves(width=256, height=256).save("photo.png")  # Large enough to be still training when the signal comes.
    Path("out.mdxn").write_text("old")
    command = [CLI, "compress", "photo.png", "-o", "out.mdxn", "--device", "cpu", "--preset", "best", "--force"]
    # A shell starts its background jobs with SIGINT ignored, and their children inherit that.
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        assert any(line.startswith(b"edges:") for line in process.stderr)
        process.send_signal(stop)
    assert process.returncode == -stop
    assert Path("out.mdxn").read_text() == "old"
    assert sorted(os.listdir()) == ["out.mdxn", "photo.png"]
