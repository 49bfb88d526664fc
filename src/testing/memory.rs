//! The memory that one process of a test run may take, and a guard for the system that has no such limit.

use std::sync::LazyLock;

/// A third of the machine, but never too little for a compiler.
pub static MOST: LazyLock<u64> = LazyLock::new(|| {
    let total = sysinfo::System::new().map_or(0, |mut system| {
        system.refresh_memory();
        system.total_memory()
    });
    (total / 3).max(4 << 30)
});

/// Kills each process of a group that takes more than `most` bytes, until the result is dropped. macOS needs this,
/// since it refuses `RLIMIT_DATA`.
#[cfg(unix)]
pub fn guard(group: u32, most: u64) -> std::sync::mpsc::Sender<()> {
    use std::sync::mpsc::{RecvTimeoutError, channel};
    use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};
    let (guard, dropped) = channel();
    std::thread::spawn(move || {
        let Ok(mut system) = System::new() else { return };
        while dropped.recv_timeout(std::time::Duration::from_millis(200)) == Err(RecvTimeoutError::Timeout) {
            let only_memory = ProcessRefreshKind::nothing().with_memory().without_tasks();
            let _ = system.refresh_processes_specifics(ProcessesToUpdate::All, true, only_memory);
            for (id, _) in system.processes().iter().filter(|(_, process)| process.memory() > most) {
                let id = id.as_u32() as libc::pid_t;
                // SAFETY: neither call takes a pointer.
                unsafe {
                    if libc::getpgid(id) == group as libc::pid_t {
                        libc::kill(id, libc::SIGKILL);
                    }
                }
            }
        }
    });
    guard
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::process::{CommandExt, ExitStatusExt};
    use std::process::Command;

    #[test]
    fn only_a_process_of_the_group_that_takes_too_much_is_killed() {
        let taking = |megabytes: u32| {
            let script = format!("import time; kept = b'x' * ({megabytes} << 20); time.sleep(3)");
            Command::new("python3").args(["-c", &script]).process_group(0).spawn().unwrap()
        };
        let [greedy, modest, stranger] = [200, 1, 200].map(taking);
        let _guards = [&greedy, &modest].map(|child| super::guard(child.id(), 100 << 20));
        let signals = [greedy, modest, stranger].map(|mut child| child.wait().unwrap().signal());
        assert_eq!(signals, [Some(libc::SIGKILL), None, None]);
    }
}
