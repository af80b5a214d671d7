"""Searching by plain text, LIKE and regex, against pyarrow and, where it has faults, against Python."""

import re

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support.compare import assert_same
from support.generate import chunked
from support.patterns import regex, texts
from support.reference import select

TESTS = ["match_substring", "starts_with", "ends_with"]
NEEDLES = ["a", "é", "ab", "aa", "aba", "k", "É\n", "a.", "abababab", "aabbaabba", "b" * 17]
LIKES = ["", "%", "%%", "_", "a", "a%", "%a", "%ab%", "a_%", "%a%b", "_%é_", "%k%", "a.%", r"\a_%", r"%\%", r"a\_"]
# The DFA of each must remember the last 21 or 41 letters.
EXPLOSIVE = [r"(?P<head>[ab]*)a(?P<tail>[ab]{20})\b", r"(?P<head>[ab]*?)a(?P<tail>[ab]{39}b|[ab]{40}1)"]


def assert_as_pyarrow(run, strings, function, *args, **options):
    actual = run(getattr(tc, function), strings, *args, **options)
    assert_same(actual, getattr(pc, function)(strings, *args, **options), f"{function}{args} {options}")


def assert_regex_as_pyarrow(run, strings, pattern):
    for function in ["match_substring_regex", "find_substring_regex"]:
        assert_as_pyarrow(run, strings, function, pattern)
    assert_as_pyarrow(run, strings, "replace_substring_regex", pattern, r"<\0>")
    if "?P<" in pattern:
        assert_as_pyarrow(run, strings, "replace_substring_regex", pattern, r"\1 and then \\ \1")


def with_needles(rng, dtype):
    """Each needle at every distance from both ends, and far enough in for the CPU to call a library."""
    planted = [
        f"{'-' * gap}{needle}{'-' * (gap % 11)}" for needle in NEEDLES for gap in [*range(18), *range(44, 62), 300]
    ]
    return pa.concat_arrays([texts(rng), pa.array(planted)]).cast(dtype)


@pytest.mark.parametrize("dtype", [pa.string(), pa.binary()], ids=str)
def test_plain_text(run, rng, dtype):
    strings = with_needles(rng, dtype)
    for needle in NEEDLES:
        for function in [*TESTS, "find_substring", "count_substring"]:
            assert_as_pyarrow(run, strings, function, needle)
            assert_as_pyarrow(run, strings, function, needle, ignore_case=True)
        for limit in [None, 0, 2]:
            assert_as_pyarrow(run, strings, "replace_substring", needle, r"a long \1", max_replacements=limit)
            assert_as_pyarrow(run, strings, "split_pattern", needle, max_splits=limit)
            assert_as_pyarrow(run, strings, "split_pattern", needle, max_splits=limit, reverse=True)


def test_empty_text_and_zero_bytes(run):
    values = pa.array([b"", b"\0", b"a\0\0", b"a", b"\xff\0a\xc3\xa9", None])
    for needle in [b"", b"\0", b"\0\0", b"a\0", b"\xff"]:
        for function in [*TESTS, "find_substring", "count_substring"]:
            assert_as_pyarrow(run, values, function, needle)


@pytest.mark.parametrize("dtype", [pa.string(), pa.binary()], ids=str)
def test_like(run, rng, dtype):
    strings = pa.concat_arrays([texts(rng), pa.array(["a_", "a%", "a.b", "\u212a"])]).cast(dtype)
    for pattern in LIKES:
        assert_as_pyarrow(run, strings, "match_like", pattern)
        assert_as_pyarrow(run, strings, "match_like", pattern, ignore_case=True)


@pytest.mark.parametrize("dtype", [pa.string(), pa.binary()], ids=str)
def test_random_regexes(run, rng, dtype):
    strings = texts(rng, dtype=dtype)
    for _ in range(60):
        assert_regex_as_pyarrow(run, strings, regex(rng))


