//! One query in each kind of session.

use std::sync::Arc;

use datafusion::arrow::array::{Array, AsArray, RecordBatch};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Float64Type, SchemaRef};
use datafusion::arrow::util::display::array_value_to_string;
use datafusion::common::tree_node::TreeNode;
use datafusion::error::Result;
use datafusion::physical_plan::{ExecutionPlan, collect, displayable};
use datafusion::prelude::{SessionConfig, SessionContext};
use datafusion_proto::bytes::{
    physical_plan_from_bytes_with_extension_codec, physical_plan_to_bytes_with_extension_codec,
};
use datafusion_proto::physical_plan::DefaultPhysicalExtensionCodec;
use tempfile::TempDir;
use twinarrow_datafusion::{Codec, Device, Placement, TwinarrowExec, for_cluster, install};

use crate::tables;

pub const CPU: Placement = Placement::On(Device::Cpu);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Plain,
    Files,
    Memory,
    /// A cluster's plan, which goes through the codec and then runs in this process.
    Staged,
}

pub struct Session {
    pub context: SessionContext,
    kind: Kind,
    _folder: TempDir,
}

pub struct Answer {
    pub plan: Arc<dyn ExecutionPlan>,
    schema: SchemaRef,
    pub rows: Vec<Vec<Cell>>,
}

/// A float also has its value, since variances may differ in their last digits.
#[derive(Clone, Debug)]
pub struct Cell(pub String, Option<f64>);

impl Session {
    pub async fn new(kind: Kind) -> Self {
        let config = match kind {
            // DataFusion's statistics leave out NaN, so it skips row groups that it would find rows in.
            Kind::Plain => SessionConfig::new().with_parquet_pruning(false).with_parquet_page_index_pruning(false),
            Kind::Staged => SessionConfig::new().with_round_robin_repartition(false).with_repartition_file_min_size(1),
            _ => SessionConfig::new(),
        };
        let config = config.with_target_partitions(3).with_batch_size(64).with_collect_statistics(kind == Kind::Staged);
        let mut context = SessionContext::new_with_config(config);
        match kind {
            Kind::Plain => {}
            Kind::Staged => context = SessionContext::new_with_state(for_cluster(context.state()).unwrap()),
            _ => install(&context, CPU).unwrap(),
        }
        let folder = TempDir::new().unwrap();
        for (name, rows) in tables::all() {
            let path = folder.path().join(format!("{name}.parquet"));
            if kind == Kind::Memory {
                context.register_batch(name, rows).unwrap();
            } else {
                tables::write(&path, &rows);
                context.register_parquet(name, path.to_str().unwrap(), Default::default()).await.unwrap();
            }
        }
        Self { context, kind, _folder: folder }
    }

    pub async fn answer(&self, sql: &str) -> Result<Answer> {
        let (mut plan, task) = (self.context.sql(sql).await?.create_physical_plan().await?, self.context.task_ctx());
        if self.kind == Kind::Staged {
            let codec = Codec::new(Arc::new(DefaultPhysicalExtensionCodec {}), CPU);
            let bytes = physical_plan_to_bytes_with_extension_codec(plan, &codec)?;
            plan = physical_plan_from_bytes_with_extension_codec(&bytes, &task, &codec)?;
        }
        let batches = collect(plan.clone(), task).await?;
        assert!(batches.iter().all(|batch| batch.schema().fields() == plan.schema().fields()), "{sql}");
        Ok(Answer { schema: plan.schema(), plan, rows: batches.iter().flat_map(rows).collect() })
    }

    /// Its answer, which must be `expected`. The order matters if the last clause of the query gives one.
    pub async fn check(&self, sql: &str, expected: &Answer) -> Answer {
        let kind = self.kind;
        let found = self.answer(sql).await.unwrap_or_else(|error| panic!("{kind:?}: {sql}\n{error}"));
        let context = format!("{kind:?}: {sql}\n{}", found.explained());
        // Only files have views.
        let fields = |answer: &Answer| format!("{}", answer.schema).replace("Utf8View", "Utf8");
        assert_eq!(fields(&found), fields(expected), "{context}");
        assert_eq!(found.rows.len(), expected.rows.len(), "{context}");
        let is_ordered =
            sql.rsplit_once("order by").is_some_and(|(_, rest)| rest.matches(')').count() == rest.matches('(').count());
        let is_rounded = sql.contains("var") || sql.contains("stddev");
        let agree = |(a, b): (&Cell, &Cell)| {
            a.0 == b.0 || is_rounded && a.1.zip(b.1).is_some_and(|(a, b)| (a - b).abs() <= 1e-12 * b.abs())
        };
        for (own, meant) in found.listed(is_ordered).into_iter().zip(expected.listed(is_ordered)) {
            assert!(own.iter().zip(meant).all(agree), "{:?} is not {:?} in {context}", texts(own), texts(meant));
        }
        found
    }
}

impl Answer {
    pub fn explained(&self) -> String {
        displayable(self.plan.as_ref()).indent(false).to_string()
    }

    /// Whether a fused plan was not only made, but run.
    pub fn ran_on_engine(&self) -> bool {
        let ran = |node: &Arc<dyn ExecutionPlan>| {
            node.is::<TwinarrowExec>() && node.metrics().unwrap().output_rows().is_some()
        };
        self.plan.exists(|node| Ok(ran(node))).unwrap()
    }

    /// Whether DataFusion groups, joins, sorts or computes a window itself.
    pub fn left_work(&self) -> bool {
        let names = ["AggregateExec", "JoinExec", "SortExec", "WindowAggExec"];
        self.plan.exists(|node| Ok(names.iter().any(|name| node.name().contains(name)))).unwrap()
    }

    fn listed(&self, is_ordered: bool) -> Vec<&Vec<Cell>> {
        let mut rows = Vec::from_iter(&self.rows);
        if !is_ordered {
            rows.sort_by_cached_key(|&row| texts(row));
        }
        rows
    }
}

pub fn texts(row: &[Cell]) -> Vec<&str> {
    row.iter().map(|cell| &*cell.0).collect()
}

/// Every NaN prints alike, since the sign of one that DataFusion computes depends on the processor.
fn rows(batch: &RecordBatch) -> Vec<Vec<Cell>> {
    let cell = |column: &dyn Array, row| {
        if column.logical_nulls().is_some_and(|nulls| nulls.is_null(row)) {
            return Cell("NULL".into(), None);
        }
        let double = || cast(&column.slice(row, 1), &DataType::Float64).unwrap().as_primitive::<Float64Type>().value(0);
        Cell(array_value_to_string(column, row).unwrap(), column.data_type().is_floating().then(double))
    };
    (0..batch.num_rows()).map(|row| batch.columns().iter().map(|column| cell(column, row)).collect()).collect()
}
