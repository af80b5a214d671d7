//! The settings of one call. They are JSON, so that one can be added with no change to the ABI.

use std::collections::BTreeMap;
use std::ffi::c_char;

use serde::Deserialize;
use twinarrow::{Error, Placement, Result, with_memory_limit, with_placement};
use twinarrow_device::limit;
use twinarrow_interchange::Trust;

use crate::optional_text;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Written {
    device: Option<String>,
    memory_limit: Option<String>,
    trust_input: bool,
    storage_options: Option<BTreeMap<String, String>>,
}

pub(crate) struct Settings {
    pub scope: Scope,
    pub trust: Trust,
    pub storage_options: Option<Vec<(String, String)>>,
}

/// What holds while a call, or a later read of its stream, does its work.
#[derive(Clone, Copy)]
pub(crate) struct Scope {
    placement: Placement,
    memory_limit: Option<usize>,
}

impl Settings {
    /// # Safety
    /// `json` must be null or a C string.
    pub unsafe fn read(json: *const c_char) -> Result<Self> {
        // SAFETY: the caller's promise.
        let written = unsafe { optional_text(json, "settings") }?.map(serde_json::from_str).transpose();
        let Written { device, memory_limit, trust_input, storage_options } = written
            .map_err(|cause| Error::Invalid(format!("the settings are not valid: {cause}")))?
            .unwrap_or_default();
        let scope = Scope {
            placement: device.map_or_else(Placement::current, |name| name.parse())?,
            memory_limit: memory_limit.map_or_else(limit::current, |size| limit::parse(&size).map(Some))?,
        };
        let trust = if trust_input { Trust::Contents } else { Trust::Lengths };
        Ok(Self { scope, trust, storage_options: storage_options.map(Vec::from_iter) })
    }
}

impl Scope {
    pub fn enter<T>(self, work: impl FnOnce() -> T) -> T {
        with_placement(self.placement, || with_memory_limit(self.memory_limit, work))
    }
}
