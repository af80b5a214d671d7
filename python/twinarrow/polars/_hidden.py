"""Facts that the view of a plan leaves out, and that only its printed forms give."""

import re
from datetime import datetime, time
from functools import cached_property
from typing import Any

import polars as pl

from twinarrow.polars._types import Unsupported

_UNOPTIMISED = pl.QueryOptFlags.none()._pyoptflags
_EQUAL_KEYS_IN_MEMORY = re.compile(r'"in-memory-join\\nleft_on:\\n(?!right_on).*how: (INNER|LEFT|RIGHT|FULL)')


class Hidden:
    def __init__(self, plan: Any) -> None:
        self._plan = plan

    @cached_property
    def validates_a_join(self) -> bool:
        """The streaming engine leaves a join on equal keys to the in-memory one when it has `validate=`."""
        graph = self._plan.with_optimizations(_UNOPTIMISED).to_dot_streaming_phys(True)
        return "in-memory-join" in graph and _EQUAL_KEYS_IN_MEMORY.search(graph) is not None

    @cached_property
    def _printed_times(self) -> set[str]:
        """As `MM:SS.fffffffff`."""
        found = re.findall(r"\d\d:(\d\d:\d\d)(?:\.(\d+))?", self._plan.describe_optimized_plan())
        return {f"{clock}.{fraction:0<9}" for clock, fraction in found}

    def nanoseconds(self, literal: datetime | time) -> int:
        """Those that a literal lost on becoming Python's."""
        fitting = [text for text in self._printed_times if text.startswith(literal.strftime("%M:%S.%f"))]
        if len(fitting) != 1:
            raise Unsupported("a literal whose nanoseconds cannot be told")
        return int(fitting[0][-3:])
