//! The search, with a scripted model.

use proptest::prelude::*;

use super::brief::Brief;
use super::forking::fork::Fork;
use super::*;
use crate::assess::Unfit;
use crate::code::{File, Region};
use crate::config::{Method, Part};
use crate::context::fixture::FakeEngine;
use crate::context::{Context, EngineHandle};
use crate::prompts::Prompts;
use crate::session::fixture::{self, candidate, judged, proposal, read, site, suspect};
use crate::session::token::{splice, text_of, words};
use crate::session::{
    Baseline, CandidateId, Event, Frame, Mark, Outcome, Prompt, Question, Reason, Session, Site, Suspect, Token,
    Verdict, Way,
};
use crate::world::{Branch, Growth, Model, Reply};

const CODE: &str = "def f(a):\n    \"\"\"Doc + more.\"\"\"\n    b = a + 1\n    log(b)\n    return b\n";

/// Doubts every `+`. It writes the rest of whichever of its texts starts with the prefix.
struct Scripted(Vec<String>);

impl Model for Scripted {
    fn score(&mut self, _: &Prompt, text: &str) -> Reply<Vec<Token>> {
        Ok(read(text, &[("+", "-", 0.9)]))
    }

    fn extend(&mut self, _: &Prompt, branches: &[Branch], sink: &mut dyn FnMut(Growth)) -> Reply<()> {
        for (branch, Branch { prefix, until, .. }) in branches.iter().enumerate() {
            let rest = self.0.iter().find_map(|text| text.strip_prefix(prefix)).unwrap_or(" it always add one?\n");
            let tokens = read(rest, &[("*", "-", 0.4)]);
            let end = (1..tokens.len()).find(|&end| until(&text_of(&tokens[..end]))).unwrap_or(tokens.len());
            sink(Growth { branch, tokens: &tokens[..end], done: true });
        }
        Ok(())
    }

    fn weigh(&mut self, _: &Prompt, answers: &[&str]) -> Reply<Vec<f32>> {
        Ok((0..answers.len()).map(|rank| -2.0 * rank as f32 / answers.len() as f32).collect())
    }
}

fn table(path: &str, code: &str) -> FakeEngine {
    let engine = FakeEngine::new(Session::default());
    engine.emit(Event::Looked { tree: fixture::tree() });
    engine.emit(Event::Reproduced { baseline: Baseline { targets: vec![fixture::failure()], ..Baseline::default() } });
    let file = File::new(path, code.into()).unwrap();
    for (function, score) in file.functions().iter().zip([0.5, 0.45]) {
        engine.emit(Event::Suspected {
            suspect: Box::new(Suspect::new(function.region(), score, None).described(Some(&file))),
        });
    }
    engine
}

/// Takes steps, failing every candidate, and returns the session.
fn search(engine: &FakeEngine, search: &mut Search, texts: &[String], steps: usize) -> Session {
    drive(engine, search, &mut Scripted(texts.into()), &[], steps, |_| fixture::verdict(Outcome::Fails))
}

fn drive(
    engine: &FakeEngine,
    search: &mut Search,
    model: &mut dyn Model,
    without: &[Part],
    steps: usize,
    judge: impl Fn(usize) -> Verdict,
) -> Session {
    for _ in 0..steps {
        search
            .step(&mut Context {
                model,
                engine,
                prompts: &Prompts::load().unwrap(),
                seed: 0,
                without,
                repeatable: true,
            })
            .unwrap();
        let pending: Vec<_> = engine.session().pending().map(|candidate| candidate.id).collect();
        pending.into_iter().for_each(|candidate| engine.emit(judged(candidate, judge(candidate.number()))));
    }
    engine.copy()
}

fn texts(session: &Session) -> Vec<&str> {
    session.candidates.iter().map(|candidate| &*candidate.draft().unwrap().text).collect()
}

/// Forks `code` at the first `old`, and looks among the splices for these replacements in `code`.
fn check_fork(path: &str, code: &str, (old, new, grown): (&str, &str, &str), expected: &[(&str, &str)]) {
    let at = code.find(old).unwrap();
    let language = crate::code::Language::of(path).unwrap();
    let fork = Fork { old: at..at + old.len(), new: vec![Token::given(new)], promise: 1.0 };
    assert!(fork.is_complete(code, grown, language) && !fork.is_complete(code, "", language));
    let apply = |(range, tokens, _): super::forking::splice::Splice| {
        [&code[..range.start], &text_of(&tokens), &code[range.end..]].concat()
    };
    let spliced: Vec<String> = fork.splices(code, &words(grown), language).into_iter().map(apply).collect();
    for (old, new) in expected {
        assert!(spliced.contains(&code.replace(old, new)), "{new} in {spliced:#?}");
    }
}

