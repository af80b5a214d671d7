"""Options objects: twinarrow's classes of the same names as pyarrow's, and how to read either."""

import re
import sys
from typing import Any, Self

_DIRECTIONS = ("down", "up", "towards_zero", "towards_infinity")
_CALENDAR_UNITS = ("day", "week", "month", "quarter", "year")

# pyarrow's enumerations, by their numbers.
_CHOICES = {
    "ambiguous": ("raise", "earliest", "latest"),
    "form": ("NFC", "NFKC", "NFD", "NFKD"),
    "mode": ("only_valid", "only_null", "all"),
    "nonexistent": ("raise", "earliest", "latest"),
    "null_handling": ("emit_null", "skip", "replace"),
    "null_placement": ("at_start", "at_end"),
    "null_selection_behavior": ("drop", "emit_null"),
    "occurrence": ("first", "last", "all"),
    "order": ("ascending", "descending"),
    "round_mode": (*_DIRECTIONS, *(f"half_{mode}" for mode in (*_DIRECTIONS, "to_even", "to_odd"))),
    "unit": ("nanosecond", "microsecond", "millisecond", "second", "minute", "hour", *_CALENDAR_UNITS),
}


class FunctionOptions:
    """The base of the options classes. Values are checked by the function that takes them."""

    def __init__(self, *positional: object, **keywords: object) -> None:
        from twinarrow._describe import options_signature

        self._settings = options_signature(type(self).__name__).bind(*positional, **keywords).arguments

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self._settings == other._settings

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self._settings.items())})"


class _CastOptions(FunctionOptions):
    @classmethod
    def safe(cls, target_type: object = None) -> Self:
        """Options under which a cast that would change a value is an error."""
        return cls(target_type)

    @classmethod
    def unsafe(cls, target_type: object = None) -> Self:
        """Options that allow every change of value."""
        options = cls(target_type)
        options._settings["safe"] = False
        return options


def options_class(name: str) -> type[FunctionOptions]:
    """A new options class for the registry's class of this name."""
    base = _CastOptions if name == "CastOptions" else FunctionOptions
    return type(name, (base,), {"__module__": "twinarrow.compute", "__doc__": f"As `pyarrow.compute.{name}`."})


def settings(options: Any, function: str, wanted_class: str | None) -> list[tuple[str, object]]:
    """What a dict or either library's options object sets, by keyword."""
    if isinstance(options, dict):
        return list(options.items())
    if type(options).__name__ != wanted_class:
        raise TypeError(f"Function {function!r} takes {wanted_class or 'no options'}, not {type(options).__name__}")
    if isinstance(options, FunctionOptions):
        return list(options._settings.items())
    # pyarrow's objects have no attributes. They serialise as one row of a struct.
    (row,) = sys.modules["pyarrow"].ipc.open_file(options.serialize()).read_all().column(0)
    return [_from_pyarrow(name, row) for name in row if name not in ("_type_name", "seed")]


def _from_pyarrow(name: str, row: Any) -> tuple[str, object]:
    value = row[name]
    match name:
        case "to_type":
            return "target_type", value.type
        case "sort_keys":
            return name, [_sort_key(key) for key in value.as_py()]
        case "value_set":
            return name, value.values
        case "null_matching_behavior":
            return "skip_nulls", value.as_py() == 1
        case "initializer":
            return name, row["seed"].as_py() if value.as_py() else "system"
        case "field_ref":
            steps = re.findall(r"\[(\d+)\]|\.((?:\\.|[^.\[\\])*)", value.as_py())
            return "indices", [int(position) if position else _unescaped(field) for position, field in steps]
        case "unit" if "format" in row:
            return name, ("s", "ms", "us", "ns")[value.as_py()]
        case "query_key" | "multiple" if "unit" not in row:
            return name, value
        case "pattern" | "replacement" | "padding" | "characters" | "null_replacement":
            return name, value.as_buffer().to_pybytes()
    return name, _CHOICES[name][value.as_py()] if name in _CHOICES else value.as_py()


def _unescaped(name: str) -> str:
    return re.sub(r"\\(.)", r"\1", name)


def _sort_key(key: dict[str, Any]) -> tuple[str, ...]:
    name = _unescaped(key["target"].removeprefix("."))
    return name, *(_CHOICES[part][key[part]] for part in ("order", "null_placement") if part in key)
