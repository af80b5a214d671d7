//! Copies of files that can only be read from start to end, such as compressed ones, to be read at any place.

use std::fs::File;
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use twinarrow_device::{Result, limit, scratch, watch};
use twinarrow_kernels::stress;

use super::origin::{Origin, Place, failure};

const BLOCK_BYTES: usize = 1 << 20;
const MOST_IN_MEMORY: usize = 64 << 20;

/// Holds the copies of one scan: the first in memory, and the rest in one temporary file that has no name.
pub(crate) struct Scratch(Mutex<Room>);

struct Room {
    in_memory: usize,
    file: Option<Arc<File>>,
    written: u64,
}

pub(super) struct Copied(Vec<Block>);

enum Block {
    Held(Vec<u8>),
    Written(Arc<File>, u64),
}

impl Scratch {
    pub fn new() -> Result<Self> {
        let in_memory = limit::current()?.map_or(MOST_IN_MEMORY, |limit| MOST_IN_MEMORY.min(limit / 16));
        Ok(Self(Room { in_memory: stress::size(in_memory, 1000), file: None, written: 0 }.into()))
    }

    /// All that `reader` gives, as a file of this name.
    pub fn copy(&self, name: PathBuf, mut reader: impl Read) -> Result<Origin> {
        let (mut blocks, mut len) = (Vec::new(), 0);
        while len == blocks.len() * BLOCK_BYTES {
            watch::check();
            let mut block = Vec::new();
            len += (&mut reader).take(BLOCK_BYTES as u64).read_to_end(&mut block).map_err(|e| failure(&name, e))?;
            blocks.push(self.keep(block)?);
        }
        Ok(Origin { name, len: len as u64, place: Place::Copied(Copied(blocks).into()) })
    }

    fn keep(&self, mut block: Vec<u8>) -> Result<Block> {
        let mut room = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(left) = room.in_memory.checked_sub(block.len()) {
            room.in_memory = left;
            block.shrink_to_fit();
            return Ok(Block::Held(block));
        }
        let (file, start) = (room.file.clone().map_or_else(|| scratch::file().map(Arc::new), Ok)?, room.written);
        (room.file, room.written) = (Some(file.clone()), start + block.len() as u64);
        drop(room);
        file.write_all_at(&block, start).map(|()| Block::Written(file, start)).map_err(scratch::error)
    }
}

impl Copied {
    pub fn fill(&self, start: u64, mut bytes: &mut [u8]) -> io::Result<()> {
        let mut within = start as usize % BLOCK_BYTES;
        for block in &self.0[start as usize / BLOCK_BYTES..] {
            let piece;
            (piece, bytes) = bytes.split_at_mut(bytes.len().min(BLOCK_BYTES - within));
            match block {
                Block::Held(held) => piece.copy_from_slice(&held[within..][..piece.len()]),
                Block::Written(file, start) => file.read_exact_at(piece, start + within as u64)?,
            }
            if bytes.is_empty() {
                break;
            }
            within = 0;
        }
        Ok(())
    }
}
