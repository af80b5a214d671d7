"""Joins on equal keys: their rows and order against nested loops, and their tables against pyarrow and Polars."""

import numpy as np
import pyarrow as pa
import pytest

import twinarrow as ta
from support import generate
from support.compare import assert_same
from support.joins import KINDS, expected_rows, lazy, row_numbers, sides

ARROW_KINDS = ["inner", "left outer", "right outer", "full outer", "left semi", "left anti", "right semi", "right anti"]


def join(left, right, on, how, **options):
    return lazy(left).join(lazy(right), on=on, how=how, maintain_order="left_right", **options).collect()


def check(run, left, right, how, nulls_match=False):
    on = [name for name in left.column_names if name in right.column_names]
    joined = run(join, left, right, on, how, nulls_equal=nulls_match)
    assert row_numbers(joined) == expected_rows(left, right, on, how, nulls_match), (how, nulls_match)
    return joined


def on_cpu(function, *args, **kwargs):
    with ta.device("cpu"):
        return pa.table(function(*args, **kwargs))


def spread(codes):
    return (np.asarray(codes).astype(np.uint64) * 0x9E3779B97F4A7C15).view(np.int64)


# One for each way in which keys are looked up.
SPELLINGS = {
    "dense": lambda codes: {"k": codes - 40},
    "sparse": lambda codes: {"k": spread(codes)},
    "small pair": lambda codes: {"k": codes // 7, "j": (codes % 7).astype(np.int16)},
    "wide pair": lambda codes: {"k": spread(codes // 3), "j": spread(codes % 3)},
    "long text": lambda codes: {"k": pa.array([f"customer {code}" for code in codes], pa.string())},
}
RIGHT_CODES = {
    "in order": lambda rng: np.arange(0, 900, 2),
    "shuffled": lambda rng: rng.permutation(900)[:450],
    "repeated": lambda rng: rng.integers(0, 300, 700) * 3,
}


def coded_sides(rng, spelling, right_codes):
    return sides(SPELLINGS[spelling](rng.integers(0, 1000, 1500)), SPELLINGS[spelling](RIGHT_CODES[right_codes](rng)))


@pytest.mark.parametrize("right_codes", RIGHT_CODES)
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_kind_with_every_search(rng, spelling, right_codes):
    left, right = coded_sides(rng, spelling, right_codes)
    for how in KINDS:
        check(on_cpu, left, right, how)


@pytest.mark.parametrize("spelling", ["dense", "sparse", "long text"])
def test_each_search_on_each_device(run, rng, spelling):
    for right_codes in RIGHT_CODES:
        check(run, *coded_sides(rng, spelling, right_codes), "left")


@pytest.mark.parametrize("how", ["inner", "full", "anti"])
def test_each_kind_on_each_device(run, rng, how):
    check(run, *coded_sides(rng, "dense", "repeated"), how)


OTHER_TYPES = [pa.float16(), pa.binary(), pa.decimal256(50, 2), pa.duration("s"), pa.null()]


def pool(rng, dtype):
    if dtype in generate.ALL_TYPES:
        return generate.column(rng, dtype, 40, nulls=0.1)
    if dtype == pa.null():
        return pa.nulls(40)
    source = {pa.float16(): pa.float32(), pa.binary(): pa.string(), pa.duration("s"): pa.int64()}
    return generate.column(rng, source.get(dtype, pa.decimal128(15, 2)), 40, nulls=0.1).cast(dtype, safe=False)


def drawn(rng, values, rows):
    """Rows of `values`, chunked and sliced."""
    picks = [values.slice(row, 1) for row in rng.integers(0, len(values), rows + 3)]
    return generate.chunked(rng, pa.concat_arrays(picks).slice(3))


@pytest.mark.parametrize("nulls_match", [False, True])
@pytest.mark.parametrize("dtype", generate.ALL_TYPES + OTHER_TYPES, ids=str)
def test_keys_of_every_type(rng, dtype, nulls_match):
    values = pool(rng, dtype)
    left, right = sides({"k": drawn(rng, values, 120)}, {"k": drawn(rng, values[:30], 50)})
    if pa.types.is_temporal(dtype):  # Python's own types cannot hold all of these.
        as_numbers = [side.set_column(0, "k", side["k"].cast(f"int{dtype.bit_width}")) for side in (left, right)]
        joined = on_cpu(join, left, right, "k", "full", nulls_equal=nulls_match)
        assert row_numbers(joined) == expected_rows(*as_numbers, ["k"], "full", nulls_match)
        return
    for how in ("full", "anti"):
        check(on_cpu, left, right, how, nulls_match)


def test_several_keys_whose_nulls_are_on_one_side_or_both(run, rng):
    def keys(rows, *nullable):
        columns = {"a": rng.integers(-2, 2, rows), "b": rng.integers(0, 3, rows) / 2, "c": rng.random(rows) < 0.5}
        return {
            name: pa.array(values, mask=(rng.random(rows) < 0.2) & (name in nullable))
            for name, values in columns.items()
        }

    left, right = sides(keys(200, "a", "b"), keys(60, "a", "c"))
    check(run, left, right, "left", nulls_match=True)
    check(on_cpu, left, right, "full")


def test_both_zeros_are_one_key_and_so_are_all_nans():
    nans = np.array([0x7FF8000000000000, 0xFFF8000000000001], np.uint64).view(np.float64)
    left, right = sides({"k": [0.0, -0.0, *nans, 1.0]}, {"k": [nans[1], -0.0]})
    assert row_numbers(on_cpu(join, left, right, "k", "inner")) == [(0, 1), (1, 1), (2, 0), (3, 0)]


@pytest.mark.parametrize("ends", [(-(2**63), 2**63 - 1), (-(2**63), 2**63 - 2), (2**63 - 3, 2**63 - 1), (-1, 0)])
def test_keys_at_the_ends_of_their_range(ends):
    probes = [-(2**63), -(2**63) + 1, -1, 0, 1, 2**63 - 3, 2**63 - 2, 2**63 - 1, None]
    check(on_cpu, *sides({"k": probes}, {"k": list(ends)}), "left")
    check(on_cpu, *sides({"k": probes, "j": probes}, {"k": list(ends), "j": list(ends)}), "left")


def test_a_long_string_never_matches_a_side_of_short_ones():
    check(on_cpu, *sides({"k": ["seven..", "seven...", "", "\0", None]}, {"k": ["", "seven.."]}), "left", True)


@pytest.mark.parametrize("nulls_match", [False, True])
def test_dictionary_keys_match_by_value(nulls_match):
    def coded(codes, values):
        return {"k": pa.DictionaryArray.from_arrays(pa.array(codes, pa.int8()), values)}

    left = coded([0, 1, 2, None, 3, 0], ["a long first value", "b", None, "b"])
    right = coded([2, 1, None, 0], ["b", "unseen", "a long first value"])
    check(on_cpu, *sides(left, right), "left", nulls_match)


@pytest.mark.parametrize("nulls_match", [False, True])
def test_struct_keys(nulls_match):
    points = [{"p": 3, "s": "a long enough name"}, {"p": None, "s": "x"}, None, {"p": 0, "s": "x"}, {"p": 0, "s": None}]
    check(on_cpu, *sides({"k": points * 2}, {"k": points[::-1]}), "full", nulls_match)
    check(on_cpu, *sides({"k": points}, {"k": [points[3], points[0]]}), "full", nulls_match)


@pytest.mark.parametrize("nulls_match", [False, True])
def test_list_keys(nulls_match):
    numbers = [[1, 2], [], None, [None], [0], [1, 2, 0]]
    words = [["a", "bc"], ["ab", "c"], None, [None], [""], ["a rather long word"]]
    for lists in (numbers, words):
        check(on_cpu, *sides({"k": lists * 2}, {"k": lists[::-1] * 2}), "full", nulls_match)
        check(on_cpu, *sides({"k": lists}, {"k": [lists[4], lists[1], lists[0]]}), "inner", nulls_match)


@pytest.mark.parametrize("how", ["inner", "left"])
def test_many_probes_of_a_few_shuffled_keys(run, rng, how):
    check(run, *sides({"k": rng.integers(0, 60, 1500)}, {"k": rng.permutation(80)[:40]}), how)


def test_a_null_struct_matches_nothing(device):
    table = ta.table({"k": pa.array([None, {"p": 3}, None])})
    assert table.join(table, "k", join_type="inner").num_rows == 1


def test_keys_whose_hashes_collide(run):
    def mixed(word):
        for _ in range(2):
            word = (word ^ word >> 32) * 0xD6E8FEB86659FD93 % 2**64
        return word ^ word >> 32

    # The hash of a pair is `mixed(mixed(k) ^ j)`, so all of these have the same.
    firsts = [int(word) for word in spread(np.arange(1, 9)).view(np.uint64)]
    keys = pa.table({"k": pa.array(firsts, pa.uint64()), "j": pa.array(map(mixed, firsts), pa.uint64())})
    keys = keys.append_column("s", [["the same long text"] * 8])
    left, right = sides(keys.take([0, 7, None, 2, 1, 2]), keys.take([2, 1, 3, None, 2, 0]))
    check(run, left, right, "left")
    for how in KINDS:
        check(on_cpu, left, right, how)


@pytest.mark.parametrize(("left_rows", "right_rows"), [(0, 0), (0, 5), (5, 0), (1, 1)])
def test_sides_with_few_rows(run, left_rows, right_rows):
    for spelling in ("dense", "long text"):
        left, right = sides(*(SPELLINGS[spelling](np.arange(rows)) for rows in (left_rows, right_rows)))
        for how in KINDS:
            check(run if how == "full" and spelling == "dense" else on_cpu, left, right, how)


def test_one_hot_key_on_both_sides(run):
    left = np.where(np.arange(3000) % 1000 < 3, 7, np.arange(3000))
    right = np.where(np.arange(70_000) % 10 > 0, 7, np.arange(70_000))
    joined = run(join, *sides({"k": left}, {"k": right}), "k", "left")
    expected = np.array(expected_rows(*sides({"k": left}, {"k": right}), ["k"], "left"), float)
    np.testing.assert_array_equal(np.column_stack([joined["l"], joined["r"]]), expected)


@pytest.mark.parametrize("copies", [1, 2], ids=["distinct", "repeated"])
def test_payloads_of_every_type(rng, copies):
    def payloads(prefix, rows):
        columns = [generate.chunked(rng, generate.column(rng, dtype, rows)) for dtype in generate.ALL_TYPES]
        words = generate.column(rng, pa.string(), rows)
        columns += [words.dictionary_encode(), pa.StructArray.from_arrays([words], ["s"])]
        columns += [pa.array([None if row % 5 == 0 else [row] * (row % 3) for row in range(rows)])]
        return {f"{prefix}{index}": column for index, column in enumerate(columns)}

    left = {"k": rng.integers(0, 80, 200), **payloads("a", 200)}
    left, right = sides(left, {"k": rng.permutation(100) // copies + 20, **payloads("b", 100)})
    for how in ("inner", "left", "full"):
        joined = check(on_cpu, left, right, how)
        for side, rows in ((left, "l"), (right, "r")):
            for name in side.column_names[1:]:
                values, dtype = side[name], side[name].type
                values = values.cast(pa.string()) if dtype == pa.string_view() else values
                assert_same(joined[name], values.take(joined[rows]).cast(dtype), name)


def test_cross_join(run):
    left, right = sides({"a": ["x", None, "z"]}, {"b": [1.5, None]})
    for rows in (0, 1, 2):
        joined = run(lambda other: lazy(left).join(lazy(other), how="cross").collect(), right[:rows])
        assert row_numbers(joined) == expected_rows(left, right[:rows], [], "inner")


def test_a_filtered_cross_join_stores_no_pairs(run):
    left, right = sides({"a": np.arange(300) * 7}, {"b": np.arange(200) * 11})
    query = lazy(left).join(lazy(right), how="cross").filter(ta.col("a") > ta.col("b")).select(n=ta.len())
    assert run(query.collect)["n"][0].as_py() == np.sum(np.arange(300)[:, None] * 7 > np.arange(200) * 11)


@pytest.mark.parametrize("how", ["inner", "cross"])
def test_a_result_too_large_is_refused(device, how):
    side = lazy({"k": np.zeros(2**18 if how == "inner" else 2**20, np.int64)})
    with pytest.raises(MemoryError, match=r"a join gives \d+ rows"):
        side.join(side, on=None if how == "cross" else "k", how=how).collect()
    assert lazy({"k": [1]}).join(lazy({"k": [1]}), on="k").collect().num_rows == 1


ARROW_NAMES = dict(zip(KINDS, ARROW_KINDS, strict=False))


@pytest.mark.parametrize("right_codes", ["shuffled", "repeated"])
@pytest.mark.parametrize("how", KINDS)
def test_a_predicate_decides_which_rows_match(run, rng, how, right_codes):
    left, right = coded_sides(rng, "dense", right_codes)
    a, b = ([None if value == 0 else int(value) for value in rng.integers(0, 6, len(side))] for side in (left, right))
    left, right = left.append_column("a", [a]), right.append_column("b", [b])
    is_less = ta.col("a") < ta.col("b")
    joined = (run if how == "full" else on_cpu)(
        lambda: ta.table(left).join(ta.table(right), "k", join_type=ARROW_NAMES[how], filter_expression=is_less)
    )
    expected = expected_rows(left, right, ["k"], how, passes=lambda i, j: None not in (a[i], b[j]) and a[i] < b[j])
    assert sorted(row_numbers(joined), key=str) == sorted(expected, key=str)


@pytest.mark.parametrize("right_keys", [[1, 2], [1, 1]], ids=["distinct", "repeated"])
@pytest.mark.parametrize("how", KINDS)
def test_a_predicate_fails_only_on_rows_whose_keys_match(how, right_keys):
    def joined(divisors):
        left, right = ta.table({"k": [1, 5], "a": divisors}), ta.table({"k": right_keys, "b": [6, 6]})
        divides = ta.col("b").divide_checked(ta.col("a")) > 0
        return left.join(right, "k", join_type=ARROW_NAMES[how], filter_expression=divides)

    assert on_cpu(joined, [3, 0]).num_rows == on_cpu(joined, [3, 1]).num_rows
    with pytest.raises(ValueError, match="divide by zero"):
        on_cpu(joined, [0, 1])


@pytest.mark.parametrize("copies", [1, 2], ids=["distinct", "repeated"])
def test_filters_joins_and_a_group_by_together(run, rng, copies):
    sales = pa.table(
        {"part": rng.integers(0, 60, 3000), "shop": spread(rng.integers(0, 9, 3000)), "n": np.arange(3000)}
    )
    colours = pa.array(rng.choice(["red", "green", "a long shade of blue"], 50)).dictionary_encode()
    parts = pa.table({"part": rng.permutation(50) // copies, "colour": colours, "price": rng.integers(1, 99, 50)})
    shops = pa.table({"shop": spread([1, 2, 3, 5, 8, 8])})

    def query(library, sales, parts, shops):
        kept = sales.filter(library.col("n") > 100).join(shops, on="shop", how="semi").join(parts, on="part")
        kept = kept.filter(library.col("price") > 10)
        return kept.group_by("colour").agg(total=(library.col("n") * library.col("price")).sum()).collect()

    pl = pytest.importorskip("polars")
    result = (run if copies == 1 else on_cpu)(query, ta, *map(lazy, (sales, parts, shops)))
    assert result["colour"].type == colours.type
    expected = query(pl, *(pl.from_arrow(table).lazy() for table in (sales, parts, shops)))
    assert sorted(zip(*result.to_pydict().values(), strict=True)) == sorted(expected.rows())


def named_sides(rng):
    def side(rows, own):
        keys = {"k": generate.column(rng, pa.int32(), rows, within=(0, 9)), "s": rng.choice(["a", "b"], rows)}
        return {**keys, "v": rng.random(rows), own: rng.integers(0, 9, rows)}

    return sides(side(40, "x"), side(25, "y"))


def in_row_order(table):
    return table.sort_by([(name, "ascending") for name in table.column_names if name in ("l", "r")])


@pytest.mark.parametrize("coalesce_keys", [True, False])
@pytest.mark.parametrize("join_type", ARROW_KINDS)
def test_tables_join_as_in_pyarrow(rng, join_type, coalesce_keys):
    left, right = named_sides(rng)
    options = {"join_type": join_type, "coalesce_keys": coalesce_keys, "left_suffix": "_l", "right_suffix": "_r"}
    joined = on_cpu(lambda: ta.table(left).join(ta.table(right), ["k", "s"], **options))
    assert_same(in_row_order(joined), in_row_order(left.join(right, ["k", "s"], **options)))


@pytest.mark.parametrize("coalesce", [None, True, False])
@pytest.mark.parametrize("nulls_equal", [False, True])
@pytest.mark.parametrize("how", KINDS)
def test_frames_join_as_in_polars(rng, how, nulls_equal, coalesce):
    pl = pytest.importorskip("polars")
    left, right = named_sides(rng)
    options = {"on": ["k", "s"], "how": how, "nulls_equal": nulls_equal, "coalesce": coalesce}
    joined = on_cpu(lambda: lazy(left).join(lazy(right), **options).collect())
    expected = pl.from_arrow(left).join(pl.from_arrow(right), **options).to_arrow()
    assert joined.column_names == expected.column_names
    assert_same(in_row_order(joined), in_row_order(expected).cast(joined.schema))


GROUPINGS = [["k", "name", "zone"], ["k_right", "name", "far", "v"], ["name", "zone"], ["zone", "far", "k", "k_right"]]


@pytest.mark.parametrize("nulls_equal", [False, True])
@pytest.mark.parametrize("how", ["inner", "left"])
@pytest.mark.parametrize("keys", GROUPINGS, ids="-".join)
def test_groups_by_columns_that_a_key_decides(rng, keys, how, nulls_equal):
    facts = {"k": pa.array(rng.integers(0, 12, 200), mask=rng.random(200) < 0.1), "v": rng.integers(0, 3, 200)}
    owners = {"k": [5, None, 1, 9, 2], "name": ["a", "b", "a", None, "a"], "zone": [1, 2, 1, 3, None]}
    joined = lazy(facts).join(lazy(owners), on="k", how=how, nulls_equal=nulls_equal, coalesce=False)
    joined = joined.join(lazy({"zone": [2, 1], "far": ["x", "y"]}), on="zone", how=how)
    with ta.device("cpu"):
        fused, stored = (
            pa.table(frame.group_by(*keys).agg(total=ta.col("v").sum(), kinds=ta.col("v").n_unique()).collect())
            for frame in (joined, joined.collect().lazy())
        )
    assert fused.equals(stored)


def test_groups_by_a_built_key_on_each_device(run):
    def totals():
        joined = lazy({"j": [2, 7, 1, 2]}).join(
            lazy({"k": [1, 2], "name": ["a", "b"]}), left_on="j", right_on="k", coalesce=False, maintain_order="left"
        )
        return joined.group_by("name", "k").len().collect()

    assert run(totals).to_pydict() == {"name": ["b", "a"], "k": [2, 1], "len": [2, 1]}


@pytest.mark.parametrize("how", ["inner", "semi"])
def test_a_long_side_is_sifted_by_one_of_several_keys(rng, how):
    rows = 2**20
    left = pa.table({"a": rng.integers(0, 4, rows) * 2**40, "b": rng.integers(0, 5000, rows), "l": np.arange(rows)})
    right = pa.table({"a": [0, 2**40, 2**41], "b": [7, 4000, 7]})
    with ta.device("cpu"):
        found = lazy(left).join(lazy(right), on=["a", "b"], how=how, maintain_order="left").collect()
    assert found["l"].to_pylist() == sorted(left.join(right, ["a", "b"], join_type="inner")["l"].to_pylist())


@pytest.mark.parametrize("longest", [7, 8, 15, 16])
def test_strings_about_the_lengths_that_words_hold(run, longest):
    texts = [start * (size - 1) + end for size in range(1, 19) for start in "a\xff" for end in "\0ab"]
    built = [text for text in texts[::2] if len(text.encode()) <= longest]
    left, right = sides({"k": texts}, {"k": built})
    found = run(lambda: lazy(left).join(lazy(right), on="k", maintain_order="left").collect())
    assert row_numbers(found) == expected_rows(left, right, ["k"], "inner")
