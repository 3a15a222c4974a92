"""Drives headless Chromium through its DevTools protocol, over a pipe. It can reach nothing but this machine."""

import base64
import contextlib
import functools
import http.server
import io
import json
import os
import select
import subprocess
import tempfile
import threading
from pathlib import Path

import numpy as np
from PIL import Image

PATIENCE = 120  # Seconds for one answer.
FLAGS = (
    "--headless",
    "--no-sandbox",  # Containers run it as root.
    "--use-angle=swiftshader",  # WebGL 2 with BC1 to BC7, and the same picture on any machine.
    "--enable-unsafe-swiftshader",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--disable-component-update",
    "--no-first-run",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--hide-scrollbars",
    "--remote-debugging-pipe",
)


class Browser:
    """One tab. `problems` has the errors that the open page has thrown or logged, and `requests` the URLs it loaded."""

    def __init__(self, program):
        self._profile = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        # Chromium reads descriptor 3 and writes 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", program, *FLAGS]
        self._process = subprocess.Popen(
            [*command, f"--user-data-dir={self._profile.name}", "about:blank"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
        )
        self._received, self._sent, self._session, self._loaded = b"", 0, {}, False
        self.problems, self.requests = [], []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")

    def close(self):
        self._process.stdin.close()  # It exits when the pipe closes.
        try:
            self._process.wait(PATIENCE)
        finally:
            self._process.kill()
            self._profile.cleanup()

    def call(self, method, **parameters):
        self._sent += 1
        message = {"id": self._sent, "method": method, "params": parameters, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        while (reply := self._next_message()).get("id") != self._sent:
            pass
        assert "error" not in reply, reply["error"]
        return reply["result"]

    def open(self, page, width=640, height=480):
        """Loads a URL or a Path."""
        self.call("Emulation.setDeviceMetricsOverride", width=width, height=height, deviceScaleFactor=1, mobile=False)
        self.problems, self.requests, self._loaded = [], [], False
        result = self.call("Page.navigate", url=page.resolve().as_uri() if isinstance(page, Path) else page)
        assert "errorText" not in result, result
        while not self._loaded:
            self._next_message()

    def evaluate(self, expression):
        """The value of a JavaScript expression, once it has settled if it is a promise."""
        result = self.call("Runtime.evaluate", expression=expression, awaitPromise=True, returnByValue=True)
        assert "exceptionDetails" not in result, result["result"].get("description", result)
        return result["result"].get("value")

    def box(self, selector):
        """An element's x, y, width and height."""
        return self.evaluate(f"document.querySelector({json.dumps(selector)}).getBoundingClientRect().toJSON()")

    def drag(self, start, end):
        for kind, (x, y) in (("mousePressed", start), ("mouseMoved", end), ("mouseReleased", end)):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", buttons=1, clickCount=1)

    def scroll(self, place, pixels):
        self.call("Input.dispatchMouseEvent", type="mouseWheel", x=place[0], y=place[1], deltaX=0, deltaY=pixels)

    def screenshot(self, selector=None):
        """The window, or one element in it, after the next frame."""
        self.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
        image = Image.open(io.BytesIO(base64.b64decode(self.call("Page.captureScreenshot")["data"]))).convert("RGB")
        if selector is None:
            return image
        box = self.box(selector)
        return image.crop([round(box[side]) for side in ("left", "top", "right", "bottom")])

    def _next_message(self):
        while b"\0" not in self._received:
            assert select.select([self._process.stdout], [], [], PATIENCE)[0], "Chromium does not answer"
            piece = os.read(self._process.stdout.fileno(), 1 << 20)
            assert piece, "Chromium has exited"
            self._received += piece
        text, _, self._received = self._received.partition(b"\0")
        message = json.loads(text)
        method, event = message.get("method"), message.get("params")
        if method == "Page.loadEventFired":
            self._loaded = True
        elif method == "Network.requestWillBeSent":
            self.requests.append(event["request"]["url"])
        elif method == "Runtime.exceptionThrown":
            self.problems.append(event["exceptionDetails"])
        elif method == "Runtime.consoleAPICalled" and event["type"] == "error":
            self.problems.append(event["args"])
        elif method == "Log.entryAdded" and (event["entry"]["level"] == "error" or "INVALID" in event["entry"]["text"]):
            self.problems.append(event["entry"])  # WebGL's errors are only warnings here.
        return message


class _QuietHandler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/favicon.ico":
            self.send_response(204)
            self.end_headers()
        else:
            super().do_GET()

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def serve(folder):
    """Gives the URL of a folder, for pages that import modules or fetch files."""
    handler = functools.partial(_QuietHandler, directory=str(folder))
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


def likeness(first, second):
    """The PSNR between two pictures."""
    assert first.size == second.size
    error = np.mean((np.asarray(first.convert("RGB"), float) - np.asarray(second.convert("RGB"), float)) ** 2)
    return 10 * np.log10(255**2 / max(error, 1e-9))


def assert_looks_like(image, reference, decibels=38):
    """With MINIDXNN_UPDATE_PICTURES set, the image becomes the reference: look at it before committing it."""
    if os.environ.get("MINIDXNN_UPDATE_PICTURES"):
        image.save(reference, optimize=True)
    seen = Path(f"seen-{reference.name}").resolve()
    image.save(seen)
    assert likeness(image, Image.open(reference)) >= decibels, f"{seen} differs from {reference}"
