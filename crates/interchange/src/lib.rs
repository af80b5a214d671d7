//! Arrays and tables to and from other libraries: Arrow's C data, stream and device interfaces, and DLPack.
//!
//! Memory is shared wherever the layouts agree. An export waits for the device, so its consumer needs no event, and an
//! import waits for its producer.

mod borrow;
mod check;
mod contents;
mod device_array;
mod dlpack;
mod host;
mod layout;
mod lend;
mod rows;
mod schema;
mod stream;
mod tensor;

pub use borrow::import_column;
pub use check::Trust;
pub use device_array::DeviceArray;
pub use dlpack::ManagedTensor;
pub use host::Chunked;
pub use lend::export_in_place;
pub use rows::{Received, Rows};
pub use schema::{as_struct, check_nesting, export_schema, import_schema, unnamed};
pub use stream::{DeviceStream, HostStream, Stream, describe_panic, flattened};
pub use tensor::{Dense, Element, Tensor, masked, shared_id};
pub use twinarrow_device::foreign::{DeviceId, ForeignWork};
