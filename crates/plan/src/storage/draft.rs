//! A file that takes the place of another in one step.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;
use twinarrow_device::{Error, Result};

use super::local::from_home;
use super::origin::failure;
use super::remote::{Stores, Upload};
use super::{Address, Location};

/// What is written to it is seen once it is published, and is removed if it is dropped.
pub(crate) struct Draft {
    pub name: PathBuf,
    place: Place,
}

enum Place {
    Local(HiddenFile),
    Remote(Upload),
}

impl Draft {
    pub fn new(location: &Location) -> Result<Self> {
        Ok(match location.address()? {
            Address::Local(name) => {
                Self { place: Place::Local(HiddenFile::beside(&name).map_err(|source| failure(&name, source))?), name }
            }
            Address::Remote(link) => {
                Self { name: link.name(link.key), place: Place::Remote(Upload::new(&link, &Stores::default())?) }
            }
        })
    }

    /// Names the target in the error of a write.
    pub fn blame(&self) -> impl Fn(io::Error) -> Error + Sync + use<> {
        let name = self.name.clone();
        move |source| failure(&name, source)
    }

    pub fn publish(self) -> io::Result<()> {
        match self.place {
            Place::Local(file) => file.publish(),
            Place::Remote(upload) => upload.publish(),
        }
    }
}

impl Write for Draft {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match &mut self.place {
            Place::Local(hidden) => hidden.file.as_file().write(bytes),
            Place::Remote(upload) => upload.write(bytes),
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct HiddenFile {
    file: NamedTempFile,
    target: PathBuf,
    replaces: bool,
}

impl HiddenFile {
    fn beside(path: &Path) -> io::Result<Self> {
        // A link is followed, as it is by a plain write.
        let path = std::path::absolute(from_home(path))?;
        let target = path.canonicalize().unwrap_or(path);
        let existing = target.metadata().ok();
        match &existing {
            Some(found) if found.is_dir() => return Err(io::ErrorKind::IsADirectory.into()),
            Some(found) if !found.is_file() => return Err(io::Error::other("only a regular file can be replaced")),
            // Renaming would get round the file's own protection.
            Some(_) => drop(OpenOptions::new().write(true).open(&target)?),
            None => {}
        }
        let folder = target.parent().unwrap_or(&target);
        let file = tempfile::Builder::new().prefix(".twinarrow-").make_in(folder, |path| File::create_new(path))?;
        if let Some(found) = &existing {
            file.as_file().set_permissions(found.permissions())?;
        }
        Ok(Self { file, target, replaces: existing.is_some() })
    }

    fn publish(self) -> io::Result<()> {
        if self.replaces {
            // Some file systems report a full disk only now, and a crash must not lose both versions.
            self.file.as_file().sync_data()?;
        }
        self.file.persist(self.target).map(drop).map_err(|failure| failure.error)
    }
}
