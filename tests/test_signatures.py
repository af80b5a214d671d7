"""The ways to pass arguments and options to `twinarrow.compute`, and the classes of its results."""

import inspect
import pickle

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import twinarrow as ta
import twinarrow.compute as tc

X, MASK = pa.array([3, None, 1]), pa.array([True, None, True])
BATCH = pa.record_batch({"a.b": X})

CALLS = {
    "positional option": lambda lib: lib.count(X, "all"),
    "options object": lambda lib: lib.variance(X, options=lib.VarianceOptions(ddof=1)),
    "pyarrow's sort keys": lambda lib: lib.sort_indices(BATCH, options=pc.SortOptions([("a.b", "descending")])),
    "options dict": lambda lib: lib.sum(X, options={"min_count": 3}),
    "memory pool": lambda lib: lib.negate(X, memory_pool=pa.default_memory_pool()),
    "argument by keyword": lambda lib: lib.take(X, indices=[2]),
    "unsafe cast": lambda lib: lib.cast(pa.array([300]), "int8", False),
    "unsafe cast options": lambda lib: lib.cast(pa.array([300]), options=lib.CastOptions.unsafe(pa.int8())),
    "lists": lambda lib: lib.add([1, 2], [3, None]),
    "record batch": lambda lib: lib.filter(BATCH, MASK, "emit_null"),
    "chunked mask": lambda lib: lib.filter(X, pa.chunked_array([MASK])),
    "chunked sort": lambda lib: lib.sort_indices(pa.chunked_array([X, X])),
    "dict as a struct": lambda lib: lib.fill_null(pa.array([{"a": 1}, None]), {"a": 2}),
    "array as a list of options": lambda lib: lib.quantile(X, np.array([0.0, 1.0])),
    "batch under a chunked mask": lambda lib: lib.filter(BATCH, pa.chunked_array([MASK])),
    "field as a key": lambda lib: lib.sort_indices(BATCH, [(lib.field("a.b"), "descending")]),
    "index from a row": lambda lib: lib.index(pa.array([1, 2, 1]), 1, start=1),
    "length of random": lambda lib: lib.call_function("random", [], length=0),
    "cast to an extension": lambda lib: lib.cast(pa.array([bytes(16)], pa.binary(16)), pa.uuid()),
    "sliced numbers": lambda lib: lib.negate(pa.array([1, 2, 3], pa.int16())[1:]),
    "typed scalar": lambda lib: lib.add(pa.array([1], pa.uint64()), pa.scalar(2**63, pa.uint64())),
    "struct": lambda lib: lib.min_max(X),
}


@pytest.mark.parametrize("call", CALLS)
def test_a_call_gives_what_pyarrows_does(call):
    ours, expected = CALLS[call](tc), CALLS[call](pc)
    assert (type(ours), ours) == (type(expected), expected)


@pytest.mark.parametrize("name", ["add", "sum", "count", "variance", "filter", "array_sort_indices"])
def test_options_have_pyarrows_names_kinds_and_defaults(name):
    def options(function):
        parameters = inspect.signature(function).parameters.values()
        return [(p.name, p.kind, p.default) for p in parameters if p.default is not p.empty]

    assert options(getattr(tc, name)) == options(getattr(pc, name))


def test_options_of_another_function_are_refused():
    with pytest.raises(TypeError, match="ScalarAggregateOptions, not CountOptions"):
        tc.sum(X, options=tc.CountOptions())


def test_a_function_of_an_expression_is_an_expression():
    assert ta.query({"x": X}, tc.sum(tc.add(ta.col("x"), 1))).as_py() == 6


def test_a_function_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(tc.and_)) is tc.and_
