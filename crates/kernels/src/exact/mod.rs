//! Exact arithmetic on totals, and the one rounding that ends it, on any machine.

mod floats;
mod long;

pub use floats::{Format, Leading, reciprocal};
pub use long::Long;

type Word<M> = twinarrow_ir::V<M, u64>;
