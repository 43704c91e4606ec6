use anyhow::Result;
use dlqw_lab::product::{Place, Rig};
use xtask::services::rabbitmq::Setup;
use xtask::supervisor::{ServiceId, Supervisor};

use crate::workbench::Workbench;

/// The services of one part: a broker with Shovel, PostgreSQL, a server and a worker.
pub struct Bench {
    pub place: Place,
    pub rig: Rig,
    pub worker: ServiceId,
    pub server_pid: i32,
    pub worker_pid: i32,
}

impl Bench {
    pub async fn start(supervisor: &mut Supervisor, place: Place) -> Result<Self> {
        let rig = Rig::start(supervisor, &place, Setup { plugins: &["rabbitmq_shovel"], ..Setup::default() }).await?;
        let worker = rig.workbench.start_worker(supervisor, "dlqw-worker", &[]).await?;
        let mut pid = |service| supervisor.service(service).pid().map(|pid| pid.as_raw());
        Ok(Self { server_pid: pid(rig.workbench.server)?, worker_pid: pid(worker)?, place, rig, worker })
    }

    pub fn workbench(&self) -> Workbench<'_> {
        Workbench { console: &self.rig.console, broker: &self.rig.broker }
    }
}
