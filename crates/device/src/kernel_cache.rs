//! The kernels that one GPU has built.

use std::sync::OnceLock;

use foldhash::HashMap;
use parking_lot::{Mutex, RwLock};

use crate::backend::Program;
use crate::{Error, Result, background};

/// Maps a launch's key to its program, for the life of the process.
#[derive(Default)]
pub(crate) struct KernelCache(RwLock<HashMap<Box<[u8]>, &'static Entry>>);

#[derive(Default)]
struct Entry {
    /// The program, or the compiler's complaint, which a second try would only repeat.
    outcome: OnceLock<Result<Box<dyn Program>, String>>,
    /// Threads that want the same kernel share one build. Different kernels build side by side.
    building: Mutex<()>,
}

impl KernelCache {
    pub fn get_or_build(
        &self,
        key: &[u8],
        build: impl FnOnce() -> Result<Box<dyn Program>>,
    ) -> Result<&'static dyn Program> {
        let known = self.0.read().get(key).copied();
        let entry =
            known.unwrap_or_else(|| self.0.write().entry(key.into()).or_insert_with(|| Box::leak(Box::default())));
        let outcome = entry.outcome.get().map_or_else(|| entry.build(build), Ok)?;
        outcome.as_deref().map_err(|complaint| Error::Compile(complaint.clone()))
    }
}

impl Entry {
    #[cold]
    fn build(&self, build: impl FnOnce() -> Result<Box<dyn Program>>) -> Result<&Result<Box<dyn Program>, String>> {
        background::ask_to_wait()?;
        let _turn = self.building.lock();
        if let Some(outcome) = self.outcome.get() {
            return Ok(outcome);
        }
        let outcome = match build() {
            Ok(program) => Ok(program),
            Err(Error::Compile(complaint)) => Err(complaint),
            Err(passing) => return Err(passing),
        };
        Ok(self.outcome.get_or_init(|| outcome))
    }
}
