//! Accept and undo under strace, which kills the process or fills the disk at one exact system
//! call after another.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use super::{Journal, Project};
use crate::world::FileChange;

const NAME: &str = "repo::faults::a_kill_or_a_full_disk_at_any_call_never_leaves_a_mix";
const FILES: [&str; 10] = ["a", "b", "c", "d", "e", "f", "g", "h", "i", "j"];
/// The calls that change anything. A kill between two of them is a kill at the second.
const WRITES: [&str; 9] = ["openat", "write", "fsync", "fchown", "fchmod", "rename", "renameat", "unlink", "mkdir"];
const OTHERS: [&str; 4] = ["close", "flock", "read", "statx"];

fn with_journal<T>(folder: &Path, work: impl FnOnce(Journal) -> anyhow::Result<T>) -> anyhow::Result<T> {
    let project = Project { root: folder.join("tree"), folder: "".into() };
    work(Journal::open_in(&project, folder.join("undo"))?)
}

fn act(folder: &Path, undo: bool) -> anyhow::Result<()> {
    let changes = FILES.map(|path| FileChange { path: path.into(), before: "old".into(), after: "new".into() });
    with_journal(folder, |journal| if undo { journal.undo().map(drop) } else { journal.apply(&changes) })
}

/// Returns whether the fault struck after the test harness had started, or None once the calls
/// have run out.
fn inject(undo: bool, call: &str, fault: &str, nth: usize) -> Option<bool> {
    let temporary = tempfile::tempdir().unwrap();
    let folder = dunce::canonicalize(temporary.path()).unwrap();
    fs::create_dir(folder.join("tree")).unwrap();
    FILES.iter().for_each(|name| fs::write(folder.join("tree").join(name), "old").unwrap());
    if undo {
        act(&folder, false).unwrap();
    }
    let mut strace = Command::new("strace");
    strace
        .args(["-f", "-e", &format!("trace=?{call}"), "-e", &format!("inject=?{call}:{fault}:when={nth}"), "-o"])
        .arg(folder.join("trace"));
    strace
        .arg(std::env::current_exe().unwrap())
        .args([NAME, "--exact", "--ignored", "--test-threads=1"])
        .stdout(Stdio::null())
        .stderr(Stdio::null());
    strace.env("APRT_FAULT_IN", &folder).env("APRT_FAULT_UNDO", undo.to_string()).status().expect("strace is on PATH");

    let case = format!("undo {undo}, {fault} at {call} {nth}");
    let contents = || FILES.map(|name| fs::read_to_string(folder.join("tree").join(name)).unwrap());
    assert!(contents().iter().all(|content| content == "old" || content == "new"), "{case}");
    with_journal(&folder, |_| Ok(())).expect(&case);
    let applied = contents() == ["new"; FILES.len()];
    assert!(applied || contents() == ["old"; FILES.len()], "{case}");
    assert_eq!(fs::read_dir(folder.join("tree")).unwrap().count(), FILES.len(), "{case}");
    // The journal agrees with the files: there is something to undo exactly if the patch is in.
    assert_eq!((act(&folder, true).is_ok(), contents()), (applied, ["old"; FILES.len()].map(String::from)), "{case}");
    let trace = fs::read_to_string(folder.join("trace")).unwrap();
    let (began, ended) = (folder.join("began").exists(), folder.join("ended").exists());
    (trace.contains("(INJECTED)") || trace.contains("killed by SIGKILL")).then_some(began && !ended)
}

#[test]
#[ignore = "needs strace"]
fn a_kill_or_a_full_disk_at_any_call_never_leaves_a_mix() {
    if let Some(folder) = std::env::var_os("APRT_FAULT_IN") {
        // This is the process under strace.
        let mark = |name| std::os::unix::fs::symlink(".", Path::new(&folder).join(name)).unwrap();
        mark("began");
        if act(folder.as_ref(), std::env::var("APRT_FAULT_UNDO").unwrap() == "true").is_ok() {
            mark("ended");
        }
        return;
    }
    let points = |calls: &[&str], fault| {
        let cases = calls.iter().flat_map(|call| [(call, false), (call, true)]);
        cases
            .map(|(call, undo)| (1..).map_while(|nth| inject(undo, call, fault, nth)).filter(|&within| within).count())
            .sum::<usize>()
    };
    let (kills, full_disks) =
        (points(&[&WRITES[..], &OTHERS].concat(), "signal=KILL"), points(&WRITES, "error=ENOSPC"));
    println!("{kills} kills, {full_disks} full disks");
    assert!(kills >= 200 && full_disks >= 40, "{kills} kills, {full_disks} full disks");
}
