//! Distinct values, in order of first appearance. `0.0` and `-0.0` are one value, and so are all NaNs.

use std::slice;

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::Result;
use twinarrow_kernels::groups::{self, Wanted};

use super::aggregate::{ARRAY, COUNT_OPTIONS, by_mode};
use crate::function::{Request, structure};
use crate::options::Settings;
use crate::{Datum, Function, OptionField, OptionsClass};

static DICTIONARY_ENCODE_OPTIONS: OptionsClass = OptionsClass {
    name: "DictionaryEncodeOptions",
    positional: 1,
    fields: &[OptionField::choice("null_encoding", &["mask", "encode"], "Whether a null stays one or gets a code.")],
};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::whole("unique", ARRAY, "List the distinct values, in order of first appearance.", |request| {
        Ok(Datum::Column(groups::distinct(&[values(request)?])?.remove(0)))
    }),
    Function::whole("value_counts", ARRAY, "Count each distinct value, in order of first appearance.", |request| {
        let columns = groups::value_counts(slice::from_ref(&values(request)?))?;
        let len = columns[0].len();
        structure(["values", "counts"], columns, len, request.device).map(Datum::Column)
    }),
    Function::whole(
        "dictionary_encode",
        ARRAY,
        "Replace each value by its place among the distinct ones.",
        |request| {
            let (values, encodes_nulls) = (values(request)?, request.settings.text("null_encoding") == "encode");
            let is_encoded = matches!(values.data_type(), DataType::Dictionary(..));
            Ok(Datum::Column(if is_encoded { values } else { groups::dictionary_encode(&values, encodes_nulls)? }))
        },
    )
    .with_options(&DICTIONARY_ENCODE_OPTIONS),
    Function::grouped("count_distinct", ARRAY, "Count the distinct values.", |grouped| {
        grouped.groups.count_distinct(&grouped.arguments[0], wanted(grouped.settings))
    })
    .with_options(&COUNT_OPTIONS)
    .or_count_of(|keys, arguments, settings| groups::first_occurrences(keys, &arguments[0], wanted(settings))),
    Function::grouped("hash_distinct", ARRAY, "List each group's distinct values, as they first appear.", |grouped| {
        grouped.groups.distinct_lists(&grouped.arguments[0], wanted(grouped.settings))
    })
    .with_options(&COUNT_OPTIONS),
];

fn values(request: Request) -> Result<Column> {
    match &request.arguments[0] {
        Datum::Column(column) => column.to(request.device),
        Datum::Scalar(scalar) | Datum::Weak(scalar) => scalar.to_column()?.to(request.device),
        Datum::Table(_) => Err(request.no_kernel()),
    }
}

fn wanted(settings: Settings) -> Wanted {
    by_mode(settings, [Wanted::Valid, Wanted::Null, Wanted::All])
}
