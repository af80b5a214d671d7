//! A bucket or a web address, with its options and its client.

use std::io::{self, ErrorKind};
use std::str::FromStr;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use arrow_cast::base64::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use futures_util::stream::BoxStream;
use futures_util::{StreamExt, TryStreamExt};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey};
use object_store::azure::MicrosoftAzureBuilder;
use object_store::client::{HttpClient, HttpConnector, HttpRequest, HttpRequestBody, ReqwestConnector};
use object_store::gcp::GoogleCloudStorageBuilder;
use object_store::http::HttpBuilder;
use object_store::{ClientOptions, HeaderMap, HeaderValue, ObjectStore, RetryConfig};
use percent_encoding::percent_decode_str;
use twinarrow_device::{Error, Result};
use url::{Position, Url};

use super::failure::Failure;
use super::runtime::{PerProcess, network};
use crate::storage::location::{Kind, Link, Options};

/// A large file may take any time, but a server that stays silent is given up on.
const DEFAULTS: [(&str, &str); 3] = [("allow_http", "true"), ("timeout", "1day"), ("read_timeout", "2m")];
const RETRIES: usize = 4;

/// The stores of one scan, so that its files share connections and credentials.
#[derive(Default)]
pub(in crate::storage) struct Stores(Mutex<Vec<Arc<Store>>>);

pub(in crate::storage) struct Store {
    kind: Kind,
    root: Url,
    /// Those that `object_store` takes.
    options: Options,
    retry: RetryConfig,
    client: PerProcess<Client>,
    /// Shared by the files of one server on the web.
    connections: Arc<PerProcess<HttpClient>>,
}

pub(super) struct Client {
    pub objects: Arc<dyn ObjectStore>,
    web: Option<(Arc<HttpClient>, Url)>,
}

impl Stores {
    pub fn get(&self, link: &Link) -> Result<Arc<Store>> {
        let invalid = |cause| Error::Invalid(format!("{}: {cause}", link.name(link.key).display()));
        let mut options = link.options.clone();
        let retry = take_retry(&mut options).map_err(invalid)?;
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let has_server = |store: &&Arc<Store>| store.root[..Position::AfterPort] == link.root[..Position::AfterPort];
        let connections = match known.iter().filter(has_server).find(|store| store.options == options) {
            Some(same) if same.root == link.root => return Ok(same.clone()),
            Some(beside) => beside.connections.clone(),
            None => Arc::new(PerProcess::new()),
        };
        let (kind, root, client) = (link.kind, link.root.clone(), PerProcess::new());
        let store = Arc::new(Store { kind, root, options, retry, client, connections });
        store.client().map_err(|error| invalid(error.to_string()))?;
        known.push(store.clone());
        Ok(store)
    }
}

impl Store {
    pub(super) fn client(&self) -> io::Result<Arc<Client>> {
        network()?;
        self.client.get(|| self.connect()).map_err(|error| {
            let cause = match error {
                Unusable::Key(key) => format!("storage_options has '{key}', which this store does not take"),
                Unusable::Value(error) => {
                    let hide = |cause: String, value: &String| cause.replace(value, "***");
                    // A short value is no secret, and hiding it would cut up the words and the longer values.
                    let mut values: Vec<&String> = self.options.values().filter(|value| value.len() > 3).collect();
                    values.sort_by_key(|value| std::cmp::Reverse(value.len()));
                    format!("the store cannot be opened: {}", values.into_iter().fold(error.to_string(), hide))
                }
            };
            io::Error::new(ErrorKind::InvalidInput, cause)
        })
    }

    fn connect(&self) -> Result<Client, Unusable> {
        macro_rules! in_cloud {
            ($builder:expr) => {{
                let builder = $builder.with_url(self.root.as_str()).with_retry(self.retry.clone());
                let builder = self.settings()?.fold(builder, |builder, (key, value)| builder.with_config(key, value));
                Client { objects: Arc::new(builder.build()?), web: None }
            }};
        }
        Ok(match self.kind {
            Kind::S3 => {
                // The environment's endpoint for S3 alone would win over the one that is given.
                let given =
                    self.settings::<AmazonS3ConfigKey>()?.filter(|(key, _)| *key == AmazonS3ConfigKey::Endpoint);
                let for_s3 =
                    |builder: AmazonS3Builder, (_, url)| builder.with_config(AmazonS3ConfigKey::S3Endpoint, url);
                in_cloud!(given.fold(AmazonS3Builder::from_env(), for_s3))
            }
            Kind::Google => in_cloud!(GoogleCloudStorageBuilder::from_env()),
            Kind::Azure => in_cloud!(MicrosoftAzureBuilder::from_env()),
            Kind::Web => {
                let connections = self.connections.get(|| self.connect_to_web())?;
                let mut url = self.root.clone();
                url.set_username("").and(url.set_password(None)).expect("it has a host");
                let builder = HttpBuilder::new().with_url(url.as_str()).with_retry(self.retry.clone());
                let objects = Arc::new(builder.with_http_connector(Connected(connections.clone())).build()?);
                Client { objects, web: Some((connections, url)) }
            }
        })
    }

