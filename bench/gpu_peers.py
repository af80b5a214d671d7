"""Other libraries on a CUDA card, with their input already there."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from typing import Any

from bench import cub
from bench.contender import Contender
from bench.data import Data, keep_loaded
from bench.row import Idiom, Row


def _torch(row: Row, data: Data) -> Iterator[Contender]:
    if row.torch:
        torch = import_module("torch")
        yield _on_gpu("torch", partial(row.torch, torch, *_tensors(data)), torch.cuda.synchronize)


def _cupy(row: Row, data: Data) -> Iterator[Contender]:
    if row.cupy:
        yield _on_gpu("cupy", partial(row.cupy, import_module("cupy"), *_arrays(data)), _wait_for_cupy)


def _cub(row: Row, data: Data) -> Iterator[Contender]:
    if row.cub:
        yield _on_gpu("cub", partial(row.cub, cub, *_arrays(data)), _wait_for_cupy)


GPU_PEERS = {"torch": _torch, "cupy": _cupy, "cub": _cub}


def start(peer: str) -> None:
    """Does what takes seconds before a peer's first call."""
    if peer == "cub":
        cub.library()
    elif peer == "torch":
        import_module("torch").zeros(1, device="cuda")


@keep_loaded
def _tensors(data: Data) -> list[Any]:
    return [import_module("torch").tensor(values, device="cuda") for values in _numpy_columns(data)]


@keep_loaded
def _arrays(data: Data) -> list[Any]:
    return [import_module("cupy").asarray(values) for values in _numpy_columns(data)]


def _numpy_columns(data: Data) -> list[Any]:
    return [column.to_numpy() for column in data.read().columns]


def _wait_for_cupy() -> None:
    import_module("cupy").cuda.runtime.deviceSynchronize()


def _on_gpu(library: str, call: Idiom, synchronize: Callable[[], None]) -> Contender:
    def run() -> Any:
        result = call()
        synchronize()
        return result

    return Contender(library, run, device="cuda", mode="resident")
