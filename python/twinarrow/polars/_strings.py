"""Functions of strings. Patterns, lengths and offsets must be literals."""

import re
from functools import cache, lru_cache, partial
from typing import NamedTuple

import polars as pl

import twinarrow as ta
from twinarrow import Expr
from twinarrow._native import respell_regex
from twinarrow.polars._casts import LENIENT, STRICT, convert
from twinarrow.polars._table import Call, translates
from twinarrow.polars._types import STRING, Unsupported
from twinarrow.polars._values import Literal, Value, as_type, choose

# Unicode's White_Space, which is what Rust trims.
_WHITESPACE = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))

# Since 2.2, `find` counts characters.
_FINDS_BYTES = pl.__version__.startswith("2.1.")

string = partial(translates, family="StringFunction")


def _given(option: Value) -> str:
    if not isinstance(option.constant, str):
        raise Unsupported(f"{option.constant!r} in place of a string")
    return option.constant


class _Search(NamedTuple):
    """Strings to search, and for what. `suffix` completes the name of the function that does so."""

    strings: Expr
    pattern: str
    suffix: str
    may_be_empty: bool

    def call(self, function: str, *options: object, **more: object) -> Expr:
        result: Expr = getattr(self.strings, function + self.suffix)(self.pattern, *options, **more)
        return result


_respelled = lru_cache(maxsize=256)(respell_regex)


def _search(x: Value, pattern: Value, is_literal: bool) -> _Search:
    text, given = x.text, _given(pattern)
    if is_literal or not re.search(r"[\\.+*?()|\[\]{}^$]", given):
        return _Search(text, given, "", not given)
    respelled, has_word_boundary, may_be_empty = _respelled(given)
    if has_word_boundary:
        text = text.ensure(text.string_is_ascii(), "a word boundary is found only in ASCII text")
    return _Search(text, respelled, "_regex", may_be_empty)


def _nonempty(search: _Search) -> _Search:
    """Libraries differ on an empty match that follows another match."""
    if search.may_be_empty:
        raise Unsupported("a pattern that can match nothing")
    return search


_NONEMPTY = "A pattern that cannot match an empty string"

string("Contains")(lambda _, x, pattern, literal, _strict: _search(x, pattern, literal).call("match_substring"))
string("StartsWith")(lambda _, x, prefix: x.text.starts_with(_given(prefix)))
string("EndsWith")(lambda _, x, suffix: x.text.ends_with(_given(suffix)))
string("LenBytes")(lambda call, x: as_type(x.text.binary_length(), call.dtype))
string("LenChars")(lambda call, x: as_type(x.text.utf8_length(), call.dtype))


@string("ContainsAny")
def _contains_any(_: Call, x: Value, patterns: Value, ignore_ascii_case: bool) -> Expr:
    words = patterns.members
    if words.null_count() or words.is_empty():
        raise Unsupported("no patterns, or a null one")
    if ignore_ascii_case:
        return x.text.ascii_lower().match_substring_regex(_any_of([word.encode().lower().decode() for word in words]))
    return x.text.match_substring_regex(_any_of(words))


def _any_of(words: list[str]) -> str:
    return "|".join("".join(f"\\x{{{ord(character):x}}}" for character in word) for word in words)


@string("Find", _NONEMPTY)
def _find(call: Call, x: Value, pattern: Value, literal: bool, _strict: bool) -> Expr:
    pieces = _nonempty(_search(x, pattern, literal)).call("split_pattern", max_splits=1)
    before = pieces.list_element(0)
    place = before.binary_length() if _FINDS_BYTES else before.utf8_length()
    return as_type(choose(pieces.list_value_length() > 1, place), call.dtype)


@string("CountMatches", _NONEMPTY)
def _count_matches(call: Call, x: Value, pattern: Value, literal: bool) -> Expr:
    return as_type(_nonempty(_search(x, pattern, literal)).call("count_substring"), call.dtype)


@string("Extract")
def _extract(_: Call, x: Value, pattern: Value, group: int) -> Expr:
    whole = _search(x, Literal(f"({_given(pattern)})", STRING), False)
    name = f"g{group + 1}"
    if f"(?P<{name}>" not in whole.pattern:
        raise Unsupported("a group that the pattern lacks")
    # With one group left, one walk finds it.
    only = re.sub(rf"\(\?P<(?!{name}>)g\d+>", "(?:", whole.pattern)
    found = whole.strings.extract_regex(only).struct_field(name)
    if not re.search(r"\||[)\]]\{0,", only):
        return found
    # A group that took no part in the match has an empty text, but no span.
    span = whole.strings.extract_regex_span(only).struct_field(name)
    return choose(span.is_valid(), found)


@string("Replace", _NONEMPTY)
def _replace(_: Call, x: Value, pattern: Value, value: Value, count: int, literal: bool) -> Expr:
    text, most = _given(value), None if count < 0 else count
    if literal or "$" not in text:
        search = _nonempty(_search(x, pattern, literal))
        replacement = text.replace("\\", "\\\\") if search.suffix else text
    else:
        search = _nonempty(_search(x, Literal(f"(?:{_given(pattern)})", STRING), False))
        replacement = re.sub(r"\\|\$(\$|\{\w*\}|\w*)", _reference, text)
    return search.call("replace_substring", replacement, max_replacements=most)


