"""Times minidxnn's cpu device beside ONNX Runtime (inference) and PyTorch (training), and prints a Markdown table.

Needs the packages in bench/requirements.txt.
"""

import argparse
import importlib
import json
import multiprocessing
import os
import statistics
import subprocess
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from workloads import WORKLOADS, PeerResult


def measure_ours(program: Path, name: str, threads: int, path: str | None) -> tuple[float, float]:
    """Microseconds, and the floor's share of them."""
    command = [str(program), "bench", "--device", "cpu", "--workload", name, "--threads", str(threads), "--json"]
    output = subprocess.run(command + (["--path", path] if path else []), check=True, stdout=subprocess.PIPE).stdout
    (row,) = json.loads(output)
    return row["microseconds"], row["floor_microseconds"] / row["microseconds"]


def _measure_peer_here(name: str, threads: int) -> PeerResult:
    peer = importlib.import_module("pytorch_peer" if WORKLOADS[name].trains else "onnxruntime_peer")
    result: PeerResult = peer.measure(WORKLOADS[name], threads)
    return result


def measure_peer(name: str, threads: int) -> PeerResult:
    """In a process of its own, so that no idle thread of one library spins while another is timed."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(_measure_peer_here, name, threads).result()


def main() -> None:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minidxnn", type=Path, default=Path(__file__).parent.parent / "build" / "bin" / "minidxnn")
    parser.add_argument("--workload", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--threads", nargs="+", type=int, default=[cores], help="one row for each count")
    parser.add_argument("--path", help="minidxnn's instruction set; the peers always choose their own")
    parser.add_argument("--rounds", type=int, default=1, help="take turns this many times, and report the medians")
    parser.add_argument("--no-peers", action="store_true", help="time minidxnn alone")
    options = parser.parse_args()
    if not options.minidxnn.is_file():
        parser.error(f"{options.minidxnn} does not exist; build it, or name it with --minidxnn")

    print("| Workload | Threads | Microseconds | Of the ceiling | Peer's microseconds | Ratio | Peer |")
    print("|---|---|---|---|---|---|---|")
    for name in options.workload:
        for threads in options.threads:
            ours: list[tuple[float, float]] = []
            peers: list[PeerResult] = []
            for _ in range(max(options.rounds, 1)):
                ours.append(measure_ours(options.minidxnn, name, threads, options.path))
                if not options.no_peers:
                    peers.append(measure_peer(name, threads))
            microseconds, share = (statistics.median(column) for column in zip(*ours, strict=True))
            cells = [f"`{name}`", str(threads), f"{microseconds:.0f}", f"{share:.0%}", "", "", ""]
            if peers:
                peer = sorted(peers)[len(peers) // 2]
                cells[-3:] = [f"{peer.microseconds:.0f}", f"{peer.microseconds / microseconds:.2f}", peer.setting]
            print("| " + " | ".join(cells) + " |", flush=True)


if __name__ == "__main__":
    main()
