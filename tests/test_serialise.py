"""Plans as JSON, and pickles. The first release that had them wrote the files in `stored`: never change those."""

import base64
import copy
import datetime as dt
import json
import pickle
import re
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support import nested
from support.compare import assert_same
from support.generate import DECIMALS, LAYOUTS, chunked, column
from support.server import SECRET, Server
from twinarrow import LazyFrame, col, lit
from twinarrow._native import functions

STORED = Path(__file__).parent / "stored"
SALES = pa.table({"city": ["a", "b", None, "a", "b"], "qty": [3, 1, 4, 1, 5], "tags": [[1], [], None, [2, 3], [4]]})
CITIES = pa.table({"city": ["a", "b", "c"], "qty": [2, 4, 6]})


@pytest.fixture(autouse=True)
def _on_the_cpu():
    with ta.device("cpu"):
        yield


def queries(sales, cities):
    """Every operation, with no option at its default."""
    double = col("qty") * 2
    big = sales.filter(double > 2)
    return [
        big.with_columns(a=double + double, b=ta.when(col("qty") > 3).then(lit("x")).otherwise(col("city"))),
        sales.drop("tags", "absent", strict=False).rename({"qty": "n", "absent": "x"}, strict=False).drop_nulls("city"),
        sales.drop_nulls().with_row_index("row", 5).select("row", col("qty").is_in([1, 5]), lit(None)),
        sales.group_by("city").agg(col("qty").sum(), ta.len(), v=col("qty").var(0)).sort("city", nulls_last=True),
        sales.sort("qty", descending=True).slice(-4, 3).slice(1).unique("city", keep="last"),
        sales.explode("tags", empty_as_null=True, keep_nulls=False).unique(keep="none"),
        sales.select(col("qty").cumulative_sum().over("city", order_by=-col("qty"), descending=True)),
        sales.join(cities, on="city", how="full", suffix="_c", nulls_equal=True, coalesce=True, maintain_order="right"),
        sales.join_where(cities, col("qty") > col("qty_right")).sort("qty", "qty_right"),
        sales.join_asof(cities, on="qty", by="city", strategy="forward", tolerance=2, allow_exact_matches=False),
        ta.concat(
            [big, cities.select(col("qty") / 2.5), big, big.join(big, on="qty", how="semi")], how="diagonal_relaxed"
        ),
    ]


def returned(frame, **keywords):
    plan = frame.serialize(**keywords)
    again = LazyFrame.deserialize(plan)
    assert again.serialize(**keywords) == plan
    return again


def rows(frame):
    return frame.collect().to_pydict()


def test_every_operation_keeps_its_plan_and_its_answer():
    for query in queries(ta.table(SALES).lazy(), ta.table(CITIES).lazy()):
        for again in [returned(query), pickle.loads(pickle.dumps(query))]:
            assert (again.explain(), rows(again)) == (query.explain(), rows(query))


def test_every_functions_options_return():
    for function in filter(lambda function: function.arguments, functions()):
        for options in function.sample_options:
            metadata = {"field_metadata": [{"k": "v"}]} if "field_metadata" in options else {}
            call = function(*map(col, function.arguments), **options | metadata)
            stored = pickle.dumps(call)
            assert pickle.dumps(pickle.loads(stored)) == stored, function.name


LITERALS = [
    *[None, True, -(2**63), 2**64 - 1, 0.1, -0.0, 5e-324, 1e23, 2.0, float("nan"), float("-inf")],
    *[
        "",
        '"\\\0\U0001f332',
        "x" * 5000,
        b"\xff",
        b"ok",
        Decimal("-0.050"),
        dt.date(2024, 2, 29),
        dt.timedelta(1, 2, 3),
    ],
    *[
        dt.datetime(1800, 1, 2, 3, 4, 5, 6, dt.UTC),
        dt.time(1, 2),
        pa.scalar(0.1, pa.float32()),
        pa.scalar(7, pa.int8()),
    ],
    *[
        pa.scalar(None, pa.list_(pa.int8())),
        pa.scalar([1, None]),
        pa.scalar({"a": 1}),
        pa.scalar("a", pa.string_view()),
    ],
    *[pa.scalar(Decimal("1" * 50), pa.decimal256(50)), pa.array(["a"]).dictionary_encode()[0]],
]


