//! Run-end and dictionary coding.

use std::sync::Arc;

use arrow_schema::{DataType, Field};
use twinarrow_device::{Error, Result};
use twinarrow_kernels::selection::{decode, encode};

use crate::function::Request;
use crate::{Datum, Function, OptionField, OptionKind, OptionValue, OptionsClass, TypeName};

static RUN_END_ENCODE_OPTIONS: OptionsClass = OptionsClass {
    name: "RunEndEncodeOptions",
    positional: 1,
    fields: &[OptionField {
        name: "run_end_type",
        kind: OptionKind::Type,
        default: Some(OptionValue::Type(DataType::Int32)),
        doc: "The type of the run ends: int16, int32 or int64.",
    }],
};

pub(super) static FUNCTIONS: &[Function] = &[
    Function::whole("run_end_encode", &["array"], "Store each run of identical values once.", run_end_encode)
        .with_options(&RUN_END_ENCODE_OPTIONS),
    Function::whole("run_end_decode", &["array"], "Give each row of a run its value.", |request| {
        let runs = request.column(0)?;
        if !matches!(runs.data_type(), DataType::RunEndEncoded(..)) {
            return Err(request.no_kernel());
        }
        decode(&runs).map(Datum::Column)
    }),
    Function::whole(
        "dictionary_decode",
        &["dictionary_array"],
        "Give each row of a dictionary its value. Any other input is returned as it is.",
        dictionary_decode,
    ),
];

fn run_end_encode(request: Request) -> Result<Datum> {
    let (values, end_type) = (decode(&request.column(0)?)?, request.settings.data_type("run_end_type"));
    if !end_type.is_run_ends_type() {
        return Err(Error::Invalid(format!("Invalid run end type: {}", TypeName(end_type))));
    }
    let [ends, field] = [Field::new("run_ends", end_type.clone(), false), values.field("values")].map(Arc::new);
    encode(&values, &DataType::RunEndEncoded(ends, field)).map(Datum::Column)
}

fn dictionary_decode(request: Request) -> Result<Datum> {
    match &request.arguments[0] {
        Datum::Column(column) if matches!(column.data_type(), DataType::Dictionary(..)) => {
            decode(&column.to(request.device)?).map(Datum::Column)
        }
        Datum::Scalar(scalar) if matches!(scalar.stored_type(), DataType::Dictionary(..)) => {
            Err(Error::Type("Expected an Array or a Chunked Array in 'dictionary_decode'".into()))
        }
        other => Ok(other.clone()),
    }
}
