"""Tables that stay on their device from one query to the next."""

from collections.abc import Iterator
from typing import Any

import polars as pl
from polars.io.plugins import register_io_source

import twinarrow as ta
from twinarrow.polars._exchange import adopted, exported, finished, imported
from twinarrow.polars._frame import Frame, named, types_of
from twinarrow.polars._types import Types


class Resident:
    """The engine reads the table where it is. Polars' own engines call this for a copy on the host."""

    def __init__(self, frame: Frame, template: Any) -> None:
        self.frame = frame
        # A frame with no rows. While it lasts, Polars keeps the categories that the table has codes for.
        self.template = template

    def __call__(
        self, columns: list[str] | None, predicate: Any, rows: int | None, _batch: int | None
    ) -> Iterator[Any]:
        schema: Types = dict(self.template.schema)
        wanted = {name: schema[name] for name in columns or schema}
        frame = exported(finished(self.frame.sliced(None if rows is None else (0, rows)), wanted).collect(), wanted)
        yield frame if predicate is None else frame.filter(predicate)


def resident(view: Any) -> Resident | None:
    """The table that a `PythonScan` reads, if it is one of these."""
    source = getattr(view.options[0], "io_source", None)
    return source if isinstance(source, Resident) else None


def scan(data: object, *, device: ta.Device | str | None = None) -> Any:
    """A Polars `LazyFrame` over a table that stays where it is, such as on a GPU.

    `data` is a twinarrow table, a Polars frame or anything that `twinarrow.table` takes. It is moved to `device` once,
    if one is given.
    """
    if isinstance(data, pl.DataFrame):
        table, types = imported(data)
        frame, template = Frame(ta.table(table, device=device).lazy(), types), data.clear()
    else:
        table = ta.table(data, device=device)
        template = pl.DataFrame(table.slice(0, 0))
        values = {name: adopted(name, stored, template.schema[name]) for name, stored in table.schema.items()}
        frame = Frame(table.lazy().select(named(values)), types_of(values))
    return register_io_source(Resident(frame, template), schema=template.schema, is_pure=True, explain_name="twinarrow")
