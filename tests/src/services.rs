//! Reaching the services that all tests share.

pub fn setting(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set; run the tests with ./dev test"))
}

/// A plain HTTP client for loopback, which follows no redirect.
pub fn http() -> reqwest::Client {
    // Making our own client installs the TLS provider that reqwest asks for.
    dlqw_cli::Client::new("localhost").unwrap();
    reqwest::Client::builder()
        .no_proxy()
        .redirect(reqwest::redirect::Policy::none())
        .tls_certs_only([])
        .pool_idle_timeout(dlqw_api::HTTP_IDLE_TIME)
        .build()
        .unwrap()
}

pub fn unique(prefix: &str) -> String {
    format!("{prefix}_{:016x}", getrandom::u64().unwrap())
}

/// For `Drop`, which cannot await, and may run as the test's runtime unwinds.
pub fn clean_up(work: impl Future<Output = ()> + Send) {
    std::thread::scope(|scope| {
        let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let cleaner = scope.spawn(move || runtime().block_on(crate::in_time("cleaning up", work)));
        // Its panic has been printed, and a second one during unwinding would hide the test's own.
        let _ = cleaner.join();
    });
}