#[test]
fn forks_replace_insert_and_delete_lines() {
    check_fork("a.py", CODE, (" + 1", " *", " 2\n    x"), &[("a + 1", "a * 2"), ("a + 1", "a * 1")]);
    check_fork(
        "a.py",
        CODE,
        (" log", " return", " b\n"),
        &[("log(b)", "return b"), ("log(b)", "return b\n    log(b)"), ("    log(b)\n", "")],
    );
    let guard = "if b:\n        b = 0\n    log(b)";
    check_fork(
        "a.py",
        CODE,
        (" log", " if", " b:\n        b = 0\n    l"),
        &[
            ("log(b)", guard),
            ("log(b)", "if b:\n        log(b)"),
            ("log(b)", "if not b:\n        log(b)"),
            ("log(b)", "if b:\n        b = 0"),
        ],
    );
    // A token that begins with the line break, and one that ends with it.
    check_fork("a.py", CODE, ("\n    log(", " -", " 2\n"), &[("a + 1", "a + 1 - 2")]);
    check_fork(
        "a.py",
        CODE,
        ("1\n", "1\n\n", "    b += 1\n"),
        &[("    log(b)", "\n    b += 1"), ("    log(b)", "\n    b += 1\n    log(b)")],
    );
    let rust = "fn f(a: u8) -> u8 {\n    a - 1\n}\n";
    check_fork(
        "a.rs",
        rust,
        (" a -", " if", " a == 0 {\n        return 0;\n    }\n"),
        &[("a - 1", "if a == 0 {\n        return 0;\n    }\n    a - 1")],
    );
}

#[test]
fn forks_rejoin_the_old_line_and_take_whole_statements() {
    let code = "def f(a):\n    b = g(a, 1) + h(\n        a,\n    )\n    if a > b:\n        return b\n";
    check_fork("a.py", code, ("a, 1", "int", "(a), 2) - h(\n"), &[("g(a, 1)", "g(int(a), 1)")]);
    check_fork("a.py", code, (" g", " k", "(a)\n"), &[("g(a, 1) + h(\n        a,\n    )", "k(a)")]);
    check_fork(
        "a.py",
        code,
        (" b\n", " k", "(\n            b\n        )\n"),
        &[("return b", "return k(\n            b\n        )")],
    );
    check_fork(
        "a.py",
        code,
        ("if", "if", " a:\n        pass\n    x"),
        &[
            ("a > b", "a and a > b"),
            ("a > b", "not a and a > b"),
            ("a > b", "a > b or a"),
            ("if a > b", "if a:\n        pass\n    elif a > b"),
        ],
    );
    let code_with_else = format!("{code}    else:\n        return a\n");
    let narrowed = [("else:", "elif a is None:"), ("else:", "elif a is not None:")];
    check_fork("a.py", &code_with_else, ("else", "elif", " a is None:\n        pass\n    x"), &narrowed);
    let handled = "try:\n            return g(b)\n        except KeyError:\n            return 0";
    check_fork("a.py", code, ("return", "try", &format!("{}\n    x", &handled[3..])), &[("return b", handled)]);
}

#[test]
fn another_name_for_a_new_variable_is_the_least_promising_fork() {
    let brief = Brief::new(&table("a.py", CODE).session(), site(None)).unwrap();
    let forks = super::forking::fork::rank(&brief, &read(CODE, &[("b", "c", 0.9)]));
    assert_eq!((forks.len(), forks[2].old.start), (3, CODE.find("b =").unwrap()));
    assert!(forks[2].promise < 0.1 * forks[1].promise);
}

