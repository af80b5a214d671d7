"""Copy bandwidth, the ceiling for an operation that touches each byte once. Bytes read and written both count."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib import import_module
from importlib.util import find_spec

import numpy as np

from bench.contender import Contender

_COPY_BYTES = 1 << 29  # Far larger than any cache.
_SECONDS = 0.1


def copy_bandwidth(device: str) -> float | None:
    """Bytes per second on `device`, or None where it cannot be measured."""
    if device.startswith("cuda"):
        return _cuda(int(device.partition(":")[2] or 0)) if find_spec("cupy") else None
    return _host()  # Metal shares the host's memory.


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _host() -> float:
    cores = usable_cores()
    sources, destinations = (np.array_split(np.ones(_COPY_BYTES, np.uint8), cores) for _ in range(2))
    with ThreadPoolExecutor(cores) as pool:
        return _rate(Contender("numpy", lambda: list(pool.map(np.copyto, destinations, sources))))


@cache
def _cuda(ordinal: int) -> float:
    cupy = import_module("cupy")
    with cupy.cuda.Device(ordinal) as card:
        source, destination = (cupy.zeros(_COPY_BYTES, "uint8") for _ in range(2))

        def copy() -> None:
            destination.data.copy_from_device(source.data, _COPY_BYTES)
            card.synchronize()

        return _rate(Contender("cupy", copy))


def _rate(copy: Contender) -> float:
    return 2 * _COPY_BYTES / copy.repeat(_SECONDS).wall
