//! Verdicts from real runners.

use std::path::{Path, PathBuf};

use std::sync::Arc;

use super::*;
use crate::assess::{Batch, Judge, Screening, Trial};
use crate::code::{Change, Edit, Patch, Region, WholeFile};
use crate::config::Options;
use crate::repo::{Project, Tree};
use crate::reproduce::{Reproduction, first_run, prove_copy_runs, reproduce};
use crate::session::{FailureKind, Outcome, Snapshot, Stage, Verdict};
use crate::world::{Goal, Probe, RunError, RunResult, Tester};

const CODE: &str = "def add(a, b):\n    return a - b\n\n\ndef neg(a):\n    return a\n";
const TESTS: &str = "from calc import *\ndef test_add(): assert add(2, 2) == 4\ndef test_zero(): assert add(3, 0) == 3\ndef test_neg(): assert neg(1) == -1\n";

pub struct Fixture {
    worker: Worker,
    judge: Judge,
    tree: Tree,
    patterns: Vec<String>,
    pub root: PathBuf,
    _folder: tempfile::TempDir,
}

pub fn open(files: &[(&str, &str)], command: &str, options: Options) -> Fixture {
    Fixture::new(files, "", command, options, |_| {})
}

impl Fixture {
    pub fn new(files: &[(&str, &str)], start: &str, command: &str, options: Options, setup: impl Fn(&Path)) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = dunce::canonicalize(folder.path()).unwrap().join("my project");
        for (path, text) in files {
            std::fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
            std::fs::write(root.join(path), text.replace("$ROOT", root.to_str().unwrap())).unwrap();
        }
        setup(&root);
        let command: Vec<String> = command.split_whitespace().map(Into::into).collect();
        let suite = Suite::detect(&root, start.as_ref(), &command).unwrap();
        let tree = Tree::new(Project::new(root.clone(), start.into()), &[]);
        let worker = Worker::open(&suite, tree.clone(), &options, Arc::default()).unwrap();
        Fixture { worker, judge: Judge::default(), tree, patterns: options.test, root, _folder: folder }
    }

    fn snapshot(&self) -> Snapshot {
        Snapshot::Tree(self.tree.look().id)
    }

    pub fn reproduce(&mut self) -> RunResult<Reproduction> {
        let snapshot = self.snapshot();
        let first = first_run(&mut self.worker, &snapshot, &self.patterns, false)?;
        reproduce(&mut self.worker, &snapshot, &first, &self.patterns)
    }

    fn whole(&self, path: &str) -> Region {
        let text = std::fs::read_to_string(self.root.join(path)).unwrap();
        Region { file: path.into(), line: 1, text, test: false, function: None }
    }

    fn try_patch(&mut self, goal: &Goal, patch: &Patch, stage: &mut dyn FnMut(Stage)) -> RunResult<Verdict> {
        let snapshot = &self.snapshot();
        self.judge.judge(Trial {
            tester: &mut self.worker,
            snapshot,
            patch,
            goal,
            reach: crate::assess::Reach::Isolated,
            stage,
        })
    }

    /// A patch is a list of replacements in one file.
    pub fn judge(&mut self, goal: &Goal, path: &str, replacements: &[(&str, &str)]) -> Verdict {
        let region = self.whole(path);
        let text = replacements.iter().fold(region.text.clone(), |text, (old, new)| text.replace(old, new));
        let patch = Patch::from_iter([Change::Edit(Edit { region: region.clone(), text })]);
        let verdict = self.try_patch(goal, &patch, &mut |_| {}).unwrap();
        assert_eq!(self.whole(path), region);
        verdict
    }

    /// What becomes of each replacement of `old` in a schema: None if its function cannot be switched.
    pub fn screen(&mut self, known: &Reproduction, path: &str, old: &str, news: &[&str]) -> Option<Vec<String>> {
        let project = &self.tree.project().clone();
        let snapshot = &self.snapshot();
        let file = project.file(path).unwrap();
        let region = file.functions().iter().find(|function| function.text.contains(old)).unwrap().region();
        let edit = |new: &&str| Change::Edit(Edit { region: region.clone(), text: region.text.replace(old, new) });
        let candidates =
            &Vec::from_iter((0..).map(Into::into).zip(news.iter().map(|new| Patch::from_iter([edit(new)]))));
        let goal = &known.goal;
        let failures = &known.baseline.targets;
        let read = &|path: &str| Some(project.file(path)?.text);
        let batch = Batch { tester: &mut self.worker, snapshot, goal, failures, candidates, read, patience: 3.0 };
        let mut screened = batch.screen(&mut self.judge).unwrap();
        screened.fates.sort_by_key(|(id, _)| *id);
        let name = |(_, fate): &(_, Screening)| match fate {
            Screening::Judged(verdict) => format!("{:?}", verdict.outcome),
            other => format!("{other:?}"),
        };
        screened.unswitchable.is_empty().then(|| screened.fates.iter().map(name).collect())
    }

    pub fn check(&mut self, goal: &Goal, path: &str, patches: &[(&[(&str, &str)], Outcome)]) {
        for (replacements, expected) in patches {
            let verdict = self.judge(goal, path, replacements);
            assert_eq!(verdict.outcome, *expected, "{replacements:?}: {verdict:#?}");
        }
    }

    pub fn refusal(&mut self) -> String {
        let Err(RunError::Failed(error)) = self.reproduce() else { panic!("it was not refused") };
        error.to_string()
    }

    /// Everything in the user's tree, and when it last changed.
    pub fn stamps(&self) -> Vec<(PathBuf, std::time::SystemTime)> {
        let entries = ignore::WalkBuilder::new(&self.root).standard_filters(false).sort_by_file_name(Ord::cmp).build();
        entries.flatten().map(|entry| (entry.path().into(), entry.metadata().unwrap().modified().unwrap())).collect()
    }
}

