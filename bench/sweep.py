"""Looks for speed cliffs: times seeded shapes beside the best peer, and prints a Markdown table with the worst first.

The peers are PyTorch, eager and compiled, and where they are installed tinycudann on a GPU and ONNX Runtime on the CPU.
Several processes compile and check a shape each, and then take turns to be timed while the others are idle.
Needs `pip install .` and bench/requirements.txt.
"""

import argparse
import contextlib
import importlib
import json
import math
import multiprocessing
import os
import statistics
import sys
import traceback
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from sweep_shapes import Shape, shapes

import minidxnn

START_METHOD = "spawn" if sys.platform == "win32" else "forkserver"
PEERS = ("eager", "compiled", "tinycudann", "onnxruntime")


@dataclass
class Row:
    index: int
    shape: str
    work: str
    microseconds: float
    peers: dict[str, float]
    fault: str
    reused: list[str] = field(default_factory=list)
    """The peers whose times are from an earlier run."""

    @property
    def ratio(self) -> float:
        return min(self.peers.values(), default=math.inf) / self.microseconds


def in_worker(function: str, *arguments: object) -> Any:
    """Only the workers import PyTorch, which takes seconds."""
    return getattr(importlib.import_module("sweep_worker"), function)(*arguments)


def new_pool(processes: int) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(processes, multiprocessing.get_context(START_METHOD))


def fill_caches(chosen: dict[int, Shape], options: argparse.Namespace) -> None:
    with new_pool(options.jobs) as pool:
        started = {index: pool.submit(in_worker, "fill_caches", shape, options) for index, shape in chosen.items()}
        for index, future in started.items():
            print(f"{index}: {future.exception() or chosen[index]}", file=sys.stderr)


def measure(chosen: dict[int, Shape], options: argparse.Namespace) -> Iterator[Row]:
    # Shapes that take about as long to set up go together.
    order = sorted(chosen, key=lambda index: chosen[index].table_size)
    with contextlib.ExitStack() as stack:
        workers = [stack.enter_context(new_pool(1)) for _ in range(options.jobs)]
        for first in range(0, len(order), options.jobs):
            turns = list(zip(order[first : first + options.jobs], workers, strict=False))
            started = [worker.submit(in_worker, "set_up", chosen[index], options) for index, worker in turns]
            errors = [future.exception() for future in started]
            for (index, worker), error in zip(turns, errors, strict=True):
                print(f"{index}: {chosen[index]}", file=sys.stderr)
                if error is not None:
                    traceback.print_exception(error)
                    yield Row(index, str(chosen[index]), "set-up", math.nan, {}, f"{type(error).__name__} was raised")
                    continue
                for work, result in worker.submit(in_worker, "results").result().items():
                    yield Row(index, str(chosen[index]), work, *result)


def earlier_peers(paths: list[Path], machine: str) -> dict[tuple[str, str], dict[str, float]]:
    """By shape and work. A later file's time replaces an earlier one's."""
    peers: dict[tuple[str, str], dict[str, float]] = {}
    for path in paths:
        run = json.loads(path.read_text(encoding="utf-8"))
        if run["machine"] != machine:
            sys.exit(f"{path} has the times of {run['machine']}, which do not compare with those of {machine}")
        for row in run["rows"]:
            peers.setdefault((row["shape"], row["work"]), {}).update(row["peers"])
    return peers


def report(rows: list[Row], machine: str) -> None:
    print(f"{machine}\n\n| Ratio | Shape | Work | Microseconds | Best peer |\n|---:|---|---|---:|---|")
    for row in sorted(rows, key=lambda row: (not row.fault, row.ratio)):
        peer = min(row.peers, key=row.peers.__getitem__, default=None)
        cells = [row.fault or f"{row.ratio:.2f}", f"{row.index}: {row.shape}", row.work, f"{row.microseconds:.1f}"]
        print(f"| {' | '.join(cells)} | {f'{peer} {row.peers[peer]:.1f}' if peer else ''} |")
    print()
    for names in [*([peer] for peer in PEERS), ["eager", "compiled"]]:
        timed = [row for row in rows if row.peers.keys() >= set(names)]
        if not timed:
            continue
        ratios = [min(row.peers[name] for name in names) / row.microseconds for row in timed]
        reused = sum(any(name in row.reused for name in names) for row in timed)
        print(
            f"{' or '.join(names)}: {statistics.geometric_mean(ratios):.2f} in the geometric mean, and "
            f"{min(ratios):.2f} at worst, of {len(timed)} timings"
            + (f"; {reused} use the peer's time from an earlier run on this kind of device" if reused else "")
        )


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--path", default="", help="minidxnn's; the peers choose their own")
    parser.add_argument("--threads", type=int, default=os.cpu_count(), help="for the CPU")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=60)
    parser.add_argument("--only", type=int, nargs="+", help="the numbers of the shapes to run")
    parser.add_argument("--largest-batch", type=int, default=1 << 20)
    parser.add_argument("--peers", choices=PEERS, nargs="*", default=PEERS, help="compiled is slow to start")
    parser.add_argument("--jobs", type=int, default=1, help="processes, each of which holds one shape's memory")
    parser.add_argument("--fill-caches", action="store_true", help="only compile, which needs no quiet machine")
    parser.add_argument("--json", type=Path, help="a file that gets the rows so far, after each shape")
    parser.add_argument("--earlier", type=Path, nargs="+", default=[], help="such files, for peers that do not run now")
    parser.add_argument("--peers-only", action="store_true", help="leave us out, to make such a file sooner")
    return parser.parse_args()


def main() -> None:
    options = parse_options()
    multiprocessing.set_forkserver_preload(["sweep_worker", "torch._dynamo"])  # Once, for all the workers.
    drawn = shapes(options.count, options.seed, options.largest_batch)
    chosen = {index: drawn[index] for index in options.only or range(options.count)}
    if options.fill_caches:
        fill_caches(chosen, options)
        return
    machine = minidxnn.Device(options.device, threads=options.threads).info.description
    earlier = earlier_peers(options.earlier, machine)
    rows: list[Row] = []
    for row in measure(chosen, options):
        reused = {name: time for name, time in earlier.get((row.shape, row.work), {}).items() if name not in row.peers}
        row.peers, row.reused = row.peers | reused, list(reused)
        rows.append(row)
        if options.json:
            so_far = {"machine": machine, "rows": [asdict(row) for row in rows]}
            options.json.write_text(json.dumps(so_far, indent=1), encoding="utf-8")
    if not options.peers_only:
        report(rows, machine)
    sys.exit(1 if any(row.fault for row in rows) else 0)


if __name__ == "__main__":
    main()
