"""Every benchmark row, by family. A family is one file with a list named `ROWS`."""

from bench.rows import chains, decimal, elementwise, group_by, latency, reductions, selection, sort, tpch

FAMILIES = {
    "reductions": reductions.ROWS,
    "elementwise": elementwise.ROWS,
    "selection": selection.ROWS,
    "sort": sort.ROWS,
    "group-by": group_by.ROWS,
    "decimal": decimal.ROWS,
    "chains": chains.ROWS,
    "tpch": tpch.ROWS,
    "latency": latency.ROWS,
}