#[test]
fn pytest_verdicts() {
    let mut fixture = open(&[("calc.py", CODE), ("test_calc.py", TESTS)], "", Options::default());
    let Reproduction { baseline, goal, .. } = fixture.reproduce().unwrap();
    assert_eq!((baseline.targets.len(), baseline.passed, &goal.targets[0].lines["calc.py"]), (2, 1, &vec![2]));
    let neg = ("return a\n", "return -a\n");
    let patches: &[(&[_], _)] = &[
        // The same size within the same second, which would fool a `.pyc`.
        (&[("a - b", "a / b")], Outcome::Fails),
        (&[("a - b", "a + b")], Outcome::Partial),
        (&[("a - b", "a * b"), neg], Outcome::Breaks),
        (&[("a - b", "a + b"), neg], Outcome::Passes),
        (&[("a - b", "a +")], Outcome::Unbuildable),
        (&[("return a - b", "while True: pass")], Outcome::Hangs),
        (&[("return a - b", "import os; os._exit(0)")], Outcome::Fails),
        (&[("return a", "import pytest; pytest.skip(); a")], Outcome::Fails),
    ];
    fixture.check(&goal, "calc.py", patches);
    assert_eq!(std::fs::read_dir(&fixture.root).unwrap().count(), 2);
}

#[test]
fn a_test_that_only_speaks_of_a_timeout_has_not_hung() {
    let test = "class Timeout(Exception): pass\nTimeout.__module__ = 'builtins'\ndef test_a(): raise Timeout('still running')\n";
    let failure = open(&[("test_a.py", test)], "", Options::default()).reproduce().unwrap().baseline.targets.remove(0);
    assert_eq!((&*failure.message, failure.kind), ("Timeout: still running", FailureKind::Failed));
}

