//! Arrow columns on a device.

mod column;
mod compact;
mod download;
mod encodings;
mod export;
mod import;
mod packing;
mod repack;
mod storage;
mod string_builder;
mod table;
mod upload;
mod views;

pub use column::{Bitmap, Chunk, Column, Heap};
pub use compact::{alone, compacted};
pub use storage::{NARROW_DIGITS, Storage, ViewWords, child_fields, child_types, map_child_fields, value_type};
pub use string_builder::StringBuilder;
pub use table::Table;
pub use views::in_layout;
