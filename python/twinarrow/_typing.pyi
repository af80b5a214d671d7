"""Names for what parameters accept. They exist for type checkers only."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

from twinarrow._native import DataType

# Another library's type object, a name such as "int64", or a class such as `float`.
TypeLike: TypeAlias = DataType | str | type | Any
# pyarrow's options object, or a dict of keywords.
OptionsLike: TypeAlias = dict[str, Any] | Any | None

_Order: TypeAlias = Literal["ascending", "descending"]
_Placement: TypeAlias = Literal["at_end", "at_start"]
SortKeys: TypeAlias = Sequence[str | tuple[str, _Order] | tuple[str, _Order, _Placement]]
