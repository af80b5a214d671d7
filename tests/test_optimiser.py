"""What the optimiser does to plans, and that it changes no value."""

import os
import random
import re
import threading

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import twinarrow as ta
from support.generate import ALL_TYPES, column
from twinarrow import col

pl = pytest.importorskip("polars")

pytestmark = pytest.mark.skipif("no-optimiser" in os.environ.get("TWINARROW_STRESS", ""), reason="needs the optimiser")


class RandomPlan:
    """The same plan for any library, given the same seed. Every frame has the integer columns `a`, `b` and `c`."""

    def __init__(self, lib, sources, seed):
        self.lib, self.made, self.random = lib, list(sources), random.Random(seed)

    def pick(self, *choices):
        return self.random.choice(choices)

    def value(self, names="abc"):
        one, other = (self.lib.col(self.pick(*names)) for _ in range(2))
        return self.pick(one, one, one + other, one - 1, one.fill_null(0), self.lib.when(one > 2).then(other))

    def predicate(self, names="abc", depth=2):
        if depth and self.random.random() < 0.5:
            one, other = (self.predicate(names, depth - 1) for _ in range(2))
            return self.pick(one & other, one | other, ~one)
        one, other, bound = self.value(names), self.value(names), self.random.randrange(6)
        return self.pick(one == other, one == other, one < other, one > bound, one != bound, one.is_null())

    def frame(self, depth):
        if depth == 0 or self.random.random() < 0.1:
            return self.pick(*self.made)
        step = self.pick(*[self.join] * 4, self.filter, self.filter, self.compute, self.group, self.other)
        self.made.append(step(self.frame(depth - 1), depth))
        return self.made[-1]

    def filter(self, frame, _):
        return frame.filter(self.predicate())

    def compute(self, frame, _):
        return frame.with_columns(self.value().alias(self.pick(*"abc")))

    def group(self, frame, _):
        return frame.group_by(a=self.value()).agg(b=self.value().max(), c=self.value().min())

    def other(self, frame, depth):
        ordered, key = frame.sort(*"abc", descending=self.pick(True, False)), self.pick(*"abc")
        return self.pick(
            frame.unique(),
            ordered.unique(key, keep="last"),
            ordered.slice(self.pick(0, 3), 12),
            ordered.with_columns(c=self.value().cum_max().over(key)),
            frame.with_columns(c=self.value().max().over(key)),
            frame.filter(self.value() < self.value().max()),
            self.lib.concat([frame, self.frame(depth - 2 if depth > 1 else 0)]),
        )

    def join(self, frame, depth):
        right = self.frame(self.random.randrange(depth)).select(x="a", y="b", z="c")
        how = self.pick("inner", "inner", "inner", "inner", "left", "right", "full", "semi", "anti", "cross")
        if how == "cross":
            joined = frame.sort(*"abc").head(9).join(right, how=how)
        else:
            count = self.pick(1, 1, 2)
            keys = {"left_on": self.random.sample("abc", count), "right_on": self.random.sample("xyz", count)}
            joined = frame.join(right, how=how, nulls_equal=self.random.random() < 0.2, coalesce=False, **keys)
        names = "abc" if how in ("semi", "anti") else "abcxyz"
        if self.pick(True, False):
            joined = joined.filter(self.predicate(names))
        return joined.select(**dict(zip("abc", self.random.sample(names, 3), strict=True)))


def sorted_rows(result):
    return pa.table(result).sort_by([(name, "ascending") for name in "abc"]).to_pydict()


