"""Each query once, for twinarrow and for Polars. Tables are joined in the specification's order, then filtered."""

import re
from datetime import date
from typing import Any


def _is_polars(lib: Any) -> bool:
    return bool(lib.__name__ == "polars")


def _like(lib: Any, name: str, pattern: str) -> Any:
    if not _is_polars(lib):
        return lib.col(name).match_like(pattern)
    text = lib.col(name).str
    if start := re.fullmatch(r"([^%]*)%", pattern):
        return text.starts_with(start[1])
    if end := re.fullmatch(r"%([^%]*)", pattern):
        return text.ends_with(end[1])
    return text.contains(pattern.strip("%").replace("%", ".*"))


def _year(lib: Any, name: str) -> Any:
    return lib.col(name).dt.year() if _is_polars(lib) else lib.col(name).year()


def _float(lib: Any, value: Any) -> Any:
    return value.cast(lib.Float64 if _is_polars(lib) else "float64")


def _from(lib: Any, name: str, start: date, end: date) -> Any:
    return lib.col(name).is_between(start, end, closed="left")


def _volume(lib: Any) -> Any:
    return lib.col("l_extendedprice") * (1 - lib.col("l_discount"))


def _share(lib: Any, counts: Any) -> Any:
    return _float(lib, _volume(lib).filter(counts).sum().fill_null(0)) / _float(lib, _volume(lib).sum())


def _join(frame: Any, *steps: tuple[Any, str, str]) -> Any:
    """Inner joins in turn, each with its table, the left keys and the right keys. All keys are kept."""
    for table, left, right in steps:
        frame = frame.join(table, left_on=left.split(), right_on=right.split(), coalesce=False)
    return frame


def _nation(lib: Any, t: Any, role: str) -> Any:
    col = lib.col
    return t.nation.select(col("n_nationkey").alias(f"{role}_key"), col("n_name").alias(role))


def q2(lib: Any, t: Any) -> Any:
    col = lib.col
    offers = _join(
        t.part,
        (t.partsupp, "p_partkey", "ps_partkey"),
        (t.supplier, "ps_suppkey", "s_suppkey"),
        (t.nation, "s_nationkey", "n_nationkey"),
        (t.region, "n_regionkey", "r_regionkey"),
    ).filter(col("p_size") == 15, _like(lib, "p_type", "%BRASS"), col("r_name") == "EUROPE")
    return (
        offers.filter(col("ps_supplycost") == col("ps_supplycost").min().over("p_partkey"))
        .select("s_acctbal", "s_name", "n_name", "p_partkey", "p_mfgr", "s_address", "s_phone", "s_comment")
        .sort("s_acctbal", "n_name", "s_name", "p_partkey", descending=[True, False, False, False])
        .head(100)
    )


def q3(lib: Any, t: Any) -> Any:
    col, day = lib.col, date(1995, 3, 15)
    return (
        _join(t.customer, (t.orders, "c_custkey", "o_custkey"), (t.lineitem, "o_orderkey", "l_orderkey"))
        .filter(col("c_mktsegment") == "BUILDING", col("o_orderdate") < day, col("l_shipdate") > day)
        .group_by("l_orderkey", "o_orderdate", "o_shippriority")
        .agg(revenue=_volume(lib).sum())
        .sort("revenue", "o_orderdate", descending=[True, False])
        .head(10)
    )


def q4(lib: Any, t: Any) -> Any:
    late = t.lineitem.filter(lib.col("l_commitdate") < lib.col("l_receiptdate"))
    return (
        t.orders.join(late, left_on="o_orderkey", right_on="l_orderkey", how="semi")
        .filter(_from(lib, "o_orderdate", date(1993, 7, 1), date(1993, 10, 1)))
        .group_by("o_orderpriority")
        .agg(orders=lib.len())
        .sort("o_orderpriority")
    )