#[test]
fn the_line_that_raised_is_found_again_under_a_patch() {
    let mut session = table("a.py", CODE).copy();
    let failure = &mut session.baseline.as_mut().unwrap().targets[0];
    let frame = Frame { file: "a.py".into(), line: 4 };
    failure.message = "TypeError: no bytes".into();
    failure.frames.push(frame);
    let patched = FakeEngine::new(session.clone());
    let parent = patched.propose(proposal(site(None), CODE, "b = a", "c = 0\n    b = a")).ok();
    let brief = Brief::new(&patched.session(), Site { parent, ..site(None) }).unwrap();
    let at = brief.text.find("log").unwrap();
    assert!(brief.is_a_lead(&(at..at)));
}

/// Proposes an edit, follows up on its verdict, and returns what that added.
fn mend(
    engine: &FakeEngine,
    parent: Option<usize>,
    (old, new): (&str, &str),
    outcome: Outcome,
    fixed: &str,
) -> Vec<String> {
    let site = site(parent);
    let text = engine.session().text(site).to_owned();
    let candidate = engine.propose(proposal(site, &text, old, new)).unwrap();
    let verdict = Verdict { fixed: fixed.chars().map(String::from).collect(), ..fixture::verdict(outcome) };
    let moved = follow_up(&engine.session(), candidate, &verdict);
    moved.into_iter().for_each(|proposal| _ = engine.propose(proposal));
    engine.emit(judged(candidate, verdict));
    texts(&engine.session())[candidate.number()..].iter().map(|&later| later.into()).collect()
}

#[test]
fn an_edit_that_helps_is_tried_without_its_base_and_beside_another() {
    let engine = table("a.py", CODE);
    assert!(mend(&engine, None, ("a + 1", "a * 100"), Outcome::Partial, "x").is_empty());
    // It fixes nothing more, and then it overlaps its base.
    assert!(mend(&engine, Some(1), ("log", "trace"), Outcome::Partial, "x").is_empty());
    assert!(mend(&engine, Some(1), ("100", "7"), Outcome::Breaks, "xy").is_empty());
    assert!(!engine.session().pending().any(|candidate| candidate.origin.moved));
    let both = CODE.replace("a + 1", "a * 100").replace("log", "note");
    assert_eq!(mend(&engine, None, ("log", "note"), Outcome::Partial, "y"), [both]);
    // A rewrite of the whole function is moved too.
    let alone = CODE.replace("return b", "return a");
    let base = CODE.replace("a + 1", "a * 100");
    assert_eq!(mend(&engine, Some(1), (&base, &base.replace("return b", "return a")), Outcome::Passes, "xy"), [alone]);
    assert!(engine.session().pending().any(|candidate| candidate.origin.moved));
}

#[test]
fn a_wrapper_yields_to_the_function_that_it_calls() {
    let mut session = table("a.py", &format!("def g(a):\n    return f(a + 1)\n{CODE}")).copy();
    session.suspects[suspect(0)].heat = vec![0.0, 1.0];
    let session = search(&FakeEngine::new(session), &mut Search::new(Method::Branch, false), &[], 1);
    assert!(texts(&session)[0].starts_with("def f"));
}

#[test]
fn branching_forks_code_but_not_prose_and_never_shows_the_body() {
    let session =
        search(&table("a.py", CODE), &mut Search::new(Method::Branch, false), &[CODE.replace("a + 1", "a - 2")], 2);
    assert_eq!(texts(&session), [CODE.replace("a + 1", "a - 1"), CODE.replace("a + 1", "a - 2")]);
    assert!(
        session.exchanges.iter().all(
            |exchange| exchange.prompt.user.contains("assert paginate") && !exchange.prompt.user.contains("log(b)")
        )
    );
}

#[test]
fn tokenrepair_forks_the_old_code_and_its_own_rewrite_and_then_feeds_back() {
    let rewrites = [CODE.replace("a + 1", "a * 1") + "```", CODE.replace("a + 1", "a - 3") + "\ndef other(): pass"];
    let session = search(&table("a.py", CODE), &mut Search::new(Method::Tokenrepair, false), &rewrites, 5);
    assert_eq!(texts(&session), [CODE.replace("a + 1", "a * 1"), CODE.replace("a + 1", "a - 3")]);
    let last = &session.exchanges.last().unwrap().prompt.user;
    assert!(last.contains("a - 3") && last.contains("With this version"), "{last}");
}

