"""Facts that the view of a plan leaves out, and that only its printed forms give."""

import re
from functools import cached_property
from typing import Any

import polars as pl

_UNOPTIMISED = pl.QueryOptFlags.none()._pyoptflags


class Hidden:
    def __init__(self, frame: Any) -> None:
        self._plan = frame._ldf

    @cached_property
    def validates_a_join(self) -> bool:
        """The streaming engine leaves a join on equal keys to the in-memory one when it has `validate=`."""
        graph = self._plan.with_optimizations(_UNOPTIMISED).to_dot_streaming_phys(True)
        return (
            re.search(r'label="in-memory-join\\nleft_on:\\n(?!right_on).*how: (INNER|LEFT|RIGHT|FULL)', graph)
            is not None
        )

    @cached_property
    def has_nanoseconds(self) -> bool:
        """A literal time is seen as Python's, which has only microseconds."""
        return re.search(r":\d\d\.\d{6}(?!000)\d{3}", self._plan.describe_optimized_plan()) is not None
