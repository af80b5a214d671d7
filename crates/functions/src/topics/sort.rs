//! Stable sorts.

use arrow_schema::{DataType, Schema};
use twinarrow_column::{Column, Table};
use twinarrow_device::{Error, Result};
use twinarrow_kernels::{SortKey, sort_indices};

use crate::function::Request;
use crate::{Datum, Function, OptionField, OptionKind, OptionValue, OptionsClass, SortField};

const PLACEMENTS: &[&str] = &["at_end", "at_start"];

static SORT_OPTIONS: OptionsClass = OptionsClass {
    name: "SortOptions",
    positional: 1,
    fields: &[
        OptionField {
            name: "sort_keys",
            kind: OptionKind::SortKeys,
            default: Some(OptionValue::SortKeys(Vec::new())),
            doc: "The columns to sort by, each with its order and the place of its nulls.",
        },
        OptionField::choice("null_placement", PLACEMENTS, "If set, where the nulls of every key go."),
    ],
};

static ARRAY_SORT_OPTIONS: OptionsClass = OptionsClass {
    name: "ArraySortOptions",
    positional: 1,
    fields: &[
        OptionField::choice("order", &["ascending", "descending"], "Which end comes first."),
        OptionField::choice("null_placement", PLACEMENTS, "Where nulls go, with NaNs beside them."),
    ],
};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::whole("sort_indices", &["input"], "Find the positions that sort an array or a table, stably.", by_keys)
        .with_options(&SORT_OPTIONS),
    Function::whole("array_sort_indices", &["array"], "Find the positions that sort an array, stably.", |request| {
        let [Datum::Column(array)] = request.arguments else { return Err(request.no_kernel()) };
        sort(request, [key(request, array, request.settings.text("order") == "descending", false)])
    })
    .with_options(&ARRAY_SORT_OPTIONS),
];

fn by_keys(request: Request) -> Result<Datum> {
    match (&request.arguments[0], request.settings.sort_keys("sort_keys")) {
        (Datum::Column(array), _)
            if let (DataType::Struct(fields), false) = (array.data_type(), array.is_nullable()) =>
        {
            let table = Table::new(Schema::new(fields.clone()).into(), array.children().to_vec(), array.len())?;
            by_keys(Request { arguments: &[Datum::Table(table)], ..request })
        }
        (Datum::Column(array), []) => sort(request, [key(request, array, false, false)]),
        (Datum::Column(array), [first, ..]) => {
            sort(request, [key(request, array, first.descending, first.nulls_first)])
        }
        (Datum::Table(_), []) => Err(Error::Invalid("Must specify one or more sort keys".into())),
        (Datum::Table(table), fields) => {
            let named = |field: &SortField| {
                let unknown = |cause| Error::Invalid(format!("Invalid sort key column: {cause}"));
                key(request, table.column(&field.name).map_err(unknown)?, field.descending, field.nulls_first)
            };
            sort(request, fields.iter().map(named))
        }
        _ => Err(request.no_kernel()),
    }
}

fn key(request: Request, column: &Column, descending: bool, nulls_first: bool) -> Result<SortKey> {
    let settings = request.settings;
    let overridden = settings.is_set("null_placement");
    let nulls_first = if overridden { settings.text("null_placement") == "at_start" } else { nulls_first };
    Ok(SortKey { descending, nulls_first, ..SortKey::ascending(column.to(request.device)?) })
}

fn sort(request: Request, keys: impl IntoIterator<Item = Result<SortKey>>) -> Result<Datum> {
    sort_indices(&keys.into_iter().collect::<Result<Vec<_>>>()?, request.device).map(Datum::Column)
}
