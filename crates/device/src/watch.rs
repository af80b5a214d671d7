//! Following long work, and stopping it.
//!
//! Stopped work unwinds from its next [`check`], so no loop needs a way to end early with half of its output written.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::batch;
use crate::timeline::Recorder;

/// How often an observer is called, and so the longest that a watched thread should wait without a [`check`].
pub const INTERVAL: Duration = Duration::from_millis(100);

/// How far the work has come.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Progress {
    /// The pipeline that is running, from 0.
    pub pipeline: usize,
    /// How many the plan has, or 0 if the work is no plan.
    pub pipelines: usize,
    /// The share of that pipeline's input that has been read, as far as it is known.
    pub share: f64,
}

#[derive(Default)]
struct Watched {
    is_stopped: AtomicBool,
    progress: Mutex<Progress>,
}

struct Observer {
    due: Instant,
    wants_more: Box<dyn FnMut(Progress) -> bool>,
}

thread_local! {
    static WATCHED: RefCell<Option<Arc<Watched>>> = const { RefCell::new(None) };
    static OBSERVER: Cell<Option<Observer>> = const { Cell::new(None) };
}

/// Runs `work`, and calls `observer` on this thread about ten times a second. Its first error stops the work.
///
/// Stopping unwinds, so it needs a build in which panics do.
pub fn run<T, E: 'static>(
    mut observer: impl FnMut(Progress) -> Result<(), E> + 'static,
    work: impl FnOnce() -> T,
) -> Result<T, E> {
    let (objection, watched) = (Rc::new(Cell::new(None)), Arc::<Watched>::default());
    let noted = Rc::clone(&objection);
    let wants_more = Box::new(move |progress| observer(progress).map_err(|error| noted.set(Some(error))).is_ok());
    let outer = (
        OBSERVER.replace(Some(Observer { due: Instant::now() + INTERVAL, wants_more })),
        WATCHED.replace(Some(watched)),
    );
    let outcome = catch_unwind(AssertUnwindSafe(work));
    OBSERVER.set(outer.0);
    WATCHED.set(outer.1);
    match objection.take() {
        None => Ok(outcome.unwrap_or_else(|panic| resume_unwind(panic))),
        Some(objection) => {
            if !batch::active() {
                // A bad row of the abandoned work must not be blamed on the next call.
                batch::run_checks().ok();
            }
            Err(objection)
        }
    }
}

/// Unwinds if this thread's work has been stopped.
#[inline]
pub fn check() {
    if let Some(watched) = WATCHED.with_borrow(Clone::clone) {
        watched.check();
    }
}

/// Says that this thread's work has come to a pipeline of a plan.
pub fn begin_pipeline(pipeline: usize, pipelines: usize) {
    report(|progress| *progress = Progress { pipeline, pipelines, share: 0.0 });
}

/// Says how much of the pipeline's input has been read, in any unit.
pub fn advance(done: u64, total: u64) {
    report(|progress| progress.share = done as f64 / total.max(done).max(1) as f64);
}

fn report(change: impl FnOnce(&mut Progress)) {
    WATCHED.with_borrow(|watched| watched.as_ref().map(|watched| change(&mut watched.progress.lock())));
    check();
}

/// One thread's work, as the threads that help it see it.
#[derive(Clone)]
pub struct Work {
    watched: Option<Arc<Watched>>,
    recorder: Option<Recorder>,
}

impl Work {
    /// This thread's.
    pub fn current() -> Self {
        Self { watched: WATCHED.with_borrow(Clone::clone), recorder: Recorder::current() }
    }

    /// Unwinds if it has been stopped.
    #[inline]
    pub fn check(&self) {
        if let Some(watched) = &self.watched {
            watched.check();
        }
    }

    /// Runs `help` as part of it, on a thread that was started for it. The pool's threads call [`check`](Self::check)
    /// instead, since they take up others' tasks while they wait.
    pub fn help<T>(self, help: impl FnOnce() -> T) -> T {
        WATCHED.set(self.watched);
        Recorder::with(self.recorder, help)
    }
}

impl Watched {
    fn check(&self) {
        // It is taken out while it runs, as it may start other work.
        if let Some(mut observer) = OBSERVER.take() {
            if Instant::now() >= observer.due && !self.is_stopped.load(Relaxed) {
                let progress = *self.progress.lock();
                self.is_stopped.store(!(observer.wants_more)(progress), Relaxed);
                observer.due = Instant::now() + INTERVAL;
            }
            OBSERVER.set(Some(observer));
        }
        if self.is_stopped.load(Relaxed) && !std::thread::panicking() {
            resume_unwind(Box::new("the work was stopped"));
        }
    }
}
