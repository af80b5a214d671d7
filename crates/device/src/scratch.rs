//! Temporary files for what does not fit in memory.

use std::fs::{File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;

use memmap2::MmapRaw;

use crate::{Error, Result, watch};

/// An empty file in the temporary folder that only this user can read. It has no name, so nothing is left of it once
/// it is closed, however the process ends.
pub fn file() -> Result<File> {
    let file = tempfile::tempfile().map_err(error)?;
    file.set_permissions(Permissions::from_mode(0o600)).map_err(error)?;
    Ok(file)
}

/// The error for a failure of such a file.
pub fn error(cause: io::Error) -> Error {
    let source = io::Error::new(cause.kind(), format!("cannot spill to this folder, which TMPDIR can change: {cause}"));
    Error::Io { path: std::env::temp_dir(), source }
}

/// Zeroed pages that the system can write to disk when memory is short.
pub(crate) fn pages(bytes: usize) -> Result<MmapRaw> {
    static ZEROS: [u8; 64 << 10] = [0; _];
    let mut file = file()?;
    // A page with no room on the disk would end the process when it is first touched.
    for start in (0..bytes).step_by(ZEROS.len()) {
        watch::check();
        file.write_all(&ZEROS[..ZEROS.len().min(bytes - start)]).map_err(error)?;
    }
    MmapRaw::map_raw(&file).map_err(error)
}
