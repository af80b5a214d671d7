//! Passes that run before a program and become further inputs of it.
//!
//! A stage neither checks nor filters, so whatever may fail is passed on as a lane.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_schema::DataType;
use twinarrow_column::{Column, Storage, value_type};
use twinarrow_device::{Device, Result};
use twinarrow_ir::{Machine, Ptr, Type, V};

use super::Projection;
use super::items::unsigned;
use crate::primitives::{is_below, successor};
use crate::program::{Builder, Form, Instruction, Lane, Part, Program, Replacements, Shape, Source, Step, Vector};
use crate::row;

pub(crate) struct Stage {
    projection: Projection,
    /// If set, it has a row for each value in this input's dictionary and one for null, in place of the program's rows.
    dictionary: Option<usize>,
}

impl Program {
    /// The inputs, and after them what the stages yield.
    #[inline]
    pub fn with_stages<'a>(&self, inputs: &'a [Column], rows: usize, device: Device) -> Result<Cow<'a, [Column]>> {
        let mut columns = Cow::Borrowed(inputs);
        for stage in &self.stages {
            let rows = stage.dictionary.map_or(rows, |input| inputs[input].children()[0].len() + 1);
            let outputs = stage.projection.run(&columns, rows, device)?;
            columns.to_mut().extend(outputs);
        }
        Ok(columns)
    }
}

impl Builder {
    /// Stores vectors that have no nulls, and whose types have one stored layout.
    fn stage(&mut self, outputs: Vec<Vector>, dictionary: Option<usize>) -> Vec<Source> {
        let builder = self.without_effects();
        let sources = outputs.iter().map(|vector| self.input(Shape::stored(&vector.data_type))).collect();
        self.stages.push(Arc::new(Stage { projection: Projection::new(builder, outputs), dictionary }));
        sources
    }

    /// Stores large lists, nested to any depth. Gives their innermost items, and the range of those in each row.
    fn stage_lists(&mut self, lists: Vector) -> (Source, [Lane; 2]) {
        let mut data_type = lists.data_type.clone();
        let (mut source, row) = (self.stage(vec![lists], None)[0], self.row());
        let mut range = [row, self.map(row!(successor), &[row])];
        while let DataType::LargeList(item) = data_type {
            let (offsets, len) = (self.address(source), self.length(source));
            range = range.map(|index| self.map(row!(offset_at), &[offsets, len, index]));
            (source, data_type) = (self.child(source, 0), item.data_type().clone());
        }
        (source, range)
    }

    /// The address and number of each row's items, for a row function to loop over. Bytes make a
    /// [`Text`](twinarrow_ir::Text). `lists` are large lists of integers, or of such lists, with no nulls.
    pub fn gather_items(&mut self, lists: Vector) -> [Lane; 2] {
        let (items, [start, end]) = self.stage_lists(lists);
        let width = self.shape(items).storage.width().expect("integers are whole bytes");
        let (address, width) = (self.address(items), self.constant(width as u64));
        self.apply(row!(span), &[address, width, start, end])
    }

    /// For large lists of large strings with no nulls: the address of each row's offsets, which have the given
    /// type, then its number of strings, then the address of the first. Strings that lie so already stay in place.
    pub fn gather_strings(&mut self, lists: Vector) -> (Type, [Lane; 3]) {
        let count = lists.form.lanes()[0];
        let (items, width, start) = self.consecutive_strings(lists.form).unwrap_or_else(|| {
            let (items, [start, _]) = self.stage_lists(lists);
            (items, Type::I64, start)
        });
        // Read as strings of their own, the offsets give their addresses.
        let parts = [Storage::Bytes(width.bytes() as u32), Storage::Offsets(width)];
        let [offsets, first] = parts.map(|storage| self.load(items, Part::Text(storage), Some(start))[0]);
        (width, [offsets, count, first])
    }

