"""Long rows among short ones, which a GPU's threads share, and long runs that could make searches quadratic."""

import re

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support.compare import assert_same
from support.patterns import regex, texts

# Around the ends of a subgroup's rounds.
LENGTHS = [385, 511, 512, 513, 1023, 1024, 1025, 1281, 2500]
# Too many paths for an NFA, though its DFA is small.
NO_NFA = "z{600}q{600}"


def among_short_rows(rows):
    """Some subgroups get one of the rows and some get several."""
    short = ["", "ab", None, "a é", "Ab"]
    spread = [[row, *short * (index % 4 * 2)] for index, row in enumerate(rows)]
    return pa.array([row for rows in spread for row in rows])


def assert_as_pyarrow(run, strings, function, *args, **options):
    actual = run(getattr(tc, function), strings, *args, **options)
    assert_same(actual, getattr(pc, function)(strings, *args, **options), f"{function}{args} {options}")


def planted(rng, filler, strays):
    """Rows of `filler`, as they are and with a stray at either end or somewhere between."""
    rows = []
    for length in LENGTHS:
        row = (filler * length)[:length]
        places = [0, length, rng.integers(length), 32 * rng.integers(1, 12) - rng.integers(3)]
        rows += [row, *(row[:place] + rng.choice(strays) + row[place:] for place in places)]
    return rows


def random_rows(rng, letters):
    return ["".join(rng.choice(letters, length)) for length in LENGTHS]


@pytest.mark.parametrize(
    ("function", "filler"),
    [
        ("utf8_length", "aé中🌲"),
        ("string_is_ascii", "ab"),
        ("utf8_is_alpha", "abcdefghié中"),
        ("utf8_is_lower", "a é中"),
        ("utf8_is_upper", "1 "),
        ("utf8_is_title", "Ab Éé 🌲"),
        ("ascii_is_title", "Abc é"),
    ],
)
def test_lengths_and_classes(run, rng, function, filler):
    assert_as_pyarrow(run, among_short_rows(planted(rng, filler, ["É", "b", "1", "A"])), function)


def test_hashes_do_not_depend_on_a_rows_neighbours(run, rng):
    rows = random_rows(rng, list("abé"))
    strings = among_short_rows(rows)
    hashes = dict(zip(strings.to_pylist(), run(tc.hash64, strings).to_pylist(), strict=True))
    assert [hashes[row] for row in rows] == run(tc.hash64, pa.array(rows * 4)).to_pylist()[: len(rows)]


def test_malformed_text_is_found_anywhere(run):
    row = "aé中🌲".encode() * 120
    assert run(tc.cast, pa.array([row]), pa.string()).to_pylist() == [row.decode()]
    for place in [0, 31, 32, 33, 1023, 1024, 1025, len(row)]:
        for stray in [b"\x80", b"\x80" * 5, b"\xe4"]:
            with pytest.raises(pa.ArrowInvalid):
                run(tc.cast, pa.array([row[:place] + stray + row[place:]]), pa.string())


@pytest.mark.parametrize("needle", ["b", "aba", "é中", "ab" * 20])
def test_plain_text(run, rng, needle):
    rows = planted(rng, "a-", [needle]) + random_rows(rng, [needle, "a", "b", " "]) + random_rows(rng, ["a", "b"])
    strings = among_short_rows(rows)
    for function in ["match_substring", "find_substring", "count_substring", "split_pattern"]:
        assert_as_pyarrow(run, strings, function, needle)
    for limit in [None, 0, 1, 70]:
        for reverse in [False, True]:
            assert_as_pyarrow(run, strings, "split_pattern", needle, max_splits=limit, reverse=reverse)
        assert_as_pyarrow(run, strings, "replace_substring", needle, "<>", max_replacements=limit)


def test_automata_that_remember_far_back(run, rng):
    strings = among_short_rows(planted(rng, "a", ["b", "é", "bé"]) + planted(rng, "é中", ["a", "ab", "\n"]))
    for pattern in ["^(?:aa)*$", "b.*é", "^.*$", "^[^b]*b[^b]*$", "a{40}b", r"b\b", "é$", "a[ab]{20}b"]:
        assert_as_pyarrow(run, strings, "match_substring_regex", pattern)


def test_random_regexes(run, rng):
    strings = among_short_rows(random_rows(rng, list("aabbK1 \né中-"))[::2])
    for _ in range(15):
        pattern = regex(rng)
        for function in ["match_substring_regex", "find_substring_regex"]:
            assert_as_pyarrow(run, strings, function, pattern)
        assert_as_pyarrow(run, strings, "replace_substring_regex", pattern, r"<\0>")
        pattern = regex(rng, anchors=False)
        for function in ["count_substring_regex", "split_pattern_regex"]:
            assert_as_pyarrow(run, strings, function, pattern)
    for pattern in ["a*", r"\b", "$", "^.?"]:
        assert_as_pyarrow(run, strings, "replace_substring_regex", pattern, "<>")
    for limit in [1, 40]:
        assert_as_pyarrow(run, strings, "replace_substring_regex", "a+b", "<>", max_replacements=limit)
        assert_as_pyarrow(run, strings, "split_pattern_regex", "a+b", max_splits=limit)


@pytest.mark.parametrize(
    "pattern",
    ["(?P<head>[^b]*)b(?P<rest>.*)", "é(?P<pairs>(?:aa)*)(?P<end>b|$)", "(?:(?P<last>[aé])|-)+", "(?P<all>.*)b"],
)
def test_groups_of_long_matches(run, rng, pattern):
    strings = among_short_rows(planted(rng, "a", ["b", "é", "\n"]) + random_rows(rng, list("aé-")))
    for function in ["extract_regex", "extract_regex_span"]:
        assert_as_pyarrow(run, strings, function, pattern)


