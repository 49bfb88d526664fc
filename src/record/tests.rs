//! Probes on any text, and reports in any order. `tests/product/recording.rs` has real runs.

use proptest::prelude::*;

use super::*;

const SAMPLES: [(&str, &str); 7] = [
    ("pages.py", include_str!("../../tests/fixtures/recorded/python/pages.py")),
    ("pages.js", include_str!("../../tests/fixtures/recorded/javascript/pages.js")),
    ("pages.ts", include_str!("../../tests/fixtures/recorded/javascript/pages.js")),
    ("lib.rs", include_str!("../../tests/fixtures/recorded/rust/src/lib.rs")),
    ("pages.go", include_str!("../../tests/fixtures/recorded/go/pages.go")),
    ("Pages.java", include_str!("../../tests/fixtures/recorded/java/src/main/java/blog/Pages.java")),
    ("pages.cpp", include_str!("../../tests/fixtures/recorded/cpp/pages.cpp")),
];

fn probed(files: &[(&str, &str)]) -> Probed {
    let subject = |&(path, text): &(&str, &str)| Subject::new(File::new(path, text.into()).unwrap(), None);
    probes::probe(&files.iter().map(subject).collect::<Vec<_>>(), &Refusals::new(), &|_| Some("module m\n".into()))
}

/// From reports with spaces for their tabs, in which a value is a word. The last step is the failure.
fn recording(files: &[(&str, &str)], reports: &str) -> Recording {
    let line = |report: &str| {
        let fields: Vec<&str> = report.split_whitespace().collect();
        let values = fields[3..]
            .iter()
            .map(|value| if value.starts_with('[') { format!("\t{value}") } else { format!("\t\"{value}\"") });
        format!("{}\t\t{}\t{}{}\n", fields[0], fields[1], fields[2], values.collect::<String>())
    };
    let trace =
        wire::read_trace("test", probed(files).map, &[reports.split(';').map(line).collect::<String>().into()]).trace;
    let start = trace.steps.keys().rfind(|&step| trace.routine_of(step).test).or(trace.steps.last_key());
    let slice = start.map(|start| Slice::new(&trace, start, "")).unwrap_or_default();
    learn_secrets(&trace);
    Recording { slice, trace, ..Recording::default() }
}

/// The demo's failure, as Python would report it. Its test is the third of its file.
pub fn of_the_demo(pages: &str, tests: &str) -> Recording {
    let test = File::new("tests/test_pages.py", tests.into()).unwrap().functions()[2].clone();
    let test = "\n".repeat(test.line as usize - 1) + &test.text;
    let posts = r#"["[","]",5,[["","'a'"],["","'b'"]]]"#;
    let reports = format!(
        "c 1 3; s 1 9 {posts}; c 2 1 {posts} 1 2; s 2 3 1 {posts} 2; c 3 0 5 2; s 3 0 5; s 3 2 5 2; r 3 0 3; e 3 0; \
         s 2 5 1 2; w 2 5 4; s 2 6 4 2; w 2 6 6; s 2 7 {posts} 4 6; r 2 1 [\"[\",\"]\",1,[[\"\",\"'e'\"]]]; e 2 1"
    );
    recording(&[("blog/pages.py", pages), ("tests/test_pages.py", &test)], &reports)
}

#[test]
fn probes_move_no_line() {
    for (path, text) in SAMPLES {
        let probed = probed(&[(path, text)]);
        let new = &probed.patch.edits().next().unwrap().text;
        assert!(probed.map.sites.len() > 20, "{path}: {new}");
        let lines = new.split_once("#line 1\n").map_or(&**new, |(_, rest)| rest).lines();
        for (old, new) in text.lines().zip(lines) {
            let mut letters = new.chars();
            assert!(old.chars().all(|letter| letters.any(|other| other == letter)), "{path}: {old} became {new}");
        }
    }
}

#[test]
fn a_line_that_did_not_run_leads_to_the_condition_that_kept_it_from_running() {
    let code = "def f(a, b):\n    if a:\n        x = 1\n    if b:\n        return 2\n    return 3\n";
    let Recording { trace, .. } = &recording(&[("f.py", code)], "c 1 0 0 1; s 1 0 0; s 1 2 1; s 1 3; r 1 0 2; e 1 0");
    let why = |site: usize| trace.line(trace.blocker(0.into(), site.into()).unwrap());
    assert_eq!((why(1), why(4)), (2, 4));
}

#[test]
fn debug_text_opens_as_a_tree() {
    let value = crate::trace::Value::from_debug(r#"Cart { owner: "a, b: }", lines: [Some(1), None], cut: (1, …"#);
    let children: Vec<_> =
        value.children.iter().map(|(name, child)| (&**name, &*child.text, child.children.len())).collect();
    assert_eq!(children, [("owner", r#""a, b: }""#, 0), ("lines", "[Some(1), None]", 2), ("cut", "(1, …", 1)]);
}

#[test]
fn a_secret_is_hidden_under_any_name_and_a_parsers_token_is_none() {
    let reports = r#"c 1 0 'ghp_0123456789abcdefghij' ["Token(",")",2,[["kind=","1"],["text=","'select'"]]] 'pw1'"#;
    assert!(learn_secrets(
        &recording(&[("f.py", "def f(access_token, token, passwords):\n    pass\n")], reports).trace
    ));
    assert_eq!(crate::secrets::hide("ghp_012345...cdefghij"), "<hidden>...<hidden>");
    assert!(["password2", "PGPASSWORD", "accesstoken", "apiKey"].into_iter().all(crate::secrets::is_secret));
    assert_eq!(
        crate::secrets::hide("'Bearer ghp_0123456789abcdef'… 'select' 'pw1' pw12"),
        "'Bearer <hidden>'… 'select' <hidden> pw12"
    );
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, ..crate::seeded() })]
    #[test]
    fn any_piece_of_a_file_takes_probes(sample in 0..SAMPLES.len(), cut in 0usize..1500, length in 0usize..60, new in "[(){};é\n ]{0,3}") {
        let (path, text) = SAMPLES[sample];
        let damaged = [&text[..cut.min(text.len())], &new, &text[(cut + length).min(text.len())..]].concat();
        let probed = probed(&[(path, &damaged)]);
        assert!(probed.patch.edits().all(|edit| edit.text.len() > damaged.len()));
        assert!(probed.map.sites.iter().all(|site| site.lines.start as usize <= damaged.lines().count()));
    }

    #[test]
    fn any_reports_give_a_trace_that_can_be_asked_anything(reports in prop::collection::vec("[cswtrxeg] [0-3] [0-9]{1,2}( [12]){0,3}", 1..80)) {
        let recording @ Recording { trace, slice, .. } = &recording(&SAMPLES[..1], &reports.join(";"));
        for step in trace.steps.keys() {
let call = trace.steps[step].call;
let words = recording.public(10);
            assert!(trace.callers(step).all(|caller| caller < step) && trace.as_of(step).values().any(|&shown| shown == step));
            assert!(slice.story(trace, &[crate::trace::Lead { focus: step, share: 1.0, heat: &[], first_line: 1 }], 4).len() <= 4 && words.call(call).contains('('));
            assert!(trace.site(step).reads.iter().filter_map(|name| trace.origin(step, name)).all(|origin| origin < step));
            let blockers = trace.routine(call).sites.iter().filter_map(|&site| trace.blocker(call, site));
            assert!(blockers.into_iter().all(|blocker| trace.steps[blocker].call == call));
        }
    }
}
