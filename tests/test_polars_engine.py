"""How Polars reaches the engine, what is left to Polars, and which errors come out."""

import asyncio
import io
from datetime import date, datetime
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pytest
from polars.testing import assert_frame_equal

import twinarrow as ta
import twinarrow.polars as tp
from scripts import polars_coverage
from support.polars_plans import assert_agrees, assert_same_bits
from support.process import python
from twinarrow.polars import _format, _plan

col = pl.col
STRICT, LENIENT = tp.Engine("cpu", raise_on_fail=True), tp.Engine("cpu")
SALES = pl.DataFrame(
    {
        "shop": ["b", "a", None, "b", "a"],
        "units": [3, None, 5, -7, 2],
        "price": [1.5, float("nan"), 2.0, None, 0.25],
        "day": [date(2024, 1, day) for day in (1, 2, 4, 8, 9)],
    }
)
TOTALS = SALES.lazy().group_by("shop", maintain_order=True).agg(col("units").sum())
DOUBLED = col("units").map_batches(lambda units: units * 2, pl.Int64)


def agrees(query, is_ordered=True):
    assert "on twinarrow" in STRICT.explain(query)
    assert_agrees(query.collect(engine=STRICT), query.collect(engine="streaming"), is_ordered)


def is_left_to_polars(query, reason):
    assert reason in LENIENT.explain(query)
    with pytest.raises(tp.Unsupported, match=reason):
        query.collect(engine=STRICT)
    assert_frame_equal(query.collect(engine=LENIENT), query.collect(engine="streaming"))


@pytest.fixture
def collects(monkeypatch):
    """The subtrees that twinarrow has been given."""
    taken, query = [], _plan.Plan.query
    monkeypatch.setattr(_plan.Plan, "query", lambda plan, step: taken.append(step) or query(plan, step))
    return taken


def test_importing_twinarrow_does_not_import_polars():
    assert python("-c", "import sys, twinarrow.compute; print('polars' in sys.modules)").stdout == "False\n"


def test_the_engine_needs_no_pyarrow():
    script = """
import sys
sys.modules["pyarrow"] = None
import polars as pl, twinarrow.polars as tp
query = tp.scan(pl.DataFrame({"s": ["a", "b"]})).select(pl.col("s").is_in(["a"]).sum())
print(query.collect(engine=tp.Engine(raise_on_fail=True)).item())
"""
    assert python("-c", script).stdout == "1\n"


ENTRIES = {
    "collect": lambda query: query.collect(),
    "collect_all": lambda query: pl.collect_all([query, query.head(1)])[0],
    "collect_batches": lambda query: pl.concat(query.collect_batches(chunk_size=2)),
    "execute": lambda query: query.execute().lazy().collect(),
    "sql": lambda query: pl.sql("select * from query where units < 99").collect(),
}


@pytest.mark.parametrize("entry", ENTRIES)
def test_the_affinity_reaches_the_engine(entry, collects):
    with pl.Config(engine_affinity=STRICT):
        result = ENTRIES[entry](TOTALS)
    assert collects
    assert_frame_equal(result, TOTALS.collect())


def test_a_query_can_be_awaited(collects):
    async def both():
        return await TOTALS.collect_async(engine=STRICT), *await pl.collect_all_async([TOTALS], engine=STRICT)

    for result in asyncio.run(both()):
        assert_frame_equal(result, TOTALS.collect())
    assert len(collects) == 2


@pytest.mark.parametrize("form", ["parquet", "ipc", "csv", "ndjson"])
@pytest.mark.parametrize(
    "query", [TOTALS, TOTALS.head(0), TOTALS.with_columns(DOUBLED)], ids=["whole", "empty", "part"]
)
def test_a_sink_writes_what_polars_does(form, query, tmp_path, collects):
    getattr(query, f"sink_{form}")(tmp_path / "ours", engine=LENIENT)
    getattr(query, f"sink_{form}")(tmp_path / "theirs", engine="streaming")
    read = (
        getattr(pl, f"read_{form}") if form in ("parquet", "ipc") else lambda path: pl.DataFrame([[path.read_text()]])
    )
    assert_frame_equal(read(tmp_path / "ours"), read(tmp_path / "theirs"))
    assert collects or query.collect().is_empty()


