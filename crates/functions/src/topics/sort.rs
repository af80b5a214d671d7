//! Stable sorts, the rows that they would put first, and search in what they leave.

use arrow_schema::{DataType, Schema};
use twinarrow_column::{Column, Table, value_type};
use twinarrow_device::{Error, Result};
use twinarrow_kernels::sort::{SortKey, fields_of, partition_nth, search_sorted, sort_indices, top_k};

use crate::function::Request;
use crate::options::Settings;
use crate::{Datum, Function, OptionField, OptionKind, OptionValue, OptionsClass, Scalar, SortField, TypeName};

const PLACEMENTS: &[&str] = &["at_end", "at_start"];
const KEYS_DOC: &str =
    "The columns to sort by, each with its order and the place of its nulls. An array needs no name.";

pub(super) const SORT_KEYS: OptionField = OptionField {
    name: "sort_keys",
    kind: OptionKind::SortKeys,
    default: Some(OptionValue::SortKeys(Vec::new())),
    doc: KEYS_DOC,
};
pub(super) const OVERRIDING_PLACEMENT: OptionField =
    OptionField::optional("null_placement", OptionKind::Choice(PLACEMENTS), "If set, where the nulls of every key go.");
const PLACEMENT: OptionField =
    OptionField::choice("null_placement", PLACEMENTS, "Where nulls go, with NaNs beside them.");

static SORT_OPTIONS: OptionsClass =
    OptionsClass { name: "SortOptions", positional: 1, fields: &[SORT_KEYS, OVERRIDING_PLACEMENT] };

static ARRAY_SORT_OPTIONS: OptionsClass = OptionsClass {
    name: "ArraySortOptions",
    positional: 1,
    fields: &[OptionField::choice("order", &["ascending", "descending"], "Which end comes first."), PLACEMENT],
};

static SELECT_K_OPTIONS: OptionsClass = OptionsClass {
    name: "SelectKOptions",
    positional: 2,
    fields: &[
        OptionField::required("k", OptionKind::Int, "How many rows to find."),
        OptionField::required("sort_keys", OptionKind::SortKeys, KEYS_DOC),
    ],
};

static PARTITION_NTH_OPTIONS: OptionsClass = OptionsClass {
    name: "PartitionNthOptions",
    positional: 1,
    fields: &[OptionField::required("pivot", OptionKind::Int, "The place that gets its sorted value."), PLACEMENT],
};

static SEARCH_SORTED_OPTIONS: OptionsClass = OptionsClass {
    name: "SearchSortedOptions",
    positional: 1,
    fields: &[OptionField::choice("side", &["left", "right"], "Whether a needle goes before or after equal values.")],
};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::whole(
        "sort_indices",
        &["input"],
        "Find the positions that sort an array or a table, stably.",
        |request| sort_indices(&keys(request)?, request.device).map(Datum::Column),
    )
    .with_options(&SORT_OPTIONS),
    Function::whole("array_sort_indices", &["array"], "Find the positions that sort an array, stably.", |request| {
        let descending = request.settings.text("order") == "descending";
        sort_indices(&[SortKey { descending, ..only_key(request)? }], request.device).map(Datum::Column)
    })
    .with_options(&ARRAY_SORT_OPTIONS),
    Function::whole("select_k_unstable", &["input"], "Find the first k positions of the stable sort.", select_k)
        .with_options(&SELECT_K_OPTIONS),
    Function::whole(
        "partition_nth_indices",
        &["array"],
        "Find positions that put one value in its sorted place, with the lesser ones before it.",
        partition,
    )
    .with_options(&PARTITION_NTH_OPTIONS),
    Function::whole("search_sorted", &["values", "needles"], "Find where needles belong in ascending values.", search)
        .with_options(&SEARCH_SORTED_OPTIONS),
];

/// A column in the order that `field` asks for, unless the call sets where all nulls go.
pub(super) fn key(settings: Settings, column: &Column, field: Option<&SortField>) -> SortKey {
    let placement =
        settings.is_set("null_placement").then(|| settings.optional("null_placement", Settings::text)).flatten();
    let nulls_first = placement.map_or(field.is_some_and(|field| field.nulls_first), |place| place == "at_start");
    SortKey {
        descending: field.is_some_and(|field| field.descending),
        nulls_first,
        ..SortKey::ascending(column.clone())
    }
}

fn only_key(request: Request) -> Result<SortKey> {
    let [Datum::Column(array)] = request.arguments else { return Err(request.no_kernel()) };
    Ok(key(request.settings, array, None))
}

