"""The C interface. `make test-c` builds the library, and names it in TWINARROW_C_LIBRARY."""

import ctypes
import gc
import json
import os
import subprocess
import weakref
from ctypes import c_char_p, c_int32, c_size_t, c_void_p
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import twinarrow as ta
from support.foreign import CPU, EMULATED, ArrowArray, ArrowOn, DeviceArray, pointer
from support.malformed import MALFORMED, miscounted
from support.process import REPOSITORY

if "TWINARROW_C_LIBRARY" not in os.environ:
    pytest.skip("needs the C library", allow_module_level=True)

PATH, CRATE = Path(os.environ["TWINARROW_C_LIBRARY"]).resolve(), REPOSITORY / "crates/capi"
LIBRARY = ctypes.CDLL(PATH)
LIBRARY.twinarrow_last_error.restype = LIBRARY.twinarrow_version.restype = c_char_p
INVALID, TYPE, NOT_IMPLEMENTED, INDEX, KEY, IO, DEVICE = range(1, 8)
ARRAY, SCALAR, TABLE = range(3)
SALES = pa.table({"shop": ["a", "b", "a"], "price": [1, 2, 4]})


class Argument(ctypes.Structure):
    _fields_ = [("schema", c_void_p), ("array", c_void_p), ("device_array", c_void_p), ("form", c_int32)]


class Input(ctypes.Structure):
    _fields_ = [("name", c_char_p), ("stream", c_void_p), ("device_stream", c_void_p)]


class Failure(Exception):
    pass


def check(status):
    if status:
        raise Failure(status, LIBRARY.twinarrow_last_error().decode())
    assert LIBRARY.twinarrow_last_error() == b""


def fails(status, cause):
    return pytest.raises(Failure, check=lambda failure: failure.args[0] == status and cause in failure.args[1])


def as_json(value):
    return json.dumps(value).encode() if value else None


def room():
    return (ctypes.c_int64 * 16)()


def call(function, *values, forms=(), options=None, on_device=False, **settings):
    """A device result is read as if it were on the host, and comes with its device."""
    arguments, capsules = (Argument * len(values))(), []
    for argument, value, form in zip(arguments, values, [*forms, *[ARRAY] * len(values)], strict=False):
        is_on_device = isinstance(value, ArrowOn)
        capsules.append(value.__arrow_c_device_array__() if is_on_device else value.__arrow_c_array__())
        argument.schema, argument.form = pointer(capsules[-1][0]), form
        setattr(argument, "device_array" if is_on_device else "array", pointer(capsules[-1][1]))
    entry, schema, out = LIBRARY.twinarrow_call_device if on_device else LIBRARY.twinarrow_call, room(), room()
    status = entry(
        as_json(settings), function.encode(), as_json(options), arguments, c_size_t(len(values)), schema, out
    )
    assert not any(ArrowArray.from_address(pointer(capsule)).release for _, capsule in capsules)
    check(status)
    result = pa.Array._import_from_c(ctypes.addressof(out), ctypes.addressof(schema))
    return (
        (result, (DeviceArray.from_buffer(out).device_type, DeviceArray.from_buffer(out).device_id))
        if on_device
        else result
    )


def start(entry, plan, streams, **settings):
    inputs, out = (Input * len(streams))(), room()
    for entry_input, (name, stream) in zip(inputs, streams.items(), strict=True):
        entry_input.name = name.encode()
        if isinstance(stream, ctypes.Array):
            entry_input.device_stream = ctypes.addressof(stream)
        else:
            entry_input.stream = pointer(stream)
    check(entry(as_json(settings), plan.encode(), inputs, c_size_t(len(inputs)), out))
    return out


def run(plan, settings=None, **inputs):
    streams = {name: getattr(rows, "__arrow_c_stream__", lambda rows=rows: rows)() for name, rows in inputs.items()}
    out = start(LIBRARY.twinarrow_run, plan, streams, **settings or {})
    return pa.RecordBatchReader._import_from_c(ctypes.addressof(out))


def plan_of(query):
    sales = ta.table(SALES, device="cpu").lazy()
    return query(sales).serialize(inputs={"sales": sales})


def test_the_example_builds_and_runs(tmp_path):
    strictly = ["-Wall", "-Wextra", "-pedantic", "-Werror", f"-I{CRATE}/include"]
    subprocess.run(["c++", *strictly, "-fsyntax-only", "-xc++", CRATE / "include/twinarrow.h"], check=True)
    subprocess.run(
        ["cc", *strictly, "-std=c99", "revenue.c", PATH, "-o", tmp_path / "a"], cwd=CRATE / "examples", check=True
    )
    printed = subprocess.check_output(tmp_path / "a", cwd=CRATE / "examples", text=True)
    assert printed == "sum: 1\nshop 7: 2.75\nshop 9: 10\n"
    assert LIBRARY.twinarrow_version().decode() == ta.__version__


