//! Scans of files, less their secrets.

use std::collections::BTreeMap;

use twinarrow_device::{Error, Result};

use super::document::{self, Partitioning, Source, Step};
use super::{Reading, Writing};
use crate::query::Files;
use crate::{FileFormat, Hive, Location, Query};

/// The storage options that say where and how to connect, without a store's prefix. Any other may be a secret.
const SETTINGS: [&str; 18] = [
    "account_name",
    "allow_http",
    "base_url",
    "connect_timeout",
    "default_region",
    "endpoint",
    "endpoint_url",
    "max_retries",
    "read_timeout",
    "region",
    "request_payer",
    "retry_init_backoff_ms",
    "retry_max_backoff_ms",
    "retry_timeout_ms",
    "skip_signature",
    "timeout",
    "use_emulator",
    "virtual_hosted_style_request",
];

fn is_setting(name: &str, value: &str) -> bool {
    let bare = ["aws_", "azure_storage_", "azure_", "google_"].into_iter().find_map(|prefix| name.strip_prefix(prefix));
    // An endpoint can carry a password or a signature.
    SETTINGS.contains(&bare.unwrap_or(name)) && !value.contains(['@', '?'])
}

impl Files {
    pub(super) fn write(&self, writing: &Writing) -> Result<Step> {
        let sources = self.locations.iter().map(|location| source(location, writing)).collect::<Result<_>>()?;
        let partitioning = |hive| Partitioning { hive_partitioning: hive == Hive::Always };
        Ok(match self.format.clone() {
            FileFormat::Parquet(hive) => Step::ScanParquet(document::Files { sources, options: partitioning(hive) }),
            FileFormat::Ipc(hive) => Step::ScanIpc(document::Files { sources, options: partitioning(hive) }),
            FileFormat::Csv(options) => Step::ScanCsv(document::Files { sources, options: *options }.into()),
            FileFormat::Ndjson(options) => Step::ScanNdjson(document::Files { sources, options }.into()),
        })
    }
}

fn source(location: &Location, writing: &Writing) -> Result<Source> {
    let (typed, options) = location.as_given();
    let path = typed.to_str().ok_or_else(|| Error::Invalid(format!("{} is not UTF-8", typed.display())))?.into();
    let is_written = |(name, value): &(String, String)| writing.credentials || is_setting(name, value);
    let (storage_options, withheld): (BTreeMap<_, _>, _) = options.into_iter().partition(is_written);
    let withheld = Vec::from_iter(withheld.into_keys());
    let secret = match location.name_without_secret()? {
        Some(name) if !writing.credentials => format!("the URL of {} has a user or a query", name.display()),
        _ if writing.must_be_whole && !withheld.is_empty() => format!("a scan has {}", withheld.join(", ")),
        _ => return Ok(Source { path, storage_options, withheld }),
    };
    Err(Error::Invalid(format!("{secret}, which may be secret; only serialize with credentials=True writes that")))
}

impl<Options: Default> document::Files<Options> {
    pub(super) fn open(self, format: fn(Options) -> FileFormat, reading: &Reading) -> Result<Query> {
        let locations = self.sources.into_iter().map(|source| location(source, reading)).collect::<Result<Vec<_>>>()?;
        Query::scan(locations, format(self.options))
    }
}

fn location(Source { path, storage_options, withheld }: Source, reading: &Reading) -> Result<Location> {
    if !withheld.is_empty() && reading.storage_options.is_none() {
        let remedy = "pass storage_options, which may be empty if the environment has the credentials";
        return Err(Error::Invalid(format!("the plan was written without {}; {remedy}", withheld.join(", "))));
    }
    let given = reading.storage_options.iter().flatten().cloned();
    Ok(Location::from(path).with_options(storage_options).with_options(given))
}

impl From<Partitioning> for Hive {
    fn from(partitioning: Partitioning) -> Self {
        if partitioning.hive_partitioning { Self::Always } else { Self::Never }
    }
}
