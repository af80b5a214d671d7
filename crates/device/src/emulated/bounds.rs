//! Which device memory a launch may touch.

use std::cell::Cell;

use crate::metal::Span;

/// The buffers of one launch.
pub(super) struct Bounds {
    /// By start. Slices of one buffer may overlap.
    spans: Vec<Span>,
    /// Most accesses hit the span that the last one did.
    recent: Cell<usize>,
}

impl Bounds {
    pub fn new(mut spans: Vec<Span>) -> Self {
        spans.sort_unstable_by_key(|span| span.start);
        Self { spans, recent: Cell::new(0) }
    }

    /// A write must lie within a buffer. A read may spill into the rest of the aligned words at its ends.
    #[inline]
    pub fn allow(&self, address: u64, bytes: u64, write: bool) -> bool {
        let covers = |span: &Span| {
            let (start, end) = if write { (span.start, span.end) } else { (span.start & !7, (span.end + 7) & !7) };
            (start..end).contains(&address) && bytes <= end - address && (span.writable || !write)
        };
        let search = || {
            let candidates = self.spans.partition_point(|span| span.start & !7 <= address);
            self.spans[..candidates].iter().rposition(covers).map(|found| self.recent.set(found)).is_some()
        };
        address & (bytes - 1) == 0 && (self.spans.get(self.recent.get()).is_some_and(covers) || search())
    }

    /// Describes an access that is not allowed.
    #[cold]
    pub fn explain(&self, address: u64, bytes: u64, write: bool) -> String {
        let access = format!("{} {bytes} bytes", if write { "writes" } else { "reads" });
        if !address.is_multiple_of(bytes) {
            return format!("{access} at the misaligned address {address:#x}");
        }
        let distance = |span: &&Span| span.start.saturating_sub(address).max(address.saturating_sub(span.end - 1));
        match self.spans.iter().min_by_key(distance) {
            Some(span) => format!(
                "{access} out of bounds, at offset {} of the nearest buffer, which has {} {}bytes",
                address.wrapping_sub(span.start) as i64,
                span.end - span.start,
                if span.writable { "" } else { "read-only " }
            ),
            None => format!("{access} at {address:#x}, and the launch has no buffers"),
        }
    }
}
