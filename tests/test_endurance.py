"""Many repeats and huge columns. Only a real GPU takes the full counts."""

import numpy as np
import pyarrow as pa
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support.compare import to_arrow
from twinarrow._native import read_memory

CARDS = ("cuda", "metal")
# Each uses atomics on a GPU.
RACING = {
    "few groups": lambda t: t.group_by("few").aggregate([("x", "sum"), ("x", "variance"), ("x", "max")]),
    "many groups": lambda t: t.group_by("many").aggregate([("x", "sum"), ("x", "first")]),
    "distinct": lambda t: tc.unique(t["many"]),
    "dictionary": lambda t: tc.dictionary_encode(t["many"]),
    "hashed join": lambda t: t[:5000].join(t.select(["many"]), "many", join_type="inner"),
    "ranked join": lambda t: t.join(t[:300].select(["few"]), "few", join_type="left semi"),
    "filter": lambda t: t.filter(tc.greater(t["x"], 0)),
    "scatter": lambda t: tc.scatter(t["x"], t["few"], max_index=999),
    "sort": lambda t: tc.sort_indices(t["many"]),
    "sum": lambda t: tc.sum(t["x"]),
}


@pytest.fixture
def table(device, rng):
    rows = 100_000 if device in CARDS else 3000
    x = pa.array(rng.normal(size=rows) * 10.0 ** rng.integers(-9, 9, rows), mask=rng.random(rows) < 0.1)
    many = rng.integers(0, rows // 3, rows) * (2**40 + 1)
    return ta.table({"x": x, "few": rng.integers(0, 1000, rows), "many": many}, device=device)


def on_card_or_cpu(device, on_card, on_cpu):
    if device not in (*CARDS, "cpu"):
        pytest.skip("its threads take turns, or it is the same card")
    return on_card if device in CARDS else on_cpu


@pytest.mark.parametrize("name", RACING)
def test_repeats_give_one_answer(device, table, name):
    repeats = on_card_or_cpu(device, 1000, 20)
    first = to_arrow(RACING[name](table))
    assert all(to_arrow(RACING[name](table)).equals(first) for _ in range(repeats))


def test_memory_is_flat(device, table):
    calls, small = on_card_or_cpu(device, 100_000, 2000), table[:500]
    mixed = [*RACING.values(), *(lambda t, by=by: t["x"] * by + 1 for by in range(40))]

    def held_after(count):
        for call in mixed * (count // len(mixed)):
            call(small)
        ta.synchronize()
        return read_memory(device)[0]

    settled = held_after(1000)
    assert held_after(calls) <= settled + (1 << 20)


def repeated(device, piece, times):
    if device != "cuda":
        pytest.skip("needs a card of 80 GB")
    return ta.concat_tables([ta.table(piece, device=device)] * times)


def test_more_rows_than_32_bits_count(device, rng):
    values, times = rng.integers(0, 100, 2**24, np.int8), 257
    table = repeated(device, {"v": values}, times)
    counts = np.bincount(values) * times
    assert tc.sum(table["v"]).as_py() == int(values.sum()) * times
    kept = table.filter(tc.not_equal(table["v"], 100))["v"]
    assert len(kept) == len(values) * times
    assert kept[-1000:].to_pylist() == values[-1000:].tolist()
    del kept
    groups = table.group_by("v").aggregate([("v", "count")]).sort_by("v")
    assert groups["v_count"].to_pylist() == counts.tolist()
    ends = np.cumsum(counts)
    ordered = table.sort_by("v")["v"]
    for places in (ends - counts, ends - 1):
        assert tc.take(ordered, places).to_pylist() == list(range(100))


def test_more_text_than_32_bits_reach(device, rng):
    codes, times = rng.integers(0, 100, 2**16), 330
    words = pa.array([f"{code:02}" * 100 for code in range(100)], pa.large_string())
    table = repeated(device, {"s": words.take(codes)}, times)
    counts = np.bincount(codes) * times
    assert tc.sum(tc.binary_length(table["s"])).as_py() == 200 * len(codes) * times > 2**32
    kept = table.filter(tc.not_equal(table["s"], ""))["s"]
    assert kept[-100:].to_pylist() == words.take(codes[-100:]).to_pylist()
    groups = table.group_by("s").aggregate([("s", "count")]).sort_by("s")
    assert groups["s_count"].to_pylist() == counts.tolist()
    assert tc.take(table.sort_by("s")["s"], np.cumsum(counts) - 1).to_pylist() == words.to_pylist()
