"""Answers that are files."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa
import pyarrow.dataset as ds

from bench.row import Sink


@dataclass(frozen=True)
class Written:
    """A file that is read back only to check it."""

    path: Path
    format: str

    def read(self) -> pa.Table:
        return ds.dataset(self.path, format=self.format).to_table()


@cache
def _folder() -> TemporaryDirectory[str]:
    return TemporaryDirectory(prefix="twinarrow-bench-")


def write(frame: Any, sink: Sink) -> Written:
    """Runs a lazy frame of twinarrow's or of Polars' into a new file."""
    path = Path(_folder().name, f"answer.{sink.format}")
    path.unlink(missing_ok=True)
    getattr(frame, f"sink_{sink.format}")(path, **sink.options)
    return Written(path, sink.format)
