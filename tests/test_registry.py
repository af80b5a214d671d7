"""`twinarrow.compute` stands in for `pyarrow.compute`."""

import inspect
import pickle

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import twinarrow.compute as tc
from support.compare import assert_same
from support.process import python

OPTIONS_CLASSES = [name for name in dir(pc) if name.endswith("Options") and name != "FunctionOptions"]
WRAPPERS = [
    name for name, member in vars(pc).items() if inspect.isfunction(member) and member.__module__ == pc.__name__
]
WRAPPERS = [name for name in WRAPPERS if not name.startswith("_")]


def test_every_function_has_pyarrows_name_kind_and_arity():
    def described(library, name):
        return name in library.list_functions() and (library.get_function(name).kind, library.get_function(name).arity)

    assert [name for name in pc.list_functions() if described(tc, name) != described(pc, name)] == []


def test_every_public_class_and_function_is_here():
    members = {name: member for name, member in vars(pc).items() if not name.startswith("_")}
    own = [name for name, member in members.items() if getattr(member, "__module__", "").startswith("pyarrow")]
    assert [name for name in own if not hasattr(tc, name)] == []


def test_every_wrapper_is_documented():
    assert [name for name in WRAPPERS if not getattr(tc, name).__doc__] == []


def test_wrappers_and_options_classes_have_pyarrows_parameters():
    def parameters(library, name):
        found = inspect.signature(getattr(library, name)).parameters.values()
        # twinarrow takes these everywhere, and `cast`'s allowances as keywords. It has flags where pyarrow has None.
        named = (p for p in found if p.name not in ("options", "memory_pool") and p.kind != p.VAR_KEYWORD)
        return [(p.name, p.kind, None if p.default == () or p.name.startswith("allow_") else p.default) for p in named]

    # These ask for less: `fill_null` has no keywords of its own, and a pivot's `key_names` may be left out.
    names = [
        name for name in WRAPPERS + OPTIONS_CLASSES if name not in ("fill_null", "pivot_wider", "PivotWiderOptions")
    ]
    assert {name: parameters(tc, name) for name in names} == {name: parameters(pc, name) for name in names}


def test_options_objects_serve_pyarrow_too():
    table = pa.table({"k": [1, 1], "v": [None, 2]})
    assert table.group_by("k").aggregate([("v", "count", tc.CountOptions("all"))])["v_count"].to_pylist() == [2]
    assert pc.is_in(table["v"], options=tc.SetLookupOptions([2])).to_pylist() == [False, True]
    assert pa.array([300]).cast(options=tc.CastOptions.unsafe("int8")).to_pylist() == [44]


def test_options_objects_can_be_changed_and_sent_to_another_process():
    options = tc.CastOptions(pa.int8())
    options.allow_int_overflow = True
    assert pickle.loads(pickle.dumps(options)) == options != tc.CastOptions(pa.int8())
    assert tc.cast(pa.array([300]), options=options).to_pylist() == [44]


WITHOUT_PYARROW = """
import sys
sys.modules["pyarrow"] = None
import twinarrow.compute as tc

print(tc.variance([1, 3], options=tc.VarianceOptions(ddof=1)).as_py(), tc.CountOptions("all"), hasattr(tc, "field"))
"""


def test_options_objects_need_no_pyarrow():
    assert python("-c", WITHOUT_PYARROW).stdout.split() == ["2.0", "CountOptions(mode='all')", "False"]


def test_expressions_are_for_pyarrows_tables():
    kept = pa.table({"s": ["a", "b"]}).filter(tc.equal(tc.utf8_upper(tc.field("s")), tc.scalar("B")))
    assert kept["s"].to_pylist() == ["b"]


USERS_FUNCTION = """
import pyarrow as pa
import twinarrow.compute as pc

doc = {"summary": "Double.", "description": ""}
pc.register_scalar_function(lambda _, x: pc.add(x, x), "twice", doc, {"x": pa.int64()}, pa.int64())
print(pc.call_function("twice", [pa.array([21])])[0])
"""


def test_a_users_function_can_be_registered_and_called():
    assert python("-c", USERS_FUNCTION).stdout == "42\n"


@pytest.mark.parametrize(
    ("function", "options"),
    [
        ("negate", None),
        ("sum", pc.ScalarAggregateOptions(skip_nulls=False)),
        ("count", pc.CountOptions("only_null")),
        ("variance", pc.VarianceOptions(ddof=1)),
        ("is_null", pc.NullOptions(nan_is_null=True)),
        ("array_sort_indices", pc.ArraySortOptions("descending", null_placement="at_start")),
        ("cast", pc.CastOptions(pa.int8(), allow_float_truncate=True)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_pyarrows_options_objects_are_accepted(run, function, options):
    x = pa.array([1.5, None, 3.5])
    expected = pc.call_function(function, [x], options)
    assert_same(run(tc.call_function, function, [x], options), expected)
    if options is not None:
        assert_same(run(getattr(tc, function), x, options=options), expected)
