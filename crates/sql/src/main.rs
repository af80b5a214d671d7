//! SQL over files, on one machine or on a Ballista cluster.

mod arguments;
mod cluster;
mod output;
mod session;
mod shell;

use std::io::{self, IsTerminal};
use std::process::ExitCode;

use arguments::{Arguments, Queries, Service};
use clap::Parser;
use datafusion::common::error::GenericError;
use mimalloc::MiMalloc;
use session::Session;
use twinarrow_device::usage::Metered;

type Result<T, E = GenericError> = std::result::Result<T, E>;

#[global_allocator]
static ALLOCATOR: Metered<MiMalloc> = Metered(MiMalloc);

#[tokio::main]
async fn main() -> ExitCode {
    let Arguments { service, queries } = Arguments::parse();
    let level = if service.is_some() { "warn" } else { "off" };
    env_logger::init_from_env(env_logger::Env::new().default_filter_or(level));
    let outcome = match service {
        Some(Service::Scheduler(scheduler)) => cluster::schedule(scheduler).await,
        Some(Service::Executor(executor)) => cluster::execute(executor).await,
        None => query(queries).await,
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        // The reader has all that it wants, as `head` may.
        Err(error)
            if error.downcast_ref().is_some_and(|error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            eprintln!("twinarrow-sql: {error}");
            ExitCode::FAILURE
        }
    }
}

async fn query(queries: Queries) -> Result<()> {
    let mut session = Session::new(&queries).await?;
    let script = match (&queries.file, &queries.command[..]) {
        (Some(path), _) => std::fs::read_to_string(path).map_err(|error| format!("{}: {error}", path.display()))?,
        (None, []) if io::stdin().is_terminal() => return shell::run(session).await,
        (None, []) => io::read_to_string(io::stdin())?,
        (None, commands) => commands.join("\n;"),
    };
    session.run(&script).await
}