def test_a_regex_is_tried_only_where_its_plain_text_is(run, rng):
    pieces = ["aba", "ab", "éa", "b", "1", "\n", " ", "-" * 200]
    strings = pa.array([None, *("".join(rng.choice(pieces, rng.integers(0, 7))) for _ in range(600))])
    for pattern in [
        r"aba.*éa",
        r"aba\b",
        r"aba(?m:$)",
        r"aba^",
        r"\baba\d",
        r"\d+aba$",
        r"^\d*aba",
        r"b?éa\s",
        r"aba|1",
    ]:
        assert_as_pyarrow(run, strings, "match_substring_regex", pattern)


def test_counts_and_splits_of_random_regexes(run, rng):
    strings = texts(rng)
    for _ in range(30):
        pattern = regex(rng, anchors=False)
        assert_as_pyarrow(run, strings, "count_substring_regex", pattern, ignore_case=True)
        for limit in [None, 1]:
            assert_as_pyarrow(run, strings, "split_pattern_regex", pattern, max_splits=limit)


def test_groups(run, rng, device):
    strings = texts(rng)
    patterns = [r"(?P<x>a+)(?P<y>b)?", r"(?P<x>.*)b(?P<y>.+?)\b", r"(?:(?P<x>a)|(?P<y>b))*$", r"(?P<x>\pL*)(?P<y>\pL)"]
    patterns += [r"(?P<x>.*)a(?P<y>b){0}", r"(?P<x>(?:|a)*)(?P<y>a*)*"]
    # Each number of groups is another kernel.
    patterns += [regex(rng) for _ in range(100 if device == "cpu" else 0)]
    for pattern in filter(lambda pattern: "?P<" in pattern, patterns):
        assert_as_pyarrow(run, strings, "extract_regex", pattern)
        assert_as_pyarrow(run, strings, "extract_regex_span", pattern)


def test_extracting_no_groups_tells_where_the_pattern_matches(run):
    assert run(tc.extract_regex, pa.array(["ab", "b", None]), "a").to_pylist() == [{}, None, None]


@pytest.mark.parametrize("pattern", EXPLOSIVE, ids=["small", "large"])
def test_a_pattern_without_a_small_dfa(run, rng, pattern):
    letters = [rng.choice(list("ab1 "), rng.integers(120), p=[0.49, 0.49, 0.01, 0.01]) for _ in range(100)]
    strings = pa.array(["".join(row) for row in letters])
    assert_regex_as_pyarrow(run, strings, pattern)
    assert_as_pyarrow(run, strings, "extract_regex", pattern)


def test_patterns_that_make_backtracking_explode(run):
    strings = pa.array(["a" * 20_000, "a" * 20_000 + "b"])
    assert_regex_as_pyarrow(run, strings, r"^(?P<x>a+a+)+b")


def test_empty_matches(run):
    strings = pa.array(["", "k", None, "aaa", "baac", "é🌲a", "up\nup", "café x"])
    for pattern in ["q*", "a*", "", "a*?", "^", "$", "(?m)^", "^up", r"\b", r"caf\b", "|é"]:
        assert_regex_as_pyarrow(run, strings, pattern)
    assert_as_pyarrow(run, strings, "count_substring_regex", "a*")


def test_long_rows_that_the_cpu_skips_through(run, rng):
    words = ["north", "northwest", "west", "nor", "-" * 70, "é", " ", "ab", "b"]
    strings = pa.array(["".join(rng.choice(words, rng.integers(30))) for _ in range(200)])
    for pattern in [
        "north|northwest",
        r"\bwest\w*",
        "(?i)NOR(?P<x>.*?)t$",
        ".bb|b",
        r"\w+west",
        "^north.*é",
        r"n\w{2}[a-z]h",
        r"[nw]\w\w.",
    ]:
        assert_regex_as_pyarrow(run, strings, pattern)


def test_whitespace(run):
    strings = pa.array(
        ["", " ", " a  b ", "a\tb\x1cc\xa0\u2003d", "one two three four", "1234567 \t234567 ", "é \u3000" * 30, None]
    )
    for function in ["ascii_split_whitespace", "utf8_split_whitespace"]:
        for limit in [None, 0, 1, 2]:
            assert_as_pyarrow(run, strings, function, max_splits=limit)
            assert_as_pyarrow(run, strings, function, max_splits=limit, reverse=True)
        assert_as_pyarrow(run, pa.array([chr(code) for code in range(0x3100)]), function)


