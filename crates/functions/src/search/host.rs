//! Hands long rows on the CPU to `memchr` and `regex-automata`, whose vector loops give the same answers sooner.

use std::any::Any;
use std::ptr::NonNull;
use std::sync::{Arc, OnceLock};

use arrow_schema::DataType;
use regex_automata::meta;
use regex_syntax::hir::Hir;
use twinarrow_column::Column;
use twinarrow_device::Result;
use twinarrow_ir::{Machine, Native, Scalar, Text, V};

use super::{Table, entries};

/// Up to this many bytes, a search is over before a library has set up.
pub(super) const NEAR: u64 = 48;

/// The value, if `M` computes at once. The test is decided when the code is compiled.
#[inline(always)]
pub(super) fn value<M: Machine, T: Scalar>(value: V<M, T>) -> Option<T> {
    (&value as &dyn Any).downcast_ref::<V<Native, T>>().map(|value| value.get())
}

/// # Safety
/// The result must not outlive the row.
#[inline(always)]
unsafe fn bytes<'row, M: Machine>(text: Text<M>) -> Option<&'row [u8]> {
    let (address, len) = (value(text.address())?, value(text.len())?);
    // SAFETY: a text is readable during its row, and only an empty one has no address.
    Some(if len == 0 { &[] } else { unsafe { std::slice::from_raw_parts(address as *const u8, len as usize) } })
}

/// Where `needle` first occurs. `M` must be the CPU.
#[inline(always)]
pub(super) fn find<M: Machine>(text: Text<M>, needle: Text<M>) -> Option<u64> {
    // SAFETY: the slices end with this call.
    let (text, needle) = unsafe { (bytes(text)?, bytes(needle)?) };
    let place = if let [only] = needle { memchr::memchr(*only, text) } else { memchr::memmem::find(text, needle) };
    place.map(|place| place as u64)
}

/// A pattern as `regex-automata` would run it, compiled when a row first asks.
struct Library {
    hir: Hir,
    regex: OnceLock<Option<meta::Regex>>,
}

/// A table whose one word is the address of a [`Library`] that it owns. It means nothing on a GPU.
pub(super) fn table(hir: &Hir) -> Result<Column> {
    let library = Box::new(Library { hir: hir.clone(), regex: OnceLock::new() });
    let owner = Arc::new((&raw const *library as u64, library));
    // SAFETY: the word lives as long as its owner.
    let word = unsafe { arrow_buffer::Buffer::from_custom_allocation(NonNull::from(&owner.0).cast(), 8, owner) };
    Column::from_buffer(DataType::UInt64, 1, word.into())
}

impl Library {
    fn regex(&self) -> Option<&meta::Regex> {
        let config = || meta::Config::new().utf8_empty(false);
        self.regex.get_or_init(|| meta::Builder::new().configure(config()).build_from_hir(&self.hir).ok()).as_ref()
    }
}

/// Whether the pattern of a [`table`] matches, if `M` is the CPU and the library is `worthwhile`.
#[inline(always)]
pub(super) fn matches<M: Machine>(
    table: Table<M>,
    text: Text<M>,
    worthwhile: impl FnOnce(&meta::Regex) -> bool,
) -> Option<bool> {
    // SAFETY: the slice ends with this call.
    let text = unsafe { bytes(text) }?;
    // SAFETY: the table owns the library, and outlives the run.
    let library = unsafe { &*(value(entries::<M, u64>(table).load(0))? as *const Library) };
    let regex = library.regex()?;
    worthwhile(regex).then(|| regex.is_match(text))
}
