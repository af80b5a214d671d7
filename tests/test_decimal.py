"""decimal128: pyarrow's types, and the mathematically right values."""

import decimal
from decimal import Decimal

import pyarrow as pa
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support.compare import assert_same
from support.generate import LENGTHS, column, hide
from support.reference import assert_calls_match_pyarrow, expect, select

MONEY = pa.decimal128(15, 2)
WIDEST = pa.decimal128(38, 0)
LARGEST = 10**38 - 1
EXACT = decimal.Context(prec=2000)


def decimals(values, dtype):
    return pa.array([None if value is None else Decimal(value) for value in values], dtype)


@pytest.mark.parametrize(
    ("left", "right"),
    [((15, 2), (15, 2)), ((5, 1), (9, 6)), ((18, 0), (18, 4)), ((24, 3), (10, 10)), ((1, 0), (30, 0))],
    ids=str,
)
def test_arithmetic_matches_pyarrow(run, rng, left, right):
    a, b = column(rng, pa.decimal128(*left)), column(rng, pa.decimal128(*right))
    calls = [(function + form, "a", "b") for function in ["add", "subtract", "multiply"] for form in ["", "_checked"]]
    calls += [("negate", "a"), ("abs", "a"), ("negate_checked", "b"), ("abs_checked", "b")]
    assert_calls_match_pyarrow(run, {"a": a, "b": b}, [*calls, ("less", "a", "b"), ("equal", "a", "b")])


@pytest.mark.parametrize(("left", "right"), [((15, 2), (15, 2)), ((5, 1), (9, 6)), ((12, 0), (24, 3))], ids=str)
def test_division_matches_pyarrow(run, rng, left, right):
    a, b = column(rng, pa.decimal128(*left)), pa.concat_arrays([column(rng, pa.decimal128(*right))])
    columns = {"a": a, "b": hide(b, [not value for value in b.to_pylist()])}
    assert_calls_match_pyarrow(run, columns, [("divide", "a", "b"), ("divide_checked", "a", "b")])


def test_division_by_zero(run):
    with pytest.raises(pa.ArrowInvalid, match=r"(?i)divide by zero"):
        run(tc.divide, decimals(["1", "2"], MONEY), decimals(["1", "0"], MONEY))


def test_mixed_with_integers_and_floats(run, rng):
    columns = {str(dtype): column(rng, dtype) for dtype in [pa.int8(), pa.int64(), pa.uint64()]}
    calls = [(function, "d", name) for name in columns for function in ["add", "multiply", "greater"]]
    columns |= {"d": column(rng, MONEY), "quarters": decimals(rng.integers(-999, 999, 1025) / 4, MONEY)}
    columns["double"] = column(rng, pa.float64())
    assert_calls_match_pyarrow(run, columns, [*calls, ("multiply", "quarters", "double"), ("sqrt", "quarters")])


def test_eager_calls_at_every_length(run, rng):
    for length in LENGTHS:
        x = column(rng, MONEY, length)
        assert_same(run(tc.multiply, x, Decimal("-1.075")), expect("multiply", x, Decimal("-1.075")), f"{length} rows")


def test_comparison_across_scales(run):
    left, right = decimals(["2.5", "0.3"], pa.decimal128(5, 1)), decimals(["1.125"] * 2, pa.decimal128(5, 3))
    assert run(tc.greater, left, right).to_pylist() == [True, False]


@pytest.mark.parametrize("function", ["add", "multiply"])
def test_functions_refuse_a_result_type_past_38_digits(run, function):
    x = decimals([1], WIDEST)
    with pytest.raises(pa.ArrowInvalid, match=r"(?i)precision"):
        run(getattr(tc, function), x, x)


def test_expressions_cap_the_precision_at_38(run, rng):
    columns = {name: column(rng, MONEY, within=(-(10**6), 10**6)) for name in "abc"}
    result = run(select, columns, out=ta.col("a") * (1 - ta.col("b")) * (1 + ta.col("c")))
    with decimal.localcontext(EXACT):
        rows = zip(*(values.to_pylist() for values in columns.values()), strict=True)
        expected = [None if None in (a, b, c) else a * (1 - b) * (1 + c) for a, b, c in rows]
    assert_same(result["out"], pa.array(expected, pa.decimal128(38, 6)))


def test_a_capped_result_may_use_every_digit(run):
    columns = {"a": decimals([10**19 - 1, 1 - 10**19], WIDEST), "b": decimals([10**19 + 1] * 2, WIDEST)}
    assert_same(run(select, columns, out=ta.col("a") * ta.col("b"))["out"], decimals([LARGEST, -LARGEST], WIDEST))


