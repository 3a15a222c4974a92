"""Inference, gradients and training on NumPy arrays."""

import copy
import os
import signal
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import minidxnn
from minidxnn import ArgumentError, Device, Loss, Model, ModelConfig, Network, Optimizer, Schedule, Trainer

MODEL = Model(ModelConfig(inputs=4, hidden=[9], outputs=2, hidden_activation="tanh"), seed=1)
MODEL.biases[0][:] = np.linspace(-1, 1, 9)
VALUES = np.random.default_rng(0).integers(-3, 4, (60, 8)).astype(np.float32)  # Exact in every type.
INPUTS = np.random.default_rng(1).uniform(-1, 1, (1000, 4))
TARGETS = np.sin(INPUTS[:, :2] + INPUTS[:, 2:])


def hidden_of(inputs):
    return np.tanh(np.asarray(inputs, np.float64) @ MODEL.weights[0].T + MODEL.biases[0])


def expected(inputs):
    return hidden_of(inputs) @ MODEL.weights[1].T


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


LAYOUTS = {
    "columns": VALUES[:, ::2],
    "reversed": VALUES[::-1, :4],
    "fortran": np.asfortranarray(VALUES[:, :4]),
    "broadcast": np.broadcast_to(VALUES[0, :4], (5, 4)),
    "read-only": np.frombuffer(VALUES.tobytes(), np.float32).reshape(-1, 4),
    "unaligned": unaligned(VALUES[:, :4]),
    "three axes": VALUES.reshape(10, 12, 4).transpose(1, 0, 2),
    "one sample": VALUES[0, :4],
    "empty": VALUES[:0, :4],
    "list": VALUES[:3, :4].tolist(),
    **{type: VALUES.reshape(-1, 4).astype(type) for type in ("f2", "f8", ">f4", ">f2", "i1", "i8", "bool")},
}


@pytest.mark.parametrize("inputs", LAYOUTS.values(), ids=LAYOUTS)
def test_any_layout_and_real_type_gives_the_right_result(inputs):
    outputs = Network(MODEL, "cpu").infer(inputs)
    assert outputs.dtype == np.float32 and outputs.shape == expected(inputs).shape
    np.testing.assert_allclose(outputs, expected(inputs), atol=1e-5)

    trainers = [Trainer(MODEL, "cpu") for _ in range(2)]
    trainers[0].step(inputs, np.asarray(inputs)[..., 1:3])
    trainers[1].step(np.array(inputs, np.float32), np.array(inputs, np.float32)[..., 1:3].copy())
    assert trainers[0].model() == trainers[1].model()


@pytest.mark.parametrize("device", ["cpu", "cuda", "reference"])
def test_outputs_and_gradients_are_right_across_the_parts_of_a_large_batch(device):
    if not any(info.name == device and info.available for info in minidxnn.list_devices()):
        pytest.skip(f"there is no {device} device")
    inputs = np.random.default_rng(2).uniform(0, 1, (2**18 + 33, 4))
    deltas = np.ones((len(inputs), 2))
    deltas[-33:] = 100
    inner = (deltas @ MODEL.weights[1]) * (1 - hidden_of(inputs) ** 2)
    layers = [inner.T @ inputs, inner.sum(0), deltas.T @ hidden_of(inputs), deltas.sum(0)]

    network = Network(MODEL, device)
    results = [network.infer(inputs), *network.backward(inputs, deltas)]
    oracles = [expected(inputs), np.concatenate([each.ravel() for each in layers]), inner @ MODEL.weights[0]]
    tolerance = 16 * 2**-11 if device == "cuda" else 1e-4
    for result, oracle in zip(results, oracles, strict=True):
        np.testing.assert_allclose(result, oracle, atol=tolerance * np.abs(oracle).max())


