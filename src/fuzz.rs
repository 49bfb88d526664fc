//! What reads other people's bytes, as targets for libFuzzer. `tests/fuzz` runs them; the tests replay what it found.

use crate::code::{FileDiff, Function, decode};
use crate::session::{Record, Session, Site};
use crate::trace::{Recording, Slice, learn_secrets};
use crate::wire::{Summary, SummaryStatus};
use crate::{diagnose, model, record, repair, repo, testing, view, wire};

type Target = fn(&[u8]);

const TARGETS: [(&str, Target); 9] = [
    ("output", output),
    ("trace", trace),
    ("diff", diff),
    ("gguf", model::fuzz),
    ("session", session),
    ("export", export),
    ("edits", edits),
    ("reply", model::fuzz_reply),
    ("log", log),
];

fn output(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let failures = testing::fuzz::read_as_every_tool(&text);
    let _ = (diagnose::shape_of(&text), diagnose::of_build_tool(&text), diagnose::general(&failures));
}

fn trace(bytes: &[u8]) {
    let logs = [bytes.to_vec()];
    let _ = (wire::read_sifted(&logs), wire::read_samples(&logs, false).count());
    let trace = wire::read_trace("test", record::sample_map(), &logs).trace;
    let slice = trace.steps.last_key().map(|last| Slice::new(&trace, last, "2 != 3")).unwrap_or_default();
    learn_secrets(&trace);
    tell(&Recording { slice, trace, ..Recording::default() });
}

fn tell(recording: &Recording) {
    let words = recording.public(80);
    let trace = &recording.trace;
    for scene in recording.slice.story(trace, &[], 12) {
        view::scene(&words, recording, scene.step);
    }
    trace.steps.keys().take(50).for_each(|step| _ = (words.beside(step), words.decision(step), trace.as_of(step)));
    trace.calls.keys().take(50).for_each(|call| _ = (words.call(call), trace.parting(call, trace, |_| true)));
}

fn project() -> repo::Project {
    repo::Project::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/recorded").into(), "".into())
}

fn edits(bytes: &[u8]) {
    let project = project();
    let suspects = project.file("python/pages.py").expect("a fixture").functions()[..2].to_vec();
    let suspects = Vec::from_iter(suspects.iter().map(Function::region));
    let blocks = repair::parse_reply(&String::from_utf8_lossy(bytes)).blocks;
    if let Ok(file_diffs) = repair::revise(&Vec::from_iter(&suspects), &project, &blocks) {
        let _ = (project.changes(&FileDiff::patch(&file_diffs)), crate::assess::conduct(&file_diffs, &[], true));
    }
}

fn log(bytes: &[u8]) {
    testing::ci_log::read(&decode(bytes.into()), &["pages.py".into(), "src/main/java/blog/Pages.java".into()]);
}

fn diff(bytes: &[u8]) {
    let project = project();
    let Ok(repo::diff::Diff { patch, .. }) = repo::diff::read(&project, &decode(bytes.into())) else { return };
    let _ = project.changes(&patch).and_then(|changes| repo::diff::write(&changes));
    let _ = (patch.then(&patch.reversed()), patch.size(), crate::assess::warnings(&patch));
    for edit in patch.edits() {
        let path = edit.region.file.clone();
        let old = Some(edit.region.text.clone());
        let new = Some(edit.text.clone());
        let file_diffs = [FileDiff { path, old, new, ..FileDiff::default() }];
        let _ = (FileDiff::patch(&file_diffs), crate::assess::conduct(&file_diffs, &[], true));
    }
}

fn session(bytes: &[u8]) {
    show(bytes.split(|&byte| byte == b'\n').filter_map(|line| wire::from_line(line).ok()).collect());
}

fn export(bytes: &[u8]) {
    show(wire::shared::read(&String::from_utf8_lossy(bytes)).unwrap_or_default());
}

fn show(records: Vec<Record>) {
    let mut session = Session::default();
    records.iter().for_each(|record| session.apply(record));
    session.recordings.iter().for_each(|(_, recording)| tell(recording));
    view::explanation(&session, 80);
    let _ = (Summary::new(&session, SummaryStatus::NotFixed, 0.0), view::baseline(&session), session.closest());
    for candidate in &session.candidates {
        let _ = (session.whole_patch(candidate.id), view::status(candidate), view::evidence(candidate));
        view::change(&session, candidate, |file, _| file.into());
        candidate.site().into_iter().for_each(|site| _ = session.tokens(site));
    }
    session.suspects.keys().for_each(|suspect| _ = session.tokens(Site { suspect, parent: None }));
}

/// `APRT_FUZZ` names the target, and the arguments are libFuzzer's.
#[cfg(fuzzing)]
pub fn main() -> std::process::ExitCode {
    use std::ffi::{CString, c_char, c_int};
    static TARGET: std::sync::OnceLock<Target> = std::sync::OnceLock::new();
    type Callback = extern "C" fn(*const u8, usize) -> c_int;
    unsafe extern "C" {
        fn LLVMFuzzerRunDriver(count: *mut c_int, words: *mut *mut *mut c_char, test: Callback) -> c_int;
    }
    // A panic cannot leave this, so it aborts, which is what libFuzzer looks for.
    extern "C" fn test(bytes: *const u8, length: usize) -> c_int {
        // SAFETY: libFuzzer gives that many bytes, and never null.
        TARGET.wait()(unsafe { std::slice::from_raw_parts(bytes, length) });
        0
    }
    crate::error::on_panic(|| {});
    let name = std::env::var("APRT_FUZZ").unwrap_or_default();
    TARGET.get_or_init(|| TARGETS.into_iter().find(|(known, _)| *known == name).expect("APRT_FUZZ names a target").1);
    let mut words: Vec<_> = std::env::args().map(|word| CString::new(word).expect("no NUL").into_raw()).collect();
    // SAFETY: the words outlive the call.
    std::process::ExitCode::from(unsafe {
        LLVMFuzzerRunDriver(&mut (words.len() as c_int), &mut words.as_mut_ptr(), test)
    } as u8)
}

#[test]
fn what_the_fuzzer_started_from_and_what_it_found_is_read_without_a_panic() {
    for (name, target) in TARGETS {
        let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/fuzz").join(name);
        let inputs = Vec::from_iter(std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()));
        assert!(!inputs.is_empty(), "{name}");
        for path in inputs {
            let bytes = std::fs::read(&path).unwrap();
            assert!(std::panic::catch_unwind(|| target(&bytes)).is_ok(), "{}", path.display());
        }
    }
}