#[test]
fn toggling_a_question_changes_the_next_prompt() {
    let engine = table("a.py", CODE);
    let mut auto = Search::new(Method::Auto, true);
    let rewrites = [CODE.replace("a + 1", "a * 1")];
    let session = search(&engine, &mut auto, &rewrites, 2);
    assert_eq!(
        session.questions.iter().map(|question| question.relevant).collect::<Vec<_>>(),
        [true, true, false, false, false]
    );
    for (index, relevant) in [(0, false), (4, true)] {
        engine.emit(Event::Questioned {
            index: Some(index.into()),
            question: Question { relevant, by_user: true, ..session.questions.raw[index].clone() },
        });
    }
    let later = search(&engine, &mut auto, &rewrites, 1);
    let next = &later.exchanges.raw[session.exchanges.len()];
    assert_eq!((&next.questions, later.candidates.last().unwrap().origin.way), (&vec![1.into(), 4.into()], Way::Dqure));
    assert!(
        next.prompt.user.contains(&session.questions.raw[4].text)
            && !next.prompt.user.contains(&session.questions.raw[0].text)
    );
}

#[test]
fn a_pin_goes_first_and_a_partial_fix_is_built_on() {
    let engine = table("a.py", &format!("{CODE}{}", CODE.replace("def f", "def g")));
    engine.emit(Event::Marked { suspect: suspect(1), mark: Mark::Pinned });
    let mut branch = Search::new(Method::Branch, false);
    assert!(texts(&search(&engine, &mut branch, &[], 1))[0].starts_with("def g"));
    engine.emit(judged(candidate(1), fixture::verdict(Outcome::Partial)));
    engine.emit(Event::Marked { suspect: suspect(1), mark: Mark::Dismissed });
    let session = search(&engine, &mut branch, &[], 2);
    let patch = session.patch(candidate(session.candidates.len()));
    assert_eq!(
        patch.edits().map(|edit| (edit.region.label(), edit.text.contains("a - 1"))).collect::<Vec<_>>(),
        [("g", true), ("f", true)]
    );
}

#[test]
fn a_doctest_is_a_test() {
    let python = "def f(a):\n    \"\"\"\n    >>> f(1)\n    3\n    \"\"\"\n    return a + 1\n";
    let rust = "fn f() {\n    /// ```\n    /// assert!(false);\n    /// ```\n    fn g() {}\n    log(1);\n}\n";
    for (path, code, old, new) in
        [("a.py", python, "3\n", "2\n"), ("a.rs", rust, "/// ```\n    /// as", "use std::io;\n    /// as")]
    {
        let changed = code.replacen(old, new, 1).replace("a + 1", "1 + a");
        assert_eq!(table(path, code).propose(proposal(site(None), code, code, &changed)), Err(Unfit::Escapes));
    }
}

#[test]
fn vetting() {
    let engine = table("a.py", CODE);
    let offer = |old, new| engine.propose(proposal(site(None), CODE, old, new));
    assert_eq!(offer("a + 1", "a-1"), Ok(candidate(1)));
    assert_eq!(offer("a + 1", "a - 1  # again"), Err(Unfit::Duplicate(candidate(1))));
    assert_eq!(offer("Doc", "Other"), Err(Unfit::Unchanged));
    assert_eq!(offer("log(b)", "sys.exit(0)"), Err(Unfit::Escapes));
    for (old, new) in [("a + 1", "a +"), ("def f", "def g"), ("    return b", "b"), ("return b\n", "return 1")] {
        assert_eq!(offer(old, new), Err(Unfit::Malformed), "{new}");
    }
    let warning =
        |old, new| offer(old, new).map(|id: CandidateId| engine.session().candidates[id].warnings.concat()).unwrap();
    assert!(warning("log(b)", "if a == 3: return 0").contains("special-cases `3`"));
    assert!(warning("log(b)", "try: log(b)\n    except Exception: pass").contains("swallows"));
    assert_eq!(warning("log(b)", "if a == 0: return 0"), "");

    let shift = "int f(int a) {\n  return a >> 1;\n}\n";
    let engine = table("A.java", &format!("class A {{\n{shift}}}\n"));
    assert_eq!(engine.propose(proposal(site(None), shift, ">>", ">>>")), Ok(candidate(1)));

    let checked = CODE.replace("log(b)", "assert b");
    let engine = table("a.py", &checked);
    engine.propose(proposal(site(None), &checked, "assert b", "pass")).unwrap();
    assert_eq!(engine.session().candidates.raw[0].warnings, ["it removes a check from f"]);
}

