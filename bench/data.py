"""A row's input at a given size, before any library has loaded it."""

from dataclasses import dataclass, replace
from functools import lru_cache
from glob import glob
from pathlib import Path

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
    table: str = "lineitem"
    joined: tuple["Files", ...] = ()

    def read(self) -> pa.Table:
        return pq.read_table(self._paths, columns=list(self.columns))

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


Data = Generated | Files

# Neighbouring rows mostly share their input, so a short memory saves most loads without hoarding device memory.
keep_loaded = lru_cache(maxsize=4)


def data_for(row: Row, size: int, scale_factor: float, folder: Path | None) -> Data:
    if isinstance(row.inputs, Lineitem):
        tables = [(row.inputs.table, row.inputs.columns), *row.inputs.joined]
        first, *rest = (
            Files(table_files(table, scale_factor, folder), columns, row.inputs.from_parquet, table)
            for table, columns in tables
        )
        return replace(first, joined=tuple(rest))
    size = min(size, row.max_size or size) if row.inputs else 0
    right = Generated(tuple(row.right.columns.items()), max(1, int(size * row.right.share))) if row.right else None
    return Generated(tuple(row.inputs.items()), size, right)


def others(data: Data) -> list[Data]:
    """The tables of a row after its first."""
    if isinstance(data, Files):
        return list(data.joined)
    return [data.right] if data.right else []


def read_is_timed(data: Data) -> bool:
    return isinstance(data, Files) and data.read_is_timed
