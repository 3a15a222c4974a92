import sys
from pathlib import Path

import pytest

sys.path += [str(Path(__file__).parents[2] / folder) for folder in ("bench", "tests/cli")]
pytest.register_assert_rewrite("harness")


@pytest.fixture(autouse=True)
def in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


# The Vulkan driver comes first: it cannot load once the system's older Mesa has loaded the libraries that they share.
@pytest.fixture(scope="session", params=["wgsl", "hlsl-plain", "glsl"])
def runner(request):
    import runners

    return runners.RUNNERS[request.param]()
