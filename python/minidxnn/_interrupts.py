"""A call that cannot be divided runs on another thread, so that this one is free to answer Ctrl-C."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

_Result = TypeVar("_Result")


def result_of(future: Future[_Result]) -> _Result:
    while not future.done():
        wait([future], timeout=0.1)  # On Windows, a signal does not end a wait.
    return future.result()


def interruptibly(call: Callable[[], _Result]) -> _Result:
    """If it is interrupted, the call goes on in the background."""
    worker = ThreadPoolExecutor(1)
    future = worker.submit(call)
    worker.shutdown(wait=False)
    return result_of(future)
