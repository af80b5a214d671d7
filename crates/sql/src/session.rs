//! Running statements.

use std::time::Instant;

use datafusion::execution::runtime_env::RuntimeEnvBuilder;
use datafusion::logical_expr::LogicalPlan;
use datafusion::prelude::{DataFrame, SessionConfig, SessionContext};
use datafusion::sql::parser::{DFParser, Statement};
use datafusion::sql::sqlparser::dialect::{GenericDialect, dialect_from_str};

use crate::arguments::Queries;
use crate::output::Output;
use crate::{Result, cluster};

/// How many times a query runs if its result is lost with an executor.
const ATTEMPTS: usize = 3;

pub struct Session {
    context: SessionContext,
    output: Output,
    is_timed: bool,
}

impl Session {
    pub async fn new(queries: &Queries) -> Result<Self> {
        let output = Output::new(queries)?;
        let context = match &queries.cluster {
            Some(url) => cluster::connect(url).await?,
            None => local(queries)?,
        };
        Ok(Self { context: context.enable_url_table(), output, is_timed: queries.timing })
    }

    /// Runs statements up to the first error, or until Ctrl-C. None runs unless all can be parsed.
    pub async fn run(&mut self, script: &str) -> Result<()> {
        let dialect = dialect_from_str(self.context.state().config_options().sql_parser.dialect);
        for statement in DFParser::parse_sql_with_dialect(script, dialect.as_deref().unwrap_or(&GenericDialect))? {
            tokio::select! {
                outcome = self.statement(statement) => outcome?,
                _ = tokio::signal::ctrl_c() => return Err("interrupted".into()),
            }
        }
        Ok(())
    }

    async fn statement(&mut self, statement: Statement) -> Result<()> {
        let start = Instant::now();
        let plan = self.context.state().statement_to_plan(statement).await?;
        let writes = matches!(plan, LogicalPlan::Dml(_) | LogicalPlan::Copy(_));
        let frame = self.context.execute_logical_plan(plan).await?;
        if frame.schema().fields().is_empty() {
            return Ok(());
        }
        self.show(frame, if writes { 1 } else { ATTEMPTS }).await?;
        if self.is_timed {
            eprintln!("{:.6} s", start.elapsed().as_secs_f64());
        }
        Ok(())
    }

    async fn show(&mut self, frame: DataFrame, mut attempts: usize) -> Result<()> {
        loop {
            attempts -= 1;
            match self.output.write(frame.clone()).await {
                Err(error) if attempts > 0 && cluster::is_lost_result(&error) => {}
                outcome => return outcome,
            }
        }
    }
}

fn local(queries: &Queries) -> Result<SessionContext> {
    let mut runtime = RuntimeEnvBuilder::new();
    if let Some(bytes) = queries.machine.memory_limit {
        runtime = runtime.with_memory_limit(bytes, 1.0);
    }
    let context =
        SessionContext::new_with_config_rt(SessionConfig::new().with_information_schema(true), runtime.build_arc()?);
    if !queries.plain {
        twinarrow_datafusion::install(&context, queries.machine.device()?)?;
    }
    Ok(context)
}
