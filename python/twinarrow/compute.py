"""`pyarrow.compute`'s functions, with the same names, arguments and options, on any device.

pyarrow arguments give pyarrow results. If any argument is twinarrow's, so is the result, and it stays on its device.
"""

from importlib import import_module as _import_module

from twinarrow import _options, _registry, _wrappers

_OPTIONS_CLASSES = {f.declaration.options[0] for f in _registry.FUNCTIONS.values() if f.declaration.options}

# These serve pyarrow's own datasets and registry, so they are pyarrow's.
_PYARROWS = """Expression field scalar FunctionRegistry function_registry UdfContext call_tabular_function
register_scalar_function register_vector_function register_aggregate_function register_tabular_function
Kernel ScalarKernel VectorKernel ScalarAggregateKernel HashAggregateKernel"""

_FROM_REGISTRY = """Function ScalarFunction VectorFunction ScalarAggregateFunction HashAggregateFunction
call_function get_function list_functions"""

_MEMBERS = {
    **{
        name: function.declaration
        for function in _registry.FUNCTIONS.values()
        for name in (function.name, function.declaration.__name__)
        if function.kind != "hash_aggregate"
    },
    **{name: getattr(_wrappers, name) for name in _wrappers.__all__},
    **{name: getattr(_registry, name) for name in _FROM_REGISTRY.split()},
    "FunctionOptions": _options.FunctionOptions,
    "utf8_zfill": _registry.FUNCTIONS["utf8_zero_fill"].declaration,
}
globals().update(_MEMBERS)

__all__ = sorted({*_MEMBERS, *_OPTIONS_CLASSES} - {"and", "or", "list"})


def __getattr__(name: str) -> object:
    """Finds what needs pyarrow, which is slow to import, on first use."""
    if name in _OPTIONS_CLASSES:
        return globals().setdefault(name, _options.options_class(name))
    if name in _PYARROWS.split():
        try:
            return getattr(_import_module("pyarrow.compute"), name)
        except ImportError as error:
            raise AttributeError(f"twinarrow.compute.{name} needs pyarrow") from error
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> "list[str]":
    return sorted({*globals(), *_OPTIONS_CLASSES})
