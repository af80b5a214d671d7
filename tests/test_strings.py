"""String predicates and transforms, against pyarrow and, where it has faults, against Python."""

import itertools
import unicodedata

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import twinarrow as ta
import twinarrow.compute as tc
from support.compare import assert_same
from support.generate import STRINGS, chunked
from support.reference import expect, select
from support.text import sentences

BOTH_CLASSES = ["alnum", "alpha", "decimal", "lower", "printable", "space", "title", "upper"]
UTF8_PREDICATES = [f"utf8_is_{name}" for name in [*BOTH_CLASSES, "digit", "numeric"]]
ASCII_PREDICATES = [f"ascii_is_{name}" for name in BOTH_CLASSES]
CASES = ["upper", "lower", "swapcase", "capitalize", "title"]
INDICES = [-(2**63), -700, -9, -3, -1, 0, 1, 2, 9, 700, 2**63 - 1]


def calls(names, **options):
    return [(name, options) for name in names]


def in_both_alphabets(names, **options):
    return calls([f"{alphabet}_{name}" for alphabet in ("ascii", "utf8") for name in names], **options)


def assert_match_pyarrow(run, strings, calls):
    labelled = {f"{name}({options})": (name, options) for name, options in calls}
    expressions = {label: getattr(ta.col("s"), name)(**options) for label, (name, options) in labelled.items()}
    result = run(select, {"s": strings}, **expressions)
    for label, (name, options) in labelled.items():
        assert_same(result[label], expect(name, strings, **options), label)


def each(values, function, dtype):
    return pa.array([None if value is None else function(value) for value in values.to_pylist()], dtype)


FAMILIES = {
    "predicates": calls([*UTF8_PREDICATES, *ASCII_PREDICATES, "string_is_ascii", "utf8_length", "binary_length"]),
    "cases": in_both_alphabets(CASES),
    "trimming": [
        *in_both_alphabets(["trim_whitespace", "ltrim_whitespace", "rtrim_whitespace"]),
        *in_both_alphabets(["trim", "ltrim", "rtrim"], characters="za Z1"),
        *calls(["utf8_trim"], characters="é🌲 a中"),
        *calls(["utf8_trim"], characters=""),
    ],
    "padding": [
        *in_both_alphabets(["lpad", "rpad", "center"], width=11, padding="*"),
        *calls(["utf8_center"], width=900, padding="🌲", lean_left_on_odd_padding=False),
        *calls(["utf8_zero_fill"], width=6),
    ],
}


@pytest.mark.parametrize("family", FAMILIES)
def test_against_pyarrow(run, rng, family):
    assert_match_pyarrow(run, sentences(rng), FAMILIES[family])


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("dtype", STRINGS, ids=str)
@pytest.mark.parametrize("ascii_only", [False, True])
def test_layouts_slices_and_chunks(rng, family, dtype, ascii_only):
    strings = chunked(rng, sentences(rng, 5000, dtype, ascii_only=ascii_only).slice(3))
    with ta.device("cpu"):
        for name, options in FAMILIES[family]:
            for part in (strings, strings.slice(0, 0)):
                assert_same(getattr(tc, name)(part, **options), expect(name, part, **options), name)


def test_every_code_point(run, device):
    """Each character alone and inside a word. The emulator takes only the assigned ones outside the large scripts."""
    characters = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]
    if device == "metal-emulated":
        characters = [c for c in characters if unicodedata.category(c) not in ("Cn", "Co", "Lo")][::3]
    strings = pa.array([*characters, None, *(f"A{character}a" for character in characters[:0x20000])])
    transforms = [f"utf8_{name}" for name in [*CASES, "trim_whitespace"]]
    assert_match_pyarrow(run, strings, calls([*UTF8_PREDICATES, *transforms]))


