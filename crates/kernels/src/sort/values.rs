//! Sorts a column's values. Numbers are rebuilt from their sorted codes, which saves a random read for each row.

use std::slice::from_ref;

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Device, Result};

use super::coding::Coding;
use super::fields::{Field, Invertible, KeyLanes};
use super::keys::Keys;
use super::presorted::{self, Direction};
use super::{SortKey, cpu, gpu, range, sort_parts};
use crate::Projection;
use crate::program::{Builder, Lane, Shape, Source, Vector};
use crate::selection::take;

/// The key's column in the order that [`sort_indices`](super::sort_indices) gives, bit for bit.
pub fn sort_values(key: &SortKey, device: Device) -> Result<Column> {
    let key = SortKey { column: key.column.to(device)?, ..key.clone() };
    let keys = Keys::new(from_ref(&key), device)?;
    let rows = match presorted::direction(&keys)? {
        Some(Direction::Forward) => return Ok(key.column),
        Some(direction) => direction.rows(keys.rows())?,
        None if key.column.children().is_empty()
            && let Some(sorted) = rebuilt(&keys)? =>
        {
            return Ok(sorted.with_label(key.column.label()));
        }
        None => sort_parts(&keys.parts()?, keys.rows(), device)?,
    };
    Ok(take(&[key.column], &rows)?.remove(0))
}

/// The only key's values in order, if there are many and a word for each holds all its bits.
fn rebuilt(keys: &Keys) -> Result<Option<Column>> {
    if !keys.are_worth_measuring() {
        return Ok(None);
    }
    let ((mut builder, lanes), order) = (keys.read(), keys.orders[0]);
    let (key, values) = (&lanes[0], builder.decoded(Source::Input(0), None));
    let Some((invertible, is_lossy)) = Invertible::of(&mut builder, values, order.floats) else { return Ok(None) };
    let mut measured = vec![key.clone()];
    if is_lossy != Lane::FALSE {
        let fields = vec![Field::new(builder.widen(is_lossy), 1)];
        measured.push(KeyLanes { fields, present: key.valid, ..key.clone() });
    }
    let ranges = range::measure(builder.clone(), &measured, &keys.inputs)?;
    let is_exact = ranges.get(1).is_none_or(|lossy| lossy[0].greatest == 0);
    let Some(coding) = Coding::first(ranges[0][0], order, key).filter(|coding| is_exact && coding.bits() > 0) else {
        return Ok(None);
    };

    let (len, device) = (keys.rows(), keys.device());
    let code = coding.encode(&mut builder, key.fields[0].word, key);
    let sorted = match device {
        Device::Cpu => {
            let codes = Projection::new(builder, vec![Vector::plain(DataType::UInt64, code, Lane::TRUE)]);
            let codes = codes.run(&keys.inputs, len, device)?.remove(0);
            // SAFETY: the projection has just made the buffer.
            cpu::sort_words(unsafe { cpu::words_of(&codes.chunks()[0].values) }, coding.bits())?
        }
        Device::Gpu(gpu) => gpu::sort_words(gpu, builder, code, coding.bits(), &keys.inputs)?,
    };

    let sorted = Column::from_buffer(DataType::UInt64, len, sorted)?;
    let mut builder = Builder::new([Shape::from(&sorted)]);
    let code = builder.moved(Source::Input(0), None).form.lanes()[0];
    let [word, is_nan, valid] = coding.decode(&mut builder, code);
    let values = invertible.rebuild(&mut builder, word, is_nan, valid);
    Ok(Projection::new(builder, vec![values]).run(&[sorted], len, device)?.pop())
}
