//! Where the bytes of files come from and go to: this machine, or a store that a URL names.

mod copy;
mod draft;
mod local;
mod location;
mod origin;
mod remote;
mod turns;

use std::ops::Range;

use twinarrow_device::{Error, Result};

pub(crate) use copy::Scratch;
pub(crate) use draft::Draft;
use location::Address;
pub use location::Location;
pub(crate) use origin::{Fill, Origin, Window, drain, guarded};
pub(crate) use remote::Fetch;
use remote::Stores;
pub(crate) use turns::{in_turn, readers};

/// The files that some locations stand for, in order. Each has at least one.
pub(crate) fn find(locations: &[Location], scratch: &Scratch) -> Result<Vec<Origin>> {
    let (addresses, stores) = (locations.iter().map(Location::address).collect::<Result<Vec<_>>>()?, Stores::default());
    let is_remote = addresses.iter().any(|address| matches!(address, Address::Remote(_)));
    let found = in_turn(addresses.len(), is_remote, |place| match &addresses[place] {
        Address::Local(path) => local::expand(path)?.into_iter().map(Origin::local).collect(),
        Address::Remote(link) => remote::expand(link, &stores.get(link)?, scratch),
    })?;
    if found.is_empty() { Err(Error::Invalid("there are no files to scan".into())) } else { Ok(found.concat()) }
}

/// The ranges in order, joined where at most `gap` bytes lie between them and the whole is no longer than `longest`.
pub(crate) fn coalesced(mut ranges: Vec<Range<u64>>, gap: u64, longest: u64) -> Vec<Range<u64>> {
    ranges.retain(|range| !range.is_empty());
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, last| {
        let joins = next.start.saturating_sub(last.end) <= gap && next.end - last.start <= longest;
        last.end = if joins { last.end.max(next.end) } else { last.end };
        joins
    });
    ranges
}

/// Whether a folder's entry is left out of it. Writers leave `_SUCCESS`, `_metadata` and `.crc` files beside the data.
fn is_hidden(name: &str) -> bool {
    name.starts_with(['.', '_'])
}
