//! The function registry: pyarrow's names, options and meaning, for every device.

mod datum;
mod function;
mod options;
mod registry;
mod scalar;
mod types;

pub use datum::Datum;
pub use function::{Function, Kind};
pub use options::{OptionField, OptionKind, OptionValue, Options, OptionsClass, SortField};
pub use registry::{functions, lookup};
pub use scalar::{Scalar, Value};
pub use types::TypeName;