def test_other_targets_of_sinks(tmp_path, collects):
    text, batches = io.StringIO(), []
    TOTALS.sink_csv(text, separator=";", engine=STRICT)
    TOTALS.sink_batches(batches.append, engine=STRICT)
    TOTALS.sink_parquet(pl.PartitionBy(tmp_path / "parts", key="units"), mkdir=True, engine=STRICT)
    pl.collect_all([TOTALS.sink_ipc(tmp_path / "lazy", lazy=True)], engine=LENIENT)
    assert len(collects) == 3
    assert text.getvalue() == TOTALS.collect().write_csv(separator=";")
    for result in (pl.concat(batches), pl.read_parquet(tmp_path / "parts"), pl.read_ipc(tmp_path / "lazy")):
        assert_frame_equal(result, TOTALS.collect(), check_row_order=False)


def test_a_sink_does_not_replace_the_file_that_it_reads(tmp_path):
    path = tmp_path / "sales.parquet"
    SALES.write_parquet(path, row_group_size=1)
    with pytest.raises(pl.exceptions.InvalidOperationError, match="also reads"):
        pl.scan_parquet(path).filter(col("units") > 0).sink_parquet(path, engine=STRICT)
    assert_frame_equal(pl.read_parquet(path), SALES)


def test_batches_go_on_in_polars_after_a_row_that_twinarrow_refuses(tmp_path):
    pl.DataFrame({"word": ["A"] * 200_000 + ["ΟΔΟΣ"]}).write_parquet(tmp_path / "words", row_group_size=1000)
    query = pl.scan_parquet(tmp_path / "words").select(col("word").str.to_lowercase())
    assert_frame_equal(pl.concat(query.collect_batches(engine=LENIENT)), query.collect())


def test_subtrees_run_below_a_node_that_cannot(collects):
    query = TOTALS.with_columns(DOUBLED).join(TOTALS.filter(col("units") > 0), on="shop").sort("shop")
    is_left_to_polars(query, "anonymous")
    lines = [line.strip() for line in LENIENT.explain(query).splitlines() if "|" not in line]
    assert lines[0] == "Sort on Polars: so is an input"
    assert sum(line.endswith("on twinarrow") for line in lines) == 2


def test_polars_streams_a_plan_if_the_rest_of_it_reads_files(tmp_path, collects):
    SALES.write_ipc(tmp_path / "sales")
    query = pl.scan_ipc(tmp_path / "sales").join(TOTALS, on="shop").sort("day")
    is_left_to_polars(query, "ipc scan")
    assert "GroupBy on Polars: the rest streams" in LENIENT.explain(query)
    assert not collects


def test_a_plan_that_computes_nothing_is_no_failure(collects):
    frame = pl.DataFrame({"x": pl.Series([1], dtype=pl.Int128)})
    assert_frame_equal(frame.lazy().head(1).collect(engine=STRICT), frame)
    assert not collects
    is_left_to_polars(frame.lazy().select(col("x") + 1), "Int128")


def test_an_unknown_version_is_declined(monkeypatch):
    monkeypatch.setattr(_plan, "VERSIONS", ())
    is_left_to_polars(TOTALS, "version")


@pytest.mark.parametrize(
    ("group", "name"), [("_ir_nodes", "GroupBy"), ("_expr_nodes", "Agg"), ("options", "GroupbyOptions")]
)
def test_an_unknown_field_is_declined(monkeypatch, group, name):
    monkeypatch.setitem(_format._FIELDS[group], name, _format._FIELDS[group][name].rpartition(" ")[0])
    monkeypatch.setattr(_format, "_checked", set())
    is_left_to_polars(TOTALS, f"{name} with the fields")


def test_an_unknown_option_is_declined(monkeypatch):
    entry = tp._table.FUNCTIONS["Agg.sum"]
    monkeypatch.setitem(tp._table.FUNCTIONS, "Agg.sum", entry._replace(translate=lambda call, x: x))
    is_left_to_polars(TOTALS, "Agg.sum")


@pytest.mark.parametrize("how", ["inner", "left", "full"])
def test_a_join_that_validates_is_left_to_polars(how):
    is_left_to_polars(SALES.lazy().join(TOTALS, on="shop", how=how, validate="m:1").sort(pl.all()), "validate")
    with pytest.raises(pl.exceptions.ComputeError, match="validation"):
        TOTALS.join(SALES.lazy(), on="shop", how=how, validate="1:1").collect(engine=LENIENT)


