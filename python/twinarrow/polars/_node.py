"""One node of a plan, as its translation sees it."""

from typing import Any, NamedTuple

from twinarrow.polars._expressions import Scope
from twinarrow.polars._frame import Frame
from twinarrow.polars._hidden import Hidden
from twinarrow.polars._logic import is_always_true
from twinarrow.polars._sequences import require_in_place
from twinarrow.polars._types import Types
from twinarrow.polars._values import Value


class Node(NamedTuple):
    traverser: Any
    hidden: Hidden
    number: int
    view: Any
    inputs: dict[int, Frame]
    """By the numbers of their nodes."""

    @property
    def schema(self) -> Types:
        self.traverser.set_node(self.number)
        schema: Types = self.traverser.get_schema()
        return schema

    @property
    def input(self) -> Frame:
        return self.inputs[self.view.input]

    def scope(self, number: int | None = None, renamed: dict[str, str] | None = None) -> Scope:
        """That of an input, by default the only one."""
        number = self.view.input if number is None else number
        return Scope(self.traverser, self.hidden, number, self.inputs[number].types, renamed)

    def own_scope(self, types: Types, renamed: dict[str, str] | None = None) -> Scope:
        """For expressions of the node's own columns."""
        return Scope(self.traverser, self.hidden, self.number, types, renamed)


def values(scope: Scope, expressions: list[Any]) -> dict[str, Value]:
    return {expression.output_name: scope.value(expression.node) for expression in expressions}


def in_place(scope: Scope, expressions: list[Any]) -> list[Value]:
    """Values that must line up with the rows."""
    found = [scope.value(expression.node) for expression in expressions]
    require_in_place(*found)
    return found


def where(frame: Frame, predicate: Value) -> Frame:
    require_in_place(predicate)
    return frame if is_always_true(predicate) else frame.then(frame.lazy.filter(predicate.among("boolean")))
