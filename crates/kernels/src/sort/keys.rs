//! The key columns of one sort, and how they become parts.

use std::sync::Arc;

use twinarrow_column::Column;
use twinarrow_device::{Device, Result};

use super::fields::KeyLanes;
use super::pack::Packing;
use super::parts::Part;
use super::{SortKey, dictionary, range};
use crate::Memo;
use crate::program::{Builder, Shape};

/// Below these numbers of rows, measuring ranges takes longer than it saves.
const CPU_MEASURES_FROM: usize = 32 << 10;
const GPU_MEASURES_FROM: usize = 1025;

/// At least one key, all of the same length.
pub struct Keys<'a> {
    keys: &'a [SortKey],
    /// Columns on the sort's device that order as the keys' own do.
    pub inputs: Vec<Column>,
}

impl<'a> Keys<'a> {
    pub fn new(keys: &'a [SortKey], device: Device) -> Result<Self> {
        let inputs = keys.iter().map(|key| dictionary::with_ranks(&key.column)?.to(device));
        Ok(Self { keys, inputs: inputs.collect::<Result<_>>()? })
    }

    /// Parts that order as the keys do.
    pub fn parts(&self) -> Result<Vec<Part>> {
        let (len, device) = (self.inputs[0].len(), self.inputs[0].device());
        if len < if device == Device::Cpu { CPU_MEASURES_FROM } else { GPU_MEASURES_FROM } {
            self.packing_by_types()?.run(&self.inputs, device)
        } else {
            self.packing_by_values()?.run(&self.inputs, device)
        }
    }

    /// A packing that suits any rows of these types.
    pub fn packing_by_types(&self) -> Result<Arc<Packing>> {
        static PACKINGS: Memo<Packing> = Memo::new();
        let shapes: Vec<_> = self.inputs.iter().map(Shape::from).collect();
        let orders: Vec<_> = self.keys.iter().map(|key| (key.descending, key.nulls_first)).collect();
        PACKINGS.get(&(shapes, orders), || {
            let (builder, lanes) = self.read(&vec![0; self.keys.len()]);
            Ok(Packing::new(builder, self.keys, &lanes, &range::widest(&lanes)))
        })
    }

    /// The tightest packing of these very rows.
    fn packing_by_values(&self) -> Result<Packing> {
        let (mut builder, mut lanes) = self.read(&vec![0; self.keys.len()]);
        let mut ranges = range::measure(builder.clone(), &lanes, &self.inputs)?;
        let prefixes = (0..lanes.len()).map(|key| range::idle_prefix(&lanes[key], &ranges[key], &self.inputs[key]));
        let prefixes = prefixes.collect::<Result<Vec<_>>>()?;
        if prefixes.iter().any(|&bytes| bytes > 0) {
            (builder, lanes) = self.read(&prefixes);
            ranges = range::measure(builder.clone(), &lanes, &self.inputs)?;
        }
        Ok(Packing::new(builder, self.keys, &lanes, &ranges))
    }

    /// A program that reads each key, less as many leading bytes as `skipped` says.
    fn read(&self, skipped: &[u64]) -> (Builder, Vec<KeyLanes>) {
        let mut builder = Builder::new(self.inputs.iter().map(Shape::from));
        let lanes = skipped.iter().enumerate().map(|(key, &bytes)| KeyLanes::read(&mut builder, key, bytes)).collect();
        (builder, lanes)
    }
}
