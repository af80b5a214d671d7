"""Functions of lists, structs and maps, and casts among them."""

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support.nested import assert_equivalent, assert_holds, chunked, sample
from support.reference import select

KINDS = [pa.list_, pa.large_list, pa.list_view, pa.large_list_view, lambda item: pa.list_(item, 3)]
LISTS = [kind(pa.int64()) for kind in KINDS]
RECORD = pa.struct([("n", pa.int64()), ("inner", pa.struct([("s", pa.string()), ("l", pa.list_(pa.int8()))]))])
HIDDEN = pa.ListArray.from_arrays([0, 2, 3], [300, 400, 5], mask=pa.array([True, False]))


def compact(values):
    """A copy in one chunk with no offset, for pyarrow's sake."""
    return pa.array(values.to_pylist(), values.type)


def assert_all_match(values, calls):
    """Runs each `(function, *arguments)` of `values` in one plan, and compares it with pyarrow's answer."""
    __tracebackhide__ = True
    expressions = {str(call): getattr(ta.col("v"), call[0])(*call[1:]) for call in calls}
    result = pa.table(select({"v": values}, **expressions))
    for function, *arguments in calls:
        label = str((function, *arguments))
        assert_equivalent(result[label], getattr(pc, function)(compact(values), *arguments), label)


@pytest.mark.parametrize("dtype", [*LISTS, pa.list_(pa.string())], ids=str)
def test_length_and_slices(device, rng, dtype):
    slices = [(1,), (0, 2), (2, 2), (40,), (1, None, 2), (0, 5, 2, True), (1, 3, 1, False)]
    assert_all_match(chunked(rng, dtype, 300), [("list_value_length",), *(("list_slice", *s) for s in slices)])


@pytest.mark.parametrize("dtype", LISTS, ids=str)
def test_flatten_and_parent_indices(device, rng, dtype):
    lists = chunked(rng, dtype, 3000)
    for values in (lists, pa.chunked_array([compact(lists).drop_null()[5:900]] * 2), lists[:0]):
        for function in ("list_flatten", "list_parent_indices"):
            assert_equivalent(getattr(tc, function)(values), getattr(pc, function)(compact(values)), function)


def test_flatten_recursively(device, rng):
    lists = sample(rng, pa.list_(pa.list_(pa.string(), 2)), 100)
    assert_equivalent(tc.list_flatten(lists, recursive=True), pc.list_flatten(compact(lists), recursive=True))


def test_one_long_list_among_empty_ones(device):
    lists = pa.array([[]] * 5000 + [list(range(70_000))] + [[], None] * 3000 + [[1]])
    assert tc.list_parent_indices(lists).equals(pc.list_parent_indices(lists))
    assert tc.list_slice(lists, 1).equals(pc.list_slice(lists, 1))


def test_items_under_a_null_list_are_ignored(device):
    assert tc.list_flatten(HIDDEN).to_pylist() == [5]
    assert tc.cast(HIDDEN, pa.list_(pa.int8())).to_pylist() == [None, [5]]
    assert tc.list_parent_indices(HIDDEN).equals(pc.list_parent_indices(HIDDEN))


@pytest.mark.parametrize("item", [pa.int64(), pa.string_view(), RECORD, pa.dictionary(pa.int8(), pa.string())], ids=str)
def test_element(device, rng, item):
    lists = chunked(rng, pa.list_(item, 3), 100)
    assert_holds(tc.list_element(lists, 2), item, [row and row[2] for row in lists.to_pylist()])


def test_element_takes_an_index_for_each_row_and_fails_only_where_it_is_used(device):
    table = ta.table({"v": [[1, 2], None, [], [3]], "i": [1, 9, 0, None]})
    element = ta.col("v").list_element(ta.col("i"))
    with pytest.raises(pa.ArrowInvalid, match=r"out of bounds.*row 2"):
        table.lazy().select(element).collect()
    kept = table.lazy().filter(ta.col("v").list_value_length().fill_null(1) > 0)
    assert kept.select(element).collect()["v"].to_pylist() == [2, None, None]


