"""Which of PyTorch's CUDA streams a call runs on."""

from collections.abc import Callable
from typing import Any

import torch


def _public_stream_handle(index: int) -> int:
    return int(torch.cuda.current_stream(index).cuda_stream)


# PyTorch's own compiled kernels use this shortcut, which builds no Stream object.
_stream_handle: Callable[[int], int] = getattr(torch._C, "_cuda_getCurrentRawStream", _public_stream_handle)


class StreamOrder:
    """Keeps in order the calls that share some working memory. `gpu` is None for the CPU."""

    def __init__(self, gpu: int | None) -> None:
        self._gpu = gpu
        self._last_stream: Any = None
        self._last_handle = -1

    def current(self) -> int:
        """The current stream's handle. A new stream first waits for the last one."""
        if self._gpu is None:
            return 0
        handle = _stream_handle(self._gpu)
        # A stream that is being captured may not wait for another, and its graph will run on some other stream anyway.
        if handle != self._last_handle and not torch.cuda.is_current_stream_capturing():
            stream = torch.cuda.current_stream(self._gpu)
            if self._last_stream is not None:
                stream.wait_stream(self._last_stream)
            self._last_stream, self._last_handle = stream, handle
        return handle

    def finish(self) -> None:
        """Waits for all the calls so far."""
        if self._last_stream is not None:
            self._last_stream.synchronize()
