"""Functions of lists and structs."""

import polars as pl

from twinarrow import Expr
from twinarrow.polars._casts import convert
from twinarrow.polars._logic import list_contains
from twinarrow.polars._table import Call, translates
from twinarrow.polars._types import DType, Unsupported, children, kind_of
from twinarrow.polars._values import Value, as_type, choose

translates("ListFunction.Length")(lambda call, x: as_type(x.among("list").list_value_length(), call.dtype))
translates("ListFunction.Contains")(lambda _, lists, x, nulls_equal: list_contains(lists, x, nulls_equal))


def taken_out(x: Value, dtype: DType) -> Value:
    """An item or a field whose type in Polars is `dtype`. An enum is nested as strings, which sort in another order."""
    return convert(x, dtype) if kind_of(dtype) == "enum" else x


@translates("ListFunction.Get", limits="A literal position")
def _get(call: Call, x: Value, index: Value, null_outside: bool) -> Value:
    place, length = int(index.constant), x.among("list").list_value_length()
    position = length.add(place) if place < 0 else place
    item = x.expr.list_element(position)
    if null_outside:
        item = choose(length > (place if place >= 0 else -place - 1), item)
    return taken_out(x.like(item, children(x.dtype)[0]), call.dtype)


@translates("ListFunction.Slice", limits="Literal bounds, from the start")
def _slice(_: Call, x: Value, offset: Value, length: Value) -> Value:
    if offset.constant < 0 or length.constant is None or length.constant < 0:
        raise Unsupported("bounds from the end")
    return x.like(x.among("list").list_slice(offset.constant, min(offset.constant + length.constant, 2**62)))


@translates("ListFunction.Join", limits="A literal separator")
def _join(_: Call, x: Value, separator: Value, ignore_nulls: bool) -> Expr:
    joined = x.among("list").binary_join(separator.expr)
    is_whole = joined.is_valid() | x.expr.is_null()
    return joined.ensure(is_whole, "a null in a list cannot be skipped") if ignore_nulls else joined


@translates("as_struct", variadic=True)
def _as_struct(call: Call, values: list[Value]) -> Value:
    names, values = [field.name for field in call.dtype.fields], [value.spelled() for value in values]
    dtype = pl.Struct({name: value.dtype for name, value in zip(names, values, strict=True)})
    return Value(Expr.make_struct(*(value.expr for value in values), field_names=names), dtype)


def field(x: Value, name: str) -> Value:
    place = [field.name for field in x.dtype.fields].index(name)
    return x.like(x.among("struct").struct_field([place]), children(x.dtype)[place])


translates("StructFunction.FieldByName")(lambda call, x, name: taken_out(field(x, name), call.dtype))
