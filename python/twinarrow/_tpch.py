"""TPC-H's tables and the two queries that read only `lineitem`, for the demo, the tests and the benchmarks."""

import math
import os
import shutil
import subprocess
import sysconfig
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Query:
    """One query, as a lazy plan and as SQL."""

    name: str
    title: str
    columns: tuple[str, ...]
    plan: Callable[[Any, Any], Any]
    """Takes the `twinarrow` or `polars` module and that module's lazy frame of `lineitem`."""
    sql: str
    """DuckDB's dialect, over a table named `lineitem`."""


def _pricing_summary(library: Any, lineitem: Any) -> Any:
    col = library.col
    discounted = col("l_extendedprice") * (1 - col("l_discount"))
    return (
        lineitem.filter(col("l_shipdate") <= date(1998, 9, 2))
        .group_by("l_returnflag", "l_linestatus")
        .agg(
            sum_qty=col("l_quantity").sum(),
            sum_base_price=col("l_extendedprice").sum(),
            sum_disc_price=discounted.sum(),
            sum_charge=(discounted * (1 + col("l_tax"))).sum(),
            avg_qty=col("l_quantity").mean(),
            avg_price=col("l_extendedprice").mean(),
            avg_disc=col("l_discount").mean(),
            count_order=library.len(),
        )
        .sort(["l_returnflag", "l_linestatus"])
    )


def _revenue_change(library: Any, lineitem: Any) -> Any:
    col = library.col
    return lineitem.filter(
        (col("l_shipdate") >= date(1994, 1, 1))
        & (col("l_shipdate") < date(1995, 1, 1))
        & (col("l_discount") >= Decimal("0.05"))
        & (col("l_discount") <= Decimal("0.07"))
        & (col("l_quantity") < 24)
    ).select(revenue=(col("l_extendedprice") * col("l_discount")).sum())


def _mean_in_cents(column: str) -> str:
    """The mean of a non-negative column, rounded half up to two places. DuckDB's own `avg` is a double."""
    return f"(((sum({column}) * 200)::hugeint + count(*)) // (2 * count(*)))::decimal(13, 0) * 0.01"


Q1 = Query(
    name="q1",
    title="pricing summary",
    columns=("l_quantity", "l_extendedprice", "l_discount", "l_tax", "l_returnflag", "l_linestatus", "l_shipdate"),
    plan=_pricing_summary,
    sql=f"""
        select l_returnflag, l_linestatus,
               sum(l_quantity) as sum_qty,
               sum(l_extendedprice) as sum_base_price,
               sum(l_extendedprice * (1 - l_discount)) as sum_disc_price,
               sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)) as sum_charge,
               {_mean_in_cents("l_quantity")} as avg_qty,
               {_mean_in_cents("l_extendedprice")} as avg_price,
               {_mean_in_cents("l_discount")} as avg_disc,
               count(*) as count_order
        from lineitem
        where l_shipdate <= date '1998-09-02'
        group by l_returnflag, l_linestatus
        order by l_returnflag, l_linestatus
    """,
)

Q6 = Query(
    name="q6",
    title="forecast revenue change",
    columns=("l_quantity", "l_extendedprice", "l_discount", "l_shipdate"),
    plan=_revenue_change,
    sql="""
        select sum(l_extendedprice * l_discount) as revenue
        from lineitem
        where l_shipdate >= date '1994-01-01' and l_shipdate < date '1995-01-01'
          and l_discount between 0.05 and 0.07 and l_quantity < 24
    """,
)

QUERIES = (Q1, Q6)

_SMALLER_TABLES = ["customer", "nation", "orders", "part", "partsupp", "region", "supplier"]


def find_generator() -> str | None:
    """The path of `tpchgen-cli`, which pip puts beside the interpreter even where that folder is not on PATH."""
    return shutil.which("tpchgen-cli", path=sysconfig.get_path("scripts")) or shutil.which("tpchgen-cli")


def lineitem_files(scale_factor: float, folder: Path | None = None) -> str:
    """See `table_files`."""
    return table_files("lineitem", scale_factor, folder)


def table_files(table: str, scale_factor: float, folder: Path | None = None) -> str:
    """A glob of a table's Parquet files, generated on first use under `folder` (default: the user's cache)."""
    if folder is None:
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "twinarrow" / "tpch"
    if not _place(table, scale_factor, folder).is_dir():
        # The generator takes seconds to start, so the smaller tables come together.
        _generate([table] if table == "lineitem" else _SMALLER_TABLES, scale_factor, folder)
    return str(_place(table, scale_factor, folder) / "*.parquet")


def _place(table: str, scale_factor: float, folder: Path) -> Path:
    return folder / f"{table}-sf{scale_factor:g}"


def _generate(tables: list[str], scale_factor: float, folder: Path) -> None:
    generator = find_generator()
    if generator is None:
        raise FileNotFoundError("generating TPC-H data needs tpchgen-cli: pip install tpchgen-cli")
    folder.mkdir(parents=True, exist_ok=True)
    # Renamed into place when complete, so an interrupted run leaves nothing that passes for a whole table.
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        options = [f"--scale-factor={scale_factor}", f"--parts={max(2, math.ceil(scale_factor))}", "--quiet"]
        options += [f"--tables={','.join(tables)}", f"--output-dir={scratch}"]
        subprocess.run([generator, "parquet", *options], check=True)
        for table in tables:
            destination = _place(table, scale_factor, folder)
            try:
                Path(scratch, table).rename(destination)
            except OSError:
                if not destination.is_dir():  # Otherwise another process generated the same files first.
                    raise
