"""float16, on all 65,536 of its values."""

import numpy as np
import pyarrow as pa
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support.reference import select

EVERY = np.arange(2**16, dtype=np.uint16).view(np.float16)


def assert_bits(actual, expected):
    expected = np.where(np.isnan(expected), expected.dtype.type("nan"), expected)
    assert actual.to_numpy().dtype == expected.dtype
    assert actual.to_numpy().tobytes() == expected.tobytes()


@np.errstate(invalid="ignore")
def test_every_value_widens_and_is_classified(run):
    x = ta.col("x")
    expected = {"negate": -EVERY, "sign": np.sign(EVERY)}
    expected |= {"is_nan": np.isnan(EVERY), "is_inf": np.isinf(EVERY), "is_finite": np.isfinite(EVERY)}
    expressions = {name: getattr(x, name)() for name in expected}
    result = run(select, {"x": EVERY}, single=x.cast(pa.float32()), double=x.cast(pa.float64()), **expressions)
    for name, values in (expected | {"single": EVERY.astype("f4"), "double": EVERY.astype("f8")}).items():
        assert_bits(result[name], values)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@np.errstate(over="ignore", invalid="ignore")
def test_narrowing_rounds_once_to_even(run, dtype):
    steps = np.append(EVERY[:0x7C00].astype(dtype), dtype(2**16))
    ties = (steps[1:] + steps[:-1]) / 2
    x = np.concatenate([steps, ties, np.nextafter(ties, 0), np.nextafter(ties, np.inf), dtype([1e30, np.inf, np.nan])])
    x = np.concatenate([x, -x])
    assert_bits(run(tc.cast, pa.array(x), pa.float16()), x.astype(np.float16))


def test_integers_convert_both_ways():
    assert tc.cast(pa.array([2049, -7, 65519, 2**24]), pa.float16()).to_pylist() == [2048, -7, 65504, np.inf]
    halves = pa.array(np.float16([-128, 127, 1.5]))
    assert tc.cast(halves[:2], pa.int8()).to_pylist() == [-128, 127]
    with pytest.raises(pa.ArrowInvalid, match=r"truncated .* row 2"):
        tc.cast(halves, pa.int8())


@pytest.mark.parametrize("name", ["add", "less", "power", "modulo", "atan2"])
def test_arithmetic_is_refused_as_in_pyarrow(name):
    with pytest.raises(pa.ArrowNotImplementedError):
        tc.call_function(name, [pa.array(EVERY[:3])] * 2)
