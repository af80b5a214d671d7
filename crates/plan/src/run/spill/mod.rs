//! Operators whose rows do not fit in memory. Each gives the rows that it would give otherwise, in the same order.
//!
//! Grouping and joins number their rows, split them by a hash of the keys until each partition fits, and sort the
//! partitions' results back into order.

mod group;
mod hot;
mod join;
mod keyed;
mod partition;
mod shelf;
mod sort;
mod stored;
mod vault;

use twinarrow_device::{Device, Result};

use super::stream::{self, Parcel, Stream};
use super::{Rows, Workspace};
pub(super) use group::{group, merge_groups, merge_in_memory, unique, window};
pub(super) use join::{is_fused, join};
pub(super) use shelf::detached;
pub(super) use sort::Sorter;
pub(super) use stored::Stored;

/// What `work` makes of all the batches at once. They are spilled only if they do not fit.
pub(super) fn at_once(
    batches: Stream,
    space: &Workspace,
    work: impl Fn(&[Rows], Device) -> Result<Rows>,
) -> Result<Stream> {
    keyed::Keyed { keys: &[], condense: None, finish: &work, in_batches: None, space }.run(batches)
}

/// The same for input that has been spilled, however large it is.
fn indivisible<P: Parcel>(
    input: &Stored<P>,
    space: &Workspace,
    work: impl Fn(&[P], Device) -> Result<Rows>,
) -> Result<Stream> {
    let parts = input.mapped()?;
    // The result may lie in mapped files, which must not outlive the query.
    let result = space.regardless(|device| work(&parts, device))?;
    Ok(Stored::copied(stream::of([result]), space)?.stream())
}