#[test]
fn files_are_added_removed_and_renamed_in_the_copy_for_one_run() {
    let tests = "import os\ndef test_add():\n    from sums.calc import add\n    assert add(2, 2) == 4 and not os.path.exists('old')\n";
    let mut fixture =
        open(&[("calc.py", CODE), ("old/notes.txt", "x\n"), ("test_calc.py", tests)], "", Options::default());
    let goal = fixture.reproduce().unwrap().goal;
    let before = fixture.stamps();
    let file = |path: &str, text: &str| WholeFile { path: path.into(), text: text.into(), executable: false };
    let region = Region { file: "sums/calc.py".into(), ..fixture.whole("calc.py") };
    let changes = [
        Change::Rename { from: "calc.py".into(), to: "sums/calc.py".into() },
        Change::Add(file("sums/__init__.py", "")),
        Change::Edit(Edit { region, text: CODE.replace("a - b", "a + b") }),
        Change::Remove(file("old/notes.txt", "x\n")),
    ];
    for (taken, outcome) in [
        (0..4, Outcome::Passes),
        (0..3, Outcome::Fails),
        (0..0, Outcome::Fails),
        (1..4, Outcome::Conflicts),
        (0..4, Outcome::Passes),
    ] {
        let verdict = fixture.try_patch(&goal, &changes[taken.clone()].iter().cloned().collect(), &mut |_| {}).unwrap();
        assert_eq!(verdict.outcome, outcome, "{taken:?}: {verdict:#?}");
    }
    assert_eq!(fixture.stamps(), before);
}

#[test]
fn a_run_is_of_its_snapshot_or_is_refused() {
    let fixed = CODE.replace("a - b", "a + b").replace("return a\n", "return -a\n");
    let git = |root: &Path| {
        let script = "git init -q; git add -A; git -c user.name=t -c user.email=t@example.org -c commit.gpgsign=false commit -qm a";
        assert!(std::process::Command::new("sh").args(["-ec", script]).current_dir(root).status().unwrap().success());
    };
    let mut fixture = Fixture::new(&[("calc.py", &fixed), ("test_calc.py", TESTS)], "", "", Options::default(), git);
    let green = fixture.snapshot();
    let commit = Snapshot::Commit(fixture.tree.project().head().unwrap());
    std::fs::write(fixture.root.join("calc.py"), CODE).unwrap();
    std::fs::write(fixture.root.join("test_new.py"), "def test_new(): pass\n").unwrap();
    let red = fixture.snapshot();
    let region = Region { text: fixed.clone(), ..fixture.whole("calc.py") };
    let worker = &mut fixture.worker;
    let mut run = |snapshot: &Snapshot, patch: &Patch| {
        let seen = worker.run(snapshot, patch, &Probe { timeout: 10.0, ..Probe::default() })?;
        RunResult::Ok((seen.passed().count(), seen.failed().count()))
    };
    let none = Patch::default();
    let breaking = Patch::from_iter([Change::Edit(Edit { region, text: fixed.replace("-a", "a") })]);
    assert!(matches!(run(&green, &none), Err(RunError::Moved)));
    let counts = [(&red, &none), (&commit, &none), (&commit, &breaking), (&red, &none)]
        .map(|(on, patch)| run(on, patch).unwrap());
    assert_eq!(counts, [(2, 2), (3, 0), (2, 1), (2, 2)]);

    let goal = fixture.reproduce().unwrap().goal;
    let root = fixture.root.clone();
    let mending = Patch::from_iter([Change::Edit(Edit { region: fixture.whole("calc.py"), text: fixed })]);
    let edit = &mut |stage| {
        if stage == Stage::Suite {
            std::fs::write(root.join("notes"), "").unwrap()
        }
    };
    assert!(matches!(fixture.try_patch(&goal, &mending, edit), Err(RunError::Moved)));
    assert_eq!(fixture.try_patch(&goal, &mending, &mut |_| {}).unwrap().outcome, Outcome::Passes);
}

