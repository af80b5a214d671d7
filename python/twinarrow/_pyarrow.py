"""Reads the objects of `pyarrow.compute` that have no attributes: options, and references to fields."""

import re
from importlib import import_module
from typing import Any

_DIRECTIONS = ("down", "up", "towards_zero", "towards_infinity")
_CALENDAR_UNITS = ("day", "week", "month", "quarter", "year")

# pyarrow's enumerations, by their numbers.
_CHOICES = {
    "ambiguous": ("raise", "earliest", "latest"),
    "form": ("NFC", "NFKC", "NFD", "NFKD"),
    "interpolation": ("linear", "lower", "higher", "nearest", "midpoint"),
    "mode": ("only_valid", "only_null", "all"),
    "nonexistent": ("raise", "earliest", "latest"),
    "null_encoding": ("encode", "mask"),
    "null_handling": ("emit_null", "skip", "replace"),
    "null_placement": ("at_start", "at_end"),
    "null_selection_behavior": ("drop", "emit_null"),
    "occurrence": ("first", "last", "all"),
    "order": ("ascending", "descending"),
    "round_mode": (*_DIRECTIONS, *(f"half_{mode}" for mode in (*_DIRECTIONS, "to_even", "to_odd"))),
    "side": ("left", "right"),
    "tiebreaker": ("min", "max", "first", "dense"),
    "unexpected_key_behavior": ("ignore", "raise"),
    "unit": ("nanosecond", "microsecond", "millisecond", "second", "minute", "hour", *_CALENDAR_UNITS),
}

# The fields that are serialised under another name than their keyword.
_KEYWORDS = {
    "field_ref": "indices",
    "null_encoding_behavior": "null_encoding",
    "null_matching_behavior": "skip_nulls",
    "periods": "period",
    "to_type": "target_type",
}


def settings(options: Any) -> dict[str, Any]:
    """What an options object sets, by keyword. It serialises as one row of a struct."""
    (row,) = import_module("pyarrow.ipc").open_file(options.serialize()).read_all().column(0)
    return {
        _KEYWORDS.get(name, name): _setting(name, row, options) for name in row if name not in ("_type_name", "seed")
    }


def field_steps(reference: object) -> list[int | str]:
    """The positions and names on the way to the field that an expression, a number or a tuple refers to."""
    steps: list[int | str] = settings(import_module("pyarrow.compute").StructFieldOptions(reference))["indices"]
    return steps


def field_name(reference: object) -> str:
    """A field as a sort key names it: a column by its name, and anything else by a path such as `.a[0]`."""
    return _name(field_steps(reference))


def _setting(name: str, row: Any, options: object) -> object:
    value = row[name]
    match name:
        case "to_type" | "run_end_type":
            return value.type
        case "output_type" | "start" if value.type == "null":
            return None
        case "output_type":
            return value.type
        case "sort_keys":
            return [_sort_key(key, options) for key in value.as_py()]
        case "value_set":
            return value.values
        case "null_matching_behavior":
            return value.as_py() == 1
        case "initializer":
            return row["seed"].as_py() if value.as_py() else "system"
        case "field_ref":
            return _steps(value.as_py(), options)
        case "field_metadata":
            return [dict(pairs) for pairs in value.as_py()]
        case "unit" if "format" in row:
            return ("s", "ms", "us", "ns")[value.as_py()]
        case "start" if "skip_nulls" in row:
            return value
        case "query_key" | "multiple" | "value" if "unit" not in row:
            return value
        case "pattern" | "replacement" | "padding" | "characters" | "null_replacement":
            return value.as_buffer().to_pybytes()
    choices = _CHOICES.get(_KEYWORDS.get(name, name))
    return choices[value.as_py()] if choices else value.as_py()


def _steps(path: str, options: object) -> list[int | str]:
    # A dot in a name is serialised as if it began a step, but prints as what it is.
    if f"FieldRef.Name({path[1:]})" in repr(options):
        return [path[1:]]
    steps = re.findall(r"\[(\d+)\]|\.((?:\\.|[^.\[\\])*)", path)
    return [int(position) if position else re.sub(r"\\(.)", r"\1", name) for position, name in steps]


def _name(steps: list[int | str]) -> str:
    if len(steps) == 1 and isinstance(steps[0], str):
        return steps[0]
    return "".join(
        f"[{step}]" if isinstance(step, int) else "." + re.sub(r"[.\[\\]", r"\\\g<0>", step) for step in steps
    )


def _sort_key(key: dict[str, Any], options: object) -> tuple[str, ...]:
    name = _name(_steps(key["target"], options))
    return name, *(_CHOICES[part][key[part]] for part in ("order", "null_placement") if part in key)