def test_struct_field(device, rng):
    paths = ["n", 1, ["inner", 0], ".inner[1]", []]
    assert_all_match(chunked(rng, RECORD, 200), [("struct_field", path) for path in paths])


def test_a_field_of_a_struct_with_no_nulls_is_shared():
    numbers = pa.array([1, None, 3])
    field = tc.struct_field(tc.make_struct(ta.array(numbers, device="cpu"), 1), 0)
    assert pa.array(field).buffers()[1].address == numbers.buffers()[1].address


def test_a_field_of_a_struct_with_nulls_shares_its_values(run):
    numbers = pa.array([1, None, 3, 4] * 30)
    structs = pa.StructArray.from_arrays([numbers], ["n"], mask=pa.array([False, False, True] * 40))
    pieces = pa.chunked_array([structs[5:70], structs[:3]])
    assert run(tc.struct_field, pieces, "n") == pc.struct_field(pieces, "n")
    with ta.device("cpu"):
        field = tc.struct_field(structs, "n")
    assert pa.array(field).buffers()[1].address == numbers.buffers()[1].address


def test_make_struct(device, rng):
    arguments = [sample(rng, RECORD, 50), sample(rng, pa.dictionary(pa.int8(), pa.string()), 50), pa.scalar("x")]
    assert_equivalent(tc.make_struct(*arguments), pc.make_struct(*arguments))
    options = {"field_nullability": [True, True, False], "field_metadata": [{"unit": "m"}, None, None]}
    result = tc.make_struct(*arguments, field_names=["a", "b", "c"], **options)
    assert (result.type["a"].metadata, result.type["c"].nullable) == ({b"unit": b"m"}, False)


@pytest.mark.parametrize(("key", "query", "item"), [(pa.string(), "né", pa.int64()), (pa.int64(), 2, pa.string())])
def test_map_lookup(device, rng, key, query, item):
    calls = [("map_lookup", query, occurrence) for occurrence in ("first", "last", "all")]
    assert_all_match(chunked(rng, pa.map_(key, item), 300), calls)


def test_map_lookup_in_a_long_map(device):
    maps = pa.array([[(key % 3, key) for key in range(100)]], pa.map_(pa.int64(), pa.int64()))
    assert tc.map_lookup(maps, 1, "all").to_pylist() == [list(range(1, 100, 3))]


def test_binary_join(device, rng):
    lists, separators = chunked(rng, pa.list_(pa.string()), 300), sample(rng, pa.string(), 300)
    assert_equivalent(tc.binary_join(lists, separators), pc.binary_join(compact(lists), compact(separators)))
    views = compact(lists).cast(pa.large_list(pa.string_view()))
    assert tc.binary_join(views, "").to_pylist() == pc.binary_join(compact(lists), "").to_pylist()
    long = pa.array([["ab", ""] * 3000, []])
    assert_equivalent(tc.binary_join(long, "--"), pc.binary_join(long, "--"))


def test_lists_fuse_with_strings_filters_and_aggregates(device):
    table = ta.table({"s": ["a b c", None, "dd e", "", "f g"], "n": [1, 2, 3, 4, 0]})
    words = ta.col("s").utf8_upper().split_pattern(" ")
    kept = table.lazy().filter(ta.col("n") > 0)
    result = kept.select(
        words=words, rest=words.list_slice(1), first=words.list_element(0), joined=words.binary_join("+")
    )
    assert result.collect().to_pydict() == {
        "words": [["A", "B", "C"], None, ["DD", "E"], [""]],
        "rest": [["B", "C"], None, ["E"], []],
        "first": ["A", None, "DD", ""],
        "joined": ["A+B+C", None, "DD+E", ""],
    }
    assert kept.select(words.binary_join("+").max()).collect()["s"].to_pylist() == ["DD+E"]


def test_min_max_is_a_struct_in_expressions(device):
    frame = ta.table({"k": [1, 2, 1], "v": [5, None, 3]}).lazy()
    extremes = ta.col("v").min_max()
    groups = frame.group_by("k").agg(both=extremes, top=extremes.struct_field("max")).collect()
    assert groups.to_pydict() == {
        "k": [1, 2],
        "both": [{"min": 3, "max": 5}, {"min": None, "max": None}],
        "top": [5, None],
    }
    assert frame.select(ta.col("v") - extremes.struct_field("min")).collect()["v"].to_pylist() == [2, None, 0]


