"""The fused trainer on tensors."""

import pytest
from torch_support import SMOOTH, needs_cuda, torch

import minidxnn
from minidxnn.torch import Trainer


def test_tensors_give_the_bytes_of_arrays(torch_device):
    model = minidxnn.Model(SMOOTH)
    ours, oracle = Trainer(model, torch_device), minidxnn.Trainer(model, torch_device)
    for type in (torch.float32, torch.float16, torch.bfloat16, torch.float64):
        both = torch.randn(4, 50, 8, device=torch_device, dtype=type, requires_grad=True)
        ours.step(both[..., :5], both[..., 5:])
        values = both.detach().cpu().to(torch.float16 if type is torch.float16 else torch.float32)
        oracle.step(values[..., :5].contiguous().numpy(), values[..., 5:].contiguous().numpy())
    assert ours.model() == oracle.model() != model
    ours.save_checkpoint("checkpoint.mdxn")
    resumed = Trainer.resume("checkpoint.mdxn", torch_device)
    resumed.step(both[..., :5], both[..., 5:])
    assert resumed.status().steps == 5


def test_a_lazily_negated_tensor_is_read_by_value(torch_device):
    ours, oracle = (Trainer(minidxnn.Model(SMOOTH), torch_device) for _ in range(2))
    inputs, targets = (torch.randn(9, width, device=torch_device) for width in (5, 3))
    ours.step(torch._neg_view(inputs), torch._neg_view(targets))
    oracle.step(-inputs, -targets)
    assert ours.model() == oracle.model()


def test_a_batch_that_does_not_fit_is_refused(torch_device):
    trainer, inputs = Trainer(minidxnn.Model(SMOOTH), torch_device), torch.zeros(6, 5, device=torch_device)
    for targets in (inputs, inputs[:5, :3], inputs[:, :3].reshape(2, 3, 3)):
        with pytest.raises(minidxnn.ArgumentError, match="the targets"):
            trainer.step(inputs, targets)
    assert trainer.status().steps == 0


@needs_cuda
def test_a_step_only_queues_and_the_status_waits_for_it():
    trainer, batch = Trainer(minidxnn.Model(SMOOTH), "cuda"), [torch.ones(99, n, device="cuda") for n in (5, 3)]
    trainer.step(*batch)
    first, stream = trainer.status(), torch.cuda.Stream()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(400_000_000)
        trainer.step(*batch)
    assert not stream.query()
    assert trainer.status().loss < first.loss


@needs_cuda
def test_a_step_on_another_stream_waits_for_one_on_host_arrays():
    trainer, batch = Trainer(minidxnn.Model(SMOOTH), "cuda"), [torch.ones(99, n, device="cuda") for n in (5, 3)]
    stream = torch.cuda.Stream()
    for _ in range(2):  # The first time compiles, which hides any order.
        trainer.step(*(each.cpu().numpy() for each in batch))
        torch.cuda._sleep(400_000_000)
        with torch.cuda.stream(stream):
            trainer.step(*batch)
        stream.synchronize()
        assert torch.cuda.default_stream().query()


@needs_cuda
def test_another_device_and_a_graph_are_refused():
    model, batch = minidxnn.Model(SMOOTH), [torch.ones(9, n, device="cuda") for n in (5, 3)]
    trainer = Trainer(model, "cuda")
    with pytest.raises(minidxnn.ArgumentError, match="the trainer is on cpu"):
        Trainer(model, "cpu").step(*batch)
    with pytest.raises(minidxnn.ArgumentError, match="the targets are on cpu"):
        trainer.step(batch[0], batch[1].cpu())
    with torch.cuda.graph(torch.cuda.CUDAGraph()), pytest.raises(minidxnn.DeviceError, match="CUDA graph"):
        trainer.step(2 * batch[0], batch[1])


def test_fit_takes_the_tensors_that_step_does():
    model, inputs, targets = minidxnn.Model(SMOOTH), torch.randn(9, 5, requires_grad=True), torch.randn(9, 3).bfloat16()
    fitted, stepped = Trainer(model, "cpu"), Trainer(model, "cpu")
    fitted.fit(inputs, targets, steps=1)
    stepped.step(inputs, targets)
    assert fitted.model() == stepped.model() != model
