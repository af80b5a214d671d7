"""The registry as `pyarrow.compute` presents it."""

import sys
from collections.abc import Sequence
from types import EllipsisType
from typing import Any, ClassVar

from twinarrow import _native

# The functions that pyarrow does not class as the registry does.
_META = """cast dictionary_decode drop_null filter index_in_meta_binary is_in_meta_binary list_parent_indices rank
rank_normal rank_quantile scatter search_sorted select_k_unstable sort_indices take"""
_PYARROWS_KINDS = dict.fromkeys(_META.split(), "meta") | {"mode": "vector", "quantile": "vector", "random": "scalar"}
_KINDS = {"Rows": "scalar", "Aggregate": "scalar_aggregate", "Grouped": "hash_aggregate"}


class Function:
    """A compute function."""

    kind: ClassVar[str]
    # A kernel is made for the types of each call, so there is no table of them.
    kernels: ClassVar[Sequence[object]] = ()
    num_kernels: ClassVar[int] = 0

    def __init__(self, declaration: _native.Function) -> None:
        self.declaration = declaration
        self.name = declaration.name

    @property
    def arity(self) -> int | EllipsisType:
        """The number of arguments, or `...` for any. A grouped aggregate counts the groups as one, as in pyarrow."""
        names = self.declaration.arguments
        if names and names[-1].startswith("*"):
            return ...
        return 0 if self.name == "random" else len(names) + (self.kind == "hash_aggregate")

    def call(
        self, args: Sequence[object], options: object = None, memory_pool: object = None, length: int | None = None
    ) -> Any:
        """Calls it on a sequence of arguments. `length` is the number of rows that `random` draws."""
        arguments = [length] if self.name == "random" and not args else list(args)
        return _native.call_function(self.name, arguments, options, memory_pool)

    def __call__(self, *positional: object, **keywords: object) -> Any:
        return self.declaration(*positional, **keywords)

    def __reduce__(self) -> tuple[Any, ...]:
        return get_function, (self.name,)

    def __repr__(self) -> str:
        return f"twinarrow.compute.Function<name={self.name}, kind={self.kind}, arity={self.arity}>"


class ScalarFunction(Function):
    """A function that gives a value for each row, from that row alone."""

    kind = "scalar"


class VectorFunction(Function):
    """A function of whole arrays."""

    kind = "vector"


class ScalarAggregateFunction(Function):
    """A function that gives one value for an array."""

    kind = "scalar_aggregate"


class HashAggregateFunction(Function):
    """An aggregate that only `group_by` takes."""

    kind = "hash_aggregate"


class MetaFunction(Function):
    """A function that pyarrow builds from others."""

    kind = "meta"


def _present(declaration: _native.Function) -> Function:
    kind = _PYARROWS_KINDS.get(declaration.name) or _KINDS.get(declaration.kind, "vector")
    return _CLASSES[kind](declaration)


_CLASSES = {subclass.kind: subclass for subclass in Function.__subclasses__()}
FUNCTIONS = {declaration.name: _present(declaration) for declaration in _native.functions()}


def list_functions() -> list[str]:
    """The names of all functions, in order."""
    return list(FUNCTIONS)


def get_function(name: str) -> Function:
    """The function with this name. It is pyarrow's if the user registered it there."""
    if name in FUNCTIONS:
        return FUNCTIONS[name]
    if pyarrow := sys.modules.get("pyarrow._compute"):
        function: Function = pyarrow.get_function(name)
        return function
    error = getattr(sys.modules.get("pyarrow"), "ArrowKeyError", KeyError)
    raise error(f"No function registered with name: {name}")


def call_function(
    name: str, args: Sequence[object], options: object = None, memory_pool: object = None, length: int | None = None
) -> Any:
    """Calls the function with this name on a sequence of arguments. `options` is an options object or a dict."""
    return get_function(name).call(args, options, memory_pool, length)


def description(declaration: _native.Function) -> dict[str, object]:
    """What pyarrow's wrappers say of themselves in `__arrow_compute_function__`."""
    options_class, _, fields = declaration.options or ("", 0, [])
    return {
        "name": declaration.name,
        "arity": FUNCTIONS[declaration.name].arity,
        "options_class": options_class,
        "options_required": any(default is ... for _, _, default, _ in fields),
    }
