"""Filters that skip partitions, row groups and pages give what reading every row gives."""

import datetime
import operator
import re
import struct

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import twinarrow as ta
from support.compare import assert_same
from support.files import nested_table
from support.generate import ALL_TYPES, column

X = ta.col("x")
NAN = float("nan")
COMPARISONS = [operator.lt, operator.le, operator.eq, operator.ne, operator.ge, operator.gt]
PAGES = {"write_page_index": True, "data_page_size": 1, "write_batch_size": 10}


def scan(folder, table, **options):
    pq.write_table(table, folder / "t.parquet", **options)
    return ta.scan_parquet(folder / "t.parquet")


def left(query):
    """The parts and the rows that it will decode, or None if it uses no statistics."""
    found = re.search(r"leave (\d+) of \d+ parts, (\d+) rows", query.explain())
    return found and (int(found[1]), int(found[2]))


def assert_filters_alike(frame, predicate):
    expected = frame.collect().lazy().filter(predicate).collect()
    assert_same(pa.table(frame.filter(predicate).collect()), pa.table(expected), str(predicate))


@pytest.mark.parametrize("dtype", ALL_TYPES, ids=str)
def test_every_comparison_of_every_type(rng, tmp_path, dtype):
    values = column(rng, pa.string() if dtype == pa.string_view() else dtype, 200)
    values = values.take(pc.sort_indices(values)).cast(dtype)
    frame = scan(tmp_path, pa.table({"x": values, "row": range(200)}), row_group_size=50, **PAGES)
    for row in [0, 49, 50, 99, 125, 199]:
        constant = ta.lit(values[row])
        for compare in COMPARISONS:
            for predicate in [compare(X, constant), ~compare(constant, X)]:
                assert_filters_alike(frame, predicate)
    assert left(frame.filter(ta.lit(values[0]) > X))[1] <= 50
    # pyarrow writes no page index for a row group that has a page of NaN.
    has_pages = pq.read_metadata(tmp_path / "t.parquet").row_group(3).column(0).has_column_index
    assert left(frame.filter(X.is_null()))[1] <= values.null_count + (10 if has_pages else 50)


