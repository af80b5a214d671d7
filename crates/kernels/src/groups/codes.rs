//! Groups dictionary keys by their codes, which is far quicker than by their values.

use std::slice::from_ref;

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::Result;

use super::distinct::few_distinct;
use crate::stress;

/// With fewer rows, or fewer for each value, examining the dictionary costs more than it saves.
const LEAST_ROWS: usize = 32 << 10;
const ROWS_PER_VALUE: usize = 8;

/// The codes of a dictionary column, if rows have equal codes exactly when they have equal values.
pub fn telling_codes(key: &Column) -> Result<Option<Column>> {
    let (DataType::Dictionary(..), Some(values)) = (key.data_type(), key.dictionary()) else { return Ok(None) };
    let pays = key.len() >= stress::size(LEAST_ROWS.max(ROWS_PER_VALUE * values.len()), 1);
    let is_telling = pays && !key.inherits_nulls() && few_distinct(from_ref(values))?[0].len() == values.len();
    Ok(is_telling.then(|| key.codes()))
}

/// Some of a key's [`telling_codes`], with its dictionary again.
pub fn with_dictionary_of(key: &Column, codes: &Column) -> Column {
    Column::new(key.data_type().clone(), codes.storage(), codes.chunks().to_vec(), key.dictionary().cloned())
        .with_label(key.label())
}

/// The keys, with codes in place of those that have telling ones.
pub(super) fn simplest(keys: &[Column]) -> Result<Vec<Column>> {
    keys.iter().map(|key| Ok(telling_codes(key)?.unwrap_or_else(|| key.clone()))).collect()
}

/// What `group` makes of the [`simplest`] keys. Its first results are keys, and get their dictionaries back.
pub(super) fn by_codes(keys: &[Column], group: impl FnOnce(&[Column]) -> Result<Vec<Column>>) -> Result<Vec<Column>> {
    let mut results = group(&simplest(keys)?)?;
    for (result, key) in results.iter_mut().zip(keys).filter(|(result, key)| result.data_type() != key.data_type()) {
        *result = with_dictionary_of(key, result);
    }
    Ok(results)
}
