"""Copy bandwidth, the ceiling for an operation that touches each byte once. Bytes read and written both count."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib import import_module
from importlib.util import find_spec

import numpy as np

from bench.contender import Contender, Effort
from bench.host import usable_cores

_COPY_BYTES = 1 << 29  # Far larger than any cache.
_EFFORT = Effort(seconds=0.1, runs=3)


def copy_bandwidth(device: str) -> float | None:
    """Bytes per second on `device`, or None where it cannot be measured."""
    if device.startswith("cuda"):
        return _cuda(int(device.partition(":")[2] or 0)) if find_spec("cupy") else None
    return _host()  # Metal shares the host's memory.


def copy_share(contender: Contender, bytes_moved: int | None, seconds: float) -> float | None:
    if bytes_moved is None or contender.mode == "host":
        return None
    bandwidth = copy_bandwidth(contender.device)
    return bytes_moved / seconds / bandwidth if bandwidth else None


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
    return 2 * _COPY_BYTES / copy.repeat(_EFFORT).wall
