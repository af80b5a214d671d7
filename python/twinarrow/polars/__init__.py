"""An engine for Polars: `frame.collect(engine=twinarrow.polars.Engine())`."""

from twinarrow.polars._engine import Engine
from twinarrow.polars._resident import scan
from twinarrow.polars._types import Unsupported

__all__ = ["Engine", "Unsupported", "scan"]
