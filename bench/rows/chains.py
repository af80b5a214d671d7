"""Several operations in a row: as one fused plan, as eager calls, and as eager calls in one batch."""

from dataclasses import replace
from typing import Any

import pyarrow.compute

from bench.columns import floats, keys, row_numbers
from bench.row import Row
from bench.rows.group_by import torch_sum_by_key

SALES = {"region": keys(5), "amount": floats(0, 500)}
field = pyarrow.compute.field


def _eager_forms(row: Row) -> list[Row]:
    eager = replace(row, name=f"{row.name}-eager", fused=False)
    return [eager, replace(eager, name=f"{row.name}-batched", batched=True)]


def _filter_sum_by_key(pc: Any, table: Any) -> Any:
    return table.filter(pc.equal(table["region"], 2)).group_by("k").aggregate([("amount", "sum")])


def _torch_filter_sum_by_key(torch: Any, region: Any, amount: Any, k: Any) -> Any:
    kept = (region == 2).nonzero().flatten()
    return torch_sum_by_key(torch, k[kept], amount[kept])


FILTER_SUM = Row(
    "filter-sum",
    SALES,
    fused=True,
    lazy=lambda pl, frame: frame.filter((pl.col("region") == 2) & (pl.col("amount") > 100)).select(
        pl.col("amount").sum()
    ),
    compute=lambda pc, region, amount: pc.sum(pc.filter(amount, pc.and_(pc.equal(region, 2), pc.greater(amount, 100)))),
    acero=lambda table: (
        table.filter((field("region") == 2) & (field("amount") > 100)).group_by([]).aggregate([("amount", "sum")])
    ),
    sql="select sum(amount) from t where region = 2 and amount > 100",
    torch=lambda torch, region, amount: torch.where((region == 2) & (amount > 100), amount, 0).sum(),
)

FILTER_GROUP_SUM = Row(
    "filter-group-sum",
    {**SALES, "k": keys(1000)},
    fused=True,
    lazy=lambda pl, frame: frame.filter(pl.col("region") == 2).group_by("k").agg(pl.col("amount").sum()),
    table=_filter_sum_by_key,
    acero=lambda table: table.filter(field("region") == 2).group_by("k").aggregate([("amount", "sum")]),
    sql="select k, sum(amount) from t where region = 2 group by k",
    torch=_torch_filter_sum_by_key,
    keys=1,
)

FILTER_TAKE = Row(
    "filter-take",
    {"amount": SALES["amount"], "i": row_numbers(0.25)},
    compute=lambda pc, amount, i: pc.take(pc.filter(amount, pc.greater(amount, 250)), i[: len(i) // 8]),
    lazy=lambda pl, frame: frame.select(
        pl.col("amount").filter(pl.col("amount") > 250).gather(pl.col("i").head(pl.len() // 8))
    ),
    torch=lambda torch, amount, i: amount[amount > 250][i[: len(i) // 8]],
)

ROWS = [
    FILTER_SUM,
    *_eager_forms(FILTER_SUM),
    FILTER_GROUP_SUM,
    *_eager_forms(FILTER_GROUP_SUM),
    *_eager_forms(FILTER_TAKE),
]
