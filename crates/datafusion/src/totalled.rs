//! Aggregate functions whose states are the engine's exact totals.

use std::sync::Arc;

use datafusion::arrow::datatypes::{DataType, Field, FieldRef};
use datafusion::common::internal_err;
use datafusion::error::Result;
use datafusion::functions_aggregate::all_default_aggregate_functions;
use datafusion::logical_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion::logical_expr::{Accumulator, AggregateUDF, AggregateUDFImpl, Signature};

use crate::translate::Measure;

const PREFIX: &str = "twinarrow_";

/// One of DataFusion's functions with other states. It gives a plan the right schema between an aggregate's stages,
/// and only the engine can run it.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Totalled {
    name: String,
    original: AggregateUDF,
}

impl Totalled {
    pub fn function(original: AggregateUDF) -> AggregateUDF {
        Self { name: format!("{PREFIX}{}", original.name()), original }.into()
    }

    pub fn named(name: &str) -> Option<AggregateUDF> {
        let name = name.strip_prefix(PREFIX)?;
        let original = all_default_aggregate_functions().into_iter().find(|function| function.name() == name)?;
        Some(Self::function(Arc::unwrap_or_clone(original)))
    }

    /// What `function` stands for, if it is one of these.
    pub fn original(function: &AggregateUDF) -> Option<&AggregateUDF> {
        function.inner().downcast_ref::<Self>().map(|totalled| &totalled.original)
    }
}

impl AggregateUDFImpl for Totalled {
    fn name(&self) -> &str {
        &self.name
    }

    fn signature(&self) -> &Signature {
        self.original.signature()
    }

    fn return_type(&self, arguments: &[DataType]) -> Result<DataType> {
        self.original.return_type(arguments)
    }

    fn return_field(&self, arguments: &[FieldRef]) -> Result<FieldRef> {
        self.original.return_field(arguments)
    }

    fn is_nullable(&self) -> bool {
        self.original.is_nullable()
    }

    fn state_fields(&self, call: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        let measure = Measure::new(&self.original, false, call.input_fields[0].data_type(), call.return_type())?;
        let field = |(number, data_type)| Field::new(format!("{}[totals {number}]", call.name), data_type, true).into();
        Ok(measure.state_types().enumerate().map(field).collect())
    }

    fn accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn Accumulator>> {
        internal_err!("{} runs only within a TwinarrowExec", self.name)
    }
}
