"""Writes the files that follow from the function registry. Run it after `make build` whenever a function changes."""

import re
import subprocess
import sys
from inspect import Parameter, Signature
from pathlib import Path

from twinarrow import _wrappers, compute
from twinarrow._describe import annotated_signature, options_signature
from twinarrow._native import DataType, Function, functions
from twinarrow._spellings import Spellings

REPOSITORY = Path(__file__).parents[1]
NOTICE = "Generated from the function registry by scripts/generate.py."

SECTIONS = {
    "Rows": ("Row by row", "Each gives a value for each row. In a plan they fuse into one pass."),
    "Aggregate": ("Aggregates", "Each gives one value for a column, or for each group."),
    "Grouped": ("Grouped aggregates", "Only `group_by` takes these. An aggregate above may have a `hash_` name too."),
    "Window": ("Window functions", "Each gives a value for each row, from all rows or from those of its `over` keys."),
    "Whole": ("Whole columns", "Each reads whole arrays or tables. In a plan it takes a pass of its own."),
}


class Verbatim(str):
    """An annotation that a signature prints without quotes."""

    __repr__ = str.__str__


def generated() -> dict[Path, str]:
    """Each file and the text that it should have."""
    stubs = {"compute.pyi": compute_stub(), "_methods.pyi": methods_stub()}
    paths = {REPOSITORY / "python" / "twinarrow" / name: text for name, text in stubs.items()}
    return {path: formatted(path, text) for path, text in paths.items()} | {REPOSITORY / "docs/functions.md": manual()}


def compute_stub() -> str:
    lines = [
        f'"""{NOTICE}"""\n',
        "from collections.abc import Sequence",
        "from typing import Any, Literal, Self\n",
        "from twinarrow._options import FunctionOptions as FunctionOptions",
        *reexports("twinarrow._registry"),
        "from twinarrow._typing import OptionsLike, SortKeys, TypeLike",
        *reexports("twinarrow._wrappers"),
        "",
        *(f"{name}: Any" for name in compute.__dict__["_PYARROWS"].split()),
    ]
    for name in options_classes():
        lines.append(f"class {name}(FunctionOptions):")
        lines.append(f"    def __init__{typed([SELF, *options_signature(name).parameters.values()])} -> None: ...")
        for constructor in ["safe", "unsafe"] if name == "CastOptions" else []:
            lines.append(f"    @classmethod\n    def {constructor}(cls, target_type: TypeLike = None) -> Self: ...")
    for function in filter(lambda function: function.name not in _wrappers.__all__, callables()):
        parameters = list(annotated_signature(function).parameters.values())
        lines.append(f'def {function.__name__}{typed(parameters)} -> Any:\n    """{function.summary}"""')
    return "\n".join([*lines, "utf8_zfill = utf8_zero_fill"])


def reexports(module: str) -> list[str]:
    names = [name for name, member in vars(compute).items() if getattr(member, "__module__", None) == module]
    return [f"from {module} import {name} as {name}" for name in sorted(names)]


def callables() -> list[Function]:
    return [function for function in functions() if function.kind != "Grouped"]


SELF = Parameter("self", Parameter.POSITIONAL_ONLY)


def methods_stub() -> str:
    lines = [
        f'"""{NOTICE}"""\n',
        "from collections.abc import Sequence",
        "from typing import Literal\n",
        "from twinarrow._native import Expr",
        "from twinarrow._typing import SortKeys, TypeLike\n",
        "class FunctionMethods:",
    ]
    # Some methods have Polars' parameters instead.
    for function in filter(lambda function: function.arguments and not hasattr(Spellings, function.name), callables()):
        first, *others = essential(function)
        method = typed([SELF, *([first] if first.kind == Parameter.VAR_POSITIONAL else []), *others])
        lines.append(f'    def {function.__name__}{method} -> Expr:\n        """{function.summary}"""')
    return "\n".join(lines)


def manual() -> str:
    lines = [
        f"<!-- {NOTICE} -->\n",
        "# Functions\n",
        "Each is a function of `twinarrow.compute` and a method of expressions. In Rust, `call` and `Expr::call` take",
        "its name, with no trailing underscore. In Python each also accepts `options=` and `memory_pool=`.",
        "Python also has pyarrow's `top_k_unstable`, `bottom_k_unstable` and `utf8_zfill`, and its `index` takes a",
        "`start` and an `end`.",
    ]
    names = {function.name for function in callables()}
    listed = callables() + [function for function in functions() if function.name.removeprefix("hash_") not in names]
    for kind, (title, introduction) in SECTIONS.items():
        lines += [f"\n## {title}\n\n{introduction}\n", "| Function | What it does |", "|---|---|"]
        for function in filter(lambda function: function.kind == kind, listed):
            plain = Signature([parameter.replace(annotation=Parameter.empty) for parameter in essential(function)])
            host = f" It runs on the host because {function.host_reason}." if function.host_reason else ""
            lines.append(f"| `{function.__name__}{str(plain).replace(', /', '')}` | {function.summary}{host} |")
    lines += ["\n## Options\n", "| Class | Option | Values | Default | Meaning |", "|---|---|---|---|---|"]
    for name, fields in options_classes().items():
        for field, annotation, default, doc in fields:
            values = re.sub(r"Literal\[(.*)\]", r"\1", annotation).replace(" | ", ", ")
            shown = "required" if default is ... else f"`{literal(default)!r}`"
            lines.append(f"| `{name}` | `{field}` | `{values}` | {shown} | {doc} |")
    return "\n".join(lines) + "\n"


def options_classes() -> dict[str, list[tuple[str, str, object, str]]]:
    return dict(sorted({f.options[0]: f.options[2] for f in functions() if f.options}.items()))


def essential(function: Function) -> list[Parameter]:
    parameters = annotated_signature(function).parameters.values()
    return [p.replace(default=literal(p.default)) for p in parameters if p.name not in ("options", "memory_pool")]


def literal(default: object) -> object:
    """A default as something that a caller could write."""
    return str(default) if isinstance(default, DataType) else default


def typed(parameters: list[Parameter]) -> Signature:
    def annotated(parameter: Parameter) -> Parameter:
        annotation = "object" if parameter.annotation is Parameter.empty else parameter.annotation
        spelled = parameter.replace(annotation=Verbatim(annotation), default=literal(parameter.default))
        return parameter if parameter is SELF else spelled

    return Signature(list(map(annotated, parameters)))


def formatted(path: Path, source: str) -> str:
    command = [sys.executable, "-m", "ruff", "format", f"--stdin-filename={path}"]
    return subprocess.run(command, input=source, stdout=subprocess.PIPE, text=True, check=True, cwd=REPOSITORY).stdout


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text)
