"""Under a memory limit, plans stream and spill, and give the same rows in the same order or the same error."""

from contextlib import nullcontext

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import twinarrow as ta
from support import generate
from support.compare import assert_same

# The least that is kept. An operator then takes about a thousand narrow rows at once.
LIMIT = "256KiB"
ROWS = 12_000
K, V, X = ta.col("k"), ta.col("v"), ta.col("x")
JOINS = ["inner", "left", "right", "full", "semi", "anti"]


@pytest.fixture
def cpu():
    with ta.device("cpu"):
        yield


def on_host(data):
    return ta.table(data, device="cpu")


def keyed(rng, keys, rows=ROWS, hot=0.0):
    """A share `hot` of the rows have key 0, and a few have none."""
    k = np.where(rng.random(rows) < hot, 0, rng.integers(0, keys, rows))
    x = rng.normal(size=rows) * 10.0 ** rng.integers(-8, 8, rows)
    return on_host({"k": generate.hide(pa.array(k), rng.random(rows) < 0.02), "v": np.arange(rows), "x": x}).lazy()


def check(query, spills=True):
    """The result within the limit, which must be that of the CPU with none."""
    with ta.device("cpu"), ta.memory_limit(None):
        expected = pa.table(query.collect())
    with ta.memory_limit(LIMIT):
        result, profile = query.profile()
    assert_same(pa.table(result), expected)
    assert (sum(pa.table(profile)["bytes_spilled"].to_pylist()) > 0) == spills
    return expected


def check_error(query, match):
    messages = []
    for limit, device in [(None, ta.device("cpu")), (LIMIT, nullcontext())]:
        with device, ta.memory_limit(limit), pytest.raises(ValueError, match=match) as raised:
            query.collect()
        messages.append(str(raised.value))
    assert messages[0] == messages[1]


@pytest.mark.parametrize(("keys", "hot", "spills"), [(7, 0, False), (ROWS, 0, True), (ROWS, 0.7, True)])
def test_totals_of_groups(device, rng, keys, hot, spills):
    check(keyed(rng, keys, hot=hot).group_by("k").agg(s=X.sum(), n=ta.len()), spills)


@pytest.mark.parametrize("hot", [0, 0.7])
def test_groups_that_need_their_rows(device, rng, hot):
    check(keyed(rng, 900, hot=hot).group_by("k").agg(median=X.median()))


@pytest.mark.parametrize("hot", [0, 0.7])
def test_totals_of_a_stream_that_cannot_be_read_again(cpu, rng, hot):
    table = pa.table(keyed(rng, ROWS, hot=hot).collect())
    totals = {"sum": X.sum(), "spread": X.variance(), "least": V.min()}
    expected = pa.table(on_host(table).lazy().group_by("k").agg(**totals).collect())
    with ta.memory_limit(LIMIT):
        result = ta.scan_arrow(table.to_reader(700)).group_by("k").agg(**totals).collect()
    assert_same(pa.table(result), expected)


@pytest.mark.parametrize("keys", [["k"], []], ids=["grouped", "whole"])
def test_other_aggregates(cpu, rng, keys):
    calls = [X.variance(), X.min(), X.first(), X.last(), X.arg_max(), (V / 50).count_distinct(), X.skew(), X.product()]
    calls = {str(number): call for number, call in enumerate(calls)}
    frame = keyed(rng, 900, hot=0.5).filter(V.bit_wise_and(7) != 0)
    check(frame.group_by(keys).agg(**calls, all=V.implode()) if keys else frame.select(**calls))
    check(frame.select(X.mean(), V.max()), spills=False)


@pytest.mark.parametrize("keep", ["first", "last", "none"])
def test_unique(cpu, rng, keep):
    check(keyed(rng, ROWS, hot=0.6).unique("k", keep=keep))
    check(keyed(rng, 30).unique("k", keep=keep), spills=False)


