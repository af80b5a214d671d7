"""Finds the largest subtrees of a Polars plan that twinarrow can run."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import twinarrow as ta
from twinarrow.polars._exchange import finished
from twinarrow.polars._expressions import Simplified
from twinarrow.polars._format import VERSIONS, known
from twinarrow.polars._frame import Frame
from twinarrow.polars._hidden import Hidden
from twinarrow.polars._node import Node
from twinarrow.polars._nodes import NODES
from twinarrow.polars._types import Types, Unsupported

# What twinarrow raises for a plan, a file or a row that it does not take. A failed device or a lack of memory is not here.
REFUSALS = (NotImplementedError, ValueError, TypeError, LookupError, OSError)

# Polars hands over such nodes' rows with no work, so there is nothing to gain.
_IDLE = frozenset({"Cache", "DataFrameScan", "PythonScan", "Scan", "SimpleProjection", "Slice"})


@dataclass(eq=False)
class Step:
    """A node, and what became of it."""

    number: int
    name: str
    view: Any
    inputs: list[Step]
    is_idle: bool
    """Whether its subtree computes nothing."""
    frame: Frame | None = None
    refusal: BaseException | None = None
    """Why it stays with Polars, unless that is only because of an input."""
    is_tried: bool = False
    is_offered: bool = False
    has_run: bool = False
    outcome: str | None = None
    """If twinarrow has the subtree, what it says of it."""

    def walk(self) -> Iterator[Step]:
        """The steps of its subtree, each once."""
        pending, seen = [self], set()
        while pending:
            step = pending.pop()
            if step not in seen:
                seen.add(step)
                yield step
                pending += step.inputs


Take: TypeAlias = Callable[[Step, ta.LazyFrame, Types], None]


class Plan:
    def __init__(self, traverser: Any, hidden: Hidden) -> None:
        self._traverser, self._hidden = traverser, hidden
        self._steps: dict[int, Step] = {}
        top = traverser.get_node()
        if traverser.version() in VERSIONS:
            self.root = self._step(top)
        else:
            refusal = Unsupported(f"version {traverser.version()} of Polars' plans")
            self.root = Step(top, "Plan", None, [], is_idle=False, refusal=refusal, is_tried=True)

    def _step(self, number: int) -> Step:
        if number in self._steps:
            return self._steps[number]
        self._traverser.set_node(number)
        below, view, refusal = self._traverser.get_inputs(), None, None
        try:
            view = self._traverser.view_current_node()
            name = known("_ir_nodes", type(view))
        except REFUSALS as error:
            name, refusal = type(view).__name__ if view else "Node", error
        if view is None and "pickle" in str(refusal):  # Polars can show a sink's callback only by pickling it.
            name, refusal = "Sink", None
        inputs = [self._step(each) for each in below]
        is_idle = name in _IDLE and not _has_predicate(name, view) and all(step.is_idle for step in inputs)
        self._steps[number] = Step(
            number, name, view, inputs, is_idle, refusal=refusal, is_tried=refusal is not None or name == "Sink"
        )
        return self._steps[number]

    def translated(self, step: Step) -> Frame | None:
        if not step.is_tried:
            step.is_tried = True
            # Those that compute come first, since one that is refused spares reading the others' frames and files.
            if all(self.translated(each) for each in sorted(step.inputs, key=lambda each: each.is_idle)):
                inputs = {each.number: each.frame for each in step.inputs if each.frame}
                try:
                    step.frame = NODES[step.name](Node(self._traverser, self._hidden, step.number, step.view, inputs))
                except REFUSALS as error:
                    step.refusal = error
        return step.frame

    def query(self, step: Step) -> tuple[ta.LazyFrame, Types]:
        """A translated subtree with Polars' types, and its schema."""
        assert step.frame is not None
        self._traverser.set_node(step.number)
        frame, schema = step.frame, self._traverser.get_schema()
        if not schema:
            raise Unsupported("a result with no columns")
        return frame.lazy.select(
            [finished(frame.column(name), dtype).alias(name) for name, dtype in schema.items()]
        ), schema

    def attempt(self, step: Step, take: Take) -> None:
        """Calls `take` with a translated subtree. If that raises a refusal, Polars keeps the node."""
        step.has_run = True
        try:
            take(step, *self.query(step))
        except REFUSALS as error:
            step.refusal = error

    def offer(self, step: Step, take: Take) -> None:
        """Attempts each largest subtree that is translated."""
        if step.is_idle or step.is_offered:
            return
        step.is_offered = True
        if self.translated(step):
            self.attempt(step, take)
            # A fault in the data would most likely be met again in an input.
            if not isinstance(step.refusal, (NotImplementedError, TypeError)):
                return
        for each in step.inputs:
            self.offer(each, take)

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


def _has_predicate(name: str, view: Any) -> bool:
    return (name == "Scan" and view.predicate is not None) or (name == "PythonScan" and view.options[3] is not None)
