"""Runs a build's jobs as Ray tasks. A job and its result are bytes, so the machines need share no file system."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from . import _native
from ._device import Device
from ._errors import DeviceError

# One material leaves a GPU idle while its process starts and its images are decoded.
_JOBS_ON_GPU = 2


def _compress(job: bytes, device: str, threads: int) -> bytes:
    return _native.run_build_job(Device(device, threads=threads)._native, job)


@contextmanager
def ray_cluster(
    address: str, devices: list[str], abandoned: threading.Event
) -> Iterator[tuple[int, bool, Callable[[bytes, int], bytes | str]]]:
    """The library's BuildCluster: its slots, whether they are GPUs', and what runs a job or says why it failed."""
    try:
        import ray
    except ImportError as error:
        raise DeviceError("Ray is not installed; pip install 'minidxnn[ray]' here and on the cluster") from error

    connected = ray.is_initialized()
    if not connected:
        if address in ("", "local"):  # With these, Ray would start a cluster.
            raise DeviceError(f'"{address}" is not the address of a running Ray cluster')
        try:
            ray.init(address=address)
        except ConnectionError as error:
            raise DeviceError(f"there is no Ray cluster at {address}: {error}") from error
    try:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        gpus = int(sum(node.get("GPU", 0) for node in nodes))
        cores = [int(node.get("CPU", 0)) for node in nodes]
        on_gpu = devices == ["cuda"] or (gpus > 0 and not devices)
        # Ray retries by itself when a worker or a machine dies.
        task = ray.remote(retry_exceptions=[DeviceError])(_compress)

        def run(job: bytes, deserved: int) -> bytes | str:
            threads = 1 if on_gpu else max(1, min(deserved, max(cores)))
            placed = task.options(num_cpus=threads, num_gpus=1 / _JOBS_ON_GPU if on_gpu else 0)
            try:
                result = placed.remote(job, "cuda" if on_gpu else "cpu", threads)
                while not ray.wait([result], timeout=0.2)[0]:
                    if abandoned.is_set():
                        ray.cancel(result)
                        return "the build was stopped"
                return ray.get(result)
            except ray.exceptions.RayError as error:
                return " ".join(str(getattr(error, "cause", error)).split())

        yield max(1, gpus * _JOBS_ON_GPU if on_gpu else sum(cores)), on_gpu, run
    finally:
        if not connected:
            ray.shutdown()