def test_arrays_scalars_tables_and_options():
    assert call("add", pa.array([1, None]), pa.array([10]), forms=[ARRAY, SCALAR]).to_pylist() == [11, None]
    assert call("variance", pa.array([1, 3]), options={"ddof": 1}).to_pylist() == [2.0]
    assert call("is_in", pa.array(["a", "b"]), options={"value_set": ["b"]}).to_pylist() == [False, True]
    batch, by_price = SALES.to_batches()[0], {"sort_keys": [{"name": "price", "descending": True}]}
    assert call("sort_indices", batch, forms=[TABLE], options=by_price).to_pylist() == [2, 1, 0]
    assert call("take", batch, pa.array([1]), forms=[TABLE]).to_pylist() == [{"shop": "b", "price": 2}]


def test_a_device_result_stays_on_its_device():
    x = pa.array([1, None, 3])
    assert call("negate", ArrowOn(EMULATED, x), on_device=True) == (pa.array([-1, None, -3]), EMULATED)
    assert call("negate", x, on_device=True, device="metal-emulated")[1] == EMULATED
    assert call("negate", ArrowOn(CPU, x), on_device=True, device="cpu")[1] == (1, -1)
    assert call("negate", ArrowOn(EMULATED, x)).to_pylist() == [-1, None, -3]


def test_errors_have_codes_and_text():
    x = pa.array([2**63 - 1])
    for status, cause, failing in [
        (INVALID, "overflow", lambda: call("add_checked", x, x)),
        (INVALID, "one row", lambda: call("abs", pa.array([1, 2]), forms=[SCALAR])),
        (INVALID, "form", lambda: call("abs", x, forms=[7])),
        (INVALID, "unknown field `devise`", lambda: call("abs", x, devise="cpu")),
        (INVALID, "option 'ddof'", lambda: call("variance", x, options={"ddof": "1"})),
        (TYPE, "no option", lambda: call("abs", x, options={"ddof": 1})),
        (INDEX, "out of bounds", lambda: call("take", x, x)),
        (KEY, "absent", lambda: call("absent", x, x)),
        (DEVICE, "cuda", lambda: call("abs", x, device="cuda:99")),
        (NOT_IMPLEMENTED, "version 9", lambda: run('{"version": 9}')),
        (KEY, "input 'sales'", lambda: run(plan_of(lambda sales: sales), other=SALES)),
        (IO, "absent", lambda: run('{"version": 1, "steps": [{"scan_ipc": {"sources": [{"path": "absent"}]}}]}')),
        (INVALID, "function is a null", lambda: check(LIBRARY.twinarrow_call(*[None] * 7))),
        (INVALID, "out is a null", lambda: check(LIBRARY.twinarrow_run(None, b"", None, None, None))),
    ]:
        with fails(status, cause):
            failing()


@pytest.mark.parametrize("place", [CPU, EMULATED])
@pytest.mark.parametrize("fault", MALFORMED)
def test_malformed_data_is_refused(place, fault):
    with fails(INVALID, "is not valid"):
        call("is_null", ArrowOn(place, MALFORMED[fault]()))


def test_a_wrong_null_count_is_refused():
    with fails(INVALID, "null count is 1"):
        call("is_null", ArrowOn(CPU, miscounted()))


@pytest.mark.parametrize("field", ["length", "n_buffers", "n_children", "buffers"])
def test_a_malformed_structure_is_refused(field):
    wrong = {"length": -5, "buffers": None, "n_children": 0}.get(field, 7)
    with fails(INVALID, "is not valid"):
        call("is_null", ArrowOn(CPU, pa.array([[1]]), lambda out: setattr(out.array, field, wrong)))


def test_a_failed_call_releases_its_arguments():
    source = np.arange(5)
    is_alive = weakref.ref(source)
    with fails(KEY, "absent"):
        call("absent", pa.array(source))
    del source
    gc.collect()
    assert is_alive() is None


def test_a_plan_from_python_reads_its_input_twice():
    plan = plan_of(lambda sales: sales.join(sales.group_by("shop").agg(total=ta.col("price").sum()), on="shop"))
    twice = pa.concat_tables([SALES, SALES])
    assert sorted(run(plan, sales=twice).read_all()["total"].to_pylist()) == [4, 4, 10, 10, 10, 10]


def test_device_streams_out_and_in():
    cheap = plan_of(lambda sales: sales.filter(ta.col("price") < 4))
    for name, kind in [("cpu", CPU[0]), ("metal-emulated", EMULATED[0])]:
        stream = start(LIBRARY.twinarrow_run_device, cheap, {"sales": SALES.__arrow_c_stream__()}, device=name)
        assert c_int32.from_buffer(stream).value == kind
        assert run(plan_of(lambda sales: sales), sales=stream).read_all() == SALES[:2]


def test_a_bad_row_or_batch_is_the_streams_error():
    overflowing = run(plan_of(lambda sales: sales.select(ta.col("price") * 2**62)), sales=SALES)
    with pytest.raises(ValueError, match="overflow"):
        overflowing.read_all()
    malformed = pa.table({"shop": MALFORMED["bytes that are no text"]()})
    with pytest.raises(ValueError, match="is not valid"):
        run(plan_of(lambda sales: sales), sales=malformed).read_all()
    assert run(plan_of(lambda sales: sales), {"trust_input": True}, sales=malformed).read_all().num_rows == 3
