"""Bit-for-bit comparison: -0.0 is not 0.0, and a NaN equals only a NaN with the same payload."""

import numpy as np
import pyarrow as pa

import twinarrow as ta

_BITS = {pa.float16(): pa.uint16(), pa.float32(): pa.uint32(), pa.float64(): pa.uint64()}


def to_arrow(result):
    """A twinarrow array, table or scalar as pyarrow's. Anything else is returned as it is."""
    if isinstance(result, ta.Table):
        return pa.table(result)
    if isinstance(result, ta.Array):
        return pa.array(result)
    if hasattr(result, "as_py") and not isinstance(result, pa.Scalar):
        return pa.scalar(result.as_py(), arrow_type(result))
    return result


def arrow_type(value):
    return pa.field(value.type).type


def assert_same(actual, expected, where="result"):
    """Requires equal types, nulls and bits. Chunking and the bytes under nulls are free to differ."""
    __tracebackhide__ = True
    if isinstance(expected, pa.Table):
        assert actual.column_names == expected.column_names, where
        for name in expected.column_names:
            assert_same(actual[name], expected[name], f"{where}, column {name!r}")
        return
    assert isinstance(actual, pa.Scalar) == isinstance(expected, pa.Scalar), where
    assert actual.type == expected.type, where
    actual, expected = _as_array(actual), _as_array(expected)
    assert len(actual) == len(expected), where
    if pa.types.is_struct(expected.type):
        for field, left, right in zip(expected.type, actual.flatten(), expected.flatten(), strict=True):
            assert_same(left, right, f"{where}, field {field.name!r}")
        return
    actual.validate(full=True)
    left, right = _comparable(actual), _comparable(expected)
    if not left.equals(right):
        rows = [row for row in range(len(left)) if not left[row].equals(right[row])]
        first = rows[0]
        raise AssertionError(
            f"{where}: {len(rows)} of {len(left)} rows differ; row {first} is "
            f"{_show(actual[first], left[first])}, not {_show(expected[first], right[first])}"
        )


def canonical_nans(values):
    """Each NaN replaced by the canonical one, which twinarrow computes. pyarrow leaves the choice to the hardware."""
    if values.type not in _BITS:
        return values
    array = _as_array(values)
    numbers = array.fill_null(0).to_numpy()
    numbers = np.where(np.isnan(numbers), numbers.dtype.type("nan"), numbers)
    return pa.array(numbers, mask=array.is_null().to_numpy(zero_copy_only=False))


def _as_array(values):
    if isinstance(values, pa.Scalar):
        return pa.repeat(values, 1)
    if isinstance(values, pa.ChunkedArray):
        chunks = list(filter(len, values.chunks))
        # pyarrow cannot join dictionaries that hold nulls, even to an empty one.
        return chunks[0] if len(chunks) == 1 else pa.concat_arrays([pa.array([], values.type), *chunks])
    # pyarrow imports an empty slice with buffers too short for its offset, and then rejects it.
    return values if len(values) else pa.array([], values.type)


def _comparable(array):
    if pa.types.is_dictionary(array.type):
        return _comparable(array.dictionary_decode())
    return array.view(_BITS[array.type]) if array.type in _BITS else array


def _show(value, bits):
    return f"{value} ({bits.as_py():#x})" if value.is_valid and value.type in _BITS else repr(value)
