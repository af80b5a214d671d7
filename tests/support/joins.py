"""Joins by nested loops and dictionaries, which give the rows in the order that twinarrow promises."""

import math
from collections import defaultdict

import numpy as np
import pyarrow as pa

import twinarrow as ta

KINDS = ["inner", "left", "right", "full", "semi", "anti"]


def sides(left, right):
    """Two tables of the given columns, with their row numbers as `l` and `r`."""
    left, right = pa.table(left), pa.table(right)
    return left.append_column("l", [np.arange(len(left))]), right.append_column("r", [np.arange(len(right))])


def lazy(table):
    return ta.table(table).lazy()


def row_numbers(table):
    """The rows of a joined table as tuples of `l` and, if it has one, `r`."""
    return list(zip(*(table[name].to_pylist() for name in "lr" if name in table.column_names), strict=True))


def keys_of(table, names, nulls_match=False):
    """A hashable key for each row, or None if it matches nothing."""
    rows = zip(*(table[name].to_pylist() for name in names), strict=True) if names else [()] * len(table)
    return [_hashable(row) if nulls_match or None not in row else None for row in rows]


def _hashable(value):
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return tuple(map(_hashable, value))
    return "NaN" if isinstance(value, float) and math.isnan(value) else value


def rows_by_key(keys):
    rows = defaultdict(list)
    for row, key in enumerate(keys):
        if key is not None:
            rows[key].append(row)
    return rows


def expected_rows(left, right, on, how, nulls_match=False, passes=lambda left_row, right_row: True):
    """What `row_numbers` should give."""
    candidates = rows_by_key(keys_of(right, on, nulls_match))
    matches = [
        [other for other in candidates[key] if passes(row, other)]
        for row, key in enumerate(keys_of(left, on, nulls_match))
    ]
    if how in ("semi", "anti"):
        return [(row,) for row, found in enumerate(matches) if bool(found) == (how == "semi")]
    stand_in = [None] if how in ("left", "full") else []
    pairs = [(row, other) for row, found in enumerate(matches) for other in found or stand_in]
    if how in ("right", "full"):
        matched = {other for _, other in pairs}
        pairs += [(None, other) for other in range(len(right)) if other not in matched]
    return pairs