    fn connect_to_web(&self) -> Result<HttpClient, Unusable> {
        let mut options = self.settings()?.fold(ClientOptions::new(), |all, (key, value)| all.with_config(key, value));
        if self.root.scheme() == "https" && !self.options.contains_key("allow_http") {
            options = options.with_allow_http(false);
        }
        if !self.root.username().is_empty() || self.root.password().is_some() {
            let login = format!("{}:{}", self.root.username(), self.root.password().unwrap_or_default());
            let login = format!("Basic {}", BASE64_STANDARD.encode(Vec::from_iter(percent_decode_str(&login))));
            let mut login = HeaderValue::try_from(login).expect("Base64 is plain ASCII");
            login.set_sensitive(true);
            options = options.with_default_headers(HeaderMap::from_iter([(reqwest::header::AUTHORIZATION, login)]));
        }
        Ok(ReqwestConnector::default().connect(&options)?)
    }

    fn settings<K: FromStr>(&self) -> Result<impl Iterator<Item = (K, &str)>, Unusable> {
        let given = self.options.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        let parsed = |(key, value): (&str, _)| Ok((key.parse().map_err(|_| Unusable::Key(key.into()))?, value));
        DEFAULTS.into_iter().chain(given).map(parsed).collect::<Result<Vec<_>, _>>().map(Vec::into_iter)
    }
}

impl Client {
    /// The whole of a file on the web. `object_store`'s own `get` refuses an answer that does not state its length.
    pub async fn download(&self) -> Result<BoxStream<'static, Result<Bytes, Failure>>, Failure> {
        let (connections, url) = self.web.as_ref().expect("only the web has servers without ranges");
        let mut request = HttpRequest::new(HttpRequestBody::empty());
        *request.uri_mut() = url.as_str().parse().map_err(|error| Failure::of(&error))?;
        let answer = connections.execute(request).await.map_err(|error| Failure::of(&error))?;
        match answer.status() {
            reqwest::StatusCode::OK => {
                Ok(answer.into_body().bytes_stream().map_err(|error| Failure::of(&error)).boxed())
            }
            other => Err(Failure::of_status(other, "")),
        }
    }
}

enum Unusable {
    Key(String),
    Value(object_store::Error),
}

impl From<object_store::Error> for Unusable {
    fn from(error: object_store::Error) -> Self {
        Self::Value(error)
    }
}

#[derive(Debug)]
struct Connected(Arc<HttpClient>);

impl HttpConnector for Connected {
    fn connect(&self, _: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::clone(&self.0))
    }
}

/// Removes the options that Polars adds to `object_store`'s.
fn take_retry(options: &mut Options) -> Result<RetryConfig, String> {
    let mut number = |key: &str| {
        let parsed = options.remove(key).map(|value| value.parse::<u32>()).transpose();
        parsed.map_err(|_| format!("'{key}' in storage_options must be a whole number"))
    };
    let max_retries = number("max_retries")?.map_or(RETRIES, |retries| retries as usize);
    let mut retry = RetryConfig { max_retries, ..RetryConfig::default() };
    for (key, duration) in [
        ("retry_timeout_ms", &mut retry.retry_timeout),
        ("retry_init_backoff_ms", &mut retry.backoff.init_backoff),
        ("retry_max_backoff_ms", &mut retry.backoff.max_backoff),
    ] {
        // The next pause is drawn from a range that starts at the first, and that must not be empty.
        *duration = number(key)?.map_or(*duration, |milliseconds| Duration::from_millis(milliseconds.max(1).into()));
    }
    retry.backoff.max_backoff = retry.backoff.max_backoff.max(retry.backoff.init_backoff);
    Ok(retry)
}