def test_slices_are_pythons(run, rng, device):
    strings = sentences(rng, 60)
    indices = INDICES if device == "cpu" else INDICES[2::3]
    for values, name in [(strings, "utf8_slice_codeunits"), (strings.cast(pa.binary()), "binary_slice")]:
        for start, stop, step in itertools.product(indices, [None, *indices], [1, -1, 2, -3, 11, -(2**63)]):
            expected = each(values, lambda value, cut=slice(start, stop, step): value[cut], values.type)
            assert_same(run(getattr(tc, name), values, start, stop, step), expected, f"{name}[{start}:{stop}:{step}]")


def test_a_stride_over_characters_of_every_length(run):
    assert run(tc.utf8_slice_codeunits, pa.array(["x🌲yéz中w"]), 1, None, 2).to_pylist() == ["🌲é中"]


def test_replace_slice(run, rng):
    strings = sentences(rng, 60)
    for values, name in [(strings, "utf8_replace_slice"), (strings.cast(pa.binary()), "binary_replace_slice")]:
        middle = "é!" if values is strings else b"\xff"
        for start, stop in itertools.product(INDICES[::2], INDICES[1::2]):

            def replace(value, start=start, stop=stop, middle=middle):
                return value[:start] + middle + value[max(len(value[:start]), len(value[:stop])) :]

            actual = run(getattr(tc, name), values, start, stop, middle)
            assert_same(actual, each(values, replace, values.type), f"{name}[{start}:{stop}]")


def test_fixed_sizes_follow_from_the_slice(run):
    values = pa.array([b"abcdefg", None, b"\x00\xff12345"], pa.binary(7))
    for name, options in [
        ("binary_length", {}),
        ("binary_slice", {"start": 1, "stop": -2}),
        ("binary_slice", {"start": -1, "stop": 0, "step": -2}),
        ("binary_replace_slice", {"start": 2, "stop": 6, "replacement": "x"}),
    ]:
        assert_same(run(getattr(tc, name), values, **options), expect(name, values, **options), name)


def test_reversing_fixed_sizes_keeps_them(run):
    values = pa.array([b"abc", None], pa.binary(3))
    assert_same(run(tc.binary_reverse, values), pa.array([b"cba", None], pa.binary(3)))


def test_reverse(run, rng):
    strings = sentences(rng)
    for name, values in [
        ("utf8_reverse", strings),
        ("binary_reverse", strings.cast(pa.large_binary())),
        ("ascii_reverse", sentences(rng, ascii_only=True)),
    ]:
        assert_same(run(getattr(tc, name), values), expect(name, values), name)


def test_repeat(run, rng):
    strings = pa.concat_arrays([sentences(rng, 99), pa.array(["é1", "x"])])
    counts = pa.array([*rng.integers(0, 5, 98), None, 3000, 700], pa.int16())
    assert_same(run(tc.binary_repeat, strings, counts), expect("binary_repeat", strings, counts))
    assert run(tc.binary_repeat, pa.array(["", None]), pa.array([2**62, -1])).to_pylist() == ["", None]


@pytest.mark.parametrize("handling", ["emit_null", "skip", "replace"])
def test_join(run, rng, handling):
    def join(*values, separator):
        if separator is None or (None in values and handling == "emit_null"):
            return None
        kept = [value for value in values if value is not None or handling == "replace"]
        return separator.join("¿" if value is None else value for value in kept)

    columns = [sentences(rng, 200, nulls=0.4) for _ in range(4)]
    separators = pa.array(rng.choice([", ", "", "→", None], 200).tolist())
    for count in (0, 1, 4):
        arguments = [*columns[:count], separators]
        actual = run(tc.binary_join_element_wise, *arguments, null_handling=handling, null_replacement="¿")
        rows = zip(*(column.to_pylist() for column in arguments), strict=True)
        assert actual.to_pylist() == [join(*values, separator=separator) for *values, separator in rows]


def test_join_takes_scalars_and_mixed_layouts(device):
    large = pa.array(["a", None], pa.large_string())
    joined = tc.binary_join_element_wise("<", large, pa.array(["b", "c"], pa.string_view()), "-")
    assert_same(joined, pa.array(["<-a-b", None], pa.large_string()))


