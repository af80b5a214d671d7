//! What a user typed to name a file. A URL may hold secrets, so none is ever shown as it was typed.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use twinarrow_device::{Error, Result};
use url::{Position, Url};

/// A path or a URL, with the options of its store. Anything that is a path converts to one.
#[derive(Clone)]
pub struct Location {
    typed: PathBuf,
    options: Options,
}

pub(super) type Options = BTreeMap<String, String>;

impl<P: AsRef<Path>> From<P> for Location {
    fn from(path: P) -> Self {
        Self { typed: path.as_ref().to_owned(), options: Options::new() }
    }
}

pub(super) enum Address<'a> {
    Local(PathBuf),
    Remote(Link<'a>),
}

/// A file, a folder or a glob in a store.
pub(super) struct Link<'a> {
    pub kind: Kind,
    /// The bucket. On the web it is the file itself, with any password and query.
    pub root: Url,
    /// The path within the bucket.
    pub key: &'a str,
    pub options: &'a Options,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Web,
    S3,
    Google,
    Azure,
}

impl Kind {
    fn of(scheme: &str) -> Option<Self> {
        Some(match &*scheme.to_ascii_lowercase() {
            "http" | "https" => Self::Web,
            "s3" | "s3a" => Self::S3,
            "gs" | "gcs" => Self::Google,
            "az" | "azure" | "adl" | "abfs" | "abfss" => Self::Azure,
            _ => return None,
        })
    }
}

impl Location {
    /// Adds credentials and settings, named as in the `object_store` crate. A local path has no use for them.
    pub fn with_options(mut self, options: impl IntoIterator<Item = (impl AsRef<str>, impl Into<String>)>) -> Self {
        self.options.extend(options.into_iter().map(|(key, value)| (key.as_ref().to_ascii_lowercase(), value.into())));
        self
    }

    /// The path or URL and the options, secrets included.
    pub(crate) fn as_given(&self) -> (&Path, Options) {
        (&self.typed, self.options.clone())
    }

    /// How it is shown, if it is a URL that has a user, a password or a query.
    pub(crate) fn name_without_secret(&self) -> Result<Option<PathBuf>> {
        let Address::Remote(link @ Link { kind: Kind::Web, .. }) = self.address()? else { return Ok(None) };
        let is_bare = link.root.username().is_empty() && link.root.password().is_none() && link.root.query().is_none();
        Ok((!is_bare).then(|| link.name(link.key)))
    }

    pub(super) fn address(&self) -> Result<Address<'_>> {
        let is_scheme = |(scheme, _): &(&str, _)| !scheme.is_empty() && !scheme.contains(['/', '.']);
        let parts = self.typed.to_str().and_then(|typed| typed.trim_start().split_once(":/")).filter(is_scheme);
        let Some((scheme, rest)) = parts else { return Ok(Address::Local(self.typed.clone())) };
        let invalid = |cause: &str| Error::Invalid(format!("a URL that starts with {scheme}: {cause}"));
        match (Kind::of(scheme), rest.strip_prefix('/')) {
            (Some(kind), Some(rest)) => self.link(kind, scheme, rest).map(Address::Remote).map_err(invalid),
            (None, Some(rest)) if scheme.eq_ignore_ascii_case("file") => {
                file(rest).map(Address::Local).map_err(invalid)
            }
            _ if Path::new(&format!("{scheme}:")).exists() => Ok(Address::Local(self.typed.clone())),
            (Some(_), None) => Err(invalid("needs two slashes there; pass it as a string, since a path drops one")),
            (None, Some(_)) => Err(invalid("cannot be opened; the schemes are http, https, s3, gs, az, abfs and file")),
            (None, None) => Ok(Address::Local(self.typed.clone())),
        }
    }

    /// As in the stores' own tools, a key is taken as it is written, and not as a part of a URL.
    fn link<'a>(&'a self, kind: Kind, scheme: &str, rest: &'a str) -> Result<Link<'a>, &'static str> {
        let (root, key) = if kind == Kind::Web { (rest, "") } else { rest.split_once('/').unwrap_or((rest, "")) };
        // In a glob, a question mark is not followed by a name and an equals sign.
        let is_parameter = |after: &str| after.split_once('=').is_some_and(|(name, _)| !name.contains('/'));
        if kind != Kind::Web && (root.contains(':') || rest.split('?').skip(1).any(is_parameter)) {
            return Err("cannot have a password, a port or a query; pass credentials and endpoints in storage_options");
        }
        let scheme = if kind == Kind::Google { "gs" } else { scheme };
        let root = Url::parse(&format!("{scheme}://{root}")).ok().filter(Url::has_host);
        Ok(Link { kind, root: root.ok_or("does not have a valid host or bucket")?, key, options: &self.options })
    }
}

fn file(rest: &str) -> Result<PathBuf, &'static str> {
    let path = Some(rest.strip_prefix("localhost").unwrap_or(rest)).filter(|path| path.starts_with('/'));
    let path = percent_decode_str(path.ok_or("needs an absolute path, as in file:///data/sales.csv")?);
    Ok(path.decode_utf8().map_err(|_| "is not UTF-8")?.into_owned().into())
}

impl Link<'_> {
    /// How a key is shown, with no user, password or query.
    pub fn name(&self, key: &str) -> PathBuf {
        let (scheme, place) = (self.root.scheme(), &self.root[Position::BeforeHost..Position::AfterPath]);
        match (self.kind, self.root.username()) {
            (Kind::Web, _) => format!("{scheme}://{place}"),
            (Kind::Azure, container) if !container.is_empty() => format!("{scheme}://{container}@{place}/{key}"),
            _ => format!("{scheme}://{place}/{key}"),
        }
        .into()
    }
}
