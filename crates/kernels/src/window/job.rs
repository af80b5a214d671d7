//! Lays a column out for passes, and makes a column of what they store.

use std::slice::from_ref;

use arrow_schema::DataType;
use twinarrow_column::{Bitmap, Chunk, Column, Storage};
use twinarrow_device::{Buffer, Error, Result};
use twinarrow_ir::Type;

use super::decimals::{narrowed, numbered};
use super::frame::{Arguments, Layout};
use super::walk::Job;
use crate::groups::Groups;
use crate::program::read::Addresses;
use crate::selection::rechunk;
use crate::{Check, Lane, Projection, Source, Vector};

/// Which results are null.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Nulls {
    /// None are.
    Never,
    /// Those of the rows that are.
    Own,
    /// Those that take in a null.
    Contagious,
    /// Those that take in too few values.
    Scarce,
}

/// The type that stores a number or a time.
pub fn element(data_type: &DataType) -> Type {
    match Storage::of(data_type) {
        Ok(Storage::Fixed(element)) => element,
        _ => unreachable!("a {data_type} is not one number"),
    }
}

/// A column whose rows are null where those of `column` are, and that takes two bits a row.
pub fn presence(column: &Column) -> Result<Column> {
    let mut columns = Projection::apply(&(), from_ref(column), column.len(), |(), builder| {
        let stored = builder.moved(Source::Input(0), None);
        vec![Vector::plain(DataType::Boolean, Lane::FALSE, builder.decode(stored).valid)]
    })?;
    Ok(columns.remove(0))
}

/// The buffers that a job's last pass fills.
pub struct Results {
    data_type: DataType,
    values: Buffer,
    bits: Option<Buffer>,
    /// With the function's name.
    failures: Option<(Buffer, &'static str)>,
}

impl Job {
    /// A job over the rows of `groups`, one group after another, that reads no values.
    pub fn over(groups: &Groups) -> Result<Self> {
        let with =
            Arguments { len: groups.rows() as u64, segments: groups.len() as u64, unit: 1, ..Arguments::default() };
        let mut job = Self { device: groups.device(), layout: Layout::default(), with, buffers: Vec::new() };
        if groups.len() > 1 {
            let segments = groups.segments()?;
            (job.layout.segmented, job.with.offsets) = (true, job.lend_column(&segments.offsets).values);
            if let Some(order) = &segments.order {
                (job.layout.scattered, job.with.order) = (true, job.lend_column(order).values);
            }
        }
        Ok(job)
    }

    /// [`over`](Self::over), reading a column's validity and, if it stores numbers, its values.
    pub fn reading(column: &Column, groups: &Groups) -> Result<Self> {
        let mut job = Self::over(groups)?;
        let mut column = column.clone();
        if matches!(column.storage(), Storage::Wide | Storage::Quad) {
            column = match narrowed(&column)? {
                Some(digits) => digits,
                None => {
                    job.with.digits = job.lend_column(&rechunk(&column)?).values;
                    numbered(&column)?
                }
            };
        }
        let column = if job.layout.scattered { groups.segments()?.arrange(&column)? } else { rechunk(&column)? };
        let Addresses { values, validity, first_validity_bit, .. } = job.lend_column(&column);
        job.with = Arguments { values, validity, first_validity_bit, ..job.with };
        job.layout.input = if let Storage::Fixed(element) = column.storage() { Some(element) } else { None };
        job.layout.nullable = column.is_nullable();
        Ok(job)
    }

    pub fn lend_column(&mut self, column: &Column) -> Addresses<u64> {
        column.for_each_buffer(&mut |buffer| self.buffers.push(buffer.clone()));
        Addresses::of(&column.chunks()[0], column.storage())
    }

    /// The rule itself, or the simplest that comes to the same for this input.
    pub fn simplest(&self, nulls: Nulls) -> Nulls {
        if self.layout.nullable || nulls == Nulls::Scarce { nulls } else { Nulls::Never }
    }

    /// Makes room for a result for each row. A row that fails is an error in the function that `checked` names.
    pub fn expect(&mut self, data_type: &DataType, nulls: Nulls, checked: Option<&'static str>) -> Result<Results> {
        let (device, output, bitmap_len) = (self.device, element(data_type), 8 * self.blocks() as usize);
        let values = device.allocate(self.with.len as usize * output.bytes())?;
        let bits = match nulls {
            Nulls::Never => None,
            _ if self.layout.scattered => Some(device.allocate_zeroed(bitmap_len)?),
            _ => Some(device.allocate(bitmap_len)?),
        };
        let failures = checked.map(|_| device.allocate_zeroed(bitmap_len)).transpose()?;
        self.layout =
            Layout { output: Some(output), yields_nulls: bits.is_some(), checked: checked.is_some(), ..self.layout };
        self.with.results = self.lend(&values);
        self.with.result_bits = bits.as_ref().map_or(0, |bits| self.lend(bits));
        self.with.failures = failures.as_ref().map_or(0, |failures| self.lend(failures));
        Ok(Results { data_type: data_type.clone(), values, bits, failures: failures.zip(checked) })
    }

    /// The results as a column. A GPU raises a failure at its next wait.
    pub fn finish(&self, Results { data_type, values, mut bits, failures }: Results) -> Result<Column> {
        let len = self.with.len as usize;
        let booleans = |bits| Column::from_buffer(DataType::Boolean, len, bits);
        if let Some((failures, function)) = failures {
            Projection::apply(&function, &[booleans(failures)?], len, |function, builder| {
                let failed = builder.moved(Source::Input(0), None).form.lanes()[0];
                builder.check(failed, Check::new(Error::Invalid, format!("overflow in '{function}'")));
                Vec::new()
            })?;
        }
        if let Some(nulls) = bits.take_if(|_| self.layout.scattered) {
            let valid = Projection::apply(&(), &[booleans(nulls)?], len, |(), builder| {
                let null = builder.moved(Source::Input(0), None).form.lanes()[0];
                vec![Vector::plain(DataType::Boolean, builder.not(null), Lane::TRUE)]
            })?;
            bits = Some(valid[0].chunks()[0].values.clone());
        }
        let (storage, validity) = (Storage::Fixed(element(&data_type)), bits.map(Bitmap::from));
        Ok(Column::new(data_type, storage, [Chunk { validity, ..Chunk::new(len, values) }], None))
    }
}
