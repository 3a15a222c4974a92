"""Long calls let other threads run, and answer Ctrl-C."""

import signal
import sys
import threading
import time

import numpy as np
import pytest

import minidxnn

MODEL = minidxnn.Model(minidxnn.ModelConfig(inputs=1, hidden=[256] * 4, outputs=1))
DEVICE = minidxnn.Device("cpu", threads=1)


def press_ctrl_c_when(condition):
    def watch():
        while not condition():
            time.sleep(0.002)
        signal.raise_signal(signal.SIGINT)

    threading.Thread(target=watch, daemon=True).start()


@pytest.fixture(autouse=True)
def ctrl_c_raises():
    """A shell starts its background jobs with SIGINT ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.parametrize(
    "prepare", [lambda: minidxnn.Network(MODEL, DEVICE).infer, lambda: minidxnn.Trainer(MODEL, DEVICE).step]
)
def test_another_thread_runs_during_one_call(prepare):
    call, ones = prepare(), np.ones((10_000, 1), np.float32)
    arguments = (ones, ones) if call.__name__ == "step" else (ones,)
    go, ran = threading.Event(), []
    thread = threading.Thread(target=lambda: (go.wait(), ran.append(True)))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # Now the other thread gets the GIL only if this one gives it up.
    try:
        thread.start()
        go.set()
        for _ in range(50):
            if not ran:
                call(*arguments)
        assert ran
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_inference_stops_before_the_end_of_its_batch():
    inputs, out = np.ones((2**22, 1), np.float32), np.zeros((2**22, 1), np.float32)
    with pytest.raises(KeyboardInterrupt):
        press_ctrl_c_when(lambda: out[0, 0] != 0)
        minidxnn.Network(MODEL, DEVICE).infer(inputs, out=out)
    assert out[0, 0] != 0 and out[-1, 0] == 0


def test_fitting_stops_and_keeps_what_it_has_learnt():
    trainer = minidxnn.Trainer(MODEL, DEVICE)
    with pytest.raises(KeyboardInterrupt):
        press_ctrl_c_when(lambda: trainer.status().steps > 2)
        trainer.fit([[1]], [[2]], steps=10**9)
    assert trainer.model() != MODEL
    assert trainer.status().steps + 1 == trainer.fit([[1]], [[2]], steps=1).steps


def test_compression_stops_and_so_does_its_work():
    image = np.random.default_rng(0).integers(0, 256, (128, 128, 3), np.uint8)
    reports, workers = [], set()

    def progress(report):
        workers.add(threading.current_thread())
        reports.append(report)

    with pytest.raises(KeyboardInterrupt):
        press_ctrl_c_when(lambda: reports)
        minidxnn.compress({"noise": image}, preset="best", device=DEVICE, progress=progress)
    workers.pop().join()
    assert reports[-1].fraction < 1
