"""The cost of starting up. Each run is a new process."""

from bench.row import Row

_QUERY = """
import {library} as library
rows = range(100_000)
library.table(dict(k=[row % 1000 for row in rows], v=list(rows))).group_by("k").aggregate([("v", "sum")])
"""
_EMPTY_CACHE = """
import os, tempfile
folder = tempfile.TemporaryDirectory()
os.environ["TWINARROW_CACHE_DIR"] = folder.name
"""

ROWS = [
    Row("import", {}, script="import {library}"),
    Row("first-query", {}, script=_QUERY),
    Row("first-query-empty-cache", {}, script=_EMPTY_CACHE + _QUERY),
]
