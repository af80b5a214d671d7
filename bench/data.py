"""A row's input at a given size, before any library has loaded it."""

import csv
import io
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from glob import glob
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from bench.columns import Column, generate
from bench.row import Lineitem, Row
from twinarrow._tpch import table_files


@dataclass(frozen=True)
class Generated:
    """Columns made in memory."""

    columns: tuple[tuple[str, Column], ...]
    size: int
    right: "Generated | None" = None
    saved_as: str | None = None

    def read(self) -> pa.Table:
        return pa.table({name: generate(column, self.size) for name, column in self.columns})

    @property
    def nbytes(self) -> int:
        return int(self.read().nbytes) + sum(other.nbytes for other in others(self))


@dataclass(frozen=True)
class Files:
    """Columns of Parquet files, which each library reads with its own reader."""

    pattern: str
    columns: tuple[str, ...]
    read_is_timed: bool
    scale_factor: float
    table: str = "lineitem"
    joined: tuple["Files", ...] = ()

    def read(self) -> pa.Table:
        return pa.table({name: _read_column(self.pattern, name) for name in self.columns})

    @property
    def size(self) -> int:
        return sum(pq.read_metadata(path).num_rows for path in self._paths)

    @property
    def nbytes(self) -> int:
        """The columns' size as Arrow arrays, scaled up from the first rows to save reading them all."""
        sample = next(pq.ParquetFile(self._paths[0]).iter_batches(columns=list(self.columns)))
        return int(sample.nbytes * self.size // sample.num_rows) + sum(other.nbytes for other in self.joined)

    @property
    def _paths(self) -> list[str]:
        return sorted(glob(self.pattern))


@cache
def _read_column(pattern: str, name: str) -> pa.ChunkedArray:
    return pq.read_table(sorted(glob(pattern)), columns=[name])[name]


Data = Generated | Files

# Neighbouring rows mostly share their input, so a short memory saves most loads without hoarding device memory.
keep_loaded = lru_cache(maxsize=4)


def data_for(row: Row, size: int, scale_factor: float, folder: Path | None) -> Data:
    if isinstance(row.inputs, Lineitem):
        tables = [(row.inputs.table, row.inputs.columns), *row.inputs.joined]
        first, *rest = (
            Files(table_files(table, scale_factor, folder), columns, row.inputs.from_parquet, scale_factor, table)
            for table, columns in tables
        )
        return replace(first, joined=tuple(rest))
    return generated(row, capped(row, size))


def capped(row: Row, size: int) -> int:
    return min(size, row.max_size or size) if row.inputs else 0


def generated(row: Row, size: int) -> Generated:
    assert not isinstance(row.inputs, Lineitem)
    right = Generated(tuple(row.right.columns.items()), max(1, int(size * row.right.share))) if row.right else None
    return Generated(tuple(row.inputs.items()), size, right, row.saved_as)


def others(data: Data) -> list[Data]:
    """The tables of a row after its first."""
    if isinstance(data, Files):
        return list(data.joined)
    return [data.right] if data.right else []


def read_is_timed(data: Data) -> bool:
    return data.read_is_timed if isinstance(data, Files) else data.saved_as is not None


def scanner(library: Any, data: Data) -> Callable[[], Any]:
    """What starts a lazy frame of twinarrow's or of Polars', where reading is timed."""
    if isinstance(data, Files):
        return partial(library.scan_parquet, data.pattern)
    return partial(getattr(library, f"scan_{data.saved_as}"), _saved(data).name)


@keep_loaded
def _saved(data: Generated) -> IO[bytes]:
    """A file that lasts as long as it is remembered."""
    file = NamedTemporaryFile(prefix="twinarrow-bench-", suffix=f".{data.saved_as}")  # noqa: SIM115
    for batch in data.read().to_batches(max_chunksize=1 << 16):
        if data.saved_as == "ndjson":
            file.writelines(
                json.dumps(row, separators=(",", ":"), default=str).encode() + b"\n" for row in batch.to_pylist()
            )
        else:
            file.write(_as_csv(batch, has_header=file.tell() == 0))
    file.flush()
    return file


def _as_csv(batch: pa.RecordBatch, has_header: bool) -> bytes:
    """With quotes only where they are needed, which pyarrow's writer cannot do."""
    text = io.StringIO()
    header = [batch.column_names] if has_header else []
    csv.writer(text, lineterminator="\n").writerows([*header, *zip(*batch.to_pydict().values(), strict=True)])
    return text.getvalue().encode()
