"""As-of joins, against a plain search and against Polars and pyarrow."""

import decimal
import math
import random

import numpy as np
import pyarrow as pa
import pytest

import twinarrow as ta
from support import generate
from support.compare import assert_same
from support.joins import keys_of, lazy, rows_by_key, sides

STRATEGIES = ["backward", "forward", "nearest"]


def matches(left, right, **options):
    return lazy(left).join_asof(lazy(right), on="t", **options).collect()["r"]


def expected_matches(left, right, strategy, by=(), tolerance=math.inf, allow_exact_matches=True):
    times, candidates = right["t"].to_pylist(), rows_by_key(keys_of(right, by))

    def best(time, key):
        if time is None:
            return None
        rows = [
            row for row in candidates[key] if times[row] is not None and (allow_exact_matches or times[row] != time)
        ]
        below = [(times[row], row) for row in rows if times[row] <= time]
        above = [(times[row], row if strategy == "forward" else -row) for row in rows if times[row] >= time]
        ends = [min(above)] if above and strategy != "backward" else []
        ends += [max(below)] if below and strategy != "forward" else []
        if isinstance(time, str | bytes):
            return ends[0][1] if ends else None
        distances = [(0 if other == time else abs(other - time), abs(row)) for other, row in ends]
        distance, row = min(distances, key=lambda end: end[0], default=(0, None))
        return row if distance <= tolerance else None

    return [best(*row) for row in zip(left["t"].to_pylist(), keys_of(left, by), strict=True)]


def timed_sides(rng, is_sorted=False):
    def side(rows):
        times = rng.integers(0, 120, rows)
        groups = rng.choice(["a", "b", "a long group name"], rows)
        return {"t": np.sort(times) if is_sorted else pa.array(times, mask=rng.random(rows) < 0.1), "g": groups}

    return sides(side(150), side(90))


def test_sides_in_any_order_on_each_device(run, rng):
    left, right = timed_sides(rng)
    # It looks both ways.
    options = {"strategy": "nearest", "by": ["g"], "tolerance": 3}
    assert run(matches, left, right, **options).to_pylist() == expected_matches(left, right, **options)


@pytest.mark.parametrize("by", [None, "g"])
def test_a_long_run_of_crowded_values(rng, by):
    times = np.sort(np.concatenate([rng.integers(0, 10**4, 50_000), rng.integers(-(10**12), 10**12, 100)]))
    probes = np.concatenate([rng.integers(-5, 10**4 + 5, 500), rng.integers(-2 * 10**12, 2 * 10**12, 100)])
    left, right = sides(*({"t": values, "g": np.zeros(len(values), np.int8)} for values in (probes, times)))
    with ta.device("cpu"):
        found = pa.array(matches(left, right, by=by)).fill_null(-1)
    np.testing.assert_array_equal(found, np.searchsorted(times, probes, "right") - 1)


@pytest.mark.parametrize("allow_exact_matches", [True, False])
@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("dtype", generate.NUMBERS, ids=str)
def test_values_from_the_whole_range(rng, dtype, strategy, allow_exact_matches):
    left, right = sides({"t": generate.column(rng, dtype, 70)}, {"t": generate.column(rng, dtype, 50)})
    options = {"strategy": strategy, "allow_exact_matches": allow_exact_matches}
    for limit in ({}, {"tolerance": 2}):
        with ta.device("cpu"):
            assert matches(left, right, **options, **limit).to_pylist() == expected_matches(
                left, right, **options, **limit
            )


WIDE = [pa.decimal128(38, 20), pa.decimal256(76, 3)]


def wide_sides(rng, dtype):
    """Values about the edges of words, where a carry matters, and at both ends of the range."""
    draw, limit = random.Random(int(rng.integers(2**32))), 10**dtype.precision - 4
    centres = [0, *(sign * min(2**bits, limit) for bits in range(64, 257, 64) for sign in (1, -1))]

    def side(rows):
        digits = (draw.choice(centres) + draw.randint(-3, 3) for _ in range(rows))
        values = [None, *(decimal.Decimal(f"{each}e-{dtype.scale}") for each in digits)]
        return {"t": pa.array(values, dtype), "g": rng.integers(0, 2, rows + 1)}

    return sides(side(70), side(30))


@pytest.mark.parametrize("allow_exact_matches", [True, False])
@pytest.mark.parametrize("strategy", STRATEGIES)
@pytest.mark.parametrize("dtype", WIDE, ids=str)
def test_wide_decimals(rng, dtype, strategy, allow_exact_matches):
    left, right = wide_sides(rng, dtype)
    options = {"strategy": strategy, "allow_exact_matches": allow_exact_matches}
    steps = [decimal.Decimal(f"{digits}e-{dtype.scale}") for digits in (2, 2**64 - 1, 2**64 + 1)]
    for more in [{}, {"by": ["g"]}, *({"tolerance": limit} for limit in [*steps, 1, 1e60, math.inf])]:
        with ta.device("cpu"), decimal.localcontext(prec=100):
            assert matches(left, right, **options, **more).to_pylist() == expected_matches(
                left, right, **options, **more
            )


