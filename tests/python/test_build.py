"""`minidxnn.build`, here and on a Ray cluster."""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import minidxnn

DRAFT = {"preset": "draft", "devices": "cpu"}
# It holds a cluster until its standard input ends.
CLUSTER = """
import ray, sys
cluster = ray.init("local", num_cpus=2, num_gpus=0, include_dashboard=False, object_store_memory=80 << 20,
                   _temp_dir=sys.argv[1])
print(cluster.address_info["gcs_address"], flush=True)
sys.stdin.read()
"""
DRIVER = """
import minidxnn, sys
try:
    minidxnn.build("art", "remote", preset="draft", ray=sys.argv[1])
except minidxnn.BuildError as error:
    print(error)
"""


def paint(count, size):
    Path("art").mkdir()
    for seed in range(count):
        y, x, channel = np.indices((size, size, 3))
        minidxnn.save_image(f"art/m{seed}x_albedo.png", (128 + 99 * np.sin(0.1 * x * y + channel + seed)).astype("u1"))


def outputs(folder):
    files = (file for file in Path(folder).rglob("*") if file.is_file() and ".minidxnn" not in file.parts)
    return {file.relative_to(folder): file.read_bytes() for file in files}


def test_a_failure_is_raised_after_the_rest_are_built():
    paint(2, 8)
    Path("art/bad_albedo.png").write_bytes(b"no image")
    seen = []
    with pytest.raises(minidxnn.BuildError, match=r"bad.mdxn failed: art/bad_albedo.png: is not") as raised:
        minidxnn.build("art", "out", progress=seen.append, **DRAFT)
    assert [item.file for item in raised.value.items if item.action == "compressed"] == ["m0x.mdxn", "m1x.mdxn"]
    assert (seen[-1].done, seen[-1].total, seen[-1].fraction) == (2, 2, 1)
    assert minidxnn.Texture.load("out/m1x.mdxn").roles == {"m1x_albedo": "color"}


def test_progress_may_stop_a_build_which_the_next_one_finishes():
    def stop(now):
        if now.total:
            raise KeyError("enough")

    paint(3, 48)
    with pytest.raises(KeyError, match="enough"):
        minidxnn.build("art", "out", progress=stop, jobs=1, **DRAFT)
    assert not Path("out/index.json").exists()
    minidxnn.build("art", "out", **DRAFT)
    assert len(json.loads(Path("out/index.json").read_text())["materials"]) == 3


def test_the_manuals_example_runs():
    paint(1, 8)
    scene = {"asset": {"version": "2.0"}, "images": [{"uri": "art/m0x_albedo.png"}], "textures": [{"source": 0}]}
    Path("level.gltf").write_text(json.dumps({**scene, "materials": [{"emissiveTexture": {"index": 0}}]}))
    minidxnn.save_image("art/other.png", np.zeros((4, 4, 3), "u1"))
    page = (Path(__file__).resolve().parents[2] / "docs" / "build.md").read_text("utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert Path("art.json").exists() and Path("standard/level/material-0_emissive.png").exists()


@pytest.fixture
def cluster(monkeypatch):
    """The process that holds a cluster on loopback, and its address."""
    pytest.importorskip("ray", reason="Ray is not installed")
    with tempfile.TemporaryDirectory() as home:  # Short, as sockets go there.
        # Without this file, Ray asks cloud providers' metadata services where it runs, even with reporting off.
        Path(home, "ray_bootstrap_config.yaml").write_text("provider: {type: local}\n")
        monkeypatch.setenv("HOME", home)
        monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # On any system, this binds to loopback.
        command = [sys.executable, "-c", CLUSTER, home]
        with subprocess.Popen(command, cwd=home, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
            address = holder.stdout.readline().strip()
            assert address.startswith("127.0.0.1:")
            yield holder, address


def busy_workers(holder):
    import psutil  # Ray brings it.

    for process in psutil.Process(holder.pid).children(recursive=True):
        with suppress(psutil.Error):
            if "".join(process.cmdline()).startswith("ray::_compress"):
                yield process


@pytest.mark.skipif(os.name != "posix", reason="it kills a worker by a signal")
def test_a_cluster_that_loses_a_worker_gives_the_same_bytes(cluster):
    holder, address = cluster
    paint(8, 160)
    Path("art/bad_albedo.png").write_bytes(Path("art/m0x_albedo.png").read_bytes()[:-30])
    killed = False
    with subprocess.Popen([sys.executable, "-c", DRIVER, address], stdout=subprocess.PIPE, text=True) as driver:
        while not killed and driver.poll() is None:
            time.sleep(0.02)
            if any(Path("remote").glob("*.mdxn")) and (worker := next(busy_workers(holder), None)):
                worker.send_signal(signal.SIGKILL)
                killed = True
        said = driver.stdout.read()
    assert killed and driver.returncode == 0
    with pytest.raises(minidxnn.BuildError, match="truncated") as raised:
        minidxnn.build("art", "local", **DRAFT)
    assert str(raised.value) in said and len(outputs("local")) == 11
    assert outputs("remote") == outputs("local")
