"""Group-bys that outgrow a first guess: of the table's size, of the range of floats, or of what a cache holds."""

import math

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import twinarrow as ta
from support.groups import aggregate


@pytest.mark.parametrize("dtype", [np.uint32, np.uint64])
def test_keys_that_look_like_an_empty_slot(run, dtype):
    """A GPU's table stores each word XORed with 0x9E3779B9, and zero there means unset."""
    words = [0x9E3779B9, 0x9E3779B8, 0, 1]
    keys = words if dtype is np.uint32 else [high << 32 | low for high in words for low in words]
    table = pa.table({"k": np.tile(np.array(keys, dtype), 50)})
    assert run(aggregate, table, ["k"], [([], "count_all")]).to_pydict() == {"k": keys, "count_all": [50] * len(keys)}


def test_one_late_outlier_among_many_groups(run, rng):
    keys, values = rng.integers(0, 9000, 40_000), rng.random(40_000)
    values[-2:] = 1e300, 5e-324
    result = run(aggregate, pa.table({"k": keys, "v": values}), ["k"], [("v", "sum")])
    assert result["v_sum"].to_pylist() == [math.fsum(values[keys == key]) for key in result["k"].to_pylist()]


@pytest.mark.parametrize("source", ["table", "parquet"])
def test_more_string_groups_than_a_cache_holds(run, device, rng, tmp_path, source):
    rows = 30_000 if device == "metal-emulated" else 1_500_000
    codes = rng.integers(0, rows, rows)
    names = pa.array(codes * 10**5).cast(pa.string())
    table = pa.table({"k": names, "s": names[::-1], "v": pa.array(codes % 7, mask=codes % 5 == 0), "keep": codes % 11})
    pq.write_table(table, tmp_path / "t.parquet", row_group_size=rows // 7)

    def query():
        frame = ta.scan_parquet(tmp_path / "t.parquet") if source == "parquet" else ta.table(table).lazy()
        measures = {"s_min": ta.col("s").min(), "v_sum": ta.col("v").sum(), "v_count": ta.col("v").count()}
        return frame.filter(ta.col("keep") > 0).group_by("k").agg(**measures).collect()

    result = run(query)
    kept = table.filter(codes % 11 > 0)
    expected = kept.group_by("k").aggregate([("s", "min"), ("v", "sum"), ("v", "count")])
    assert result.sort_by("k").equals(expected.select(result.column_names).sort_by("k"))
    assert result["k"].combine_chunks().equals(kept["k"].unique())


def test_so_many_aggregates_that_shared_memory_holds_no_record(run, rng):
    values = {f"v{index}": rng.normal(size=200) for index in range(14)}
    table = pa.table({"k": np.arange(200) % 2, **values})
    result = run(aggregate, table, ["k"], [(name, function) for name in values for function in ("sum", "variance")])
    for name, column in values.items():
        assert result[f"{name}_sum"].to_pylist() == [math.fsum(column[0::2]), math.fsum(column[1::2])]
        assert result[f"{name}_variance"].to_pylist() == pytest.approx([column[0::2].var(), column[1::2].var()])