def test_a_literal_does_not_lose_its_nanoseconds():
    times = pl.Series("t", [5, 10**9 + 1]).cast(pl.Datetime("ns")).to_frame().lazy()
    after_4, after_7 = (col("t") > pl.lit(count, pl.Datetime("ns")) for count in (4, 7))
    for predicate in (after_4, after_7, col("t") > datetime(1970, 1, 1, 0, 0, 1)):
        agrees(times.filter(predicate))
    is_left_to_polars(times.select(a=after_4, b=after_7), "nanoseconds")


@pytest.mark.parametrize(
    "query",
    [
        SALES.lazy().select(col("units").cast(pl.UInt8)),
        SALES.lazy().select(col("shop").cast(pl.Int64)),
        SALES.lazy().select(col("shop").cast(pl.Enum(["a"]))),
        SALES.lazy().select(col("shop").str.to_date("%F")),
        SALES.lazy().select(col("shop").replace_strict({"a": 1})),
        SALES.lazy().select(col("units").cast(pl.Decimal(9, 1)) / (col("units") - 2)),
        SALES.lazy().select(col("units").implode().list.get(9)),
        SALES.lazy().select(pl.date(2024, 2, col("day").dt.day() + 25)),
        SALES.lazy().drop_nulls().join_asof(SALES.lazy().drop_nulls("units"), on="units"),
        pl.concat([SALES.lazy().select("day"), TOTALS], how="horizontal"),
    ],
)
def test_errors_have_polars_classes(query):
    with pytest.raises(pl.exceptions.PolarsError) as theirs:
        query.collect(engine="streaming")
    for engine in (STRICT, LENIENT):
        with pytest.raises(theirs.type):
            query.collect(engine=engine)


@pytest.mark.parametrize(
    ("values", "expression"),
    [
        ([2**62, 2**62], col("x").sum()),
        (["ﬁn"], col("x").str.to_uppercase()),
        (["né"], col("x").str.contains(r"n\b")),
        ([1e20], col("x").cast(pl.String)),
        (["2024-1-5"], col("x").str.to_date("%F")),
        (["0.125"], col("x").cast(pl.Decimal(9, 2))),
    ],
)
def test_data_on_which_twinarrow_would_differ_goes_to_polars(values, expression):
    query = pl.LazyFrame({"x": values}).select(expression)
    assert_frame_equal(query.collect(engine=LENIENT), query.collect())
    with pytest.raises(pl.exceptions.PolarsError):
        query.collect(engine=STRICT)


FRAME = SALES.lazy()
NODES = [
    FRAME.select(pl.len()),
    FRAME.select(col("units").filter(col("price") > 1), col("day").filter(col("price") > 1), first=col("shop").first()),
    FRAME.select(col("units").top_k(2).sort()),
    FRAME.select(col("shop").sort_by("day", descending=True).first()),
    FRAME.select(a=col("units").sum() + 1, b=col("units").sum() * 2),
    FRAME.top_k(2, by="units"),
    FRAME.select(col("shop").str.split("a").explode(empty_as_null=True, keep_nulls=False)),
    FRAME.group_by("shop", maintain_order=True).head(1),
    FRAME.group_by(col("units") % 2, maintain_order=True).having(pl.len() > 1).agg(col("units").sum().alias("total")),
    FRAME.with_columns(week=col("units").sum().rolling("day", period="1w")),
    FRAME.unpivot(["units", "price"], index="shop").sort(pl.all()),
    FRAME.select(pl.struct("shop", "units")).unnest("shop"),
    FRAME.filter(col("units") > 0).merge_sorted(FRAME.head(2), "day").select("day"),
    pl.concat([FRAME.select("day"), FRAME.select(col("units") + 1)], how="horizontal"),
    pl.concat([FRAME, TOTALS], how="diagonal").tail(4),
    FRAME.join(TOTALS, on="shop").filter(col("units") > col("units_right")),
    FRAME.join(TOTALS, on="shop", how="right", maintain_order="right_left"),
    FRAME.join(TOTALS, left_on=col("units").cast(pl.Int8), right_on="units", how="full").sort(pl.all()),
    FRAME.join_where(TOTALS, col("units") < col("units_right"), how="left").sort(pl.all()),
    FRAME.join_where(TOTALS, col("units") + col("units_right") > 4).sort(pl.all()),
    FRAME.join(TOTALS, how="cross", maintain_order="left_right").select(pl.len()),
    FRAME.join(
        pl.LazyFrame({"a": [8], "b": [9]}), left_on=["units", "units"], right_on=["a", "b"], how="full", coalesce=True
    ).sort(pl.all()),
]


