"""The functions that pyarrow lacks, and that the Polars and SQL engines are made from."""

import random
import re
from decimal import Decimal
from fractions import Fraction

import pyarrow as pa
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from twinarrow._native import respell_regex


def decimals(rng, count, digits, scale):
    """Of every length, with many that end in 5 or lie beside the largest that doubles are used for."""

    def draw():
        magnitude = rng.choice(
            [rng.randrange(10 ** rng.randint(1, digits)), 5 * 10 ** rng.randrange(4), 2**51 - 1, 2**51]
        )
        return Decimal(f"{rng.choice('+-')}{(magnitude % 10**digits) or 1}e-{scale}")

    return pa.array([draw() for _ in range(count)], pa.decimal128(digits, scale))


@pytest.mark.parametrize(
    ("function", "exact"), [("multiply_rounded", Fraction.__mul__), ("divide_rounded", Fraction.__truediv__)]
)
@pytest.mark.parametrize("layouts", [[(6, 2), (5, 1), 2], [(24, 9), (20, 7), 3], [(16, 0), (16, 1), 4]], ids=str)
def test_decimals_round_with_ties_to_even(run, function, exact, layouts):
    rng, (first, second, scale) = random.Random(1), layouts
    x, y = decimals(rng, 3000, *first), decimals(rng, 3000, *second)
    result = run(getattr(tc, function), x, y, scale)
    expected = [
        round(exact(Fraction(a), Fraction(b)), scale) for a, b in zip(x.to_pylist(), y.to_pylist(), strict=True)
    ]
    assert result.type.scale == scale
    assert [Fraction(value) for value in result.to_pylist()] == expected


def test_a_rounded_decimal_that_does_not_fit_raises(run):
    large = pa.array([Decimal(10**37), None], pa.decimal128(38, 0))
    assert run(tc.multiply_rounded, large, Decimal("9.5"), 0).to_pylist() == [95 * 10**36, None]
    with pytest.raises(ValueError, match="overflow"):
        run(tc.multiply_rounded, large, Decimal("10.0"), 0)
    with pytest.raises(ValueError, match="Divide by zero"):
        run(tc.divide_rounded, large, 0, 0)
    with pytest.raises(ValueError, match="scale must be"):
        run(tc.divide_rounded, large, 1, 39)


def test_try_cast_gives_null_for_what_does_not_fit(run):
    assert run(tc.try_cast, pa.array([1.9, -1.0, float("nan"), None]), "uint8").to_pylist() == [1, None, None, None]
    assert run(tc.try_cast, pa.array(["7", "x", "300"]), "int8").to_pylist() == [7, None, None]


def test_reinterpret_keeps_bits_and_digits(run):
    bits = pa.array([-(2**63), -1, None, 0x3FF << 52])
    floats = run(tc.reinterpret, bits, "float64")
    assert repr(floats.to_pylist()) == "[-0.0, nan, None, 1.0]"
    assert run(tc.reinterpret, floats, "int64") == bits
    prices = pa.array([Decimal("-1.25"), None], pa.decimal128(20, 2))
    assert run(tc.reinterpret, prices, pa.decimal128(20, 0)).to_pylist() == [-125, None]
    with pytest.raises(pa.ArrowNotImplementedError):
        tc.reinterpret(bits, "float32")


def test_value_at_gives_null_outside_the_set(run):
    indices = pa.array([2, 0, 1, 3, -1, None], pa.int8())
    assert run(tc.value_at, indices, ["a", None, "c"]).to_pylist() == ["c", "a", None, None, None, None]
    assert run(tc.value_at, indices, pa.array([], pa.int8())).null_count == 6


def test_ensure_raises_only_where_the_condition_is_false(run):
    values = pa.array([1, None, 3])
    assert run(tc.ensure, values, pa.array([True, True, None]), "no").equals(values)
    with pytest.raises(ValueError, match="too small in 'ensure' at row 1"):
        run(tc.ensure, values, pa.array([True, False, False]), "too small")


@pytest.mark.parametrize(
    "pattern", [r"^\d+$", r"(?i)É\w", r"(?x) a \s b", r"(?:a+)?b{2,}?", r"[^\W\d]-|\.$", r"(?m)^b", "a|"]
)
def test_a_respelled_pattern_matches_as_a_unicode_one(pattern):
    texts = ["", "٣4", "éß", "a\u2003b", "aabb", "é-", "x.", "a\nb", "1-"]
    matches = tc.match_substring_regex(ta.array(texts), respell_regex(pattern)[0])
    assert matches.to_pylist() == [re.search(pattern, text) is not None for text in texts]
