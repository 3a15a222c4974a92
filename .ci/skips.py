"""Fails if a test was skipped for a reason that this machine does not bear out.

A test that is skipped guards nothing, and a broken set-up looks like a pass. So each reason that may be given is listed
here, with the check that it is true. .ci/run installs every other tool that a test asks for.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from pathlib import Path


def by_design() -> bool:
    return True


def has_nvidia_gpu() -> bool:
    return Path("/dev/nvidiactl").exists()


def has_dxc() -> bool:
    return bool(os.environ.get("DXC") or shutil.which("dxc"))


def unset(variable: str) -> Callable[[], bool]:
    return lambda: not os.environ.get(variable)


def lacks_conda_forge() -> bool:
    return not shutil.which("micromamba")


def lacks_mount_namespaces() -> bool:
    return subprocess.run("unshare -rm true", shell=True, capture_output=True, check=False).returncode != 0


# The first pattern that a reason matches decides.
EXPLANATIONS: list[tuple[str, Callable[[], bool]]] = [
    (r"^no test runs on d3d12|^d3d12: |^Direct3D 12 has no GPU|no d3d12 device", unset("MINIDXNN_D3D12")),
    (r"DXC is neither named|need DXC", lambda: not has_dxc()),
    (r"^no test runs on vulkan|^vulkan: |no vulkan device", lambda: lacks_conda_forge() or not has_dxc()),
    (r"^a retail DXC has no Shader Model 6.10", has_dxc),
    (r"no spirv-val", lacks_conda_forge),
    (r"^no test runs on cuda|no CUDA device|no cuda device|NVIDIA('s)? driver", lambda: not has_nvidia_gpu()),
    (r"^tinycudann is not installed", by_design),  # It is in no registry, and compiles only for a GPU that is present.
    (r"^this machine has a GPU", has_nvidia_gpu),
    (r"MINIDXNN_TEST_DATA is not set", unset("MINIDXNN_TEST_DATA")),
    (r"MINIDXNN_DIRECTX_HEADERS does not name", unset("MINIDXNN_DIRECTX_HEADERS")),
    (r"unless MINIDXNN_TEST_ALL_SHADERS is set", unset("MINIDXNN_TEST_ALL_SHADERS")),
    (r"^pyktx is not installed", by_design),  # It has no wheel for Linux, and its library no package.
    (r"allows no private mount namespace", lacks_mount_namespaces),
    (r"^vulkan trains no thread-scope matrix", lambda: not has_nvidia_gpu()),
    (r"^mlp.hlsl has no quantised grids|atomic sums come in any order|too large to fill in software", by_design),
]

# As GoogleTest, pytest and minidxnn_skip_test print them.
SKIPS = [r": Skipped\n(.*)", r"^SKIPPED \[\d+\] \S+ (.*)", r"^\[  SKIPPED \] [\w-]+: (.*)"]


def reasons_in(log: str) -> Counter[str]:
    return Counter(reason for pattern in SKIPS for reason in re.findall(pattern, log, re.MULTILINE))


def is_explained(reason: str) -> bool:
    return next((holds() for pattern, holds in EXPLANATIONS if re.search(pattern, reason)), False)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path, help="ctest's LastTest.log")
    reasons = reasons_in(parser.parse_args().log.read_text(encoding="utf-8", errors="replace"))
    unexplained = [reason for reason in reasons if not is_explained(reason)]
    for reason, count in reasons.items():
        print(
            f"{'UNEXPLAINED' if reason in unexplained else 'explained':<11} {count:4} x {reason or 'no reason given'}"
        )
    return 1 if unexplained else 0


if __name__ == "__main__":
    sys.exit(main())
