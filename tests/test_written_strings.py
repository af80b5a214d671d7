"""Computed strings inside plans: under filters, as keys, in aggregates and in branches."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support.compare import assert_same
from support.text import sentences

S, N = ta.col("s"), ta.col("n")


@pytest.fixture
def table(rng):
    return pa.table({"s": sentences(rng, 3000), "n": rng.integers(-2, 4, 3000)})


def collect(run, table, query):
    return run(lambda: query(ta.table(table).lazy()).collect())


def test_filters_before_between_and_after(run, table):
    def query(frame):
        frame = frame.filter(N >= 0).with_columns(t=S.binary_repeat(N).utf8_upper()).filter(ta.col("t") > "B")
        return frame.select("t", cut=ta.col("t").utf8_slice_codeunits(1, 5), again=S.utf8_reverse(), s=S)

    kept = table.filter(pc.field("n") >= 0)
    kept = kept.append_column("t", pc.utf8_upper(pc.binary_repeat(kept["s"], kept["n"]))).filter(pc.field("t") > "B")
    cut, again = pc.utf8_slice_codeunits(kept["t"], 1, 5), pc.utf8_reverse(kept["s"])
    assert_same(collect(run, table, query), pa.table({"t": kept["t"], "cut": cut, "again": again, "s": kept["s"]}))
    assert collect(run, table.slice(0, 0), query).num_rows == 0
    assert collect(run, table.filter(pc.field("n") < 0), query).num_rows == 0


def test_a_branch_not_taken_does_not_fail(run, table):
    chosen = ta.when(N >= 0).then(S.binary_repeat(N)).otherwise(S)
    expected = pc.binary_repeat(table["s"], pc.if_else(pc.greater_equal(table["n"], 0), table["n"], 1))
    assert_same(collect(run, table, lambda frame: frame.select(t=chosen))["t"], expected)


def test_a_literal_is_written_for_every_row(run, table):
    result = collect(run, table, lambda frame: frame.filter(N > 2).select("n", t=ta.lit("é").utf8_upper()))
    assert set(result["t"].to_pylist()) == {"É"}


def test_keys_minima_and_maxima(run, table):
    def query(frame):
        frame = frame.filter(N != 0).with_columns(k=S.utf8_lower())
        return frame.group_by("k").agg(low=S.utf8_swapcase().min(), high=S.utf8_swapcase().max())

    strings = table.filter(pc.field("n") != 0)["s"]
    swapped = pa.table({"k": pc.utf8_lower(strings), "v": pc.utf8_swapcase(strings)})
    expected = swapped.group_by("k").aggregate([("v", "min"), ("v", "max")]).rename_columns(["k", "low", "high"])
    assert_same(collect(run, table, query).sort_by("k"), expected.sort_by("k"))
    greatest = collect(run, table, lambda frame: frame.select(S.utf8_upper().max()))
    assert greatest["s"][0] == pc.max(pc.utf8_upper(table["s"]))


def test_more_keys_than_a_cache_holds():
    keys = pa.array(np.arange(10**9, 10**9 + 1_200_000)).cast(pa.string())
    with ta.device("cpu"):
        frame = ta.table({"s": keys}).lazy().with_columns(S.utf8_reverse())
        result = pa.table(frame.group_by("s").agg(n=ta.len()).collect())
    assert_same(result["s"], pc.utf8_reverse(keys))


def test_running_out_of_memory_is_an_exception(run):
    with pytest.raises(MemoryError):
        tc.binary_repeat(pa.array(["x"] * 1024, pa.large_string()), 2**40)
    assert run(tc.utf8_upper, pa.array(["a"])).to_pylist() == ["A"]


@pytest.mark.parametrize("widths", [(3, 3), (1, 9), (9, 0), (0, 2)])
def test_later_strings_need_not_be_as_long_as_the_first(rng, widths):
    """The CPU sizes its output from the first rows."""
    counts = np.repeat(widths, 90_000) + rng.integers(0, 2, 180_000) * (widths[0] > 0)
    expected = pc.binary_repeat("a ", counts)
    with ta.device("cpu"):
        assert_same(tc.binary_repeat("a ", pa.array(counts)), expected)
        assert_same(tc.split_pattern(expected, " "), pc.split_pattern(expected, " "))
