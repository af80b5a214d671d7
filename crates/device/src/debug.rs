//! `TWINARROW_DEBUG`: 1 reports each compilation and launch with its time, and 2 prints each kernel's source too.

use std::sync::LazyLock;

static LEVEL: LazyLock<u8> =
    LazyLock::new(|| std::env::var("TWINARROW_DEBUG").ok().and_then(|level| level.parse().ok()).unwrap_or(0));

#[inline]
pub(crate) fn shows_times() -> bool {
    *LEVEL >= 1
}

pub(crate) fn show_source(text: &str) {
    if *LEVEL >= 2 {
        let numbered: String = text.lines().zip(1..).map(|(line, number)| format!("{number:5} {line}\n")).collect();
        eprint!("{numbered}");
    }
}
