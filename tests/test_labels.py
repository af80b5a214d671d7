"""Extension types and ordered dictionaries in the results of functions."""

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support.nested import assert_equivalent, assert_holds

IDS = pa.array([b"0123456789abcdef", None, b"fedcba9876543210"], pa.uuid())
ORDERED = pa.DictionaryArray.from_arrays([1, None, 0], ["low", "high"], ordered=True)
FLAGS = pa.array([True, False, True])
LISTS = pa.ListArray.from_arrays([0, 1, 2, 3], IDS)
ID, FLAG = ta.col("id"), ta.col("flag")


@pytest.mark.parametrize(
    "call",
    [
        lambda f: f.make_struct(IDS, IDS[0], ORDERED),
        lambda f: f.struct_field(pa.StructArray.from_arrays([IDS], ["id"], mask=pc.invert(FLAGS)), "id"),
        lambda f: f.list_flatten(LISTS),
        lambda f: f.cast(IDS.storage, pa.uuid()),
        lambda f: f.cast(IDS, pa.binary()),
        lambda f: f.if_else(FLAGS, ORDERED, ORDERED[::-1]),
        lambda f: f.scatter(IDS, pa.array([2, 0, 1])),
        lambda f: pa.array([f.make_struct(IDS[0])[0].value], pa.binary(16)),
    ],
)
def test_results_have_pyarrows_types(call):
    assert_equivalent(call(tc), call(pc))


@pytest.mark.parametrize(
    "call",
    [
        lambda: tc.if_else(FLAGS, IDS, IDS),
        lambda: tc.coalesce(IDS, IDS),
        lambda: tc.list_element(LISTS, 0),
        lambda: tc.map_lookup(pa.MapArray.from_arrays([0, 1, 2, 3], [7, 7, 7], IDS), pa.scalar(7), "first"),
    ],
)
def test_choices_that_pyarrow_refuses_keep_the_type(call):
    assert_holds(call(), pa.uuid(), IDS.to_pylist())


def test_a_scalar_keeps_its_type():
    assert tc.coalesce(IDS[1], IDS[2]).type == pa.uuid()
    assert tc.if_else(True, ORDERED[0], ORDERED[2]).type == ORDERED.type


def test_a_choice_beside_the_storage_type_has_that_type():
    assert tc.if_else(FLAGS, IDS, IDS.storage).type == pa.binary(16)


@pytest.mark.parametrize(
    ("expression", "call"),
    [
        (FLAG.if_else(ID, ID), lambda: tc.if_else(FLAGS, IDS, IDS)),
        (FLAG.if_else(ID, ID.cast(pa.binary(16))), lambda: tc.if_else(FLAGS, IDS, IDS.storage)),
        (FLAG.if_else(ta.col("ordered"), ta.col("ordered")), lambda: tc.if_else(FLAGS, ORDERED, ORDERED)),
        (ID.coalesce(ta.col("lists").list_element(0)), lambda: tc.coalesce(IDS, IDS)),
        (ID.fill_null(IDS[0]), lambda: tc.fill_null(IDS, IDS[0])),
        (ID.make_struct(FLAG), lambda: tc.make_struct(IDS, FLAGS)),
        (ID.make_struct(FLAG).struct_field(0), lambda: IDS),
        (ta.col("bytes").cast(pa.uuid()), lambda: tc.cast(IDS.storage, pa.uuid())),
        (ID.is_null(), lambda: tc.is_null(IDS)),
    ],
)
def test_a_plan_keeps_what_an_eager_call_does(expression, call):
    table = ta.table({"id": IDS, "bytes": IDS.storage, "flag": FLAGS, "ordered": ORDERED, "lists": LISTS})
    assert_equivalent(pa.table(table.lazy().select(x=expression).collect())["x"].combine_chunks(), call())


def test_a_computed_key_keeps_its_type():
    query = ta.table({"id": IDS}).lazy().group_by(key=ID.fill_null(IDS[0])).agg(n=ta.len()).sort("n")
    assert pa.table(query.collect()).schema.field("key").type == pa.uuid()
