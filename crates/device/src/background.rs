//! The thread that starts GPUs and builds kernels while the CPU answers.
//!
//! A fork must not catch it holding one of the engine's locks, and an exit must not unload a driver or a compiler
//! under it. So it says which [`Phase`] it is in, and stands still at its next change of phase when either is near.

use std::cell::Cell;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use crate::{Error, Result, fork, watch};

/// Each job keeps its inputs alive, so only a few may queue.
const MOST_JOBS: usize = 32;
/// A job may be waiting for a lock that the forking thread holds, such as Python's.
const FORK_PATIENCE: Duration = Duration::from_millis(500);
/// A compiler may never return.
const EXIT_PATIENCE: Duration = Duration::from_secs(5);

type Job = Box<dyn FnOnce() + Send>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// It holds no lock that the CPU's work needs, and is in no library.
    Still,
    Engine,
    /// In a driver or a compiler, which a forked child never calls.
    Foreign,
}

struct State {
    jobs: VecDeque<Job>,
    /// Jobs that are queued or running.
    unfinished: usize,
    has_thread: bool,
    phase: Phase,
    forks: usize,
    is_stopped: bool,
}

static STATE: Mutex<State> = Mutex::new(State {
    jobs: VecDeque::new(),
    unfinished: 0,
    has_thread: false,
    phase: Phase::Still,
    forks: 0,
    is_stopped: false,
});
static CHANGED: Condvar = Condvar::new();

thread_local! {
    static IS_BACKGROUND: Cell<bool> = const { Cell::new(false) };
    /// Inside [`if_ready`], whether something was not ready.
    static HAS_MISSED: Cell<Option<bool>> = const { Cell::new(None) };
    /// The main thread's destructors run before any library's.
    static STOPS_AT_EXIT: Stop = const { Stop };
}

struct Stop;

impl Drop for Stop {
    fn drop(&mut self) {
        stop();
    }
}

fn state() -> MutexGuard<'static, State> {
    STATE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn once(is_reached: impl Fn(&State) -> bool) -> MutexGuard<'static, State> {
    CHANGED.wait_while(state(), |state| !is_reached(state)).unwrap_or_else(PoisonError::into_inner)
}

/// Queues a job, unless too many wait or the process is a forked child or is ending. Tells whether it did.
pub fn submit(job: impl FnOnce() + Send + 'static) -> bool {
    if fork::has_lost_gpus() {
        return false;
    }
    fork::guard_gpus();
    if thread::current().name() == Some("main") {
        STOPS_AT_EXIT.with(|_| ());
    }
    let mut state = state();
    state.has_thread = state.has_thread || thread::Builder::new().name("twinarrow-prep".into()).spawn(serve).is_ok();
    let is_taken = state.has_thread && !state.is_stopped && state.unfinished < MOST_JOBS;
    if is_taken {
        state.jobs.push_back(Box::new(job));
        state.unfinished += 1;
        CHANGED.notify_all();
    }
    is_taken
}

/// Waits until every job has ended.
pub fn finish() {
    let is_busy = |state: &mut State| state.unfinished > 0 && !state.is_stopped;
    while !fork::has_lost_gpus()
        && CHANGED.wait_timeout_while(state(), watch::INTERVAL, is_busy).is_ok_and(|(_, wait)| wait.timed_out())
    {
        watch::check();
    }
}

/// Abandons the jobs for good, and waits until the process may safely end. A compilation is cut short.
pub extern "C" fn stop() {
    if fork::has_lost_gpus() {
        return;
    }
    let mut state = state();
    if !std::mem::replace(&mut state.is_stopped, true) {
        CHANGED.notify_all();
        drop(CHANGED.wait_timeout_while(state, EXIT_PATIENCE, |state| state.phase != Phase::Still));
    }
}

/// The result of `work`, or `None` if it would have had to wait for a kernel to be built.
pub fn if_ready<T>(work: impl FnOnce() -> T) -> Option<T> {
    struct Restore(Option<bool>);

    impl Drop for Restore {
        fn drop(&mut self) {
            HAS_MISSED.set(self.0);
        }
    }

    let _restore = Restore(HAS_MISSED.replace(Some(false)));
    Some(work()).filter(|_| HAS_MISSED.get() == Some(false))
}

/// Whether this thread is outside [`if_ready`].
pub(crate) fn may_wait() -> bool {
    HAS_MISSED.get().is_none()
}

/// Makes this thread's [`if_ready`] fail, if it is inside one.
pub(crate) fn ask_to_wait() -> Result<()> {
    if may_wait() {
        return Ok(());
    }
    HAS_MISSED.set(Some(true));
    Err(Error::Device("a kernel is not built yet".into()))
}

/// Whether this is the background thread.
pub(crate) fn is_current() -> bool {
    IS_BACKGROUND.get()
}

pub(crate) fn is_stopped() -> bool {
    state().is_stopped
}

/// Makes a slow call to a driver or a compiler, which a fork need not wait for. It must not be nested.
pub(crate) fn foreign<T>(call: impl FnOnce() -> T) -> T {
    if !is_current() {
        return call();
    }
    // Exit handlers run newest first, and the last such call may have left some of its own.
    // SAFETY: `stop` may be called at any time, and again.
    unsafe { libc::atexit(stop) };
    enter(Phase::Foreign);
    let result = call();
    enter(Phase::Engine);
    result
}

/// A place where the background thread may stand still.
#[inline]
pub(crate) fn checkpoint() {
    if is_current() {
        enter(Phase::Engine);
    }
}

/// Returns once the background thread holds none of the engine's locks. It takes none until [`after_fork`].
pub(crate) fn before_fork() {
    let mut state = state();
    state.forks += 1;
    drop(CHANGED.wait_timeout_while(state, FORK_PATIENCE, |state| state.phase == Phase::Engine));
}

pub(crate) fn after_fork() {
    state().forks -= 1;
    CHANGED.notify_all();
}

fn enter(phase: Phase) {
    state().phase = Phase::Still;
    CHANGED.notify_all();
    if phase != Phase::Still {
        once(|state| state.forks == 0 && !state.is_stopped).phase = phase;
    }
}

fn serve() {
    IS_BACKGROUND.set(true);
    // Linux gives each thread a priority of its own.
    #[cfg(target_os = "linux")]
    // SAFETY: `nice` has no preconditions.
    let _ = unsafe { libc::nice(10) };
    enter(Phase::Engine);
    // In a pool of its own, this thread does all of a job, and takes no workers from the calls that are waited for.
    let _pool = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build();
    loop {
        enter(Phase::Still);
        let job = once(|state| !state.jobs.is_empty()).jobs.pop_front().expect("there is a job");
        enter(Phase::Engine);
        // The panic has been printed, and the work that the job was to prepare stays on the CPU.
        let _ = catch_unwind(AssertUnwindSafe(job));
        state().unfinished -= 1;
    }
}
