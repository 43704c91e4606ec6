//! Resident memory, in bytes.

use std::pin::pin;
use std::time::Duration;

use anyhow::Result;
use tokio::time::timeout;

use crate::report;

const SAMPLE_INTERVAL: Duration = Duration::from_millis(50);

pub fn now(pid: i32) -> Result<f64> {
    report::bytes(&format!("/proc/{pid}/status"), "VmRSS")
}

pub fn lifetime_peak(pid: i32) -> Result<f64> {
    report::bytes(&format!("/proc/{pid}/status"), "VmHWM")
}

/// Sampled, because the kernel's own peak would count what went before.
pub async fn peak_during<T, const N: usize>(
    pids: [i32; N],
    work: impl Future<Output = Result<T>>,
) -> Result<(T, [f64; N])> {
    let (mut work, mut peaks) = (pin!(work), [0.0; N]);
    loop {
        let outcome = timeout(SAMPLE_INTERVAL, &mut work).await;
        for (peak, pid) in peaks.iter_mut().zip(pids) {
            *peak = now(pid)?.max(*peak);
        }
        if let Ok(outcome) = outcome {
            return Ok((outcome?, peaks));
        }
    }
}
