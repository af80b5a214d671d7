//! What some work did and when, for profiles. It costs nothing unless it is being recorded.

use std::cell::RefCell;
use std::sync::Arc;
use std::thread::{self, ThreadId};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::{Device, Result};

/// A kind of activity, and the unit of its amount.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Activity {
    /// A step of a plan, by its address. Rows that it stored.
    Step(usize),
    /// Building or loading the kernel with this name. No amount.
    Compile(&'static str),
    /// Bytes decoded from files or streams.
    Read,
    /// Bytes sent to a GPU.
    Upload,
    /// Bytes fetched from a GPU.
    Download,
    /// Bytes put aside on the host or on disk.
    Spill,
}

/// One stretch of one thread's time.
#[derive(Clone, Debug)]
pub struct Span {
    /// What it did.
    pub activity: Activity,
    /// The innermost step that it was part of.
    pub within: Option<usize>,
    /// Where.
    pub device: Device,
    /// The thread that drove it.
    pub thread: ThreadId,
    /// Since recording began.
    pub start: Duration,
    /// With the spans inside it.
    pub time: Duration,
    /// In the activity's unit, if known.
    pub amount: Option<usize>,
}

#[derive(Clone)]
pub(crate) struct Recorder {
    origin: Instant,
    spans: Arc<Mutex<Vec<Span>>>,
    step: Option<usize>,
}

thread_local! {
    static RECORDER: RefCell<Option<Recorder>> = const { RefCell::new(None) };
}

/// The result of `work`, and its spans in the order in which they ended.
pub fn record<T>(work: impl FnOnce() -> T) -> (T, Vec<Span>) {
    let spans = Arc::default();
    let result = Recorder::with(Some(Recorder { origin: Instant::now(), spans: Arc::clone(&spans), step: None }), work);
    (result, std::mem::take(&mut spans.lock()))
}

/// Runs `work`. While recording, a step also waits for its device, so that it is charged for its own kernels.
#[inline]
pub fn span<T>(
    activity: Activity,
    device: Device,
    work: impl FnOnce() -> Result<T>,
    amount: impl FnOnce(&T) -> Option<usize>,
) -> Result<T> {
    let Some(recorder) = Recorder::current() else { return work() };
    let step = if let Activity::Step(step) = activity { Some(step) } else { None };
    let start = recorder.origin.elapsed();
    let result = Recorder::with(Some(Recorder { step: step.or(recorder.step), ..recorder.clone() }), work)?;
    if let (Some(_), Device::Gpu(gpu)) = (step, device) {
        gpu.wait()?;
    }
    let (time, thread) = (recorder.origin.elapsed() - start, thread::current().id());
    let span = Span { activity, within: recorder.step, device, thread, start, time, amount: amount(&result) };
    recorder.spans.lock().push(span);
    Ok(result)
}

impl Recorder {
    #[inline]
    pub fn current() -> Option<Self> {
        RECORDER.with_borrow(Clone::clone)
    }

    pub fn with<T>(recorder: Option<Self>, work: impl FnOnce() -> T) -> T {
        struct Restore(Option<Recorder>);

        impl Drop for Restore {
            fn drop(&mut self) {
                RECORDER.set(self.0.take());
            }
        }

        let _restore = Restore(RECORDER.replace(recorder));
        work()
    }
}