@pytest.mark.parametrize(
    ("a", "operator", "b"),
    [
        (LARGEST, "__add__", 1),
        (LARGEST, "__add__", LARGEST),
        (-LARGEST, "__sub__", 1),
        (10**19, "__mul__", 10**19),
        (2**64, "__mul__", 2**64),  # Wraps to zero in 128 bits.
    ],
)
def test_a_capped_result_is_checked(run, a, operator, b):
    with pytest.raises(pa.ArrowInvalid, match=r"\brow 1\b"):
        run(lambda: getattr(ta.array(decimals([0, a], WIDEST)), operator)(ta.array(decimals([0, b], WIDEST))))


@pytest.mark.parametrize("safe", [True, False])
def test_casts_match_pyarrow(run, rng, safe):
    columns = {"money": column(rng, MONEY), "integer": column(rng, pa.int32())}
    casts = [("money", pa.decimal128(38, 20)), ("integer", pa.decimal128(12, 2))]
    casts += [] if safe else [("money", pa.decimal128(15, 1)), ("money", pa.int64())]
    result = run(select, columns, **{str(target): ta.col(name).cast(target, safe=safe) for name, target in casts})
    for name, target in casts:
        assert_same(result[str(target)], expect("cast", columns[name], target, safe=safe), f"{name} to {target}")


@pytest.mark.parametrize(
    ("value", "target"),
    [("1.25", pa.decimal128(15, 1)), ("1000", pa.decimal128(5, 2)), ("1.50", pa.int8()), ("128", pa.int8())],
    ids=str,
)
def test_a_safe_cast_refuses_to_change_a_value(run, value, target):
    assert run(tc.cast, decimals(["-7"], MONEY), target).to_pylist() == [-7]
    with pytest.raises(pa.ArrowInvalid, match=r"\brow 1\b"):
        run(tc.cast, decimals(["-7", value], MONEY), target)


@pytest.mark.parametrize("dtype", [MONEY, pa.decimal128(38, 10), pa.decimal128(38, 38)], ids=str)
def test_a_cast_to_double_is_correctly_rounded(run, rng, dtype):
    x = column(rng, dtype)
    expected = pa.array([None if value is None else float(value) for value in x.to_pylist()])
    assert_same(run(tc.cast, x, pa.float64()), expected)


@pytest.mark.parametrize("target", [MONEY, pa.decimal128(38, 20)], ids=str)
def test_a_cast_from_double_is_correctly_rounded(run, rng, target):
    x = pa.concat_arrays([column(rng, pa.float64(), within=(-1e9, 1e9)), pa.array([0.125, -0.375, 5e-324, -0.0])])
    last_place = Decimal(1).scaleb(-target.scale)
    expected = [None if value is None else EXACT.quantize(Decimal(value), last_place) for value in x.to_pylist()]
    assert_same(run(tc.cast, x, target), pa.array(expected, target))


def test_a_cast_from_float32_invents_no_digits(run):
    result = run(tc.cast, pa.array([123456792.0], pa.float32()), pa.decimal128(38, 20))
    assert result.to_pylist() == [Decimal("123456792")]


def test_a_float_that_is_no_decimal_is_refused(run):
    for value in [float("nan"), float("inf"), 1e13]:
        with pytest.raises(pa.ArrowInvalid, match=r"\brow 1\b"):
            run(tc.cast, pa.array([1.0, value]), MONEY)


def test_mean_rounds_half_away_from_zero(run):
    for values, mean in [(["0.01", "0.02"], "0.02"), (["-0.02", "-0.03"], "-0.03"), (["0", "0", "0.01"], "0")]:
        assert_same(run(tc.mean, decimals(values, MONEY)), pa.scalar(Decimal(mean), MONEY))


def test_a_sum_may_pass_128_bits_on_its_way(run):
    x = decimals([LARGEST] * 500 + [7] + [-LARGEST] * 500, WIDEST)
    assert_same(run(tc.sum, x), pa.scalar(Decimal(7), WIDEST))
    assert_same(run(tc.mean, x[:500]), pa.scalar(Decimal(LARGEST), WIDEST))


def test_a_sum_that_does_not_fit_raises(run):
    for values in [[LARGEST, 1], [-LARGEST] * 4, [2**126] * 4]:
        with pytest.raises(pa.ArrowInvalid, match=r"(?i)overflow"):
            run(tc.sum, decimals(values, WIDEST))
