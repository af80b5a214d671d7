"""CUB's sorts of CuPy arrays. CuPy's own go through Thrust, which merges to find an order."""

import ctypes
import subprocess
from functools import cache
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any


def sort(keys: Any) -> Any:
    return _sort(keys, None, None)


def argsort(keys: Any) -> Any:
    """The row numbers have 32 bits, which is the least that CUB could move."""
    cupy = import_module("cupy")
    order = cupy.empty(len(keys), "uint32")
    _sort(keys, cupy.arange(len(keys), dtype="uint32"), order)
    return order


@cache
def library() -> ctypes.CDLL:
    with TemporaryDirectory(prefix="twinarrow-bench-") as folder:
        source, built = Path(__file__).with_suffix(".cu"), Path(folder, "cub.so")
        subprocess.run(["nvcc", "-O3", "-arch=native", "-shared", "-Xcompiler=-fPIC", source, "-o", built], check=True)
        return ctypes.CDLL(str(built))


def _sort(keys: Any, rows: Any, order: Any) -> Any:
    cupy = import_module("cupy")
    function, ordered, size = getattr(library(), f"sort_{keys.dtype}"), cupy.empty_like(keys), ctypes.c_size_t()

    def call(scratch: Any) -> None:
        arrays = map(_address, (keys, ordered, rows, order))
        if error := function(_address(scratch), ctypes.byref(size), *arrays, len(keys)):
            raise RuntimeError(f"CUB's sort failed with CUDA error {error}")

    call(None)
    call(cupy.empty(size.value, "uint8"))
    return ordered


def _address(array: Any) -> ctypes.c_void_p:
    return ctypes.c_void_p(None if array is None else array.data.ptr)
