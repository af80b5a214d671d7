//! From a path that a user typed to a list of files.

use std::io;
use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};
use twinarrow_device::{Error, Result};

use super::is_hidden;

/// The files that a path, folder or glob stands for, in order of name. There is at least one.
pub(super) fn expand(typed: &Path) -> Result<Vec<PathBuf>> {
    // Absolute, so that a plan survives a change of working folder.
    let path = std::path::absolute(from_home(typed)).map_err(|source| Error::Io { path: typed.to_owned(), source })?;
    let mut files = Vec::new();
    for found in if path.exists() { vec![path] } else { matches(&path)? } {
        gather(found, &mut files)?;
    }
    if files.is_empty() {
        let source = io::Error::new(io::ErrorKind::NotFound, "no such file");
        return Err(Error::Io { path: typed.to_owned(), source });
    }
    Ok(files)
}

/// A path with the home folder in place of a leading `~`.
pub(super) fn from_home(typed: &Path) -> PathBuf {
    match (typed.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => typed.to_owned(),
    }
}

fn matches(path: &Path) -> Result<Vec<PathBuf>> {
    // What exists is taken literally, so a folder may have brackets in its name.
    let folder = path.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(path);
    let rest = path.strip_prefix(folder).expect("an ancestor is a prefix");
    let pattern = Path::new(&Pattern::escape(&folder.to_string_lossy())).join(rest);
    let options = MatchOptions { require_literal_leading_dot: true, ..MatchOptions::new() };
    glob::glob_with(&pattern.to_string_lossy(), options)
        .map_err(|error| Error::Invalid(format!("{}: no such file, and not a glob: {}", path.display(), error.msg)))?
        .map(|found| found.map_err(|error| Error::Io { path: error.path().to_owned(), source: error.into() }))
        .collect()
}

/// Adds a file, or all the files under a folder.
fn gather(path: PathBuf, files: &mut Vec<PathBuf>) -> Result<()> {
    if !path.is_dir() {
        files.push(path);
        return Ok(());
    }
    let entries = path.read_dir().and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let mut entries = entries.map_err(|source| Error::Io { path, source })?;
    entries.retain(|entry| !is_hidden(&entry.file_name().to_string_lossy()));
    entries.sort_by_key(|entry| entry.file_name());
    entries.into_iter().try_for_each(|entry| gather(entry.path(), files))
}