@pytest.mark.parametrize("layout", [pa.string(), pa.string_view()])
def test_comparisons(run, rng, layout):
    left = among_short_rows(planted(rng, "bé", ["a", "c", "é"]))
    right = among_short_rows(planted(rng, "bé", ["a", "c", "é"]))
    changed = pc.replace_substring(left, "c", "a")
    for function in ["equal", "less", "less_equal"]:
        for other in [right, changed, left[0]]:
            actual = run(getattr(tc, function), left.cast(layout), other.cast(layout))
            assert_same(actual, getattr(pc, function)(left, other), function)


def test_a_row_too_long_for_a_subgroup_is_copied_among_short_ones(run):
    strings = among_short_rows(["aé" * 100_000, "b" * 700, "c", "d" * 3])
    assert_as_pyarrow(run, strings, "utf8_slice_codeunits", 1)


def test_texts_with_anything_between_them(run, rng):
    strings = among_short_rows(planted(rng, "ab é", ["c", "\nabc"]) + texts(rng, 60).drop_null().to_pylist())
    for pattern in ["%c%é%", "%é%c%", "ab%c", "a%a", "%b%b%c", "a%b%a%b%", "a%b%a%b%a%"]:
        assert_as_pyarrow(run, strings, "match_like", pattern)


def test_trimming(run, rng):
    strings = among_short_rows(planted(rng, " \u3000\t", ["a", "é", "a b"]) + planted(rng, " ", ["a"]))
    for function in ["utf8_trim_whitespace", "ascii_trim_whitespace"]:
        assert_as_pyarrow(run, strings, function)


def test_slices(run, rng):
    strings = among_short_rows(random_rows(rng, list("aé中🌲")) + random_rows(rng, list("ab")))
    rows = strings.to_pylist()
    for bounds in [
        (400, 1024, 1),
        (-1025, -385, 1),
        (513, None, 1),
        (-600, 900, 1),
        (900, 60, 1),
        (1, None, 7),
        (-2, None, -3),
        (0, None, 600),
    ]:
        expected = [row and row[slice(*bounds)] for row in rows]
        assert run(tc.utf8_slice_codeunits, strings, *bounds).to_pylist() == expected, bounds
    assert_as_pyarrow(run, strings, "utf8_replace_slice", 400, 1200, "<>")


def test_whitespace(run, rng):
    strings = among_short_rows(random_rows(rng, list("ab  \t")) + random_rows(rng, list("aé \u3000")) + [" " * 900])
    for function in ["ascii_split_whitespace", "utf8_split_whitespace"]:
        for options in [{}, {"max_splits": 1}, {"max_splits": 40, "reverse": True}]:
            assert_as_pyarrow(run, strings, function, **options)


def test_in_a_filter_and_under_an_aggregate(run, rng):
    strings = among_short_rows(planted(rng, "aé", ["b"]))

    def query():
        kept = ta.table({"s": strings}).lazy().filter(ta.col("s").match_substring("b"))
        return kept.select(total=ta.col("s").utf8_length().sum()).collect()

    assert run(query)["total"].to_pylist() == [sum(len(row) for row in strings.to_pylist() if row and "b" in row)]


@pytest.mark.parametrize(
    "pattern",
    [
        "a*b|a",
        "(?:aaa)*b|(?:aa)*c|a",
        "a*b|a|c[ab]*a[ab]{20}",
        "(?:a{50})*b|a",
        f"a*b|a|{NO_NFA}",
        f"(?:aaa)*b|a{{30}}a*c|a|{NO_NFA}",
    ],
)
def test_searches_that_each_read_to_the_end_of_the_row(run, device, pattern):
    """On the CPU, reading the rest of the row again for each match would take 10^11 steps."""
    length = 500_000 if device == "cpu" and "{50}" not in pattern else 150
    strings = pa.array(["a" * length])
    assert run(tc.count_substring_regex, strings, pattern).to_pylist() == [length]
    assert run(tc.replace_substring_regex, strings, pattern, "-").to_pylist() == ["-" * length]
    assert run(tc.split_pattern_regex, strings, pattern).to_pylist() == [[""] * (length + 1)]


def test_matches_are_the_same_after_searches_have_read_in_vain(run, rng, device):
    rows = ["x" * 80 + row for row in texts(rng, 40 if device == "cpu" else 6).drop_null().to_pylist()]
    strings = pa.array(rows)
    for _ in range(150 if device == "cpu" else 10):
        pattern = f"x*y|x|{regex(rng)}" + rng.choice(["", "|a*", "|.*1|b"])
        assert_as_pyarrow(run, strings, "replace_substring_regex", pattern, r"<\0>")
    counts = [len(re.findall("x*y|x|a.*1|[ab]", row)) for row in rows]
    assert run(tc.count_substring_regex, strings, "x*y|x|a.*1|[ab]").to_pylist() == counts


def test_matches_are_the_same_where_a_dfa_remembers_what_it_read_in_vain(run, rng, device):
    strings = pa.array(["".join(rng.choice(list("aaaaaaaab1 é"), 300)) + "a" * 40 for _ in range(6)])
    for pattern in ["a.*2|a", "(?:...)*1 1|a+|b*", r"[^1]*bb|\b|.", "a{20}.*bbb|a", ".*1$|[ab]{2}"]:
        assert_as_pyarrow(run, strings, "replace_substring_regex", f"{NO_NFA}|{pattern}", r"<\0>")
