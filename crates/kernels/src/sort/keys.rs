//! The key columns of one sort, and how they become parts.

use std::slice::from_ref;
use std::sync::Arc;

use arrow_schema::DataType;
use twinarrow_column::Column;
use twinarrow_device::{Device, Error, Result};

use super::fields::KeyLanes;
use super::gpu::Wanted;
use super::pack::{Packing, pack};
use super::parts::Part;
use super::{FloatOrder, SortKey, dictionary, lists, presorted, range, sort_parts};
use crate::groups::Groups;
use crate::program::{Builder, Lane, Shapes, Source, Vector};
use crate::selection::take;
use crate::window::presence;
use crate::{Memo, Projection, stress};

/// A [`SortKey`] without its column.
#[derive(Clone, Copy, Default, Hash)]
pub struct Order {
    pub descending: bool,
    pub nulls_first: bool,
    pub floats: FloatOrder,
}

impl Order {
    pub fn of(&SortKey { descending, nulls_first, floats, .. }: &SortKey) -> Self {
        Self { descending, nulls_first, floats }
    }

    /// The rows that quantiles count. NaN is among them unless it lies with the nulls.
    pub fn counted(self, key: &KeyLanes) -> Lane {
        if self.floats == FloatOrder::NanBesideNulls { key.present } else { key.valid }
    }

    /// Whether NaNs that are set apart come before the other values.
    pub fn nans_first(self) -> bool {
        if self.floats == FloatOrder::NanBesideNulls { self.nulls_first } else { self.descending }
    }
}

/// At least one key. None is nested, and all have the same length.
pub struct Keys {
    pub orders: Vec<Order>,
    /// Columns on the sort's device that order as the keys' own do.
    pub inputs: Vec<Column>,
}

impl Keys {
    pub fn new(keys: &[SortKey], device: Device) -> Result<Self> {
        let len = keys.first().ok_or_else(|| Error::Invalid("a sort needs at least one key".into()))?.column.len();
        if let Some(SortKey { column, .. }) = keys.iter().find(|key| key.column.len() != len) {
            return Err(Error::Invalid(format!("sort keys have unequal lengths: {len} and {}", column.len())));
        }
        let mut flat = Self { orders: Vec::new(), inputs: Vec::new() };
        keys.iter().try_for_each(|key| flat.push(&key.column, Order::of(key), device, false))?;
        if flat.inputs.is_empty() {
            // Structs with no fields all tie.
            let zeros = Column::from_buffer(DataType::UInt8, len, device.allocate_zeroed(len)?)?;
            flat.push(&zeros, Order::default(), device, false)?;
        }
        Ok(flat)
    }

    /// The groups' numbers, and then `keys`.
    pub fn within(groups: &Groups, keys: &[SortKey]) -> Result<Self> {
        let ids = groups.ids()?.cloned().map(SortKey::ascending);
        Self::new(&[ids.as_slice(), keys].concat(), groups.device())
    }

    /// The keys of the items of lists, among which a null struct is less than a struct of nulls.
    pub fn of_items(items: &Column, order: Order) -> Result<Self> {
        let mut flat = Self { orders: Vec::new(), inputs: Vec::new() };
        flat.push(items, order, items.device(), true)?;
        Ok(flat)
    }

    fn push(&mut self, column: &Column, order: Order, device: Device, is_item: bool) -> Result<()> {
        let values = column.dictionary().unwrap_or(column);
        if let DataType::Struct(_) = values.data_type() {
            let structs = column.to(device)?;
            let fields = is_item.then(|| presence(&structs)).transpose()?.into_iter().chain(fields_of(&structs)?);
            return fields.into_iter().try_for_each(|field| self.push(&field, order, device, is_item));
        }
        if values.storage().is_list() {
            self.inputs.push(lists::as_strings(&column.to(device)?, order.floats)?);
        } else {
            refuse_unordered(column)?;
            self.inputs.push(dictionary::with_ranks(column)?.to(device)?);
        }
        self.orders.push(order);
        Ok(())
    }

    pub fn rows(&self) -> usize {
        self.inputs[0].len()
    }

    pub fn device(&self) -> Device {
        self.inputs[0].device()
    }

    /// The keys of some of the rows.
    pub fn take(&self, rows: &Column) -> Result<Self> {
        Ok(Self { orders: self.orders.clone(), inputs: take(&self.inputs, rows)? })
    }

