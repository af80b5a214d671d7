"""The table from Polars' functions to their translations."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, TypeAlias, TypeVar

from twinarrow import Expr
from twinarrow.polars._types import DType
from twinarrow.polars._values import Value

if TYPE_CHECKING:
    from twinarrow.polars._expressions import Scope

# "rows" gives a value from each row alone, "window" one from other rows too, and "aggregate" one for all rows.
# "sequence" drops or reorders rows.
Shape: TypeAlias = Literal["rows", "window", "aggregate", "sequence"]
# Takes the call, the arguments and then the options, so a function with one option more than is known fails to match.
# A bare expression has the type that Polars gives the call.
Translation: TypeAlias = Callable[..., Expr | Value]
# An option that is handed on to twinarrow, which refuses one that it does not know.
Choice: TypeAlias = Any

_T = TypeVar("_T", bound=Translation)


class Entry(NamedTuple):
    translate: Translation
    shape: Shape
    is_variadic: bool
    limits: str


class Call(NamedTuple):
    scope: Scope
    node: int
    inputs: list[int]

    @property
    def dtype(self) -> DType:
        return self.scope.dtype(self.node)


FUNCTIONS: dict[str, Entry] = {}


def translates(
    name: str, limits: str = "", *, family: str = "", shape: Shape = "rows", variadic: bool = False
) -> Callable[[_T], _T]:
    """Enters a translation. A `variadic` one gets its arguments as a list. `limits` goes into the coverage table."""

    def enter(translate: _T) -> _T:
        FUNCTIONS[f"{family}.{name}" if family else name] = Entry(translate, shape, variadic, limits)
        return translate

    return enter
