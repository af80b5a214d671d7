//! Stores the items of lists, in a pass after the one that stored their lengths.
//!
//! The first pass also *captures* the lanes that items share with their row, and the second reads them back.

use arrow_schema::DataType;
use foldhash::HashSet;
use twinarrow_column::{Column, Storage};
use twinarrow_device::{Buffer, Device, Result};
use twinarrow_ir::{Int, Machine, Type, V, with_width};

use super::Projection;
use super::cutter::Cutter;
use super::nested::Parts;
use super::stage::span;
use crate::primitives::{difference, successor};
use crate::program::{Builder, Form, Instruction, Lane, Part, Replacements, RowFunction, Shape, Source, Step, Vector};
use crate::{lists, row, strings};

/// Its inputs are the first pass's, then the lists' offsets, a buffer of its own, and the captured columns.
pub(super) struct ItemPass {
    projection: Projection,
    captured: usize,
    /// If set, the pass has a row for each list and fills its buffer with strings of this type. If not, it has a row
    /// for each item and reads the item's list from the buffer. The CPU has a way of its own to cut pieces.
    pieces: Option<(DataType, Cutter)>,
}

impl ItemPass {
    /// Adds the lengths and the captured lanes to the first pass's `flat` outputs.
    pub fn new(first: &mut Builder, list: &Vector, flat: &mut Vec<Vector>) -> Self {
        let (items, count) = (first.items(list.form).clone(), list.form.lanes()[0]);
        let len = match list.data_type {
            DataType::FixedSizeList(_, size) => first.constant(size as u64),
            _ => first.or_zero(list.valid, count),
        };
        let (captures, reloads) = captures(first, &items.item);
        flat.push(unsigned(len));
        flat.extend(captures.iter().cloned());

        let mut builder = first.without_effects();
        let [offsets, own] = [(); 2].map(|()| builder.input(Shape::stored(&DataType::UInt64)));
        let row = builder.row();
        let parent = if items.are_pieces { row } else { builder.moved(own, None).form.lanes()[0] };
        let start = builder.moved(offsets, Some(parent)).form.lanes()[0];
        let mut replacements = Replacements::default();
        for captured in &captures {
            let source = builder.input(Shape::stored(&captured.data_type));
            let stored = builder.moved(source, Some(parent)).form.lanes();
            replacements.extend(captured.form.lanes().iter().map(|lane| lane.id).zip(stored));
        }
        for Instruction { step, results } in reloads {
            let Step::Load { source, part, .. } = step else { unreachable!("only loads are listed") };
            let reloaded = builder.load(source, part, Some(replacements[&row.id]));
            replacements.extend(results.iter().map(|lane| lane.id).zip(reloaded));
        }
        let position = builder.map(row!(difference), &[row, start]);
        replacements.insert(items.position.id, position);
        let mut output = builder.substitute(&items.item, replacements);
        let pieces = items.are_pieces.then(|| {
            let Some(Step::Apply(function, arguments)) = builder.definition(output.form.lanes()[0]).cloned() else {
                unreachable!("a piece comes from a row function")
            };
            let arguments = &arguments[..arguments.len() - 3];
            output = store_pieces(&mut builder, function, arguments, [offsets, own], start);
            (items.item.data_type, Cutter::new(builder.clone(), function, arguments))
        });
        Self { projection: Projection::new(builder, vec![output]), captured: captures.len(), pieces }
    }

    /// The lists' `i64` offsets and their items.
    pub fn run(&self, parts: &mut Parts) -> Result<(Buffer, Column)> {
        let Parts { len, device, .. } = *parts;
        let (offsets, total) = lists::offsets(&parts.next().chunks()[0].values, len)?;
        let own = match self.pieces {
            Some(_) => device.allocate(if device == Device::Cpu { 0 } else { 16 * total })?,
            None => lists::parents(&offsets, total)?,
        };
        let mut inputs = parts.inputs.to_vec();
        for words in [&offsets, &own] {
            inputs.push(Column::from_buffer(DataType::UInt64, words.len() / 8, words.clone())?);
        }
        inputs.extend((0..self.captured).map(|_| parts.next()));
        let Some((data_type, cutter)) = &self.pieces else {
            return Ok((offsets, self.projection.run(&inputs, total, device)?.remove(0)));
        };
        let large = strings::is_large(data_type);
        let (storage, chunk) = if device == Device::Cpu {
            cutter.run(&inputs, offsets.host().typed_data(), large)?
        } else {
            self.projection.run(&inputs, len, device)?;
            strings::pack(&own, total, large, &self.projection.reachable(&inputs, device)?)?
        };
        Ok((offsets, Column::new(data_type.clone(), storage, [chunk], None)))
    }
}

