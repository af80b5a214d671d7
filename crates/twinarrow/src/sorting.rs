//! Sorting a table as one piece of work, so that under `auto` its indices do not cross the link.

use std::hash::{Hash, Hasher};

use twinarrow_column::Column;
use twinarrow_plan::placement::auto::{self, Kind, Rehearsal, Work};

use crate::{Device, Result, SortField, Table, with_device};

pub(crate) struct Sorting<'a> {
    pub table: &'a Table,
    pub keys: &'a [SortField],
}

impl Sorting<'_> {
    /// The sorted rows on `device`, which was chosen for the table.
    pub fn result_on(&self, device: Device) -> Result<Table> {
        let values = self.table.num_rows() * self.table.0.columns().len();
        if auto::may_move(device, values) {
            auto::run(Kind::new(self), values, self)
        } else {
            self.table.sort_at_once(self.keys)
        }
    }
}

impl Hash for Sorting<'_> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.keys.hash(state);
        self.table.0.columns().iter().for_each(|column| Kind::hash_column(column, state));
    }
}

impl Work for Sorting<'_> {
    type Output = Table;

    fn run(&self, device: Device) -> Result<Table> {
        with_device(device, || self.table.sort_at_once(self.keys))?.to(Device::Cpu)
    }

    fn traffic(&self, sorted: &Table) -> usize {
        let sent = self.table.0.columns().iter().map(Column::upload_bytes);
        sent.chain(sorted.0.columns().iter().map(Column::download_bytes)).sum()
    }

    fn rehearsal(&self) -> Rehearsal {
        let (table, keys) = (self.table.clone(), self.keys.to_vec());
        Box::new(move |gpu| Sorting { table: &table, keys: &keys }.run(gpu).map(drop))
    }
}
