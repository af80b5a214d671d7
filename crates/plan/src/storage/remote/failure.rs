//! Why a request failed. `object_store`'s messages quote the URL and the server's answer, which may both hold secrets.

use std::error::Error;
use std::io::{self, ErrorKind};

use object_store::RetryError;
use object_store::client::{HttpError, HttpErrorKind};
use reqwest::StatusCode;

use crate::storage::origin::CHANGED;

#[derive(Clone)]
pub(super) struct Failure(pub ErrorKind, pub String);

impl Failure {
    pub fn changed() -> Self {
        Self(ErrorKind::InvalidData, CHANGED.into())
    }

    /// Of a store's answer, only a code such as `NoSuchBucket` is shown.
    pub fn of_status(status: StatusCode, body: &str) -> Self {
        let kind = match status {
            StatusCode::RANGE_NOT_SATISFIABLE => return Self::changed(),
            StatusCode::NOT_FOUND | StatusCode::GONE => ErrorKind::NotFound,
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => ErrorKind::PermissionDenied,
            _ => ErrorKind::Other,
        };
        let code = body.split_once("<Code>").and_then(|(_, rest)| rest.split_once("</Code>")).map(|(code, _)| code);
        let code = code.filter(|code| code.bytes().all(|byte| byte.is_ascii_alphabetic()));
        Self(kind, format!("the server answered {status}{}", code.map(|code| format!(" ({code})")).unwrap_or_default()))
    }

    /// The innermost cause knows nothing of the request that it arose in.
    pub fn of(error: &(dyn Error + 'static)) -> Self {
        let innermost = causes(error).last().expect("an error is among its causes");
        if let Some(answer) = cause::<RetryError>(error)
            && let Some(status) = answer.status()
        {
            return Self::of_status(status, answer.body().unwrap_or_default());
        }
        let (kind, what) = match cause::<HttpError>(error).map(HttpError::kind) {
            Some(HttpErrorKind::Timeout) => (ErrorKind::TimedOut, "the server did not answer in time"),
            Some(HttpErrorKind::Connect) => (ErrorKind::ConnectionRefused, "the server cannot be reached"),
            Some(_) => (ErrorKind::ConnectionAborted, "the transfer failed"),
            None => (ErrorKind::Other, "the request failed"),
        };
        Self(kind, format!("{what}: {innermost}"))
    }
}

impl From<object_store::Error> for Failure {
    fn from(error: object_store::Error) -> Self {
        Self::of(&error)
    }
}

impl From<Failure> for io::Error {
    fn from(Failure(kind, cause): Failure) -> Self {
        Self::new(kind, cause)
    }
}

/// Whether a server was reached, and may give the whole of a file although it gave no part. An empty file has none.
pub(super) fn rules_out_ranges(error: &object_store::Error) -> bool {
    let refusals = [StatusCode::BAD_REQUEST, StatusCode::RANGE_NOT_SATISFIABLE, StatusCode::NOT_IMPLEMENTED];
    cause::<RetryError>(error).is_none_or(|answer| answer.status().is_some_and(|status| refusals.contains(&status)))
}

fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}

fn cause<'a, E: Error + 'static>(error: &'a (dyn Error + 'static)) -> Option<&'a E> {
    causes(error).find_map(|cause| cause.downcast_ref())
}
