//! Forked children, which have neither their parent's threads nor its GPUs.

use std::cell::Cell;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed, Ordering::SeqCst};

use crate::{Error, Result, background};

static HAS_LOST_GPUS: AtomicBool = AtomicBool::new(false);
static FORKS: AtomicUsize = AtomicUsize::new(0);
/// How many forks lie between this process and the one that called [`watch`].
static GENERATION: AtomicUsize = AtomicUsize::new(0);

/// Whether this process was forked from one that had begun to use a GPU. No driver survives that.
#[inline]
pub fn has_lost_gpus() -> bool {
    HAS_LOST_GPUS.load(Relaxed)
}

/// How often this process has forked since it began to use a GPU.
pub(crate) fn count() -> usize {
    FORKS.load(SeqCst)
}

#[inline]
pub(crate) fn check_gpus() -> Result<()> {
    if !has_lost_gpus() {
        return Ok(());
    }
    let cause = "no GPU works in a process that was forked after one was opened";
    Err(Error::Device(format!("{cause}; spawn the process instead, or keep its parent on the device \"cpu\"")))
}

/// To be called before any use of a GPU.
pub(crate) fn guard_gpus() {
    extern "C" fn before() {
        FORKS.fetch_add(1, SeqCst);
        if !has_lost_gpus() {
            background::before_fork();
        }
    }
    extern "C" fn in_parent() {
        if !has_lost_gpus() {
            background::after_fork();
        }
    }
    extern "C" fn in_child() {
        HAS_LOST_GPUS.store(true, Relaxed);
    }
    static GUARDED: Once = Once::new();
    // SAFETY: the child's handler only stores a flag.
    GUARDED.call_once(|| _ = unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) });
}

/// Lets [`revive_threads`] notice later forks.
pub fn watch() {
    extern "C" fn in_child() {
        GENERATION.fetch_add(1, Relaxed);
    }
    // SAFETY: the handler only adds to a counter.
    unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
}

/// In a forked child, gives this thread workers of its own if the shared ones were left behind. Parallel work would
/// otherwise wait for them for ever.
#[inline]
pub fn revive_threads() {
    if GENERATION.load(Relaxed) > 0 {
        join_a_pool();
    }
}

#[cold]
fn join_a_pool() {
    /// The generation in which the shared workers were started, if that was a child's.
    static SHARED_IN: AtomicUsize = AtomicUsize::new(0);
    thread_local! {
        static HAS_POOL: Cell<bool> = const { Cell::new(false) };
    }
    let generation = GENERATION.load(Relaxed);
    if SHARED_IN.load(Relaxed) == generation || HAS_POOL.get() {
        return;
    }
    if rayon::ThreadPoolBuilder::new().build_global().is_ok() {
        SHARED_IN.store(generation, Relaxed);
    } else {
        // After another fork this thread is still in the pool, and then does all the work itself.
        std::mem::forget(rayon::ThreadPoolBuilder::new().use_current_thread().build());
        HAS_POOL.set(true);
    }
}