@pytest.mark.parametrize("query", NODES)
def test_nodes_that_random_plans_lack(query):
    agrees(query)


@pytest.mark.parametrize(
    "sql",
    [
        "select shop, count(*) n, count(distinct units) k, sum(units) s, avg(units) m from t group by 1",
        "select units / 2 h, units % 2 r, cast(units as decimal(9, 2)) * 1.25 / 7 q from t where shop like '%a'",
        "select row_number() over (partition by shop order by day desc), lag(units) over (order by day) l from t",
        "select day from t a where exists (select 1 from t b where a.shop = b.shop and a.day < b.day)",
        "select case when units between 0 and 3 then upper(shop) else 'x' end c from t union select shop from t",
    ],
)
def test_sql(sql):
    agrees(pl.SQLContext(t=SALES).execute(sql), is_ordered=False)


def test_parquet_scans(tmp_path):
    frame = SALES.with_columns(
        kind=col("shop").cast(pl.Categorical), size=col("shop").cast(pl.Enum(["b", "a"])), cost=Decimal("1.25")
    )
    frame.write_parquet(tmp_path / "one[1].parquet", row_group_size=2)
    frame.write_parquet(tmp_path / "parts", partition_by="day")
    one = pl.scan_parquet(tmp_path / "one[1].parquet", glob=False, row_index_name="row", row_index_offset=3)
    for scan in (one, pl.scan_parquet(tmp_path / "parts")):
        agrees(scan.filter(col("price") > 1))
        agrees(scan.slice(1, 3).sort("size", "kind", maintain_order=True))
        agrees(scan.filter(col("day") > date(2024, 1, 3)).select(pl.len()))
    is_left_to_polars(pl.scan_parquet(tmp_path / "parts", include_file_paths="path").sort("day"), "include_file_paths")


def test_a_hive_key_comes_from_the_folder(tmp_path):
    (tmp_path / "units=9").mkdir()
    SALES.write_parquet(tmp_path / "units=9" / "0.parquet")
    assert pl.scan_parquet(tmp_path).select(col("units").sum()).collect(engine=LENIENT).item() == 45


@pytest.mark.parametrize("nulls", ["NA", ["", "NA"]])
def test_the_text_for_a_null_may_be_quoted(nulls, tmp_path):
    (tmp_path / "csv").write_text('a,b\n"NA",1\nx,"NA"\n"",2\nNA,3\n')
    agrees(pl.scan_csv(tmp_path / "csv", null_values=nulls).sort("b"))


def test_an_enum_keeps_its_order_when_taken_out_of_a_list_or_a_struct():
    frame = SALES.lazy().with_columns(col("shop").cast(pl.Enum(["b", "a"])))
    lists, structs = frame.group_by("day").agg("shop"), frame.select(both=pl.struct("shop", "day"))
    agrees(lists.explode("shop").sort("shop", "day"))
    agrees(lists.select(col("shop").explode()).sort("shop"))
    agrees(lists.select(col("shop").list.first().max()))
    agrees(structs.unnest("both").sort("shop", "day"))
    agrees(structs.select(col("both").struct.field("shop") > "b"))
    is_left_to_polars(lists.sort("shop", "day"), "lists of categories")


def test_a_year_of_five_digits_has_a_sign():
    query = SALES.lazy().select(col("day").dt.offset_by("9000y").cast(pl.String))
    assert query.collect(engine=LENIENT)[0, 0] == "+11024-01-01"


def test_a_merge_keeps_nulls_last():
    side = pl.LazyFrame({"key": [1, 2, None]})
    query = side.merge_sorted(side, "key")
    assert_frame_equal(query.collect(engine=LENIENT), query.collect(engine="streaming"))


@pytest.mark.parametrize(
    "expression",
    [
        col("units").shift(None),
        col("units").rolling_sum_by("day", "-2d"),
        col("units").rolling_sum_by("row", "2h"),
        col("units").sum().rolling("row", period="2h"),
        col("day").dt.strftime("%F 01").str.to_datetime("%F %I"),
    ],
)
def test_arguments_that_polars_refuses_are_refused(expression):
    with pytest.raises(pl.exceptions.PolarsError):
        SALES.with_row_index("row").lazy().select(expression).collect(engine=LENIENT)


