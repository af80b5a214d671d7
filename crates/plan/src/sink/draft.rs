//! A file that takes the place of another in one step.

use std::fs::{File, OpenOptions};
use std::io;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::scan::from_home;

/// A hidden file beside its target. It is removed if it is dropped.
pub(super) struct Draft {
    file: NamedTempFile,
    target: PathBuf,
    replaces: bool,
}

impl Draft {
    /// The draft, and a handle to write it with.
    pub fn new(path: &Path) -> io::Result<(Self, File)> {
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
        let handle = file.as_file().try_clone()?;
        Ok((Self { file, target, replaces: existing.is_some() }, handle))
    }

    pub fn publish(self) -> io::Result<()> {
        if self.replaces {
            // Some file systems report a full disk only now, and a crash must not lose both versions.
            self.file.as_file().sync_data()?;
        }
        self.file.persist(self.target).map(drop).map_err(|failure| failure.error)
    }
}