CASTS = [
    (pa.list_(pa.int64()), pa.large_list(pa.int8())),
    (pa.list_(pa.int64(), 2), pa.list_(pa.string())),
    (pa.list_(pa.list_(pa.int64())), pa.list_(pa.large_list(pa.float32()))),
    (RECORD, pa.struct([("inner", pa.struct([("l", pa.list_(pa.int16()))])), ("new", pa.string()), ("n", pa.int8())])),
    (pa.map_(pa.string(), pa.int64()), pa.map_(pa.binary(), pa.int8())),
    (pa.map_(pa.string(), pa.int64()), pa.list_(pa.struct([("k", pa.string()), ("v", pa.int64())]))),
    (pa.string(), pa.dictionary(pa.int8(), pa.string())),
    (pa.dictionary(pa.int32(), pa.int64()), pa.dictionary(pa.uint8(), pa.float64())),
    (pa.binary(3), pa.large_binary()),
    (pa.null(), pa.list_(pa.int8())),
    (pa.null(), pa.dictionary(pa.int8(), pa.string())),
]


@pytest.mark.parametrize(("source", "target"), CASTS, ids=str)
def test_cast(device, rng, source, target):
    values = chunked(rng, source, 200)
    assert_equivalent(tc.cast(values, target), compact(values).cast(target))


def test_casts_among_list_layouts(device):
    rows = [[1, None], None, [3, 4]]
    kinds = [pa.list_(pa.int64()), pa.list_view(pa.int64()), pa.list_(pa.int64(), 2)]
    for source, target in zip(kinds, kinds[1:] + kinds[:1], strict=True):
        assert_holds(tc.cast(pa.array(rows, source), target), target, rows)


def test_a_cast_dictionary_is_in_order_of_first_appearance(device):
    result = tc.cast(pa.array(["b", None, "a", "b"]), pa.dictionary(pa.int8(), pa.string()))
    assert (result.indices.to_pylist(), result.dictionary.to_pylist()) == ([0, None, 1, 0], ["b", "a"])


def test_a_dictionary_cast_to_another_keeps_the_order_of_its_values():
    source = pa.DictionaryArray.from_arrays([2, 0], [1, 300, 3])
    assert tc.cast(source, pa.dictionary(pa.int8(), pa.int8())).dictionary.to_pylist() == [1, None, 3]
    assert tc.cast(pa.array([3, 1, 3]), pa.dictionary(pa.int8(), pa.int8())).indices.to_pylist() == [0, 1, 0]


def test_a_cast_names_the_row_that_holds_a_bad_item(device):
    table = ta.table({"v": [[[1], [2, 3]], [], [[4], [5, 300]], [[6]]], "keep": [True, True, False, True]})
    narrow = ta.col("v").cast(pa.list_(pa.list_(pa.int8())))
    with pytest.raises(pa.ArrowInvalid, match="row 2"):
        table.lazy().select(narrow).collect()
    assert table.lazy().filter(ta.col("keep")).select(narrow).collect()["v"].to_pylist() == [[[1], [2, 3]], [], [[6]]]


