//! Writes to a cloud store, which shows an object only once all of it has come.

use std::io;
use std::mem::take;
use std::sync::Arc;
use std::time::Duration;

use object_store::path::Path as Key;
use object_store::{MultipartUpload, ObjectStoreExt};
use tokio::task::JoinSet;
use twinarrow_device::{Error, Result};

use super::failure::Failure;
use super::key;
use super::runtime::{network, wait};
use super::store::{Client, Stores};
use crate::storage::location::{Kind, Link};
use crate::storage::origin::failure;

/// S3 takes 10,000 parts, and some stores want all but the last to have one length.
const PART_BYTES: usize = 16 << 20;
const PARTS_AT_ONCE: usize = 3;
/// How long a failed or interrupted query waits for the store to drop its parts.
const ABORT_TIME: Duration = Duration::from_millis(500);

pub(in crate::storage) struct Upload {
    client: Arc<Client>,
    key: Key,
    unsent: Vec<u8>,
    /// Begun once there is more than one request should hold.
    parts: Option<Box<dyn MultipartUpload>>,
    sending: JoinSet<object_store::Result<()>>,
}

impl Upload {
    pub fn new(link: &Link, stores: &Stores) -> Result<Self> {
        let name = link.name(link.key);
        if link.kind == Kind::Web {
            let cause = "a web server may show a file that is half written; write to a path, or to s3, gs or az";
            return Err(Error::NotImplemented(format!("{}: {cause}", name.display())));
        }
        let (store, failed) = (stores.get(link)?, |source| failure(&name, source));
        if link.key.is_empty() || link.key.ends_with('/') {
            return Err(failed(io::ErrorKind::IsADirectory.into()));
        }
        let (client, key) = (store.client().map_err(failed)?, key(link.key).map_err(failed)?);
        Ok(Self { client, key, unsent: Vec::new(), parts: None, sending: JoinSet::new() })
    }

    pub fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // A buffer is flushed as it drops, which must not hold up work that has been stopped.
        if std::thread::panicking() {
            return Err(io::ErrorKind::BrokenPipe.into());
        }
        if self.unsent.len() == PART_BYTES {
            wait(self.send(PARTS_AT_ONCE - 1))??;
        }
        let taken = &bytes[..bytes.len().min(PART_BYTES - self.unsent.len())];
        self.unsent.extend_from_slice(taken);
        Ok(taken.len())
    }

    pub fn publish(mut self) -> io::Result<()> {
        let published = async {
            if self.parts.is_none() {
                self.client.objects.put(&self.key, take(&mut self.unsent).into()).await?;
                return Ok::<_, Failure>(());
            }
            self.send(0).await?.complete().await?;
            self.parts = None;
            Ok(())
        };
        Ok(wait(published)??)
    }

    /// Starts to send what is unsent as a part, and waits until only so many are on their way.
    async fn send(&mut self, left: usize) -> Result<&mut dyn MultipartUpload, Failure> {
        let parts = match self.parts.take() {
            Some(parts) => parts,
            None => self.client.objects.put_multipart(&self.key).await?,
        };
        let parts = self.parts.insert(parts);
        self.sending.spawn(parts.put_part(take(&mut self.unsent).into()));
        while self.sending.len() > left
            && let Some(sent) = self.sending.join_next().await
        {
            sent.map_err(|error| Failure::of(&error))??;
        }
        Ok(&mut **parts)
    }
}

impl Drop for Upload {
    /// A store keeps the parts of an unfinished upload, and charges for them, until it is told not to.
    fn drop(&mut self) {
        if let (Some(mut parts), Ok(network)) = (self.parts.take(), network()) {
            let (mut sending, (done, is_done)) = (take(&mut self.sending), std::sync::mpsc::channel());
            network.runtime.spawn(async move {
                sending.shutdown().await;
                done.send(parts.abort().await)
            });
            _ = is_done.recv_timeout(ABORT_TIME);
        }
    }
}