/// Calls a function that cuts so that it stores all its row's pieces. The result only keeps the call alive.
fn store_pieces(
    builder: &mut Builder,
    function: RowFunction,
    arguments: &[Lane],
    [offsets, pairs]: [Source; 2],
    start: Lane,
) -> Vector {
    let (row, pairs) = (builder.row(), builder.address(pairs));
    let next = builder.map(row!(successor), &[row]);
    let end = builder.moved(offsets, Some(next)).form.lanes()[0];
    let [wanted, width] = [u64::MAX, 16].map(|word| builder.constant(word));
    let [out, total] = builder.apply(row!(span), &[pairs, width, start, end]);
    unsigned(builder.apply::<3>(function, &[arguments, &[wanted, out, total]].concat())[0])
}

/// What a lane's value depends on.
#[derive(Clone, Copy, Default)]
struct Reliance {
    position: bool,
    row: bool,
    /// It may be an address, which the pass that uses it must find for itself: written strings do not outlast their
    /// pass, and a kernel may touch only the columns that it names.
    memory: bool,
}

/// What the first pass stores for `item`, and the row-by-row loads that the second must repeat.
fn captures(builder: &mut Builder, item: &Vector) -> (Vec<Vector>, Vec<Instruction>) {
    let lanes = builder.deep_lanes(item);
    let instructions = builder.behind(lanes.iter().copied());
    let mut known = foldhash::HashMap::<u32, Reliance>::default();
    for Instruction { step, results } in &instructions {
        let mut reliance = Reliance {
            position: false,
            row: matches!(step, Step::Row | Step::Load { index: None, .. } | Step::Write { .. }),
            memory: match step {
                Step::Load { part: Part::Text(storage), .. } => !storage.is_list(),
                Step::Load { part, .. } => *part == Part::Stored(Storage::Views),
                _ => matches!(step, Step::Address(_) | Step::Write { .. }),
            },
        };
        for operand in step.operands() {
            let Reliance { position, row, memory } =
                known.get(&operand.id).copied().unwrap_or(Reliance { position: true, ..Reliance::default() });
            reliance.position |= position;
            reliance.row |= row;
            reliance.memory |= memory;
        }
        let is_word = |lane: &Lane| lane.element.bytes() == 8;
        known.extend(
            results.iter().map(|lane| (lane.id, Reliance { memory: reliance.memory && is_word(lane), ..reliance })),
        );
    }

    let mut wanted: HashSet<u32> = lanes.iter().map(|lane| lane.id).collect();
    let (mut captures, mut reloads) = (Vec::new(), Vec::new());
    for instruction @ Instruction { step, results } in instructions.iter().rev() {
        let used: Vec<Lane> = results.iter().copied().filter(|lane| wanted.contains(&lane.id)).collect();
        let Some(Reliance { position, row, .. }) = used.first().map(|lane| known[&lane.id]) else { continue };
        if !position && matches!(step, Step::Write { .. }) {
            let form = Form::Text([results[0], results[1]]);
            captures.push(Vector { data_type: DataType::LargeBinary, form, valid: Lane::TRUE });
        } else if row && !position && !used.iter().any(|lane| known[&lane.id].memory) {
            captures.extend(used.into_iter().map(unsigned));
        } else if matches!(step, Step::Load { index: None, .. }) {
            reloads.push(instruction.clone());
        } else {
            wanted.extend(step.operands().iter().map(|lane| lane.id));
        }
    }
    if !reloads.is_empty() {
        captures.push(unsigned(builder.row()));
    }
    (captures, reloads)
}

/// A lane's bits as a vector.
pub(crate) fn unsigned(lane: Lane) -> Vector {
    let data_type = match (lane.element, lane.element.bytes()) {
        (Type::Bool, _) => return Vector::plain(DataType::Boolean, lane, Lane::TRUE),
        (_, 1) => DataType::UInt8,
        (_, 2) => DataType::UInt16,
        (_, 4) => DataType::UInt32,
        _ => DataType::UInt64,
    };
    Vector::plain(data_type, lane.reinterpret(lane.element.unsigned()), Lane::TRUE)
}

/// The low bits of a `u64`, as unsigned integers as wide as `element`.
pub(crate) fn narrow(builder: &mut Builder, word: Lane, element: Type) -> Vector {
    match element.bytes() {
        8 => unsigned(word),
        _ => unsigned(builder.map(with_width!(element, T => row!(narrowed::<T>)), &[word])),
    }
}

#[inline(always)]
fn narrowed<M: Machine, T: Int>(word: V<M, u64>) -> V<M, T> {
    word.cast()
}
