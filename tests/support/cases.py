"""Calls of every row-wise function, made from its declaration: each type of argument and each sample option."""

import datetime
import itertools
import zlib
from dataclasses import dataclass
from decimal import Decimal
from functools import cache

import numpy as np
import pyarrow as pa

import twinarrow as ta
import twinarrow.compute as tc
from support.generate import FLOATS, INTEGERS, hide

ROWS = 97
ZONED = pa.timestamp("ns", "Europe/Madrid")
INTEGER_LIST = pa.list_(pa.int64())
RECORD = pa.struct({"id": pa.int64(), "name": pa.string()})
CONDITIONS = pa.struct({"first": pa.bool_(), "second": pa.bool_()})

NUMBERS = [*FLOATS, *INTEGERS, pa.float16(), pa.decimal32(7, 2), pa.decimal64(15, 3), pa.decimal128(12, 2)]
NUMBERS += [pa.decimal128(24, 4), pa.decimal256(45, 3)]
TIMES = [pa.date32(), pa.date64(), pa.time32("s"), pa.time64("ns"), pa.timestamp("s"), pa.timestamp("us"), ZONED]
TIMES += [pa.duration("s"), pa.duration("ns"), pa.month_day_nano_interval()]
TEXTS = [pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary(), pa.binary_view()]
TEXTS += [pa.binary(3), pa.dictionary(pa.int8(), pa.string())]
NESTED = [INTEGER_LIST, pa.list_(pa.string()), pa.large_list(pa.large_string()), pa.list_(pa.int64(), 2)]
NESTED += [pa.list_view(pa.int64()), RECORD, pa.map_(pa.string(), pa.int64())]
TYPES = [pa.bool_(), *NUMBERS, *TIMES, *TEXTS, *NESTED, pa.null()]

# Pairs that must meet in a third type.
MIXED = [(pa.int8(), pa.uint8()), (pa.int32(), pa.float32()), (pa.decimal128(12, 2), pa.float64())]
MIXED += [(pa.decimal128(12, 2), pa.decimal128(24, 4)), (pa.timestamp("s"), pa.timestamp("us"))]
MIXED += [(pa.timestamp("us"), pa.duration("s")), (pa.date32(), pa.duration("s")), (pa.string(), pa.large_string())]

# On "gentle" values no checked function fails, and text is numbers. With "dates", text is dates.
FLAVOURS = ["varied", "gentle", "dates"]

_WORDS = [
    "",
    " ",
    "z",
    "zz",
    "née ",
    "Née",
    "NÉE",
    "42",
    "2",
    "\t",
    "lane",
    "Lane Z",
    "東京",
    "\U0001f332",
    "a_b",
    "Ωμ",
]


@dataclass(frozen=True)
class Case:
    """One call. `choice` is the place of an argument whose integers are 0 or 1, such as an index or a count."""

    function: str
    types: tuple[pa.DataType, ...]
    variant: int
    options: tuple[tuple[str, object], ...]
    flavour: str
    choice: int | None = None
    ends_in_scalar: bool = False

    def __str__(self):
        options = [f"{name}={value}" for name, value in self.options]
        others = " and a choice" * (self.choice is not None) + " and a scalar" * self.ends_in_scalar
        return f"{self.function}({', '.join([*map(str, self.types), *options])}) on {self.flavour} values{others}"

    @property
    def columns(self):
        """Its arguments, under names that say all about them."""
        keys = [(dtype, "choice" if n == self.choice else self.flavour, n) for n, dtype in enumerate(self.types)]
        return {" ".join(map(str, key)): column(*key) for key in keys}

    @property
    def keywords(self):
        keywords = dict(self.options)
        if "value_set" in keywords:
            members = column(self.types[0], self.flavour, 0)[:20]
            keywords["value_set"] = members.dictionary_decode() if pa.types.is_dictionary(members.type) else members
        if "field_metadata" in keywords:
            keywords["field_metadata"] = [
                dict(zip(texts[::2], texts[1::2], strict=True)) for texts in keywords["field_metadata"]
            ]
        return keywords

    def call(self, library, arguments=None):
        """Calls pyarrow's or twinarrow's function of this name."""
        columns = list(self.columns.values())
        arguments = list(arguments or columns)
        if self.ends_in_scalar:
            arguments[-1] = next((value for value in columns[-1] if value.is_valid), columns[-1][0])
        function = getattr(library, self.function, None) or getattr(library, f"{self.function}_")
        return function(*arguments, **self.keywords)

    @property
    def expression(self):
        return self.call(tc, map(ta.col, self.columns))


