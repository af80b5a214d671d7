"""Finds the largest subtrees of a Polars plan that twinarrow can run."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

import twinarrow as ta
from twinarrow.polars._exchange import finished
from twinarrow.polars._expressions import Simplified
from twinarrow.polars._format import VERSIONS, known
from twinarrow.polars._frame import Frame
from twinarrow.polars._hidden import Hidden
from twinarrow.polars._node import Node
from twinarrow.polars._nodes import NODES
from twinarrow.polars._resident import resident
from twinarrow.polars._types import Types, Unsupported

# What is raised for a plan, a file or a row that twinarrow does not take, as against a fault of the device.
REFUSALS = (
    *(NotImplementedError, ValueError, TypeError, LookupError, OverflowError, OSError, RecursionError),
    *(pl.exceptions.PolarsError, pl.exceptions.PanicException),
)

_IDLE = frozenset({"Cache", "DataFrameScan", "PythonScan", "Scan", "SimpleProjection", "Slice"})


@dataclass(eq=False, slots=True)
class Step:
    """A node, and what became of it."""

    number: int
    name: str
    view: Any
    inputs: list[Step]
    is_idle: bool = False
    """Whether its subtree only hands rows over, so that there is nothing to gain."""
    frame: Frame | None = None
    refusal: Exception | None = None
    """Why it stays with Polars, unless that is only because of an input."""

    def walk(self, stops: list[Step] | None = None) -> Iterator[Step]:
        """The steps of its subtree, each once, but for those of the subtrees at `stops`."""
        pending, seen = [self], set(stops or ())
        while pending:
            step = pending.pop()
            if step not in seen:
                seen.add(step)
                yield step
                pending += step.inputs

    @property
    def streams(self) -> bool:
        """Whether it is a source or a sink whose rows need not fit in memory."""
        is_in_memory = self.name == "DataFrameScan" or (self.name == "PythonScan" and resident(self.view) is not None)
        return self.name.startswith("Sink") or not (self.inputs or is_in_memory)


class Plan:
    def __init__(self, traverser: Any, hidden: Hidden) -> None:
        self._traverser, self._hidden = traverser, hidden
        self._steps: dict[int, Step] = {}
        self._tried: set[Step] = set()
        top, version = traverser.get_node(), traverser.version()
        try:
            if version not in VERSIONS:
                raise Unsupported(f"version {version} of Polars' plans")
            self.root = self._step(top)
        except (Unsupported, RecursionError) as error:
            self.root = Step(top, "Plan", None, [], refusal=error)

    def _step(self, number: int) -> Step:
        if number not in self._steps:
            self._traverser.set_node(number)
            step = self._steps[number] = Step(number, "Node", None, [])
            below = self._traverser.get_inputs()
            try:
                step.view = self._traverser.view_current_node()
                step.name = type(step.view).__name__
                known("_ir_nodes", step.view)
            except REFUSALS as error:
                step.refusal = error
            if step.view is None and "pickle" in str(step.refusal):  # Polars shows a sink's callback by pickling it.
                step.name, step.refusal = "Sink", Unsupported("Sink")
            step.inputs = [self._step(each) for each in below]
            step.is_idle = _is_idle(step)
        return self._steps[number]

    def translated(self, step: Step) -> Frame | None:
        if step.refusal is None and step not in self._tried:
            self._tried.add(step)
            try:
                # Those that compute come first, since one that is refused spares reading the others' frames and files.
                for each in sorted(step.inputs, key=lambda each: each.is_idle):
                    if self.translated(each) is None:
                        return None
                inputs = {each.number: each.frame for each in step.inputs if each.frame}
                step.frame = NODES[step.name](Node(self._traverser, self._hidden, step.number, step.view, inputs))
            except REFUSALS as error:
                step.refusal = error
        return step.frame

    @property
    def is_whole(self) -> bool:
        return not self.root.is_idle and self.translated(self.root) is not None

    def subtrees(self) -> list[Step]:
        """Polars can take a subtree's result only on its in-memory engine. So there are none if the rest streams."""
        found: dict[Step, None] = {}
        pending, seen = [self.root], set()
        while pending:
            step = pending.pop()
            if not step.is_idle and step not in seen:
                seen.add(step)
                if self.translated(step):
                    found[step] = None
                else:
                    pending += step.inputs
        return [] if any(step.streams for step in self.root.walk(list(found))) else list(found)

    def query(self, step: Step) -> tuple[ta.LazyFrame, Types]:
        """A translated subtree with Polars' types, and its schema."""
        assert step.frame is not None
        self._traverser.set_node(step.number)
        schema = self._traverser.get_schema()
        return finished(step.frame, schema), schema

    def replace(self, step: Step, result: Any) -> None:
        """Has Polars read a frame in place of a subtree."""
        self._traverser.set_node(step.number)
        self._traverser.set_udf(lambda *_: result)

    @property
    def refused(self) -> list[Step]:
        return [step for step in self.root.walk() if step.refusal is not None]

    @property
    def was_simplified(self) -> bool:
        return any(isinstance(step.refusal, Simplified) for step in self.refused)


def _is_idle(step: Step) -> bool:
    if step.refusal is not None or step.name not in _IDLE or not all(each.is_idle for each in step.inputs):
        return False
    predicate = (
        step.view.predicate if step.name == "Scan" else step.view.options[3] if step.name == "PythonScan" else None
    )
    return predicate is None
