"""The matrix: the rows and sizes that the speed targets are about. Its operations follow ArrowMetal's benchmark."""

from typing import NamedTuple

from bench.row import Row

_M = 10**6
_USUAL, _TEXT, _SINGLE = (10 * _M, 50 * _M), (_M, 10 * _M), (10 * _M,)
# Outside the matrix, these families stop at ten million rows too.
_OF_LONG_ROWS = ("strings", "search", "numerals", "nested", "h2o")

_GROUPED = """sum mean min max count sum-by-string sum-by-pair variance-float stddev-float min-float max-float
count-distinct-float first-float list-float"""
_OPERATIONS = [
    (
        "reductions",
        _USUAL,
        """sum mean min max min-max variance stddev count-distinct quantile mode product any all first last skew
        kurtosis tdigest""",
    ),
    (
        "element-wise",
        _USUAL,
        """add-scalar multiply-scalar add multiply divide-float square-float32 sqrt exp-float32 ln sin round abs negate
        add-checked bit-wise-and shift-left if-else coalesce fill-null fill-null-forward is-nan is-in index-in
        case-when hash64""",
    ),
    (
        "selection",
        _USUAL,
        "compare-scalar compare filter-30 filter-90 take drop-null slice-view replace-with-mask indices-nonzero",
    ),
    (
        "sort",
        _USUAL,
        """argsort-int argsort-float sort-float top-100 top-10000 rank-min rank-dense argsort-two-keys partition-nth
        unique value-counts dictionary-encode""",
    ),
    ("sort", _SINGLE, "argsort-string sort-string dictionary-encode-string"),
    *(("group-by", _USUAL, f"group-{name}-{groups}") for groups in ("1k", "100k", "10M") for name in _GROUPED.split()),
    (
        "temporal",
        _USUAL,
        """year month day floor-day add-duration days-between week strftime strptime assume-timezone local-timestamp
        is-dst""",
    ),
    ("window", _USUAL, "cumulative-sum cumulative-prod shift pairwise-diff rolling-sum rolling-mean"),
    ("decimal", _USUAL, "decimal-add decimal-multiply decimal-compare decimal-sum decimal-round"),
    ("nested", _SINGLE, "list-length list-flatten list-element struct-field"),
    (
        "chains",
        _USUAL,
        "filter-sum filter-sum-batched filter-group-sum filter-group-sum-batched filter-take-eager filter-take-batched",
    ),
    ("join", _USUAL, "join-small join-small-pairs join-small-left-pairs"),
    (
        "strings",
        _TEXT,
        """char-length upper lower contains starts-with like-prefix like-wildcard regex-literal regex replace split trim
        pad-left slice concat is-alpha print-int parse-int is-in-strings""",
    ),
]
LATENCY_SIZES = {"1k": 1000, "100k": 100_000, "1M": _M}


class Entry(NamedTuple):
    """One operation at one size."""

    family: str
    row: str
    size: int
    is_largest: bool


MATRIX = [
    *(
        Entry(family, name, size, size == sizes[-1])
        for family, sizes, names in _OPERATIONS
        for name in names.split()
        for size in sizes
    ),
    *(
        Entry("latency", f"small-{name}-{label}{form}", size, size == _M)
        for name in ("sum", "filter", "group-sum")
        for form in ("", "-batched")
        for label, size in LATENCY_SIZES.items()
    ),
]


def sizes_of(family: str, row: Row) -> list[int]:
    """A row's sizes in the matrix, ascending. Any other row has only a largest size."""
    listed = [entry.size for entry in MATRIX if entry.row == row.name]
    return listed or [row.max_size or (_SINGLE if family in _OF_LONG_ROWS else _USUAL)[-1]]
