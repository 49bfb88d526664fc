//! Runs code that may do anything: it is timed, its output is capped, and it cannot outlive aprt.

use std::collections::VecDeque;
use std::io::{self, Read};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use parking_lot::Mutex;
use regex::Regex;

use super::memory;
use crate::error::OrRefuse;

pub const BUILD_SECONDS: f64 = 3600.0;
/// What a test binary is given to come to its first test.
pub const START_SECONDS: f64 = 2.0;
/// Bytes kept from the start of the output, and again from its end.
const KEPT: usize = 2 << 20;

/// A process and all that it starts. Dropping it kills them.
pub struct Group {
    pub child: Child,
    /// Leads the process group, and kills it when its input closes. The system closes that even
    /// if aprt itself is killed.
    #[cfg(unix)]
    watchdog: Child,
    #[cfg(unix)]
    _memory_guard: Option<mpsc::Sender<()>>,
    /// A job object, whose processes are killed when it is closed, by aprt or by aprt's end.
    #[cfg(windows)]
    _job: std::os::windows::io::OwnedHandle,
}

impl Group {
    #[cfg(unix)]
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        use std::os::unix::process::CommandExt;
        let mut watchdog = Command::new("/bin/sh");
        watchdog.args(["-c", "read _; kill -KILL 0"]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut watchdog = watchdog.process_group(0).spawn()?;
        match command.process_group(watchdog.id() as i32).spawn() {
            Ok(child) => {
                let _memory_guard = cfg!(target_os = "macos").then(|| memory::guard(watchdog.id(), *memory::MOST));
                Ok(Group { child, watchdog, _memory_guard })
            }
            Err(error) => watchdog.wait().and(Err(error)),
        }
    }

    #[cfg(windows)]
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
        use windows_sys::Win32::System::JobObjects as jobs;
        // SAFETY: it takes null for both arguments, and returns null or a handle that is ours.
        let job = unsafe { HandleOrNull::from_raw_handle(jobs::CreateJobObjectW(std::ptr::null(), std::ptr::null())) };
        let job = OwnedHandle::try_from(job).map_err(|_| io::Error::last_os_error())?;
        let mut limits = jobs::JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags =
            jobs::JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | jobs::JOB_OBJECT_LIMIT_PROCESS_MEMORY;
        limits.ProcessMemoryLimit = *memory::MOST as usize;
        let kind = jobs::JobObjectExtendedLimitInformation;
        let size = size_of_val(&limits) as u32;
        let child = command.spawn()?;
        // SAFETY: both handles are open, and `limits` is of that kind and size. A child that has
        // ended already cannot be assigned, which is no error.
        unsafe {
            jobs::SetInformationJobObject(job.as_raw_handle(), kind, (&raw const limits).cast(), size);
            jobs::AssignProcessToJobObject(job.as_raw_handle(), child.as_raw_handle());
        }
        Ok(Group { child, _job: job })
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        // SAFETY: the watchdog has not been waited for, so the number is still our group's.
        #[cfg(unix)]
        unsafe {
            libc::killpg(self.watchdog.id() as i32, libc::SIGKILL);
            let _ = self.watchdog.wait();
        }
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

#[derive(Debug)]
pub struct Finished {
    /// None if it ran out of time.
    pub status: Option<ExitStatus>,
    /// Standard output and error, in the order written.
    pub output: String,
    pub seconds: f64,
}

/// Of no process at all.
impl Default for Finished {
    fn default() -> Self {
        Finished { status: Some(ExitStatus::default()), output: String::new(), seconds: 0.0 }
    }
}

impl Finished {
    /// As if one command had run both. A hang counts for more than a failure, and that than a success.
    pub fn add(&mut self, next: Finished) {
        self.status = if self.succeeded() { next.status } else { next.status.and(self.status) };
        self.output.push_str(&next.output);
        self.seconds += next.seconds;
    }

    pub fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status.success())
    }
}

/// `expired` is asked now and then, with the seconds so far.
pub fn run(command: Command, cancel: &AtomicBool, mut expired: impl FnMut(f64) -> bool) -> Result<Finished> {
    Ok(supervise(command, cancel, |seconds, _| expired(seconds))?.0)
}

/// For a command that builds and then tests. `progress` sees whole lines of output as they come,
/// and may answer with the seconds that the next step is given.
pub fn watch(command: Command, cancel: &AtomicBool, progress: impl FnMut(&str) -> Option<f64>) -> Result<Finished> {
    watch_from(BUILD_SECONDS, command, cancel, progress)
}

