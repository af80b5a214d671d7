//! Plans as text.

use std::sync::Arc;

use foldhash::HashSet;
use twinarrow_device::{Device, Result};
use twinarrow_functions::Function;

use crate::logical::{Definition, Id, Op, Ordering};
use crate::pipeline::Step;
use crate::run::key_filters;
use crate::{Expr, Plan, Scan, Slice, Source, col};

impl Plan {
    /// Each pipeline in the order in which they run. `@n` stands for the rows that pipeline stores.
    pub fn explain(&self, device: Device) -> Result<String> {
        self.schema()?;
        let (names, mut lines) = (Names::new(self), Vec::new());
        let placed = self.pipelines.iter().zip(self.placements(device));
        for (number, (pipeline, (placement, decoder))) in placed.enumerate() {
            lines.push(format!("@{number} = pipeline on {placement}"));
            if let Some(Function { name, host_reason: Some(reason), .. }) = pipeline.host_function() {
                lines.push(format!("  {name} runs on the host because {reason}"));
            }
            lines.extend(pipeline.from.map(|from| format!("  read @{from}")));
            // Each batch of a file is filtered where it is decoded.
            let mut is_scanning = false;
            let mut narrowings = key_filters(&pipeline.steps, &self.catalog).into_iter();
            for step in &pipeline.steps {
                is_scanning &= matches!(step.op, Op::Filter(_));
                let place = if is_scanning && decoder == Device::Cpu && placement != "cpu" { " on cpu" } else { "" };
                lines.extend(names.step(step, decoder)?.iter().map(|line| format!("  {line}{place}")));
                for narrowing in &mut narrowings {
                    let keys = list(narrowing.keys.iter().map(|&(scanned, _)| names.of(scanned).to_owned()));
                    lines.push(format!("  narrowed by the keys of @{}: {keys}", narrowing.side));
                }
                is_scanning |= matches!(step.op, Op::Scan { source: Source::Files(_), .. });
            }
        }
        let outputs =
            self.outputs.iter().map(|output| format!("{:?}", names.value(output).alias(output.shared_name())));
        lines.push(format!("result: {}", list(outputs)));
        Ok(lines.join("\n"))
    }
}

/// A name for each column. Where several have one, all but the first also show their numbers.
pub(crate) struct Names(Vec<String>);

impl Names {
    pub fn new(plan: &Plan) -> Self {
        let (mut seen, steps) = (HashSet::default(), plan.pipelines.iter().flat_map(|pipeline| &pipeline.steps));
        let used: HashSet<Id> =
            steps.clone().flat_map(|step| step.op.defined().into_iter().chain(step.op.reads())).collect();
        let name = |(id, name)| match used.contains(&Id(id)) && seen.insert(name) {
            true => String::from(name),
            false => format!("{name}#{id}"),
        };
        let mut names: Vec<String> = plan.catalog.names().enumerate().map(name).collect();
        // A key takes the place of the column that it is, so the two can have one name.
        for step in steps {
            let Op::Aggregate { keys, .. } = &step.op else { continue };
            for (key, column) in keys.iter().filter_map(|(key, value)| Some((key, value.id()?))) {
                names[key.0] = names[column.0].clone();
            }
        }
        Self(names)
    }

    fn of(&self, id: Id) -> &str {
        &self.0[id.0]
    }

    fn value(&self, value: &Expr) -> Expr {
        value.replacing(|id| Some(col(self.of(id))))
    }

    fn definitions(&self, verb: &str, definitions: &[Definition]) -> Vec<String> {
        definitions.iter().map(|(id, value)| format!("{verb} {:?}", self.value(value).alias(self.of(*id)))).collect()
    }

    fn equalities(&self, pairs: &[(Id, Id)]) -> String {
        list(pairs.iter().map(|&(left, right)| format!("{} = {}", self.of(left), self.of(right))))
    }

