"""Bad input raises pyarrow's class of exception, names the cause, and leaves the device usable."""

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import twinarrow as ta
import twinarrow.compute as tc

NUMBERS, WORDS, FLAGS = pa.array([1, 2, 3]), pa.array(["a", "b", "c"]), pa.array([True, False, True])

# Each call, and the words that its message must hold.
BAD_CALLS = {
    "add a string": (lambda lib: lib.add(NUMBERS, WORDS), ["add", "int64", "string"]),
    "add booleans": (lambda lib: lib.add(FLAGS, FLAGS), ["add", "bool"]),
    "compare a string with a number": (lambda lib: lib.less(WORDS, 1), ["less", "string"]),
    "logic on numbers": (lambda lib: lib.and_kleene(NUMBERS, NUMBERS), ["and_kleene", "int64"]),
    "negate_checked unsigned": (lambda lib: lib.negate_checked(pa.array([1], pa.uint8())), ["uint8"]),
    "sum of strings": (lambda lib: lib.sum(WORDS), ["sum", "string"]),
    "condition of numbers": (lambda lib: lib.if_else(NUMBERS, 1, 2), ["if_else", "int64"]),
    "mask of numbers": (lambda lib: lib.filter(NUMBERS, NUMBERS), ["bool"]),
    "indices of floats": (lambda lib: lib.take(NUMBERS, pa.array([0.0])), ["double"]),
    "unequal lengths": (lambda lib: lib.add(NUMBERS, NUMBERS[:2]), ["length"]),
    "short mask": (lambda lib: lib.filter(NUMBERS, FLAGS[:2]), ["length"]),
    "uint64 beyond int64": (lambda lib: lib.add(pa.array([2**63], pa.uint64()), pa.array([1])), []),
    "unknown function": (lambda lib: lib.call_function("frobnicate", [NUMBERS]), ["frobnicate"]),
    "too few arguments": (lambda lib: lib.call_function("add", [NUMBERS]), ["add", "2"]),
    "unknown option": (lambda lib: lib.sum(NUMBERS, skip_nuls=True), ["skip_nuls"]),
    "unknown count mode": (lambda lib: lib.count(NUMBERS, mode="most"), ["most"]),
    "unknown sort order": (lambda lib: lib.array_sort_indices(NUMBERS, order="upwards"), ["upwards"]),
    "unknown sort key": (
        lambda lib: lib.sort_indices(pa.table({"x": NUMBERS}), sort_keys=[("absent", "ascending")]),
        ["absent"],
    ),
}

USES_OF_AN_ABSENT_COLUMN = {
    "index": lambda table: table["absent"],
    "sort_by": lambda table: table.sort_by("absent"),
    "key": lambda table: table.group_by("absent").aggregate([]),
    "aggregate": lambda table: table.group_by("x").aggregate([("absent", "sum")]),
    "select": lambda table: table.lazy().select(ta.col("absent") + 1).collect(),
    "filter": lambda table: table.lazy().filter(ta.col("absent") > 1).collect(),
    "after select": lambda table: table.lazy().with_columns(absent=ta.col("x")).select("x").sort("absent").collect(),
    "query": lambda table: ta.query(table, ta.col("absent").sum()),
}


@pytest.mark.parametrize("case", BAD_CALLS)
def test_bad_calls(device, case):
    call, words = BAD_CALLS[case]
    with pytest.raises((pa.ArrowException, TypeError, ValueError)) as in_pyarrow:
        call(pc)
    with pytest.raises(in_pyarrow.type) as raised:
        call(tc)
    assert [word for word in words if word not in str(raised.value)] == [], raised.value
    assert tc.add(NUMBERS, NUMBERS).to_pylist() == [2, 4, 6]


@pytest.mark.parametrize("use", USES_OF_AN_ABSENT_COLUMN)
def test_an_unknown_column_is_named(device, use):
    with pytest.raises((KeyError, ValueError), match="absent"):
        USES_OF_AN_ABSENT_COLUMN[use](ta.table({"x": NUMBERS}))


def test_an_unknown_aggregate_is_named():
    with pytest.raises((KeyError, ValueError), match="frobnicate"):
        ta.table({"x": NUMBERS}).group_by("x").aggregate([("x", "frobnicate")])


def test_a_filter_needs_a_boolean():
    with pytest.raises((TypeError, ValueError, NotImplementedError), match="bool"):
        ta.table({"x": NUMBERS}).lazy().filter(ta.col("x") + 1).collect()


def test_columns_of_a_table_have_one_length():
    with pytest.raises(ValueError, match="length"):
        ta.table({"x": NUMBERS, "y": NUMBERS[:2]})


def test_an_object_that_is_not_data_is_refused():
    with pytest.raises(TypeError, match="object"):
        ta.array(object())