@pytest.mark.parametrize("form", ["NFC", "NFKC", "NFD", "NFKD"])
def test_normalize(run, form):
    strings = pa.array(["plain", "", None, "e\u0301é", "ﬁ²Å", "q\u0307\u0323" * 40, "한\u1112\u1161\u11ab", "ﷺ" * 99])
    expected = each(strings, lambda value: unicodedata.normalize(form, value), pa.string())
    assert_same(run(tc.utf8_normalize, strings, form), expected)


def test_normalize_shows_that_it_runs_on_the_host(device):
    query = ta.table({"s": ["e\u0301"]}).lazy().select(ta.col("s").utf8_normalize("NFC").utf8_upper())
    assert "utf8_normalize runs on the host" in query.explain()
    assert pa.table(query.collect())["s"].to_pylist() == ["É"]


def test_a_negative_width_pads_nothing(device):
    assert tc.utf8_lpad(pa.array(["a"]), -1).to_pylist() == ["a"]


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("ascii_reverse", [], "Non-ASCII .* at row 2"),
        ("ascii_trim", ["è"], "cut in two .* at row 2"),
        ("binary_replace_slice", [1, 1, "x"], "cut in two .* at row 2"),
        ("binary_repeat", [pa.array([1, -1, -1])], "non-negative .* at row 2"),
        ("binary_repeat", [pa.array([1, 1, 2**62])], "too long .* at row 2"),
        ("utf8_replace_slice", [0, 1, b"\xff"], "Invalid UTF8"),
        ("utf8_trim", [b"\xff"], "Invalid UTF8"),
        ("utf8_lpad", [3, "ab"], "one codepoint"),
        ("ascii_lpad", [3, "é"], "one byte"),
        ("utf8_rpad", [2**62], "too much"),
        ("utf8_slice_codeunits", [0, 1, 0], "step cannot be zero"),
    ],
)
def test_errors(run, name, arguments, message):
    with pytest.raises(pa.ArrowInvalid, match=message):
        run(getattr(tc, name), pa.array(["a", None, "é"]), *arguments)


@pytest.mark.parametrize("name", ["utf8_upper", "utf8_length", "ascii_is_alpha", "binary_reverse"])
def test_types_that_pyarrow_refuses(name):
    for values in (pa.array([1]), pa.array(["a" if name == "binary_reverse" else b"a"])):
        for library in (pc, tc):
            with pytest.raises(pa.ArrowNotImplementedError):
                getattr(library, name)(values)


@pytest.mark.parametrize("other", [pa.string_view(), pa.string()], ids=str)
def test_views_that_differ_in_one_place_are_unequal(run, other):
    whole = "abcdefghijklmnopq"
    texts = [whole[:length] for length in [0, 3, 4, 5, 12, 13, 17]]
    texts += [f"{text[:place]}\0{text[place + 1 :]}" for text in texts for place in [0, 4, 11, 12, 16]] + [None]
    left, right = [a for a in texts for _ in texts], texts * len(texts)
    expected = [None if None in pair else pair[0] == pair[1] for pair in zip(left, right, strict=True)]
    assert run(tc.equal, pa.array(left, pa.string_view()), pa.array(right, other)).to_pylist() == expected
    for text in texts[:7]:
        found = run(tc.equal, pa.scalar(text, other), pa.array(texts[:-1], pa.string_view()))
        assert found.to_pylist() == [text == each for each in texts[:-1]]


@pytest.mark.parametrize("place", [0, 11, 12, 31, 63, 64, 99, None])
def test_scattered_views_are_ascii_only_if_every_byte_is(rng, place):
    texts = ["aB" * (row % 51) for row in range(6000)]
    texts[4000] = "x" * 100 if place is None else "x" * place + "é"
    order = rng.permutation(len(texts))
    views, plain = tc.take(pa.array(texts, pa.string_view()), order), pa.array(texts).take(order)
    for name in ["utf8_length", "utf8_upper", "ascii_lower", "utf8_reverse"]:
        assert getattr(tc, name)(views).to_pylist() == getattr(pc, name)(plain).to_pylist()
