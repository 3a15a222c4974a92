from harness import run_json


def test_bench_checks_a_step_of_the_size_that_it_times():
    (row,) = run_json("bench", "--workload", "hash-train", "--device", "cpu", "--threads", 1)
    assert 0 < row["relative_error"] < 1e-3
    assert row["spread"] >= 0
    assert row["microseconds"] > 0