NUMBERS = pa.array([[1, 2], [3]])
POINTS = pa.array([{"x": 1}, {"x": None}])
MAPS = pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int64()))
REFUSALS = {
    "negative index": lambda lib: lib.list_element(NUMBERS, -1),
    "null index": lambda lib: lib.list_element(NUMBERS, pa.scalar(None, pa.int8())),
    "float index": lambda lib: lib.list_element(NUMBERS, 1.0),
    "negative start": lambda lib: lib.list_slice(NUMBERS, -1),
    "stop before start": lambda lib: lib.list_slice(NUMBERS, 2, 1),
    "zero step": lambda lib: lib.list_slice(NUMBERS, 0, 1, 0),
    "no size": lambda lib: lib.list_slice(NUMBERS, 0, return_fixed_size_list=True),
    "length of a map": lambda lib: lib.list_value_length(MAPS),
    "unknown field": lambda lib: lib.struct_field(POINTS, "y"),
    "field of a number": lambda lib: lib.struct_field(POINTS, [0, 0]),
    "field of a list": lambda lib: lib.struct_field(NUMBERS, 0),
    "too many names": lambda lib: lib.make_struct(NUMBERS, field_names=["a", "b"]),
    "null field": lambda lib: lib.make_struct(pa.array([1, None]), field_names=["a"], field_nullability=[False]),
    "key type": lambda lib: lib.map_lookup(MAPS, 1, "first"),
    "null key": lambda lib: lib.map_lookup(MAPS, pa.scalar(None, pa.string()), "first"),
    "join numbers": lambda lib: lib.binary_join(NUMBERS, "-"),
    "compare lists": lambda lib: lib.equal(NUMBERS, NUMBERS),
    "compare intervals": lambda lib: lib.less(*[pa.array([(1, 0, 0)], pa.month_day_nano_interval())] * 2),
    "uneven lists": lambda lib: lib.cast(NUMBERS, pa.list_(pa.int64(), 2)),
    "uneven bytes": lambda lib: lib.cast(pa.array([b"ab"]), pa.binary(1)),
    "missing field": lambda lib: lib.cast(POINTS, pa.struct([pa.field("y", pa.int64(), False)])),
    "cast a null field": lambda lib: lib.cast(POINTS, pa.struct([pa.field("x", pa.int64(), False)])),
    "list to number": lambda lib: lib.cast(NUMBERS, pa.int64()),
    "too many values": lambda lib: lib.cast(pa.array(map(str, range(200))), pa.dictionary(pa.int8(), pa.string())),
}


@pytest.mark.parametrize("name", REFUSALS)
def test_refusals_are_pyarrows(name):
    with pytest.raises(pa.ArrowException) as expected:
        REFUSALS[name](pc)
    with pytest.raises(expected.type):
        REFUSALS[name](tc)


def test_an_item_that_is_not_nullable_cannot_be_null():
    with pytest.raises(pa.ArrowInvalid, match="not nullable"):
        tc.cast(pa.array([[None, 1]]), pa.list_(pa.field("item", pa.int8(), False)))


def test_a_dictionary_value_fails_only_in_the_rows_that_have_it(device):
    texts = pa.DictionaryArray.from_arrays([2, None, 0, 3, 1], ["7", "unused?", " 8", None, "unused"])
    number = ta.col("d").utf8_trim_whitespace().cast(pa.int8()).fill_null(-1)
    table = ta.table({"d": texts, "n": range(5)})
    assert table.lazy().filter(ta.col("n") < 4).select(number).collect()["d"].to_pylist() == [8, -1, 7, -1]
    with pytest.raises(pa.ArrowInvalid, match="row 4"):
        table.lazy().select(number).collect()
    groups = table.lazy().group_by(ta.col("d").utf8_length()).agg(ta.col("n").sum()).collect()
    assert groups.to_pydict() == {"d": [2, None, 1, 7], "n": [0, 4, 2, 4]}


def test_functions_take_run_end_encoded_values(device):
    runs = pc.run_end_encode(pa.array([1, 1, None, 4, 4]))[1:]
    assert tc.add(runs, 1).to_pylist() == [2, None, 5, 5]
    assert tc.drop_null(runs).to_pylist() == [1, 4, 4]


@pytest.mark.parametrize("union", [pa.sparse_union, pa.dense_union])
def test_struct_field_of_a_union_is_null_for_the_other_members(run, rng, union):
    values = sample(rng, union([pa.field("n", pa.int64()), pa.field("r", RECORD)], [5, 2]), 90)
    for path, member in (("n", 5), ([1, 0], 2)):
        rows = [row.as_py() if row.type_code == member else None for row in values]
        expected = rows if member == 5 else [row and row["n"] for row in rows]
        assert_holds(run(tc.struct_field, values, path), pa.int64(), expected)


@pytest.mark.parametrize("name", ["make_struct", "min_element_wise", "max_element_wise"])
def test_a_call_with_no_arguments_gives_no_rows(name):
    assert_equivalent(getattr(tc, name)(), getattr(pc, name)())
