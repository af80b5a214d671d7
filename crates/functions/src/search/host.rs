//! Hands a row on the CPU to `memchr` or `regex-automata`, where they give the same answer sooner.
//!
//! Each function here yields nothing on any other machine.

use std::collections::BTreeSet;
use std::ptr::NonNull;
use std::sync::{Arc, OnceLock};

use arrow_buffer::ArrowNativeType;
use arrow_buffer::alloc::Allocation;
use arrow_schema::DataType;
use memchr::memmem;
use regex_automata::util::prefilter::Prefilter;
use regex_automata::{Anchored, Input, MatchKind, meta};
use regex_syntax::hir::Hir;
use regex_syntax::hir::literal::Extractor;
use smallvec::{SmallVec, smallvec};
use twinarrow_column::Column;
use twinarrow_device::Result;
use twinarrow_ir::{Machine, Scalar, Text, V};

use super::{NOWHERE, PREAMBLE, Span, Table, barriers, entries};

/// Up to this many bytes, a search is over before a library has set up.
const SHORT: u64 = 64;

/// Whether the text is worth a library's time.
#[inline(always)]
pub(super) fn is_long<M: Machine>(text: Text<M>) -> bool {
    text.len().known().is_some_and(|len| len > SHORT)
}

/// The column of a table that holds the address of `owned`, and so keeps it alive.
fn owning<T: ArrowNativeType>(entries: Vec<T>, owned: Arc<dyn Allocation>) -> Result<Column> {
    let (start, len) = (NonNull::from(&entries[..]).cast(), size_of_val(&entries[..]));
    let owner = Arc::new((arrow_buffer::Buffer::from_vec(entries), owned));
    // SAFETY: the entries stay where they are for as long as their owner lives.
    let bytes = unsafe { arrow_buffer::Buffer::from_custom_allocation(start, len, owner) };
    Column::from_buffer(DataType::UInt8, len, bytes.into())
}

/// The word of a [`text_table`] that holds the address of `memchr`'s searcher.
pub(super) const SEARCHER: u64 = barriers::LEN / 8;

/// The column of a table for plain text: the barriers of `needle`, its [`SEARCHER`], and then `words`.
pub(super) fn text_table(needle: &[u8], words: impl Iterator<Item = u64>) -> Result<Column> {
    let finder = Arc::new(memmem::Finder::new(needle).into_owned());
    let barriers = barriers::of(&Hir::literal(needle));
    let barriers = barriers.as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes));
    owning(barriers.chain([Arc::as_ptr(&finder) as u64]).chain(words).collect(), finder)
}

/// Where the needle of a [`text_table`] first occurs.
#[inline(always)]
pub(super) fn find_text<M: Machine>(table: Table<M>, text: Text<M>) -> Option<u64> {
    // SAFETY: the table owns the searcher, and outlives the run.
    let finder = unsafe { &*(entries::<M, u64>(table).load(SEARCHER).known()? as *const memmem::Finder) };
    text.with_bytes(|text| finder.find(text))?.map(|place| place as u64)
}

/// How often a byte occurs in a text that [is long](is_long).
#[inline(always)]
pub(super) fn count_byte<M: Machine>(text: Text<M>, byte: V<M, u8>) -> Option<V<M, u64>> {
    let byte = byte.known().filter(|_| is_long(text))?;
    text.with_bytes(|bytes| V::lit(memchr::memchr_iter(byte, bytes).count() as u64))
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
    words.iter_mut().zip(barriers::of(hir).as_chunks().0).for_each(|(word, &bytes)| *word = u32::from_le_bytes(bytes));
    owning(words, library)
}

impl Library {
    fn compile(&self) -> Option<meta::Regex> {
        let build = |config: meta::Config| {
            meta::Builder::new().configure(config.utf8_empty(false)).build_from_hir(&self.hir).ok()
        };
        // Left to itself the library may work back from an inner literal, which is trusted only for a verdict.
        let automatic = self.groups.is_empty().then(|| build(meta::Config::new())).flatten();
        automatic
            .filter(meta::Regex::is_accelerated)
            .or_else(|| build(meta::Config::new().auto_prefilter(false).prefilter(self.prefilter())))
    }

    /// Skips to the prefixes of matches or, where they are too many to find quickly, to their first bytes.
    fn prefilter(&self) -> Option<Prefilter> {
        let first_bytes = || {
            let prefixes = Extractor::new().extract(&self.hir);
            let firsts = prefixes.literals()?.iter().map(|prefix| prefix.as_bytes().get(..1));
            let firsts = Vec::from_iter(firsts.collect::<Option<BTreeSet<_>>>()?);
            Prefilter::new(MatchKind::LeftmostFirst, &firsts)
        };
        Prefilter::from_hir_prefix(MatchKind::LeftmostFirst, &self.hir).filter(Prefilter::is_fast).or_else(first_bytes)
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
        let half = |index: u64| entries::<M, u32>(table).load(ADDRESS + index).known().map(u64::from);
        // SAFETY: the table owns the library, and outlives the run.
        let library = unsafe { &*((half(0)? | half(1)? << 32) as *const Library) };
        let regex = library.regex.get_or_init(|| library.compile()).as_ref()?;
        text.with_bytes(|text| answer(Search { text, regex, groups: &library.groups }))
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
    native.known().expect("a search exists only on the CPU")
}

fn span<M: Machine>(places: [Option<usize>; 2]) -> Span<M> {
    let [start, end] = places.map(|place| V::lit(place.map_or(NOWHERE, |place| place as u64)));
    Span { start, end }
}
