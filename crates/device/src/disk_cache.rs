//! Compiled kernels, kept between processes. Any trouble with the cache just means compiling again.

use std::fs::{self, DirBuilder};
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use tempfile::NamedTempFile;

use crate::Result;

static FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let variable = |name| std::env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
    let user_cache = || variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
    let root = variable("TWINARROW_CACHE_DIR").or_else(|| Some(user_cache()?.join("twinarrow")))?;
    private_folder(root.join("kernels"))
});

/// What `compile` makes of `source`. `compiler` must name everything else that the result depends on.
pub(crate) fn compiled(compiler: &str, source: &str, compile: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    match &*FOLDER {
        Some(folder) => compiled_in(folder, format!("{compiler}\0{source}\0").as_bytes(), compile),
        None => compile(),
    }
}

/// Entries are code that will be run, so a folder that others can write to is not used.
fn private_folder(path: PathBuf) -> Option<PathBuf> {
    DirBuilder::new().recursive(true).mode(0o700).create(&path).ok()?;
    let folder = fs::metadata(&path).ok()?;
    // SAFETY: `geteuid` has no preconditions.
    (folder.uid() == unsafe { libc::geteuid() } && folder.mode() & 0o022 == 0).then_some(path)
}

/// An entry holds its whole key, so two that share a file name are told apart. A checksum and the binary follow.
fn compiled_in(folder: &Path, key: &[u8], compile: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    let path = folder.join(format!("{:016x}", digest(key)));
    if let Some(binary) = read(&path, key) {
        return Ok(binary);
    }
    let binary = compile()?;
    // A full or read-only disk costs only time.
    let _ = write(folder, &path, &[key, &digest(&binary).to_le_bytes(), &binary].concat());
    Ok(binary)
}

fn read(path: &Path, key: &[u8]) -> Option<Vec<u8>> {
    let entry = fs::read(path).ok()?;
    let (checksum, binary) = entry.strip_prefix(key)?.split_first_chunk()?;
    (u64::from_le_bytes(*checksum) == digest(binary)).then(|| binary.into())
}

fn write(folder: &Path, path: &Path, entry: &[u8]) -> io::Result<()> {
    let mut draft = NamedTempFile::new_in(folder)?;
    draft.write_all(entry)?;
    draft.persist(path)?;
    Ok(())
}

fn digest(bytes: &[u8]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(bytes);
    hasher.finish()
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn an_entry_is_reused_until_it_is_damaged() {
        let folder = tempfile::tempdir().unwrap();
        let get = |binary: u8| compiled_in(folder.path(), b"key", || Ok(vec![binary; 4])).unwrap()[0];
        assert_eq!([get(1), get(2)], [1, 1]);

        let path = fs::read_dir(&folder).unwrap().next().unwrap().unwrap().path();
        let intact = fs::read(&path).unwrap();
        for at in 0..intact.len() {
            let mut flipped = intact.clone();
            flipped[at] ^= 1;
            for damaged in [&flipped, &intact[..at]] {
                fs::write(&path, damaged).unwrap();
                assert_eq!([get(3), get(4)], [3, 3]);
            }
        }
    }

    #[test]
    fn a_folder_that_others_can_write_is_refused() {
        let root = tempfile::tempdir().unwrap();
        let folder = private_folder(root.path().join("kernels")).unwrap();
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o777)).unwrap();
        assert_eq!(private_folder(folder), None);
    }
}
