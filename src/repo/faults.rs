//! Accept, undo and redo under strace, which kills the process or fills the disk at one exact system
//! call after another.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{Journal, Project};
use crate::session::{CandidateId, SessionId, Turn};
use crate::world::FileChange;

const NAME: &str = "repo::faults::a_kill_or_a_full_disk_at_any_call_never_leaves_a_mix";
/// Each file, before the patch and after it.
const FILES: [(&str, Option<&str>, Option<&str>); 6] = [
    ("a", Some("old"), Some("new")),
    ("b", Some("old"), Some("new")),
    ("added/deep/c", None, Some("new")),
    ("d", None, Some("moved")),
    ("gone/e", Some("moved"), None),
    ("f", Some("old"), Some("new")),
];
const ACTS: [&str; 3] = ["accept", "undo", "redo"];
/// The calls that change anything. A kill between two of them is a kill at the second.
const WRITES: [&str; 10] =
    ["rmdir", "openat", "write", "fsync", "fchown", "fchmod", "rename", "renameat", "unlink", "mkdir"];
const OTHERS: [&str; 4] = ["close", "flock", "read", "statx"];

fn with_journal<T>(folder: &Path, work: impl FnOnce(Journal) -> anyhow::Result<T>) -> anyhow::Result<T> {
    let project = Project::new(folder.join("tree"), "".into());
    work(Journal::open_in(&project, folder.join("undo"))?)
}

fn act(folder: &Path, what: &str) -> anyhow::Result<()> {
    let bytes = |text: Option<&str>| text.map(Into::into);
    let change = |(path, before, after): (&str, _, _)| FileChange {
        path: path.into(),
        before: bytes(before),
        after: bytes(after),
        ..FileChange::default()
    };
    with_journal(folder, |journal| match what {
        "accept" => journal.apply(&FILES.map(change), "it".into(), &SessionId("s".into()), CandidateId::default()),
        _ => journal
            .turn(journal.next(if what == "undo" { Turn::Undo } else { Turn::Redo }, None)?.entry, None)
            .map(drop),
    })
}

/// Every file in the tree with its content, and with `folders` those too.
fn contents(folder: &Path, folders: bool) -> BTreeMap<PathBuf, Option<String>> {
    let entries = ignore::WalkBuilder::new(folder.join("tree")).standard_filters(false).build().flatten();
    entries
        .filter(|entry| folders || entry.path().is_file())
        .map(|entry| (entry.path().into(), fs::read_to_string(entry.path()).ok()))
        .collect()
}

/// Returns whether the fault struck after the test harness had started, or None once the calls
/// have run out.
fn inject(what: &str, call: &str, fault: &str, nth: usize) -> Option<bool> {
    // In memory, since thousands of calls to `fsync` take minutes on a disk.
    let temporary = tempfile::tempdir_in("/dev/shm").unwrap();
    let folder = dunce::canonicalize(temporary.path()).unwrap();
    fs::create_dir_all(folder.join("tree/gone")).unwrap();
    for (name, before, _) in FILES {
        before.inspect(|text| fs::write(folder.join("tree").join(name), text).unwrap());
    }
    // A call that fails may leave an empty folder, which is no reason to take a patch back.
    let contents = |folder: &Path| contents(folder, fault.starts_with("signal"));
    let old = contents(&folder);
    act(&folder, "accept").unwrap();
    let new = contents(&folder);
    if what != "undo" {
        act(&folder, "undo").unwrap();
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
    strace.env("APRT_FAULT_IN", &folder).env("APRT_FAULT_ACT", what).status().expect("strace is on PATH");

    let case = format!("{what}, {fault} at {call} {nth}");
    let left = contents(&folder);
    for (name, before, after) in FILES {
        assert!(
            [before, after].contains(&fs::read_to_string(folder.join("tree").join(name)).ok().as_deref()),
            "{case}"
        );
    }
    assert!(left.values().any(|text| text.as_deref() == Some("moved")), "{case}");
    let said = with_journal(&folder, |journal| Ok(journal.recovery.is_some())).expect(&case);
    let applied = contents(&folder) == new;
    assert!((applied || contents(&folder) == old) && (said || contents(&folder) == left), "{case}");
    // The journal agrees with the files: there is something to undo exactly if the patch is in.
    assert_eq!((act(&folder, "undo").is_ok(), contents(&folder)), (applied, old), "{case}");
    assert_eq!((act(&folder, "redo").is_ok(), contents(&folder)), (true, new), "{case}");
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
        if act(folder.as_ref(), &std::env::var("APRT_FAULT_ACT").unwrap()).is_ok() {
            mark("ended");
        }
        return;
    }
    let points = |calls: &[&str], fault| {
        let cases = calls.iter().flat_map(|call| ACTS.map(|what| (call, what)));
        cases
            .map(|(call, what)| (1..).map_while(|nth| inject(what, call, fault, nth)).filter(|&within| within).count())
            .sum::<usize>()
    };
    let kills = points(&[&WRITES[..], &OTHERS].concat(), "signal=KILL");
    let full_disks = points(&WRITES, "error=ENOSPC");
    println!("{kills} kills, {full_disks} full disks");
    assert!(kills >= 200 && full_disks >= 40, "{kills} kills, {full_disks} full disks");
}
