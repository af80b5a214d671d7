"""What a benchmark row declares."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from bench.columns import Column

Idiom = Callable[..., Any]


@dataclass(frozen=True)
class Lineitem:
    """Columns of TPC-H's `lineitem`. They are loaded before timing starts, unless `from_parquet`."""

    columns: tuple[str, ...]
    from_parquet: bool = False
    table: str = "lineitem"
    """Another of TPC-H's tables to read in its place."""
    joined: tuple[tuple[str, tuple[str, ...]], ...] = ()
    """More tables and their columns, which `lazy` gets in turn. They are loaded or scanned as the first is."""


@dataclass(frozen=True)
class Right:
    """A second table, with `share` as many rows as the first. `lazy` and `acero` get it last, and SQL calls it `u`."""

    columns: Mapping[str, Column]
    share: float


@dataclass(frozen=True)
class Sink:
    """A file format, and the options of its `sink_` method, which twinarrow and Polars spell alike."""

    format: str
    options: Mapping[str, Any]


@dataclass(frozen=True)
class Row:
    """One operation: its input, and each library's way to say it. A library with no idiom sits the row out."""

    name: str
    inputs: Mapping[str, Column] | Lineitem
    _: KW_ONLY

    compute: Idiom | None = None
    """`(pc, *columns)`, where `pc` is `twinarrow.compute` or `pyarrow.compute`."""
    table: Idiom | None = None
    """`(pc, table)`, where both are twinarrow's or both pyarrow's."""
    lazy: Idiom | None = None
    """`(library, frame)` to a lazy frame, where the library is `polars`, or `twinarrow` if the row is `fused`."""
    acero: Idiom | None = None
    """`(table)`, for pyarrow alone, which then skips `table`."""
    sql: str | None = None
    """For DuckDB, over a table named `t` (or `lineitem`)."""
    torch: Idiom | None = None
    """`(torch, *tensors)`. Tensors have no nulls, so the inputs must have none."""
    cupy: Idiom | None = None
    """`(cupy, *arrays)`, likewise."""
    cub: Idiom | None = None
    """`(bench.cub, *arrays)`, likewise."""
    script: str | None = None
    """Python for a fresh interpreter, with `{library}` standing for `twinarrow` or `pyarrow`."""

    right: Right | None = None
    """The other side of a join."""
    saved_as: str | None = None
    """`csv` or `ndjson`: the inputs are saved in this format, and each run of `lazy` starts by scanning the file."""
    sink: Sink | None = None
    """`lazy` is written to a file, in place of being collected."""
    fused: bool = False
    """twinarrow runs `lazy`, in place of `compute` or `table`."""
    is_polars_only: bool = False
    """`lazy` is in Polars' own spelling, so twinarrow runs it only as Polars' engine."""
    batched: bool = False
    """twinarrow runs inside `ta.batch()`."""
    max_size: int | None = None
    """Caps `--size` for this row."""
    keys: int = 0
    """The answer's rows come in any order, and this many leading columns identify them."""
    is_bag: bool = False
    """The answer's rows come in any order, may repeat, and hold only integers."""
    approximate: Mapping[str, float] = field(default_factory=dict)
    """Peers whose meaning differs from Arrow's, each with its relative error. For them a null equals zero.

    With an infinite error, only the answer's shape is checked.
    """
    reads_input: bool = True
    """False for views and early exits, where neither a share of bandwidth nor a speed-up would mean anything."""
