"""One query on its way through the engine."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from copy import copy
from textwrap import indent
from typing import Any

import polars as pl

import twinarrow as ta
from twinarrow.polars._exchange import exported
from twinarrow.polars._hidden import Hidden
from twinarrow.polars._plan import REFUSALS, Plan, Step
from twinarrow.polars._types import Types, Unsupported

# After these, Polars' rows need not come in twinarrow's order.
_UNORDERED = frozenset({"Distinct", "GroupBy", "Join", "MergeSorted", "Sort", "Union"})


class Run:
    def __init__(self, frame: Any, optimizations: Any, device: ta.Device | None, raise_on_fail: bool) -> None:
        self._frame, self._optimizations, self._hidden = frame, optimizations, Hidden(frame)
        self._device: AbstractContextManager[object] = device or nullcontext()
        self._raise_on_fail = raise_on_fail

    def _plan(self, **changes: bool) -> Plan:
        flags = copy(self._optimizations).update(**changes)._pyoptflags
        flags.streaming = True
        return Plan(self._frame._ldf.with_optimizations(flags).visit(), self._hidden)

    def _best(self, plan: Plan) -> Plan:
        """A plainer plan, if only that is translated whole."""
        if plan.root.is_idle or plan.translated(plan.root) or not plan.was_simplified:
            return plan
        plainer = self._plan(simplify_expression=False, comm_subexpr_elim=False)
        return plainer if plainer.translated(plainer.root) else plan

    def _check(self, plan: Plan) -> None:
        for step in plan.refused if self._raise_on_fail else ():
            raise _as_polars_error(step) from step.refusal

    def offload(self, traverser: Any) -> None:
        """Runs what twinarrow can, and puts the results in Polars' plan."""
        given = Plan(traverser, self._hidden)
        plan = self._best(given)

        def take(step: Step, query: ta.LazyFrame, schema: Types) -> None:
            result = exported(query.collect(), schema)
            given.replace(step if plan is given else given.root, result)

        self._check(plan)
        with self._device:
            if plan is given:
                plan.offer(plan.root, take)
            else:
                plan.attempt(plan.root, take)
        self._check(plan)

    def stream(self, is_written: Callable[[str], bool] = lambda _: False) -> Any:
        """A Polars frame that takes twinarrow's batches as they come, or `None` unless twinarrow has the whole plan.

        It is also `None` if the query reads a file that `is_written`.
        """
        plan = self._best(self._plan())
        if plan.root.is_idle or not plan.translated(plan.root):
            return None
        steps, found = list(plan.root.walk()), []
        if any(is_written(path) for step in steps if step.name == "Scan" for path in step.view.paths):
            return None

        def take(_: Step, query: ta.LazyFrame, schema: Types) -> None:
            batches = query.collect_batches()
            frames = self._frames(plan, batches, schema, is_ordered=not _UNORDERED & {step.name for step in steps})
            found.append(_source(frames, schema))

        with self._device:
            plan.attempt(plan.root, take)
        return found[0] if found else None

    def _frames(self, plan: Plan, batches: ta.Batches, schema: Types, is_ordered: bool) -> Iterator[Any]:
        rows = 0
        try:
            while True:
                with self._device:
                    batch = next(batches, None)
                if batch is None:
                    return
                yield exported(batch, schema)
                rows += batch.num_rows
        except REFUSALS as error:
            plan.root.refusal = error
            if self._raise_on_fail or (rows and not is_ordered):
                raise _as_polars_error(plan.root) from error
        yield from self._frame.slice(rows).collect_batches(engine="streaming", optimizations=self._optimizations)

    def require_whole(self, reason: str) -> None:
        """For a query that goes to Polars as it is."""
        if self._raise_on_fail and not (plan := self._plan()).root.is_idle:
            plan.offer(plan.root, lambda _step, query, _schema: query.explain() and None)
            self._check(plan)
            raise Unsupported(reason)

    def explain(self) -> str:
        plan = self._best(self._plan())

        def take(step: Step, query: ta.LazyFrame, _: Types) -> None:
            step.outcome = query.explain()

        with self._device:
            plan.offer(plan.root, take)
        return "\n".join(_described(plan.root))


def _source(frames: Iterator[Any], schema: Types) -> Any:
    """It is only sunk or cut into batches, so Polars has nothing to push into it."""
    return pl.io.plugins.register_io_source(lambda *_: frames, schema=schema)


def _described(step: Step) -> Iterator[str]:
    if step.outcome is not None:
        yield f"{step.name} on twinarrow"
        yield indent(step.outcome.rstrip(), "  | ")
        return
    why = "it has nothing to compute" if step.is_idle else "it writes" if step.name == "Sink" else "so is an input"
    yield f"{step.name} on Polars: {why if step.refusal is None else step.refusal}"
    for each in () if step.is_idle else step.inputs:
        yield from (indent(text, "  ") for text in _described(each))


def _as_polars_error(step: Step) -> Exception:
    """What Polars raises for such data, or else that the node cannot run."""
    error, message = step.refusal, str(step.refusal)
    if isinstance(error, OSError):
        return error
    if not step.has_run or isinstance(error, (NotImplementedError, TypeError)):
        return Unsupported(f"twinarrow cannot run {step.name}: {message}")
    if isinstance(error, IndexError) or ("out of bounds" in message and "'cast'" not in message):
        kind = pl.exceptions.OutOfBoundsError
    elif any(words in message for words in ("'cast'", "conversion", "not sorted")):
        kind = pl.exceptions.InvalidOperationError
    else:
        kind = pl.exceptions.ShapeError if "heights" in message else pl.exceptions.ComputeError
    failure: Exception = kind(message)
    return failure
