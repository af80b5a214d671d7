"""Seeded Arrow columns that are awkward on purpose: sliced at odd offsets, with junk under their nulls."""

import itertools
from decimal import Decimal

import numpy as np
import pyarrow as pa

SIGNED = [pa.int8(), pa.int16(), pa.int32(), pa.int64()]
UNSIGNED = [pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64()]
INTEGERS = SIGNED + UNSIGNED
FLOATS = [pa.float32(), pa.float64()]
NUMBERS = INTEGERS + FLOATS
DECIMALS = [pa.decimal128(15, 2), pa.decimal128(38, 10)]
TEMPORAL = [pa.date32(), pa.timestamp("ms"), pa.timestamp("ns", "Europe/Madrid")]
STRINGS = [pa.string(), pa.large_string(), pa.string_view()]
ALL_TYPES = [pa.bool_(), *NUMBERS, *DECIMALS, *TEMPORAL, *STRINGS]
# One type for each way that values are laid out in memory.
LAYOUTS = [pa.bool_(), pa.int8(), pa.uint16(), pa.float32(), pa.int64(), DECIMALS[1], pa.string(), pa.string_view()]

MANY_BLOCKS = 20_011
# Either side of a subgroup and of a bitmap word, then one block of threads and more.
LENGTHS = [0, 1, 31, 32, 33, 63, 64, 65, 1025, MANY_BLOCKS]

_OFFSETS = [0, 1, 3, 7, 13, 67]
# Either side of a view's 4-byte prefix and 12 inline bytes, with shared prefixes, NULs and multi-byte characters.
_WORDS = ["", "\0", "a", "a\0", "ab", "lane", "lane ", "lane az", "lane by", "é", "中文", "\U0001f332", "\x7f", "Z"]
_WORDS += ["twelve bytes", "twelve bytes!", "twelve bytes?", "x" * 40, "x" * 40 + "a", "x" * 39 + "y", "long " * 60]


def column(rng, dtype, length=1025, *, nulls=0.2, within=None):
    """Values from the type's whole range, boundaries included, or else from the closed range `within`.

    Null rows hold values from the whole range either way, so a kernel that looks at them overflows.
    """
    offset = rng.choice(_OFFSETS)
    size = offset + length + 2
    values = _whole_range(rng, dtype, size)
    is_null = rng.random(size) < nulls
    if within is not None:
        values = np.where(is_null, values, _between(rng, dtype, size, *within))
    return hide(_to_array(values, dtype), is_null).slice(offset, length)


def hide(array, is_null):
    """Makes rows of an unsliced array null, and leaves their values in the buffer."""
    if not np.any(is_null):
        return array
    validity = pa.array(~np.asarray(is_null)).buffers()[1]
    return pa.Array.from_buffers(array.type, len(array), [validity, *array.buffers()[1:]])


def mask(rng, length, true_share=0.5, nulls=0.2):
    values = pa.array(rng.random(length + 5) < true_share)
    return hide(values, rng.random(length + 5) < nulls).slice(5)


def few_distinct(rng, dtype, length, distinct=12):
    """A column with nulls, whose rows repeat a few values from the type's whole range."""
    pool = _whole_range(rng, dtype, distinct)
    values = _to_array(pool[rng.integers(0, distinct, length + 3)], dtype)
    return hide(values, rng.random(length + 3) < 0.1).slice(3)


def chunked(rng, array, pieces=5):
    """The same rows, cut at random places, with an empty chunk among them."""
    cuts = sorted([0, 0, *rng.integers(0, len(array) + 1, pieces - 1), len(array)])
    return pa.chunked_array([array[start:stop] for start, stop in itertools.pairwise(cuts)], array.type)


def all_pairs(values, dtype):
    """Two columns that hold every ordered pair of `values`."""
    left, right = zip(*itertools.product(values, repeat=2), strict=True)
    return pa.array(left, dtype), pa.array(right, dtype)


def small(dtype):
    """A `within` range whose sums and products fit every numeric type."""
    return (0 if dtype in UNSIGNED else -11, 11)


def integer_range(dtype):
    limits = np.iinfo(_numpy_type(dtype))
    return limits.min, limits.max


def boundaries(dtype):
    """The values of a numeric type at which implementations go wrong."""
    if dtype in FLOATS:
        limits = np.finfo(_numpy_type(dtype))
        tiny, normal, epsilon = float(limits.smallest_subnormal), float(limits.smallest_normal), float(limits.eps)
        magnitudes = [0.0, tiny, 3 * tiny, normal - tiny, normal, epsilon / 2, 0.5, 1.0, 1 + epsilon, 3.0]
        magnitudes += [float(limits.max), np.inf, np.nan]
        return magnitudes + [-magnitude for magnitude in magnitudes]
    low, high = integer_range(dtype)
    root = 1 << dtype.bit_width // 2
    candidates = [low, low + 1, -root, -2, -1, 0, 1, 2, root // 2, root - 1, root, high // 2 + 1, high - 1, high]
    return sorted({value for value in candidates if low <= value <= high})


def _numpy_type(dtype):
    return np.dtype(f"int{dtype.bit_width}" if pa.types.is_temporal(dtype) else dtype.to_pandas_dtype())


def _whole_range(rng, dtype, size):
    if dtype == pa.bool_():
        return rng.random(size) < 0.5
    if dtype in STRINGS:
        suffixes = rng.choice(["", "", "0", "1", "é"], size)
        return np.array([_WORDS[rng.integers(len(_WORDS))] + str(suffix) for suffix in suffixes], object)
    if pa.types.is_decimal(dtype):
        return np.array([_unscaled(rng, dtype.precision) for _ in range(size)], object)
    if pa.types.is_temporal(dtype):
        limit = 50_000 if dtype == pa.date32() else 4 * 10**9
        return rng.integers(-limit, limit, size, _numpy_type(dtype))
    numpy_type = _numpy_type(dtype)
    any_bits = np.frombuffer(rng.bytes(size * numpy_type.itemsize), numpy_type)
    special = rng.choice(np.array(boundaries(dtype), numpy_type), size)
    return np.choose(rng.integers(0, 3, size), [any_bits, special, _between(rng, dtype, size, *small(dtype))])


def _unscaled(rng, precision):
    limit = 10 ** int(rng.integers(0, precision + 1))
    magnitude = limit - 1 if rng.random() < 0.2 else int.from_bytes(rng.bytes(16)) % limit
    return magnitude if rng.random() < 0.5 else -magnitude


def _between(rng, dtype, size, low, high):
    if dtype in FLOATS:
        return rng.uniform(low, high, size).astype(_numpy_type(dtype))
    if pa.types.is_decimal(dtype):
        return rng.integers(low * 10**dtype.scale, high * 10**dtype.scale, size, endpoint=True).astype(object)
    return rng.integers(low, high, size, _numpy_type(dtype), endpoint=True)


def _to_array(values, dtype):
    if pa.types.is_decimal(dtype):
        return pa.array([Decimal(f"{unscaled}e{-dtype.scale}") for unscaled in values], dtype)
    if pa.types.is_temporal(dtype):
        return pa.array(values).view(dtype)
    return pa.array(values.tolist() if dtype in STRINGS else values, dtype)
