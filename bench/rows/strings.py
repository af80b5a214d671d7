"""Tests and transforms of strings: short ASCII names, then harder shapes."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow

from bench.columns import CUSTOMERS, Column, generate
from bench.rows.shapes import per_row


def _drawn_from(description: str, strings: list[str], shares: list[float] | None = None) -> Column:
    return Column(description, lambda random, size: pa.array(strings).take(random.choice(len(strings), size, p=shares)))


def _copy_of(column: Column) -> Column:
    return Column(f"a copy of {column.description}", lambda _, size: pa.concat_arrays([generate(column, size)]))


def _draw_spaced(random: np.random.Generator, size: int) -> pa.Array:
    return arrow.binary_join_element_wise("  ", CUSTOMERS.draw(random, size), "  ", "")


SPACED = Column("1000 customer names between spaces", _draw_spaced)
CITIES = ("Zürich", "Москва", "Αθήνα", "São Paulo", "東京")
SENTENCE = "The quick brown fox jumps over the lazy dog. "

SHAPES = {
    "": (CUSTOMERS, None),
    "-nulls": (CUSTOMERS.with_nulls(), None),
    "-non-ascii": (_drawn_from("1000 city addresses", [f"{CITIES[n % 5]} {n:03}" for n in range(1000)]), None),
    "-long": (_drawn_from("about 1 kB of text", [SENTENCE * count for count in range(18, 28)]), 200_000),
    "-uneven": (_drawn_from("0.1% of 9 kB among short ones", ["short row", SENTENCE * 200], [0.999, 0.001]), None),
}

LONG_SHAPES = {shape: SHAPES[shape] for shape in ["-long", "-uneven"]}
PADDED = {
    "-long": (_drawn_from("a word between 1 kB of spaces", [f"{'word':^{900 + 20 * n}}" for n in range(10)]), 200_000),
    "-uneven": (_drawn_from("0.1% with 9 kB of spaces", [" short row ", f"{'word':^9000}"], [0.999, 0.001]), None),
}

ROWS = [
    *(
        per_row(name + shape, {"s": column}, compute, expression, sql, max_size=max_size)
        for name, compute, expression, sql in [
            ("char-length", lambda pc, s: pc.utf8_length(s), lambda s: s.str.len_chars(), "length(s)"),
            ("upper", lambda pc, s: pc.utf8_upper(s), lambda s: s.str.to_uppercase(), "upper(s)"),
            ("slice", lambda pc, s: pc.utf8_slice_codeunits(s, 5, 10), lambda s: s.str.slice(5, 5), "s[6:10]"),
        ]
        for shape, (column, max_size) in SHAPES.items()
    ),
    # Both sides are equal, so each row is read to its end.
    *(
        per_row(name + shape, {"a": column, "b": _copy_of(column)}, compute, expression, sql, max_size=max_size)
        for name, compute, expression, sql in [
            ("strings-equal", lambda pc, a, b: pc.equal(a, b), lambda a, b: a == b, "a = b"),
            ("strings-less", lambda pc, a, b: pc.less(a, b), lambda a, b: a < b, "a < b"),
        ]
        for shape, (column, max_size) in LONG_SHAPES.items()
    ),
    *(
        per_row(
            "slice-far" + shape,
            {"s": column},
            lambda pc, s: pc.utf8_slice_codeunits(s, 800, 810),
            lambda s: s.str.slice(800, 10),
            "s[801:810]",
            max_size=max_size,
        )
        for shape, (column, max_size) in LONG_SHAPES.items()
    ),
    *(
        per_row(
            "trim" + shape,
            {"s": column},
            lambda pc, s: pc.utf8_trim_whitespace(s),
            lambda s: s.str.strip_chars(),
            "trim(s)",
            max_size=max_size,
        )
        for shape, (column, max_size) in PADDED.items()
    ),
    per_row("lower", {"s": CUSTOMERS}, lambda pc, s: pc.utf8_lower(s), lambda s: s.str.to_lowercase(), "lower(s)"),
    per_row("trim", {"s": SPACED}, lambda pc, s: pc.utf8_trim_whitespace(s), lambda s: s.str.strip_chars(), "trim(s)"),
    per_row(
        "pad-left",
        {"s": CUSTOMERS},
        lambda pc, s: pc.utf8_lpad(s, 20, "*"),
        lambda s: s.str.pad_start(20, "*"),
        "lpad(s, 20, '*')",
    ),
    per_row(
        "concat",
        {"a": CUSTOMERS, "b": CUSTOMERS.another()},
        lambda pc, a, b: pc.binary_join_element_wise(a, b, "-"),
        lambda a, b: a + "-" + b,
        "a || '-' || b",
    ),
    per_row("is-alpha", {"s": CUSTOMERS}, lambda pc, s: pc.utf8_is_alpha(s), lambda s: s.str.contains(r"^\pL+$")),
]