def sources(rng):
    def table(length):
        return pa.table({name: column(rng, pa.int64(), length, within=(0, 2 + length // 2)) for name in "abc"})

    return [table(length) for length in [0, 4, 12, 12, 40]]


@pytest.mark.parametrize("batch", range(4))
def test_random_plans_match_polars_with_and_without_the_optimiser(rng, batch):
    tables = sources(rng)
    for seed in range(100 * batch, 100 * (batch + 1)):
        query = RandomPlan(ta, [ta.table(table, device="cpu").lazy() for table in tables], seed).frame(4)
        theirs = RandomPlan(pl, [pl.from_arrow(table).lazy() for table in tables], seed).frame(4)
        expected = sorted_rows(theirs.collect(optimizations=pl.QueryOptFlags.none(), engine="in-memory"))
        with ta.device("cpu"):
            assert sorted_rows(query.collect(optimized=False)) == expected, f"seed {seed}"
            assert sorted_rows(query.collect()) == expected, f"seed {seed}\n{query.explain()}"


def test_random_plans_that_read_files_and_repeat_themselves(rng, tmp_path):
    for number, table in enumerate(sources(rng)):
        pq.write_table(table.sort_by("a"), tmp_path / f"{number}.parquet", row_group_size=5)
    scans = [ta.scan_parquet(path) for path in sorted(tmp_path.iterdir())]
    for seed in range(100):
        query = ta.concat([RandomPlan(ta, scans, seed).frame(3) for _ in range(2)])
        with ta.device("cpu"):
            assert sorted_rows(query.collect()) == sorted_rows(query.collect(optimized=False)), f"seed {seed}"


def test_random_plans_give_the_same_rows_in_the_same_order_on_every_device(run, rng):
    tables = sources(rng)
    for seed in range(3):
        run(lambda seed: RandomPlan(ta, [ta.table(table).lazy() for table in tables], seed).frame(3).collect(), seed)


def frame(rows, *names):
    return ta.table({name: pa.array(range(rows)) for name in names}).lazy()


def pipelines(query):
    return query.explain().split("\n@")


def test_filters_sink_to_their_scans_and_the_probe_fuses_with_the_aggregate():
    joined = frame(10, "k", "a", "unread").join(frame(1000, "k", "b"), on="k")
    build, probe = pipelines(joined.filter(col("a") > 1, col("b") > 900).select(col("b").sum()))
    assert "read 2 of 3 columns" in build
    assert "filter (a > 1)" in build
    assert [line.split()[0] for line in probe.splitlines()[1:-1]] == ["table", "read", "filter", "inner", "aggregate"]


def test_equalities_become_keys_and_no_order_needs_a_cross_join():
    crossed = frame(100, "a").join(frame(100, "b"), how="cross").join(frame(1000, "x", "y"), how="cross")
    query = crossed.filter(col("a") == col("x"), col("y") == col("b"))
    assert "all pairs" in query.explain(optimized=False)
    assert "all pairs" not in query.explain()
    assert query.collect().num_rows == 100


@pytest.mark.parametrize("is_filtered", [False, True])
def test_a_source_that_describes_the_groups_is_probed_last(is_filtered):
    orders, owners = frame(400, "order", "owner").filter(col("order") < 100), frame(200, "owner", "name")
    owners = owners.filter(col("name") != 5) if is_filtered else owners
    joined = orders.join(owners, on="owner").join(frame(800, "order"), on="order")
    assert "owner" in pipelines(joined.group_by("owner", "name").len())[-1].rpartition("join with")[2].splitlines()[0]


def test_an_equality_of_floats_stays_a_predicate():
    nans = ta.table({"x": [float("nan"), 1.0]}).lazy()
    assert nans.join_where(nans, col("x") == col("x_right")).collect().num_rows == 1


def test_a_predicate_that_tells_equal_keys_apart_stays_above_the_grouping():
    groups = ta.table({"x": [0.0, -0.0]}).lazy().group_by("x").len()
    assert groups.filter(col("x").cast("string") == "0").collect()["len"].to_pylist() == [2]


def test_a_sort_and_a_limit_select_the_rows():
    assert "top 3 by a" in frame(10, "a").sort("a").head(3).explain()


def test_an_aggregate_that_is_written_twice_is_computed_once():
    query = frame(4, "a").select(x=col("a").sum(), y=col("a").sum() + 1)
    assert query.explain().count("aggregate") == 1
    assert query.collect().to_pylist() == [{"x": 6, "y": 7}]


def test_subplans_that_are_written_alike_run_once(tmp_path):
    table = ta.table({"a": [1, 2, 2], "b": [5, 6, 7]})
    table.lazy().sink_parquet(tmp_path / "t.parquet")
    for source in [table.lazy, lambda: ta.scan_parquet(tmp_path / "t.parquet")]:
        one, other = (source().filter(col("b") > 5).group_by("a").agg(col("b").sum().alias(name)) for name in "xy")
        query = one.join(other, on="a")
        assert query.explain().count("aggregate") == 1
        assert query.collect().to_pylist() == [{"a": 2, "x": 13, "y": 13}]


VARIANTS = [
    lambda frame: frame.group_by("a").agg(col("b").max()),
    lambda frame: frame.group_by("a").agg(col("b").min()),
    lambda frame: frame.group_by(a="b").agg(b=col("a").max()),
    lambda frame: frame.filter(col("b") > 5).unique("a"),
    lambda frame: frame.filter(col("b") > 6).unique("a"),
    lambda frame: frame.unique("a"),
    lambda frame: frame.unique("a", keep="last"),
    lambda frame: frame.sort("b").head(1),
    lambda frame: frame.sort("b").head(2),
    lambda frame: frame.sort("b", descending=True).head(2),
    lambda frame: frame.join(frame, on="a").select("a", "b").unique().sort("a", "b"),
    lambda frame: frame.join(frame, on="a").select("a", b=col("b") - col("b_right")).sort("a", "b"),
    lambda frame: frame.join(frame, on="a").select("a", b=col("b_right") - col("b") * 2).sort("a", "b"),
    lambda frame: frame.join(frame, on="a", how="anti"),
    lambda frame: frame.join(frame, on="a", how="anti", nulls_equal=True),
]


def test_subplans_that_differ_a_little_keep_their_own_rows():
    tables = [ta.table({"a": [1, 2, 2, None], "b": values}) for values in ([5, 6, 7, 8], [9, 7, 6, 5])]
    parts = [variant(table.lazy()) for variant in VARIANTS * 2 for table in tables]
    with ta.device("cpu"):
        assert ta.concat(parts).collect().to_pylist() == [row for part in parts for row in part.collect().to_pylist()]


def test_a_frame_that_is_read_twice_runs_once():
    counts = frame(10, "a").group_by("a").len()
    assert counts.join(counts, on="a").explain().count("aggregate") == 1


@pytest.mark.parametrize("how", ["inner", "left", "right", "full", "semi", "anti"])
@pytest.mark.parametrize("nulls_equal", [False, True])
def test_only_the_groups_that_can_match_are_made(how, nulls_equal):
    few = ta.table({"a": [1, 1, None, 99]}).lazy().with_row_index("b")
    groups = ta.table({"a": [None, *range(19)] * 20}).lazy().group_by("a").len("c")
    for left, right, keeps_all_groups in [(few, groups, ("right", "full")), (groups, few, ("left", "full", "anti"))]:
        query = left.join(right, on="a", how=how, nulls_equal=nulls_equal)
        assert query.explain().count("join") == (1 if how in keeps_all_groups else 2)
        optimised, plain = (sorted(map(repr, query.collect(optimized=flag).to_pylist())) for flag in [True, False])
        assert optimised == plain


@pytest.mark.parametrize("how", ["left", "semi", "anti"])
def test_only_the_rows_that_can_match_are_indexed(how):
    few, many = ta.table({"a": [1, 1, None, -1]}).lazy(), frame(100_000, "a", "b")
    query = few.join(many, on="a", how=how, maintain_order="left")
    assert query.explain().count("join") == 2
    with ta.device("cpu"):
        assert query.collect().to_pylist() == query.collect(optimized=False).to_pylist()


@pytest.fixture(params=["memory", "parquet"])
def stored(request, tmp_path):
    """Makes a frame of some columns, in each way that has statistics."""

    def stored(**columns):
        table = ta.table(columns, device="cpu").lazy()
        if request.param == "memory":
            return table
        table.sink_parquet(path := tmp_path / f"{next(iter(columns))}.parquet")
        return ta.scan_parquet(path)

    return stored


ROWS = np.arange(300_000)


@pytest.mark.parametrize(("bound", "built"), [(1_000, "b"), (299_000, "a")])
def test_the_side_that_a_filter_leaves_smaller_is_built(stored, bound, built):
    query = stored(a=ROWS[:60_000]).join(stored(b=ROWS).filter(col("b") < bound), left_on="a", right_on="b")
    assert f"columns: {built}" in pipelines(query)[0]


def test_a_join_on_keys_with_few_values_comes_last(stored):
    facts = stored(kind=ROWS % 3, owner=ROWS)
    query = facts.join(stored(k=ROWS[:3000] % 3), left_on="kind", right_on="k")
    query = query.join(stored(o=ROWS), left_on="owner", right_on="o")
    joins = [line for line in query.explain().splitlines() if "join with" in line]
    assert ["kind" in line for line in joins] == [False, True]


def test_a_join_that_drops_most_rows_goes_before_a_slow_filter():
    facts = ta.table({"a": ROWS, "text": pa.array(ROWS).cast(pa.string())}, device="cpu").lazy()
    few = frame(100_000, "a").filter(col("a") < 18)
    query = facts.filter(~col("text").match_like("%7%"), col("a") < 30_000).join(few, on="a")
    assert [line.split()[0] for line in pipelines(query)[1].splitlines()[3:-1]] == ["filter", "inner", "filter"]
    assert query.collect()["a"].to_pylist() == [row for row in range(18) if row % 10 != 7]


OTHER_TYPES = [pa.null(), pa.dictionary(pa.int8(), pa.string()), pa.list_(pa.int8()), pa.decimal256(40, 2)]


@pytest.mark.parametrize("dtype", [*ALL_TYPES, *OTHER_TYPES], ids=str)
def test_a_column_of_any_type_can_be_sampled(rng, stored, dtype):
    values = column(rng, dtype, 100) if dtype in ALL_TYPES else pa.nulls(100, dtype)
    few = stored(x=values, k=ROWS[:100]).filter(col("x").is_not_null())
    query = few.join(few, on="x", how="semi").join(stored(k=ROWS), on="k")
    with ta.device("cpu"):
        assert query.collect().num_rows == 100 - values.null_count


def test_statistics_give_the_same_plan_on_every_device(device):
    def plan(name, chunk_rows):
        def source(**columns):
            return ta.table(pa.Table.from_batches(pa.table(columns).to_batches(chunk_rows)), device=name).lazy()

        facts = source(a=ROWS, text=pa.array(ROWS % 7).cast(pa.string()), b=ROWS * 7919 % 1000)
        query = facts.filter(col("b") < 990, col("text") == "3", col("a") > 290_000).join(source(a=ROWS[:9000]), on="a")
        return re.sub(r" on (cpu|cuda|metal)\S*", "", query.explain())

    assert plan(device, None) == plan("cpu", 777)


DROPPING_THE_ZERO = {
    "join": lambda frame: frame.join(ta.table({"k": [1]}), on="k"),
    "semi join": lambda frame: frame.join(ta.table({"k": [1]}), on="k", how="semi"),
    "filter": lambda frame: frame.sort("k").filter(col("k") + 0 == 1),
    "unique": lambda frame: frame.unique("same"),
    "groups": lambda frame: frame.group_by("k", "x").agg(n=col("k").sum()).filter(col("n") == 1),
}


@pytest.mark.parametrize("name", DROPPING_THE_ZERO)
def test_a_checked_function_sees_no_row_that_was_dropped_before_it(name):
    kept = DROPPING_THE_ZERO[name](ta.table({"k": [1, 2], "x": [3, 0], "same": [7, 7]}).lazy())
    assert kept.filter(6 / col("x") == 2).collect().num_rows == 1
    assert kept.join_where(frame(3, "y"), 6 / col("x") == col("y")).collect().num_rows == 1


def test_a_projection_that_is_read_twice_sees_only_the_rows_that_each_reader_keeps():
    ratios = ta.table({"x": [3, 0, -2]}).lazy().with_columns(ratio=6 / col("x"))
    stacked = ta.concat([ratios.filter(col("x") > 0), ratios.filter(col("x") < 0)])
    assert stacked.collect()["ratio"].to_pylist() == [2, -3]


CHAINS = {
    "filters": lambda frame: frame.with_columns(col("a") + 1).filter(col("a") > 0).with_columns(col("a") - 1),
    "sorts": lambda frame: frame.sort("a").head(9),
    "joins": lambda frame: frame.join(ta.table({"a": [0, 1, 2]}), on="a"),
    "windows": lambda frame: frame.with_columns(col("a").cum_max()),
    "doubling": lambda frame: ta.concat([frame, frame]).head(3),
}


@pytest.mark.parametrize("name", CHAINS)
def test_a_thousand_operations_run_on_a_small_stack(name):
    def count():
        query = frame(3, "a")
        for _ in range(1000):
            query = CHAINS[name](query)
        with ta.device("cpu"):
            results.append(sorted(query.collect()["a"].to_pylist()))

    results, usual = [], threading.stack_size(1 << 20)
    thread = threading.Thread(target=count)
    thread.start()
    threading.stack_size(usual)
    thread.join()
    assert results == [[0, 1, 2]]
