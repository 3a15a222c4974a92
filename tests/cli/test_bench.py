import struct
from pathlib import Path

from harness import run_json


def test_bench_checks_a_step_of_the_size_that_it_times():
    (row,) = run_json("bench", "--workload", "hash-train", "--device", "cpu", "--threads", 1)
    assert 0 < row["relative_error"] < 1e-3
    assert row["spread"] >= 0
    assert row["microseconds"] > 0


def test_bench_takes_the_shape_of_any_model():
    Path("net.bin").write_bytes(struct.pack("<3i17f", 1, 3, 4, *range(17)))
    rows = run_json("bench", "--model", "net.bin", "--batch", 5000, "--device", "cpu", "--threads", 1)
    assert [row["workload"] for row in rows] == ["infer", "train"]
    assert all(0 < row["relative_error"] < 1e-3 for row in rows)