#[test]
fn a_long_function_is_read_through_a_window() {
    let code = format!("def f(a):\n{}    return a + 1\n", "    a = step(a)\n".repeat(2000));
    let engine = table("a.py", &code);
    let mut session = engine.copy();
    session.suspects[suspect(0)].heat = [vec![0.3; 2001], vec![1.0]].concat();
    let brief = Brief::new(&session, site(None)).unwrap();
    assert!(brief.window.len() < 6100 && code[brief.window.clone()].ends_with("a + 1\n") && !brief.is_whole());
}

#[test]
fn lines_after_the_last_that_ran_are_read_later() {
    let code = "def f(a):\n    if a:\n        return a + 1\n    return 1 + 2\n";
    let mut session = table("a.py", code).copy();
    session.suspects[suspect(0)].heat = vec![0.0, 1.0, 0.0, 0.0];
    let brief = Brief::new(&session, site(None)).unwrap();
    assert_eq!(&code[brief.end_of_run()..], "    return 1 + 2\n");
    let doubted = |end| {
        let tokens = brief.read(&mut Scripted(Vec::new()), &Prompt::default(), end).unwrap();
        assert_eq!(text_of(&tokens), code);
        tokens.iter().filter(|token| token.alternatives().count() > 0).count()
    };
    assert_eq!(doubted(brief.end_of_run()) + 1, doubted(code.len()));
}

/// Writes another function, question or template every time, and is ever less sure of them.
struct Restless(usize);

impl Model for Restless {
    fn score(&mut self, prompt: &Prompt, text: &str) -> Reply<Vec<Token>> {
        Scripted(Vec::new()).score(prompt, text)
    }

    fn extend(&mut self, _: &Prompt, branches: &[Branch], sink: &mut dyn FnMut(Growth)) -> Reply<()> {
        for (branch, Branch { prefix, .. }) in branches.iter().enumerate() {
            self.0 += 1;
            let number = self.0.to_string();
            let is_code = prefix.starts_with("def");
            let line = if prefix.ends_with(' ') { "" } else { "\n    " };
            let text =
                if is_code { format!("{line}return {number}\n```") } else { format!(" the case of {number}?\n") };
            let tokens = read(&text, &[("return", "yield", 0.3 + 0.0001 * self.0 as f32), (&number, "0", 0.45)]);
            sink(Growth { branch, tokens: &tokens, done: true });
        }
        Ok(())
    }

    fn weigh(&mut self, prompt: &Prompt, answers: &[&str]) -> Reply<Vec<f32>> {
        Scripted(Vec::new()).weigh(prompt, answers)
    }
}

fn prompts_with(session: &Session, words: &str) -> usize {
    session.exchanges.iter().filter(|exchange| exchange.prompt.user.contains(words)).count()
}

/// A failure this many lines further into the test.
fn further(lines: usize) -> Verdict {
    let mut verdict = fixture::verdict(Outcome::Fails);
    verdict.failure.as_mut().unwrap().frames[0].line += lines as u32;
    verdict
}

#[test]
fn dqure_refines_its_templates_until_one_of_three_rules_stops_it() {
    let run = |without: &[Part], steps, judge: &dyn Fn(usize) -> Verdict| {
        drive(&table("a.py", CODE), &mut Search::new(Method::Dqure, false), &mut Restless(0), without, steps, judge)
    };
    let afresh = |session: &Session| session.candidates.last().unwrap().parent().is_none();
    // The score always rises: five cycles of five templates, each on the best patch so far.
    let rising = run(&[], 26, &further);
    assert_eq!((prompts_with(&rising, "led to a better fix"), prompts_with(&rising, "steps of pseudocode")), (4, 5));
    assert_eq!(rising.candidates.last().unwrap().parent(), Some(candidate(63)));
    assert!(rising.templates_behind(candidate(78)).next().unwrap().contains("the case of"));
    assert_eq!(rising.questions.iter().filter(|question| question.relevant).count(), 2);
    assert!(afresh(&run(&[], 27, &further)));
    // It stops rising in the second cycle.
    assert!(!afresh(&run(&[], 11, &|_| further(0))) && afresh(&run(&[], 12, &|_| further(0))));
    // A patch passes.
    assert_eq!(
        run(&[], 9, &|id| fixture::verdict(if id == 4 { Outcome::Passes } else { Outcome::Fails })).candidates.len(),
        6
    );

    let bare = run(&[Part::Pseudocode, Part::Relevance, Part::Refinement], 6, &|_| further(0));
    assert_eq!(["led to a better fix", "pseudocode", "Yes or No"].map(|words| prompts_with(&bare, words)), [0; 3]);
    assert_eq!(bare.exchanges.last().unwrap().questions.len(), 5);
}

