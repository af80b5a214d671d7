//! The result of an aggregation that a GPU may still be working on.

use std::sync::{Arc, OnceLock};

use twinarrow_column::Column;
use twinarrow_device::{Buffer, Device, Error, Result, batch};

use super::{Aggregation, Totals, gpu};

/// Columns that are ready at the next wait, or when they are asked for.
#[derive(Clone)]
pub struct Pending(Arc<State>);

struct State {
    /// `None` if the call, or an earlier one in its batch, raised.
    columns: OnceLock<Option<Vec<Column>>>,
    unfinished: Option<(Arc<Aggregation>, Totals)>,
}

impl Aggregation {
    /// [`run`](Self::run), without waiting where the result's size is known.
    pub fn start(self: &Arc<Self>, inputs: &[Column], rows: usize) -> Result<Pending> {
        let ready = |columns| Pending(Arc::new(State { columns: OnceLock::from(Some(columns)), unfinished: None }));
        let (Device::Gpu(gpu), false) = (self.device, self.reduction.is_grouped()) else {
            return self.run(inputs, rows).map(ready);
        };
        let inputs = &self.prepared(inputs, rows)?;
        let totals = gpu::whole(self, inputs, rows, gpu)?;
        if totals.entries.is_some() {
            return self.finish(totals, inputs).map(ready);
        }
        let download = gpu.download(&totals.records)?;
        let state = Arc::new(State { columns: OnceLock::new(), unfinished: Some((self.clone(), totals)) });
        let promise = Promise(state.clone());
        batch::defer(download, move |bytes| promise.keep(bytes));
        Ok(Pending(state))
    }
}

impl Pending {
    /// The columns. Waits for the device if need be.
    pub fn get(&self) -> Result<&[Column]> {
        let state = &self.0;
        if state.columns.get().is_none()
            && let Some((Aggregation { device: Device::Gpu(gpu), .. }, totals)) =
                state.unfinished.as_ref().map(|(aggregation, totals)| (&**aggregation, totals))
        {
            // On the thread that started it, the wait itself keeps the promise.
            state.finish(gpu.download(&totals.records)?.wait()?)?;
        }
        let columns = state.columns.get().and_then(Option::as_deref);
        columns.ok_or_else(|| Error::Invalid("this result is missing because a call in its batch failed".into()))
    }
}

impl State {
    fn finish(&self, records: Buffer) -> Result<()> {
        if let (None, Some((aggregation, totals))) = (self.columns.get(), &self.unfinished) {
            let totals = Totals { layout: totals.layout.clone(), records, groups: 1, entries: None, order: None };
            let columns = aggregation.finish(totals, &[])?;
            self.columns.get_or_init(|| Some(columns));
        }
        Ok(())
    }
}

/// Marks the result as missing if it is dropped unkept, as a batch does to all that follows an error.
struct Promise(Arc<State>);

impl Promise {
    fn keep(self, record: &[u8]) -> Result<()> {
        self.0.finish(arrow_buffer::Buffer::from(record).into())
    }
}

impl Drop for Promise {
    fn drop(&mut self) {
        self.0.columns.get_or_init(|| None);
    }
}
