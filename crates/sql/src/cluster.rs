//! Ballista's client, scheduler and executor, with twinarrow's rules and codec.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use ballista::prelude::{SessionConfigExt, SessionContextExt};
use ballista_core::config::BALLISTA_ADAPTIVE_PLANNER_ENABLED;
use ballista_core::error::BallistaError;
use ballista_core::serde::BallistaPhysicalExtensionCodec;
use ballista_core::utils::default_session_builder;
use ballista_executor::executor_process::{ExecutorProcessConfig, start_executor_process};
use ballista_scheduler::cluster::BallistaCluster;
use ballista_scheduler::config::{SchedulerConfig, TaskDistributionPolicy};
use ballista_scheduler::scheduler_process::{create_scheduler, start_grpc_service_with_listener};
use datafusion::common::error::GenericError;
use datafusion::error::DataFusionError;
use datafusion::prelude::{SessionConfig, SessionContext};
use datafusion_proto::physical_plan::PhysicalExtensionCodec;
use datafusion_proto::protobuf::{LogicalPlanNode, PhysicalPlanNode};
use tokio::net::{TcpListener, TcpStream};
use twinarrow::Placement;
use twinarrow_datafusion::{Codec, for_cluster};
use url::Url;

use crate::Result;
use crate::arguments::{Executor, Listening, SCHEDULER_PORT, Scheduler};

const HEARTBEAT_SECONDS: u64 = 1;

pub async fn connect(url: &Url) -> Result<SessionContext> {
    let (host, port) = scheduler_address(url);
    TcpStream::connect(format!("{host}:{port}"))
        .await
        .map_err(|error| format!("no scheduler at {host}:{port}: {error}"))?;
    Ok(SessionContext::remote(url.as_str()).await?)
}

/// Whether an executor was lost after the last stage had ended, when the scheduler no longer looks after its rows.
pub fn is_lost_result(error: &GenericError) -> bool {
    let Some(DataFusionError::External(cause)) = error.downcast_ref().map(DataFusionError::find_root) else {
        return false;
    };
    matches!(cause.downcast_ref(), Some(BallistaError::FetchFailed(..) | BallistaError::GrpcConnectionError(_)))
}

pub async fn schedule(Scheduler { listening, port, executor_timeout }: Scheduler) -> Result<()> {
    let listener = listen(listening.bind, port).await?;
    let address = listener.local_addr()?;
    // The adaptive planner cannot see into a fused plan.
    let session = |config: SessionConfig| {
        for_cluster(default_session_builder(config.set_bool(BALLISTA_ADAPTIVE_PLANNER_ENABLED, false))?)
    };
    let config = Arc::new(SchedulerConfig {
        bind_host: host(listening.bind),
        bind_port: address.port(),
        external_host: advertised(&listening).ok_or("a scheduler that listens on every address needs --advertise")?,
        // The default fills one executor before it uses the next, and would leave GPUs idle.
        task_distribution: TaskDistributionPolicy::RoundRobin,
        executor_timeout_seconds: executor_timeout,
        expire_dead_executor_interval_seconds: HEARTBEAT_SECONDS,
        no_executors_grace_period_seconds: 2 * executor_timeout,
        override_session_builder: Some(Arc::new(session)),
        override_config_producer: Some(Arc::new(SessionConfig::new_with_ballista)),
        override_physical_codec: Some(codec(Placement::Auto)),
        ..SchedulerConfig::default()
    });
    let cluster = BallistaCluster::new_from_config(&config).await?;
    let scheduler = create_scheduler::<LogicalPlanNode, PhysicalPlanNode>(cluster, config).await?;
    println!("scheduler ready at http://{address}");
    Ok(start_grpc_service_with_listener(listener, scheduler).await?)
}

pub async fn execute(Executor { cluster, machine, tasks, listening, port, task_port }: Executor) -> Result<()> {
    let (device, (scheduler_host, scheduler_port)) = (machine.device()?, scheduler_address(&cluster));
    // Ballista binds its ports itself, so these only show which are free.
    let [port, grpc_port] =
        [listen(listening.bind, port.unwrap_or(0)).await?, listen(listening.bind, task_port.unwrap_or(0)).await?]
            .map(|listener| listener.local_addr().map(|address| address.port()));
    let shuffles = tempfile::TempDir::with_prefix("twinarrow-executor-")?;
    let config = Arc::new(ExecutorProcessConfig {
        bind_host: host(listening.bind),
        external_host: advertised(&listening),
        port: port?,
        grpc_port: grpc_port?,
        scheduler_host,
        scheduler_port,
        vcores: tasks.get(),
        work_dir: Some(shuffles.path().to_str().ok_or("TMPDIR is not UTF-8")?.to_owned()),
        memory_pool_size: machine.memory_limit.map(|bytes| bytes as u64),
        executor_heartbeat_interval_seconds: HEARTBEAT_SECONDS,
        override_physical_codec: Some(codec(device)),
        ..ExecutorProcessConfig::default()
    });
    let (health, address) = (config.health.clone(), SocketAddr::new(listening.bind, config.port));
    tokio::spawn(async move {
        while !health.is_ready() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
        println!("executor ready at {address} on {device}");
    });
    Ok(start_executor_process(config).await?)
}

fn codec(device: Placement) -> Arc<dyn PhysicalExtensionCodec> {
    Arc::new(Codec::new(Arc::new(BallistaPhysicalExtensionCodec::default()), device))
}

async fn listen(address: IpAddr, port: u16) -> Result<TcpListener> {
    let address = SocketAddr::new(address, port);
    Ok(TcpListener::bind(address).await.map_err(|error| format!("cannot listen on {address}: {error}"))?)
}

fn scheduler_address(url: &Url) -> (String, u16) {
    (url.host_str().unwrap_or_default().to_owned(), url.port().unwrap_or(SCHEDULER_PORT))
}

fn advertised(Listening { bind, advertise }: &Listening) -> Option<String> {
    advertise.clone().or_else(|| (!bind.is_unspecified()).then(|| host(*bind)))
}

/// As it is written before a port.
fn host(address: IpAddr) -> String {
    if address.is_ipv6() { format!("[{address}]") } else { address.to_string() }
}
