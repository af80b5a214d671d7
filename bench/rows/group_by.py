"""Grouped aggregates. A name ends with the number of possible groups."""

from typing import Any

from bench.columns import FLOATS, NULLABLE_FLOATS, NULLABLE_INTS, hex_keys, keys
from bench.row import Row
from bench.rows.shapes import grouped


def torch_sum_by_key(torch: Any, k: Any, v: Any) -> Any:
    # Told nothing of the keys, as no other contender is: bincount finds their range.
    present = torch.bincount(k).nonzero().flatten()
    return present.int(), torch.bincount(k, weights=v)[present]


def _rows(label: str, groups: int, groups_per_key: int) -> list[Row]:
    by_int = {"k": keys(groups)}
    by_pair = {"k": keys(groups_per_key), "l": keys(groups_per_key).another()}
    return [
        grouped(f"group-sum-float-{label}", "sum", FLOATS, by_int, torch=torch_sum_by_key),
        *(
            grouped(f"group-{function}-{label}", function, NULLABLE_INTS, by_int)
            for function in ("sum", "mean", "min", "max", "count")
        ),
        *(
            grouped(f"group-{function}-float-{label}", function, NULLABLE_FLOATS, by_int)
            for function in ("variance", "stddev", "min", "max", "first", "list")
        ),
        grouped(f"group-count-distinct-float-{label}", "count_distinct", NULLABLE_FLOATS, by_int),
        grouped(f"group-sum-by-string-{label}", "sum", NULLABLE_INTS, {"k": hex_keys(groups)}),
        grouped(f"group-sum-by-pair-{label}", "sum", NULLABLE_INTS, by_pair),
    ]


ROWS = [*_rows("1k", 1000, 32), *_rows("100k", 100_000, 317), *_rows("10M", 10_000_000, 3163)]
