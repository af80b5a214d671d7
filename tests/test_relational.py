"""The relational operators of lazy plans against Polars, and their eager forms. Each is written once, for either."""

from datetime import datetime, timedelta
from decimal import Decimal

import pyarrow as pa
import pytest

import twinarrow as ta
from support.generate import column, few_distinct

pl = pytest.importorskip("polars")

PLANS = {}
KINDS = ["inner", "left", "right", "full", "semi", "anti"]


def plan(function):
    PLANS[function.__name__] = function
    return function


def rows(table):
    return sorted((tuple(row.values()) for row in table.to_pylist()), key=repr)


def both(build, *tables):
    """The plan's result from twinarrow and from Polars."""
    expected = build(pl, *(pl.from_arrow(table).lazy() for table in tables)).collect().to_arrow()
    result = pa.table(build(ta, *(ta.table(table).lazy() for table in tables)).collect())
    assert result.column_names == expected.column_names
    return result, expected


def make_table(rng, length, key=pa.int64()):  # noqa: B008
    return pa.table(
        {
            "row": pa.array(range(length), pa.int64()),
            "k": column(rng, key, length, within=(0, 20)),
            "name": few_distinct(rng, pa.string(), length, 4),
            "v": column(rng, pa.int64(), length, within=(-50, 50)),
        }
    )


@plan
def drop_and_rename(lib, frame):
    return frame.drop("name").drop("absent", strict=False).rename({"k": "v", "v": "k"}).rename(str.upper)


@plan
def drop_nulls(lib, frame):
    return frame.drop_nulls("k").with_columns(lib.col("v") + 1).drop_nulls()


@plan
def tail_and_slices_from_the_end(lib, frame):
    return lib.concat([frame.tail(3), frame.slice(-5, 2), frame.slice(-1000, 990), frame.filter(k=3).slice(-2)])


@plan
def row_index_counts_the_rows_before_it(lib, frame):
    return frame.filter(lib.col("v") > 0).with_row_index(offset=5).filter(lib.col("k") > 5)


@plan
def top_k(lib, frame):
    return frame.top_k(7, by=["v", "row"], reverse=[False, True]).sort("row")


@plan
def bottom_k(lib, frame):
    return frame.bottom_k(7, by=["v", "row"]).sort("row")


@plan
def a_page_of_sorted_rows(lib, frame):
    return frame.sort("name", "row").slice(4, 9)


@plan
def unique(lib, frame):
    kept = [frame.unique(["k", "name"], keep=keep, maintain_order=True) for keep in ["first", "last", "none"]]
    return lib.concat(kept).select("k", "name").unique(maintain_order=True)


@plan
def unique_keeps_the_chosen_row(lib, frame):
    return frame.unique("k", keep="last", maintain_order=True).filter(lib.col("v") > 0, lib.col("k") > 2)


@plan
def concat_by_name_and_common_type(lib, frame):
    halves = frame.select("name", v=lib.col("v") * 0.5, extra=lib.col("row"))
    return lib.concat([frame, halves], how="diagonal_relaxed").filter(lib.col("v") > 0)


@plan
def a_shared_subplan_joined_with_itself(lib, frame):
    totals = frame.group_by("k").agg(rows=lib.len())
    return totals.join(totals, left_on="k", right_on=lib.col("k") + 1).sort("k")


@plan
def join_where(lib, frame):
    col = lib.col
    matches = frame.join_where(frame, col("k") == col("k_right"), col("v") < col("v_right") - 80)
    return matches.select("row", "row_right").sort("row", "row_right")


@plan
def cross_join(lib, frame):
    return frame.head(9).join(frame.tail(4), how="cross", maintain_order="left_right")


@plan
def a_computed_column_is_null_where_its_side_is(lib, frame):
    marked = frame.head(5).select("row", mark=lib.lit(1), filled=lib.col("v").fill_null(0))
    return frame.select("row").join(marked, on="row", how="left", maintain_order="left")


@pytest.mark.parametrize("name", PLANS)
def test_plans_match_polars(device, rng, name):
    for length in [0, 300]:
        result, expected = both(PLANS[name], make_table(rng, length))
        assert result.to_pydict() == expected.to_pydict(), f"{length} rows"


@pytest.mark.parametrize("how", KINDS)
def test_joins_name_and_merge_their_columns_as_polars_does(rng, how):
    left, right = make_table(rng, 40), make_table(rng, 200, pa.int16())
    variants = [
        {"on": "k"},
        {"on": ["k", "name"], "nulls_equal": True, "coalesce": True},
        {"on": "k", "coalesce": False, "suffix": "2"},
        {"left_on": "row", "right_on": "v"},
        {"left_on": "row", "right_on": "v", "coalesce": True},
    ]
    for options in variants:
        for tables in [(left, right), (right, left)]:
            result, expected = both(lambda _, a, b, options=options: a.join(b, how=how, **options), *tables)
            assert rows(result) == rows(expected), options


@pytest.mark.parametrize("order", ["left_right", "right_left"])
def test_a_join_keeps_the_order_that_is_asked_for(rng, order):
    small, large = make_table(rng, 30), make_table(rng, 900)
    for tables in [(small, large), (large, small)]:
        result, expected = both(lambda _, a, b: a.join(b, on="k", maintain_order=order), *tables)
        assert result.to_pydict() == expected.to_pydict()


def test_a_predicate_decides_which_rows_match(device):
    left, right = ta.table({"k": [1, 2], "v": [5, 5]}).lazy(), ta.table({"k": [1, 1, 2], "v": [4, 6, 4]}).lazy()
    options = {"on": "k", "predicate": ta.col("v") < ta.col("v_right"), "maintain_order": "left"}
    assert left.join(right, how="left", **options).collect()["v_right"].to_pylist() == [6, None]
    assert left.join(right, how="anti", **options).collect()["k"].to_pylist() == [2]