def signatures(function):
    """Types of arguments that the function may take, each with the place of any choice among them."""
    names = function.arguments
    arity = len(names) + names[-1].startswith("*")
    if arity == 1:
        return [((dtype,), None) for dtype in TYPES]
    pairs = [(dtype, dtype) for dtype in TYPES] + MIXED
    if arity == 3:
        first = {"if_else": pa.bool_(), "case_when": CONDITIONS, "choose": pa.int8()}[function.name]
        return [((first, *pair), 0) for pair in pairs]
    pairs += [(dtype, dtype.value_type) for dtype in NESTED if hasattr(dtype, "value_type")]
    return [(pair, None) for pair in pairs] + [((dtype, pa.int32()), 1) for dtype in TYPES]


def cases(function):
    """For each signature and each set of options, a case for each flavour."""
    settings = function.sample_options
    if function.name == "cast":
        settings = [{"target_type": dtype, "safe": safe} for dtype in TYPES for safe in (True, False)]
    for (variant, options), (types, choice) in itertools.product(enumerate(settings), signatures(function)):
        flavours = FLAVOURS if types[0] in TEXTS and function.name in ("cast", "strptime") else FLAVOURS[:2]
        for scalar in [False, True] if len(types) > 1 and variant == 0 else [False]:
            yield [
                Case(function.name, types, variant, tuple(options.items()), flavour, choice, scalar)
                for flavour in flavours
            ]


@cache
def column(dtype, flavour, place):
    rng = np.random.default_rng(zlib.crc32(f"{dtype} {flavour} {place}".encode()))
    if dtype == pa.null():
        return pa.nulls(ROWS)
    values = [_value(rng, dtype, flavour, place) for _ in range(ROWS)]
    is_null = rng.random(ROWS) < (dtype != CONDITIONS) * 0.15
    if dtype in NESTED or pa.types.is_dictionary(dtype) or dtype == CONDITIONS:
        return pa.array([None if null else value for null, value in zip(is_null, values, strict=True)], dtype)
    return hide(pa.array(values, dtype), is_null)


def _value(rng, dtype, flavour, place):
    def some(item, count):
        return [None if rng.random() < 0.1 else _value(rng, item, flavour, place) for _ in range(count)]

    kinds = pa.types
    if dtype == pa.bool_():
        return bool(rng.integers(2))
    if dtype in TEXTS:
        return _text(rng, dtype, flavour)
    if kinds.is_struct(dtype):
        return {field.name: some(field.type, 1)[0] for field in dtype}
    if kinds.is_map(dtype):
        return [("z" * rng.integers(3), item) for item in some(dtype.item_type, rng.integers(4))]
    if dtype in NESTED:
        return some(dtype.value_type, getattr(dtype, "list_size", rng.integers(flavour == "gentle", 5)))
    if dtype in TIMES:
        return _time(rng, dtype, flavour)
    return _number(rng, dtype, flavour, place)


def _number(rng, dtype, flavour, place):
    if flavour == "choice":
        return int(rng.integers(2))
    whole = int(rng.integers(2, 4) if place else rng.integers(3, 6))
    if pa.types.is_decimal(dtype):
        digits = int(rng.integers(-(10**6), 10**6)) * 10 ** int(rng.integers(dtype.precision - 6)) // 7
        return Decimal(whole) if flavour == "gentle" else Decimal(f"{digits}e{-dtype.scale}")
    if pa.types.is_floating(dtype):
        special = rng.choice([0.0, 1.0, -1.0, 0.5, 2.5, np.inf, -np.inf, np.nan])
        varied = special if rng.random() < 0.2 else rng.normal() * 10.0 ** rng.integers(-2, 4)
        return dtype.to_pandas_dtype()(rng.uniform(0.1, 0.9) if flavour == "gentle" else varied)
    limits = np.iinfo(dtype.to_pandas_dtype())
    varied = int(rng.integers(limits.min, limits.max, dtype=limits.dtype, endpoint=True))
    return whole if flavour == "gentle" else varied >> int(rng.integers(dtype.bit_width))


def _time(rng, dtype, flavour):
    if dtype == pa.month_day_nano_interval():
        return tuple(map(int, rng.integers(-50, 50, 3)))
    # Up to 2033, since pyarrow forgets daylight saving after 2037.
    days = int(rng.integers(0 if flavour == "gentle" else -20_000, 23_000))
    if pa.types.is_date(dtype):
        return datetime.date(1970, 1, 1) + datetime.timedelta(days)
    per_second = {"s": 1, "us": 10**6, "ns": 10**9}[dtype.unit]
    if flavour == "gentle":
        return (days * 86_400 * pa.types.is_timestamp(dtype) + int(rng.integers(30_000, 40_000))) * per_second
    return days * 86_400 * per_second * (not pa.types.is_time(dtype)) + int(rng.integers(86_400 * per_second))


def _text(rng, dtype, flavour):
    if dtype == pa.binary(3):
        return "".join(rng.choice(list("123" if flavour == "gentle" else "az Z2"), 3))
    if flavour == "dates":
        return str(_time(rng, pa.date32(), flavour))
    return str(rng.integers(100)) if flavour == "gentle" else "".join(rng.choice(_WORDS, rng.integers(1, 5)))
