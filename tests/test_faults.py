"""Each allocation, transfer, compilation and launch of a query fails in turn."""

import gc
from itertools import count

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support.compare import assert_same, to_arrow
from twinarrow._native import fail_attempt, read_memory

ROWS = np.arange(3000)
SALES = pa.table(
    {
        "shop": ROWS * 7 % 50,
        "name": pa.array(ROWS % 90).cast(pa.string()),
        "price": pa.array(ROWS / 8, mask=ROWS % 11 == 0),
    }
)
SHOPS = pa.table({"shop": range(0, 50, 2), "floor": range(25)})
PRICE = ta.col("price")


def sales():
    return ta.table(SALES).lazy()


QUERIES = {
    "checked": lambda: tc.add_checked(SALES["shop"], 1),
    "sum": lambda: tc.sum(SALES["price"]),
    "strings": lambda: tc.utf8_lpad(SALES["name"], 5),
    "split": lambda: tc.split_pattern(SALES["name"], "1"),
    "filter": lambda: sales().filter(PRICE > 9).collect(),
    "unique": lambda: tc.unique(SALES["name"]),
    "group": lambda: sales().group_by("name").agg(PRICE.sum()).collect(),
    "sort": lambda: sales().sort("name", "price").collect(),
    "join": lambda: sales().join(ta.table(SHOPS).lazy(), on="shop").collect(),
    "window": lambda: sales().select(ta.col("shop").cumulative_sum()).collect(),
}


def check_failures(query, step=1):
    """Fails one attempt after another. Each time the query raises or gives its usual result, and then works again."""
    expected = to_arrow(query())
    for number in count(1, step):
        fail_attempt(number)
        try:
            assert_same(to_arrow(query()), expected, f"with failure {number}")
        except MemoryError:
            pass
        except RuntimeError as error:
            assert str(error) == "an injected failure"
        finally:
            is_unreached = fail_attempt(0)
        if is_unreached:
            assert number > 1
            return
        assert_same(to_arrow(query()), expected, f"after failure {number}")


@pytest.mark.parametrize("name", QUERIES)
def test_a_failure_leaks_nothing(device, name):
    # The first round fills the caches of the ways round a failure.
    check_failures(QUERIES[name])
    gc.collect()
    before = read_memory(device)[0]
    check_failures(QUERIES[name])
    gc.collect()
    assert read_memory(device)[0] <= before


def test_a_sink_that_fails_leaves_no_file(device, tmp_path):
    source, target = tmp_path / "source.parquet", tmp_path / "target.parquet"
    pq.write_table(SALES, source, row_group_size=1000)
    query = ta.scan_parquet(source).filter(PRICE > 9).sort("name", "price")

    def written():
        query.sink_parquet(target)
        return pq.read_table(target)

    check_failures(written)
    assert sorted(tmp_path.iterdir()) == [source, target]


def test_a_failure_while_spilling_leaves_no_file(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    numbers = ta.table({"x": np.arange(150_000) * 7919 % 150_001}, device="cpu").lazy()
    with ta.device("cpu"), ta.memory_limit("2MB"):
        check_failures(numbers.sort("x").select(ta.col("x").diff().max()).collect, step=29)
    assert not list(tmp_path.iterdir())
