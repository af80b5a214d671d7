//! Packs the fields of all keys, end to end, into as few words as their ranges allow.

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Device, Result};
use twinarrow_ir::{Machine, V};

use super::SortKey;
use super::fields::{HEAD_BYTES, KeyLanes};
use super::parts::Part;
use super::range::Range;
use crate::program::{Builder, Lane, Vector};
use crate::{Projection, row};

/// A [`Part`] before it is computed.
enum Slot {
    Word { bits: u32 },
    Text { input: usize, descending: bool },
}

/// Computes the parts of some keys.
pub struct Packing {
    projection: Projection,
    slots: Vec<Slot>,
}

impl Packing {
    /// For `keys`, given their lanes in `builder` and the ranges of each one's fields.
    pub fn new(builder: Builder, keys: &[SortKey], lanes: &[KeyLanes], ranges: &[Vec<Range>]) -> Self {
        let mut packer = Packer { builder, outputs: Vec::new(), slots: Vec::new(), open: None };
        for (input, key) in keys.iter().enumerate() {
            packer.add_key(input, key, &lanes[input], &ranges[input]);
        }
        if packer.slots.is_empty() && packer.open.is_none() {
            packer.open = Some((packer.builder.constant(0u64), 1));
        }
        packer.close_word();
        let outputs = packer.outputs.iter().map(|&lane| Vector::plain(DataType::UInt64, lane, Lane::TRUE));
        Self { projection: Projection::new(packer.builder, outputs.collect()), slots: packer.slots }
    }

    /// The parts, of which there is at least one.
    pub fn run(&self, inputs: &[Column], device: Device) -> Result<Vec<Part>> {
        let outputs = self.projection.run(inputs, inputs[0].len(), device)?;
        let mut outputs = outputs.iter().map(|output| output.chunks()[0].values.clone());
        let mut next = || outputs.next().expect("every slot has its outputs");
        let part = |slot: &Slot| match *slot {
            Slot::Word { bits } => Part::Word { words: next(), bits },
            Slot::Text { input, descending } => {
                let mut heaps = Vec::new();
                inputs[input].for_each_buffer(&mut |buffer| heaps.push(buffer.clone()));
                Part::Text { addresses: next(), lengths: next(), descending, heaps }
            }
        };
        Ok(self.slots.iter().map(part).collect())
    }
}

struct Packer {
    builder: Builder,
    outputs: Vec<Lane>,
    slots: Vec<Slot>,
    /// The word being filled, and its bits so far.
    open: Option<(Lane, u32)>,
}

impl Packer {
    fn add_key(&mut self, input: usize, key: &SortKey, lanes: &KeyLanes, ranges: &[Range]) {
        let long_text = lanes.text.filter(|_| ranges[ranges.len() - 1].greatest > HEAD_BYTES);
        // A long string's length decides nothing until its other bytes have.
        let used = ranges.len() - usize::from(long_text.is_some());
        let mut fields: Vec<_> = lanes.fields.iter().map(|field| field.word).zip(ranges.to_vec()).take(used).collect();
        // Null and NaN take codes just outside the first field's, so they cost no pass of their own.
        let mut extra_codes = u64::from(lanes.valid != Lane::TRUE) + u64::from(lanes.is_float);
        if fields[0].1.steps().checked_add(extra_codes).is_none() {
            fields.insert(0, (self.builder.constant(0u64), Range::CONSTANT));
        }
        for (word, range) in fields {
            let last = range.steps() + extra_codes;
            let [first_value, null, nan] = match extra_codes {
                0 => [0; 3],
                _ if key.nulls_first => [extra_codes, 0, extra_codes - 1],
                _ => [0, last, range.steps() + 1],
            };
            if last > 0 {
                let (flip, origin) = if key.descending { (u64::MAX, !range.greatest) } else { (0, range.least) };
                let [flip, origin, first_value, null, nan] =
                    [flip, origin, first_value, null, nan].map(|word| self.builder.literal(word));
                let shift = self.builder.literal(range.shift);
                let code = self.builder.map(row!(encode), &[word, flip, origin, shift, first_value]);
                let absent = if lanes.is_float { self.builder.select(lanes.valid, nan, null) } else { null };
                let code = self.builder.select(lanes.present, code, absent);
                self.add_bits(code, last.ilog2() + 1);
            }
            extra_codes = 0;
        }
        if let Some(text) = long_text {
            self.close_word();
            self.outputs.extend(text);
            self.slots.push(Slot::Text { input, descending: key.descending });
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
            self.outputs.push(word);
            self.slots.push(Slot::Word { bits });
        }
    }
}

#[inline(always)]
fn encode<M: Machine>(
    word: V<M, u64>,
    (flip, origin): (V<M, u64>, V<M, u64>),
    shift: V<M, u32>,
    first_value: V<M, u64>,
) -> V<M, u64> {
    (((word ^ flip) - origin) >> shift) + first_value
}

#[inline(always)]
fn append<M: Machine>(word: V<M, u64>, code: V<M, u64>, bits: V<M, u32>) -> V<M, u64> {
    (word << bits) | code
}

#[inline(always)]
fn split<M: Machine>(code: V<M, u64>, low_bits: V<M, u32>) -> (V<M, u64>, V<M, u64>) {
    (code >> low_bits, code & !(V::lit(u64::MAX) << low_bits))
}
