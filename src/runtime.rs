//! What a front end's loop runs on, and the signals that end it.

/// Runs a front end's loop, which waits on events, keys and signals at once.
pub fn block_on<T>(work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(work);
    // A read of standard input cannot be cancelled.
    runtime.shutdown_background();
    result
}

/// Ends when the process is asked to end.
pub async fn interrupted() {
    #[cfg(unix)]
    {
        use tokio::signal::unix::{SignalKind, signal};
        if let [Ok(mut interrupt), Ok(mut terminate), Ok(mut hangup)] =
            [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()].map(signal)
        {
            tokio::select! { _ = interrupt.recv() => return, _ = terminate.recv() => return, _ = hangup.recv() => return }
        }
    }
    if tokio::signal::ctrl_c().await.is_err() {
        std::future::pending().await
    }
}