    /// `decoder` is where any files are decoded.
    pub fn step(&self, Step { op, sides, .. }: &Step, decoder: Device) -> Result<Vec<String>> {
        let sides = list(sides.iter().map(|side| format!("@{side}")));
        let defined = list(op.defined().into_iter().map(|id| self.of(id).to_owned()));
        Ok(match op {
            Op::Scan { source, columns, skipping } => {
                let origin = match source {
                    Source::Table(table) => format!("table on {}: {} rows", table.device(), table.rows()),
                    Source::Files(scan) => format!("scan on {decoder}: {scan}"),
                };
                let read = format!("read {} of {} columns: {defined}", columns.len(), source.schema().fields().len());
                let skips = match (source, skipping) {
                    (Source::Files(scan), Some(skipping)) => Some(skipping.describe(scan)?),
                    _ => None,
                };
                let on_host = match (source, decoder) {
                    (Source::Files(scan), Device::Gpu(_)) => self.left_to_host(scan, columns),
                    _ => None,
                };
                [origin, read].into_iter().chain(on_host).chain(skips).collect()
            }
            Op::Shared { columns, .. } => vec![format!("read {sides}: {}", self.equalities(columns))],
            Op::Concat(_) => vec![format!("concat {sides}: {defined}")],
            Op::Filter(predicates) => {
                predicates.iter().map(|predicate| format!("filter {}", self.value(predicate))).collect()
            }
            Op::Compute(values) => self.definitions("compute", values),
            Op::Broadcast(calls) => self.definitions("in a pass of its own,", calls),
            Op::Window(calls) => self.definitions("window", calls),
            Op::RowIndex(_) => vec![format!("number the rows as {defined}")],
            Op::Aggregate { keys, calls } => {
                [self.definitions("group by", keys), self.definitions("aggregate", calls)].concat()
            }
            Op::Reshape { calls, outputs } => {
                [self.definitions("in a pass of its own,", calls), self.definitions("select", outputs)].concat()
            }
            Op::Sort { keys, limit } => {
                let verb = limit.map_or("sort".into(), |limit| format!("top {limit}"));
                vec![format!("{verb} by {}", list(keys.iter().map(|key| self.ordering(key))))]
            }
            Op::Slice(Slice { offset, from_end, len }) => {
                vec![format!("keep {len} rows from row {}{offset}", if *from_end { "-" } else { "" })]
            }
            Op::Unique { keys, keep } => {
                vec![format!(
                    "unique by {}, keeping {}",
                    list(keys.iter().map(|&key| self.of(key).to_owned())),
                    word(keep)
                )]
            }
            Op::Explode { columns, .. } => vec![format!("explode {}", self.equalities(columns))],
            Op::Join(join) => {
                let on = if join.keys.is_empty() { "all pairs".into() } else { self.equalities(&join.keys) };
                let conditions = join.predicates.iter().map(|predicate| format!("  where {}", self.value(predicate)));
                [format!("{} join with {sides} on {on}", word(&join.kind))].into_iter().chain(conditions).collect()
            }
            Op::JoinAsof(join) => {
                let by = (!join.by.is_empty()).then(|| format!("  by {}", self.equalities(&join.by)));
                let line =
                    format!("{} as-of join with {sides} on {}", word(&join.direction), self.equalities(&[join.on]));
                [line].into_iter().chain(by).collect()
            }
        })
    }

    fn left_to_host(&self, scan: &Arc<Scan>, columns: &[(Id, usize)]) -> Option<String> {
        let on_gpu = scan.gpu_columns(&Vec::from_iter(columns.iter().map(|&(_, position)| position)))?;
        let others = (0..columns.len()).filter(|place| on_gpu.binary_search(place).is_err());
        let names = list(others.map(|place| self.of(columns[place].0).to_owned()));
        (on_gpu.len() < columns.len()).then(|| format!("decode on cpu: {names}"))
    }

    fn ordering(&self, &Ordering { column, descending, nulls_last }: &Ordering) -> String {
        let direction = if descending { "descending" } else { "ascending" };
        format!("{} {direction} with nulls {}", self.of(column), if nulls_last { "last" } else { "first" })
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.collect::<Vec<_>>().join(", ")
}

fn word(variant: &impl std::fmt::Debug) -> String {
    format!("{variant:?}").to_lowercase()
}
