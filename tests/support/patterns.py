"""Random regular expressions, and texts that they are likely to match."""

import itertools

import pyarrow as pa

_LETTERS = ["a", "a", "b", "b", "K", "1", " ", "\n", "é", "É", "中", "🌲"]
_ATOMS = [*_LETTERS, ".", "(?s:.)", "[ab]", "[^a]", "[a-é]", r"\d", r"\w", r"\W", r"\s", "(?i:k)", "(?i:é)", r"\p{Han}"]
_ANCHORS = ["^", "$", "(?m:^)", "(?m:$)", r"\b"]
_COUNTS = ["*", "+", "?", "*?", "+?", "??", "{2}", "{1,3}", "{2,}?"]


def _pick(rng, choices):
    return choices[rng.integers(len(choices))]


def texts(rng, length=300, dtype=None):
    """Mostly short strings of a few letters, some long ones, and some nulls."""

    def text():
        letters = _LETTERS[: _pick(rng, [4, 8, len(_LETTERS)])]
        return "".join(_pick(rng, letters) for _ in range(rng.integers(200 if rng.random() < 0.1 else 14)))

    return pa.array([None if rng.random() < 0.05 else text() for _ in range(length)]).cast(dtype or pa.string())


def regex(rng, *, anchors=True):
    """A pattern whose groups all have names. What it repeats is never empty, since engines differ on that."""
    numbers = itertools.count()

    def solid(depth):
        if depth == 0 or rng.random() < 0.6:
            return _pick(rng, _ATOMS)
        opening = f"(?P<g{next(numbers)}>" if rng.random() < 0.7 else "(?:"
        return opening + "|".join(sequence(depth - 1) for _ in range(rng.integers(1, 3))) + ")"

    def loose(depth):
        return _pick(rng, _ANCHORS) if anchors and rng.random() < 0.2 else f"(?:{solid(depth)}){_pick(rng, _COUNTS)}"

    def sequence(depth):
        parts = [solid(depth), *(loose(depth) for _ in range(rng.integers(3)))]
        return "".join(parts[index] for index in rng.permutation(len(parts)))

    return sequence(2)