@pytest.mark.parametrize("dtype", [pa.large_string(), pa.large_binary(), pa.string_view(), pa.binary_view()], ids=str)
def test_other_layouts(run, rng, dtype):
    known = {pa.string_view(): pa.string(), pa.binary_view(): pa.binary()}.get(dtype, dtype)
    strings = texts(rng, dtype=known)
    calls = {
        "match_like": ["%a_b%"],
        "find_substring": ["b"],
        "replace_substring_regex": ["a+", "é"],
        "split_pattern": ["b"],
        "extract_regex": ["(?P<x>a.+)"],
    }
    expressions = {function: getattr(ta.col("s"), function)(*args) for function, args in calls.items()}
    result = run(select, {"s": chunked(rng, strings.cast(dtype)[3:])}, **expressions)
    for function, args in calls.items():
        expected = getattr(pc, function)(strings[3:], *args)
        assert result[function].to_pylist() == expected.to_pylist(), function
        assert str(result[function].type) == str(expected.type).replace(str(known), str(dtype))


def test_fixed_sizes_dictionaries_and_scalars(run):
    assert_as_pyarrow(run, pa.array([b"abab", None, b"bbba"], pa.binary(4)), "count_substring", "a")
    assert_as_pyarrow(run, pa.scalar("banana"), "replace_substring_regex", "a(n)", r"\1")
    words = pa.array(["fig", None, "yam", "fig"]).dictionary_encode()
    assert run(tc.match_substring_regex, words, "^f").to_pylist() == [True, None, False, True]


def test_searches_fuse_with_each_other_and_with_filters(run):
    table = pa.table({"s": ["x_1", "y_22", None, "x_333_4"]})
    digits = ta.col("s").replace_substring_regex(r"\d+", r"[\0]").split_pattern("_")
    query = ta.table(table).lazy().filter(ta.col("s").starts_with("x")).select(pieces=digits)
    assert run(query.collect)["pieces"].to_pylist() == [["x", "[1]"], ["x", "[333]", "[4]"]]


ODD_TEXTS = "a aa A K k \u212a \u017f a. aAa aAA { a{,2} a{01} a{2 < _ ] [ - & : b d 7 é É Ω ꀀ \u0378"
ODD_PATTERNS = r"""
    a{,2} a{1001} a{2}{2} a** a*+ (a{100}){11} { {2} a{2,1} a{01} a{1,2}?+ a{2 a{2,} ^* \b+ (?U)a+ (?U)a+? a|* () ( ) a)
    \Qa.\E a\Q\E* \E \C \1 \01 \141 \0 \8 \x61 \x6 \x{61} \x{} \x{+61} \x{100} \x{110000} \x{d800} \u0061 \z \Z \A
    \< \_ \é \v \a \e \ []a] [] [^] [^]a] [a-] [-a] [a&&b] [a--b] [[a] [b-a] [a-c-e] [\d-z] [a-\d] [\b] [a [a- [^\W\d]
    [[:alpha:]] [[:^alpha:]] [[:space:]] [[:foo:]] [[:a] [:alpha:] \s \S (?i)\w (?i)\W (?i)[^k] (?i)\P{Lu} (?i)[à-é]
    \pL \PL \pC \p{Zl} \p{Cs} \p{Cn} \p{^Greek} \P{^Greek} \p{Any} \p{greek} \p{Letter} \p{Yi} \p{L \p (?i)\xc9
    (?x)a (?i-i)a (?-)a (?)a (?i)* a(?i)* (?i:) (?i-:a) (?i (a(?i)a)a a(?i)b|k (?=a) (?<!a) (?P=x) (?<x>a) (?P<>a) (?P<x
"""


@pytest.mark.parametrize("dtype", [pa.string(), pa.binary()], ids=str)
def test_the_syntax_is_re2s(dtype):
    strings = pa.array([*ODD_TEXTS.split(), "", " ", "\v", "\f", "\0", "\1", "\a", "\u2028"]).cast(dtype)

    def outcome(library, pattern):
        try:
            found = library.match_substring_regex(strings, pattern), library.find_substring_regex(strings, pattern)
        except pa.ArrowInvalid:
            return "invalid"
        return [column.to_pylist() for column in found]

    assert [pattern for pattern in ODD_PATTERNS.split() if outcome(tc, pattern) != outcome(pc, pattern)] == []
    # pyarrow's other functions put a pattern in parentheses, which an open quotation swallows.
    assert_same(tc.match_substring_regex(strings, r"\Qa."), pc.match_substring_regex(strings, r"\Qa."))