@pytest.mark.parametrize(("type", "copied"), [(np.float32, False), (np.float16, False), (np.float64, True)])
def test_arrays_that_the_engine_can_read_are_not_copied(type, copied):
    network, trainer = Network(MODEL, "cpu"), Trainer(MODEL, "cpu")
    inputs, out = np.ones((50_000, 4), type), np.zeros((50_000, 2), np.float32 if copied else type)
    tracemalloc.start()
    assert network.infer(inputs, out=out) is out
    trainer.step(inputs, out)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (peak > 50_000) == copied
    np.testing.assert_allclose(out, expected(inputs), atol=2e-3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda n: n.infer(np.zeros((4, 8))), r"shape \(4, 8\), but the model needs a last axis of 4"),
        (lambda n: n.infer(1.0), r"shape \(\)"),
        (lambda n: n.infer(np.zeros((1, 4), complex)), "complex128"),
        (lambda n: n.infer(np.ma.masked_less(INPUTS, 0)), "the inputs: .* are masked"),
        (lambda n: n.infer(list(np.ma.masked_less(INPUTS, 0))), "the inputs: .* are masked"),
        (lambda n: n.infer([["1", "2", "3", "4"]]), "must be real numbers"),
        (lambda n: n.infer(INPUTS, out=np.zeros((1000, 2))), "float32 or float16"),
        (lambda n: n.infer(INPUTS, out=np.zeros((2, 1000), "f4").T), "C-contiguous"),
        (lambda n: n.infer(INPUTS, out=np.frombuffer(bytes(8000), "f4").reshape(-1, 2)), "writable"),
        (lambda n: n.infer(INPUTS, out=np.zeros((999, 2), "f4")), r"these inputs need \(1000, 2\)"),
        (lambda n: n.infer(VALUES.reshape(-1, 4), out=VALUES.reshape(-1, 2)[:120]), "overlaps"),
        (lambda n: n.backward(INPUTS, TARGETS[1:]), "the output gradients have the shape"),
        (lambda n: Trainer(MODEL, "cpu").step(INPUTS, TARGETS.T), "the targets have the shape"),
        (lambda n: Trainer(MODEL, "cpu").fit(INPUTS[:0], TARGETS[:0], steps=1), "no samples"),
        (lambda n: Trainer(MODEL, "cpu", loss="l1"), "minidxnn.Loss is needed"),
        (lambda n: Trainer(MODEL, "cpu", loss=Loss(weights=[1, 2, 3])), "3"),
    ],
)
def test_what_does_not_fit_is_named(call, message):
    with pytest.raises(ArgumentError, match=message):
        call(Network(MODEL, "cpu"))


def test_threads_can_share_a_network():
    network = Network(MODEL, "cpu")
    batches = [np.full((20_000 + index, 4), index / 16, np.float16) for index in range(16)]
    with ThreadPoolExecutor(4) as pool:
        for inputs, outputs in zip(batches, pool.map(network.infer, batches), strict=True):
            np.testing.assert_allclose(outputs, expected(inputs), atol=1e-5)


def test_a_step_follows_its_loss_optimizer_and_schedule():
    trainer = Trainer(
        MODEL,
        "cpu",
        loss=Loss("l1", weights=[1, 3]),
        optimizer=Optimizer("sgd", learning_rate=0.5),
        schedule=Schedule(warmup_steps=4),
    )
    trainer.step(INPUTS, TARGETS)
    errors = (expected(INPUTS) - TARGETS) * [1, 3]
    gradients, _ = Network(MODEL, "reference").backward(INPUTS, np.sign(errors) * [1, 3] / errors.size)
    assert trainer.status().loss == pytest.approx(np.abs(errors).mean())
    np.testing.assert_allclose(trainer.model().parameters, MODEL.parameters - 0.5 / 4 * gradients, atol=1e-6)


def test_fitting_gives_the_same_bytes_after_a_checkpoint_and_on_any_threads():
    def start(threads):
        return Trainer(MODEL, Device("cpu", threads=threads), optimizer=Optimizer(learning_rate=0.02))

    whole, half = start(1), start(3)
    status = whole.fit(INPUTS, TARGETS, steps=300, batch_size=100)
    assert (status.steps, status.skipped_steps) == (300, 0) and status.loss < 0.02 * TARGETS.var()
    half.fit(INPUTS, TARGETS, steps=120, batch_size=100)
    half.save_checkpoint("half.mdxn")
    resumed = Trainer.resume("half.mdxn", Device("cpu", threads=16))
    assert resumed.fit(INPUTS, TARGETS, steps=180, batch_size=100) == status
    assert resumed.model() == whole.model()


def test_an_infinite_target_skips_the_step_and_says_so():
    trainer = Trainer(MODEL, "cpu")
    assert trainer.fit(INPUTS[:2], [[0, 0], [np.inf, 0]], steps=3).skipped_steps == 3
    assert trainer.model() == MODEL


def test_a_trainer_refuses_a_parameter_that_its_first_step_would_clamp():
    config = ModelConfig(inputs=1, outputs=1)
    with pytest.raises(ArgumentError, match="parameter 1 of the model is -101325.*65504"):
        Trainer(Model(config, [1, -101325]), "cpu")
    assert Trainer(Model(config, [1, -65504]), "cpu").model().biases[0] == -65504


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_process_uses_and_frees_a_device_whose_threads_it_lacks():
    network = Network(MODEL, Device("cpu", threads=4))
    outputs = network.infer(INPUTS)
    if (child := os.fork()) == 0:
        is_same = False
        try:
            signal.alarm(60)
            is_same = np.array_equal(network.infer(INPUTS), outputs)
            del network
        finally:
            os._exit(0 if is_same else 1)
    assert os.waitpid(child, 0)[1] == 0


def test_a_trainer_refuses_to_be_copied_as_the_copy_would_go_on_training():
    with pytest.raises(TypeError, match="save_checkpoint"):
        copy.copy(Trainer(MODEL, "cpu"))
