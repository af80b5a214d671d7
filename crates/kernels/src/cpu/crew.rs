//! Lends a job to the thread pool without waiting for a thread to wake.
//!
//! A scope of rayon's waits for every task to start, and waking a thread takes longer than many jobs do.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use parking_lot::{Mutex, RwLock};
use twinarrow_device::watch;

type Job<'a> = &'a (dyn Fn() + Sync);

struct Offer {
    /// Each thread holds a read lock while it works, so taking the job away waits for those that began.
    job: RwLock<Option<Job<'static>>>,
    vacancies: AtomicUsize,
}

/// The results of `job` on this thread, and on each of up to `helpers` others that are free before it returns here.
pub fn run<R: Send>(helpers: usize, job: impl Fn() -> R + Sync) -> Vec<R> {
    // This starts the pool, which can panic.
    let helpers = helpers.min(rayon::current_num_threads() - 1);
    let outcomes = Mutex::new(Vec::with_capacity(helpers + 1));
    let caught = || {
        let outcome = catch_unwind(AssertUnwindSafe(&job));
        outcomes.lock().push(outcome);
    };
    // SAFETY: the job is taken out of the offer below, and until then all that can unwind is caught.
    let lent = unsafe { std::mem::transmute::<Job<'_>, Job<'static>>(&caught) };
    let offer = Arc::new(Offer { job: RwLock::new(Some(lent)), vacancies: AtomicUsize::new(helpers) });
    offer.recruit();
    caught();
    loop {
        if let Some(mut job) = offer.job.try_write_for(watch::INTERVAL) {
            *job = None;
            break;
        }
        if let Err(stop) = catch_unwind(watch::check) {
            outcomes.lock().push(Err(stop));
        }
    }
    outcomes.into_inner().into_iter().map(|outcome| outcome.unwrap_or_else(|panic| resume_unwind(panic))).collect()
}

impl Offer {
    /// Each thread that takes the job wakes a few more, which is sooner than one thread waking them all.
    fn recruit(self: &Arc<Self>) {
        for _ in 0..4 {
            if self.vacancies.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(1)).is_ok() {
                let offer = Arc::clone(self);
                rayon::spawn(move || offer.take_up());
            }
        }
    }

    fn take_up(self: &Arc<Self>) {
        if let Some(held) = self.job.try_read()
            && let Some(job) = *held
        {
            self.recruit();
            job();
        }
    }
}
