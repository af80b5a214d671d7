"""Strings of every script and length."""

import pyarrow as pa

_ASCII_WORDS = [
    "a",
    "Z",
    "zebra",
    "Title Case",
    "LOUD",
    "mIxEd",
    "42",
    "-7",
    "+",
    " ",
    "\t\n",
    "\x1c",
    "\0",
    "it's",
    "@[`{",
]
_WORDS = [
    *_ASCII_WORDS,
    "é",
    "Éire",
    "ß",
    "ǅ",
    "İı",
    "ȺⱥK",
    "Σας",
    "мир",
    "中",
    "🌲",
    "𐐀𐐨",
    "²Ⅻ٣",
    "\u3000",
    "\xa0",
    "\u0301",
]


def sentences(rng, length=700, dtype=None, *, nulls=0.1, ascii_only=False):
    """Mostly short strings, with a few long enough for a GPU to share each among threads."""
    words = _ASCII_WORDS if ascii_only else _WORDS

    def sentence():
        count = rng.integers(150, 500) if rng.random() < 0.04 else rng.integers(0, 7)
        vocabulary = rng.integers(0, len(words), rng.choice([1, 2, 9]))
        return "".join(words[index] for index in rng.choice(vocabulary, count))

    return pa.array([None if rng.random() < nulls else sentence() for _ in range(length)], dtype or pa.string())
