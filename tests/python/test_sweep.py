"""bench/sweep.py, on two small shapes."""

import json
import subprocess
import sys
from pathlib import Path

import torch_support  # noqa: F401

SWEEP = Path(__file__).resolve().parents[2] / "bench" / "sweep.py"


def sweep(*arguments):
    small = "--device cpu --threads 1 --largest-batch 64 --only 9 27".split()
    return subprocess.run([sys.executable, SWEEP, *small, *arguments], capture_output=True, text=True, check=False)


def test_the_times_of_peers_are_reused_on_the_same_device_alone_and_named_as_such():
    first = sweep("--peers", "eager", "--peers-only", "--json", "first.json")
    assert first.returncode == 0, first.stderr
    second = sweep("--peers", "--earlier", "first.json", "--json", "second.json")
    assert second.returncode == 0 and "of 4 timings; 4 use the peer's time from an earlier run" in second.stdout, (
        second.stderr
    )
    runs = [json.loads(Path(name).read_text()) for name in ("first.json", "second.json")]
    assert [row["peers"] for row in runs[0]["rows"]] == [row["peers"] for row in runs[1]["rows"]]

    Path("other.json").write_text(json.dumps({**runs[0], "machine": "an abacus"}))
    assert "has the times of an abacus" in sweep("--earlier", "other.json").stderr
