"""Aggregates in exact arithmetic, rounded once. Each takes a list of Python numbers, with None for null."""

import functools
import math
from fractions import Fraction

# Every double is a whole number of these. Summing integers spares a Fraction's reduction at each step.
_UNIT = Fraction(1, 2**1074)


def _skipping_nulls(aggregate):
    @functools.wraps(aggregate)
    def wrapper(values, **options):
        present = [value for value in values if value is not None]
        return aggregate(present, **options) if present else None

    return wrapper


@_skipping_nulls
def total(values):
    return _non_finite_sum(values) or round_once(sum(_in_units(values)) * _UNIT)


@_skipping_nulls
def mean(values):
    return _non_finite_sum(values) or round_once(sum(_in_units(values)) * _UNIT / len(values))


@_skipping_nulls
def variance(values, ddof=0):
    count = len(values)
    if count <= ddof:
        return None
    if _non_finite_sum(values):
        return math.nan
    units = _in_units(values)
    spread = count * sum(unit * unit for unit in units) - sum(units) ** 2
    return round_once(spread * _UNIT**2 / (count * (count - ddof)))


def stddev(values, ddof=0):
    squared = variance(values, ddof=ddof)
    return None if squared is None else math.sqrt(squared)


@_skipping_nulls
def minimum(values):
    return _extreme(min, values)


@_skipping_nulls
def maximum(values):
    return _extreme(max, values)


BY_NAME = {"sum": total, "mean": mean, "variance": variance, "stddev": stddev, "min": minimum, "max": maximum}


def round_once(fraction):
    try:
        return float(fraction)
    except OverflowError:
        return math.inf if fraction > 0 else -math.inf


def _in_units(values):
    ratios = (value.as_integer_ratio() for value in values)
    return [numerator * (_UNIT.denominator // denominator) for numerator, denominator in ratios]


def _non_finite_sum(values):
    """An infinity or the canonical NaN, or 0 if all values are finite."""
    result = sum(value for value in values if not math.isfinite(value))
    return math.nan if math.isnan(result) else result


def _extreme(choose, values):
    """Skips NaN unless there is nothing else, and puts -0.0 below 0.0."""
    numbers = [value for value in values if not math.isnan(value)]
    return choose(numbers, key=lambda value: (value, math.copysign(1, value)), default=math.nan)