def q5(lib: Any, t: Any) -> Any:
    return (
        _join(
            t.customer,
            (t.orders, "c_custkey", "o_custkey"),
            (t.lineitem, "o_orderkey", "l_orderkey"),
            (t.supplier, "l_suppkey c_nationkey", "s_suppkey s_nationkey"),
            (t.nation, "s_nationkey", "n_nationkey"),
            (t.region, "n_regionkey", "r_regionkey"),
        )
        .filter(lib.col("r_name") == "ASIA", _from(lib, "o_orderdate", date(1994, 1, 1), date(1995, 1, 1)))
        .group_by("n_name")
        .agg(revenue=_volume(lib).sum())
        .sort("revenue", descending=True)
    )


def q7(lib: Any, t: Any) -> Any:
    def trade(seller: str, buyer: str) -> Any:
        return (lib.col("seller") == seller) & (lib.col("buyer") == buyer)

    return (
        _join(
            t.supplier,
            (t.lineitem, "s_suppkey", "l_suppkey"),
            (t.orders, "l_orderkey", "o_orderkey"),
            (t.customer, "o_custkey", "c_custkey"),
            (_nation(lib, t, "seller"), "s_nationkey", "seller_key"),
            (_nation(lib, t, "buyer"), "c_nationkey", "buyer_key"),
        )
        .filter(trade("FRANCE", "GERMANY") | trade("GERMANY", "FRANCE"))
        .filter(_from(lib, "l_shipdate", date(1995, 1, 1), date(1997, 1, 1)))
        .group_by("seller", "buyer", year=_year(lib, "l_shipdate"))
        .agg(revenue=_volume(lib).sum())
        .sort("seller", "buyer", "year")
    )


def q8(lib: Any, t: Any) -> Any:
    col = lib.col
    return (
        _join(
            t.part,
            (t.lineitem, "p_partkey", "l_partkey"),
            (t.supplier, "l_suppkey", "s_suppkey"),
            (t.orders, "l_orderkey", "o_orderkey"),
            (t.customer, "o_custkey", "c_custkey"),
            (t.nation, "c_nationkey", "n_nationkey"),
            (_nation(lib, t, "seller"), "s_nationkey", "seller_key"),
            (t.region, "n_regionkey", "r_regionkey"),
        )
        .filter(col("r_name") == "AMERICA", col("p_type") == "ECONOMY ANODIZED STEEL")
        .filter(_from(lib, "o_orderdate", date(1995, 1, 1), date(1997, 1, 1)))
        .group_by(year=_year(lib, "o_orderdate"))
        .agg(share=_share(lib, col("seller") == "BRAZIL"))
        .sort("year")
    )


def q9(lib: Any, t: Any) -> Any:
    return (
        _join(
            t.part,
            (t.lineitem, "p_partkey", "l_partkey"),
            (t.supplier, "l_suppkey", "s_suppkey"),
            (t.partsupp, "l_partkey l_suppkey", "ps_partkey ps_suppkey"),
            (t.orders, "l_orderkey", "o_orderkey"),
            (t.nation, "s_nationkey", "n_nationkey"),
        )
        .filter(_like(lib, "p_name", "%green%"))
        .group_by("n_name", year=_year(lib, "o_orderdate"))
        .agg(profit=(_volume(lib) - lib.col("ps_supplycost") * lib.col("l_quantity")).sum())
        .sort("n_name", "year", descending=[False, True])
    )


def q10(lib: Any, t: Any) -> Any:
    return (
        _join(
            t.customer,
            (t.orders, "c_custkey", "o_custkey"),
            (t.lineitem, "o_orderkey", "l_orderkey"),
            (t.nation, "c_nationkey", "n_nationkey"),
        )
        .filter(lib.col("l_returnflag") == "R", _from(lib, "o_orderdate", date(1993, 10, 1), date(1994, 1, 1)))
        .group_by("c_custkey", "c_name", "c_acctbal", "c_phone", "n_name", "c_address", "c_comment")
        .agg(revenue=_volume(lib).sum())
        .sort("revenue", descending=True)
        .head(20)
    )


