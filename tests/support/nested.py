"""Random arrays of any type, nested or not, and a comparison that sees only their values."""

from decimal import Decimal

import pyarrow as pa
import pyarrow.compute as pc

T = pa.types
LISTS = (pa.ListType, pa.LargeListType, pa.ListViewType, pa.LargeListViewType, pa.FixedSizeListType)


def value(rng, dtype, nulls=0.15):
    """One Python value."""
    if T.is_null(dtype) or rng.random() < nulls:
        return None
    if T.is_map(dtype):
        return [(value(rng, dtype.key_type, 0), value(rng, dtype.item_type)) for _ in range(rng.integers(12))]
    if isinstance(dtype, LISTS):
        size = dtype.list_size if T.is_fixed_size_list(dtype) else rng.choice([0, 1, 2, 3, 4, 11])
        return [value(rng, dtype.value_type, 0.15 * dtype.value_field.nullable) for _ in range(size)]
    if T.is_struct(dtype):
        return {field.name: value(rng, field.type, 0.15 * field.nullable) for field in dtype}
    if T.is_dictionary(dtype):
        return value(rng, dtype.value_type, 0)
    number = int(rng.integers(-3, 6))
    if T.is_decimal(dtype):
        return Decimal(f"{number}{'7' * (dtype.precision - 1)}E-{dtype.scale}")
    if T.is_fixed_size_binary(dtype):
        return rng.bytes(dtype.byte_width)
    if T.is_interval(dtype):
        return pa.MonthDayNano([number, -number, number << 40])
    if T.is_boolean(dtype):
        return number > 0
    if T.is_floating(dtype):
        return number / 4
    return number if T.is_integer(dtype) else "né" * abs(number)


def sample(rng, dtype, rows):
    """An array that starts at an offset."""
    if T.is_union(dtype):
        tags = pa.array(rng.choice(dtype.type_codes, rows + 3), pa.int8())
        members = [sample(rng, field.type, rows + 3) for field in dtype]
        names = [field.name for field in dtype]
        if dtype.mode == "sparse":
            return pa.UnionArray.from_sparse(tags, members, names, dtype.type_codes)[3:]
        return pa.UnionArray.from_dense(tags, pa.array(range(rows + 3), pa.int32()), members, names, dtype.type_codes)[
            3:
        ]
    if T.is_run_end_encoded(dtype):
        values = sample(rng, dtype.value_type, rows + 3).take([row // 3 for row in range(rows + 3)])
        return pc.run_end_encode(values, run_end_type=dtype.run_end_type)[3:]
    if isinstance(dtype, pa.BaseExtensionType):
        return pa.ExtensionArray.from_storage(dtype, sample(rng, dtype.storage_type, rows))
    return pa.array([value(rng, dtype) for _ in range(rows + 3)], dtype)[3:]


def chunked(rng, dtype, rows):
    """Chunks with buffers of their own, one of them empty."""
    return pa.chunked_array([sample(rng, dtype, size) for size in (rows // 3, 0, rows - rows // 3)], dtype)


def assert_holds(actual, dtype, values, where=""):
    __tracebackhide__ = True
    actual.validate(full=True)
    assert actual.type == dtype, where
    assert actual.to_pylist() == values, where


def assert_equivalent(actual, expected, where=""):
    __tracebackhide__ = True
    assert_holds(actual, expected.type, expected.to_pylist(), where)
