"""Exponentials, logarithms, powers, and the circular and hyperbolic functions, against mpmath and C99."""

import math
import os

import mpmath as mp
import numpy as np
import pyarrow as pa
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support.compare import assert_same, canonical_nans
from support.generate import FLOATS, all_pairs, boundaries, hide
from support.reference import expect, select

SAME_NAME = "exp expm1 ln log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh"
UNARY = {name: getattr(mp, name) for name in SAME_NAME.split()} | {"log2": lambda x: mp.log(x, 2)}
BINARY = {"logb": mp.log, "power": mp.power, "hypot": mp.hypot, "atan2": mp.atan2}
# The floats that come nearest to a multiple of π/2.
NEAREST_TO_AN_AXIS = {pa.float32(): math.ldexp(16367173, 72), pa.float64(): math.ldexp(6381956970095103, 797)}
SAMPLES = 120
# One user of each reduction.
EMULATED = [("exp", "float"), ("ln", "double"), ("sin", "double"), ("atan", "float")]


def arguments(rng, dtype):
    """Any bits, then the places where reductions and series hand over."""
    limits = np.finfo(dtype.to_pandas_dtype())
    shapes = [
        np.frombuffer(rng.bytes(2 * SAMPLES * dtype.byte_width), limits.dtype),
        rng.uniform(-1, 1, SAMPLES),
        rng.uniform(-4, 4, SAMPLES),
        rng.uniform(-1.06, 1.06, SAMPLES) * math.log(limits.max),
        rng.normal(size=SAMPLES) * 2 ** rng.uniform(-60, 60, SAMPLES),
        1 + rng.normal(size=SAMPLES) * 2 ** rng.uniform(-limits.nmant, 0, SAMPLES),
        np.floor(2 ** rng.uniform(0, limits.nmant, SAMPLES)) * np.pi / 2,
        [NEAREST_TO_AN_AXIS[dtype]],
    ]
    with np.errstate(invalid="ignore"):
        return np.concatenate(shapes).astype(limits.dtype)


def with_boundaries(rng, dtype):
    """Two columns: every pair of special values, powers whose results span the whole range, and random pairs."""
    special = [*boundaries(dtype), 2.0, -2.0, 2.5]
    bases = rng.uniform(0.6, 1.5, 2 * SAMPLES)
    exponents = rng.uniform(-1.06, 1, len(bases)) * math.log(np.finfo(dtype.to_pandas_dtype()).max) / np.log(bases)
    return [
        pa.concat_arrays([edges, pa.array(powers).cast(dtype), pa.array(arguments(rng, dtype))])
        for edges, powers in zip(all_pairs(special, dtype), [bases, exponents], strict=True)
    ]


def assert_within_one_ulp(name, actual, *columns):
    """Where the answer is finite and not zero, mpmath judges it. Elsewhere it has the bits of C's."""
    limits, exact = np.finfo(actual.type.to_pandas_dtype()), (UNARY | BINARY)[name]
    in_c = canonical_nans(expect(name, *columns))
    ordinary = np.isfinite(in_c.to_numpy()) & (in_c.to_numpy() != 0)
    for column in columns:
        ordinary &= np.isfinite(column.to_numpy()) & (column.to_numpy() != 0)
    assert_same(actual.filter(~ordinary), in_c.filter(~ordinary), name)
    rows = set(zip(*(values.filter(ordinary).to_pylist() for values in [actual, *columns]), strict=True))
    with mp.workprec(120):
        for result, *values in rows:
            truth = exact(*map(mp.mpf, values))
            ulp = mp.ldexp(1, max(mp.frexp(truth)[1] - 1, limits.minexp) - limits.nmant)
            assert abs(result - truth) < ulp, f"{name}{tuple(values)} is {truth}, not {result}"


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("name", UNARY | BINARY)
def test_results_are_within_one_ulp(rng, name, dtype):
    columns = with_boundaries(rng, dtype)[: 1 + (name in BINARY)]
    with ta.device("cpu"):
        assert_within_one_ulp(name, tc.call_function(name, columns), *columns)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
@pytest.mark.parametrize("name", UNARY | BINARY)
def test_every_device_gives_the_same_bits(run, device, rng, name, dtype):
    if (
        device == "metal-emulated"
        and (name, str(dtype)) not in EMULATED
        and not os.environ.get("TWINARROW_TEST_EVERY_CASE")
    ):
        pytest.skip("takes seconds to compile; set TWINARROW_TEST_EVERY_CASE")
    columns = with_boundaries(rng, dtype)[: 1 + (name in BINARY)]
    assert run(tc.call_function, name, columns).type == dtype


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_every_function_fits_in_one_kernel(run, rng, dtype):
    """Software floats are then called, where a short kernel has them written out."""
    expressions = {name: getattr(ta.col("x"), name)() for name in UNARY}
    assert run(select, {"x": arguments(rng, dtype)[::4]}, **expressions).column_names == list(UNARY)


def test_results_that_a_float_holds_are_exact():
    counts = np.arange(23.0)
    assert tc.log10(pa.array([float(10**n) for n in range(23)])).to_pylist() == list(counts)
    assert tc.power(10.0, pa.array(counts)).to_pylist() == [10**n for n in range(23)]
    assert tc.logb(pa.array(3.0**counts), 3.0).to_pylist() == list(counts)
    exponents = np.arange(-1074, 1024)
    assert tc.log2(pa.array(np.ldexp(1.0, exponents))).to_pylist() == list(exponents)
    assert tc.power(2.0, pa.array(exponents)).to_pylist() == list(np.ldexp(1.0, exponents))
    assert tc.hypot(pa.array(3 * counts), pa.array(4 * counts)).to_pylist() == list(5 * counts)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_a_square_does_not_depend_on_how_its_exponent_is_given(rng, dtype):
    x = pa.array(arguments(rng, dtype))
    assert_same(tc.power(x, 2), tc.power(x, pa.array([2.0] * len(x), dtype)))


@pytest.mark.parametrize(
    ("name", "inside", "outside", "cause"),
    [
        ("ln", 5e-324, -0.0, "logarithm of zero"),
        ("log2", math.inf, -5e-324, "logarithm of negative number"),
        ("log10", 1.0, -math.inf, "logarithm of negative number"),
        ("log1p", math.nextafter(-1, 0), -1.0, "logarithm of zero"),
        ("sin", 1e308, math.inf, "domain error"),
        ("cos", -1e308, -math.inf, "domain error"),
        ("tan", 0.0, math.inf, "domain error"),
        ("asin", -1.0, math.nextafter(-1, -2), "domain error"),
        ("acos", 1.0, math.nextafter(1, 2), "domain error"),
        ("acosh", 1.0, math.nextafter(1, 0), "domain error"),
        ("atanh", math.nextafter(-1, 0), -1.0, "domain error"),
    ],
)
def test_checked_forms_raise_just_outside_their_domain(name, inside, outside, cause):
    values = hide(pa.array([inside, math.nan, outside, outside]), [False, False, True, False])
    assert_same(tc.call_function(f"{name}_checked", [values[:3]]), tc.call_function(name, [values[:3]]))
    with pytest.raises(pa.ArrowInvalid, match=f"{cause} in '{name}_checked' at row 3"):
        tc.call_function(f"{name}_checked", [values])
