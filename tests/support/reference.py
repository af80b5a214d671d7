"""pyarrow as the reference, steered around its own gaps."""

import pyarrow as pa
import pyarrow.compute as pc

import twinarrow as ta
from support.compare import assert_same, canonical_nans


def plain(values):
    """A copy with no slice offset, which pyarrow 25 can ignore, and no string views, which it has few kernels for."""
    if isinstance(values, pa.Table):
        return pa.table({name: plain(values[name]) for name in values.column_names})
    if isinstance(values, pa.ChunkedArray):
        return plain(values.combine_chunks())
    if isinstance(values, pa.Array):
        return pa.concat_arrays([values.cast(pa.string()) if values.type == pa.string_view() else values])
    if isinstance(values, pa.Scalar) and values.type == pa.string_view():
        return pa.scalar(values.as_py(), pa.string())
    return values


def expect(function, *args, **options):
    """pyarrow's answer, with strings as views again if they came as views."""
    result = getattr(pc, function)(*map(plain, args), **options)
    had_views = any(getattr(argument, "type", None) == pa.string_view() for argument in args)
    return result.cast(pa.string_view()) if had_views and result.type == pa.string() else result


def take_rows(table, indices):
    return pa.table({name: expect("take", table[name], indices) for name in table.column_names})


def select(columns, **expressions):
    """Evaluates the expressions over a dict of columns in one plan, and so in one fused kernel."""
    return ta.table(pa.table(columns)).lazy().select(**expressions).collect()


def assert_calls_match_pyarrow(run, columns, calls):
    """Runs every call, written `(function, column, ...)`, in one `select`, and compares each with pyarrow's answer."""
    labelled = {f"{function}({', '.join(names)})": (function, names) for function, *names in calls}
    expressions = {
        label: getattr(ta.col(first), function)(*map(ta.col, others))
        for label, (function, (first, *others)) in labelled.items()
    }
    result = run(select, columns, **expressions)
    for label, (function, names) in labelled.items():
        actual, expected = result[label], expect(function, *(columns[name] for name in names))
        if function.startswith(("negate", "abs")):  # These may keep a NaN's payload.
            actual = canonical_nans(actual)
        assert_same(actual, expected if function == "if_else" else canonical_nans(expected), label)
