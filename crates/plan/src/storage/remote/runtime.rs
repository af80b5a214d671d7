//! The threads that make requests. They are started by the first request of each process.

use std::io;
use std::pin::pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll, Wake, Waker};

use tokio::runtime::{Builder, Runtime};
use tokio::sync::Semaphore;
use twinarrow_device::watch;

/// The most requests for bytes that are open at once.
pub(in crate::storage) const REQUESTS: usize = 32;
const MOST_THREADS: usize = 8;

/// A value that a forked child makes again, as its parent's threads and connections are of no use to it.
pub(super) struct PerProcess<T>(Mutex<Option<(u32, Arc<T>)>>);

impl<T> PerProcess<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(None))
    }

    pub fn get<E>(&self, make: impl FnOnce() -> Result<T, E>) -> Result<Arc<T>, E> {
        let (mut held, process) = (self.0.lock().unwrap_or_else(PoisonError::into_inner), std::process::id());
        if let Some((_, value)) = held.as_ref().filter(|(owner, _)| *owner == process) {
            return Ok(value.clone());
        }
        let value = Arc::new(make()?);
        // Dropping the parent's would wait for threads that are gone.
        std::mem::forget(held.replace((process, value.clone())));
        Ok(value)
    }
}

pub(super) struct Network {
    pub runtime: Runtime,
    pub requests: Semaphore,
}

pub(super) fn network() -> io::Result<Arc<Network>> {
    static NETWORK: PerProcess<Network> = PerProcess::new();
    NETWORK.get(|| {
        #[expect(deprecated, reason = "ring has no post-quantum key exchange, but is small and quick to build")]
        let provider = rustls::crypto::ring::default_provider();
        // This fails only if the program has chosen a provider itself, which then serves.
        _ = provider.install_default();
        let threads = std::thread::available_parallelism().map_or(1, |cores| MOST_THREADS.min(cores.get()));
        let mut builder = Builder::new_multi_thread();
        let runtime = builder.worker_threads(threads).thread_name("twinarrow-network").enable_all().build()?;
        Ok(Network { runtime, requests: Semaphore::new(REQUESTS) })
    })
}

/// Blocks until a future is done or the query is interrupted. Unlike tokio's own, it may be called from async code.
pub(super) fn wait<T>(future: impl Future<Output = T>) -> io::Result<T> {
    struct Sleeper(std::thread::Thread);

    impl Wake for Sleeper {
        fn wake(self: Arc<Self>) {
            self.0.unpark();
        }
    }

    let (network, waker) = (network()?, Waker::from(Arc::new(Sleeper(std::thread::current()))));
    let (_within, mut future) = (network.runtime.enter(), pin!(tokio::task::unconstrained(future)));
    loop {
        if let Poll::Ready(done) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return Ok(done);
        }
        watch::check();
        std::thread::park_timeout(watch::INTERVAL);
    }
}
