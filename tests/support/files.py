"""Tables for the tests of file formats."""

from decimal import Decimal

import pyarrow as pa


def nested_table(rows=300):
    """A column `row` of row numbers, among nested, encoded and rarer columns that have nulls at every depth."""
    point = pa.struct([("x", pa.decimal128(9, 2)), ("tags", pa.list_(pa.string()))])
    makers = {
        "list": (pa.list_(pa.int32()), lambda n: [n, None, 3][: n % 4]),
        "lists": (pa.large_list(pa.list_(pa.string())), lambda n: [[str(n)], None, []][: n % 4]),
        "pair": (pa.list_(pa.float64(), 2), lambda n: [n / 2, None]),
        "struct": (point, lambda n: {"x": Decimal(n) / 4, "tags": None if n % 3 else ["a", None]}),
        "structs": (pa.list_(point), lambda n: [None, {"x": None, "tags": [str(n)]}][: n % 3]),
        "map": (pa.map_(pa.string(), pa.int64()), lambda n: [("a", n), ("b", None)][: n % 3]),
        "dictionary": (pa.dictionary(pa.int32(), pa.string()), lambda n: f"word {n // 20}"),
        "binary": (pa.binary(), lambda n: b"\xff" * (n % 20)),
        "fixed": (pa.binary(3), lambda n: n.to_bytes(3)),
        "wide": (pa.decimal256(50, 1), lambda n: Decimal(-n)),
        "time": (pa.time64("us"), lambda n: n),
        "duration": (pa.duration("ms"), lambda n: n),
        "null": (pa.null(), lambda n: None),
    }
    columns = {
        name: pa.array([None if n % 7 == 0 and name != "pair" else make(n) for n in range(rows)], dtype)
        for name, (dtype, make) in makers.items()
    }
    return pa.table({**columns, "row": range(rows)})
