//! Files on the web and in cloud stores, through `object_store`.

mod failure;
mod object;
mod runtime;
mod store;
mod upload;

use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;

use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use glob::{MatchOptions, Pattern};
use object_store::path::Path as Key;
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt};
use twinarrow_device::Result;

use failure::Failure;
pub(crate) use object::Fetch;
pub(super) use object::Object;
pub(super) use runtime::REQUESTS;
use runtime::wait;
pub(super) use store::Stores;
use store::{Client, Store};
pub(super) use upload::Upload;

use super::location::{Kind, Link};
use super::origin::{Origin, Place, failure};
use super::{Scratch, is_hidden};

const WILDCARDS: [char; 3] = ['*', '?', '['];

/// The files that a link stands for, in order of name. There is at least one.
pub(super) fn expand(link: &Link, store: &Arc<Store>, scratch: &Scratch) -> Result<Vec<Origin>> {
    let found = || {
        let client = store.client()?;
        let origin = |found: ObjectMeta| Origin {
            name: link.name(found.location.as_ref()),
            len: found.size,
            place: Place::Remote(Object::new(store.clone(), found).into()),
        };
        if link.kind != Kind::Web {
            return Ok(Vec::from_iter(in_bucket(link, &*client.objects)?.into_iter().map(origin)));
        }
        Ok(vec![match with_ranges(&client)? {
            Some(found) => origin(found),
            None => download(link.name(""), &client, scratch).map_err(io::Error::other)?,
        }])
    };
    found().map_err(|source| failure(&link.name(link.key), source))
}

/// A file on the web, if its server gives parts of it. A signed URL allows only `GET`, so that asks for one byte.
fn with_ranges(client: &Client) -> io::Result<Option<ObjectMeta>> {
    match wait(client.objects.get_opts(&Key::default(), GetOptions::new().with_range(Some(0..1))))? {
        Ok(first) => Ok(Some(first.meta)),
        Err(error) if failure::rules_out_ranges(&error) => Ok(None),
        Err(error) => Err(Failure::from(error).into()),
    }
}

fn download(name: PathBuf, client: &Client, scratch: &Scratch) -> Result<Origin> {
    let pieces = wait(client.download()).and_then(|pieces| Ok(pieces?)).map_err(|source| failure(&name, source))?;
    scratch.copy(name, Body { pieces, piece: Bytes::new() })
}

struct Body {
    pieces: BoxStream<'static, Result<Bytes, Failure>>,
    piece: Bytes,
}

impl Read for Body {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        while self.piece.is_empty()
            && let Some(piece) = wait(self.pieces.next())?
        {
            self.piece = piece?;
        }
        Ok(super::origin::drain(&mut self.piece, bytes))
    }
}

/// As on a local disk, a key that exists is that file, and a folder is all the files under it.
fn in_bucket(link: &Link, objects: &dyn ObjectStore) -> io::Result<Vec<ObjectMeta>> {
    let typed = key(link.key)?;
    let wildcard = typed.as_ref().find(WILDCARDS);
    if wildcard.is_none() && !typed.is_root() && !link.key.ends_with('/') {
        match wait(objects.head(&typed))? {
            Err(object_store::Error::NotFound { .. }) => {}
            found => return Ok(vec![found.map_err(Failure::from)?]),
        }
    }
    let folder = match wildcard {
        Some(first) => key(typed.as_ref()[..first].rsplit_once('/').map_or("", |(folder, _)| folder))?,
        None => typed.clone(),
    };
    let mut found: Vec<ObjectMeta> = wait(objects.list(Some(&folder)).try_collect())?.map_err(Failure::from)?;
    if let Some(exact) = found.iter().find(|file| file.location == typed && file.size > 0) {
        return Ok(vec![exact.clone()]);
    }
    let (glob, options) = (Pattern::new(typed.as_ref()), MatchOptions::new());
    let options = MatchOptions { require_literal_separator: true, require_literal_leading_dot: true, ..options };
    let is_named =
        |path: &str| path == typed.as_ref() || glob.as_ref().is_ok_and(|glob| glob.matches_with(path, options));
    found.retain(|file| {
        let mut path = file.location.as_ref();
        while !is_named(path) {
            let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
            if name.is_empty() || is_hidden(name) {
                return false;
            }
            path = folder;
        }
        // Consoles and Hadoop mark a folder with an object of no bytes.
        file.size > 0
    });
    found.sort_by(|one, other| one.location.parts().cmp(other.location.parts()));
    if found.is_empty() { Err(io::Error::new(io::ErrorKind::NotFound, "no such file")) } else { Ok(found) }
}

fn key(typed: &str) -> io::Result<Key> {
    let rule = "a key cannot have an empty part, a part of dots alone, or a control character";
    Key::parse(typed).map_err(|_| io::Error::new(io::ErrorKind::InvalidInput, rule))
}