#[test]
fn other_failures_can_be_left_out() {
    let mut fixture = open(
        &[("calc.py", CODE), ("test_calc.py", TESTS)],
        "python3 -m pytest -x -q",
        Options { test: vec!["neg".into()], ..Options::default() },
    );
    let Reproduction { baseline, goal, .. } = fixture.reproduce().unwrap();
    assert_eq!((baseline.targets.len(), baseline.others.len()), (1, 1));
    fixture.check(&goal, "calc.py", &[(&[("return a\n", "return -a\n")], Outcome::Passes)]);
}

#[test]
fn a_hang_and_a_syntax_error_are_failures_like_any_other() {
    let test = "from calc import *\ndef test_add(): assert add(2, 2) == 4\n";
    for (bug, kind) in [("while True: a += 1", FailureKind::Hung), ("return a +* b", FailureKind::Unbuilt)] {
        let options = Options { test_timeout: Some(1.0), ..Options::default() };
        let mut fixture = open(&[("calc.py", &CODE.replace("return a - b", bug)), ("test_calc.py", test)], "", options);
        let Reproduction { baseline, goal, .. } = fixture.reproduce().unwrap();
        assert_eq!(baseline.targets[0].frames.last().map(|frame| (&*frame.file, frame.line)), Some(("calc.py", 2)));
        assert_eq!(baseline.targets[0].kind, kind);
        fixture.check(&goal, "calc.py", &[(&[(bug, "return a + b")], Outcome::Passes)]);
    }
}

#[test]
fn an_absolute_path_to_the_users_tree_is_reaimed() {
    let files = [
        ("src/calc.py", CODE),
        ("tests/test_calc.py", TESTS),
        ("conftest.py", "import sys\nsys.path.insert(0, '$ROOT/src')\n"),
    ];
    let mut fixture = open(&files, "", Options { test: vec!["add".into()], ..Options::default() });
    let goal = fixture.reproduce().unwrap().goal;
    fixture.check(&goal, "src/calc.py", &[(&[("a - b", "a + b")], Outcome::Passes)]);

    let script = "import sys\nsys.path.insert(0, '$ROOT/src')\nimport calc\ncalc.add(1, None)\n";
    assert!(
        open(&[("src/calc.py", CODE), ("check.py", script)], "python3 check.py", Options::default())
            .refusal()
            .contains("rather than from aprt's copy")
    );
}

/// None of these may stand between a true fix and its pass.
#[test]
fn awkward_suites() {
    let suites = [
        // A failed run leaves a folder behind.
        "def test_add():\n    os.mkdir('out'); assert add(2, 2) == 4; os.rmdir('out')",
        // A slow fixture is billed to another test.
        "@pytest.fixture(scope='session')\ndef slow(): time.sleep(1)\ndef test_a(slow): pass\ndef test_add(slow): assert add(2, 2) == 4",
        // Tests that need the test before them.
        "S = []\ndef test_a(): S.append(1)\ndef test_b(): assert add(S[0], 0) == 1\ndef test_add(): assert add(2, 2) == 4",
        "S = []\ndef test_a(): S.append(2)\ndef test_add():\n    two = S[0]\n    assert add(two, 2) == 4",
        // Names that change.
        "@pytest.mark.parametrize('x', [os.urandom(8).hex()])\ndef test_a(x): add(1, 0)\n@pytest.mark.parametrize('x', [__file__])\ndef test_add(x): assert add(2, 2) == 4",
        "def test_git(): assert os.system('git rev-parse --verify HEAD') == 0\ndef test_add(): assert add(2, 2) == 4",
    ];
    for suite in suites {
        let tests = format!("import os, time, pytest\nfrom calc import *\n{suite}\n");
        let mut fixture = open(
            &[("calc.py", CODE), ("test_calc.py", &tests)],
            "env PYTHONPATH=. python3 -m pytest",
            Options::default(),
        );
        let git = git2::Repository::init(&fixture.root).unwrap();
        let author = git2::Signature::now("t", "t@example.org").unwrap();
        let tree = git.treebuilder(None).unwrap().write().unwrap();
        git.commit(Some("HEAD"), &author, &author, "start", &git.find_tree(tree).unwrap(), &[]).unwrap();
        let goal = fixture.reproduce().unwrap().goal;
        assert_eq!(goal.targets.len(), 1, "{suite}");
        fixture.check(&goal, "calc.py", &[(&[("a - b", "a + b")], Outcome::Passes)]);
    }
}

