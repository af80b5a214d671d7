"""Calls of every function that is not row-wise, made from its declaration, as `support.cases` makes the others."""

import itertools
import zlib
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa

import twinarrow as ta
import twinarrow.compute as tc
from support.cases import ROWS, TYPES, column
from support.generate import hide
from support.reference import plain

KEY = "key"
RUNS = pa.run_end_encoded(pa.int32(), pa.int64())

# Every option meets these shapes, and the least options meet the others too.
SHAPES = ["varied", "gentle"]
EDGES = ["full", "sliced", "chunked", "empty", "no chunks", "all null"]


@dataclass(frozen=True)
class Case:
    """One call. The first argument has the type, unless the function takes keys first."""

    function: str
    dtype: pa.DataType
    variant: int
    options: tuple[tuple[str, object], ...]
    shape: str

    def __str__(self):
        options = [f"{name}={value}" for name, value in self.options]
        return f"{self.function}({', '.join([str(self.dtype), *options])}) on {self.shape} values"

    @property
    def is_grouped(self):
        return self.function.startswith("hash_")

    @property
    def arguments(self):
        return _arguments(self.function, self.dtype, self.shape)

    @property
    def keywords(self):
        keywords = dict(self.options)
        for name in keywords.keys() & {"output_type", "run_end_type"}:
            keywords[name] = pa.field(keywords[name]).type
        if "value" in keywords:
            keywords["value"] = _values(self.dtype, self.shape if self.shape in SHAPES else "gentle").drop_null()[-1:]
            keywords["value"] = next(iter(keywords["value"]), pa.scalar(None, self.dtype))
        return {name: list(value) if isinstance(value, tuple) else value for name, value in keywords.items()}

    def call(self, library):
        """Calls pyarrow's or twinarrow's function of this name. pyarrow's gets no slice offset, which it can ignore."""
        arguments = self.arguments
        if library is not tc and self.shape == "sliced":
            arguments = [pa.concat_arrays([argument]) for argument in arguments]
        declared = tc.get_function(self.function).declaration.options
        options = getattr(library, declared[0])(**self.keywords) if declared else None
        if not self.is_grouped:
            return library.call_function(self.function, arguments, options)
        names = [f"x{place}" for place in range(len(arguments))]
        table = pa.table({KEY: _shaped(_keys(), self.shape), **dict(zip(names, arguments, strict=True))})
        grouped = (ta.table(table) if library is tc else table).group_by(KEY, use_threads=False)
        target = names[0] if len(names) == 1 else names
        result = pa.table(grouped.aggregate([(target, self.function, options)]))
        # pyarrow leaves the order of groups open.
        order = np.argsort(result[KEY].to_numpy())
        return result.column(1).combine_chunks().take(order) if len(order) else result.column(1)


def cases(function):
    """For each type and each set of options, a case for each shape."""
    types = [*TYPES, RUNS] if function.arguments else [pa.int64()]
    for (variant, options), dtype in itertools.product(enumerate(function.sample_options), types):
        shapes = SHAPES + EDGES * (variant == 0)
        yield [Case(function.name, dtype, variant, tuple(options.items()), shape) for shape in shapes]


@cache
def _arguments(function, dtype, shape):
    values = _values(dtype, shape)
    rng = np.random.default_rng(zlib.crc32(function.encode()))

    def beside(array):
        return _shaped(array, shape)

    def argument(name):
        match name:
            case "selection_filter":
                return beside(column(pa.bool_(), "varied", 1))
            case "mask":
                return plain(beside(column(pa.bool_(), "varied", 1)))
            case "replacements" | "needles" | "value_set":
                return _values(dtype, "gentle" if shape == "gentle" else "varied")[::-1]
            case "indices":
                positions = hide(pa.array(rng.permutation(len(values))), rng.random(len(values)) < 0.1)
                is_lone = function == "inverse_permutation"
                return (
                    values
                    if is_lone and not pa.types.is_integer(dtype)
                    else positions.cast(dtype if is_lone else "int32")
                )
            case "pivot_keys":
                return beside(pa.array([{4: "zz", 50: "9"}.get(row, f"other {row}") for row in range(ROWS)]))
            case "values" if function == "search_sorted":
                return _ascending(values)
        return values

    return [argument(name) for name in tc.get_function(function).declaration.arguments]


@cache
def _values(dtype, shape):
    if dtype == RUNS:
        ends = [*range(2, ROWS, 2), ROWS]
        values = column(pa.int64(), "varied" if shape == "varied" else "gentle", 0)[: len(ends)]
        values = values.fill_null(1) if shape == "full" else values
        return _shaped(pa.RunEndEncodedArray.from_arrays(pa.array(ends, pa.int32()), values), shape)
    values = column(dtype, "varied" if shape == "varied" else "gentle", 0)
    if shape == "full" and dtype != pa.null():
        rows = np.resize(np.flatnonzero(values.is_valid()), ROWS)
        values = pa.concat_arrays([values[row : row + 1] for row in rows])
    return pa.nulls(ROWS, dtype) if shape == "all null" else _shaped(values, shape)


def _shaped(values, shape):
    match shape:
        case "sliced":
            return values[3:]
        case "chunked":
            return pa.chunked_array([values[:40], values[:0], values[40:]])
        case "empty":
            return values[:0]
        case "no chunks":
            return pa.chunked_array([], values.type)
    return values


def _ascending(values):
    whole = plain(values)
    try:
        return (whole.cast(pa.float32()) if whole.type == pa.float16() else whole).sort().cast(values.type)
    except pa.ArrowException:  # pyarrow cannot search them either.
        return values


@cache
def _keys():
    """A few large groups, and some of one or two rows."""
    return pa.array(np.random.default_rng(0).geometric(0.25, ROWS) * 7919 % 101)