def test_polars_does_not_run_a_query_again_after_its_batches(monkeypatch, tmp_path):
    monkeypatch.setattr(pl.StreamingEngine, "collect_batches", None)
    TOTALS.sink_parquet(tmp_path / "totals", engine=STRICT)
    assert_frame_equal(pl.read_parquet(tmp_path / "totals"), TOTALS.collect())


def test_text_scans(tmp_path):
    SALES.write_csv(tmp_path / "csv", separator="\t", null_value="NA")
    SALES.fill_nan(0).write_ndjson(tmp_path / "ndjson")
    agrees(pl.scan_csv(tmp_path / "csv", separator="\t", null_values="NA", try_parse_dates=True).sort("day"))
    agrees(pl.scan_csv(tmp_path / "csv", separator="\t").sort("day"))
    agrees(pl.scan_ndjson(tmp_path / "ndjson").filter(col("units") > 0))


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n1,x\n\n2,y\n",
        "a\n1\n\n2\n\n",
        "a,b\n1,x\n,\n2\n",
        "a, b\n1, x\n2, y\n",
        "a,b\n007, x \n 8,NA\n",
        'a,b\n1,""\n2,"x""y"\n"3",5" disk\n',
        "a,b,\n1,x,\n2,y,\n",
        "a,a\n1,2\n",
        "sep=,\na\n1\n",
        "a,b\n1,2\nTotal,2\n",
    ],
)
def test_awkward_csv_is_read_as_polars_reads_it(text, tmp_path):
    (tmp_path / "csv").write_bytes(text.encode())
    for query in (pl.scan_csv(tmp_path / "csv").select(each) for each in (pl.all(), pl.first())):
        query = query.with_columns(one=pl.first().is_null())
        try:
            expected = query.collect()
        except pl.exceptions.PolarsError:
            continue
        assert_frame_equal(query.collect(engine=LENIENT), expected)


def test_frames_cross_over_without_copies():
    chunks = pl.concat([SALES, SALES.with_columns(shop=pl.lit("a string too long to be inline"))], rechunk=False)
    result = chunks.lazy().with_columns(more=col("units") + 1).collect(engine=STRICT)

    def addresses(frame, name):
        return [chunk.buffers()[1].address for chunk in pa.chunked_array(frame[name]).chunks]

    assert [addresses(result, name) for name in ("shop", "units")] == [
        addresses(chunks, name) for name in ("shop", "units")
    ]


@pytest.mark.parametrize("source", ["polars", "twinarrow"])
def test_a_resident_table_serves_several_queries(device, source):
    frame = SALES.with_columns(kind=col("shop").cast(pl.Categorical), size=col("shop").cast(pl.Enum(["b", "a"])))
    scan = tp.scan(frame, device=device) if source == "polars" else tp.scan(ta.table(frame, device=device))
    engine = tp.Engine(raise_on_fail=True)

    def totals(frame):
        return frame.filter(col("price") > 1).group_by("kind", "size", maintain_order=True).agg(col("units").sum())

    assert f"table on {device}" in engine.explain(totals(scan))
    assert_same_bits(totals(scan).collect(engine=engine), totals(frame.lazy()).collect())
    for query in (totals, lambda frame: frame.head(2), lambda frame: frame.select(pl.len())):
        for each in (engine, "streaming", "in-memory"):
            assert_agrees(query(scan).collect(engine=each), query(frame.lazy()).collect())


def test_a_resident_table_has_the_types_that_polars_would_give_it():
    table = pa.table(
        {
            "second": pa.array([1, None], pa.timestamp("s")),
            "clock": pa.array([1, None], pa.time32("s")),
            "cents": pa.array([Decimal("0.25"), None], pa.decimal64(9, 2)),
            "words": pa.array([["a"], None]),
            "bytes": pa.array([b"ab", None], pa.binary(2)),
        }
    )
    assert_frame_equal(tp.scan(table).sort("cents").collect(engine=STRICT), pl.DataFrame(table).sort("cents"))


@pytest.mark.skipif(not pl.__version__.startswith("2.2."), reason="the page lists the functions of Polars 2.2")
def test_the_coverage_page_is_current():
    assert polars_coverage.PAGE.read_text() == polars_coverage.page(), "run: python scripts/polars_coverage.py"


def test_the_strings_of_a_long_result_are_handed_over_as_views():
    number = col("n")
    words = pl.when(number % 7 > 0).then(number.cast(pl.String))
    agrees(pl.LazyFrame({"n": range(150_000)}).select(words=words, more=words + "é-------", n=number // 60))
