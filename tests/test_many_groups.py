"""Group-bys that outgrow a first guess: of the table's size, of the range of floats, or of what a cache holds."""

import math
import os

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import twinarrow as ta
from support.compare import assert_same
from support.exact import BY_NAME
from support.groups import aggregate


def scaled(device):
    """Enough rows to outgrow a device's first table, which is tiny under stress."""
    return 4000 if os.environ.get("TWINARROW_STRESS") else 30_000 if device == "metal-emulated" else 1_500_000


@pytest.mark.parametrize("dtype", [np.uint32, np.uint64])
def test_keys_that_look_like_an_empty_slot(run, dtype):
    """A GPU's table stores each word XORed with 0x9E3779B9, and zero there means unset."""
    words = [0x9E3779B9, 0x9E3779B8, 0, 1]
    keys = words if dtype is np.uint32 else [high << 32 | low for high in words for low in words]
    table = pa.table({"k": np.tile(np.array(keys, dtype), 50)})
    assert run(aggregate, table, ["k"], [([], "count_all")]).to_pydict() == {"k": keys, "count_all": [50] * len(keys)}


def test_one_late_outlier_among_many_groups(run, rng):
    rows = scaled("metal-emulated")
    keys, values = rng.integers(0, rows // 3, rows), rng.random(rows)
    values[-2:] = 1e300, 5e-324
    result = run(aggregate, pa.table({"k": keys, "v": values}), ["k"], [("v", "sum")])
    assert result["v_sum"].to_pylist() == [math.fsum(values[keys == key]) for key in result["k"].to_pylist()]


@pytest.mark.parametrize("source", ["table", "parquet"])
def test_more_string_groups_than_a_cache_holds(run, device, rng, tmp_path, source):
    rows = scaled(device)
    codes = rng.integers(0, rows, rows)
    names = pa.array(codes * 10**5).cast(pa.string())
    table = pa.table({"k": names, "s": names[::-1], "v": pa.array(codes % 7, mask=codes % 5 == 0), "keep": codes % 11})
    pq.write_table(table, tmp_path / "t.parquet", row_group_size=rows // 7)

    def query():
        frame = ta.scan_parquet(tmp_path / "t.parquet") if source == "parquet" else ta.table(table).lazy()
        measures = {"s_min": ta.col("s").min(), "v_sum": ta.col("v").sum(), "v_count": ta.col("v").count()}
        return frame.filter(ta.col("keep") > 0).group_by("k").agg(**measures).collect()

    result = run(query)
    kept = table.filter(codes % 11 > 0)
    expected = kept.group_by("k").aggregate([("s", "min"), ("v", "sum"), ("v", "count")])
    assert result.sort_by("k").equals(expected.select(result.column_names).sort_by("k"))
    assert result["k"].combine_chunks().equals(kept["k"].unique())


def test_so_many_aggregates_that_shared_memory_holds_no_record(run, rng):
    values = {f"v{index}": rng.normal(size=200) for index in range(14)}
    table = pa.table({"k": np.arange(200) % 2, **values})
    result = run(aggregate, table, ["k"], [(name, function) for name in values for function in ("sum", "variance")])
    for name, column in values.items():
        assert result[f"{name}_sum"].to_pylist() == [math.fsum(column[0::2]), math.fsum(column[1::2])]
        assert result[f"{name}_variance"].to_pylist() == pytest.approx([column[0::2].var(), column[1::2].var()])


SHAPES = {
    "uniform": lambda rng, rows: rng.integers(0, rows // 4, rows),
    "one hot key": lambda rng, rows: np.where(rng.random(rows) < 0.8, 5, rng.integers(0, rows, rows)),
    "late hot key": lambda rng, rows: np.where(np.arange(rows) > rows // 2, -1, rng.integers(0, rows, rows)),
    "sorted": lambda rng, rows: np.arange(rows) // 5,
    "sorted twice over": lambda rng, rows: np.arange(rows) % (rows * 2 // 3) // 7,
    "sorted by parts": lambda rng, rows: np.arange(rows) % 2**16 // 3,
    "long runs": lambda rng, rows: np.arange(rows) * 5 // rows,
    "zipf": lambda rng, rows: (rows ** rng.random(rows)).astype(np.int64) * 0x1_0001_0001,
}


@pytest.mark.parametrize("shape", SHAPES)
def test_any_distribution_of_keys(run, device, rng, shape):
    rows = scaled(device)
    codes, values = SHAPES[shape](rng, rows), rng.integers(-(2**40), 2**40, rows)
    # The zero that a group first had must come back, though it is one key with the other.
    zeros = np.where(rng.random(rows) < 0.5, 0.0, -0.0)
    table = pa.table({"k": codes, "zero": zeros, "v": pa.array(values, mask=values % 9 == 0), "f": values / 2**20})
    measures = [("v", "sum"), ("v", "max"), ("v", "count"), ("f", "sum")]
    result = run(aggregate, table, ["k", "zero"], measures)

    first_rows = np.sort(np.unique(codes, return_index=True)[1])
    assert result["k"].to_numpy().tobytes() == codes[first_rows].tobytes()
    assert result["zero"].to_numpy().tobytes() == zeros[first_rows].tobytes()
    exact = table.set_column(3, "f", pa.array(values)).group_by("k").aggregate(measures).sort_by("k")
    result = result.sort_by("k")
    assert result.select(["v_sum", "v_max", "v_count"]).equals(exact.select(["v_sum", "v_max", "v_count"]))
    assert result["f_sum"].to_pylist() == [total / 2**20 for total in exact["f_sum"].to_pylist()]


def test_sums_and_means_in_every_position_of_a_limb(run, rng):
    """Each group is a few values at its own scale, which nearly cancel or nearly tie."""
    scales = np.repeat(np.arange(-130, 130), 6)
    steps = rng.choice([0, -1, -52, -53, -54, -105, -125, -126, -127, -128, -160], len(scales))
    values = np.ldexp(rng.choice([1.0, -1.0, 3.0, math.nextafter(2, 0)], len(scales)), scales + steps)
    functions = ["sum", "mean", "variance"]
    result = run(aggregate, pa.table({"k": scales, "v": values}), ["k"], [("v", name) for name in functions])
    for name in functions:
        assert result[f"v_{name}"].to_pylist() == [BY_NAME[name](group) for group in values.reshape(-1, 6).tolist()]


@pytest.mark.parametrize("longest", [7, 8, 15, 16, 40])
def test_strings_that_differ_in_one_byte_or_in_length(run, longest):
    """The long ones come late, after a GPU has begun as if all were short."""
    zeros = [bytes(length) for length in range(longest + 1)]
    keys = [key for zero in zeros for key in (zero, *(zero[:at] + b"\x80" + zero[at + 1 :] for at in range(len(zero))))]
    table = pa.table({"k": [b""] * 3000 + keys * 2})
    counts = [3002] + [2] * (len(keys) - 1)
    assert run(aggregate, table, ["k"], [([], "count_all")]).to_pydict() == {"k": keys, "count_all": counts}


@pytest.mark.parametrize("run_length", [4, 7])
def test_sorted_chunks_in_another_order(rng, run_length):
    """With runs of 7, groups span chunks that are no longer neighbours."""
    chunk = scaled("cpu") // 40 * 4
    keys = pa.array(np.arange(10 * chunk) // run_length)
    keys = pa.chunked_array([keys[at * chunk : (at + 1) * chunk] for at in (0, 9, 1, 2, 3, 6, 7, 4, 5, 8)])
    table = pa.table({"k": keys, "v": rng.integers(0, 99, len(keys))})
    with ta.device("cpu"):
        result = pa.table(aggregate(table, ["k"], [("v", "sum")]))
    assert result["k"].combine_chunks().equals(keys.unique())
    assert result.sort_by("k").equals(table.group_by("k").aggregate([("v", "sum")]).sort_by("k"))


def test_sorted_keys_under_a_filter(run, device, rng):
    """A run may lose its first rows, or all of them, and may span several threads' shares."""
    rows = scaled(device)
    keys = np.cumsum(rng.random(rows) < np.where(np.arange(rows) * 4 // rows == 1, 0, 0.3))
    table = pa.table({"k": keys, "v": rng.integers(0, 99, rows), "s": pa.array(rng.random(rows)).cast(pa.string())})

    def query():
        kept = ta.table(table).lazy().filter(ta.col("v") > 30)
        return kept.group_by("k").agg(v_sum=ta.col("v").sum(), s_max=ta.col("s").max()).collect()

    expected = table.filter(table["v"].to_numpy() > 30).group_by("k").aggregate([("v", "sum"), ("s", "max")])
    assert run(query).equals(expected.sort_by("k"))


@pytest.mark.parametrize("spacing", [1, 0x1_0001_0001])
def test_many_rows_in_each_of_many_groups(run, device, rng, spacing):
    """A GPU deals these into partitions that fit its shared memory, and the CPU merges a table from each thread."""
    rows = scaled(device) * (1 if device == "metal-emulated" else 3)
    codes, values = rng.integers(0, rows // 20, rows), rng.integers(-(2**62), 2**62, rows) >> 8
    table = pa.table({"k": codes * spacing, "v": pa.array(values, mask=values % 9 == 0)})
    measures = [("v", "sum"), ("v", "min"), ("v", "count")]
    result = run(aggregate, table, ["k"], measures)
    assert result["k"].combine_chunks().equals(table["k"].unique())
    assert result.sort_by("k").equals(table.group_by("k").aggregate(measures).sort_by("k"))


def test_totals_that_outgrow_their_words():
    part = pa.table({"k": np.zeros(1 << 16, np.int8), "v": np.full(1 << 16, 2**39 - 1)})
    table = pa.concat_tables([part] * 2**9)
    with ta.device("cpu"):
        assert pa.table(aggregate(table, ["k"], [("v", "mean")]))["v_mean"].to_pylist() == [2**39 - 1]


def test_partial_results_merge_to_the_bits_of_one_run(run, device, rng):
    """List keys are taken a batch at a time. The last here has another range, nulls, NaN and infinities."""
    rows = scaled(device) // (1 if device != "metal-emulated" else 10)
    codes, late = rng.integers(0, 50, rows) + np.arange(rows) * 9 // rows, np.arange(rows) > rows * 0.9
    floats = rng.normal(size=rows) * np.where(late, 1e40, 1)
    floats[-4:] = math.inf, -math.inf, math.nan, math.inf
    integers = pa.array(rng.integers(-(2**40), 2**40, rows), mask=late & (codes % 3 == 0))
    lists = pa.ListArray.from_arrays(np.arange(rows + 1, dtype=np.int32), codes)
    table = pa.table(
        {"code": codes, "list": lists, "f": floats, "i": integers, "b": pc.greater(integers, -(2**40) + 9)}
    )
    strict = pc.ScalarAggregateOptions(skip_nulls=False, min_count=20)
    measures = [
        ("f", "sum"),
        ("f", "variance"),
        ("f", "min_max"),
        ("i", "sum", strict),
        ("i", "mean"),
        ("b", "all", strict),
    ]
    measures = measures[:1] if device == "metal-emulated" else measures
    expected = run(aggregate, table, ["code"], measures)
    result = run(aggregate, table, ["list"], measures)
    assert pc.list_flatten(result["list"]).equals(expected["code"])
    assert_same(result.drop_columns("list"), expected.drop_columns("code"))


@pytest.mark.parametrize("repeats", [0, 1])
def test_keys_that_never_repeat_or_only_in_the_last_row(rng, repeats):
    codes = rng.permutation(scaled("cpu"))
    codes = np.append(codes, codes[5 : 5 + repeats])
    table = pa.table({"a": codes % 1000, "b": pa.array(codes // 1000, mask=codes < 1000), "v": np.arange(len(codes))})
    measures = [("v", "sum"), ([], "count_all")]
    with ta.device("cpu"):
        result = pa.table(aggregate(table, ["a", "b"], measures))
    assert result.select(["a", "b"]).equals(table.select(["a", "b"])[: len(codes) - repeats])
    sums, counts = np.arange(len(result)), np.ones(len(result))
    sums[5], counts[5] = 5 + repeats * len(result), 1 + repeats
    assert np.array_equal(result["v_sum"], sums)
    assert np.array_equal(result["count_all"], counts)