def test_literals_keep_their_types_and_bits():
    sums = [(col("x") + 1).alias("weak"), (col("x") + lit(1, "int64")).alias("typed")]
    query = ta.table({"x": pa.array([1], pa.int8())}).lazy()
    query = query.select(*sums, *(lit(value).alias(str(place)) for place, value in enumerate(LITERALS)))
    assert_same(pa.table(returned(query).collect()), pa.table(query.collect()))
    assert '{"lit":{"type":"decimal128(3, 3)","value":"-0.050"}' in query.serialize()


def test_options_that_json_has_no_form_for():
    ordered = pa.dictionary(pa.int8(), pa.string(), ordered=True)
    columns = [
        col("qty").is_in(pa.array(range(3, 1000))),
        col("qty").cast("int32", safe=False).cast("date32").is_in([dt.date(1970, 1, 2), None]),
        col("city").cast(ordered),
        col("city").cast("binary").replace_substring(b"a", b"\xff"),
        col("tags").cast(pa.large_list(pa.float32())),
    ]
    query = ta.table(SALES).lazy().select([each.alias(str(place)) for place, each in enumerate(columns)])
    assert pa.table(returned(query).collect()) == pa.table(query.collect())


def test_what_is_shared_is_written_once_and_stays_shared():
    table, value = ta.table({"x": [1.0]}), col("x")
    frame = table.lazy().filter(col("x") > 0)
    for _ in range(60):
        value, frame = value + value, ta.concat([frame, frame]).unique()
    assert rows(returned(ta.concat([table.lazy(), table.lazy()]).select(value))) == {"x": [2.0**60] * 2}
    assert len(json.loads(ta.concat([table.lazy(), table.lazy()]).serialize())["tables"]) == 1
    assert len(returned(frame).serialize()) < 10_000


def test_long_chains():
    frame, value = ta.table({"x": [0]}).lazy(), col("x")
    for _ in range(1000):
        frame, value = frame.with_columns(col("x") + 1), value + 1
    assert rows(returned(frame.select(value))) == {"x": [2000]}


def test_inputs_are_named_in_place_of_their_rows():
    sales, stream = ta.table(SALES), ta.scan_arrow(CITIES)
    query = sales.lazy().join(stream, on="city", how="anti").select("qty")
    plan = query.serialize(inputs={"sales": sales, "cities": stream})
    assert "tables" not in json.loads(plan)
    assert rows(LazyFrame.deserialize(plan, inputs={"sales": SALES, "cities": {"city": ["a"]}})) == {"qty": [1, 4, 5]}
    with pytest.raises(KeyError, match="input 'cities', which was not given"):
        LazyFrame.deserialize(plan, inputs={"sales": SALES})
    with pytest.raises(KeyError, match="does not read the input 'other'"):
        query.serialize(inputs={"other": ta.table(CITIES)})
    with pytest.raises(ValueError, match="scan of a stream"):
        query.serialize()


def scans():
    """Scans of the files that the fixture `files` writes."""
    csv = {"separator": ";", "null_values": {"a": "-"}, "schema_overrides": {"a": "int8"}, "infer_schema_length": 5}
    return [
        ta.scan_parquet("k=1/*.parquet", hive_partitioning=True),
        ta.scan_ipc(["a.arrow", "a.arrow"]),
        ta.scan_csv("a.csv", **csv),
        ta.scan_ndjson("a.ndjson", schema={"a": pa.list_(pa.int8())}),
    ]


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("k=1").mkdir()
    pq.write_table(CITIES, "k=1/a.parquet")
    ta.table(CITIES).lazy().sink_ipc("a.arrow")
    Path("a.csv").write_text("a;b\n1;x\n-;y\n")
    Path("a.ndjson").write_text('{"a": [1], "b": 2}\n')


