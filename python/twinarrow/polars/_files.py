"""Scans of local files."""

import json
from collections.abc import Callable
from typing import Any

import polars as pl

import twinarrow as ta
from twinarrow.polars._exchange import adopted
from twinarrow.polars._format import fields, known, require_defaults
from twinarrow.polars._frame import Frame
from twinarrow.polars._logic import looked_up
from twinarrow.polars._types import INTEGERS, Types, Unsupported, arrow_type, kind_of
from twinarrow.polars._values import Value, choose

_SCAN_DEFAULTS = {
    **dict.fromkeys(("column_mapping", "default_values", "deletion_files", "include_file_paths", "table_statistics")),
    "extra_columns_policy": "raise",
    "missing_columns_policy": "raise",
}
_CSV_DEFAULTS: dict[str, object] = {
    **dict.fromkeys(("path", "columns", "projection", "column_names_overwrite")),
    **dict.fromkeys(("skip_rows", "skip_lines", "skip_rows_after_header"), 0),
    "schema": None,
    "has_header": True,
    "ignore_errors": False,
    "fields_to_cast": [],
}
_CSV_PARSE_DEFAULTS = {
    "eol_char": 10,
    "encoding": "Utf8",
    "missing_is_null": True,
    "comment_prefix": None,
    "truncate_ragged_lines": False,
    "decimal_comma": False,
}
# These bear on speed, or on the types, which the plan gives.
_UNSEEN = "n_threads low_memory chunk_size rechunk infer_schema_length infer_schema_files schema_overwrite"


def scanned(view: Any, schema: Types) -> Frame:
    """The rows of a `Scan` before its predicate."""
    known("options", view.file_options)
    options = {name: getattr(view.file_options, name) for name in fields(view.file_options)}
    # A policy for casts bears only on files that differ, which twinarrow refuses.
    handled = "cache cast_columns_policy hive_options n_rows rechunk row_count row_index with_columns"
    require_defaults(options, _SCAN_DEFAULTS, handled)
    form, settings, *_ = view.scan_type
    if form not in _READERS or not view.paths or any("://" in path for path in view.paths):
        raise Unsupported(f"a scan of {form} that is not of local files")
    index = options["row_index"]
    stored = {name: dtype for name, dtype in schema.items() if index is None or name != index[0]}
    lazy = _READERS[form](view.paths, json.loads(settings), stored, view.hive_parts is not None)
    found = lazy.collect_schema()
    if missing := stored.keys() - found.keys():
        raise Unsupported(f"the columns {', '.join(missing)}, which are not in the files")
    if index is not None:
        lazy = lazy.select(list(stored or found)).with_row_index(*index)
        found |= lazy.collect_schema()
    values = {name: adopted(name, found[name], dtype) for name, dtype in schema.items()}
    if view.hive_parts is not None:
        if form != "parquet":
            raise Unsupported(f"Hive partitions of {form}")
        keys, held = pl.DataFrame._from_pydf(view.hive_parts), ta.scan_parquet(view.paths[:1]).collect_schema()
        values |= {key.name: _as_folders(values[key.name], key) for key in keys if key.name in held.keys() & values}
    return Frame(lazy, dict.fromkeys(found)).select(values).sliced(options["n_rows"])


def _as_folders(column: Value, folders: Any) -> Value:
    """A Hive key that the files hold too. twinarrow reads it from them, and Polars from the folders' names."""
    expr, members = looked_up(column, folders.unique())
    return column.like(column.expr.ensure(expr.is_in(members), "a file's Hive key differs from its folder's"))


def _parquet(paths: list[str], settings: dict[str, Any], _: Types, has_partitions: bool) -> ta.LazyFrame:
    defaults = dict.fromkeys(("schema", "decryption", "decryption_properties"))
    require_defaults(settings, defaults, "parallel low_memory use_statistics")
    return ta.scan_parquet(paths, hive_partitioning=has_partitions)


def _declared(schema: Types, kinds: set[str]) -> dict[str, ta.DataType]:
    for dtype in schema.values():
        if kind_of(dtype) not in {"string", "float", "boolean", *INTEGERS, *kinds}:
            raise Unsupported(f"reading {dtype} from text")
    return {name: arrow_type(dtype) for name, dtype in schema.items()}


def _csv(paths: list[str], settings: dict[str, Any], schema: Types, _: bool) -> ta.LazyFrame:
    require_defaults(
        settings, _CSV_DEFAULTS, f"n_rows row_index parse_options dtype_overwrite raise_if_empty {_UNSEEN}"
    )
    parsing = settings["parse_options"]
    require_defaults(parsing, _CSV_PARSE_DEFAULTS, "separator quote_char null_values try_parse_dates")
    ((scope, nulls),) = (parsing["null_values"] or {"AllColumns": []}).items()
    if scope not in ("AllColumns", "AllColumnsSingle"):
        raise Unsupported("null values by column")
    lazy = ta.scan_csv(
        paths,
        has_header=True,
        separator=chr(parsing["separator"]),
        quote_char=parsing["quote_char"] and chr(parsing["quote_char"]),
        skip_lines=0,
        skip_footer=0,
        skip_blank_rows=False,
        schema_overrides=_declared(schema, {"date"}),
        null_values=nulls,
        infer_schema=False,
        decimal_comma=False,
    )
    # To Polars, the text for a null is one in quotes too.
    words = [nulls] if isinstance(nulls, str) else nulls
    texts = [name for name, dtype in schema.items() if words and kind_of(dtype) == "string"]
    return lazy.with_columns([choose(~ta.col(name).is_in(words), ta.col(name)).alias(name) for name in texts])


def _ndjson(paths: list[str], settings: dict[str, Any], schema: Types, _: bool) -> ta.LazyFrame:
    require_defaults(settings, {"ignore_errors": False}, f"schema {_UNSEEN}")
    return ta.scan_ndjson(paths, schema_overrides=_declared(schema, set()))


_READERS: dict[str, Callable[[list[str], dict[str, Any], Types, bool], ta.LazyFrame]] = {
    "parquet": _parquet,
    "csv": _csv,
    "ndjson": _ndjson,
}