def test_anchors_see_the_whole_string_after_the_first_match(run):
    strings = pa.array(["aaa", "ab ab", "a12a"])
    for pattern in ["^a", r"\ba", r"a\B", "$"]:
        rows = strings.to_pylist()
        assert run(tc.count_substring_regex, strings, pattern).to_pylist() == [
            len(re.findall(pattern, s)) for s in rows
        ]
        replaced = run(tc.replace_substring_regex, strings, pattern, "-", max_replacements=2)
        assert replaced.to_pylist() == [re.sub(pattern, "-", s, count=2) for s in rows]
    assert run(tc.split_pattern_regex, strings, r"\d+|^a").to_pylist() == [["", "aa"], ["", "b ab"], ["", "", "a"]]


def test_empty_matches_make_progress_and_keep_characters_whole(run):
    strings = pa.array(["aéa", "", "axb"])
    assert run(tc.replace_substring, strings, "", "-").to_pylist() == ["-a-é-a-", "-", "-a-x-b-"]
    assert run(tc.replace_substring, strings, "", "-", max_replacements=2).to_pylist() == ["-a-éa", "-", "-a-xb"]
    assert run(tc.replace_substring_regex, strings, r"\B", "-").to_pylist() == ["aéa", "-", "a-x-b"]
    assert run(tc.split_pattern_regex, strings, "x*").to_pylist() == [["aéa"], [""], ["a", "b"]]


def test_a_loop_over_a_lazy_empty_match_finds_the_same_start_on_every_device(run):
    pattern, strings = r"(?m:$)[^a](?P<x>(?:(?:.|.)??)*)a?b", pa.array(["-\nb1 b"])
    assert_as_pyarrow(run, strings, "find_substring_regex", pattern)
    assert run(tc.replace_substring_regex, strings, pattern, r"<\1>").to_pylist() == ["-<>1 b"]


def test_a_backslash_escapes_in_every_like_pattern(run):
    assert run(tc.match_like, pa.array(["ab", "\\ab"]), r"\a%").to_pylist() == [True, False]
    assert run(tc.match_like, pa.array(["ba", "ba\\"]), "%a\\").to_pylist() == [True, False]


@pytest.mark.parametrize(
    ("function", "args", "message"),
    [
        ("match_substring_regex", ["a(b"], r"missing \)"),
        ("match_substring_regex", [b"\xc3"], "invalid UTF-8"),
        ("match_substring_regex", ["(" * 5000 + ")" * 5000], "nest more than 200 deep"),
        ("match_substring_regex", ["a" + "*(?i)" * 5000], "nest more than 200 deep"),
        ("match_substring_regex", [r"\pL{1000}"], "pattern too large"),
        ("find_substring_regex", ["a[ab]{1000}[ab]{1000}"], "pattern too large"),
        ("replace_substring_regex", ["a", r"\1"], "names group 1 of only 0"),
        ("replace_substring_regex", ["a", r"\n"], "must be followed by a digit"),
        ("replace_substring_regex", ["a", "\\"], "must be followed by a digit"),
        ("replace_substring", ["a", b"\xff"], "invalid UTF-8"),
        ("replace_substring", [b"\xc3", "a"], "part of a character"),
        ("split_pattern_regex", [r"\C"], "part of a character"),
        ("extract_regex", ["(a)"], "unnamed groups"),
        ("split_pattern", [""], "Empty separator"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_patterns_are_refused(function, args, message):
    with pytest.raises(pa.ArrowInvalid, match=message):
        getattr(tc, function)(pa.array(["a"]), *args)


def test_calls_without_a_kernel():
    with pytest.raises(pa.ArrowNotImplementedError, match="reverse"):
        tc.split_pattern_regex(pa.array(["a"]), "a", reverse=True)
    with pytest.raises(pa.ArrowNotImplementedError, match="no kernel"):
        tc.match_substring(pa.array([1]), "1")
