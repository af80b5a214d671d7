"""Casts between text and booleans, integers, floats and decimals."""

from decimal import Decimal, localcontext
from fractions import Fraction

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support.compare import assert_same, canonical_nans
from support.generate import FLOATS, INTEGERS, STRINGS, column, hide, integer_range
from support.reference import select

DECIMALS = [pa.decimal32(9, 2), pa.decimal64(18, 18), pa.decimal128(15, 2), pa.decimal128(12, -3)]
DECIMALS += [pa.decimal128(38, 10), pa.decimal128(38, 38), pa.decimal256(76, 0), pa.decimal256(76, 75)]
NUMPY = {pa.float16(): np.float16, pa.float32(): np.float32, pa.float64(): np.float64}


def decimals(rng, dtype, length):
    def draw():
        digits = "".join(map(str, rng.integers(0, 10, rng.integers(1, dtype.precision + 1))))
        return Decimal(f"{rng.choice(['-', ''])}{digits}e{-dtype.scale}")

    largest = "9" * dtype.precision
    edges = [Decimal(f"{digits}e{-dtype.scale}") for digits in ["0", "1", "-1", largest, "-" + largest]]
    return pa.array([*edges, None, *(draw() for _ in range(length - 6))], dtype)


def floats(rng, dtype):
    """Any bits, each power of two and ten with its neighbours, the least subnormals, and short decimals."""
    kind = NUMPY[dtype]
    limits = np.finfo(kind)
    with np.errstate(all="ignore"):
        powers = np.array([2.0**n for n in range(-1074, 1024)] + [float(f"1e{n}") for n in range(-324, 309)]).astype(
            kind
        )
        near = [powers, np.nextafter(powers, kind(0)), np.nextafter(powers, kind("inf"))]
        short = (rng.integers(-(10**6), 10**6, 10_000) / 10.0 ** rng.integers(-6, 14, 10_000)).astype(kind)
        tiny = np.arange(200, dtype=kind) * limits.smallest_subnormal
    edges = np.array([-0.0, -np.inf, np.nan, limits.max], kind)
    return pa.array(np.concatenate([np.frombuffer(rng.bytes(400_000), kind), *near, short, tiny, edges]))


def parses(text, dtype):
    try:
        return pc.cast(pa.array([text]), dtype)
    except pa.ArrowInvalid:
        return None


def test_printing_and_parsing_back_match_pyarrow(run, rng):
    columns = {str(dtype): column(rng, dtype) for dtype in [pa.bool_(), *INTEGERS]}
    columns |= {str(dtype): decimals(rng, dtype, 1025) for dtype in DECIMALS}
    texts = {name: pc.cast(values, pa.string()) for name, values in columns.items()}
    assert_same(run(select, columns, **{name: ta.col(name).cast(pa.string()) for name in columns}), pa.table(texts))
    parsed = run(select, texts, **{name: ta.col(name).cast(values.type) for name, values in columns.items()})
    assert_same(parsed, pa.table(columns))


def test_integers_of_every_length(run):
    values = pa.array([sign * (10**n + step) for n in range(19) for step in (-1, 0, 1) for sign in (1, -1)])
    assert run(tc.cast, values, pa.string()).to_pylist() == list(map(str, values.to_pylist()))
    assert_same(run(tc.cast, pc.cast(values, pa.string()), pa.int64()), values)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_floats_print_shortest_and_read_back(run, rng, dtype):
    values = floats(rng, dtype)
    text = run(tc.cast, values, pa.string())
    assert_same(text, pc.cast(values, pa.string()))
    assert_same(run(tc.cast, text, dtype), canonical_nans(values))


@pytest.mark.parametrize("dtype", NUMPY, ids=str)
def test_text_at_and_beside_the_midpoint_of_two_floats_rounds_correctly(run, rng, dtype):
    kind, texts, expected = NUMPY[dtype], [], []
    values = floats(rng, dtype).to_numpy()
    values = np.abs(values[np.isfinite(values)])
    limits = np.finfo(kind)
    for low in [kind(0), limits.smallest_subnormal, limits.smallest_normal, limits.max, *rng.choice(values, 600)]:
        with np.errstate(over="ignore"):
            high = np.nextafter(low, kind("inf"))
        middle = (Fraction(float(low)) + (Fraction(float(high)) if np.isfinite(high) else 2**limits.maxexp)) / 2
        with localcontext(prec=1200):
            exact = Decimal(middle.numerator) / middle.denominator
            texts.append(format(exact, rng.choice(["e", "f"])))
            expected.append(high if low.tobytes()[0] % 2 else low)
            for digits in (18, 25, 1000):
                nudge = Decimal(1).scaleb(exact.adjusted() - digits)
                texts += [format(exact - nudge, "e"), format(exact + nudge, "f")]
                expected += [low, high]
    parsed = run(tc.cast, pa.array(texts), dtype).to_numpy()
    assert [text for text, ours, right in zip(texts, parsed, expected, strict=True) if ours != right] == []