def test_keys_of_opposite_signs_are_compared_exactly():
    left = ta.table({"k": pa.array([2**64 - 1, 2**63, 7], pa.uint64())}).lazy()
    assert left.join(ta.table({"k": [-1, -(2**63), 7]}), on="k").collect()["k"].to_pylist() == [7]


@pytest.mark.parametrize("strategy", ["backward", "forward", "nearest"])
@pytest.mark.parametrize("tolerance", [None, "1m30s", timedelta(seconds=20)])
def test_join_asof(rng, strategy, tolerance):
    def events(length):
        seconds = sorted(rng.choice(5000, length, replace=False).tolist())
        times = [datetime(2020, 1, 1) + timedelta(seconds=second) for second in seconds]
        return make_table(rng, length).append_column("at", pa.array(times, pa.timestamp("ms")))

    options = {"on": "at", "by": "name", "strategy": strategy, "tolerance": tolerance, "check_sortedness": False}
    result, expected = both(lambda _, a, b: a.join_asof(b, **options), events(100), events(150))
    assert result.to_pydict() == expected.to_pydict()


@pytest.mark.parametrize("tolerance", [0.29, Decimal("0.299")])
def test_a_tolerance_of_decimals_is_exact(tolerance):
    left, right = ta.table({"at": [Decimal("1.29"), Decimal("1.30")]}), ta.table({"at": [Decimal("1.00")], "v": [7]})
    assert left.lazy().join_asof(right, on="at", tolerance=tolerance).collect()["v"].to_pylist() == [7, None]


@pytest.mark.parametrize("empty_as_null", [False, True])
@pytest.mark.parametrize("keep_nulls", [False, True])
def test_explode(device, empty_as_null, keep_nulls):
    table = pa.table({"k": [1, 2, 3, 4], "a": [[1, None], [], None, [3]], "b": [["x", "y"], [], None, ["z"]]})
    options = {"empty_as_null": empty_as_null, "keep_nulls": keep_nulls}
    result, expected = both(lambda lib, frame: frame.explode("b", "a", **options).filter(lib.col("k") != 4), table)
    assert result.to_pydict() == expected.to_pydict()


def test_a_sort_puts_nan_above_every_number():
    table = pa.table({"x": [float("nan"), 1.0, None, float("inf")], "row": range(4)})
    for descending in [False, True]:
        result, expected = both(lambda _, frame, descending=descending: frame.sort("x", descending=descending), table)
        assert result["row"] == expected["row"]


def test_rows_with_no_columns_are_all_equal():
    assert ta.table({"k": [1, 2]}).lazy().select().unique().collect().num_rows == 1


def test_eager_forms(device):
    table = ta.table({"k": [1, 1, 2], "items": [[1], [2, 3], []]})
    assert table.unique("k", keep="last")["items"].to_pylist() == [[2, 3], []]
    assert table.explode("items").to_pydict() == {"k": [1, 1, 1], "items": [1, 2, 3]}
    assert ta.concat([table, table])["k"].to_pylist() == [1, 1, 2] * 2


@pytest.mark.parametrize("promote_options", ["none", "default", "permissive"])
def test_concat_tables_takes_what_pyarrow_takes(promote_options):
    first = pa.table({"a": pa.array([1], pa.int32()), "b": ["x"]})
    others = [first, pa.table({"b": [None], "c": [1.5]}), pa.table({"a": [2**40], "b": ["y"]})]
    for other in others:
        try:
            expected = pa.concat_tables([first, other], promote_options=promote_options)
        except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
            with pytest.raises(type(error)):
                ta.concat_tables([first, other], promote_options=promote_options)
        else:
            assert pa.table(ta.concat_tables([first, other], promote_options=promote_options)) == expected


MISTAKES = {
    "no column is named 'absent'": lambda frame: frame.drop("absent"),
    "several columns are named 'v'": lambda frame: frame.rename({"k": "v"}),
    "several columns are named 'v_right'": lambda frame: frame.join(frame, on="k").join(frame, on="k"),
    "no common type": lambda frame: frame.join(frame, left_on="k", right_on="name"),
    "every other join needs some": lambda frame: frame.join(frame),
    "left_on has 2 keys, but right_on has 1": lambda frame: frame.join(frame, left_on=["k", "v"], right_on="k"),
    "not a valid how": lambda frame: frame.join(frame, on="k", how="outer"),
    "must be row by row": lambda frame: frame.join_where(frame, ta.col("v") > ta.col("v_right").max()),
    "not a tolerance": lambda frame: frame.join_asof(frame, on="k", tolerance="1s"),
    "different columns": lambda frame: ta.concat([frame, frame.drop("k")]),
    "is int64 in one frame": lambda frame: ta.concat([frame, frame.with_columns(k=0.5)]),
    "no frames": lambda frame: ta.concat([]),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named(message):
    frame = ta.table({"k": [1], "v": [2], "name": ["a"]}).lazy().select("k", "v", "name")
    with pytest.raises((KeyError, ValueError, TypeError), match=message):
        MISTAKES[message](frame).collect()


def test_a_mask_that_holds_an_aggregate_sees_its_whole_group():
    x = ta.col("x")
    frame = ta.table({"k": [1, 1, 1, 2, 2], "x": [1, 5, 9, 4, 2]}, device="cpu").lazy()
    above = x.filter(x >= x.mean())
    grouped = frame.group_by("k").agg(first=above.first(), kinds=above.n_unique())
    assert grouped.collect().to_pydict() == {"k": [1, 2], "first": [5, 4], "kinds": [2, 1]}
    assert frame.select(above.first().over("k")).collect()["x"].to_pylist() == [5, 5, 5, 4, 4]
