"""TPC-H on tables already loaded, and from Parquet. Its size is set by `--scale-factor`."""

from dataclasses import replace
from datetime import date
from decimal import Decimal
from types import SimpleNamespace
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import acero

from bench.row import Idiom, Lineitem, Row
from bench.tpch import JOIN_QUERIES, JoinQuery
from twinarrow._tpch import Q1, Q6, Query

col = pc.field


def _acero(
    table: pa.Table,
    where: pc.Expression,
    keys: list[str],
    aggregates: dict[str, tuple[pc.Expression, str]],
) -> pa.Table:
    """Filter, project and aggregate as one Acero plan."""
    projected = {key: col(key).cast(pa.string()) for key in keys}
    projected |= {name: argument for name, (argument, _) in aggregates.items()}
    prefix = "hash_" if keys else ""
    calls = [(name, prefix + function, None, name) for name, (_, function) in aggregates.items()]
    # Acero cannot filter string views, so the keys become plain strings first.
    plain = [projected[name] if name in keys else col(name) for name in table.column_names]
    return acero.Declaration.from_sequence(
        [
            acero.Declaration("table_source", acero.TableSourceNodeOptions(table)),
            acero.Declaration("project", acero.ProjectNodeOptions(plain, table.column_names)),
            acero.Declaration("filter", acero.FilterNodeOptions(where)),
            acero.Declaration("project", acero.ProjectNodeOptions(list(projected.values()), list(projected))),
            acero.Declaration("aggregate", acero.AggregateNodeOptions(calls, keys)),
        ]
    ).to_table()


def _acero_q1(table: pa.Table) -> pa.Table:
    one = pc.scalar(Decimal(1))
    discounted = col("l_extendedprice") * (one - col("l_discount"))
    charge = discounted.cast(pa.decimal128(21, 4)) * (one + col("l_tax"))  # Narrowed, or the product passes 38 digits.
    keys = ["l_returnflag", "l_linestatus"]
    aggregates = {
        "sum_qty": (col("l_quantity"), "sum"),
        "sum_base_price": (col("l_extendedprice"), "sum"),
        "sum_disc_price": (discounted, "sum"),
        "sum_charge": (charge, "sum"),
        "avg_qty": (col("l_quantity"), "mean"),
        "avg_price": (col("l_extendedprice"), "mean"),
        "avg_disc": (col("l_discount"), "mean"),
        "count_order": (col("l_shipdate"), "count"),
    }
    where = col("l_shipdate") <= date(1998, 9, 2)
    return _acero(table, where, keys, aggregates).sort_by([(key, "ascending") for key in keys])


def _acero_q6(table: pa.Table) -> pa.Table:
    where = (
        (col("l_shipdate") >= date(1994, 1, 1))
        & (col("l_shipdate") < date(1995, 1, 1))
        & (col("l_discount") >= Decimal("0.05"))
        & (col("l_discount") <= Decimal("0.07"))
        & (col("l_quantity") < Decimal(24))
    )
    return _acero(table, where, [], {"revenue": (col("l_extendedprice") * col("l_discount"), "sum")})


def _row(query: Query, in_acero: Idiom) -> Row:
    return Row(
        query.name,
        Lineitem(query.columns),
        fused=True,
        lazy=query.plan,
        sql=query.sql,
        acero=in_acero,
        # Polars rounds each decimal product to two places, and leaves means as doubles.
        # Half a cent is a tenth of the mean discount.
        approximate={"polars": 0.1},
    )


def _join_row(query: JoinQuery) -> Row:
    columns = query.columns

    def lazy(library: Any, *frames: Any) -> Any:
        return query.plan(library, SimpleNamespace(**dict(zip(columns, frames, strict=True))))

    (table, own), *joined = columns.items()
    inputs = Lineitem(own, table=table, joined=tuple(joined))
    return Row(query.name, inputs, fused=True, lazy=lazy, sql=query.sql, approximate={"polars": 1e-4})


def _from_parquet(row: Row) -> Row:
    assert isinstance(row.inputs, Lineitem)
    return replace(row, name=f"{row.name}-parquet", inputs=replace(row.inputs, from_parquet=True))


ROWS = sorted(
    [_row(Q1, _acero_q1), _row(Q6, _acero_q6), *map(_join_row, JOIN_QUERIES)], key=lambda row: int(row.name[1:])
)
FROM_PARQUET = [_from_parquet(row) for row in ROWS]
