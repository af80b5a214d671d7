//! Packs the fields of all keys, end to end, into as few words as their ranges allow.

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Device, Result};
use twinarrow_ir::{Machine, V};

use super::coding::Coding;
use super::fields::{Field, KeyLanes};
use super::gpu::{Sorted, Wanted, Words};
use super::keys::Order;
use super::parts::Part;
use super::range::Range;
use crate::program::{Builder, Lane, Vector};
use crate::{Projection, row};

/// A [`Part`] as lanes of a program.
#[derive(Clone, Copy)]
pub enum Slot {
    Word { word: Lane, bits: u32 },
    Text { text: [Lane; 2], input: usize, descending: bool },
}

impl Slot {
    /// Its `u64` lanes.
    pub fn lanes(&self) -> &[Lane] {
        match self {
            Self::Word { word, .. } => std::slice::from_ref(word),
            Self::Text { text, .. } => text,
        }
    }
}

/// At least one slot for some keys, given their lanes and the ranges of each one's fields.
pub fn pack(builder: &mut Builder, orders: &[Order], keys: &[KeyLanes], ranges: &[Vec<Range>]) -> Vec<Slot> {
    let mut packer = Packer { builder, slots: Vec::new(), open: None };
    for (input, &order) in orders.iter().enumerate() {
        packer.add_key(input, order, &keys[input], &ranges[input]);
    }
    if packer.slots.is_empty() && packer.open.is_none() {
        packer.open = Some((packer.builder.constant(0u64), 1));
    }
    packer.close_word();
    packer.slots
}

/// Computes the parts of some keys.
pub struct Packing {
    projection: Projection,
    slots: Vec<Slot>,
    /// The only slot, if a GPU can sort by it as it computes it.
    words: Option<Words>,
}

impl Packing {
    pub fn new(builder: Builder, slots: Vec<Slot>) -> Self {
        let outputs = slots.iter().flat_map(Slot::lanes).map(|&lane| Vector::plain(DataType::UInt64, lane, Lane::TRUE));
        Self { projection: Projection::new(builder, outputs.collect()), slots, words: None }
    }

    /// One that also offers [`sort_at_once`](Self::sort_at_once).
    pub fn for_gpu(builder: Builder, slots: Vec<Slot>) -> Self {
        let words = if let [Slot::Word { word, bits }] = slots[..] { Words::new(&builder, word, bits) } else { None };
        Self { words, ..Self::new(builder, slots) }
    }

    /// Sorts the rows without storing their parts first, if that can be done.
    pub fn sort_at_once(&self, inputs: &[Column], wanted: Wanted) -> Result<Option<Sorted>> {
        match (&self.words, inputs[0].device()) {
            (Some(words), Device::Gpu(gpu)) => words.sort(gpu, inputs, wanted),
            _ => Ok(None),
        }
    }

    pub fn is_one_word(&self) -> bool {
        matches!(self.slots[..], [Slot::Word { .. }])
    }

    /// A part for each slot.
    pub fn run(&self, inputs: &[Column], rows: usize) -> Result<Vec<Part>> {
        let outputs = self.projection.run(inputs, rows, inputs[0].device())?;
        let mut outputs = outputs.iter().map(|output| output.chunks()[0].values.clone());
        let mut next = || outputs.next().expect("every slot has its outputs");
        let part = |slot: &Slot| match *slot {
            Slot::Word { bits, .. } => Part::Word { words: next(), bits },
            Slot::Text { input, descending, .. } => {
                let mut heaps = Vec::new();
                inputs[input].for_each_buffer(&mut |buffer| heaps.push(buffer.clone()));
                Part::Text { addresses: next(), lengths: next(), descending, heaps }
            }
        };
        Ok(self.slots.iter().map(part).collect())
    }
}

struct Packer<'a> {
    builder: &'a mut Builder,
    slots: Vec<Slot>,
    /// The word being filled, and its bits so far.
    open: Option<(Lane, u32)>,
}

impl Packer<'_> {
    fn add_key(&mut self, input: usize, order: Order, key: &KeyLanes, ranges: &[Range]) {
        let long_text = key.text.filter(|_| key.is_long_text(ranges));
        // A long string's length decides nothing until its other bytes have.
        let used = ranges.len() - usize::from(long_text.is_some());
        let later = |(field, &range): (&Field, _)| (field.word, Coding::later(range, order));
        let mut fields: Vec<_> = key.fields.iter().zip(ranges).take(used).map(later).collect();
        match Coding::first(ranges[0], order, key) {
            Some(first) => fields[0].1 = first,
            None => {
                let absence = Coding::first(Range::CONSTANT, order, key).expect("three codes fit a word");
                fields.insert(0, (self.builder.constant(0u64), absence));
            }
        }
        for (word, coding) in fields.into_iter().filter(|(_, coding)| coding.bits() > 0) {
            let code = coding.encode(self.builder, word, key);
            self.add_bits(code, coding.bits());
        }
        if let Some(text) = long_text {
            self.close_word();
            self.slots.push(Slot::Text { text, input, descending: order.descending });
        }
    }

    fn add_bits(&mut self, code: Lane, bits: u32) {
        let Some((word, used)) = self.open else {
            self.open = Some((code, bits));
            return;
        };
        if used == 64 {
            self.close_word();
            self.add_bits(code, bits);
        } else if used + bits <= 64 {
            let shift = self.builder.literal(bits);
            self.open = Some((self.builder.map(row!(append), &[word, code, shift]), used + bits));
        } else {
            let excess = used + bits - 64;
            let shift = self.builder.literal(excess);
            let [high, low] = self.builder.apply(row!(split), &[code, shift]);
            self.add_bits(high, bits - excess);
            self.add_bits(low, excess);
        }
    }

    fn close_word(&mut self) {
        if let Some((word, bits)) = self.open.take() {
            self.slots.push(Slot::Word { word, bits });
        }
    }
}

#[inline(always)]
fn append<M: Machine>(word: V<M, u64>, code: V<M, u64>, bits: V<M, u32>) -> V<M, u64> {
    (word << bits) | code
}

#[inline(always)]
fn split<M: Machine>(code: V<M, u64>, low_bits: V<M, u32>) -> (V<M, u64>, V<M, u64>) {
    (code >> low_bits, code & !(V::lit(u64::MAX) << low_bits))
}
