"""The work of one of the sweep's processes, which holds one shape at a time."""

import argparse
import gc
import math
import statistics
import time

import sweep_peers
import torch
from sweep_calls import Batch, Work
from sweep_ours import Ours, random_model
from sweep_shapes import Shape

KINDS = ("infer", "train")
Result = tuple[float, dict[str, float], str]
"""Our microseconds, each peer's, and what is wrong with our results, if anything."""


def _let_threads_sleep() -> None:
    """A library's threads spin for a while after its last call, on cores that the next library needs."""
    for _ in range(100):
        before = time.process_time()
        time.sleep(0.02)
        if time.process_time() - before < 0.002:
            return


class Contest:
    """A shape that is compiled and checked, and ready to be timed."""

    def __init__(self, shape: Shape, options: argparse.Namespace) -> None:
        self.on_gpu = options.device == "cuda"
        # One thread's processor time is steady on a busy machine too.
        self.clock = time.process_time if not self.on_gpu and options.threads == 1 else time.perf_counter
        model, batch = random_model(shape), Batch.draw(shape, options.device)
        plain = sweep_peers.plain_network(model, options.device)
        self.ours = None if options.peers_only else Ours(model, batch, options)
        if self.ours:
            self.our_calls = self.ours.calls()
            self.faults = {"infer": self.ours.fault_of_inference(), "train": self.ours.fault_of_training(plain)}
        self.peers = sweep_peers.calls(shape, plain, batch, options)
        self._wait()

    def _wait(self) -> None:
        if self.on_gpu:
            torch.cuda.synchronize()

    def _microseconds(self, work: Work) -> float:
        """The median of three to seven runs. A run queues calls for about 2 ms, so that its wait adds little."""

        def run(count: int) -> float:
            start = self.clock()
            for _ in range(count):
                work()
            self._wait()
            return self.clock() - start

        if not self.on_gpu:
            _let_threads_sleep()
        first = run(1)  # A GPU also changes over from the last process.
        count = 1 if first > 0.02 else int(0.002 / run(1)) + 1
        times: list[float] = []
        while len(times) < 3 or (len(times) < 7 and sum(times) < (0.008 if self.on_gpu else 0.1)):
            times.append(run(count))
        return 1e6 * statistics.median(times) / count

    def result(self, kind: str) -> Result:
        peers = {name: min(map(self._microseconds, calls[kind])) for name, calls in self.peers.items() if kind in calls}
        if not self.ours:
            return math.nan, peers, ""
        ours = min(map(self._microseconds, self.our_calls[kind]))
        return ours, peers, self.faults[kind] or (self.ours.fault_of_timed_steps() if kind == "train" else "")


_held: list[Contest] = []


def _start_afresh(options: argparse.Namespace) -> None:
    _held.clear()
    torch.compiler.reset()
    gc.collect()
    torch.cuda.empty_cache()
    torch.set_num_threads(options.threads if options.device == "cpu" else 1)


def fill_caches(shape: Shape, options: argparse.Namespace) -> None:
    _start_afresh(options)
    model, batch = random_model(shape), Batch.draw(shape, options.device)
    if not options.peers_only:
        Ours(model, batch, options).calls()
    if "compiled" in options.peers:
        sweep_peers.module_calls(sweep_peers.plain_network(model, options.device), batch, compiled=True)


def set_up(shape: Shape, options: argparse.Namespace) -> None:
    _start_afresh(options)
    _held.append(Contest(shape, options))


def results() -> dict[str, Result]:
    return {kind: _held[0].result(kind) for kind in KINDS}
