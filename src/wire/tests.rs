//! Every line that a release wrote is read whole, and is still written with all that it had.

use std::collections::BTreeSet;
use std::path::Path;

use serde_json::Value as Json;

use super::*;
use crate::code::{Change, Edit, Patch, WholeFile};
use crate::session::{
    Answer, BasePatch, Diagnosis, Dilemma, Event, JournalEntry, Kind, Origin, Reason, Record, Session, Side, Sign,
    Stop, Turn, Way, fixture,
};

const EVENTS_OF_THE_FIRST_RELEASE: &str = "started reproduced model_loaded suspected rescored analysed documented recalled \
    marked read questioned hinted based prompted replied working growing proposed testing judged weighed rejected pointed \
    accepted undone spent searching stopped warned noted failed";

/// Only the interface hears this event, so no release has written it down.
const GROWING: &str = r#"{"seconds":1.0,"event":"growing","site":{"suspect":0,"parent":1},"at":3,"tokens":[{"text":"a","p":1.0,"top":[]}]}"#;

fn released(name: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/releases/0.1.0").join(name))
        .unwrap()
}

fn fold(log: &str) -> Session {
    let mut session = Session::default();
    log.lines().for_each(|line| session.apply(&from_line(line.as_bytes()).unwrap()));
    session
}

/// `new` has every field of `old`, with the same value.
fn assert_keeps(old: &Json, new: &Json, path: &str) {
    match (old, new) {
        (Json::Object(old), Json::Object(new)) => {
            for (key, value) in old {
                assert_keeps(
                    value,
                    new.get(key).unwrap_or_else(|| panic!("{path}.{key} is gone")),
                    &format!("{path}.{key}"),
                );
            }
        }
        (Json::Array(old), Json::Array(new)) => {
            assert_eq!(old.len(), new.len(), "{path}");
            old.iter().zip(new).for_each(|(old, new)| assert_keeps(old, new, path));
        }
        // The mark of a moved edit, which has a field of its own now.
        _ if path == "proposed.proposal.prior" && old == 2.0 => assert_eq!(new, 1.0),
        // A suspect's reasons, in words that may change.
        (Json::String(old), Json::String(new)) if path.ends_with("suspect.reason") || path == "rescored.reason" => {
            assert_eq!(old.split("; ").count(), new.split("; ").count(), "{path}")
        }
        _ => assert_eq!(old, new, "{path}"),
    }
}

#[test]
fn every_event_of_the_first_release_keeps_every_field() {
    let logs =
        ["session.jsonl", "steered.jsonl", "events.jsonl", "module.jsonl", "two-files.jsonl"].map(released).concat();
    let mut seen = BTreeSet::new();
    for line in logs.lines().chain([GROWING]) {
        let old = serde_json::from_str::<Json>(line).unwrap();
        let record = from_line(line.as_bytes()).unwrap();
        let event = old["event"].as_str().unwrap().to_owned();
        let written = to_line(&record).unwrap();
        assert_keeps(&old, &serde_json::from_str(&written).unwrap(), &event);
        assert_eq!(from_line(written.as_bytes()).unwrap(), record);
        seen.insert(event);
    }
    assert_eq!(seen, EVENTS_OF_THE_FIRST_RELEASE.split(' ').map(String::from).collect());
    assert_eq!(seen.len(), 31);
}

#[test]
fn every_event_of_a_later_release_keeps_every_field() {
    let releases = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/releases")).unwrap();
    let logs = releases
        .flat_map(|release| ["session.jsonl", "events.jsonl"].map(|name| release.as_ref().unwrap().path().join(name)));
    for line in logs.map(|log| std::fs::read_to_string(log).unwrap()).collect::<String>().lines() {
        let old = serde_json::from_str::<Json>(line).unwrap();
        let written = to_line(&from_line(line.as_bytes()).unwrap()).unwrap();
        // Only its outline is printed, and that is never read back.
        if old["event"] != "recorded" {
            assert_keeps(&old, &serde_json::from_str(&written).unwrap(), old["event"].as_str().unwrap());
        }
    }
}

