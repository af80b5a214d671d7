"""One query on its way through the engine."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from textwrap import indent
from typing import Any, TypeVar

import polars as pl
from polars.io.plugins import register_io_source

import twinarrow as ta
from twinarrow.polars._exchange import exported
from twinarrow.polars._hidden import Hidden
from twinarrow.polars._plan import REFUSALS, Plan, Step
from twinarrow.polars._types import Types, Unsupported

POLARS = pl.StreamingEngine()

# After these, Polars' rows need not come in twinarrow's order.
_UNORDERED = frozenset({"Distinct", "GroupBy", "Join", "MergeSorted", "Sort", "Union"})
# By some words of twinarrow's message.
_CLASSES = {
    **dict.fromkeys(("'cast'", "conversion", "not sorted"), pl.exceptions.InvalidOperationError),
    "different heights": pl.exceptions.ShapeError,
    "a position is out": pl.exceptions.OutOfBoundsError,
}

_T = TypeVar("_T")


class Run:
    def __init__(self, frame: Any, optimizations: Any, device: ta.Device | None, raise_on_fail: bool) -> None:
        self._frame, self._optimizations, self._raise_on_fail = frame, optimizations, raise_on_fail
        self._device: AbstractContextManager[object] = device or nullcontext()
        # twinarrow orders joins and shares subexpressions for itself.
        self._plan = self._planned(join_order=False, comm_subexpr_elim=False)
        if not self._plan.is_whole and self._plan.was_simplified:
            plainer = self._planned(join_order=False, comm_subexpr_elim=False, simplify_expression=False)
            self._plan = plainer if plainer.is_whole else self._plan

    def _planned(self, **changes: bool) -> Plan:
        flags = copy(self._optimizations)._pyoptflags
        # A plan for the streaming engine has kinds of join that Polars does not show in full.
        for name, value in {"streaming": False, **changes}.items():
            setattr(flags, name, value)
        plan = self._frame._ldf.with_optimizations(flags)
        return Plan(plan.visit(), Hidden(plan))

    def _require_whole(self) -> None:
        if self._raise_on_fail and not self._plan.is_whole and not self._plan.root.is_idle:
            step = self._plan.refused[0]
            raise Unsupported(f"twinarrow cannot run {step.name}: {step.refusal}") from None

    def _attempt(self, plan: Plan, step: Step, take: Callable[[ta.LazyFrame, Types], _T]) -> _T | None:
        """`None` if twinarrow refuses the subtree's types or data."""
        try:
            with self._device:
                return take(*plan.query(step))
        except REFUSALS as error:
            if self._raise_on_fail:
                raise _as_polars_error(error) from error
            return None

    def collect(self) -> Any:
        """The result, or `None` if the query is for Polars' streaming engine."""
        self._require_whole()
        if self._plan.is_whole:
            return self._attempt(self._plan, self._plan.root, _collected)
        return self._collect_in_parts() if self._plan.subtrees() else None

    def _collect_in_parts(self) -> Any:
        raised: list[BaseException] = []

        def offload(traverser: Any, *_: object) -> None:
            try:
                plan = Plan(traverser, Hidden(self._frame._ldf))
                results = {step: self._attempt(plan, step, _collected) for step in plan.subtrees()}
            except BaseException as error:
                raised.append(error)
                raise
            for step, result in results.items():
                if result is not None:
                    plan.replace(step, result)

        try:
            return POLARS.collect(self._frame, optimizations=self._optimizations, post_opt_callback=offload)
        except pl.exceptions.ComputeError:
            # Polars turns whatever its callback raises into one of these.
            if not raised:
                raise
        raise raised.pop()

    def source(self, is_written: Callable[[str], bool] = lambda _: False) -> Any:
        """A frame with the query's rows, for Polars to write or to cut into batches.

        A query that reads a file that `is_written` is given back, for Polars to refuse.
        """
        steps = list(self._plan.root.walk())
        if any(is_written(path) for step in steps if step.name == "Scan" for path in step.view.paths):
            return self._frame
        if not self._plan.is_whole:
            result = self.collect()
            return self._frame if result is None else result.lazy()

        def take(query: ta.LazyFrame, schema: Types) -> Any:
            frames = self._frames(query.collect_batches(), schema, not _UNORDERED & {step.name for step in steps})
            return register_io_source(lambda *_: frames, schema=schema)

        source = self._attempt(self._plan, self._plan.root, take)
        return self._frame if source is None else source

    def _frames(self, batches: ta.Batches, schema: Types, is_ordered: bool) -> Iterator[Any]:
        rows = 0
        try:
            for batch in batches:
                yield exported(batch, schema)
                rows += batch.num_rows
        except REFUSALS as error:
            if self._raise_on_fail or (rows and not is_ordered):
                raise _as_polars_error(error) from error
        else:
            return
        yield from POLARS.collect_batches(self._frame.slice(rows), optimizations=self._optimizations)

    def explain(self) -> str:
        plan, pipelines = self._plan, {}
        for step in plan.subtrees():
            try:
                with self._device:
                    pipelines[step] = plan.query(step)[0].explain()
            except REFUSALS as error:
                step.refusal = error
        return "\n".join(_described(plan.root, pipelines))


def _collected(query: ta.LazyFrame, schema: Types) -> Any:
    return exported(query.collect(), schema)


def _described(step: Step, pipelines: dict[Step, str]) -> Iterator[str]:
    if step in pipelines:
        yield f"{step.name} on twinarrow"
        yield indent(pipelines[step].rstrip(), "  | ")
        return
    why = "it computes nothing" if step.is_idle else "the rest streams" if step.frame else "so is an input"
    yield f"{step.name} on Polars: {why if step.refusal is None else step.refusal}"
    for each in () if step.is_idle or step.frame else step.inputs:
        yield from (indent(text, "  ") for text in _described(each, pipelines))


def _as_polars_error(error: Exception) -> Exception:
    """What Polars raises for such data."""
    message = str(error)
    if isinstance(error, (OSError, Unsupported)):
        return error
    if isinstance(error, (NotImplementedError, TypeError)):
        return Unsupported(f"twinarrow cannot run this: {message}")
    kind: type[Exception] = next(
        (each for words, each in _CLASSES.items() if words in message), pl.exceptions.ComputeError
    )
    return kind(message)
