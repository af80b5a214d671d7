//! Plans as text.

use twinarrow_device::{Device, Result};
use twinarrow_functions::Function;

use crate::stage::{Plan, Sink, Slice, Stage};
use crate::{SortKey, Source};

impl Plan<'_> {
    /// The source, then each stage in the order in which they run.
    pub fn explain(&self, device: Device) -> Result<String> {
        self.schema()?;
        let fields = self.source.schema().fields();
        let read: Vec<&str> = self.columns.iter().map(|&column| fields[column].name().as_str()).collect();
        let mut lines = vec![match self.source {
            Source::Table(table) => format!("table on {}: {} rows", table.device(), table.rows()),
            Source::Parquet(scan) => format!("scan on cpu: {} rows of {scan}", scan.rows()),
        }];
        lines.push(format!("  read {} of {} columns: {}", read.len(), fields.len(), read.join(", ")));
        for (stage, device) in self.placed(device) {
            lines.push(format!("pipeline on {device}"));
            if let Some(Function { name, host_reason: Some(reason), .. }) = stage.host_function() {
                lines.push(format!("  {name} runs on the host because {reason}"));
            }
            lines.extend(steps(stage).into_iter().map(|step| format!("  {step}")));
        }
        Ok(lines.join("\n"))
    }
}

fn steps(stage: &Stage) -> Vec<String> {
    let mut steps = Vec::new();
    for position in 0..=stage.filters.len() {
        let derived = stage.derived.iter().filter(|derived| derived.filters == position);
        steps.extend(derived.map(|derived| format!("in a pass of its own, ${} = {}", derived.id, derived.call)));
        steps.extend(stage.filters.get(position).map(|filter| format!("filter {filter}")));
    }
    match &stage.sink {
        Sink::Rows { outputs, order, slice } => {
            steps.extend(outputs.iter().map(|output| format!("select {output:?}")));
            steps.extend(order.iter().map(|SortKey { by, descending, nulls_last }| {
                let direction = if *descending { "descending" } else { "ascending" };
                format!("sort by {by} {direction}, nulls {}", if *nulls_last { "last" } else { "first" })
            }));
            steps.extend(slice.map(|Slice { offset, len }| format!("keep {len} rows from row {offset}")));
        }
        Sink::Groups { keys, calls } => {
            steps.extend(keys.iter().map(|key| format!("group by {key:?}")));
            steps.extend(calls.iter().map(|call| format!("aggregate {call:?}")));
        }
    }
    steps
}
