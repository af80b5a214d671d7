"""Decimals of every width as Python integers: their digits with no point."""

from decimal import Decimal

import pyarrow as pa

# Each storage width, and each number of words that a decimal is computed in.
WIDTHS = [pa.decimal32(9, 2), pa.decimal64(18, 4), pa.decimal128(18, 4), pa.decimal128(38, 10)]
WIDTHS += [pa.decimal256(15, 2), pa.decimal256(30, 5), pa.decimal256(76, 20)]


def random_digits(rng, dtype, count):
    """Values of every length, many of them beside a power of two or ten."""

    def draw():
        limit = 10 ** int(rng.integers(0, dtype.precision + 1))
        magnitude = [int.from_bytes(rng.bytes(32)), 2 ** int(rng.integers(limit.bit_length())), 0][rng.integers(3)]
        return (magnitude + int(rng.integers(-2, 3))) % limit * (-1) ** int(rng.integers(2))

    return [draw() for _ in range(count)]


def from_digits(digits, dtype):
    words = b"".join(value.to_bytes(dtype.byte_width, "little", signed=True) for value in digits)
    return pa.Array.from_buffers(dtype, len(digits), [None, pa.py_buffer(words)])


def digits_of(values):
    """Integers are their own digits."""

    def digits(value):
        sign, figures, exponent = Decimal(value).as_tuple()
        return int(Decimal((sign, figures, exponent + getattr(values.type, "scale", 0))))

    return [None if value is None else digits(value) for value in values.to_pylist()]
