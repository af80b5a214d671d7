"""`pyarrow.compute`'s functions, with the same names, arguments and options, on any device.

pyarrow arguments give pyarrow results. If any argument is twinarrow's, so is the result, and it stays on its device.
"""

from twinarrow._native import Function, call_function, functions
from twinarrow._options import FunctionOptions, options_class

_FUNCTIONS = {function.name: function for function in functions()}
_GENERATED = {
    **{function.__name__: function for function in _FUNCTIONS.values()},
    **{name: options_class(name) for name in {f.options[0] for f in _FUNCTIONS.values() if f.options}},
}
globals().update(_GENERATED)

__all__ = ["Function", "FunctionOptions", "call_function", "get_function", "list_functions"]
__all__.extend(sorted(_GENERATED))


def list_functions() -> list[str]:
    """The names of all functions, in order."""
    return list(_FUNCTIONS)


def get_function(name: str) -> Function:
    """The function with this name."""
    return _FUNCTIONS[name]
