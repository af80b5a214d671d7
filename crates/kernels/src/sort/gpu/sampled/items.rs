//! What a sample sort moves, and where it reads that from.

use twinarrow_device::{Arguments, Binder, Buffer, Launch, Result};
use twinarrow_ir::gpu::{self, Global, Shared, Val};
use twinarrow_ir::{SUBGROUP, V};

use super::Sort;
use crate::gpu::{Inputs, Rows, TracedInputs};
use crate::order::bisect;
use crate::program::Lane;
use crate::sort::select::sampled_row;

#[derive(Clone, Copy)]
pub struct Item {
    pub word: Val<u64>,
    /// Tells equal words apart. It is the row number if there are any. If not, equal words may take any order, and each
    /// step makes up tags of its own.
    pub tag: Val<u32>,
}

impl Item {
    pub fn precedes(self, other: Self) -> Val<bool> {
        self.word.lt(other.word) | (self.word.eq(other.word) & self.tag.lt(other.tag))
    }
}

/// `u64` words in device memory, and their `u32` rows or tags.
pub struct Items {
    pub words: Buffer,
    pub rows: Option<Buffer>,
}

#[derive(Clone, Copy)]
pub struct TracedItems {
    pub words: Global<u64>,
    pub rows: Option<Global<u32>>,
}

impl Items {
    pub fn skip(&self, count: usize) -> Self {
        let skip = |buffer: &Buffer, width: usize| buffer.slice(width * count, buffer.len() - width * count);
        Self { words: skip(&self.words, 8), rows: self.rows.as_ref().map(|rows| skip(rows, 4)) }
    }
}

impl Arguments for Items {
    type Traced = TracedItems;

    fn bind(&self, binder: &mut Binder) {
        (&self.words, self.rows.as_ref()).bind(binder);
    }

    fn trace(&self) -> TracedItems {
        let (words, rows) = (self.words.typed(), self.rows.as_ref().map(Buffer::typed)).trace();
        TracedItems { words, rows }
    }
}

impl TracedItems {
    pub fn skip(self, count: Val<u64>) -> Self {
        Self { words: self.words.skip(count), rows: self.rows.map(|rows| rows.skip(count)) }
    }

    /// Without rows, an item's tag is its index.
    pub fn load(self, index: Val<u32>) -> Item {
        self.load_if(V::lit(true), index)
    }

    /// [`load`](Self::load), or junk if it is not `wanted`.
    pub fn load_if(self, wanted: Val<bool>, index: Val<u32>) -> Item {
        let word = wanted.choose(|| self.words.load(index.cast::<u64>()), || V::lit(0));
        let tag = self.rows.map_or(index, |rows| wanted.choose(|| rows.load(index.cast::<u64>()), || V::lit(0)));
        Item { word, tag }
    }

    pub fn store(self, index: Val<u64>, item: Item) {
        self.words.store(index, item.word);
        self.rows.into_iter().for_each(|rows| rows.store(index, item.tag));
    }
}

/// Items in shared memory.
#[derive(Clone, Copy)]
pub struct Staged {
    words: Shared<u64>,
    tags: Option<Shared<u32>>,
}

impl Staged {
    /// Unless it `keeps_tags`, an item's tag becomes its place.
    pub fn new(len: u32, keeps_tags: bool) -> Self {
        Self { words: Shared::new(len), tags: keeps_tags.then(|| Shared::new(len)) }
    }

    pub fn load(self, place: Val<u32>) -> Item {
        Item { word: self.words.at(place).load(), tag: self.tags.map_or(place, |tags| tags.at(place).load()) }
    }

    pub fn store(self, place: Val<u32>, item: Item) {
        self.words.at(place).store(item.word);
        self.tags.into_iter().for_each(|tags| tags.at(place).store(item.tag));
    }

    /// How many of its first `len` items, which are in order, do not come after `item`.
    pub fn search(self, len: Val<u32>, item: Item) -> Val<u32> {
        bisect(V::lit(0), len, |place| !item.precedes(self.load(place)))
    }
}

pub enum Source<'a> {
    /// A lane of a program, with the rows as they come.
    Computed(Box<Inputs<'a>>, Lane),
    Stored(Items),
}

pub enum Reader {
    Computed(TracedInputs, Lane),
    Stored(TracedItems),
}

impl Arguments for Source<'_> {
    type Traced = Reader;

    fn bind(&self, binder: &mut Binder) {
        binder.shape(if let Self::Computed(_, lane) = self { Some(lane) } else { None });
        match self {
            Self::Computed(inputs, _) => inputs.bind(binder),
            Self::Stored(items) => items.bind(binder),
        }
    }

    fn trace(&self) -> Reader {
        match self {
            Self::Computed(inputs, lane) => Reader::Computed(inputs.trace(), *lane),
            Self::Stored(items) => Reader::Stored(items.trace()),
        }
    }
}

impl Reader {
    /// The items at `rows`, which are junk where those are not present.
    pub fn read(&self, rows: &Rows) -> Vec<Item> {
        match self {
            Self::Computed(inputs, lane) => {
                let rows = inputs.evaluate(rows, [*lane]);
                rows.iter().map(|row| Item { word: row.get(*lane), tag: row.number.cast() }).collect()
            }
            Self::Stored(items) => {
                let own = items.skip(rows.first);
                let read = |(step, &is_present): (usize, _)| {
                    let item = own.load_if(is_present, V::lit(step as u32 * SUBGROUP));
                    if own.rows.is_some() { item } else { Item { tag: rows.number(step).cast(), ..item } }
                };
                rows.present.iter().enumerate().map(read).collect()
            }
        }
    }
}

impl Sort {
    /// `count` of the source's `len` items, from all over it.
    pub(super) fn sample(&self, source: &Source, len: usize, count: usize) -> Result<Items> {
        let (sample, launch) = (self.allocate_items(count)?, Launch::per_thread("sample_words", count as u64));
        self.gpu.launch(
            launch,
            &(),
            (source, len as u64, count as u64, &sample),
            |(), (source, len, count, sample)| {
                gpu::for_each_thread(count, |index| {
                    sample.store(index, source.read(&Rows::at(sampled_row(index, count, len), len))[0]);
                });
            },
        )?;
        Ok(sample)
    }
}