/// The same for a command whose first step has only these seconds.
pub fn watch_from(
    mut deadline: f64,
    command: Command,
    cancel: &AtomicBool,
    mut progress: impl FnMut(&str) -> Option<f64>,
) -> Result<Finished> {
    let (finished, last) = supervise(command, cancel, |seconds, capture| {
        let lines = capture.lock().take_lines();
        deadline = Some(&*lines)
            .filter(|lines| !lines.is_empty())
            .and_then(&mut progress)
            .map_or(deadline, |more| seconds + more);
        seconds > deadline
    })?;
    progress(&last);
    Ok(finished)
}

/// Also returns the lines that `expired` has not taken.
fn supervise(
    mut command: Command,
    cancel: &AtomicBool,
    mut expired: impl FnMut(f64, &Mutex<Capture>) -> bool,
) -> Result<(Finished, String)> {
    let (mut reader, writer) = io::pipe()?;
    command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer);
    let what = format!("cannot run `{}`", command.get_program().to_string_lossy());
    let start = Instant::now();
    let mut group = Group::spawn(command).or_refuse(what, "check that the command after -- runs in this folder")?;

    let capture = Arc::new(Mutex::new(Capture::default()));
    let (closed, on_close) = mpsc::channel();
    let shared = capture.clone();
    std::thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(count @ 1..) = reader.read(&mut buffer) {
            shared.lock().push(&buffer[..count]);
        }
        closed.send(())
    });
    let status = loop {
        ensure!(!cancel.load(Ordering::Relaxed), "cancelled");
        match group.child.try_wait()? {
            None if !expired(start.elapsed().as_secs_f64(), &capture) => {
                std::thread::sleep((start.elapsed() / 50).clamp(Duration::from_millis(1), Duration::from_millis(10)))
            }
            status => break status,
        }
    };
    let seconds = start.elapsed().as_secs_f64();
    drop(group);
    // A process that left the group may keep the pipe open for ever.
    let _ = on_close.recv_timeout(Duration::from_millis(500));
    let mut capture = capture.lock();
    Ok((Finished { status, output: capture.text(), seconds }, capture.take_lines()))
}

#[derive(Default)]
struct Capture {
    head: Vec<u8>,
    tail: VecDeque<u8>,
    cut: usize,
    /// What `take_lines` has not given out yet.
    fresh: Vec<u8>,
}

impl Capture {
    fn take_lines(&mut self) -> String {
        let overlong = if self.fresh.len() < KEPT { 0 } else { self.fresh.len() };
        let whole = self.fresh.iter().rposition(|&byte| byte == b'\n').map_or(overlong, |at| at + 1);
        String::from_utf8_lossy(self.fresh.drain(..whole).as_slice()).into()
    }

    fn push(&mut self, bytes: &[u8]) {
        if self.fresh.len() < KEPT {
            self.fresh.extend(bytes);
        }
        let (head, tail) = bytes.split_at(bytes.len().min(KEPT - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        self.cut += self.tail.drain(..self.tail.len().saturating_sub(KEPT)).len();
    }

    fn text(&self) -> String {
        static COLOUR: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"\x1b\[[0-9;?]*[A-Za-z]|\r").expect("a valid pattern"));
        let mark = if self.cut > 0 { format!("\n[… {} bytes cut …]\n", self.cut) } else { String::new() };
        let (front, back) = self.tail.as_slices();
        COLOUR.replace_all(&String::from_utf8_lossy(&[&self.head, mark.as_bytes(), front, back].concat()), "").into()
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    fn shell(script: &str, expired: impl FnMut(f64) -> bool) -> Finished {
        let mut command = Command::new("sh");
        command.args(["-c", script]);
        run(command, &AtomicBool::new(false), expired).unwrap()
    }

    #[test]
    fn output_is_capped_at_both_ends() {
        let finished = shell("echo first; yes | head -c 30000000; echo last >&2; cat", |_| false);
        assert!(finished.succeeded() && finished.output.len() < 2 * KEPT + 100);
        assert!(
            finished.output.starts_with("first\n")
                && finished.output.ends_with("last\n")
                && finished.output.contains("bytes cut")
        );
    }

    #[test]
    fn a_timeout_kills_grandchildren() {
        let folder = tempfile::tempdir().unwrap();
        let beat = folder.path().join("beat");
        let finished = shell(&format!("(while :; do echo . >> {beat:?}; done) & wait"), |_| beat.exists());
        assert!(finished.status.is_none());
        let size = beat.metadata().unwrap().len();
        std::thread::sleep(Duration::from_millis(100));
        assert_eq!(beat.metadata().unwrap().len(), size);
    }
}
