"""The TPC-H queries that join, written from the specification with its validation parameters."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.tpch import plans
from twinarrow._tpch import QUERIES

_TABLES = {
    "l": "lineitem",
    "o": "orders",
    "ps": "partsupp",
    "p": "part",
    "c": "customer",
    "s": "supplier",
    "n": "nation",
    "r": "region",
}


@dataclass(frozen=True)
class JoinQuery:
    """One query, as a lazy plan and as SQL."""

    name: str
    sql: str

    @property
    def plan(self) -> Callable[[Any, Any], Any]:
        """Takes the `twinarrow` or `polars` module, and an object with that module's lazy frame of each table."""
        plan: Callable[[Any, Any], Any] = getattr(plans, self.name)
        return plan

    @property
    def columns(self) -> dict[str, tuple[str, ...]]:
        """The columns that it reads, by table. The largest table is first."""
        found = {table: re.findall(rf"\b{prefix}_[a-z]+\b", self.sql) for prefix, table in _TABLES.items()}
        return {table: tuple(sorted(set(names))) for table, names in found.items() if names}


_TEXT = Path(__file__).with_name("queries.sql").read_text()
JOIN_QUERIES = [JoinQuery(name, sql) for name, sql in re.findall(r"^-- (q\d+)\n(.*?);$", _TEXT, re.M | re.S)]


def columns_read(table: str) -> list[str]:
    """The columns of a table that any of the 22 queries reads."""
    alone = {name for query in QUERIES for name in query.columns if table == "lineitem"}
    return sorted(alone.union(*(query.columns.get(table, ()) for query in JOIN_QUERIES)))