def q11(lib: Any, t: Any) -> Any:
    col = lib.col
    return (
        _join(t.partsupp, (t.supplier, "ps_suppkey", "s_suppkey"), (t.nation, "s_nationkey", "n_nationkey"))
        .filter(col("n_name") == "GERMANY")
        .group_by("ps_partkey")
        .agg(worth=(col("ps_supplycost") * col("ps_availqty")).sum())
        .filter(col("worth") * 10000 > col("worth").sum())
        .sort("worth", "ps_partkey", descending=[True, False])
    )


def q12(lib: Any, t: Any) -> Any:
    col = lib.col
    is_high = col("o_orderpriority").is_in(["1-URGENT", "2-HIGH"])
    return (
        _join(t.orders, (t.lineitem, "o_orderkey", "l_orderkey"))
        .filter(col("l_shipmode").is_in(["MAIL", "SHIP"]), col("l_commitdate") < col("l_receiptdate"))
        .filter(col("l_shipdate") < col("l_commitdate"))
        .filter(_from(lib, "l_receiptdate", date(1994, 1, 1), date(1995, 1, 1)))
        .group_by("l_shipmode")
        .agg(high=is_high.sum(), low=(~is_high).sum())
        .sort("l_shipmode")
    )


def q13(lib: Any, t: Any) -> Any:
    orders = t.orders.filter(~_like(lib, "o_comment", "%special%requests%"))
    return (
        t.customer.join(orders, left_on="c_custkey", right_on="o_custkey", how="left")
        .group_by("c_custkey")
        .agg(orders=lib.col("o_orderkey").count())
        .group_by("orders")
        .agg(customers=lib.len())
        .sort("customers", "orders", descending=True)
    )


def q14(lib: Any, t: Any) -> Any:
    return (
        _join(t.lineitem, (t.part, "l_partkey", "p_partkey"))
        .filter(_from(lib, "l_shipdate", date(1995, 9, 1), date(1995, 10, 1)))
        .select(share=100 * _share(lib, _like(lib, "p_type", "PROMO%")))
    )


def q15(lib: Any, t: Any) -> Any:
    best = (
        t.lineitem.filter(_from(lib, "l_shipdate", date(1996, 1, 1), date(1996, 4, 1)))
        .group_by("l_suppkey")
        .agg(revenue=_volume(lib).sum())
        .filter(lib.col("revenue") == lib.col("revenue").max())
    )
    joined = _join(t.supplier, (best, "s_suppkey", "l_suppkey"))
    return joined.select("s_suppkey", "s_name", "s_address", "s_phone", "revenue").sort("s_suppkey")


def q16(lib: Any, t: Any) -> Any:
    col = lib.col
    disliked = t.supplier.filter(_like(lib, "s_comment", "%Customer%Complaints%"))
    return (
        _join(t.partsupp, (t.part, "ps_partkey", "p_partkey"))
        .filter(col("p_brand") != "Brand#45", ~_like(lib, "p_type", "MEDIUM POLISHED%"))
        .filter(col("p_size").is_in([49, 14, 23, 45, 19, 3, 36, 9]))
        .join(disliked, left_on="ps_suppkey", right_on="s_suppkey", how="anti")
        .group_by("p_brand", "p_type", "p_size")
        .agg(suppliers=col("ps_suppkey").n_unique())
        .sort("suppliers", "p_brand", "p_type", "p_size", descending=[True, False, False, False])
    )


def q17(lib: Any, t: Any) -> Any:
    col, quantity = lib.col, _float(lib, lib.col("l_quantity"))
    return (
        _join(t.lineitem, (t.part, "l_partkey", "p_partkey"))
        .filter(col("p_brand") == "Brand#23", col("p_container") == "MED BOX")
        .filter(quantity < 0.2 * quantity.mean().over("p_partkey"))
        .select(yearly=_float(lib, col("l_extendedprice").sum()) / 7)
    )


def q18(lib: Any, t: Any) -> Any:
    quantity = lib.col("l_quantity").sum()
    large = t.lineitem.group_by("l_orderkey").agg(quantity).filter(lib.col("l_quantity") > 300)
    orders = t.orders.join(large, left_on="o_orderkey", right_on="l_orderkey", how="semi")
    return (
        _join(t.customer, (orders, "c_custkey", "o_custkey"), (t.lineitem, "o_orderkey", "l_orderkey"))
        .group_by("c_name", "c_custkey", "o_orderkey", "o_orderdate", "o_totalprice")
        .agg(quantity=quantity)
        .sort("o_totalprice", "o_orderdate", descending=[True, False])
        .head(100)
    )