def test_a_group_whose_result_is_larger_than_any_step_may_take(cpu):
    check(on_host({"k": np.zeros(700_000), "v": np.arange(700_000)}).lazy().group_by("k").agg(V.implode()))


def test_distinct_values_of_a_column(cpu, rng):
    values = generate.column(rng, pa.float64(), ROWS)
    frame = on_host({"x": values, "k": values.is_null().cast(pa.int8()).dictionary_encode()}).lazy()
    check(frame.select(X.unique().abs()))
    check(frame.select(K.unique()), spills=False)
    check(frame.select(X.n_unique(), K.count_distinct()))
    check(frame.group_by("k").agg(all=X.n_unique(), valid=X.count_distinct(), n=ta.len()))


@pytest.mark.parametrize("hot", [0, 0.7])
def test_windows(cpu, rng, hot):
    frame = keyed(rng, 900, hot=hot)
    check(frame.with_columns(a=X.sum().over("k"), b=(V * 2).cumulative_sum().over("k", order_by="x")))
    check(frame.with_columns(a=X.shift(1), b=X - X.mean()).with_row_index("i").tail(5000))


def test_a_sort_is_stable(device, rng):
    check(keyed(rng, 40, rows=3 * ROWS).sort("k", descending=True))


def test_only_the_first_rows_of_a_sort(cpu, rng):
    frame = keyed(rng, 40).sort("k", "x")
    check(frame.limit(20), spills=False)
    check(frame.slice(3000, 4000))


@pytest.mark.parametrize("how", ["inner", "full"])
def test_joins(device, rng, how):
    check(keyed(rng, 9000, rows=4000).join(keyed(rng, 9000, rows=5000), on="k", how=how, maintain_order="left_right"))


@pytest.mark.parametrize("how", JOINS)
@pytest.mark.parametrize("nulls_equal", [False, True])
def test_joins_with_a_hot_key(cpu, rng, how, nulls_equal):
    few, many = keyed(rng, 4000, rows=3000, hot=0.002), keyed(rng, 4000, rows=6000, hot=0.6)
    for left, right in [(few, many), (many, few)]:
        check(left.join(right, on="k", how=how, nulls_equal=nulls_equal, maintain_order="left_right"))


@pytest.mark.parametrize("how", ["inner", "full outer", "left semi", "left anti"])
def test_eager_joins_with_a_condition(cpu, rng, how):
    left, right = (keyed(rng, 500, rows=3000, hot=hot).collect() for hot in (0.01, 0.6))
    right = right.lazy().rename({"v": "w", "x": "y"}).collect()
    options = {"join_type": how, "filter_expression": ta.col("y") + 1e6 < X}
    expected = pa.table(left.join(right, "k", **options))
    with ta.memory_limit(LIMIT):
        assert_same(pa.table(left.join(right, "k", **options)), expected)


def test_a_join_with_no_keys(cpu, rng):
    left, right = keyed(rng, 9, rows=20), keyed(rng, 9, rows=4000)
    check(left.join(right, how="cross", maintain_order="left_right"))
    check(right.join(left, how="cross", maintain_order="left_right").group_by("k").agg(X.sum()), spills=False)


@pytest.mark.parametrize("by", ["k", None])
def test_as_of_joins(cpu, rng, by):
    check(keyed(rng, 300, hot=0.5).join_asof(keyed(rng, 300, hot=0.5), on="x", by=by, strategy="nearest"))


def test_a_frame_that_is_read_twice(cpu, rng):
    frame = keyed(rng, ROWS).with_columns(X * 2).unique("k")
    check(ta.concat([frame, frame.filter(X > 0)]).sort("x"))


