//! Which results keep an extension type or a dictionary's order. A program knows nothing of these
//! [labels](Column::label), so they are worked out beside it and put on what it stores.

use arrow_schema::{DataType, Field, FieldRef};
use twinarrow_column::{Column, child_fields};
use twinarrow_device::Result;

use crate::function::Request;
use crate::options::Settings;
use crate::request::RowCall;
use crate::{Datum, Function, Options};

/// A call, with a field for each argument that says all that is known of its type.
#[derive(Clone, Copy)]
pub(crate) struct Described<'a> {
    pub arguments: &'a [FieldRef],
    /// The type that a program gives.
    pub result: &'a DataType,
    pub settings: Settings<'a>,
}

/// The field of a call's result, where that may say more than its program knows.
pub(crate) type LabelRule = fn(Described) -> Option<FieldRef>;

/// Whether a field is a label, or has one inside.
pub fn mentions_label(field: &Field) -> bool {
    Column::is_label(field) || has_label_inside(field.data_type())
}

fn has_label_inside(data_type: &DataType) -> bool {
    child_fields(data_type).into_iter().any(|child| mentions_label(child))
}

/// A stored result as `field` describes it.
pub fn relabelled(result: Column, field: &FieldRef) -> Column {
    match field.data_type() {
        same if same == result.data_type() => result.with_label(Some(field)),
        alike if alike.equals_datatype(result.data_type()) => result.with_type(alike.clone()).with_label(Some(field)),
        _ => result,
    }
}

impl Function {
    /// Whether its result can have a label.
    pub fn passes_labels(&self) -> bool {
        self.label_rule().is_some()
    }

    /// The field of a row-wise call's result, to which a program gives the type `result`, if it mentions a label.
    pub fn labelled_field(&self, arguments: &[FieldRef], result: &DataType, options: &Options) -> Option<FieldRef> {
        let field = self.label_rule()?(Described { arguments, result, settings: Settings::new(self, options).ok()? })?;
        (mentions_label(&field) && field.data_type().equals_datatype(result)).then_some(field)
    }
}

/// Answers an eager call whose arguments mention a label.
pub(crate) fn keeping_labels(request: Request) -> Result<Option<Datum>> {
    let mentions = |argument: &Datum| argument.label().is_some() || has_label_inside(&argument.data_type());
    if !request.arguments.iter().any(mentions) {
        return Ok(None);
    }
    let plain = |argument: &Datum| Field::new("", argument.data_type(), true).into();
    let arguments: Vec<FieldRef> =
        request.arguments.iter().map(|argument| argument.label().cloned().unwrap_or_else(|| plain(argument))).collect();
    let call = RowCall::of(request);
    let mut result = call.run()?;
    if let Some(field) = request.function.labelled_field(&arguments, result.data_type(), request.options) {
        result = relabelled(result, &field);
    }
    call.answer(result).map(Some)
}
