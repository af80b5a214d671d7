"""Common shapes of row. Each writes every library's idiom from a short description."""

from collections.abc import Mapping
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import acero

from bench.columns import Column
from bench.row import Idiom, Row

# pyarrow's name for an aggregate, to Polars' and DuckDB's over a column `v`. Variance and deviation have ddof=1.
_AGGREGATES: dict[str, tuple[Idiom, str | None]] = {
    "sum": (lambda v: v.sum(), "sum(v)"),
    "mean": (lambda v: v.mean(), "avg(v)"),
    "min": (lambda v: v.min(), "min(v)"),
    "max": (lambda v: v.max(), "max(v)"),
    "count": (lambda v: v.count(), "count(v)"),
    "variance": (lambda v: v.var(), "var_samp(v)"),
    "stddev": (lambda v: v.std(), "stddev_samp(v)"),
    "count_distinct": (lambda v: v.drop_nulls().n_unique(), "count(distinct v)"),
    "any": (lambda v: v.any(), "bool_or(v)"),
    "all": (lambda v: v.all(), "bool_and(v)"),
    # DuckDB's product is a double, its moments are those of a sample, and its threads keep no order.
    "product": (lambda v: v.product(), None),
    "skew": (lambda v: v.skew(), None),
    "kurtosis": (lambda v: v.kurtosis(), "kurtosis_pop(v)"),
    "first": (lambda v: v.first(ignore_nulls=True), None),
    "last": (lambda v: v.last(ignore_nulls=True), None),
    "list": (lambda v: v, None),
}
# pyarrow refuses these on threads, or then gives them in another order.
_ORDERED = ("first", "last", "list")


def per_row(
    name: str, inputs: Mapping[str, Column], compute: Idiom, expression: Idiom, sql: str | None = None, **more: Any
) -> Row:
    """One value for each input row. `expression` takes a Polars column for each input, and `sql` is an expression."""

    def project(table: pa.Table) -> pa.Table:
        source = acero.Declaration("table_source", acero.TableSourceNodeOptions(table))
        options = acero.ProjectNodeOptions([compute(pc, *map(pc.field, inputs))])
        return acero.Declaration("project", options, [source]).to_table()

    return Row(
        name,
        inputs,
        compute=compute,
        lazy=lambda pl, frame: frame.select(expression(*map(pl.col, inputs))),
        acero=project,
        sql=sql and f"select {sql} from t",
        **more,
    )


def reduction(name: str, function: str, values: Column, **more: Any) -> Row:
    """The aggregate that pyarrow calls `function`, over a whole column."""
    method, sql = _AGGREGATES[function]
    options = _options(function)
    return Row(
        name,
        {"v": values},
        compute=(
            (lambda pc, v: getattr(pc, function)(v, ddof=1)) if options else (lambda pc, v: getattr(pc, function)(v))
        ),
        lazy=lambda pl, frame: frame.select(method(pl.col("v"))),
        acero=lambda table: table.group_by([], use_threads=function not in _ORDERED).aggregate(
            [("v", function, options)]
        ),
        sql=sql and f"select {sql} from t",
        **more,
    )


def grouped(name: str, function: str, values: Column, keys: Mapping[str, Column], **more: Any) -> Row:
    """The aggregate that pyarrow calls `function`, for each distinct value of `keys`."""
    method, sql = _AGGREGATES[function]
    names, options = list(keys), _options(function)
    aggregations = [("v", function, options) if options else ("v", function)]

    def aggregate(table: Any) -> Any:
        return table.group_by(names, use_threads=function not in _ORDERED).aggregate(aggregations)

    return Row(
        name,
        {**keys, "v": values},
        table=lambda pc, table: aggregate(table),
        lazy=lambda pl, frame: frame.group_by(names).agg(method(pl.col("v"))),
        acero=aggregate,
        sql=sql and f"select {', '.join(names)}, {sql} from t group by all",
        keys=len(names),
        # Polars sums a group of nulls to zero.
        approximate={"polars": 0.0} if function == "sum" and values.null_share else {},
        **more,
    )


def _options(function: str) -> Any:
    return pc.VarianceOptions(ddof=1) if function in ("variance", "stddev") else None
