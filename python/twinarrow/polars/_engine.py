"""The engine that Polars calls."""

import os
from collections.abc import Callable, Iterable
from functools import partial, partialmethod
from typing import Any

import polars as pl

import twinarrow as ta
from twinarrow.polars._run import Run

_POLARS = pl.StreamingEngine()


class Engine(pl.Engine):  # type: ignore[misc]
    """Runs Polars' lazy queries on twinarrow, and leaves the rest to Polars' streaming engine.

    `device` is a name such as `"cuda"` or `"cpu"`. Under `"auto"`, twinarrow's own setting applies. With
    `raise_on_fail`, a query that would need Polars raises `Unsupported`.
    """

    name = "twinarrow"
    plan_engine = "streaming"

    def __init__(self, device: ta.Device | str = "auto", raise_on_fail: bool = False) -> None:
        self.device, self.raise_on_fail = device, raise_on_fail
        self._device = None if device == "auto" else ta.device(device)

    def __repr__(self) -> str:
        return f"Engine(device={str(self.device)!r}, raise_on_fail={self.raise_on_fail})"

    def _run(self, frame: Any, optimizations: Any) -> Run:
        return Run(frame, optimizations, self._device, self.raise_on_fail)

    def explain(self, lf: Any, *, optimizations: Any = None) -> str:
        """Which parts of a query run on twinarrow, with their pipelines, and why the others do not. Nothing is run."""
        return self._run(lf, optimizations or pl.QueryOptFlags()).explain()

    def collect(self, lf: Any, *, optimizations: Any, background: bool = False, post_opt_callback: Any = None) -> Any:
        run = self._run(lf, optimizations)
        if background or post_opt_callback:
            run.require_whole("twinarrow cannot run in the background, or beside another callback")
            return _POLARS.collect(
                lf, optimizations=optimizations, background=background, post_opt_callback=post_opt_callback
            )
        raised: list[BaseException] = []

        def offload(traverser: Any, *_: object) -> None:
            try:
                run.offload(traverser)
            except BaseException as error:
                raised.append(error)
                raise

        try:
            return _POLARS.collect(lf, optimizations=optimizations, post_opt_callback=offload)
        except pl.exceptions.ComputeError:
            # Polars turns whatever its callback raises into one of these.
            if not raised:
                raise
        raise raised.pop()

    def execute(self, lf: Any, *, optimizations: Any) -> Any:
        return _POLARS.execute(self.collect(lf, optimizations=optimizations).lazy(), optimizations=optimizations)

    def collect_all(self, lfs: Iterable[Any], *, optimizations: Any) -> list[Any]:
        return [self.collect(lf, optimizations=optimizations) for lf in lfs]

    def collect_batches(self, lf: Any, *, optimizations: Any, **options: Any) -> Any:
        run = self._run(lf, optimizations)
        source = run.stream()
        if source is None:
            run.require_whole("twinarrow cannot make this query's batches")
        return _POLARS.collect_batches(lf if source is None else source, optimizations=optimizations, **options)

    def collect_async(self, lf: Any, *, optimizations: Any, **options: Any) -> Any:
        return _POLARS.collect_async(self._deferred(lf, optimizations), optimizations=optimizations, **options)

    def collect_all_async(self, lfs: Iterable[Any], *, optimizations: Any, **options: Any) -> Any:
        frames = [self._deferred(lf, optimizations) for lf in lfs]
        return _POLARS.collect_all_async(frames, optimizations=optimizations, **options)

    def _deferred(self, lf: Any, optimizations: Any) -> Any:
        return pl.defer(partial(self.collect, lf, optimizations=optimizations), schema=lf.collect_schema)

    def _sink(self, method: str, lf: Any, target: Any, *, optimizations: Any, **options: Any) -> None:
        """Polars does the writing, so every format and option is its own."""
        source = self._run(lf, optimizations).stream(partial(_is_same_file, target))
        engine = _Writer(self.collect) if source is None else _POLARS
        getattr(engine, method)(lf if source is None else source, target, optimizations=optimizations, **options)

    sink_batches = partialmethod(_sink, "sink_batches")
    sink_csv = partialmethod(_sink, "sink_csv")
    sink_ipc = partialmethod(_sink, "sink_ipc")
    sink_ndjson = partialmethod(_sink, "sink_ndjson")
    sink_parquet = partialmethod(_sink, "sink_parquet")


class _Writer(pl.StreamingEngine):  # type: ignore[misc]
    """Makes the plan of a sink, for another engine to collect."""

    def __init__(self, collect: Callable[..., Any]) -> None:
        super().__init__()
        self.collect = collect


def _is_same_file(target: object, path: str) -> bool:
    return isinstance(target, (str, os.PathLike)) and os.path.exists(target) and os.path.samefile(target, path)
