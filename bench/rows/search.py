"""Searching strings by plain text, LIKE and regex."""

from bench.columns import CUSTOMERS
from bench.rows.shapes import per_row
from bench.rows.strings import LONG_SHAPES, SHAPES

# Each has matches in short rows and none in long ones, which must therefore be read to the end.
WORD = "north"
REGEX = "_[0-9]{2}3_(?:north|west)"
GROUPS = r"_(?P<number>\d+)_(?P<region>[a-z]+)"
FIRST_AND_REST = r"(?P<first>[A-Za-z]+) (?P<rest>.+)"
NAMES = {"s": CUSTOMERS}

ROWS = [
    *(
        per_row(name + shape, {"s": column}, compute, expression, sql, max_size=max_size)
        for name, compute, expression, sql in [
            (
                "contains",
                lambda pc, s: pc.match_substring(s, WORD),
                lambda s: s.str.contains(WORD, literal=True),
                f"contains(s, '{WORD}')",
            ),
            (
                "regex",
                lambda pc, s: pc.match_substring_regex(s, REGEX),
                lambda s: s.str.contains(REGEX),
                f"regexp_matches(s, '{REGEX}')",
            ),
        ]
        for shape, (column, max_size) in SHAPES.items()
    ),
    per_row(
        "starts-with",
        NAMES,
        lambda pc, s: pc.starts_with(s, "cust_1"),
        lambda s: s.str.starts_with("cust_1"),
        "starts_with(s, 'cust_1')",
    ),
    per_row(
        "like-prefix",
        NAMES,
        lambda pc, s: pc.match_like(s, "cust%"),
        lambda s: s.str.starts_with("cust"),
        "s like 'cust%'",
    ),
    per_row(
        "like-wildcard",
        NAMES,
        lambda pc, s: pc.match_like(s, "cust_1%"),
        lambda s: s.str.contains("(?s)^cust.1"),
        "s like 'cust_1%'",
    ),
    per_row(
        "like-sequence",
        NAMES,
        lambda pc, s: pc.match_like(s, "%12%north%"),
        lambda s: s.str.contains("(?s)12.*north"),
        "s like '%12%north%'",
    ),
    per_row(
        "regex-literal",
        NAMES,
        lambda pc, s: pc.match_substring_regex(s, WORD),
        lambda s: s.str.contains(WORD),
        f"regexp_matches(s, '{WORD}')",
    ),
    *(
        per_row(name + shape, {"s": SHAPES[shape][0]}, compute, expression, sql)
        for name, compute, expression, sql in [
            (
                "regex-count",
                lambda pc, s: pc.count_substring_regex(s, "[a-z]+"),
                lambda s: s.str.count_matches("[a-z]+"),
                None,
            ),
            (
                "replace",
                lambda pc, s: pc.replace_substring(s, "cust", "cx"),
                lambda s: s.str.replace_all("cust", "cx", literal=True),
                "replace(s, 'cust', 'cx')",
            ),
            ("split", lambda pc, s: pc.split_pattern(s, "_"), lambda s: s.str.split("_"), "string_split(s, '_')"),
        ]
        for shape in ["", "-uneven"]
    ),
    *(
        per_row(name + shape, {"s": column}, compute, expression, max_size=max_size)
        for name, compute, expression in [
            (
                "replace-first",
                lambda pc, s: pc.replace_substring(s, "o", "00", max_replacements=1),
                lambda s: s.str.replace("o", "00", literal=True),
            ),
            (
                "regex-extract",
                lambda pc, s: pc.extract_regex(s, FIRST_AND_REST),
                lambda s: s.str.extract_groups(FIRST_AND_REST),
            ),
        ]
        for shape, (column, max_size) in LONG_SHAPES.items()
    ),
    # Polars has no list of pieces with a limit, and no row has this separator.
    *(
        per_row(
            "split-first" + shape,
            {"s": column},
            lambda pc, s: pc.split_pattern(s, "_", max_splits=1),
            lambda s: s.str.split("_"),
            max_size=max_size,
        )
        for shape, (column, max_size) in LONG_SHAPES.items()
    ),
    per_row(
        "regex-replace",
        NAMES,
        lambda pc, s: pc.replace_substring_regex(s, GROUPS, r"\2\1"),
        lambda s: s.str.replace_all(GROUPS, "${2}${1}"),
        rf"regexp_replace(s, '{GROUPS}', '\2\1', 'g')",
    ),
    per_row("regex-extract", NAMES, lambda pc, s: pc.extract_regex(s, GROUPS), lambda s: s.str.extract_groups(GROUPS)),
]