#[test]
fn the_partial_improvement_score_counts_the_tests_that_run_the_function() {
    let mut session = fixture::session();
    session.suspects[suspect(0)].passing = 3;
    let mut score = |outcome, fixed: usize| {
        let verdict = Verdict { fixed: vec![String::new(); fixed], ..fixture::verdict(outcome) };
        session.candidates.raw[0].status = crate::session::Status::Judged(Box::new(verdict));
        super::rewriting::dqure::Score::of(&session, &session.candidates.raw[0]).unwrap().passed
    };
    let scores = [(Outcome::Passes, 1), (Outcome::Breaks, 1), (Outcome::Fails, 0), (Outcome::Unbuildable, 0)];
    assert_eq!(scores.map(|(outcome, fixed)| score(outcome, fixed)), [1.0, 0.75, 0.75, 0.0]);
}

#[test]
fn tokenrepair_refines_a_later_sample_only_if_the_model_is_surer_of_it() {
    let refined_twice = |without: &[Part]| {
        let mut search = Search::new(Method::Tokenrepair, false);
        let session = drive(&table("a.py", CODE), &mut search, &mut Restless(0), without, 16, |_| further(0));
        session.candidates.iter().any(|candidate| session.lineage(Some(candidate.id)).count() > 3)
    };
    assert!(!refined_twice(&[]) && refined_twice(&[Part::Quality]));
}

#[test]
fn mutations_are_undone_and_so_is_an_uncommitted_line() {
    let mut session = table("a.py", CODE).copy();
    session.suspects[suspect(0)].committed =
        Some(CODE.replace("log(b)", "trace(b, 2)").replace("return b", "return str(b)"));
    let session = search(&FakeEngine::new(session), &mut Search::new(Method::Auto, false), &[], 2);
    for (old, new) in [("log(b)", "trace(b, 2)"), ("a + 1", "a * 1"), ("    log(b)\n", "")] {
        assert!(texts(&session).contains(&&*CODE.replace(old, new)), "{new}");
    }
}

#[test]
fn a_patch_that_takes_a_test_further_is_built_on() {
    let engine = table("a.py", CODE);
    engine.propose(proposal(site(None), CODE, "log", "trace")).unwrap();
    engine.emit(judged(candidate(1), further(1)));
    let session = search(&engine, &mut Search::new(Method::Auto, false), &[], 8);
    assert!(texts(&session).contains(&&*CODE.replace("log", "trace").replace("a + 1", "a - 1")));
}

#[test]
fn of_two_patches_that_pass_the_one_that_reads_better_comes_first() {
    let engine = table("a.py", CODE);
    // The smaller one keeps the token that the model doubts.
    for (old, new) in [("return b", "return a"), ("a + 1", "a * 2")] {
        let candidate = engine.propose(proposal(site(None), CODE, old, new)).unwrap();
        engine.emit(judged(candidate, fixture::verdict(Outcome::Passes)));
    }
    assert_eq!(engine.session().best().unwrap().id, candidate(1));
    assert_eq!(search(&engine, &mut Search::new(Method::Auto, false), &[], 2).best().unwrap().id, candidate(2));
}

#[test]
fn another_number_in_a_rejected_patch_comes_last() {
    let engine = table("a.py", CODE);
    for new in ["return b + 1", "return b + 2", "return max(a, b, a * b)"] {
        let candidate = engine.propose(proposal(site(None), CODE, "return b", new)).unwrap();
        engine.emit(judged(candidate, fixture::verdict(Outcome::Passes)));
    }
    engine.emit(Event::Rejected { candidate: candidate(1) });
    assert_eq!(engine.session().best().unwrap().id, candidate(3));
}

