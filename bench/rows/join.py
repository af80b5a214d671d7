"""Joins. Each stores the payloads of both sides, unless it only filters or ends in an aggregate."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pyarrow import acero

from bench.columns import Column, integers
from bench.row import Right, Row

Codes = NDArray[np.int64]
Spelling = Callable[[Codes], pa.Array]

# Polars' name for a join, to pyarrow's and DuckDB's.
_KINDS = {
    "inner": ("inner", "join"),
    "left": ("left outer", "left join"),
    "full": ("full outer", "full join"),
    "semi": ("left semi", "semi join"),
    "anti": ("left anti", "anti join"),
}
_PAYLOAD = integers(0, 1000)
_ROW_NUMBERS = Column("row numbers", lambda random, size: pa.array(np.arange(size, dtype=np.uint32)))


def _dense(codes: Codes) -> pa.Array:
    return pa.array(codes)


def _sparse(codes: Codes) -> pa.Array:
    """Distinct codes stay distinct, and spread over 64 bits."""
    mixed = codes.view(np.uint64) * 0x9E3779B97F4A7C15
    return pa.array((mixed ^ (mixed >> 31)).view(np.int64))


def _text(codes: Codes) -> pa.Array:
    # Padding reserves four bytes for each character, which 32-bit offsets could not reach.
    digits = pc.utf8_lpad(pa.array(codes).cast(pa.large_string()), 10, "0")
    return pc.binary_join_element_wise("id", digits.cast(pa.string()), "")


def _probes(share: float, spell: Spelling = _dense) -> Column:
    """Uniform over twice `share` times as many codes as there are rows, so that half find one of the first `share`."""
    return Column(
        f"{spell.__name__} probes of {share}",
        lambda random, size: spell(random.integers(0, max(1, int(2 * share * size)), size)),
    )


def _shuffled(spell: Spelling = _dense, copies: int = 1) -> Column:
    return Column(
        f"{spell.__name__} keys, {copies} of each", lambda random, size: spell(random.permutation(size) // copies)
    )


_IN_ORDER = Column("keys in order", lambda random, size: pa.array(np.arange(size)))
_ONE_HOT = Column(
    "keys, half of them zero", lambda random, size: pa.array(random.permutation(size) * random.integers(0, 2, size))
)


def _join(name: str, how: str, left: Column, right: Column, share: float, payload: Column = _PAYLOAD) -> Row:
    arrow, sql = _KINDS[how]
    outputs = ["v"] if how in ("semi", "anti") else ["v", "w"]
    return Row(
        name,
        {"k": left, "v": payload},
        right=Right({"k": right, "w": payload.another()}, share),
        lazy=lambda pl, frame, other: frame.join(other, on="k", how=how).select(outputs),
        acero=lambda table, other: _acero_join(table, other, arrow, outputs),
        sql=f"select {', '.join(outputs)} from t {sql} u using (k)",
        fused=True,
        is_bag=True,
    )


def _acero_join(table: pa.Table, other: pa.Table, kind: str, outputs: list[str]) -> Any:
    sources = [acero.Declaration("table_source", acero.TableSourceNodeOptions(side)) for side in (table, other)]
    return acero.Declaration(
        "hashjoin", acero.HashJoinNodeOptions(kind, "k", "k", ["v"], outputs[1:]), sources
    ).to_table()


def _asof(name: str, by: Mapping[str, Column]) -> Row:
    times = Column("rising times", lambda random, size: pa.array(np.sort(random.choice(2**40, size, replace=False))))
    equal = "".join(f"t.{key} = u.{key} and " for key in by)
    return Row(
        name,
        {**by, "k": times, "v": _PAYLOAD},
        right=Right({**by, "k": times.another(), "w": _PAYLOAD.another()}, 0.2),
        lazy=lambda pl, frame, other: frame.join_asof(
            other, on="k", by=list(by) or None, check_sortedness=False
        ).select("w"),
        sql=f"select w from t asof left join u on {equal}t.k >= u.k",
        fused=True,
        is_bag=True,
    )


ROWS = [
    _join("join-small", "inner", _probes(0.02), _IN_ORDER, 0.02),
    _join("join-small-pairs", "inner", _probes(0.02), _IN_ORDER, 0.02, _ROW_NUMBERS),
    _join("join-small-left-pairs", "left", _probes(0.02), _IN_ORDER, 0.02, _ROW_NUMBERS),
    _join("join-dense", "inner", _probes(0.2), _shuffled(), 0.2),
    _join("join-sparse", "inner", _probes(0.2, _sparse), _shuffled(_sparse), 0.2),
    _join("join-duplicates", "inner", _probes(0.05), _shuffled(copies=4), 0.2),
    _join("join-hot-key", "inner", _ONE_HOT, _shuffled(), 0.2),
    _join("join-strings", "inner", _probes(0.2, _text), _shuffled(_text), 0.2),
    _join("join-full", "full", _probes(0.2), _shuffled(), 0.2),
    _join("join-semi", "semi", _probes(0.05), _shuffled(copies=4), 0.2),
    _join("join-anti-sparse", "anti", _probes(0.2, _sparse), _shuffled(_sparse), 0.2),
    Row(
        "join-filter-group",
        {"k": _probes(0.2), "v": _PAYLOAD},
        right=Right({"k": _IN_ORDER, "w": _PAYLOAD.another()}, 0.2),
        lazy=lambda pl, frame, other: (
            frame.filter(pl.col("v") < 500).join(other, on="k").group_by("w").agg(pl.col("v").sum())
        ),
        sql="select w, sum(v) from t join u using (k) where v < 500 group by w",
        fused=True,
        keys=1,
    ),
    _asof("join-asof", {}),
    _asof("join-asof-by", {"g": integers(0, 1000)}),
]
