"""Window functions in exact arithmetic, on lists of Python numbers with None for null."""

import itertools
import math
from collections import defaultdict
from fractions import Fraction

import numpy as np

from support.exact import round_once

_UNITS = 2**1074


def within(keys, values, function):
    """Applies a function of lists to each group, and puts the results in their rows."""
    rows, results = defaultdict(list), [None] * len(values)
    for row, key in enumerate(keys):
        rows[key].append(row)
    for group in rows.values():
        for row, result in zip(group, function([values[row] for row in group]), strict=True):
            results[row] = result
    return results


def spans(length, size, center=False):
    lead = (size - 1) // 2 if center else 0
    return [(max(0, row + lead + 1 - size), min(length, row + lead + 1)) for row in range(length)]


def moments(values, name, windows, *, min_samples=1, ddof=1, rounded=round_once):
    """The sum, mean, var or std of each window, which is a start and an end."""

    def running(term):
        return [0, *itertools.accumulate(0 if value is None else term(value) for value in values)]

    def in_units(value):
        numerator, denominator = value.as_integer_ratio() if math.isfinite(value) else (0, 1)
        return numerator * (_UNITS // denominator)

    terms = [lambda _: 1, lambda x: not x < math.inf, lambda x: not x > -math.inf, in_units]
    totals = [running(term) for term in [*terms, lambda x: in_units(x) ** 2 if name in ("var", "std") else 0]]

    def moment(count, rises, falls, total, squares):
        if count < max(min_samples, {"sum": 0, "mean": 1}.get(name, ddof + 1)):
            return None
        if name in ("sum", "mean"):
            if rises or falls:
                return math.nan if rises and falls else math.inf if rises else -math.inf
            return rounded(Fraction(total, _UNITS * (count if name == "mean" else 1)))
        if rises or falls:
            return math.nan
        variance = rounded(Fraction(count * squares - total**2, _UNITS**2 * count * (count - ddof)))
        return variance if name == "var" else math.sqrt(variance)

    return [moment(*(total[end] - total[start] for total in totals)) for start, end in windows]


def round_to_single(fraction):
    """The nearest float32. Rounding to odd on the way makes the second rounding the only one that counts."""
    double = round_once(fraction)
    if math.isfinite(double) and double != fraction and np.float64(double).view(np.uint64) % 2 == 0:
        double = math.nextafter(double, math.inf if fraction > double else -math.inf)
    with np.errstate(over="ignore"):
        return float(np.float32(double))


def extremes(values, choose, windows, min_samples=1):
    def extreme(present):
        if len(present) < max(min_samples, 1):
            return None
        return math.nan if any(map(math.isnan, present)) else choose(present, key=lambda x: (x, math.copysign(1, x)))

    return [extreme([value for value in values[start:end] if value is not None]) for start, end in windows]


def shifted(values, by, fill=None):
    return [values[row - by] if 0 <= row - by < len(values) else fill for row in range(len(values))]


def filled_forward(values):
    return list(itertools.accumulate(values, lambda last, value: last if value is None else value))


def backward(function):
    return lambda values: function(values[::-1])[::-1]
