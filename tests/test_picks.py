"""Aggregates that pick values, and their short cuts."""

import itertools

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support import generate
from support.compare import assert_same
from support.groups import aggregate, values_by_group

RULES = [{"skip_nulls": skip, "min_count": least} for skip in (True, False) for least in (0, 1, 3)]


@pytest.mark.parametrize("name", ["any", "all", "first", "last", "first_last"])
def test_every_short_column_of_booleans(name):
    columns = [values for length in range(4) for values in itertools.product([True, False, None], repeat=length)]
    keys = [key for key, values in enumerate(columns) for _ in values]
    table = pa.table({"k": keys, "v": list(itertools.chain(*columns))})
    for rules in RULES:
        arrays = [pa.array(values, pa.bool_()) for values in columns]
        expected = [getattr(pc, name)(array, **rules).as_py() for array in arrays]
        assert [getattr(tc, name)(array, **rules).as_py() for array in arrays] == expected
        grouped = aggregate(table, ["k"], [("v", name, pc.ScalarAggregateOptions(**rules))])
        assert pa.array(grouped[f"v_{name}"]).to_pylist() == expected[1:]


@pytest.mark.parametrize("row", [0, 63, 64, 1023, 1024, 9000, 20_010])
def test_the_one_row_that_matters_is_found_wherever_it_is(run, rng, row):
    here = np.arange(generate.MANY_BLOCKS) == row
    numbers = generate.chunked(rng, generate.hide(pa.array(np.arange(len(here))), ~here))
    assert [run(function, numbers).as_py() for function in (tc.first, tc.last)] == [row, row]
    assert run(tc.first, numbers, min_count=2).as_py() is None
    assert [run(tc.index, numbers, value).as_py() for value in (row, row + 1)] == [row, -1]
    assert [run(tc.any, pa.array(here)).as_py(), run(tc.all, pa.array(~here)).as_py()] == [True, False]
    assert run(tc.all, generate.hide(pa.array(~here), here), skip_nulls=False).as_py() is None


def test_ends_of_groups_share_a_pass_with_totals(run, device, rng):
    for dtype in generate.ALL_TYPES if device == "cpu" else [pa.int16(), pa.string()]:
        values = generate.column(rng, dtype, nulls=0.6, within=(0, 99) if dtype in generate.FLOATS else None)
        table = pa.table({"k": generate.few_distinct(rng, pa.int32(), 1025, 400), "v": generate.chunked(rng, values)})
        result = run(aggregate, table, ["k"], [("v", name) for name in ("first", "count", "last", "one", "first_last")])
        present = [[value for value in group if value is not None] for group in values_by_group(table, ["k"], "v")]
        firsts, lasts = ([group[end] if group else None for group in present] for end in (0, -1))
        assert result["v_first"].type == dtype
        assert result["v_first"].to_pylist() == result["v_one"].to_pylist() == firsts
        assert result["v_count"].to_pylist() == list(map(len, present))
        assert result["v_last"].to_pylist() == lasts
        assert result["v_first_last"].to_pylist() == [
            {"first": a, "last": b} for a, b in zip(firsts, lasts, strict=True)
        ]


def position_of(best, values):
    present = [value for value in values if value is not None]
    numbers = [value for value in present if value == value]
    if not numbers:
        return next((place for place, value in enumerate(values) if value is not None), None)
    return values.index(best(numbers))


def test_the_first_extreme_is_counted_from_the_start_of_its_group(run, device, rng):
    types = [pa.bool_(), *generate.NUMBERS, *generate.DECIMALS, pa.string()] if device == "cpu" else [pa.float32()]
    for dtype in types:
        table = pa.table({"k": rng.integers(0, 300, 1025), "v": generate.few_distinct(rng, dtype, 1025)})
        result = run(aggregate, table, ["k"], [("v", "arg_min"), ("v", "arg_max")])
        for name, best in (("arg_min", min), ("arg_max", max)):
            expected = [position_of(best, values) for values in values_by_group(table, ["k"], "v")]
            assert result[f"v_{name}"].to_pylist() == expected
            assert run(getattr(tc, name), table["v"]).as_py() == position_of(best, table["v"].to_pylist())


