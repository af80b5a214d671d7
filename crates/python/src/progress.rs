//! What the user of a long call sees, and can do: a progress bar, and Ctrl-C.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use pyo3::prelude::*;
use twinarrow::Progress;

/// A bar that comes and goes sooner than this is only a flicker.
const QUIET_FOR: Duration = Duration::from_secs(2);
const BAR_STEPS: u64 = 1000;

/// Follows one call.
pub struct Onlooker {
    start: Instant,
    /// It draws on standard error if that is a terminal, and is cleared when dropped.
    bar: Option<ProgressBar>,
}

impl Onlooker {
    pub fn new() -> Self {
        Self { start: Instant::now(), bar: None }
    }

    /// Runs Python's signal handlers, whose exception stops the call.
    pub fn look(&mut self, progress: Progress) -> PyResult<()> {
        Python::try_attach(|py| py.check_signals()).transpose()?;
        let is_wanted = || std::env::var_os("TWINARROW_PROGRESS").is_none_or(|setting| setting != "0");
        if progress.pipelines > 0 && self.start.elapsed() >= QUIET_FOR && is_wanted() {
            self.draw(progress);
        }
        Ok(())
    }

    fn draw(&mut self, Progress { pipeline, pipelines, share }: Progress) {
        let bar = self.bar.get_or_insert_with(|| {
            let style =
                ProgressStyle::with_template("{spinner} {elapsed} {wide_bar} {msg}").expect("it is well formed");
            let bar = ProgressBar::new(BAR_STEPS).with_style(style).with_elapsed(self.start.elapsed());
            bar.with_finish(ProgressFinish::AndClear)
        });
        bar.set_position(((pipeline as f64 + share) / pipelines as f64 * BAR_STEPS as f64) as u64);
        bar.set_message(format!("pipeline {} of {pipelines}", pipeline + 1));
        bar.tick();
    }
}
