"""Derives the constants of the elementary functions: `python scripts/coefficients.py`.

Each polynomial interpolates the remainder of a series at Chebyshev nodes, with the fewest terms that meet its bound.
"""

import itertools
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import mpmath as mp
import numpy as np

TARGET = Path(__file__).parents[1] / "crates/functions/src/number/elementary/constants.rs"
mp.mp.prec = 300

# One of mpmath's floats, which have no static type.
Real = Any


def series(coefficient: Callable[[int], Real]) -> Callable[[Real], Real]:
    """The power series with these coefficients, which has no cancellation near zero."""
    terms = [mp.mpf(1) * coefficient(k) for k in reversed(range(60))]
    return lambda x: mp.polyval(terms, x)


def fit(coefficient: Callable[[int], Real], interval: list[Real], weight: Real, bits: int) -> list[Real]:
    """Coefficients, constant first, whose error is below 2^-bits of a result in which the series has this weight."""
    fits = (mp.chebyfit(series(coefficient), interval, terms, error=True) for terms in itertools.count(2))
    return next(list(reversed(coefficients)) for coefficients, error in fits if error * weight < mp.ldexp(1, -bits))


def rounded(value: Real, bits: int) -> Real:
    with mp.workprec(bits):
        return +value


def parts(value: Real, *widths: int) -> list[Real]:
    """Floats of these many bits that add up to the value."""
    result: list[Real] = []
    for bits in widths:
        result.append(rounded(value - sum(result), bits))
    return result


def constants(bits: int, exponent_bits: int) -> dict[str, list[Real]]:
    r, angle = mp.ln2 / 2 * 1.001, mp.pi / 4 * 1.025
    u, t = 2 * (mp.sqrt(2) - 1) / (mp.sqrt(2) + 1), mp.tan(mp.pi / 8) * 1.001
    return {
        "LN_2": parts(mp.ln2, bits - exponent_bits, bits),
        "LOG2_E": parts(1 / mp.ln2, bits, bits),
        "LOG10_E": parts(1 / mp.ln10, bits, bits),
        "HALF_PI": parts(mp.pi / 2, bits, bits, bits),
        "TWELFTH": parts(mp.mpf(1) / 12, bits, bits),
        "EIGHTIETH": parts(mp.mpf(1) / 80, bits, bits),
        "EXP": fit(lambda k: 1 / mp.factorial(k + 3), [-r, r], r**2, bits + 3),
        "LOG": fit(lambda k: mp.ldexp(1, -2 * k - 2) / (2 * k + 3), [0, u**2], u**2, bits + 3),
        "LOG_FINE": fit(lambda k: mp.ldexp(1, -2 * k - 6) / (2 * k + 7), [0, u**2], u**6, bits + exponent_bits + 3),
        "SIN": fit(lambda k: (-1) ** (k + 1) / mp.factorial(2 * k + 3), [0, angle**2], angle**2, bits + 4),
        "COS": fit(lambda k: (-1) ** k / mp.factorial(2 * k + 4), [0, angle**2], angle**4, bits + 4),
        "ATAN": fit(lambda k: mp.mpf(-1) ** (k + 1) / (2 * k + 3), [0, t**2], t**2, bits + 4),
    }


def implementation(rust: str, dtype: type[np.floating[Any]]) -> str:
    limits = np.finfo(dtype)
    lines = [f"impl Real for {rust} {{"]
    for name, values in constants(limits.nmant + 1, limits.nexp).items():
        literals = ", ".join(str(dtype(float(rounded(value, limits.nmant + 1)))) for value in values)
        lines.append(f"const {name}: &[Self] = &[{literals}];")
    return "\n".join([*lines, "}"])


def two_over_pi(words: int = 20) -> str:
    with mp.workprec(64 * words + 64):
        bits = int(mp.ldexp(2 / mp.pi, 64 * (words - 1)))
    literals = ", ".join(f"{bits >> 64 * word & 2**64 - 1:#018x}" for word in reversed(range(words)))
    doc = "/// The bits of 2/π, most significant first. The point follows the first word."
    return f"{doc}\npub(super) const TWO_OVER_PI: [u64; {words}] = [{literals}];"


if __name__ == "__main__":
    header = "//! Written by `scripts/coefficients.py`.\n\n#![allow(clippy::approx_constant)]\n\nuse super::Real;"
    sections = [header, implementation("f32", np.float32), implementation("f64", np.float64), two_over_pi()]
    TARGET.write_text("\n\n".join(sections) + "\n")
    subprocess.run(["rustfmt", "--edition", "2024", TARGET], check=True)
