""".ci/skips.py, which fails a run whose skips the machine does not explain."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).resolve().parents[2] / ".ci" / "skips.py"
NO_DXC = "DXC is neither named by the DXC variable nor on the PATH"


@pytest.mark.parametrize(
    "form", ["a_test.cpp:14: Skipped\n{}\n", "SKIPPED [3] test_a.py:20: {}\n", "[  SKIPPED ] python: {}\n"]
)
@pytest.mark.parametrize(("reason", "dxc", "status"), [(NO_DXC, "", 0), (NO_DXC, "dxc", 1), ("it is slow", "", 1)])
def test_a_skip_passes_only_if_its_reason_is_true(form, reason, dxc, status):
    Path("log").write_text(form.format(reason))
    environment = {**os.environ, "PATH": "", "DXC": dxc}
    result = subprocess.run([sys.executable, SCRIPT, "log"], env=environment, capture_output=True, text=True)
    assert result.returncode == status
    assert reason in result.stdout
