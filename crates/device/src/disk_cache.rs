//! Compiled kernels, kept between processes. Any trouble with the cache just means compiling again.

use std::cmp::Reverse;
use std::fs::{self, DirBuilder, File};
use std::hash::{DefaultHasher, Hasher};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::SystemTime;

use tempfile::NamedTempFile;

use crate::Result;

const DRAFT_PREFIX: &str = ".kernel-draft-";
/// Room for over ten thousand kernels.
const MOST_BYTES: u64 = 2 << 30;
/// The folder is measured at a process's first write, and again each time it has written this much.
const PRUNED_EVERY: u64 = MOST_BYTES / 16;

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
        // Few systems keep the time of the last read.
        let _ = File::open(&path).and_then(|entry| entry.set_modified(SystemTime::now()));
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
    let mut draft = NamedTempFile::with_prefix_in(DRAFT_PREFIX, folder)?;
    draft.write_all(entry)?;
    draft.persist(path)?;
    static WRITTEN: AtomicU64 = AtomicU64::new(PRUNED_EVERY);
    if WRITTEN.fetch_add(entry.len() as u64, Relaxed) >= PRUNED_EVERY {
        WRITTEN.store(0, Relaxed);
        prune(folder, MOST_BYTES - PRUNED_EVERY)?;
    }
    Ok(())
}

/// Removes the entries used longest ago, until at most `room` bytes are left. Abandoned drafts go the same way.
fn prune(folder: &Path, room: u64) -> io::Result<()> {
    let describe = |entry: fs::DirEntry| {
        let file = entry.metadata().ok().filter(fs::Metadata::is_file)?;
        is_ours(entry.file_name().to_str()?).then_some((Reverse(file.modified().ok()?), file.len(), entry.path()))
    };
    let mut entries = Vec::from_iter(fs::read_dir(folder)?.flatten().filter_map(describe));
    entries.sort();
    let mut total = 0;
    for (_, bytes, path) in entries {
        total += bytes;
        if total > room {
            // Another process may have removed it first.
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

/// The user chooses the folder, and may keep other files in it.
fn is_ours(name: &str) -> bool {
    name.starts_with(DRAFT_PREFIX) || name.len() == 16 && name.bytes().all(|byte| byte.is_ascii_hexdigit())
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
    fn pruning_keeps_the_entries_used_last_and_other_files() {
        let folder = tempfile::tempdir().unwrap();
        let get = |key: u8, binary: u8| compiled_in(folder.path(), &[key], || Ok(vec![binary; 91])).unwrap()[0];
        assert_eq!([1, 2, 3].map(|key| get(key, key)), [1, 2, 3]);
        fs::write(folder.path().join("notes.txt"), [0; 1000]).unwrap();
        for entry in fs::read_dir(&folder).unwrap() {
            File::open(entry.unwrap().path()).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
        }
        assert_eq!([get(1, 0), get(3, 0)], [1, 3]);

        prune(folder.path(), 250).unwrap();
        assert_eq!([1, 2, 3].map(|key| get(key, 0)), [1, 0, 3]);
        assert!(folder.path().join("notes.txt").exists());
    }

    #[test]
    fn a_folder_that_others_can_write_is_refused() {
        let root = tempfile::tempdir().unwrap();
        let folder = private_folder(root.path().join("kernels")).unwrap();
        fs::set_permissions(&folder, fs::Permissions::from_mode(0o777)).unwrap();
        assert_eq!(private_folder(folder), None);
    }
}
