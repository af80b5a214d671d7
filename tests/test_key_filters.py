"""The keys that a join has built narrow the scan that probes them, and change no row."""

import os
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import twinarrow as ta
from support.compare import assert_same
from support.generate import ALL_TYPES, column
from support.joins import KINDS, expected_rows, lazy, row_numbers, sides
from twinarrow import col

pytestmark = pytest.mark.skipif("no-optimiser" in os.environ.get("TWINARROW_STRESS", ""), reason="needs the optimiser")


def scan(folder, table):
    pq.write_table(table, folder / "t.parquet", row_group_size=100, write_page_index=True, write_batch_size=10)
    return ta.scan_parquet(folder / "t.parquet")


def joined(left, right, **options):
    return left.join(lazy(right), on="k", maintain_order="left", **options)


@pytest.mark.parametrize("dtype", ALL_TYPES, ids=str)
def test_keys_of_every_type(rng, tmp_path, dtype):
    values = column(rng, pa.string() if dtype == pa.string_view() else dtype, 400)
    values = values.take(pc.sort_indices(values))
    for rows in [[], [399], [0, 1], [150, 199, 200, 399]]:
        left, right = sides({"k": values.cast(dtype)}, {"k": values.take(pa.array(rows, pa.int64())).cast(dtype)})
        for nulls_equal in [False, True]:
            with ta.device("cpu"):
                found = joined(scan(tmp_path, left), right, nulls_equal=nulls_equal).collect()
            assert row_numbers(found) == expected_rows(left, right, ["k"], "inner", nulls_equal)


@pytest.mark.parametrize("first", KINDS)
@pytest.mark.parametrize("second", ["inner", "semi", "anti", "left"])
def test_a_later_join_narrows_only_what_an_earlier_one_allows(tmp_path, first, second):
    table = pa.table({"k": [None, *range(399)], "j": np.arange(400) % 50})

    def query(source):
        once = source.join(ta.table({"j": [3, 4, 77]}), on="j", how=first, coalesce=False, maintain_order="left")
        return pa.table(joined(once, {"k": [None, 102, 110]}, how=second, nulls_equal=True).collect())

    with ta.device("cpu"):
        assert_same(query(scan(tmp_path, table)), query(lazy(table)))


def test_row_groups_outside_the_range_are_not_read(run, tmp_path):
    scan(tmp_path, pa.table({"k": range(400), "v": range(400)}))
    path = tmp_path / "t.parquet"
    chunk = pq.read_metadata(path).row_group(0).column(0)
    with path.open("r+b") as file:
        file.seek(chunk.dictionary_page_offset)
        file.write(b"\xff" * chunk.total_compressed_size)

    def query():
        return joined(ta.scan_parquet(path), {"k": [250, 120]})

    assert "narrowed by the keys of @0: k" in query().explain()
    assert run(lambda: query().collect())["v"].to_pylist() == [120, 250]
    with pytest.raises(OSError, match=re.escape(path.name)):
        query().collect(optimized=False)


def test_a_filter_that_can_fail_still_sees_every_row(tmp_path):
    checked = scan(tmp_path, pa.table({"k": range(400)})).filter(400 / col("k") > 1)
    with pytest.raises(ValueError, match="zero"):
        joined(checked, {"k": [150]}).collect()


def test_one_sparse_key_of_two_is_tested_before_the_other_filters(rng, tmp_path):
    table = pa.table({name: rng.integers(0, most, 5000) for name, most in {"j": 3, "k": 2000, "a": 9, "b": 9}.items()})
    side = ta.table({"j": [0, 1, 2] * 10, "k": rng.choice(2000, 30, replace=False)}).lazy()

    def query(frame):
        return frame.filter(col("a") > 0, col("b") < 8).join(side, on=["j", "k"], maintain_order="left").collect()

    expected = pa.table(query(ta.table(table).lazy()))
    assert len(expected) > 0
    assert pa.table(query(scan(tmp_path, table))).to_pydict() == expected.to_pydict()