def _reference(match: re.Match[str]) -> str:
    """Part of a replacement, from Rust's spelling to RE2's."""
    if match[1] in (None, "$"):
        return match[1] or "\\\\"
    if not re.fullmatch(r"[0-9]|\{[0-9]\}", match[1]):
        raise Unsupported(f"the group {match[0]}")
    return "\\" + match[1].strip("{}")


@string("Split", "Not inclusive, and a separator that is not empty")
def _split(_: Call, x: Value, separator: Value, is_inclusive: bool) -> Expr:
    if is_inclusive:
        raise Unsupported("inclusive=True")
    return _nonempty(_search(x, separator, True)).call("split_pattern")


@cache
def _long_capitals() -> str:
    """A class of the letters, but for ß, whose capitals are several characters."""
    return "[" + "".join(each for each in map(chr, range(0x100, 0x10000)) if len(each.upper()) > 1) + "]"


@string("Uppercase")
def _uppercase(_: Call, x: Value) -> Expr:
    text = x.text.ensure(~x.text.match_substring_regex(_long_capitals()), "a letter's capital is several characters")
    return text.replace_substring("ß", "SS").utf8_upper()


@string("Lowercase")
def _lowercase(_: Call, x: Value) -> Expr:
    is_simple = ~x.text.match_substring_regex("[\u0130\u03a3]")
    return x.text.utf8_lower().ensure(is_simple, "a letter's lower case is not one fixed character")


@string("Titlecase", "ASCII text")
def _titlecase(_: Call, x: Value) -> Expr:
    return x.text.ascii_title().ensure(x.text.string_is_ascii(), "title case is made only of ASCII text")


@string("Reverse", "ASCII text")
def _reverse(_: Call, x: Value) -> Expr:
    is_simple = x.text.string_is_ascii() & ~x.text.match_substring("\r\n")
    return x.text.utf8_reverse().ensure(is_simple, "graphemes are reversed only in ASCII text")


string("Normalize")(lambda _, x, form: x.text.utf8_normalize(form.upper()))


@string("Slice")
def _slice(_: Call, x: Value, offset: Value, length: Value) -> Expr:
    start = offset.constant
    stop = None if length.constant is None or start < 0 <= start + length.constant else start + length.constant
    return x.text.utf8_slice_codeunits(start, stop)


string("Head")(lambda _, x, count: x.text.utf8_slice_codeunits(0, int(count.constant)))
string("Tail")(lambda _, x, count: x.text.utf8_slice_codeunits(-count.constant, None if count.constant else 0))


def _strip(function: str, _: Call, x: Value, characters: Value) -> Expr:
    result: Expr = getattr(x.text, function)(_WHITESPACE if characters.constant is None else _given(characters))
    return result


string("StripChars")(partial(_strip, "utf8_trim"))
string("StripCharsStart")(partial(_strip, "utf8_ltrim"))
string("StripCharsEnd")(partial(_strip, "utf8_rtrim"))


@string("StripPrefix")
def _strip_prefix(_: Call, x: Value, prefix: Value) -> Expr:
    return choose(x.text.starts_with(_given(prefix)), x.text.utf8_slice_codeunits(len(_given(prefix))), x.text)


@string("StripSuffix")
def _strip_suffix(_: Call, x: Value, suffix: Value) -> Expr:
    rest = x.text.utf8_slice_codeunits(0, -len(_given(suffix)) or None)
    return choose(x.text.ends_with(_given(suffix)), rest, x.text)


string("PadStart")(lambda _, x, width, fill: x.text.utf8_lpad(int(width.constant), fill))
string("PadEnd")(lambda _, x, width, fill: x.text.utf8_rpad(int(width.constant), fill))
string("ZFill")(lambda _, x, width: x.text.utf8_zero_fill(int(width.constant)))


@string("ToInteger", "In base 10")
def _to_integer(call: Call, x: Value, base: Value, strict: bool) -> Value:
    if base.constant != 10:
        raise Unsupported(f"the base {base.constant}")
    return convert(x.like(x.text, STRING), call.dtype, STRICT if strict else LENIENT)


@string("ConcatHorizontal", variadic=True)
def _concat(_: Call, values: list[Value], separator: str, ignore_nulls: bool) -> Expr:
    first, *rest = (convert(value, STRING).expr for value in values)
    return first.binary_join_element_wise(*rest, separator, null_handling="skip" if ignore_nulls else "emit_null")


@string("Format", variadic=True)
def _format(_: Call, values: list[Value], template: str, insertions: list[int]) -> Expr:
    raw, parts = template.encode(), []
    for start, stop, value in zip([0, *insertions], insertions, values, strict=False):
        parts += [ta.lit(raw[start:stop].decode()), convert(value, STRING).expr]
    return Expr.binary_join_element_wise(*parts, ta.lit(raw[insertions[-1] :].decode()), "")
