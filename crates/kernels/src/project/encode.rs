//! Turns a column into a dictionary of its distinct values, in order of first appearance.

use std::slice::from_ref;

use arrow_schema::DataType;
use twinarrow_column::{Column, Storage};
use twinarrow_device::{Error, Result};
use twinarrow_ir::{Int, Machine, Ptr, Text, Type, V, with_int, with_width};

use super::Projection;
use super::items::unsigned;
use crate::order::partition_point;
use crate::program::{Builder, Form, Lane, Shape, Source, Vector};
use crate::{Aggregation, Key, SortKey, row, sort_indices};

/// `values` as `data_type`, a dictionary of their type. Each row searches the sorted distinct values for its own.
pub(crate) fn encode(values: &Column, data_type: &DataType) -> Result<Column> {
    let (device, Storage::Fixed(code_type)) = (values.device(), Storage::of(data_type)?) else {
        unreachable!("codes are integers")
    };
    let over = |inputs: &[Column]| Builder::new(inputs.iter().map(Shape::from));
    let store = |builder, output, inputs: &[Column]| -> Result<Column> {
        Ok(Projection::new(builder, vec![output]).run(inputs, inputs[0].len(), device)?.remove(0))
    };

    let mut builder = over(from_ref(values));
    let (value, key) = identity(&mut builder)?;
    builder.filter(value.valid);
    let mut keys = vec![key];
    // A float is kept beside its bits, which decide.
    keys.extend(matches!(value.form, Form::Plain(_)).then(|| Vector { valid: Lane::TRUE, ..value.clone() }));
    let keys = keys.into_iter().map(|key| Key { decoded: key.clone(), moved: key }).collect();
    let distinct = Aggregation::new(builder, keys, Vec::new(), device)?.run(from_ref(values), values.len())?;
    let (keys, dictionary) = (&distinct[0], &distinct[distinct.len() - 1]);
    if keys.len() as u128 > with_int!(code_type, T => T::MAX as u128) + 1 {
        return Err(Error::Invalid(format!("{} distinct values are too many for {data_type}", keys.len())));
    }
    let order = sort_indices(&[SortKey::ascending(keys.clone())], device)?;

    let inputs = [order.clone(), keys.clone()];
    let mut builder = over(&inputs);
    let place = builder.moved(Source::Input(0), None).form.lanes()[0];
    let mut sorted = builder.decoded(Source::Input(1), Some(place));
    if let Form::Text(_) = sorted.form {
        sorted.data_type = DataType::LargeBinary;
    }
    let inputs = [values.clone(), store(builder, sorted, &inputs)?, order];

    let (mut builder, sorted) = (over(&inputs), Source::Input(1));
    let (value, key) = identity(&mut builder)?;
    let (address, len, first) = (builder.address(sorted), builder.length(sorted), builder.constant(0u64));
    let rank = match key.form {
        Form::Text([text, text_len]) => {
            let heap = builder.moved(sorted, Some(first)).form.lanes()[0];
            builder.map(row!(rank_of_text), &[text, text_len, address, len, heap])
        }
        form => builder.map(row!(rank_of_word), &[form.lanes()[0], address, len]),
    };
    let code = builder.moved(Source::Input(2), Some(rank)).form.lanes()[0];
    let code = narrow(&mut builder, code, code_type);
    let codes = store(builder, Vector { valid: value.valid, ..code }, &inputs)?;
    let dictionary = Column::new(values.data_type().clone(), dictionary.storage(), dictionary.chunks().to_vec(), None);
    Ok(Column::new(data_type.clone(), Storage::Fixed(code_type), codes.chunks().to_vec(), [dictionary]))
}

/// The low bits of a `u64`, as unsigned integers as wide as `element`.
pub(crate) fn narrow(builder: &mut Builder, word: Lane, element: Type) -> Vector {
    unsigned(builder.map(with_width!(element, T => row!(narrowed::<T>)), &[word]))
}

/// The first input, and a string or `u64` that is equal exactly where it has the same bits.
fn identity(builder: &mut Builder) -> Result<(Vector, Vector)> {
    let value = builder.decoded(Source::Input(0), None);
    let key = match value.form {
        Form::Text(_) => Vector { valid: Lane::TRUE, ..value.clone() },
        Form::Plain(lane) => unsigned(builder.widen(unsigned(lane).form.lanes()[0]).reinterpret(Type::U64)),
        _ => {
            return Err(Error::NotImplemented(format!(
                "values of type {} cannot become a dictionary",
                value.data_type
            )));
        }
    };
    Ok((value, key))
}

#[inline(always)]
fn rank_of_word<M: Machine>(word: V<M, u64>, sorted: V<M, u64>, len: V<M, u64>) -> V<M, u64> {
    // SAFETY: there are `len` words.
    partition_point(V::lit(0), len, |index| unsafe { Ptr::<M, u64>::new(sorted) }.load(index).lt(word))
}

#[inline(always)]
fn rank_of_text<M: Machine>(text: Text<M>, offsets: V<M, u64>, len: V<M, u64>, heap: V<M, u64>) -> V<M, u64> {
    // In the rows that a GPU skips, the heap's address reads as zero.
    let len = heap.eq(0).select(0, len);
    // SAFETY: the offsets are those of `len` strings in the heap.
    partition_point(V::lit(0), len, |index| unsafe {
        let [start, end] = [index, index + 1].map(|index| Ptr::<M, u64>::new(offsets).load(index));
        Text::new(heap + start, end - start).lt(text)
    })
}

#[inline(always)]
fn narrowed<M: Machine, T: Int>(code: V<M, u64>) -> V<M, T> {
    code.cast()
}
