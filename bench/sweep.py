"""Looks for speed cliffs: times seeded shapes beside the best peer, and prints a Markdown table with the worst first.

Ours are timed and checked by `minidxnn bench --model`. The peers are PyTorch, eager and compiled, and where they are
installed tinycudann on a GPU and ONNX Runtime on the CPU. Needs `pip install .` and bench/requirements.txt.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass
from pathlib import Path

import sweep_peers
import torch
from sweep_shapes import Shape, shapes

import minidxnn


@dataclass(frozen=True)
class Row:
    index: int
    shape: str
    work: str
    microseconds: float
    peers: dict[str, float]
    fault: str

    @property
    def ratio(self) -> float:
        return min(self.peers.values()) / self.microseconds


def measure(index: int, shape: Shape, options: argparse.Namespace) -> list[Row]:
    with tempfile.TemporaryDirectory() as folder:
        minidxnn.Model(shape.config).save(Path(folder, "shape.mdxn"))
        command = [options.minidxnn, "bench", "--model", Path(folder, "shape.mdxn"), "--batch", shape.batch, "--json"]
        command += ["--device", options.device, "--threads", options.threads]
        command += ["--path", options.path] if options.path else []
        result = subprocess.run([*map(str, command)], capture_output=True, text=True, check=False)
    if not result.stdout:
        sys.exit(f"{shape}: {result.stderr}")
    peers = sweep_peers.measure(shape, options.device, options.threads, not options.no_compile)
    rows = []
    for ours in json.loads(result.stdout):
        work = ours["workload"]
        fault = result.stderr.partition(f"{work} failed its check: ")[2].partition("\n")[0]
        rows.append(Row(index, str(shape), work, ours["microseconds"], peers[work], fault))
    return rows


def report(rows: list[Row]) -> None:
    print("| Ratio | Shape | Work | Microseconds | Best peer |\n|---:|---|---|---:|---|")
    for row in sorted(rows, key=lambda row: (not row.fault, row.ratio)):
        peer = min(row.peers, key=row.peers.__getitem__)
        cells = [row.fault or f"{row.ratio:.2f}", f"{row.index}: {row.shape}", row.work, f"{row.microseconds:.0f}"]
        print(f"| {' | '.join(cells)} | {peer} {row.peers[peer]:.0f} |")
    print()
    for peer in dict.fromkeys(name for row in rows for name in row.peers):
        ratios = [row.peers[peer] / row.microseconds for row in rows if peer in row.peers]
        print(f"{peer}: {statistics.geometric_mean(ratios):.2f} in the geometric mean, and {min(ratios):.2f} at worst")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minidxnn", type=Path, default=Path(__file__).parent.parent / "build" / "bin" / "minidxnn")
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--path", help="minidxnn's; the peers choose their own")
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=60)
    parser.add_argument("--only", type=int, nargs="+", help="the numbers of the shapes to run")
    parser.add_argument("--largest-batch", type=int, default=1 << 20)
    parser.add_argument("--no-compile", action="store_true", help="leave out torch.compile, which is slow to start")
    parser.add_argument("--json", type=Path, help="a file that gets the rows so far, after each shape")
    options = parser.parse_args()

    rows: list[Row] = []
    for index, shape in enumerate(shapes(options.count, options.seed, options.largest_batch)):
        if options.only is None or index in options.only:
            print(f"{index}: {shape}", file=sys.stderr)
            rows += measure(index, shape, options)
            if options.json:
                options.json.write_text(json.dumps([asdict(row) for row in rows], indent=1), encoding="utf-8")
    report(rows)
    sys.exit(1 if any(row.fault for row in rows) else 0)


if __name__ == "__main__":
    main()
