"""The engine that Polars calls."""

import os
from collections.abc import Iterable
from functools import partial, partialmethod
from typing import Any

import polars as pl

import twinarrow as ta
from twinarrow.polars._run import POLARS, Run
from twinarrow.polars._types import Unsupported


class Engine(pl.Engine):  # type: ignore[misc]
    """Runs Polars' lazy queries on twinarrow, and leaves the rest to Polars' streaming engine.

    `device` is a name such as `"cuda"` or `"cpu"`. Under `"auto"`, twinarrow's own setting applies. With
    `raise_on_fail`, a query that would need Polars raises `Unsupported`.
    """

    name = "twinarrow"
    plan_engine = "streaming"

    def __init__(self, device: ta.Device | str = "auto", raise_on_fail: bool = False) -> None:
        self.device, self.raise_on_fail = device, raise_on_fail
        ta.device(device)  # One that is absent raises here, and not in some later query.

    def __repr__(self) -> str:
        return f"Engine(device={str(self.device)!r}, raise_on_fail={self.raise_on_fail})"

    def _run(self, frame: Any, optimizations: Any) -> Run:
        return Run(frame, optimizations, None if self.device == "auto" else ta.device(self.device), self.raise_on_fail)

    def explain(self, lf: Any, *, optimizations: Any = None) -> str:
        """Which parts of a query run on twinarrow, with their pipelines, and why the others do not. Nothing is run."""
        return self._run(lf, optimizations or pl.QueryOptFlags()).explain()

    def collect(self, lf: Any, *, optimizations: Any, background: bool = False, post_opt_callback: Any = None) -> Any:
        if background or post_opt_callback:
            if self.raise_on_fail:
                raise Unsupported("twinarrow cannot run in the background, or beside another callback")
        elif (result := self._run(lf, optimizations).collect()) is not None:
            return result
        return POLARS.collect(
            lf, optimizations=optimizations, background=background, post_opt_callback=post_opt_callback
        )

    def execute(self, lf: Any, *, optimizations: Any) -> Any:
        return POLARS.execute(self.collect(lf, optimizations=optimizations).lazy(), optimizations=optimizations)

    def collect_all(self, lfs: Iterable[Any], *, optimizations: Any) -> list[Any]:
        return [self.collect(lf, optimizations=optimizations) for lf in lfs]

    def collect_batches(self, lf: Any, *, optimizations: Any, **options: Any) -> Any:
        return POLARS.collect_batches(self._run(lf, optimizations).source(), optimizations=optimizations, **options)

    def collect_async(self, lf: Any, *, optimizations: Any, **options: Any) -> Any:
        return POLARS.collect_async(self._deferred(lf, optimizations), optimizations=optimizations, **options)

    def collect_all_async(self, lfs: Iterable[Any], *, optimizations: Any, **options: Any) -> Any:
        frames = [self._deferred(lf, optimizations) for lf in lfs]
        return POLARS.collect_all_async(frames, optimizations=optimizations, **options)

    def _deferred(self, lf: Any, optimizations: Any) -> Any:
        return pl.defer(partial(self.collect, lf, optimizations=optimizations), schema=lf.collect_schema)

    def _sink(self, method: str, lf: Any, target: Any, *, optimizations: Any, **options: Any) -> None:
        """Polars does the writing, so every format and option is its own."""
        source = self._run(lf, optimizations).source(partial(_is_same_file, target))
        getattr(POLARS, method)(source, target, optimizations=optimizations, **options)

    sink_batches = partialmethod(_sink, "sink_batches")
    sink_csv = partialmethod(_sink, "sink_csv")
    sink_ipc = partialmethod(_sink, "sink_ipc")
    sink_ndjson = partialmethod(_sink, "sink_ndjson")
    sink_parquet = partialmethod(_sink, "sink_parquet")


def _is_same_file(target: Any, path: str) -> bool:
    is_path = isinstance(target, (str, os.PathLike))
    return is_path and os.path.exists(target) and os.path.exists(path) and os.path.samefile(target, path)
