"""The functions of `pyarrow.compute` whose parameters are not those of the registry's."""

from collections.abc import Iterable
from typing import Any

from twinarrow._native import array
from twinarrow._registry import get_function

__all__ = ["bottom_k_unstable", "cast", "index", "take", "top_k_unstable"]


def cast(
    arr: object,
    target_type: object = None,
    safe: bool | None = None,
    options: object = None,
    memory_pool: object = None,
    **allowances: bool,
) -> Any:
    """Convert to another type. Unless `safe` is false, a change of value that no `allow_` keyword permits raises."""
    if options is not None and (target_type is not None or safe is not None):
        raise ValueError("cast() takes either 'options', or 'target_type' and 'safe'")
    if options is None and target_type is None:
        raise TypeError("cast() needs a 'target_type'")
    return get_function("cast").declaration(arr, target_type, safe, options=options, **allowances)


def take(
    data: object, indices: object, *, boundscheck: bool = True, options: object = None, memory_pool: object = None
) -> Any:
    """Select the rows at these positions. A null index gives a null row, and bounds are always checked."""
    return get_function("take").declaration(data, indices, options=options)


def index(
    data: Any, value: Any, start: int | None = None, end: int | None = None, *, memory_pool: object = None
) -> Any:
    """Find the first position of a value, from `start` up to `end`, or -1."""
    rows = data if start is None and end is None else data[start:end]
    if hasattr(value, "as_py") and value.type != getattr(data, "type", value.type):
        value = value.as_py()
    if value is None:
        value = array([None], data.type if hasattr(data, "type") else array(data).type, device="cpu")[0]
    found = get_function("index").declaration(rows, value)
    if start and found.as_py() >= 0:
        return get_function("add").declaration(found, range(len(data))[start])
    return found


def top_k_unstable(
    values: object,
    k: int,
    sort_keys: Iterable[object] | None = None,
    null_placements: Iterable[str] | None = None,
    *,
    memory_pool: object = None,
) -> Any:
    """Find the positions of the `k` greatest values of an array, or rows of a table by its `sort_keys`."""
    return _select_k(values, k, sort_keys, null_placements, "descending")


def bottom_k_unstable(
    values: object,
    k: int,
    sort_keys: Iterable[object] | None = None,
    null_placements: Iterable[str] | None = None,
    *,
    memory_pool: object = None,
) -> Any:
    """Find the positions of the `k` least values of an array, or rows of a table by its `sort_keys`."""
    return _select_k(values, k, sort_keys, null_placements, "ascending")


def _select_k(
    values: object, k: int, columns: Iterable[object] | None, placements: Iterable[str] | None, order: str
) -> Any:
    is_table = hasattr(values, "columns")
    if columns is not None and not is_table:
        raise ValueError("sort_keys is only supported for table-like input")
    if isinstance(columns, str | bytes) or isinstance(placements, str | bytes):
        raise TypeError("sort_keys and null_placements must be list-like")
    keys = list(columns or ()) if is_table else [""]
    places = ["at_end"] * len(keys) if placements is None else list(placements)
    if len(places) != len(keys):
        raise ValueError(f"null_placements must have {'the same length as sort_keys' if is_table else 'one element'}")
    sort_keys = [(key, order, place) for key, place in zip(keys, places, strict=True)]
    return get_function("select_k_unstable").declaration(values, k, sort_keys)
