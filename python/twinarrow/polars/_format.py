"""What is known of the format of Polars' plans, which changes often."""

from collections.abc import Mapping
from typing import Any

from twinarrow.polars._types import Unsupported

# Those of Polars 2.1 and 2.2.
VERSIONS = frozenset({(16, 0), (16, 2)})

_FIELDS = {
    "_ir_nodes": {
        "Cache": "id_ input",
        "DataFrameScan": "df projection selection",
        "Distinct": "input options",
        "Filter": "input predicate",
        "GroupBy": "aggs apply input keys maintain_order options",
        "HConcat": "inputs options",
        "HStack": "exprs input should_broadcast",
        "Join": "input_left input_right left_on options predicate right_on",
        "MapFunction": "function input",
        "MergeSorted": "input_left input_right key maintain_order",
        "PythonScan": "options",
        "Scan": "file_info file_options hive_parts paths predicate scan_type source_sizes",
        "Select": "expr input should_broadcast",
        "SimpleProjection": "input",
        "Slice": "input len offset",
        "Sort": "by_column input slice sort_options",
        "Union": "inputs maintain_order rows slice",
    },
    "_expr_nodes": {
        "Agg": "arguments name options",
        "BinaryExpr": "left op right",
        "Cast": "dtype expr options",
        "Column": "name",
        "Explode": "expr options",
        "Filter": "by input",
        "Function": "function_data input options",
        "Gather": "expr idx scalar",
        "Len": "",
        "Literal": "dtype value",
        "Rolling": "closed_window function index_column offset period",
        "Slice": "input length offset",
        "Sort": "expr options",
        "SortBy": "by expr sort_options",
        "Ternary": "falsy predicate truthy",
        "Window": "function options order_by order_by_descending order_by_nulls_last partition_by",
    },
    "options": {
        "GroupbyOptions": "dynamic rolling slice",
        "DynamicGroupOptions": "closed_window every include_boundaries index_column label offset period start_by",
        "RollingGroupOptions": "closed_window index_column offset period",
        "PyFileOptions": "cache cast_columns_policy column_mapping default_values deletion_files extra_columns_policy "
        "hive_options include_file_paths missing_columns_policy n_rows rechunk row_count row_index table_statistics "
        "with_columns",
    },
}


def fields(view: object) -> list[str]:
    return [name for name in dir(view) if not name.startswith("_")]


_checked: set[type] = set()


def known(group: str, view: object) -> str:
    """The name of the class of a node, an expression or options, if it has exactly the fields that are known."""
    name = type(view).__name__
    if type(view) not in _checked:
        if name not in _FIELDS[group]:
            raise Unsupported(name)
        if fields(view) != _FIELDS[group][name].split():
            raise Unsupported(f"{name} with the fields {', '.join(fields(view))}")
        _checked.add(type(view))
    return name


def require_defaults(options: Mapping[str, Any], defaults: Mapping[str, Any], handled: str = "") -> None:
    """Each option must be among the `handled` names, or have its default."""
    for name, value in options.items():
        if name not in handled.split() and (name not in defaults or defaults[name] != value):
            raise Unsupported(f"the option {name}")