#[test]
fn a_log_of_the_first_release_folds_to_all_that_it_held() {
    let session = fold(&released("steered.jsonl"));
    let passing: BTreeSet<usize> = session.passing().iter().map(|candidate| candidate.id.number()).collect();
    assert_eq!((session.candidates.len(), session.tested(), passing), (87, 73, [1, 6, 17, 18, 70, 72, 82].into()));
    assert!(session.candidates[fixture::candidate(68)].rejected && session.accepted.is_none());
    assert!(session.suspects[fixture::suspect(0)].reasons.has(&Reason::PatchHelps));

    let session = fold(&released("two-files.jsonl"));
    assert_eq!(session.patch(session.accepted.unwrap()).paths(), ["calc.py", "more.py"]);
    assert_eq!(fold(&released("module.jsonl")).suspects[fixture::suspect(0)].code.function, None);

    let log = released("session.jsonl");
    let is_moved = |line: &str| match from_line(line.as_bytes()).unwrap().event {
        Event::Proposed { proposal, .. } => proposal.origin.moved,
        other => panic!("{other:?}"),
    };
    let line = log.lines().find(|line| line.contains(r#""prior":0.6997588"#)).unwrap();
    assert!(!is_moved(line) && is_moved(&line.replace("0.6997588", "2.0")));
}

#[test]
fn the_events_since_then_have_this_form() {
    let file = |path: &str| WholeFile { path: path.into(), text: "x\n".into(), executable: true };
    let region = crate::code::Region { file: "a.py".into(), line: 2, text: "a\n".into(), test: false, function: None };
    let patch = Patch::from_iter([
        Change::Edit(Edit { region, text: "b\n".into() }),
        Change::Add(file("new")),
        Change::Remove(file("old")),
        Change::Rename { from: "c".into(), to: "d".into() },
    ]);
    let side = Side {
        text: "3".into(),
        raises: false,
        digest: "d".into(),
        is_literal: true,
        candidate: fixture::candidate(1),
    };
    let dilemma = Dilemma { call: "f(1)".into(), key: "k".into(), sides: vec![side] };
    let events = [
        Event::Looked { tree: fixture::tree() },
        Event::Remeasured { suspect: fixture::suspect(0), line: 3, heat: vec![1.0], targets: vec![0], passing: 2 },
        Event::Offered { id: fixture::candidate(1), patch, origin: Origin::new(Way::User, None), warnings: Vec::new() },
        fixture::judged(fixture::candidate(1), fixture::verdict(crate::session::Outcome::Passes)),
        fixture::session().rescored(fixture::suspect(0), 1.0, Some(Reason::Doubted)).unwrap(),
        Event::Undone { files: vec!["a.py".into()], earlier: true },
        Event::Redone { files: vec!["a.py".into()] },
        Event::Confirming { question: "?".into(), entry: JournalEntry { turn: Turn::Redo, number: 1 } },
        Event::Diagnosed {
            diagnosis: Diagnosis {
                command: Some("npm install".into()),
                ..Diagnosis::new(Kind::Environment, "a is missing")
            },
        },
        Event::BasePatched {
            base_patch: BasePatch {
                patch: Patch::between("a.py", "a\n", "b\n"),
                mends: Some(Diagnosis::new(Kind::Import, "b")),
                failures: vec!["t".into()],
                doubts: Vec::new(),
            },
        },
        Event::Stopped { why: Stop::Diagnosed },
        Event::Computed { tokens: crate::session::Tokens { read: 2, written: 1 } },
        fixture::assessed(fixture::candidate(1), Sign::Rival),
        Event::Posed { dilemma: Some(dilemma.clone()) },
        Event::Answered { answer: Answer { dilemma, side: Some(0) } },
    ];
    let lines = events.map(|event| {
        let record = Record { at: 1.0, event };
        to_line(&record).inspect(|line| assert_eq!(from_line(line.as_bytes()).unwrap(), record)).unwrap()
    });
    insta::assert_snapshot!(lines.join("\n"));
}
