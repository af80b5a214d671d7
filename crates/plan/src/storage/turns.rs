//! Threads that take numbered pieces of files in turn.

use std::panic::resume_unwind;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};

use twinarrow_device::Result;
use twinarrow_device::watch::{self, Work};
use twinarrow_kernels::workers::share;

use super::remote::REQUESTS;

/// How many threads read at once.
pub(crate) fn readers(is_remote: bool) -> usize {
    if is_remote { REQUESTS } else { rayon::current_num_threads() }
}

/// What `work` makes of each number below `count`. The numbers are taken in ascending order, so a file is read from
/// start to end, and none is taken after an error. The error is that of the least number.
///
/// Remote files get threads of their own, which mostly wait: there can be more of them than cores, and they can be
/// stopped while a server is silent.
pub(crate) fn in_turn<T: Send>(
    count: usize,
    is_remote: bool,
    work: impl Fn(usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let (next, whole) = (AtomicUsize::new(0), Work::current());
    let take_turns = || {
        let turn = |number| {
            whole.check();
            (number, work(number).inspect_err(|_| next.store(count, Relaxed)))
        };
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        Vec::from_iter(numbers.take_while(|&number| number < count).map(turn))
    };
    let taken = match is_remote && count > 1 {
        true => on_own_threads(count.min(REQUESTS), take_turns),
        false => share(count, |_| take_turns()).into_vec(),
    };
    let mut done = Vec::from_iter(taken.into_iter().flatten());
    done.sort_unstable_by_key(|&(number, _)| number);
    done.into_iter().map(|(_, done)| done).collect()
}

fn on_own_threads<T: Send>(count: usize, work: impl Fn() -> T + Sync) -> Vec<T> {
    let (running, all_done) = channel::<()>();
    std::thread::scope(|scope| {
        let start = |running| {
            let (whole, work) = (Work::current(), &work);
            scope.spawn(move || (whole.help(work), drop(running)).0)
        };
        let threads = Vec::from_iter(std::iter::repeat_n(running, count).map(start));
        while all_done.recv_timeout(watch::INTERVAL) == Err(RecvTimeoutError::Timeout) {
            watch::check();
        }
        threads.into_iter().map(|thread| thread.join().unwrap_or_else(|panic| resume_unwind(panic))).collect()
    })
}
