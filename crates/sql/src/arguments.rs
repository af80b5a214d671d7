//! The command line.

use std::net::IpAddr;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum, value_parser};
use twinarrow::Placement;
use twinarrow_device::limit;
use url::Url;

pub const SCHEDULER_PORT: u16 = 50050;

/// SQL over files, as in: select * from 'a.parquet'. With no statements, it reads standard input or starts a shell.
#[derive(Parser)]
#[command(name = "twinarrow-sql", version, args_conflicts_with_subcommands = true)]
pub struct Arguments {
    #[command(subcommand)]
    pub service: Option<Service>,
    #[command(flatten)]
    pub queries: Queries,
}

#[derive(Subcommand)]
pub enum Service {
    /// Starts a Ballista scheduler.
    Scheduler(Scheduler),
    /// Starts a Ballista executor. Run one for each GPU.
    Executor(Executor),
}

#[derive(Args)]
pub struct Queries {
    /// Statements to run. It may be given several times.
    #[arg(short, long, value_name = "SQL", allow_hyphen_values = true)]
    pub command: Vec<String>,
    /// A file of statements to run.
    #[arg(short, long, conflicts_with = "command")]
    pub file: Option<PathBuf>,
    /// By default it follows the extension of --output, or else is a table.
    #[arg(long)]
    pub format: Option<Format>,
    /// Writes the one result to this file.
    #[arg(short, long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// The most rows that a table shows.
    #[arg(long, value_name = "ROWS", default_value = "1000")]
    pub max_rows: NonZeroUsize,
    /// Prints the seconds that each result took on standard error.
    #[arg(long)]
    pub timing: bool,
    /// Runs on the cluster whose scheduler is here, as in http://127.0.0.1:50050.
    #[arg(long, value_name = "URL", value_parser = scheduler_url, conflicts_with_all = ["device", "memory_limit"])]
    pub cluster: Option<Url>,
    /// Runs on DataFusion alone, for comparison.
    #[arg(long, conflicts_with_all = ["cluster", "device"])]
    pub plain: bool,
    #[command(flatten)]
    pub machine: Machine,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Table,
    Csv,
    Parquet,
}

#[derive(Args)]
pub struct Machine {
    /// auto, cpu, cuda[:N] or metal[:N]. The default is TWINARROW_DEVICE, or else auto.
    #[arg(long)]
    device: Option<Placement>,
    /// Working memory, as in 8GB. What does not fit spills to TMPDIR.
    #[arg(long, value_name = "SIZE", value_parser = limit::parse)]
    pub memory_limit: Option<usize>,
}

#[derive(Args)]
pub struct Listening {
    /// The address to listen on. A cluster has no authentication, so choose one on a private network.
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1")]
    pub bind: IpAddr,
    /// The name by which the other machines reach this one, if it is not that address.
    #[arg(long, value_name = "HOST")]
    pub advertise: Option<String>,
}

#[derive(Args)]
pub struct Scheduler {
    #[command(flatten)]
    pub listening: Listening,
    /// The port for clients and executors. With 0, it takes any that is free.
    #[arg(long, default_value_t = SCHEDULER_PORT)]
    pub port: u16,
    /// How long an executor may be silent before its work goes to the others.
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = value_parser!(u64).range(3..=86_400))]
    pub executor_timeout: u64,
}

#[derive(Args)]
pub struct Executor {
    /// The scheduler to work for.
    #[arg(long, value_name = "URL", value_parser = scheduler_url, default_value = "http://127.0.0.1:50050")]
    pub cluster: Url,
    #[command(flatten)]
    pub machine: Machine,
    /// How many partitions to work on at once. Each uses all the cores.
    #[arg(long, default_value = "2")]
    pub tasks: NonZeroUsize,
    #[command(flatten)]
    pub listening: Listening,
    /// The port that serves shuffled rows and results. By default it takes any that is free.
    #[arg(long)]
    pub port: Option<u16>,
    /// The port that takes tasks. By default it takes any that is free.
    #[arg(long, value_name = "PORT")]
    pub task_port: Option<u16>,
}

impl Machine {
    pub fn device(&self) -> twinarrow::Result<Placement> {
        self.device.map_or_else(Placement::current, Ok)
    }
}

fn scheduler_url(text: &str) -> Result<Url, &'static str> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "df") && url.has_host());
    url.ok_or("a scheduler's URL is like http://127.0.0.1:50050")
}
