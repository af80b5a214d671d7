//! What a scan's statistics suggest of its rows, for the optimiser's estimates.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::Float64Type;
use arrow_array::{Array, ArrayRef, Float64Array, UInt64Array};
use arrow_cast::cast;
use arrow_schema::DataType;
use arrow_select::concat::concat;
use arrow_select::take::take;
use twinarrow_kernels::primitives::GOLDEN;

use super::{Scan, Zones};
use crate::catalog::decoded;

impl Scan {
    /// Values that a column could have in these ascending `rows`, if those of each part were spread evenly between
    /// its bounds. Nothing is read. `None` if the statistics do not say enough.
    pub(crate) fn likely_values(&self, column: usize, rows: &[u64]) -> Option<ArrayRef> {
        let (data_type, mut pieces) = (decoded(self.schema.field(column).data_type()), Vec::new());
        let (mut rows, mut start) = (rows, 0);
        for file in &self.files {
            let (own, later) = rows.split_at(rows.partition_point(|&row| row < start + file.rows() as u64));
            if !own.is_empty() {
                let zones = file.statistics(column)?;
                let lens = file.parts().ok()?.into_iter().collect::<Option<Vec<_>>>()?;
                let rows = Vec::from_iter(own.iter().map(|row| row - start));
                pieces.push(cast(&spread(&zones, &lens, &rows, column)?, data_type).ok()?);
            }
            (rows, start) = (later, start + file.rows() as u64);
        }
        concat(&Vec::from_iter(pieces.iter().map(AsRef::as_ref))).ok().filter(|_| rows.is_empty())
    }

    /// Writes what another scan writes only if it has the same rows.
    pub(crate) fn hash_identity(&self, state: &mut impl Hasher) {
        // A format that knows its length describes itself, so no option changes what its values are.
        let versions = self.versions.as_ref().filter(|_| self.files.iter().all(|file| file.knows_rows()));
        versions.map(|versions| (&self.paths, versions, &self.schema)).ok_or(std::ptr::from_ref(self)).hash(state);
    }
}

/// Values for some `rows` of a file whose parts have these lengths.
fn spread(zones: &Zones, lens: &[usize], rows: &[u64], column: usize) -> Option<ArrayRef> {
    let ends = Vec::from_iter(lens.iter().scan(0, |end, &len| {
        *end += len as u64;
        Some(*end)
    }));
    let mut places = Vec::new();
    for &row in rows {
        let zone = ends.partition_point(|&end| end <= row);
        let nulls = zones.nulls.get(zone)?.unwrap_or(0) as f64 / lens[zone] as f64;
        let is_null = fraction(row, !column) < nulls;
        if !is_null && (zones.low.is_null(zone) || zones.high.is_null(zone)) {
            return None;
        }
        places.push((!is_null).then_some(zone as u64));
    }
    let (places, data_type) = (UInt64Array::from(places), zones.low.data_type());
    let (low, high) = (take(&zones.low, &places, None).ok()?, take(&zones.high, &places, None).ok()?);
    if low == high.clone() {
        return Some(low);
    }
    let (low, high, is_whole) = (as_doubles(&low)?, as_doubles(&high)?, counts(data_type));
    let value = |((low, high), &row): ((Option<f64>, Option<f64>), &u64)| {
        let beyond = (high? - low? + f64::from(is_whole)) * fraction(row, column);
        Some(low? + if is_whole { beyond.floor() } else { beyond })
    };
    let values: ArrayRef = Arc::new(Float64Array::from_iter(low.iter().zip(&high).zip(rows).map(value)));
    if data_type.is_temporal() { cast(&values, &DataType::Int64).ok() } else { Some(values) }
}

/// Whether the values of a type are whole numbers of something.
pub(crate) fn counts(data_type: &DataType) -> bool {
    data_type.is_integer() || data_type.is_temporal()
}

/// Numbers or times, rounded.
fn as_doubles(values: &ArrayRef) -> Option<Float64Array> {
    let numbers = match values.data_type() {
        time if time.is_temporal() => cast(values, &DataType::Int64).ok()?,
        number => number.is_numeric().then(|| values.clone())?,
    };
    Some(cast(&numbers, &DataType::Float64).ok()?.as_primitive::<Float64Type>().clone())
}

/// A number from 0 up to 1 that seems drawn at random.
pub(crate) fn fraction(row: u64, stream: usize) -> f64 {
    let mix = |word: u64| (word ^ (word >> 31)).wrapping_mul(GOLDEN);
    (mix(mix(mix(row + 1) ^ stream as u64)) >> 11) as f64 / (1u64 << 53) as f64
}