def test_every_layout_survives_the_disk(cpu, rng):
    rows, words = 3000, generate.column(rng, pa.string_view(), 3000)
    columns = {str(dtype): generate.column(rng, dtype, rows) for dtype in [*generate.LAYOUTS, *generate.DECIMALS]}
    numbers = pa.array(rng.integers(0, 9, rows))
    columns |= {
        "coded": generate.few_distinct(rng, pa.string(), rows).dictionary_encode(),
        "lists": pa.array([[word] * (row % 3) for row, word in enumerate(words.to_pylist())], pa.list_(words.type)),
        "spans": pa.array([[row] * (row % 3) for row in range(rows)], pa.list_view(pa.int64())),
        "pairs": pa.FixedSizeListArray.from_arrays(pa.array(np.arange(2 * rows)), 2),
        "fields": pa.StructArray.from_arrays([words, numbers.dictionary_encode()], ["a", "b"]),
        "union": pa.UnionArray.from_sparse(pa.array(np.arange(rows) % 2, pa.int8()), [numbers, numbers.cast("f4")]),
        "nothing": pa.nulls(rows),
        "uuid": pa.array([rng.bytes(16) for _ in range(rows)], pa.uuid()),
    }
    frame = on_host(columns).lazy()
    for query in [frame.sort("coded", "string_view"), frame.unique(["lists", "float", "coded"])]:
        expected = pa.table(query.collect())
        with ta.memory_limit(LIMIT):
            result = pa.table(query.collect())
        assert result.schema == expected.schema
        assert str(result.to_pylist()) == str(expected.to_pylist())


def test_eager_sorts_keep_pyarrows_order(device, rng):
    table = on_host({"x": generate.few_distinct(rng, pa.float64(), ROWS, 40), "v": np.arange(ROWS)})
    expected = pa.table(table).sort_by([("x", "descending")])
    with ta.memory_limit(LIMIT):
        assert_same(pa.table(table.sort_by([("x", "descending")])), expected)
        with pytest.raises(ValueError, match="No match for y"):
            table.sort_by("y")


def test_files_stream_into_batches_and_sinks(cpu, rng, tmp_path):
    pq.write_table(pa.table(keyed(rng, 40).collect()), tmp_path / "in.parquet", row_group_size=1000)
    query = ta.scan_parquet(tmp_path / "in.parquet").filter(V > 10).sort("k", descending=True)
    expected = check(query)
    with ta.memory_limit(LIMIT):
        batches = [pa.table(batch) for batch in query.collect_batches()]
        query.sink_parquet(tmp_path / "out.parquet")
    assert len(batches) > 5
    assert_same(pa.concat_tables(batches), expected)
    assert_same(pq.read_table(tmp_path / "out.parquet"), expected)


def with_bad_rows(**rows):
    """Columns of ones, each with the greatest integer at some rows, and `k`, which counts the rows."""
    columns = {name: np.where(np.isin(np.arange(ROWS), bad), 2**63 - 1, 1) for name, bad in rows.items()}
    return on_host({"k": np.arange(ROWS), **columns}).lazy()


def test_the_first_bad_row_is_the_same(device):
    frame = with_bad_rows(v=[5003, 9000], x=[7001, 11_000])
    check_error(frame.filter(K.bit_wise_and(1) == 1).select(V + 1), "at row 5003$")
    # A filter comes before what follows it, in whichever batch.
    check_error(frame.filter(X + 1 > 0).select(V + 1), "at row 7001$")


def test_the_first_bad_row_is_the_same_after_a_spill(cpu):
    frame = with_bad_rows(v=[5003, 9001, 9002])
    odd = on_host({"k": np.arange(1, 4 * ROWS, 2)}).lazy()
    check_error(frame.group_by("k").agg((V + 1).median()), "at row 5003$")
    check_error(frame.sort("k", descending=True).select(V + 1), "at row 2997$")
    check_error(frame.select(V.cumulative_sum_checked().over(K.bit_wise_and(63))), "at row 5003$")
    check_error(frame.join(odd, on="k", maintain_order="left").select(V + 1), "at row 5003$")
    check(frame.with_columns(V + 1).join(odd.filter(K < 5000), on="k", maintain_order="left"))
