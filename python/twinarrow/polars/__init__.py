"""An engine for Polars: `frame.collect(engine=twinarrow.polars.Engine())`."""

# Importing these enters their functions in the table.
from twinarrow.polars import _aggregates, _nested, _rolling_quantile, _strings, _windows  # noqa: F401
from twinarrow.polars._engine import Engine
from twinarrow.polars._resident import scan
from twinarrow.polars._types import Unsupported

__all__ = ["Engine", "Unsupported", "scan"]
