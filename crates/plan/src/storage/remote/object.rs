//! Ranges of one version of a remote file.

use std::io::{self, ErrorKind};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError, Weak};

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared, try_join_all};
use object_store::{GetOptions, ObjectMeta};
use tokio::task::AbortHandle;
use twinarrow_kernels::stress;

use super::failure::Failure;
use super::runtime::{network, wait};
use super::store::Store;
use crate::storage::coalesced;

/// A longer range comes sooner over several connections.
const REQUEST_BYTES: usize = 8 << 20;
/// So few bytes cost less than another request.
const GAP_BYTES: u64 = 16 << 10;

pub(in crate::storage) struct Object {
    store: Arc<Store>,
    version: Arc<ObjectMeta>,
    fetches: Mutex<Vec<Weak<Fetch>>>,
}

/// Bytes that are on their way, or that have come. Dropping it ends its requests.
pub(crate) struct Fetch {
    range: Range<u64>,
    bytes: Shared<BoxFuture<'static, Result<Bytes, Failure>>>,
    task: AbortHandle,
    /// A forked child would wait for ever.
    process: u32,
}

impl Drop for Fetch {
    fn drop(&mut self) {
        if self.process == std::process::id() {
            self.task.abort();
        }
    }
}

impl Object {
    pub(super) fn new(store: Arc<Store>, version: ObjectMeta) -> Self {
        Self { store, version: version.into(), fetches: Mutex::default() }
    }

    pub fn read(&self, range: Range<u64>) -> io::Result<Bytes> {
        if range.is_empty() {
            return Ok(Bytes::new());
        }
        let fetch = self.fetch(range.clone())?;
        let (bytes, start) = (wait(fetch.bytes.clone())??, fetch.range.start);
        Ok(bytes.slice((range.start - start) as usize..(range.end - start) as usize))
    }

    /// A fetch that cannot start is left for the read to report.
    pub fn read_ahead(&self, ranges: impl Iterator<Item = Range<u64>>) -> Vec<Arc<Fetch>> {
        let ranges = coalesced(ranges.collect(), GAP_BYTES, REQUEST_BYTES as u64);
        ranges.into_iter().filter_map(|range| self.fetch(range).ok()).collect()
    }

    /// A fetch that covers a range.
    fn fetch(&self, range: Range<u64>) -> io::Result<Arc<Fetch>> {
        let (mut fetches, process) = (self.fetches.lock().unwrap_or_else(PoisonError::into_inner), std::process::id());
        fetches.retain(|fetch| fetch.strong_count() > 0);
        let covers = |fetch: &Arc<Fetch>| fetch.range.start <= range.start && range.end <= fetch.range.end;
        if let Some(fetch) = fetches.iter().filter_map(Weak::upgrade).filter(covers).find(|own| own.process == process)
        {
            return Ok(fetch);
        }
        let task = network()?.runtime.spawn(self.get(range.clone())?);
        let failed = |_| Err(Failure(ErrorKind::Other, "the request could not be made with these options".into()));
        let (abort, bytes) = (task.abort_handle(), task.map(move |ended| ended.unwrap_or_else(failed)));
        let fetch = Arc::new(Fetch { range, bytes: bytes.boxed().shared(), task: abort, process });
        fetches.push(Arc::downgrade(&fetch));
        Ok(fetch)
    }

    fn get(&self, range: Range<u64>) -> io::Result<impl Future<Output = Result<Bytes, Failure>> + use<>> {
        let (client, network, step) = (self.store.client()?, network()?, stress::size(REQUEST_BYTES, 20_000));
        let request = |start: u64| {
            let (client, network, version) = (client.clone(), network.clone(), self.version.clone());
            let range = start..range.end.min(start + step as u64);
            async move {
                let _turn = network.requests.acquire().await;
                let options = GetOptions::new().with_range(Some(range.clone()));
                let answer = client.objects.get_opts(&version.location, options).await?;
                if !is_same(&answer.meta, &version) {
                    return Err(Failure::changed());
                }
                let bytes = Some(answer.bytes().await?).filter(|bytes| bytes.len() as u64 == range.end - start);
                bytes.ok_or_else(|| {
                    Failure(ErrorKind::InvalidData, "the server sent another length than it said".into())
                })
            }
        };
        let joined = |mut pieces: Vec<Bytes>| if pieces.len() == 1 { pieces.remove(0) } else { pieces.concat().into() };
        Ok(try_join_all(range.clone().step_by(step).map(request)).map(move |pieces| pieces.map(joined)))
    }
}

/// A listing may leave out the quotes of a tag, and give a finer time than a header can.
fn is_same(now: &ObjectMeta, before: &ObjectMeta) -> bool {
    let has_same_mark = match (&now.e_tag, &before.e_tag) {
        (Some(now), Some(before)) => now.trim_matches('"') == before.trim_matches('"'),
        _ => now.last_modified.timestamp() == before.last_modified.timestamp(),
    };
    has_same_mark && now.size == before.size
}
