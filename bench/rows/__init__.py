"""Every benchmark row, by family. A family is one file with a list named `ROWS`."""

from bench.rows import (
    chains,
    conditional,
    decimal,
    elementwise,
    group_by,
    latency,
    maths,
    nested,
    numerals,
    reductions,
    search,
    selection,
    sort,
    strings,
    temporal,
    tpch,
)

FAMILIES = {
    "reductions": reductions.ROWS,
    "elementwise": elementwise.ROWS,
    "maths": maths.ROWS,
    "conditional": conditional.ROWS,
    "numerals": numerals.ROWS,
    "selection": selection.ROWS,
    "sort": sort.ROWS,
    "group-by": group_by.ROWS,
    "decimal": decimal.ROWS,
    "strings": strings.ROWS,
    "temporal": temporal.ROWS,
    "search": search.ROWS,
    "nested": nested.ROWS,
    "chains": chains.ROWS,
    "tpch": tpch.ROWS,
    "latency": latency.ROWS,
}