/// The keys that the option `sort_keys` picks from an array or a table.
fn keys(request: Request) -> Result<Vec<SortKey>> {
    let settings = request.settings;
    match (&request.arguments[0], settings.sort_keys("sort_keys")) {
        (Datum::Column(array), _) if matches!(array.data_type(), DataType::Struct(_)) => {
            keys(Request { arguments: &[Datum::Table(as_table(array)?)], ..request })
        }
        (Datum::Column(array), fields) => Ok(vec![key(settings, array, fields.first())]),
        (Datum::Table(_), []) => Err(Error::Invalid("Must specify one or more sort keys".into())),
        (Datum::Table(table), fields) => {
            fields.iter().map(|field| Ok(key(settings, &sort_column(table, &field.name)?, Some(field)))).collect()
        }
        _ => Err(request.no_kernel()),
    }
}

fn as_table(structs: &Column) -> Result<Table> {
    let DataType::Struct(fields) = structs.data_type() else {
        return Err(Error::Invalid(format!("{} has no fields", TypeName(structs.data_type()))));
    };
    Table::new(Schema::new(fields.clone()).into(), fields_of(structs)?, structs.len())
}

/// The column with this name, or else at this path, such as `.a.b` or `[0]`.
pub fn sort_column(table: &Table, name: &str) -> Result<Column> {
    let found = match table.column(name) {
        Err(_) if name.starts_with(['.', '[']) => follow(table, name),
        named => named.cloned(),
    };
    found.map_err(|cause| Error::Invalid(format!("Invalid sort key column: No match for {name}: {cause}")))
}

fn follow(table: &Table, path: &str) -> Result<Column> {
    let (step, rest) = path.split_at(path[1..].find(['.', '[']).map_or(path.len(), |end| end + 1));
    let column = match step.strip_prefix('.') {
        Some(name) => table.column(name)?,
        None => {
            let position = step[1..].strip_suffix(']').and_then(|digits| digits.parse::<usize>().ok());
            let column = position.and_then(|position| table.columns().get(position));
            column.ok_or_else(|| Error::Invalid(format!("there is no column {step}")))?
        }
    };
    if rest.is_empty() { Ok(column.clone()) } else { follow(&as_table(column)?, rest) }
}

fn select_k(request: Request) -> Result<Datum> {
    let k = request.settings.integer("k");
    let negative = |_| Error::Invalid(format!("select_k_unstable requires a nonnegative `k`, got {k}"));
    let k = k.try_into().map_err(negative)?;
    if request.settings.sort_keys("sort_keys").is_empty() {
        return Err(Error::Invalid("select_k_unstable requires a non-empty `sort_keys`".into()));
    }
    top_k(&keys(request)?, k, request.device).map(Datum::Column)
}

fn partition(request: Request) -> Result<Datum> {
    let (key, pivot) = (only_key(request)?, request.settings.integer("pivot"));
    let len = key.column.len();
    let Some(place) = usize::try_from(pivot).ok().filter(|&place| place <= len || len == 0) else {
        return Err(Error::Index(format!("NthToIndices index out of bound: pivot {pivot} of {len} rows")));
    };
    partition_nth(&key, place, request.device).map(Datum::Column)
}

fn search(request: Request) -> Result<Datum> {
    let Datum::Column(values) = &request.arguments[0] else {
        return Err(Error::Type("search_sorted values must be an array or chunked array".into()));
    };
    let needles = match &request.arguments[1] {
        Datum::Weak(needle) if let Some(needle) = crate::literal::exactly(needle, decoded_type(values)) => {
            needle.to_column()?.to(request.device)?
        }
        _ => request.column(1)?,
    };
    if decoded_type(values) != decoded_type(&needles) {
        let [values, needles] = [values, &needles].map(|column| TypeName(decoded_type(column)));
        let rule = "search_sorted arguments must have matching logical types";
        return Err(Error::Type(format!("{rule}, got {values} and {needles}")));
    }
    let places = search_sorted(&values.to(request.device)?, &needles, request.settings.text("side") == "right")?;
    match request.arguments[1] {
        Datum::Column(_) => Ok(Datum::Column(places)),
        _ => Scalar::from_column(&places).map(Datum::Scalar),
    }
}

/// The type of a column's values, once any dictionary is looked up.
pub(super) fn decoded_type(column: &Column) -> &DataType {
    value_type(column.data_type()).unwrap_or(column.data_type())
}
