//! Where one run of a plan spent its time.

use std::sync::Arc;
use std::thread::ThreadId;
use std::time::Duration;

use arrow_array::{ArrayRef, Float64Array, Int64Array, RecordBatch, StringArray};
use foldhash::HashMap;
use indexmap::IndexSet;
use serde_json::json;
use twinarrow_device::timeline::{self, Activity, Span};
use twinarrow_device::{Device, Result};

use crate::Plan;
use crate::explain::Names;

/// What each step of a query did.
#[derive(Clone, Debug)]
pub struct Profile {
    /// In the order of `explain`.
    pub steps: Vec<StepProfile>,
    /// Each with the step that it is charged to.
    spans: Vec<(usize, Span)>,
}

/// One step's share of a run. Work that is fused is charged to the step that ends the fusion.
#[derive(Clone, Debug, Default)]
pub struct StepProfile {
    /// The number of its pipeline.
    pub pipeline: usize,
    /// As `explain` has it, on one line.
    pub description: String,
    /// Those on which any part of it ran.
    pub devices: Vec<Device>,
    /// Summed over the threads that drove it, with `compile_time`.
    pub time: Duration,
    /// Spent building or loading kernels.
    pub compile_time: Duration,
    /// How many it stored, unless it handed them straight to the next step.
    pub rows: Option<usize>,
    /// Decoded from files or streams.
    pub bytes_read: usize,
    /// Sent to a GPU.
    pub bytes_uploaded: usize,
    /// Fetched from a GPU.
    pub bytes_downloaded: usize,
    /// Put aside for want of memory.
    pub bytes_spilled: usize,
}

impl Plan {
    /// The result of `run`, which runs this plan, and its profile.
    pub fn profile<T>(&self, run: impl FnOnce() -> Result<T>) -> Result<(T, Profile)> {
        let (result, spans) = timeline::record(run);
        let (result, names) = (result?, Names::new(self));
        let (mut steps, mut places) = (Vec::new(), HashMap::default());
        for (number, pipeline) in self.pipelines.iter().enumerate() {
            let first = steps.len();
            for step in &pipeline.steps {
                places.insert(std::ptr::from_ref(step).addr(), (first, steps.len()));
                steps.push(StepProfile { pipeline: number, ..StepProfile::default() });
            }
        }
        let charged = |span: Span| {
            let step = if let Activity::Step(step) = span.activity { Some(step) } else { span.within };
            // What no step encloses is the moving of the result.
            let (first, own) = step.and_then(|step| places.get(&step).copied()).unwrap_or((0, steps.len() - 1));
            (if span.activity == Activity::Read { first } else { own }, span)
        };
        let mut profile = Profile { spans: spans.into_iter().map(charged).collect(), steps };
        profile.add_up();
        for (step, ran) in self.pipelines.iter().flat_map(|pipeline| &pipeline.steps).zip(&mut profile.steps) {
            let lines = names.step(step, ran.devices.first().copied().unwrap_or(Device::Cpu))?;
            ran.description = lines.iter().map(|line| line.trim()).collect::<Vec<_>>().join("; ");
        }
        Ok((result, profile))
    }
}

impl Profile {
    fn add_up(&mut self) {
        // A thread's spans nest, and come in the order in which they ended, so inner ones are still on its stack.
        let mut ended: HashMap<ThreadId, Vec<&Span>> = HashMap::default();
        for (step, span) in &self.spans {
            let (step, ended) = (&mut self.steps[*step], ended.entry(span.thread).or_default());
            let inner = ended.split_off(ended.partition_point(|earlier| earlier.start < span.start));
            step.time += span.time.saturating_sub(inner.iter().map(|inner| inner.time).sum());
            ended.push(span);
            step.add(span);
        }
    }

    /// A row for each step. Times are in milliseconds.
    pub fn to_record_batch(&self) -> Result<RecordBatch> {
        let steps = || self.steps.iter();
        let texts =
            |text: fn(&StepProfile) -> String| Arc::new(StringArray::from_iter_values(steps().map(text))) as ArrayRef;
        let times = |time: fn(&StepProfile) -> Duration| {
            Arc::new(Float64Array::from_iter_values(steps().map(|step| time(step).as_micros() as f64 / 1e3)))
                as ArrayRef
        };
        let counts = |count: fn(&StepProfile) -> Option<usize>| {
            Arc::new(Int64Array::from_iter(steps().map(|step| count(step).map(|count| count as i64)))) as ArrayRef
        };
        Ok(RecordBatch::try_from_iter([
            ("pipeline", counts(|step| Some(step.pipeline))),
            ("step", texts(|step| step.description.clone())),
            ("device", texts(|step| step.devices.iter().map(Device::to_string).collect::<Vec<_>>().join(" and "))),
            ("ms", times(|step| step.time)),
            ("compile_ms", times(|step| step.compile_time)),
            ("rows", counts(|step| step.rows)),
            ("bytes_read", counts(|step| Some(step.bytes_read))),
            ("bytes_uploaded", counts(|step| Some(step.bytes_uploaded))),
            ("bytes_downloaded", counts(|step| Some(step.bytes_downloaded))),
            ("bytes_spilled", counts(|step| Some(step.bytes_spilled))),
        ])?)
    }

    /// JSON in Chrome's trace event format, which Perfetto opens too. Each driving thread has a track.
    pub fn chrome_trace(&self) -> String {
        let threads: IndexSet<ThreadId> = self.spans.iter().map(|(_, span)| span.thread).collect();
        let microseconds = |time: Duration| time.as_nanos() as f64 / 1e3;
        let event = |(step, span): &(usize, Span)| {
            let StepProfile { pipeline, description, .. } = &self.steps[*step];
            let (category, name, unit) = match span.activity {
                Activity::Step(_) => ("step", description.as_str(), "rows"),
                Activity::Compile(kernel) => ("compile", kernel, "rows"),
                Activity::Read => ("transfer", "read", "bytes"),
                Activity::Upload => ("transfer", "upload", "bytes"),
                Activity::Download => ("transfer", "download", "bytes"),
                Activity::Spill => ("transfer", "spill", "bytes"),
            };
            json!({
                "name": name, "cat": category, "ph": "X", "pid": 0, "tid": threads.get_index_of(&span.thread),
                "ts": microseconds(span.start), "dur": microseconds(span.time),
                "args": { "pipeline": pipeline, "device": span.device.to_string(), unit: span.amount },
            })
        };
        json!({ "traceEvents": self.spans.iter().map(event).collect::<Vec<_>>() }).to_string()
    }
}

impl StepProfile {
    fn add(&mut self, &Span { activity, device, time, amount, .. }: &Span) {
        if matches!(activity, Activity::Step(_) | Activity::Read) && !self.devices.contains(&device) {
            self.devices.push(device);
        }
        let bytes = amount.unwrap_or(0);
        match activity {
            Activity::Step(_) => self.rows = self.rows.into_iter().chain(amount).reduce(|sum, rows| sum + rows),
            Activity::Compile(_) => self.compile_time += time,
            Activity::Read => self.bytes_read += bytes,
            Activity::Upload => self.bytes_uploaded += bytes,
            Activity::Download => self.bytes_downloaded += bytes,
            Activity::Spill => self.bytes_spilled += bytes,
        }
    }
}
