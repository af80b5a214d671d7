//! Hands a row on the CPU to `memchr` or `regex-automata`, where they give the same answer sooner.
//!
//! Each function here yields nothing on any other machine.

use std::any::Any;
use std::ptr::NonNull;
use std::sync::{Arc, OnceLock};

use arrow_schema::DataType;
use regex_automata::util::prefilter::Prefilter;
use regex_automata::{Anchored, Input, MatchKind, meta};
use regex_syntax::hir::Hir;
use smallvec::{SmallVec, smallvec};
use twinarrow_column::Column;
use twinarrow_device::Result;
use twinarrow_ir::{Machine, Native, Scalar, Text, V};

use super::{NOWHERE, PREAMBLE, Span, Table, entries};

/// Up to this many bytes, a search is over before a library has set up.
const SHORT: u64 = 64;

/// The value, if `M` computes at once. The test is decided when the code is compiled.
#[inline(always)]
pub(super) fn value<M: Machine, T: Scalar>(value: V<M, T>) -> Option<T> {
    (&value as &dyn Any).downcast_ref::<V<Native, T>>().map(|value| value.get())
}

/// Whether the text is worth a library's time.
#[inline(always)]
pub(super) fn is_long<M: Machine>(text: Text<M>) -> bool {
    value(text.len()).is_some_and(|len| len > SHORT)
}

/// # Safety
/// The result must not outlive the row.
#[inline(always)]
unsafe fn bytes<'row, M: Machine>(text: Text<M>) -> Option<&'row [u8]> {
    let (address, len) = (value(text.address())?, value(text.len())?);
    // SAFETY: a text is readable during its row, and only an empty one has no address.
    Some(if len == 0 { &[] } else { unsafe { std::slice::from_raw_parts(address as *const u8, len as usize) } })
}

/// Where `needle` first occurs.
#[inline(always)]
pub(super) fn find_text<M: Machine>(text: Text<M>, needle: Text<M>) -> Option<u64> {
    // SAFETY: the slices end with this call.
    let (text, needle) = unsafe { (bytes(text)?, bytes(needle)?) };
    let place = if let [only] = needle { memchr::memchr(*only, text) } else { memchr::memmem::find(text, needle) };
    place.map(|place| place as u64)
}

/// A pattern as `regex-automata` would run it, compiled when a row first asks.
struct Library {
    hir: Hir,
    /// The groups that its table finds, 0 being the whole match. It has none if it only tests for a match.
    groups: Vec<u32>,
    regex: OnceLock<Option<meta::Regex>>,
}

/// The two words of a preamble that hold the address of a [`Library`].
const ADDRESS: u64 = PREAMBLE - 2;

/// The column of an automaton's table, which owns a [`Library`] for the same pattern.
pub(super) fn table(mut words: Vec<u32>, hir: &Hir, groups: &[u32]) -> Result<Column> {
    let library = Arc::new(Library { hir: hir.clone(), groups: groups.into(), regex: OnceLock::new() });
    let address = Arc::as_ptr(&library) as u64;
    words[ADDRESS as usize..][..2].copy_from_slice(&[address as u32, (address >> 32) as u32]);
    let (start, len) = (NonNull::from(&words[..]).cast(), size_of_val(&words[..]));
    // SAFETY: the words stay where they are for as long as their owner lives.
    let bytes = unsafe { arrow_buffer::Buffer::from_custom_allocation(start, len, Arc::new((words, library))) };
    Column::from_buffer(DataType::UInt8, len, bytes.into())
}

impl Library {
    fn compile(&self) -> Option<meta::Regex> {
        let mut config = meta::Config::new().utf8_empty(false);
        if !self.groups.is_empty() {
            // Skipping to a prefix cannot change which match is found. Working back from an inner literal might.
            let prefilter = Prefilter::from_hir_prefix(MatchKind::LeftmostFirst, &self.hir);
            config = config.auto_prefilter(false).prefilter(prefilter);
        }
        meta::Builder::new().configure(config).build_from_hir(&self.hir).ok()
    }
}

/// A row's text and its table's library.
pub(super) struct Search<'row> {
    text: &'row [u8],
    regex: &'row meta::Regex,
    groups: &'row [u32],
}

impl Search<'_> {
    /// What `answer` makes of a text and the library of a [`table`].
    #[inline(always)]
    pub fn run<M: Machine, R>(table: Table<M>, text: Text<M>, answer: impl FnOnce(Search) -> R) -> Option<R> {
        // SAFETY: the slice ends with this call.
        let text = unsafe { bytes(text) }?;
        let half = |index: u64| value(entries::<M, u32>(table).load(ADDRESS + index)).map(u64::from);
        // SAFETY: the table owns the library, and outlives the run.
        let library = unsafe { &*((half(0)? | half(1)? << 32) as *const Library) };
        let regex = library.regex.get_or_init(|| library.compile()).as_ref()?;
        Some(answer(Search { text, regex, groups: &library.groups }))
    }

    /// [`run`](Self::run), if the bytes from `from` are many and the library can skip through them, as a DFA cannot.
    #[inline(always)]
    pub fn run_if_skipping<M: Machine, R>(
        table: Table<M>,
        text: Text<M>,
        from: V<M, u64>,
        answer: impl FnOnce(Search) -> R,
    ) -> Option<R> {
        if !is_long(text.skip(from)) {
            return None;
        }
        Self::run(table, text, |search| search.regex.is_accelerated().then(|| answer(search)))?
    }

    pub fn matches<M: Machine>(self) -> V<M, bool> {
        V::lit(self.regex.is_match(self.text))
    }

    /// As [`Finder::find`](super::Finder::find).
    pub fn find<M: Machine>(self, from: V<M, u64>) -> Span<M> {
        let found = self.regex.search(&Input::new(self.text).range(known(from) as usize..));
        span([found.map(|found| found.start()), found.map(|found| found.end())])
    }

    /// As [`Groups::group`](super::Groups::group).
    pub fn group<M: Machine>(self, whole: Span<M>, index: V<M, u32>) -> Span<M> {
        let opening = 2 * self.groups[known(index) as usize] as usize;
        let mut slots: SmallVec<[_; 32]> = smallvec![None; opening + 2];
        let input = Input::new(self.text).range(known(whole.start) as usize..known(whole.end) as usize);
        self.regex.search_slots(&input.anchored(Anchored::Yes), &mut slots);
        span([opening, opening + 1].map(|slot| slots[slot].map(|place| place.get())))
    }
}

fn known<M: Machine, T: Scalar>(native: V<M, T>) -> T {
    value(native).expect("a search exists only on the CPU")
}

fn span<M: Machine>(places: [Option<usize>; 2]) -> Span<M> {
    let [start, end] = places.map(|place| V::lit(place.map_or(NOWHERE, |place| place as u64)));
    Span { start, end }
}
