"""Signatures and docstrings from the registry. They are made on demand, since importing `inspect` is slow."""

from functools import cache
from inspect import Parameter, Signature

from twinarrow._native import Function, functions


def signature(function: Function) -> Signature:
    """The function's parameters, as pyarrow has them."""
    return unannotated(annotated_signature(function))


def unannotated(annotated: Signature) -> Signature:
    return Signature([parameter.replace(annotation=Parameter.empty) for parameter in annotated.parameters.values()])


def annotated_signature(function: Function) -> Signature:
    """The function's parameters, with the type of each option as text."""
    fixed = Parameter.POSITIONAL_OR_KEYWORD if function.name == "random" else Parameter.POSITIONAL_ONLY
    parameters = [
        Parameter(name.lstrip("*"), Parameter.VAR_POSITIONAL if name[0] == "*" else fixed)
        for name in function.arguments
    ]
    if function.options:
        is_variadic = any(parameter.kind == Parameter.VAR_POSITIONAL for parameter in parameters)
        for option in options_signature(function.options[0]).parameters.values():
            parameters.append(option.replace(kind=Parameter.KEYWORD_ONLY) if is_variadic else option)
        if function.name == "cast":
            parameters.insert(2, Parameter("safe", Parameter.POSITIONAL_OR_KEYWORD, default=True, annotation="bool"))
        annotation = f"{function.options[0]} | OptionsLike"
        parameters.append(Parameter("options", Parameter.KEYWORD_ONLY, default=None, annotation=annotation))
    return Signature([*parameters, Parameter("memory_pool", Parameter.KEYWORD_ONLY, default=None, annotation="object")])


@cache
def options_signature(name: str) -> Signature:
    """The parameters of the options class with this name."""
    _, positional, fields = next(f.options for f in functions() if f.options and f.options[0] == name)
    return Signature(
        [
            Parameter(
                field,
                Parameter.POSITIONAL_OR_KEYWORD if place < positional else Parameter.KEYWORD_ONLY,
                default=Parameter.empty if default is ... else default,
                annotation=annotation,
            )
            for place, (field, annotation, default, _) in enumerate(fields)
        ]
    )


def docstring(function: Function) -> str:
    """The function's summary, then a line for each option."""
    fields = function.options[2] if function.options else []
    options = "\n".join(f"{name}: {doc}" for name, _, _, doc in fields)
    return f"{function.summary}\n\n{options}".strip()