def test_scans_keep_their_options(files):
    for scan in scans():
        assert pa.table(returned(scan).collect()) == pa.table(scan.collect())


def test_credentials_are_written_only_on_request(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "*")
    with Server() as server:
        options, url = server.options("s3"), server.url("s3", "a.parquet")
        ta.table(CITIES).lazy().sink_parquet(url, storage_options=options)
        scan = ta.scan_parquet(url, storage_options=options)
        plan = scan.serialize()
        assert SECRET not in plan
        with pytest.raises(ValueError, match=r"written without .*secret"):
            LazyFrame.deserialize(plan)
        assert rows(LazyFrame.deserialize(plan, storage_options=options)) == CITIES.to_pydict()
        assert rows(returned(scan, credentials=True)) == rows(copy.deepcopy(scan)) == CITIES.to_pydict()
        signed = ta.scan_parquet(server.url("http", "a.parquet") + f"?signature={SECRET}")
        for store in [lambda: pickle.dumps(scan), lambda: pickle.dumps(signed), signed.serialize]:
            with pytest.raises(ValueError, match="may be secret") as refusal:
                store()
            assert SECRET not in str(refusal.value)


def plan(*steps, **fields):
    return json.dumps({"version": 1, "steps": [{"input": "t"}, *steps]} | fields)


def embedded(table, change=lambda stream: stream, **options):
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(**options)) as writer:
        writer.write(table)
    return plan(tables=[base64.b64encode(change(sink.getvalue().to_pybytes())).decode()])


NEGATE = '{"call": "negate", "args": ['
REFUSED = {
    "has version 2": lambda: plan({"pivot": {}}, version=2),
    "missing field `version`": lambda: "{}",
    "unknown field `step`": lambda: plan(step=[]),
    "unknown variant `pivot`": lambda: plan({"pivot": {}}),
    "unknown field `limit`": lambda: plan({"slice": {"limit": 1}}),
    "unknown field `sep`": lambda: plan(steps=[{"scan_csv": {"sources": [], "options": {"sep": ";"}}}]),
    "unknown field `as`": lambda: plan({"filter": {"col": "x", "as": "y"}}),
    "has one of col": lambda: plan({"filter": {"col": "x", "lit": 1}}),
    "no option 'skip'": lambda: plan({"filter": {"call": "any", "args": [{"col": "x"}], "options": {"skip": True}}}),
    "has no over": lambda: plan({"filter": {"call": "abs", "args": [{"col": "x"}], "over": {}}}),
    "300 is no int8": lambda: plan({"filter": {"lit": {"type": "int8", "value": 300}}}),
    "over 64 bits": lambda: plan({"filter": {"lit": 2**64}}),
    "is not a type": lambda: plan({"filter": {"lit": {"type": "dictionary<values=a, indices=" * 10**5 + ">" * 10**5}}}),
    "starts with an input": lambda: plan(steps=[]),
    "only the first": lambda: plan({"input": "t"}),
    "expression 0 is not among the 0": lambda: plan(expressions=[{"ref": 0}]),
    "frame 0 is not among the 0": lambda: plan(frames=[[{"frame": 0}]]),
    "recursion limit": lambda: plan({"filter": 0}).replace("0", NEGATE * 10**5 + "]}" * 10**5),
    "10000 operations": lambda: plan(*[{"slice": {}}] * 10_000),
    "calls deep": lambda: plan(
        expressions=[{"col": "x"}, *({"call": "abs", "args": [{"ref": n}]} for n in range(10**4))]
    ),
    "at most 8388608 bytes": lambda: plan({"drop": {"names": ["x" * 2**23]}}),
    "ends too soon": lambda: embedded(CITIES, lambda stream: stream[:4] + b"\xff\xff\xff\x7f" + stream[8:]),
    "UTF8": lambda: embedded(CITIES, lambda stream: stream.replace(b"abc", b"a\xffc")),
    "is compressed": lambda: embedded(CITIES, compression="zstd"),
    "claims over": lambda: embedded(pa.table({"x": pa.nulls(77)}), lambda s: s.replace(b"M" + bytes(7), b"M" * 8)),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_bad_plans_are_refused_with_their_cause(cause):
    with pytest.raises(pa.ArrowException, match=re.escape(cause)):
        LazyFrame.deserialize(REFUSED[cause](), inputs={"t": SALES})


def test_what_could_not_be_read_is_not_written():
    frame, deep = ta.table(SALES).lazy(), pa.int8()
    for _ in range(10_000):
        frame = frame.head(5)
    with pytest.raises(ValueError, match="10000 operations"):
        frame.serialize()
    for _ in range(62):
        deep = pa.list_(deep)
    with pytest.raises(ValueError, match="cannot be stored"):
        pickle.dumps(ta.array(pa.nulls(1, deep)))


def test_data_returns_to_its_device(device, rng):
    columns = {str(dtype): chunked(rng, column(rng, dtype, 100)) for dtype in [*LAYOUTS, *DECIMALS]}
    table = ta.table(pa.table(columns, metadata={"k": "v"}), device=device)[3:]
    for clone in [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))]:
        again = clone(table)
        assert again.device == clone(table["string"]).device == clone(table.lazy()).collect().device == table.device
        assert pa.schema(again).equals(pa.schema(table), check_metadata=True)
        assert_same(pa.table(again), pa.table(table))
        assert clone(tc.count(table["int64"])).as_py() == 97 - table["int64"].null_count