@pytest.mark.parametrize(
    ("values", "position"), [([], None), ([None], None), ([None, np.nan, np.nan], 1), ([np.nan, 0.0, -0.0], 1)], ids=str
)
def test_nans_count_only_alone_and_zeros_tie(run, values, position):
    for function in (tc.arg_min, tc.arg_max):
        assert run(function, pa.array(values, pa.float64())) == pa.scalar(position, pa.int64())


def test_index_compares_as_equal_does(run):
    floats = pa.array([None, np.nan, -0.0])
    assert [run(tc.index, floats, pa.scalar(value, pa.float64())).as_py() for value in (None, np.nan, 0)] == [-1, -1, 2]
    with pytest.raises(pa.ArrowTypeError, match="to be of type double, but got int64"):
        tc.call_function("index", [floats], pc.IndexOptions(pa.scalar(1)))


def test_calls_see_only_the_rows_that_pass_a_filter(run):
    table = ta.table({"k": [1, 2, 1, 2, 1], "v": [0, 0, 4, 5, 2]})
    ratio = ta.lit(20).divide(ta.col("v"))
    plan = table.lazy().filter(ta.col("v") != 0).group_by("k").agg(a=ratio.last(), b=ratio.sum(), c=ratio.arg_max())
    assert run(plan.collect).to_pydict() == {"k": [1, 2], "a": [10, 4], "b": [15, 4], "c": [1, 0]}


@pytest.mark.parametrize("key_type", [pa.string(), pa.int16()], ids=str)
def test_pivot_wider_matches_pyarrow(run, rng, key_type):
    cells = rng.permutation(200)[:150]
    values = generate.column(rng, pa.string(), 150)
    table = pa.table({"k": cells // 5, "p": pa.array(cells % 5).cast(key_type), "v": values})
    for names in (["3", "0", "9", "1"], []):
        call = [(("p", "v"), "pivot_wider", pc.PivotWiderOptions(names))]
        expected = table.group_by("k", use_threads=False).aggregate(call).sort_by("k")
        assert_same(run(aggregate, table, ["k"], call).sort_by("k"), expected)
        group = table.filter(pc.field("k") == 7)
        assert run(tc.pivot_wider, group["p"], group["v"], names) == pc.pivot_wider(group["p"], group["v"], names)


@pytest.mark.parametrize(
    ("keys", "names", "error", "message"),
    [
        (["a", "a"], ["a"], pa.ArrowInvalid, "more than one non-null value"),
        (["a", None], ["a"], KeyError, "cannot be null"),
        (["a", "depth"], ["a"], KeyError, "Unexpected pivot key: depth"),
        (["a", "b"], ["a", "a"], KeyError, "Duplicate key name 'a'"),
        ([1, 2], ["1", "x"], pa.ArrowInvalid, "Failed to parse string: 'x'"),
        ([1.0, 2.0], ["1"], NotImplementedError, "no kernel"),
    ],
)
def test_pivot_wider_refuses(run, keys, names, error, message):
    with pytest.raises(error, match=message):
        run(tc.pivot_wider, pa.array(keys), pa.array([1, 2]), names, unexpected_key_behavior="raise")


def test_any_aggregate_over_keys_gives_each_row_its_groups_value(run):
    table = ta.table({"k": ["b", "a", "b", None, "b"], "v": [None, 5, 7, 1, 7]})
    calls = {name: getattr(ta.col("v"), name)().over("k") for name in ("sum", "count_distinct", "arg_max", "product")}
    assert run(table.lazy().select(**calls).collect).to_pydict() == {
        "sum": [14, 5, 14, 1, 14],
        "count_distinct": [1] * 5,
        "arg_max": [1, 0, 1, 0, 1],
        "product": [49, 5, 49, 1, 49],
    }


@pytest.mark.parametrize(("name", "usual"), [("any", False), ("all", True)])
def test_a_long_column_of_booleans_ends_at_its_last_bit(run, name, usual):
    rows = 70_003
    rare = np.arange(rows) == rows - 1
    function, values = getattr(tc, name), pa.array(rare ^ usual)
    only_last = pa.array(rare ^ usual, mask=~rare)
    for column in (values, only_last, pa.array(rare ^ usual, mask=rare)):
        for part in (column, column[:-1], column[:-3], column[8:], column[3:]):
            assert run(function, part) == getattr(pc, name)(part)
    assert run(function, only_last[:-1], min_count=0).as_py() is usual