def test_random_predicates_over_columns_with_pages_of_their_own(rng, tmp_path):
    rows = 600
    table = pa.table(
        {
            "a": pa.array([None if n % 100 > 80 else n // 3 for n in range(rows)], pa.int16()),
            "b": [NAN if n % 97 == 0 else (n % 200) / 2 for n in range(rows)],
            "c": [f"{n // 40:03}" * 10 for n in range(rows)],
        }
    )
    frame = scan(tmp_path, table, row_group_size=250, use_dictionary=False, **{**PAGES, "data_page_size": 200})

    def predicate(depth):
        if depth:
            combined = rng.choice([operator.and_, operator.or_])(predicate(depth - 1), predicate(rng.integers(depth)))
            return ~combined if rng.random() < 0.3 else combined
        name = str(rng.choice(table.column_names))
        value, others = ta.col(name), table[name].take(rng.integers(rows, size=2)).combine_chunks()
        terms = [value.is_null(), value.is_not_null(), value.is_in(others)]
        return [*terms, *(compare(value, others[0]) for compare in COMPARISONS)][rng.integers(9)]

    for _ in range(150):
        assert_filters_alike(frame, predicate(rng.integers(4)))


@pytest.mark.parametrize(
    ("predicate", "expected"),
    [
        (X < 50, (1, 50)),
        (X == 555, (1, 10)),
        (X.is_between(95, 104), (2, 20)),
        ((X < 10) | (X >= 990), (2, 20)),
        (~(X >= 10), (1, 10)),
        (X.is_in([5, 905]), (2, 20)),
        ((X < 10) & (X + 0.5 > 3).is_null(), None),
        (X > 10**6, (0, 0)),
        (X.is_null(), (0, 0)),
    ],
    ids=str,
)
def test_explain_shows_what_is_left(tmp_path, predicate, expected):
    frame = scan(tmp_path, pa.table({"x": range(1000)}), row_group_size=100, **PAGES)
    assert left(frame.filter(predicate)) == expected
    assert_filters_alike(frame, predicate)
    totals = [source.filter(predicate).select(X.sum(), ta.len()) for source in (frame, frame.collect().lazy())]
    assert totals[0].collect().to_pydict() == totals[1].collect().to_pydict()


def test_pages_of_nested_columns_are_skipped_with_their_rows(tmp_path):
    table = nested_table()
    frame = scan(tmp_path, table, row_group_size=200, **PAGES)
    query = frame.filter(ta.col("row").is_between(35, 44) | (ta.col("row") == 170))
    assert left(query) == (1, 30)
    assert pa.table(query.collect()).to_pylist() == table.take([*range(35, 45), 170]).to_pylist()


def test_what_is_skipped_is_not_decoded(run, tmp_path):
    scan(tmp_path, pa.table({"x": range(1000)}), row_group_size=500, use_dictionary=False, **PAGES)
    path = tmp_path / "t.parquet"
    first, second = (pq.read_metadata(path).row_group(group).column(0) for group in range(2))
    start, end = second.data_page_offset - 500, second.data_page_offset + second.total_compressed_size
    assert start > first.data_page_offset + 500
    with open(path, "r+b") as file:
        file.seek(start)
        file.write(b"\xff" * (end - start))
    query = ta.scan_parquet(path).with_columns(y=X * 2).filter(X < 3)
    assert run(query.collect).to_pydict() == {"x": [0, 1, 2], "y": [0, 2, 4]}
    with pytest.raises(OSError, match=r"t\.parquet"):
        query.collect(optimized=False)


@pytest.mark.parametrize("constant", [1.0, 0.0, -0.0, NAN, 5.0])
def test_nan_and_signed_zeros(tmp_path, constant):
    frame = scan(tmp_path, pa.table({"x": [1.0, NAN, NAN, NAN, -0.0, -0.0, 0.0, 0.0, None, NAN]}), row_group_size=2)
    for compare in COMPARISONS:
        assert_filters_alike(frame, compare(X, constant))
        assert_filters_alike(frame, ~compare(X, constant))
    assert_filters_alike(frame, X.is_in([constant]))
    assert_filters_alike(frame, X.is_null(nan_is_null=True))


def test_an_integer_is_not_less_than_nan(tmp_path):
    frame = scan(tmp_path, pa.table({"x": pa.array([1, 2], pa.int8())}))
    assert frame.filter(~(X < NAN)).collect().to_pydict() == {"x": [1, 2]}


def test_a_bound_that_is_nan_is_not_used(tmp_path):
    scan(tmp_path, pa.table({"x": [1.5, 777.25]}), use_dictionary=False, compression="none")
    path = tmp_path / "t.parquet"
    content = path.read_bytes()
    footer = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    path.write_bytes(content[:footer] + content[footer:].replace(struct.pack("<d", 777.25), struct.pack("<d", NAN)))
    assert ta.scan_parquet(path).filter(X > 2.0).collect().to_pydict() == {"x": [777.25]}


def test_truncated_bounds(tmp_path):
    values = ["p" * 63 + tail for tail in ["a", "é" * 9, "\U0010ffff" * 9]] + ["\U0010ffff" * 40]
    ta.table({"x": values}).lazy().sink_parquet(tmp_path / "t.parquet", row_group_size=1)
    frame = ta.scan_parquet(tmp_path / "t.parquet")
    for constant in [*values, "p" * 63, "p" * 62 + "q"]:
        for compare in COMPARISONS:
            assert_filters_alike(frame, compare(X, constant))


def test_a_file_with_no_statistics_is_read_whole(tmp_path):
    pq.write_table(pa.table({"x": [1, None]}), tmp_path / "a.parquet", write_statistics=False)
    pq.write_table(pa.table({"x": [8, 9]}), tmp_path / "b.parquet")
    query = ta.scan_parquet(tmp_path).filter((X < 5) | X.is_null())
    assert (left(query), query.collect().to_pydict()) == ((1, 2), {"x": [1, None]})


@pytest.mark.parametrize("options", [{}, {"write_page_index": True, "max_rows_per_page": 5000}], ids=["plain", "paged"])
def test_the_columns_of_a_sparse_filter_stay_with_their_rows(rng, tmp_path, options):
    rows = 300_000
    words = pa.array([f"a word that needs a page, number {each}" for each in range(97)] + [None])
    columns = {"before": rng.random(rows), "word": words.take(rng.integers(0, 98, rows)), "between": range(rows)}
    table = pa.table(columns | {"x": range(rows), "after": [[row % 5] for row in range(rows)]})
    frame = scan(tmp_path, table, row_group_size=280_000, **options)
    for word in (words[3].as_py(), "absent"):
        assert_filters_alike(frame, (ta.col("word") == word) & (X > 20_000))


def test_skipping_hides_no_error(tmp_path):
    frame = scan(tmp_path, pa.table({"x": [1, 2, 3, 2**62]}), row_group_size=2)
    for query in [frame.filter((X < 3) & (X * 4 > 0)), frame.filter(X * 4 > 0).head(1)]:
        with pytest.raises(pa.ArrowInvalid, match="overflow"):
            query.collect()
    assert left(frame.filter(X < 3).filter(X * 4 > 0)) == (1, 2)


@pytest.mark.parametrize("kind", ["parquet", "ipc"])
def test_hive_partitions(run, tmp_path, kind):
    folders = [
        "year=2023/day=2023-01-02/city=S%C3%A3o%20Paulo/open=true",
        "year=2024/day=2024-02-29/city=100%/open=false",
        "year=__HIVE_DEFAULT_PARTITION__/day=2025-01-01/city=7/open=true",
    ]
    for number, folder in enumerate(folders):
        (tmp_path / folder).mkdir(parents=True)
        getattr(ta.table({"x": [number] * 2}).lazy(), f"sink_{kind}")(tmp_path / folder / "part=0")
    opener = getattr(ta, f"scan_{kind}")
    assert list(opener(tmp_path).collect_schema()) == ["x"]
    frame = opener(tmp_path / "**" / "part*", hive_partitioning=True)
    assert run(frame.collect).take([0, 2, 5]).to_pydict() == {
        "x": [0, 1, 2],
        "year": [2023, 2024, None],
        "day": [datetime.date(2023, 1, 2), datetime.date(2024, 2, 29), datetime.date(2025, 1, 1)],
        "city": ["São Paulo", "100%", "7"],
        "open": [True, False, True],
    }
    for predicate in [ta.col("year") > 2023, ta.col("year").is_null(), ta.col("city") == "7", ~ta.col("open")]:
        assert left(frame.filter(predicate)) == (1, 2)
        assert frame.filter(predicate).select(ta.len()).collect().to_pydict() == {"len": [2]}
    assert frame.group_by("open").len().collect().to_pydict() == {"open": [True, False], "len": [4, 2]}


def test_hive_keys_that_files_hold_or_lack(tmp_path):
    (tmp_path / "x=1").mkdir()
    pq.write_table(pa.table({"x": ["own"]}), tmp_path / "x=1" / "a.parquet")
    assert ta.scan_parquet(tmp_path, hive_partitioning=True).collect().to_pydict() == {"x": ["own"]}
    pq.write_table(pa.table({"x": ["own"]}), tmp_path / "stray.parquet")
    with pytest.raises(ValueError, match=r"partition keys differ.*stray"):
        ta.scan_parquet(tmp_path, hive_partitioning=True)
