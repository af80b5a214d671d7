"""Grouping in plain Python, as the reference for which rows belong together and in what order."""

import pyarrow as pa

import twinarrow as ta
from support.reference import plain


def rows_by_group(table, keys):
    """Each group's row numbers, in order of first appearance. All NaNs are one key, and so are both zeros."""
    groups = {}
    for row, key in enumerate(zip(*(_key_values(table[name]) for name in keys), strict=True)):
        groups.setdefault(key, []).append(row)
    return list(groups.values())


def values_by_group(table, keys, name):
    values = table[name].to_pylist()
    return [[values[row] for row in rows] for rows in rows_by_group(table, keys)]


def aggregate(table, keys, aggregations):
    """twinarrow's eager `group_by` over a pyarrow table, on the current device."""
    return ta.table(table).group_by(keys).aggregate(aggregations)


def _key_values(column):
    if pa.types.is_timestamp(column.type):
        column = plain(column).view(pa.int64())
    return ["NaN" if value != value else value for value in column.to_pylist()]