def test_wide_decimals_on_each_device(run, rng):
    left, right = wide_sides(rng, WIDE[0])
    options = {"strategy": "nearest", "tolerance": 1}
    with decimal.localcontext(prec=100):
        assert run(matches, left, right, **options).to_pylist() == expected_matches(left, right, **options)


def text_sides(rng, left_type, right_type):
    def side(rows, dtype):
        starts = rng.choice(["", "a", "é", "a long common beginning"], rows)
        texts = [start + "".join(rng.choice(["\0", "a", "b"], rng.integers(3)).tolist()) for start in starts]
        return {"t": pa.array([None, *texts]).cast(dtype), "g": rng.integers(0, 2, rows + 1)}

    return sides(side(70, left_type), side(30, right_type))


@pytest.mark.parametrize("options", [{}, {"by": ["g"]}, {"allow_exact_matches": False}], ids=str)
@pytest.mark.parametrize("strategy", ["backward", "forward"])
@pytest.mark.parametrize(
    "types",
    [(pa.string_view(), pa.dictionary(pa.int8(), pa.string())), (pa.binary(), pa.binary())],
    ids=["strings", "bytes"],
)
def test_strings(rng, types, strategy, options):
    left, right = text_sides(rng, *types)
    for rows in (right, right[:0]):
        with ta.device("cpu"):
            found = matches(left, rows, strategy=strategy, **options)
        assert found.to_pylist() == expected_matches(left, rows, strategy, **options)


def test_strings_on_each_device(run, rng):
    left, right = text_sides(rng, pa.string(), pa.string())
    assert run(matches, left, right, by=["g"]).to_pylist() == expected_matches(left, right, "backward", by=["g"])


@pytest.mark.parametrize("options", [{"strategy": "nearest"}, {"tolerance": 1}], ids=str)
def test_strings_have_no_distance(options):
    with pytest.raises(TypeError, match="no distance"):
        matches(*sides({"t": ["a"]}, {"t": ["b"]}), **options)


@pytest.mark.parametrize("right_rows", [2, 700, 100_000])
@pytest.mark.parametrize(("strategy", "side", "step"), [("backward", "right", -1), ("forward", "left", 0)])
def test_sorted_sides_of_any_density(run, rng, strategy, side, step, right_rows):
    probes = np.append(np.sort(rng.integers(-100, 5100, 3000)), np.iinfo(np.int64).max)
    times = np.sort(rng.integers(0, 5000, right_rows))
    found = run(matches, *sides({"t": probes}, {"t": times}), strategy=strategy)
    expected = np.searchsorted(times, probes, side) + step
    np.testing.assert_array_equal(found.fill_null(right_rows if step == 0 else -1), expected)


def test_floats_on_each_device(run, rng):
    left, right = sides({"t": generate.column(rng, pa.float32(), 70)}, {"t": generate.column(rng, pa.float32(), 50)})
    options = {"strategy": "nearest", "tolerance": 0.75}
    assert run(matches, left, right, **options).to_pylist() == expected_matches(left, right, **options)


def test_empty_sides(run, rng):
    options = {"strategy": "nearest", "by": ["g"], "tolerance": 3}
    left, right = timed_sides(rng)
    assert run(matches, left, right[:0], **options).null_count == len(left)
    assert len(run(matches, left[:0], right, **options)) == 0


@pytest.mark.parametrize(
    "options", [{}, {"by": "g"}, {"by": "g", "tolerance": 2}, {"allow_exact_matches": False}], ids=str
)
@pytest.mark.parametrize("strategy", STRATEGIES)
def test_frames_join_as_in_polars(rng, strategy, options):
    pl = pytest.importorskip("polars")
    left, right = timed_sides(rng, is_sorted=True)
    with ta.device("cpu"):
        joined = pa.table(lazy(left).join_asof(lazy(right), on="t", strategy=strategy, **options).collect())
    frames = pl.from_arrow(left), pl.from_arrow(right)
    expected = frames[0].join_asof(frames[1], on="t", strategy=strategy, check_sortedness=False, **options)
    assert_same(joined, expected.to_arrow().cast(joined.schema))


@pytest.mark.parametrize("dtype", [pa.int64(), pa.timestamp("ms")], ids=str)
@pytest.mark.parametrize("tolerance", [-100, -2, 0, 2, 100])
def test_tables_join_as_in_pyarrow(rng, tolerance, dtype):
    left, right = (side.set_column(0, "t", side["t"].cast(dtype)) for side in timed_sides(rng, is_sorted=True))
    with ta.device("cpu"):
        joined = ta.table(left).join_asof(ta.table(right), on="t", by="g", tolerance=tolerance)
    assert_same(pa.table(joined), left.join_asof(right, on="t", by="g", tolerance=tolerance))


def test_values_with_no_distance_are_refused():
    with pytest.raises(NotImplementedError, match="as-of"):
        matches(*sides({"t": [[1]]}, {"t": [[2]]}))
