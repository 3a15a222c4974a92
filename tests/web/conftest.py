import os
import shutil
from pathlib import Path

import pytest
from browser import Browser


@pytest.fixture(scope="session")
def chromium():
    program = shutil.which("chromium") or shutil.which("google-chrome")
    if program is None:
        pytest.skip("there is no Chromium on the PATH")
    started = Browser(program)
    yield started
    started.close()


@pytest.fixture
def browser(chromium):
    """The test fails if the page that it leaves open has thrown or logged an error."""
    chromium.problems = []
    yield chromium
    assert chromium.problems == []


@pytest.fixture(scope="session")
def web_folder():
    """Where the build has put minidxnn.js and minidxnn.wasm."""
    if not os.environ.get("MINIDXNN_WASM"):
        pytest.skip("the decoder is not built as WebAssembly")
    return Path(os.environ["MINIDXNN_WASM"]).parent