@pytest.mark.parametrize(
    "dtype",
    [
        pa.null(),
        pa.uuid(),
        pa.dictionary(pa.int8(), pa.string(), ordered=True),
        pa.list_(pa.dictionary(pa.int8(), pa.string())),
        pa.list_view(pa.string_view()),
        pa.list_(pa.bool_(), 3),
        pa.map_(pa.string(), pa.struct([("a", pa.month_day_nano_interval())])),
        pa.run_end_encoded(pa.int32(), pa.string()),
        pa.dense_union([pa.field("a", pa.int8()), pa.field("b", pa.string())]),
        pa.sparse_union([pa.field("a", pa.int8()), pa.field("b", pa.string())]),
    ],
    ids=str,
)
def test_arrays_scalars_and_types_of_every_kind(rng, dtype):
    whole = ta.array(nested.chunked(rng, dtype, 30))
    for array in [whole, whole[13:25], whole[:0]]:
        nested.assert_equivalent(pa.chunked_array(copy.deepcopy(array)), pa.chunked_array(array))
    assert copy.deepcopy(whole.type) == whole.type
    assert [(row.type, row.as_py()) for row in copy.deepcopy(list(whole))] == [(row.type, row.as_py()) for row in whole]


def test_a_slice_stores_only_its_rows():
    for dtype in [pa.string(), pa.string_view()]:
        assert b"not for the pickle" not in pickle.dumps(ta.array(["not for the pickle", "a string for it"], dtype)[1:])


def test_options_and_devices_pickle():
    options = [tc.CastOptions(ta.array([1]).type), tc.SetLookupOptions(ta.array([1])), ta.device("auto")]
    assert pickle.loads(pickle.dumps(options)) == options


def test_the_first_plans_still_open(files):
    stored = json.loads((STORED / "plans-1.json").read_text())
    assert len(stored) == 16
    for case in stored:
        result = LazyFrame.deserialize(json.dumps(case["plan"]), inputs={"sales": SALES}).collect()
        assert [str(result.schema), json.dumps(result.to_pydict(), default=str)] == case["result"]


def test_the_first_pickles_still_open_where_their_device_is_absent():
    table, array, scalar, dtype, expression, frame = pickle.loads((STORED / "objects-1.pickle").read_bytes())
    assert (table.device, pa.table(table), array.to_pylist()) == ("cpu", CITIES, [2, 4, 6])
    assert (scalar.as_py(), dtype, rows(frame.select(expression))) == (12, "int64", {"next": [5, 7]})
    restore, (_, *arguments) = table.__reduce__()
    with pytest.raises(NotImplementedError, match="version 2"):
        restore(2, *arguments)