    /// The `uint64` row numbers in order.
    pub fn sort(&self) -> Result<Column> {
        if let Some(direction) = presorted::direction(self)? {
            return direction.rows(self.rows());
        }
        let packing = self.packing()?;
        match packing.sort_at_once(&self.inputs, Wanted::Rows)? {
            Some(sorted) => Column::from_buffer(DataType::UInt64, self.rows(), sorted.rows),
            None => sort_parts(&packing.run(&self.inputs, self.rows())?, self.rows(), self.device()),
        }
    }

    /// Whether there are enough rows that measuring their ranges saves more time than it takes.
    pub fn are_worth_measuring(&self) -> bool {
        self.rows() >= stress::size(if self.device() == Device::Cpu { 32 << 10 } else { 1025 }, 64)
    }

    /// Parts that order as the keys do.
    pub fn parts(&self) -> Result<Vec<Part>> {
        self.packing()?.run(&self.inputs, self.rows())
    }

    pub fn packing(&self) -> Result<Arc<Packing>> {
        if self.are_worth_measuring() { self.packing_by_values().map(Arc::new) } else { self.packing_by_types() }
    }

    /// A packing that suits any rows of these types.
    pub fn packing_by_types(&self) -> Result<Arc<Packing>> {
        static PACKINGS: Memo<Packing> = Memo::new();
        PACKINGS.get(&(Shapes(&self.inputs), &self.orders), || {
            let (mut builder, lanes) = self.read();
            let slots = pack(&mut builder, &self.orders, &lanes, &range::widest(&lanes));
            Ok(Packing::new(builder, slots))
        })
    }

    /// The tightest packing of these very rows.
    fn packing_by_values(&self) -> Result<Packing> {
        let (mut builder, mut lanes) = self.read();
        let mut ranges = range::measure(builder.clone(), &lanes, &self.inputs)?;
        let mut has_idle_prefix = false;
        for ((key, ranges), input) in lanes.iter_mut().zip(&ranges).zip(&self.inputs) {
            if let bytes @ 1.. = range::idle_prefix(key, ranges, input)? {
                key.skip_prefix(&mut builder, bytes);
                has_idle_prefix = true;
            }
        }
        if has_idle_prefix {
            ranges = range::measure(builder.clone(), &lanes, &self.inputs)?;
        }
        if self.device() == Device::Cpu {
            // It reads on in long strings only where they tie, and skips what those share, so more words gain nothing.
            for (key, ranges) in lanes.iter_mut().zip(&mut ranges).filter(|(key, ranges)| key.is_long_text(ranges)) {
                key.fields.drain(1..ranges.len() - 1);
                ranges.drain(1..ranges.len() - 1);
            }
        }
        let slots = pack(&mut builder, &self.orders, &lanes, &ranges);
        Ok(if self.device() == Device::Cpu { Packing::new(builder, slots) } else { Packing::for_gpu(builder, slots) })
    }

    /// A program that reads each key.
    pub fn read(&self) -> (Builder, Vec<KeyLanes>) {
        let mut builder = Shapes(&self.inputs).builder();
        let read = |(input, order): (_, &Order)| KeyLanes::read(&mut builder, input, None, order.floats);
        let lanes = self.orders.iter().enumerate().map(read).collect();
        (builder, lanes)
    }
}

/// Raises unless the column's values are flat, and have an order.
pub fn refuse_unordered(column: &Column) -> Result<()> {
    let values = column.dictionary().unwrap_or(column).data_type();
    if values.is_nested() || matches!(values, DataType::Interval(_)) {
        return Err(Error::NotImplemented(format!("sorting by values of type {values} is not supported")));
    }
    Ok(())
}

/// The fields of structs, which are null wherever the struct is.
pub fn fields_of(structs: &Column) -> Result<Vec<Column>> {
    if !structs.is_nullable() && structs.dictionary().is_none() {
        return Ok(structs.children().to_vec());
    }
    Projection::apply(&(), from_ref(structs), structs.len(), |(), builder| {
        let structs = builder.decoded(Source::Input(0), None);
        let fields = builder.fields(structs.form).to_vec();
        fields.into_iter().map(|field| Vector { valid: builder.and(field.valid, structs.valid), ..field }).collect()
    })
}