#[test]
fn a_command_that_ignores_the_copy_is_found_out() {
    for (path, uses_copy) in [("src", true), ("$ROOT/src", false)] {
        let script = format!("import sys\nsys.path.insert(0, '{path}')\nimport calc\nassert calc.add(2, 2) == 4\n");
        let mut fixture = open(&[("src/calc.py", CODE), ("check.py", &script)], "python3 check.py", Options::default());
        let log = fixture.reproduce().unwrap().baseline.log;
        let snapshot = fixture.snapshot();
        let suspects = [fixture.whole("src/calc.py")];
        let proof = prove_copy_runs(&mut fixture.worker, &snapshot, &suspects, &log);
        assert_eq!(proof.is_ok(), uses_copy);
    }
}

#[test]
fn a_flaky_failure_is_counted() {
    let test = "import os\ndef test_once():\n    path = '$ROOT.count'\n    open(path, 'a').write('.')\n    assert os.path.getsize(path) % 2 == 0\n";
    let mut fixture = open(&[("test_a.py", test)], "", Options { no_confine: true, ..Options::default() });
    let Reproduction { baseline, flakiness, .. } = fixture.reproduce().unwrap();
    assert!(baseline.targets.is_empty() && flakiness.unwrap().text.contains("test_once is flaky: it failed in"));
}

#[test]
fn cargo_verdicts() {
    let library = "pub fn add(a: u8, b: u8) -> u8 {\n    near::same(a - b)\n}\n#[test]\nfn sum() { assert_eq!(add(2, 2), 4); }\n#[test]\nfn zero() { assert_eq!(add(3, 0), 3); }\n";
    let files = [
        (
            "Cargo.toml",
            "[package]\nname = 'calc'\nedition = '2021'\n[lib]\ndoctest = false\n[dependencies]\nnear = { path = '../near' }\n",
        ),
        ("src/lib.rs", library),
        ("../near/Cargo.toml", "[package]\nname = 'near'\nedition = '2021'\n"),
        ("../near/src/lib.rs", "pub fn same(a: u8) -> u8 { a }\n"),
    ];
    let mut fixture = open(&files, "", Options::default());
    let Reproduction { baseline, goal, .. } = fixture.reproduce().unwrap();
    assert_eq!((&*baseline.targets[0].id, baseline.targets[0].frames.last().map(|frame| frame.line)), ("sum", Some(5)));
    let patches: &[(&[_], _)] = &[
        (&[("a - b", "a * b")], Outcome::Breaks),
        (&[("a - b", "a + b")], Outcome::Passes),
        (&[("a - b", "a + c")], Outcome::Unbuildable),
        (&[("a - b", "std::process::exit(0)")], Outcome::Fails),
    ];
    fixture.check(&goal, "src/lib.rs", patches);
    assert_eq!(std::fs::read_dir(&fixture.root).unwrap().count(), 2);
}

#[test]
fn what_only_the_failure_report_runs_is_not_covered() {
    let code = "class Box:\n    def __repr__(self):\n        return 'Box'\n\n\ndef make():\n    return Box()\n";
    let mut fixture = open(
        &[("box.py", code), ("test_box.py", "from box import *\ndef test_box(): assert make() == 1\n")],
        "",
        Options::default(),
    );
    assert_eq!(fixture.reproduce().unwrap().goal.targets[0].lines["box.py"], [7]);
}
