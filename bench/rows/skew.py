"""Grouping by keys that are not uniform."""

from bench.row import Row

ROWS: list[Row] = []
