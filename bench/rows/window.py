"""Cumulative and rolling functions."""

from bench.row import Row

ROWS: list[Row] = []
