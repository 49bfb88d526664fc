//! A small session for tests: the demo project's failure, with a question and four candidates.

use super::token::words;
use super::*;
use crate::code::File;
use crate::wire::LOG_VERSION;

const PAGES: &str = include_str!("../../assets/demo/python/blog/pages.py");
const TESTS: &str = include_str!("../../assets/demo/python/tests/test_pages.py");

pub fn tree() -> TreeId {
    TreeId("0".into())
}

pub fn suspect(index: usize) -> SuspectId {
    index.into()
}

pub fn candidate(number: usize) -> CandidateId {
    CandidateId::numbered(number)
}

/// The first suspect, as it stands or as a candidate has it.
pub fn site(parent: Option<usize>) -> Site {
    Site { suspect: suspect(0), parent: parent.map(candidate) }
}

pub fn judged(candidate: CandidateId, verdict: Verdict) -> Event {
    Event::Judged { candidate, verdict, basis: Basis { tree: Some(tree()), patched: String::new() } }
}

/// With one piece of evidence, which decides it.
pub fn assessed(candidate: CandidateId, kind: Sign) -> Event {
    let confidence = if kind.bearing() == Bearing::For { Confidence::Strong } else { Confidence::Weak };
    let evidence = vec![Evidence::new(kind, "the evidence")];
    Event::Assessed {
        candidate,
        assessment: Some(Assessment { confidence, evidence, group: candidate, trimmed_to: None }),
    }
}

pub fn failure() -> Failure {
    let test = File::new("tests/test_pages.py", TESTS.into()).unwrap().functions()[2].clone();
    Failure {
        id: "tests/test_pages.py::test_each_page_has_its_posts".into(),
        message: "AssertionError: assert ['e'] == ['a', 'b']".into(),
        report: "E   AssertionError\n\x1b[2J\x1b]0;title\x07 in the report".into(),
        frames: vec![Frame { file: test.file.clone(), line: test.line + 1 }],
        place: None,
        source: Some(Excerpt { file: test.file, line: test.line, text: test.text }),
        ..Failure::default()
    }
}

pub fn verdict(outcome: Outcome) -> Verdict {
    let fixed = if outcome == Outcome::Passes { vec![failure().id] } else { Vec::new() };
    let failure = fixed.is_empty().then(failure);
    Verdict { outcome, fixed, passed: 5, failed: usize::from(failure.is_some()), failure, unmet: None }
}

/// Words as tokens. The model would rather have written `other`, this likely, for each `word`.
pub fn read(text: &str, doubts: &[(&str, &str, f32)]) -> Vec<Token> {
    let doubt = |token: Token| {
        let (other, p) =
            doubts.iter().find(|(word, ..)| *word == token.text).map_or(("", 0.0), |&(_, other, p)| (other, p));
        let mut top = vec![Choice { text: other.into(), p }, Choice { text: token.text.clone(), p: 1.0 - p }];
        top.sort_by(|a, b| b.p.total_cmp(&a.p));
        Token { p: 1.0 - p, top, ..token }
    };
    words(text).into_iter().map(doubt).collect()
}

/// Replaces the first `old` in `text`.
pub fn proposal(site: Site, text: &str, old: &str, new: &str) -> Proposal {
    let at = text.find(old).unwrap();
    Proposal {
        site,
        range: at..at + old.len(),
        tokens: words(new),
        origin: Origin::new(Way::Branch, Some(0.into())),
        prior: 0.5,
    }
}

pub fn records() -> Vec<Record> {
    let file = File::new("blog/pages.py", PAGES.into()).unwrap();
    let suspected = |index: usize, score| {
        let suspect =
            Suspect::new(file.functions()[index].region(), score, Some(Reason::Covered { failing: 1, passing: 1 }))
                .described(Some(&file));
        Event::Suspected { suspect: Box::new(Suspect { heat: vec![0.0, 0.0, 0.6, 0.0, 1.0, 1.0, 1.0], ..suspect }) }
    };
    let text = &file.functions()[1].text;
    let site = site(None);
    let propose = |id, old, new| Event::Proposed {
        id: candidate(id),
        proposal: proposal(site, text, old, new),
        warnings: Vec::new(),
    };
    let judge = |id, outcome| judged(candidate(id), verdict(outcome));
    let ask = |text: &str, relevant| Event::Questioned {
        index: None,
        question: Question {
            text: text.into(),
            relevant,
            suspect: Some(suspect(0)),
            by_user: false,
            template: None,
            seen: None,
        },
    };
    let baseline = Baseline {
        is_partial: false,
        runner: "pytest".into(),
        command: vec!["pytest".into()],
        targets: vec![failure()],
        passed: 4,
        ..Baseline::default()
    };
    let events = [
        Event::Started {
            version: LOG_VERSION,
            root: "/projects/blog".into(),
            folder: "".into(),
            options: Box::default(),
        },
        Event::Looked { tree: tree() },
        Event::ModelLoaded {
            model: ModelInfo {
                name: "tiny".into(),
                device: "cpu".into(),
                served: false,
                remote: None,
                pace: None,
                billions: Some(0.1),
                chat_only: false,
            },
        },
        Event::Reproduced { baseline },
        Event::Recorded { key: RecordingKey::FIRST, recording: crate::record::tests::of_the_demo(PAGES, TESTS).into() },
        suspected(1, 0.5),
        suspected(0, 0.25),
        Event::Prompted {
            exchange: Exchange {
                prompt: Prompt { user: "Write it.".into(), ..Prompt::default() },
                questions: vec![0.into()],
                replies: Vec::new(),
            },
        },
        Event::Read {
            suspect: suspect(0),
            exchange: 0.into(),
            tokens: read(text, &[("+", "-", 0.96875), ("<", "<=", 0.625)]),
        },
        ask("Does the first page start at the first post?", true),
        ask("What happens when size is zero, 例如 here?", false),
        propose(1, "<", "<="),
        propose(2, "+", "-"),
        propose(3, "start + size", "start + size\n    end += 1"),
        propose(4, "start:end", "start:"),
        judge(1, Outcome::Fails),
        judge(2, Outcome::Passes),
        Event::Testing { candidate: candidate(3), stage: Some(Stage::Targets) },
    ];
    events.into_iter().zip(0..).map(|(event, at)| Record { at: f64::from(at), event }).collect()
}

pub fn session() -> Session {
    let mut session = Session::default();
    records().iter().for_each(|record| session.apply(record));
    session
}
