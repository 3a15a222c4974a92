import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[2] / "bench"))


# The Vulkan driver comes first: it cannot load once the system's older Mesa has loaded the libraries that they share.
@pytest.fixture(scope="session", params=["wgsl", "hlsl-plain", "glsl"])
def runner(request):
    import runners

    return runners.RUNNERS[request.param]()
