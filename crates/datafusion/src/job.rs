//! Running a fragment on a thread of its own, which leaves tokio's workers free.

use std::pin::pin;
use std::sync::{Arc, OnceLock};

use datafusion::arrow::array::{RecordBatch, RecordBatchOptions};
use datafusion::arrow::compute::cast;
use datafusion::common::{SharedResult, exec_datafusion_err};
use datafusion::error::DataFusionError;
use datafusion::execution::memory_pool::MemoryLimit;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_plan::execute_stream;
use datafusion::physical_plan::metrics::{BaselineMetrics, ExecutionPlanMetricsSet, MetricBuilder, RecordOutput};
use datafusion::physical_plan::stream::RecordBatchReceiverStreamBuilder;
use futures_util::StreamExt;
use futures_util::future::{Either, select};
use tokio::runtime::Handle;
use tokio::sync::mpsc::Sender;
use twinarrow::{Table, watch, with_memory_limit, with_placement};
use twinarrow_device::limit;

use crate::fragment::Fragment;
use crate::input::Opened;
use crate::translate::{self, Names};
use crate::{Placement, Result, Scope, parquet};

/// A fragment, and what its partitions share.
pub struct Work {
    pub fragment: Fragment,
    pub device: Placement,
    pub metrics: ExecutionPlanMetricsSet,
    /// The inputs that every partition needs, since a plan may not give its rows twice.
    shared: Vec<OnceLock<SharedResult<Opened>>>,
}

/// One partition of the result.
struct Job {
    work: Arc<Work>,
    partition: usize,
    context: Arc<TaskContext>,
    output: Sender<Result<RecordBatch, DataFusionError>>,
}

impl Work {
    pub fn new(fragment: Fragment, device: Placement) -> Self {
        let shared = fragment.inputs().iter().map(|_| OnceLock::new()).collect();
        Self { fragment, device, metrics: ExecutionPlanMetricsSet::new(), shared }
    }

    /// The work stops soon after the stream is dropped.
    pub fn start(self: Arc<Self>, partition: usize, context: Arc<TaskContext>) -> SendableRecordBatchStream {
        let mut stream = RecordBatchReceiverStreamBuilder::new(self.fragment.root().schema(), 2);
        let job = Job { work: self, partition, context, output: stream.tx() };
        stream.spawn_blocking(move || Ok(job.run()?));
        stream.build()
    }
}

impl std::fmt::Debug for Work {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.fragment.fmt(f)
    }
}

impl Job {
    fn run(&self) -> Result<()> {
        let pool = match self.context.memory_pool().memory_limit() {
            MemoryLimit::Finite(bytes) => Some(bytes),
            _ => None,
        };
        let memory = pool.into_iter().chain(limit::current()?).min();
        let output = self.output.clone();
        let is_wanted = move |_| if output.is_closed() { Err(stopped()) } else { Ok(()) };
        watch(is_wanted, || with_placement(self.work.device, || with_memory_limit(memory, || self.produce())))?
    }

    fn produce(&self) -> Result<()> {
        let Work { fragment, metrics, .. } = &*self.work;
        let metrics = BaselineMetrics::new(metrics, self.partition);
        let inputs = (0..fragment.inputs().len()).map(|number| self.input(number)).collect::<Result<Vec<_>>>()?;
        let timer = metrics.elapsed_compute().timer();
        let mut tables = translate::run(fragment, inputs.iter().map(|input| input.relation.clone()).collect())?;
        timer.done();
        while let Some(table) = {
            let _timer = metrics.elapsed_compute().timer();
            tables.next().transpose()?
        } {
            self.send(&table, &metrics)?;
        }
        Ok(())
    }

    fn input(&self, number: usize) -> Result<Opened> {
        let Work { fragment, shared, .. } = &*self.work;
        if fragment.scope() == Scope::Whole || !fragment.inputs()[number].is_whole {
            return self.open(number);
        }
        let opened = shared[number].get_or_init(|| self.open(number).map_err(|error| Arc::new(error.into())));
        Ok(opened.clone().map_err(DataFusionError::Shared)?)
    }

    fn open(&self, number: usize) -> Result<Opened> {
        let (input, names) = (&self.work.fragment.inputs()[number], Names::of_input(number));
        let partition = (!input.is_whole).then_some(self.partition);
        let mut stream = match (parquet::scan(&input.plan), partition) {
            (Some(scan), _) => {
                let share = parquet::Share::of(scan, partition);
                if let Ok(relation) = share.open(&self.context, &names) {
                    let counter = MetricBuilder::new(&self.work.metrics).counter("fused_scans", self.partition);
                    counter.add(1);
                    return Ok(relation.into());
                }
                // DataFusion adapts files to the table's schema, and has its own words for those that it cannot read.
                execute_stream(share.into_plan(), self.context.clone())?
            }
            (None, Some(partition)) => input.plan.execute(partition, self.context.clone())?,
            (None, None) => execute_stream(input.plan.clone(), self.context.clone())?,
        };
        let runtime = Handle::current();
        let batches = std::iter::from_fn(|| {
            runtime.block_on(async {
                match select(pin!(self.output.closed()), stream.next()).await {
                    Either::Left(_) => Some(Err(stopped())),
                    Either::Right((batch, _)) => batch,
                }
            })
        });
        Opened::store(&input.plan.schema(), batches, &names)
    }

    /// In batches of the session's size, and with strings laid out as the plan says.
    fn send(&self, table: &Table, metrics: &BaselineMetrics) -> Result<()> {
        let (schema, len) = (self.work.fragment.root().schema(), self.context.session_config().batch_size());
        for whole in table.to_batches()? {
            for offset in (0..whole.num_rows()).step_by(len) {
                let batch = whole.slice(offset, len.min(whole.num_rows() - offset));
                let columns = batch.columns().iter().zip(schema.fields());
                let columns =
                    columns.map(|(column, field)| cast(column, field.data_type())).collect::<Result<_, _>>()?;
                let options = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
                let batch = RecordBatch::try_new_with_options(schema.clone(), columns, &options)?;
                self.output.blocking_send(Ok(batch.record_output(metrics))).map_err(|_| stopped())?;
            }
        }
        Ok(())
    }
}

fn stopped() -> DataFusionError {
    exec_datafusion_err!("the query was stopped")
}