    /// If `vector` and `flags` are computed from one dictionary input alone, has them computed once for each of its
    /// values and looked up.
    pub fn once_per_value(&mut self, vector: &mut Vector, flags: &mut [Lane]) {
        if matches!(vector.form, Form::Plain(_) | Form::Wide(_) | Form::Quad(_) | Form::Text(_)) {
            (0..self.shapes().len()).any(|input| self.look_up(input, vector, flags).is_some());
        }
    }

    fn look_up(&mut self, input: usize, vector: &mut Vector, flags: &mut [Lane]) -> Option<()> {
        value_type(&self.shapes()[input].data_type)?;
        let codes = self.moved(Source::Input(input), None);
        let code = self.widen(codes.form.lanes()[0]).reinterpret(Type::U64);
        let values = self.child(Source::Input(input), 0);
        let (row, len) = (self.row(), self.length(values));

        let is_text = matches!(vector.form, Form::Text(_));
        let mut parts = Vec::from_iter(is_text.then_some(Vector {
            data_type: DataType::LargeBinary,
            form: vector.form,
            valid: Lane::TRUE,
        }));
        let mut own = if is_text { Default::default() } else { vector.form.lanes() };
        let mut lanes: Vec<&mut Lane> = own.iter_mut().chain([&mut vector.valid]).chain(flags).collect();
        lanes.retain(|lane| ![Lane::TRUE, Lane::FALSE, codes.valid].contains(lane));
        parts.extend(lanes.iter().map(|lane| unsigned(**lane)));
        let parts = Vector { data_type: DataType::Null, form: self.structure(parts), valid: Lane::TRUE };

        // With free lanes in place of the code, any step that still reads a row reads another input.
        let [free_code, free_valid] = [Type::U64, Type::Bool].map(|element| self.fresh(element));
        let mut freed = Replacements::from_iter([(code.id, free_code), (self.live().id, Lane::TRUE)]);
        freed.extend((codes.valid != Lane::TRUE).then_some((codes.valid.id, free_valid)));
        let parts = self.substitute(&parts, freed);
        let steps = self.behind(self.deep_lanes(&parts));
        let any = |test: &dyn Fn(&Step) -> bool| steps.iter().any(|Instruction { step, .. }| test(step));
        if any(&|step| matches!(step, Step::Row | Step::Load { index: None, .. }))
            || !any(&|step| step.operands().iter().any(|lane| lane.id == free_code.id))
            || !any(&|step| matches!(step, Step::Apply(..) | Step::Write { .. }))
        {
            return None;
        }
        let is_value = self.map(row!(is_below), &[row, len]);
        let parts = self.substitute(&parts, Replacements::from_iter([(free_code.id, row), (free_valid.id, is_value)]));
        let sources = self.stage(self.fields(parts.form).to_vec(), Some(input));

        let index = self.select(codes.valid, code, len);
        let mut found = sources.into_iter().map(|source| self.moved(source, Some(index)).form);
        let text = is_text.then(|| found.next()).flatten();
        lanes.into_iter().zip(found).for_each(|(lane, form)| *lane = form.lanes()[0].reinterpret(lane.element));
        let mut own = own.into_iter();
        vector.form = text.unwrap_or_else(|| vector.form.map(|_| own.next().expect("the form has these lanes")));
        Some(())
    }
}

#[inline(always)]
fn offset_at<M: Machine>(offsets: V<M, u64>, len: V<M, u64>, index: V<M, u64>) -> V<M, u64> {
    // SAFETY: there is an offset for each of `len` rows, and one more.
    unsafe { Ptr::new(offsets) }.load(index.min(len))
}

/// The address of item `start`, and how many there are before `end`.
#[inline(always)]
pub(super) fn span<M: Machine>(
    items: V<M, u64>,
    width: V<M, u64>,
    start: V<M, u64>,
    end: V<M, u64>,
) -> (V<M, u64>, V<M, u64>) {
    (items + start * width, end - start)
}