def q19(lib: Any, t: Any) -> Any:
    col = lib.col

    def offer(brand: int, size: str, boxes: str, least: int, largest: int) -> Any:
        return (
            (col("p_brand") == f"Brand#{brand}")
            & col("p_container").is_in([f"{size} {box}" for box in boxes.split()])
            & col("l_quantity").is_between(least, least + 10)
            & col("p_size").is_between(1, largest)
        )

    return (
        _join(t.lineitem, (t.part, "l_partkey", "p_partkey"))
        .filter(col("l_shipmode").is_in(["AIR", "AIR REG"]), col("l_shipinstruct") == "DELIVER IN PERSON")
        .filter(
            offer(12, "SM", "CASE BOX PACK PKG", 1, 5)
            | offer(23, "MED", "BAG BOX PKG PACK", 10, 10)
            | offer(34, "LG", "CASE BOX PACK PKG", 20, 15)
        )
        .select(revenue=_volume(lib).sum())
    )


def q20(lib: Any, t: Any) -> Any:
    col = lib.col
    shipped = (
        t.lineitem.filter(_from(lib, "l_shipdate", date(1994, 1, 1), date(1995, 1, 1)))
        .group_by("l_partkey", "l_suppkey")
        .agg(shipped=col("l_quantity").sum())
    )
    forest = t.part.filter(_like(lib, "p_name", "forest%"))
    stock = t.partsupp.join(forest, left_on="ps_partkey", right_on="p_partkey", how="semi")
    excess = _join(stock, (shipped, "ps_partkey ps_suppkey", "l_partkey l_suppkey"))
    excess = excess.filter(col("ps_availqty") * 2 > col("shipped"))
    return (
        _join(t.supplier, (t.nation, "s_nationkey", "n_nationkey"))
        .filter(col("n_name") == "CANADA")
        .join(excess, left_on="s_suppkey", right_on="ps_suppkey", how="semi")
        .select("s_name", "s_address")
        .sort("s_name")
    )


def q21(lib: Any, t: Any) -> Any:
    col = lib.col
    supplier, is_late = col("l_suppkey"), col("l_receiptdate") > col("l_commitdate")
    # An order has several suppliers if the least is not the greatest.
    by_order = t.lineitem.group_by(order="l_orderkey").agg(
        several=supplier.min() != supplier.max(),
        one_is_late=supplier.filter(is_late).min() == supplier.filter(is_late).max(),
    )
    return (
        _join(
            t.supplier,
            (t.lineitem, "s_suppkey", "l_suppkey"),
            (t.orders, "l_orderkey", "o_orderkey"),
            (t.nation, "s_nationkey", "n_nationkey"),
        )
        .filter(is_late, col("o_orderstatus") == "F", col("n_name") == "SAUDI ARABIA")
        .join(by_order.filter("several", "one_is_late"), left_on="l_orderkey", right_on="order", how="semi")
        .group_by("s_name")
        .agg(waits=lib.len())
        .sort("waits", "s_name", descending=[True, False])
        .head(100)
    )


def q22(lib: Any, t: Any) -> Any:
    col, balance = lib.col, _float(lib, lib.col("c_acctbal"))
    code = col("c_phone").str.head(2) if _is_polars(lib) else col("c_phone").utf8_slice_codeunits(0, 2)
    return (
        t.customer.with_columns(code=code)
        .filter(col("code").is_in(["13", "31", "23", "29", "30", "18", "17"]))
        .filter(balance > balance.filter(balance > 0).mean())
        .join(t.orders, left_on="c_custkey", right_on="o_custkey", how="anti")
        .group_by("code")
        .agg(customers=lib.len(), balance=col("c_acctbal").sum())
        .sort("code")
    )
