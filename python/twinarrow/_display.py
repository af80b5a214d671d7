"""Arrays and tables for terminals and notebooks. Only the rows and columns that are shown are fetched."""

import html
import shutil
import unicodedata
from collections.abc import Callable
from dataclasses import dataclass

from twinarrow._native import Array, Table, call_function, device

_MOST_ROWS = 20
_EDGE_ROWS = 5
_WIDEST_CELL = 40
_NOTEBOOK_COLUMNS = 50
_GAP = "  "
_CUT = "..."
_NUMBERS = ("int", "uint", "halffloat", "float", "double", "decimal")
# Python's own types would drop these values' nanoseconds, refuse their years, or print a float32's rounding error.
_PRINTED_BY_CAST = ("timestamp", "date", "time", "duration", "float")


@dataclass(frozen=True)
class _Shown:
    """A column as text: its name, its type, then its rows."""

    cells: list[str]
    is_numeric: bool = False

    @property
    def width(self) -> int:
        return max(map(_width, self.cells))

    def padded(self) -> list[str]:
        spaces = [" " * (self.width - _width(cell)) for cell in self.cells]
        return [gap + cell if self.is_numeric else cell + gap for cell, gap in zip(self.cells, spaces, strict=True)]


def array_text(array: Array) -> str:
    return f"<twinarrow.Array of {len(array):,} {array.type} on {array.device}>\n[{', '.join(_cells(array))}]"


def table_text(table: Table) -> str:
    columns = [column.padded() for column in _columns(table, shutil.get_terminal_size((120, 24)).columns, _room)]
    lines = (_GAP.join(cells).rstrip() for cells in zip(*columns, strict=True))
    return "\n".join([f"<{_title(table)}>", *lines])


def table_html(table: Table) -> str:
    columns = _columns(table, _NOTEBOOK_COLUMNS, lambda _: 1)
    styles = [f"text-align: {'right' if column.is_numeric else 'left'}; white-space: pre" for column in columns]

    def row(tag: str, cells: tuple[str, ...]) -> str:
        pairs = zip(styles, map(html.escape, cells), strict=True)
        return "<tr>" + "".join(f'<{tag} style="{style}">{cell}</{tag}>' for style, cell in pairs) + "</tr>"

    rows = list(zip(*(column.cells for column in columns), strict=True))
    head = "".join(row(tag, cells) for tag, cells in zip(("th", "td"), rows, strict=False))
    body = "".join(row("td", cells) for cells in rows[2:])
    # Notebooks typeset whatever stands between two dollar signs, unless these classes say not to.
    opening = f'<div class="tex2jax_ignore mathjax_ignore"><small>{_title(table)}</small>'
    return f"{opening}<table><thead>{head}</thead><tbody>{body}</tbody></table></div>"


def _title(table: Table) -> str:
    def counted(count: int, noun: str) -> str:
        return f"{count:,} {noun}{'s' * (count != 1)}"

    size = f"{counted(table.num_rows, 'row')} and {counted(table.num_columns, 'column')}"
    return f"twinarrow.Table of {size} on {table.device}"


def _columns(table: Table, room: int, size: Callable[[_Shown], int]) -> list[_Shown]:
    """The first columns that fit in `room`, and a mark for the rest."""
    shown: list[_Shown] = []
    for place, name in enumerate(table.column_names):
        array = table.column(place)
        column = _Shown(
            [_clipped(name), _clipped(str(array.type)), *_cells(array)], str(array.type).startswith(_NUMBERS)
        )
        cut = _Shown([_CUT] * len(column.cells))
        room -= size(column)
        if shown and room < (size(cut) if place + 1 < table.num_columns else 0):
            return [*shown, cut]
        shown.append(column)
    return shown


def _room(column: _Shown) -> int:
    return column.width + len(_GAP)


def _cells(array: Array) -> list[str]:
    if len(array) > _MOST_ROWS:
        return [*_cells(array[:_EDGE_ROWS]), _CUT, *_cells(array[-_EDGE_ROWS:])]
    if str(array.type).startswith(_PRINTED_BY_CAST):
        with device("cpu"):
            texts = call_function("cast", [array.to("cpu")], {"target_type": "string"}).to_pylist()
        return [_clipped("null" if text is None else text) for text in texts]
    return [_clipped(_value(value)) for value in array.to_pylist()]


def _value(value: object) -> str:
    match value:
        case None:
            return "null"
        case bool():
            return str(value).lower()
        case str():
            return f'"{value[:_WIDEST_CELL]}"'
        case list() | tuple():
            return f"[{', '.join(map(_value, value[:_WIDEST_CELL]))}]"
        case dict():
            return f"{{{', '.join(f'{name}: {_value(field)}' for name, field in value.items())}}}"
        case _:
            return str(value)


def _clipped(text: str) -> str:
    """On one short line, and with no character that could drive a terminal."""
    text = "".join(char if char.isprintable() else repr(char)[1:-1] for char in text[: _WIDEST_CELL + 1])
    return text if len(text) <= _WIDEST_CELL else text[: _WIDEST_CELL - len(_CUT)] + _CUT


def _width(text: str) -> int:
    return sum(0 if unicodedata.combining(char) else 1 + (unicodedata.east_asian_width(char) in "WF") for char in text)