def test_any_digits_and_exponent_parse_as_python_does(run, rng):
    def draw():
        digits = "0" * rng.integers(3) ** 4 + "".join(map(str, rng.integers(0, 10, rng.integers(1, 30))))
        point = rng.integers(len(digits) + 1)
        return f"{digits[:point]}.{digits[point:]}e{rng.integers(-360, 330)}"

    texts = [draw() for _ in range(20_000)] + ["0." + "0" * 5000 + "1e5001", "1" + "0" * 5000 + "e-5000", "0e999"]
    assert_same(run(tc.cast, pa.array(texts), pa.float64()), pa.array(map(float, texts)))


SPELLINGS = ["", " 1", "1 ", "+1", "-1", "-", "+", "--1", "-0", "0" * 40 + "7", "1.", ".5", ".", "1.5.", "1,5", "1\0"]
SPELLINGS += [
    "1e",
    "1e+",
    "1e2",
    "1E-2",
    ".e1",
    "1.e1",
    "e1",
    "1e2x",
    "1e" + "9" * 30,
    "1e-" + "9" * 30,
    "1_0",
    "\u0661",
]
SPELLINGS += ["0x7f", "0XfF", "0x100", "0x", "-0x1", "0xg", "0x" + "f" * 16, "0x" + "0" * 17, "1234567:", "/2345678"]
SPELLINGS += ["inf", "-INF", "+Infinity", "infinit", "nan", "-NaN", "nan(a_1)", "nan()", "nan(", "nan(-)", "nano"]
SPELLINGS += ["true", "tRUE", "False", "0", "1", "01", "t", "true ", "1.230", "1.234", "999.99", "1000", "9" * 20]


@pytest.mark.parametrize(
    "dtype", [pa.bool_(), pa.int8(), pa.uint8(), pa.int64(), pa.uint64(), pa.float64(), pa.decimal128(5, 2)], ids=str
)
def test_the_same_spellings_are_accepted_as_by_pyarrow(run, dtype):
    limits = integer_range(dtype) if dtype in INTEGERS else ()
    for text in SPELLINGS + [str(limit + step) for limit in limits for step in (-1, 0, 1)]:
        if (expected := parses(text, dtype)) is not None:
            assert_same(run(tc.cast, pa.array([text]), dtype), canonical_nans(expected), repr(text))
        else:
            with pytest.raises(pa.ArrowInvalid, match="at row 1"):
                run(tc.cast, pa.array(["1", text, text]), dtype)


@pytest.mark.parametrize("layout", [*STRINGS, pa.binary()], ids=str)
def test_text_under_a_null_is_not_parsed(run, layout):
    values = hide(pa.array(["12", "no number, and long", "-3"], layout), [False, True, False])
    assert run(tc.cast, values, pa.int64()).to_pylist() == [12, None, -3]


def test_a_decimal_of_any_length_is_truncated_exactly(run):
    options = tc.CastOptions(pa.decimal128(20, 4), allow_decimal_truncate=True)
    cases = {"2." + "1" * 60: "2.1111", "-0." + "9" * 300: "-0.9999", "7" * 90 + "e-85": "77777.7777", "1e-400": "0"}
    assert run(tc.cast, pa.array(cases), options=options).to_pylist() == list(map(Decimal, cases.values()))
    with pytest.raises(pa.ArrowInvalid, match="does not fit"):
        run(tc.cast, pa.array(["1" + "0" * 16]), options=options)


def test_a_decimal_is_judged_by_its_value_however_it_is_spelled(run):
    values = pa.array(["1." + "0" * 100, "0e100", "0" * 100 + "5e-2", "1" + "0" * 100 + "e-100"])
    assert run(tc.cast, values, pa.decimal128(5, 2)).to_pylist() == [1, 0, Decimal("0.05"), 1]
    for text in ["1e+-1", "1e0x1", "1." + "0" * 100 + "1"]:
        with pytest.raises(pa.ArrowInvalid):
            run(tc.cast, pa.array([text]), pa.decimal128(5, 2))


@pytest.mark.parametrize("dtype", [pa.int64(), pa.float64(), pa.decimal128(38, 19)], ids=str)
def test_a_point_or_a_stray_at_each_place_among_digits(run, device, dtype):
    """The digits of the rows before and after must not be taken for a row's own."""
    digits = "9182736450918273645"
    texts = [
        f"{sign}{digits[:place]}{stray}{digits[place:length]}"
        for length in range(20)
        for place in range(length + 1)
        for sign, stray in [("", ""), ("-", "."), ("", "."), ("", ".."), ("-", "/"), ("", ":"), ("", "é")]
    ]
    accepted = [text for text in texts if parses(text, dtype)]
    assert_same(run(tc.cast, pa.array(accepted), dtype), pa.array(accepted).cast(dtype))
    for text in sorted(set(texts) - set(accepted))[:: 1 if device == "cpu" else 40]:
        with pytest.raises(pa.ArrowInvalid):
            run(tc.cast, pa.array(["1" * 18, text, "1"]), dtype)