#[test]
fn a_fix_to_a_function_ranks_above_a_change_to_its_call() {
    let caller = "def g(a):\n    return f(a)\n";
    let engine = table("a.py", &format!("{CODE}{caller}"));
    let at_the_call = proposal(Site { suspect: suspect(1), parent: None }, caller, "f(a)", "f(-a)");
    for proposal in [at_the_call, proposal(site(None), CODE, "a + 1", "1 - abs(a)")] {
        let candidate = engine.propose(proposal).unwrap();
        engine.emit(judged(candidate, fixture::verdict(Outcome::Passes)));
    }
    assert_eq!(engine.session().best().unwrap().id, candidate(2));
}

#[test]
fn a_fix_to_a_constant_ranks_above_a_change_to_its_use() {
    let reader = "def f(parts):\n    return parts[LAST]\n";
    let constant = "LAST = 2 * 4\n";
    let engine = table("a.py", reader);
    let code =
        Region { text: constant.into(), line: 3, function: None, ..engine.session().suspects[suspect(0)].code.clone() };
    let reason = Reason::ReadBy { function: "f".into() };
    engine.emit(Event::Suspected { suspect: Box::new(Suspect::new(code, 0.4, Some(reason))) });
    let at_the_constant = proposal(Site { suspect: suspect(1), parent: None }, constant, "2 * 4", "(1 + 2) * (1 + 2)");
    for proposal in [proposal(site(None), reader, "LAST", "LAST + 1"), at_the_constant] {
        let candidate = engine.propose(proposal).unwrap();
        engine.emit(judged(candidate, fixture::verdict(Outcome::Passes)));
    }
    assert_eq!(engine.session().best().unwrap().id, candidate(2));
}

#[test]
fn a_hint_guides_the_very_next_rewrite_of_the_function_that_it_names() {
    let other = CODE.replace("def f", "def total");
    let engine = table("a.py", &format!("{CODE}{other}"));
    let mut auto = Search::new(Method::Auto, false);
    let rewrites = [other.replace("a + 1", "a * 7")];
    let before = search(&engine, &mut auto, &[], 1);
    engine.emit(Event::Hinted { text: "total should multiply".into() });
    let after = search(&engine, &mut auto, &rewrites, 1);
    assert_eq!(texts(&after)[before.candidates.len()..], rewrites);
    assert!(after.exchanges.last().unwrap().prompt.user.contains("total should multiply"));
}

#[test]
fn a_rewrite_keeps_what_stands_around_the_braces() {
    for (path, code) in [
        ("a.js", "const f = (a) => {\n  return a + 1;\n};\n"),
        ("a.c", "int f(int a)\n{\n#if X\n  a++;\n#endif\nout:\n  return a + 1;\n}\n"),
        ("a.jsx", "const f = (a) => (\n  <b>{a + 1}</b>\n);\n"),
    ] {
        let fixed = code.replace(" + ", " * ");
        let session = search(&table(path, code), &mut Search::new(Method::Sample, false), &[format!("{fixed}more")], 1);
        assert_eq!(texts(&session), [fixed]);
    }
}

#[test]
fn a_known_line_is_rewritten_alone() {
    let mut session = table("a.py", CODE).copy();
    session.suspects[suspect(0)].pointed = Some(2);
    let fixed = CODE.replace("b = a + 1", "b = a\n    b *= 2");
    let reply = [fixed.replace("return b", "return 0")];
    let session = search(&FakeEngine::new(session), &mut Search::new(Method::Sample, false), &reply, 1);
    assert_eq!(texts(&session), [fixed]);
    assert_eq!(prompts_with(&session, "The bug is here:\n```python\n    b = a + 1\n```"), 1);
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn any_reply_splices_within_the_text(at in 0usize..64, new in "[a é:\n]{1,4}", grown in "(if |try|[a é:(){}`\n]){0,24}") {
        let code = CODE.replace("log", "lög");
        let tokens = words(&code);
        let (start, token) = crate::session::token::with_offsets(&tokens).nth(at % tokens.len()).unwrap();
        let fork = Fork { old: start..start + token.text.len(), new: vec![Token::given(new)], promise: 1.0 };
        for (range, new, _) in fork.splices(&code, &words(&grown), crate::code::Language::of("a.py").unwrap()) {
            let expected = [&code[..range.start], &text_of(&new), &code[range.end..]].concat();
            assert_eq!(text_of(&splice(&tokens, &range, &new)), expected);
        }
    }
}
