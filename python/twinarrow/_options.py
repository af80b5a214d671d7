"""Options objects. Where pyarrow is installed, each class derives from its namesake, so either library takes it."""

from functools import cache, partial
from importlib import import_module
from typing import Any, ClassVar, Self

from twinarrow._native import array

# Older versions spell sort keys in another way.
_OLDEST_PYARROW = 25


class FunctionOptions:
    """The base of the options classes."""

    __signature__: ClassVar[Any]

    def __init__(self, *positional: object, **keywords: object) -> None:
        self._settings: dict[str, Any] = self.__signature__.bind(*positional, **keywords).arguments

    def __eq__(self, other: object) -> bool:
        return isinstance(other, type(self)) and self._settings == other._settings

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self._settings.items())})"

    def __reduce__(self) -> tuple[Any, ...]:
        return partial(type(self), **self._settings), ()

    @staticmethod
    def deserialize(buf: object) -> "FunctionOptions":
        """The options whose `serialize()` gave this buffer. Both need pyarrow."""
        theirs = import_module("pyarrow.compute").FunctionOptions.deserialize(buf)
        return options_class(type(theirs).__name__)(**import_module("twinarrow._pyarrow").settings(theirs))


class _SharedOptions(FunctionOptions):
    """Options that are pyarrow's too. They compare and print as pyarrow's do."""

    _namesake: ClassVar[Any]

    def __init__(self, *positional: object, **keywords: object) -> None:
        super().__init__(*positional, **keywords)
        parameters = self.__signature__.parameters
        given = {
            name: _for_pyarrow(name, value, parameters[name].default)
            for name, value in self._settings.items()
            if value is not None or parameters[name].default is parameters[name].empty
        }
        self._namesake.__init__(self, **given)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, self._namesake) and self._namesake.__eq__(self, other)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __repr__(self) -> str:
        return str(self._namesake.__repr__(self))


class _CastOptions(FunctionOptions):
    @classmethod
    def safe(cls, target_type: object = None) -> Self:
        """Options under which a cast that would change a value is an error."""
        return cls(target_type)

    @classmethod
    def unsafe(cls, target_type: object = None) -> Self:
        """Options that allow every change of value."""
        return cls(target_type, **{name: True for name in cls.__signature__.parameters if name.startswith("allow_")})

    def __setattr__(self, name: str, value: object) -> None:
        super().__setattr__(name, value)
        if name.startswith("allow_"):
            self._settings[name] = value


@cache
def options_class(name: str) -> type[FunctionOptions]:
    """The options class for the registry's class of this name."""
    from twinarrow._describe import options_signature, unannotated

    base = _CastOptions if name == "CastOptions" else FunctionOptions
    members = {"__module__": "twinarrow.compute", "__signature__": unannotated(options_signature(name))}
    if not (namesake := _namesake(name)):
        return type(name, (base,), members)
    bases = (_SharedOptions, namesake) if base is FunctionOptions else (base, _SharedOptions, namesake)
    return type(name, bases, members | {"__doc__": f"As `pyarrow.compute.{name}`.", "_namesake": namesake})


def settings(options: Any, function: str, wanted_class: str | None) -> list[tuple[str, object]]:
    """What a dict or either library's options object sets, by keyword."""
    if isinstance(options, dict):
        return list(options.items())
    if type(options).__name__ != wanted_class:
        raise TypeError(f"Function {function!r} takes {wanted_class or 'no options'}, not {type(options).__name__}")
    if isinstance(options, FunctionOptions):
        return list(options._settings.items())
    return list(import_module("twinarrow._pyarrow").settings(options).items())


def _namesake(name: str) -> type | None:
    try:
        is_recent = int(import_module("pyarrow").__version__.partition(".")[0]) >= _OLDEST_PYARROW
        return getattr(import_module("pyarrow.compute"), name, None) if is_recent else None
    except ImportError:
        return None


def _for_pyarrow(name: str, value: Any, default: object) -> object:
    """A setting as pyarrow's constructors take it, for those that twinarrow takes in more ways."""
    pyarrow = import_module("pyarrow")
    match name:
        case _ if name.endswith("_type") and not isinstance(value, pyarrow.DataType):
            return pyarrow.field(array([], value, device="cpu").type).type
        case "value_set" if not isinstance(value, pyarrow.Array | pyarrow.ChunkedArray):
            return pyarrow.array(array(value, device="cpu"))
        case "sort_keys" if default != "ascending" or not isinstance(value, str):
            keys = [value] if isinstance(value, str) else value
            parts = ((key,) if isinstance(key, str) else key for key in keys)
            return [(*key, "ascending") if len(key) == 1 else key for key in parts]
        case "field_names" | "field_nullability" | "key_names" if isinstance(value, str | bool):
            return [value]
        case "field_metadata":
            return [pyarrow.KeyValueMetadata(pairs) for pairs in value]
        case "value" | "start" | "query_key" | "multiple" if hasattr(value, "as_py"):
            return value if isinstance(value, pyarrow.Scalar) else pyarrow.scalar(value.as_py())
        case "value":
            return pyarrow.scalar(value)
    return value
