//! Each runner, for real, on a sample project with one failing test.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::config::Options;
use crate::reproduce::Reproduction;
use crate::session::Outcome;
use crate::testing::tests::{Fixture, open};

#[derive(Clone, Copy)]
struct Sample {
    project: &'static str,
    /// Run in the project first.
    setup: &'static str,
    /// Where aprt starts, and the test command if one is given.
    folder: &'static str,
    command: &'static str,
    runner: &'static str,
    /// Part of the failing test's id, and of its message.
    failure: (&'static str, &'static str),
    file: &'static str,
    bug: &'static str,
    fix: &'static str,
    wrong: &'static str,
    /// An expression that never ends.
    endless: &'static str,
}

fn lay_out(sample: &Sample) -> Fixture {
    let repo = Path::new(env!("CARGO_MANIFEST_DIR"));
    let source = repo.join("tests/fixtures/projects").join(sample.project);
    let files =
        ignore::WalkBuilder::new(&source).hidden(false).build().flatten().filter(|entry| entry.path().is_file());
    let read = |path: &Path| {
        (
            path.strip_prefix(&source).unwrap().to_str().unwrap().trim_end_matches(".in").to_owned(),
            fs::read_to_string(path).unwrap(),
        )
    };
    let files: Vec<(String, String)> = files.map(|entry| read(entry.path())).collect();
    Fixture::new(
        &files.iter().map(|(path, text)| (&**path, &**text)).collect::<Vec<_>>(),
        sample.folder,
        sample.command,
        Options::default(),
        |root| {
            let output =
                Command::new("sh").args(["-ec", sample.setup]).env("REPO", repo).current_dir(root).output().unwrap();
            assert!(output.status.success(), "{output:?}");
        },
    )
}

fn check(sample: Sample) {
    let mut fixture = lay_out(&sample);
    let before = fixture.stamps();
    let known = fixture.reproduce().unwrap();
    if [".rs", ".go", ".c", ".cpp"].iter().any(|end| sample.file.ends_with(end)) {
        let news = [sample.wrong, "nameless", sample.endless, sample.fix];
        let expected = ["Fails", "Unbuildable", "Doubtful", "Survives"];
        assert_eq!(fixture.screen(&known, sample.file, sample.bug, &news).unwrap(), expected);
    }
    let Reproduction { baseline, goal, warnings, .. } = known;
    assert_eq!((&*baseline.runner, baseline.targets.len(), warnings), (sample.runner, 1, vec![]), "{baseline:#?}");
    let failure = &baseline.targets[0];
    assert!(failure.id.contains(sample.failure.0) && failure.message.contains(sample.failure.1), "{failure:#?}");
    assert!(goal.selectable && baseline.passed > 0 && !failure.frames.is_empty(), "{failure:#?}");

    let text = fs::read_to_string(fixture.root.join(sample.file)).unwrap();
    let line = 1 + text.lines().position(|line| line.contains(sample.bug)).unwrap() as u32;
    assert!(goal.targets[0].lines.get(sample.file).is_some_and(|lines| lines.contains(&line)), "{goal:?}");
    assert!(
        goal.passing.iter().any(|test| !test.lines.is_empty())
            && goal.passing.iter().any(|test| test.lines != goal.targets[0].lines)
    );

    let broken = fixture.judge(&goal, sample.file, &[(sample.bug, "1 + / 2")]);
    let place =
        broken.failure.as_ref().and_then(|failure| failure.frames.last()).map(|frame| (&*frame.file, frame.line));
    assert_eq!((broken.outcome, place), (Outcome::Unbuildable, Some((sample.file, line))), "{broken:#?}");
    for (new, outcome) in
        [(sample.wrong, Outcome::Fails), (sample.endless, Outcome::Hangs), (sample.fix, Outcome::Passes)]
    {
        fixture.check(&goal, sample.file, &[(&[(sample.bug, new)], outcome)]);
    }
    assert_eq!(fixture.stamps(), before);
}

const UNITTEST: Sample = Sample {
    project: "unittest",
    setup: "",
    folder: "",
    command: "python3 -m unittest -v",
    runner: "unittest",
    failure: ("PricesTest::test_discount", "!="),
    file: "src/shop/prices.py",
    bug: "price + saving",
    fix: "price - saving",
    wrong: "price * saving",
    endless: "[0 for _ in iter(int, 1) if _]",
};

#[test]
fn unittest_in_an_editable_uv_project() {
    check(Sample { setup: "env -u VIRTUAL_ENV uv sync -q", command: "", folder: "src/shop", ..UNITTEST });
}

#[test]
fn unittest_under_uv_run() {
    check(Sample { setup: "env -u VIRTUAL_ENV uv sync -q", command: "uv run python -m unittest", ..UNITTEST });
}

#[test]
fn unittest_under_poetry_run() {
    let setup = "printf '[virtualenvs]\\npath = \"%s/../envs\"\\n' \"$PWD\" > poetry.toml; poetry install -q";
    check(Sample { setup, command: "poetry run python -m unittest", ..UNITTEST });
}

const CARGO: Sample = Sample {
    project: "cargo-workspace",
    command: "",
    runner: "cargo test",
    failure: ("discount", "left"),
    file: "price/src/lib.rs",
    endless: "loop {}",
    ..UNITTEST
};

#[test]
fn cargo_workspace() {
    check(CARGO);
}

#[test]
fn a_function_that_runs_during_the_build_is_not_judged_by_a_switch() {
    let build = r#"include!("sum.rs"); fn main() { println!("cargo::rustc-env=SUM={}", sum(2, 3)); }"#;
    let files = [
        ("Cargo.toml", "[package]\nname = \"calc\"\nedition = \"2021\"\n"),
        ("sum.rs", "fn sum(a: i32, b: i32) -> i32 {\n    a - b\n}\n"),
        ("build.rs", build),
        ("src/lib.rs", r#"#[test] fn adds() { assert_eq!(env!("SUM"), "5"); }"#),
    ];
    let mut fixture = open(&files, "", Options::default());
    let known = fixture.reproduce().unwrap();
    assert_eq!(fixture.screen(&known, "sum.rs", "a - b", &["a * b", "a + b"]), None);
}

#[test]
#[ignore = "needs cargo-nextest"]
fn nextest() {
    check(Sample { command: "cargo nextest run", runner: "nextest", ..CARGO });
}

#[test]
#[ignore = "needs Go"]
fn go() {
    let failure = ("TestDiscounted/ten_per_cent", "want");
    let project = "go";
    let runner = "go test";
    let file = "price/price.go";
    check(Sample {
        project,
        runner,
        file,
        failure,
        folder: "cart",
        endless: "func() int { _ = saving; for {} }()",
        ..CARGO
    });
}

#[test]
#[ignore = "needs CMake"]
fn ctest_from_its_build_folder() {
    let setup = "cmake -B out -DCMAKE_C_FLAGS=-Wall";
    let folder = "out";
    let failure = ("discount", "Assertion");
    let endless = "({ for (;;) {} 0; })";
    check(Sample {
        project: "cmake-c",
        runner: "ctest",
        file: "src/prices.c",
        command: "ctest",
        setup,
        folder,
        failure,
        endless,
        ..CARGO
    });
}

const GOOGLETEST: Sample = Sample {
    project: "cmake-gtest",
    runner: "ctest",
    file: "src/prices.cpp",
    failure: ("Prices.Discount", "Which is"),
    endless: "[] { for (volatile int spin = 0;; spin = 1) {} return 0; }()",
    ..CARGO
};

#[test]
#[ignore = "needs CMake and GoogleTest"]
fn googletest_discovered() {
    check(GOOGLETEST);
}

#[test]
#[ignore = "needs CMake and GoogleTest"]
fn googletest_as_one_ctest_test() {
    let setup = r"sed -i -E 's/gtest_discover_tests\((\w+).*/add_test(NAME all COMMAND \1)/' CMakeLists.txt";
    check(Sample { setup, failure: ("all :: Prices.Discount", "Which is"), ..GOOGLETEST });
}

const NODE: Sample = Sample {
    project: "node-test",
    setup: "node $REPO/tests/node/install.js .",
    runner: "node:test",
    failure: ("stats.test.js::", "strictly equal"),
    file: "src/stats.js",
    bug: "Math.max(...values) + Math.min(...values)",
    fix: "Math.max(...values) - Math.min(...values)",
    wrong: "-1",
    endless: "(() => { for (;;); })()",
    ..CARGO
};

#[test]
#[ignore = "needs Node.js"]
fn node_test() {
    check(NODE);
}

#[test]
#[ignore = "needs Node.js"]
fn vitest_in_a_pnpm_workspace() {
    let file = "packages/money/src/money.ts";
    let failure = (".test.ts::", "expected");
    check(Sample {
        project: "vitest",
        runner: "vitest",
        file,
        failure,
        bug: "cents + saving",
        fix: "cents - saving",
        ..NODE
    });
}

#[test]
#[ignore = "needs Node.js"]
fn jest_in_an_npm_workspace() {
    let file = "packages/pages/src/pages.js";
    let failure = (".test.js::", "Expected");
    let bug = "Math.floor(items / size)";
    let fix = "Math.ceil(items / size)";
    check(Sample { project: "jest", runner: "jest", file, failure, bug, fix, ..NODE });
}

#[test]
#[ignore = "needs Node.js"]
fn mocha_with_typescript() {
    let file = "src/calendar.ts";
    let failure = (".test.ts::", "366");
    let (bug, fix) = ("isLeap(year) ? 365 : 365", "isLeap(year) ? 366 : 365");
    check(Sample { project: "mocha", runner: "mocha", file, failure, bug, fix, ..NODE });
}

const MAVEN: Sample = Sample {
    project: "maven",
    folder: "app",
    runner: "Maven",
    failure: ("FooterTest::partialPage", "expected"),
    file: "core/src/main/java/blog/core/Pages.java",
    bug: "full - 1",
    fix: "full + 1",
    wrong: "full - 2",
    endless: "((java.util.function.IntSupplier) () -> { for (;;) {} }).getAsInt()",
    ..CARGO
};

#[test]
#[ignore = "needs Maven and JaCoCo"]
fn maven_from_one_of_its_modules() {
    check(MAVEN);
}

#[test]
#[ignore = "needs Maven and JaCoCo"]
fn maven_with_junit_4() {
    let file = "src/main/java/shop/Prices.java";
    let failure = ("PricesTest::", "expected");
    let bug = "cents + discount";
    let fix = "cents - discount";
    let wrong = "-1";
    check(Sample { project: "maven-junit4", folder: "", file, failure, bug, fix, wrong, ..MAVEN });
}

#[test]
#[ignore = "needs Gradle and JaCoCo"]
fn gradle() {
    let file = "src/main/java/ranges/Range.java";
    let failure = ("RangeTest::", "expected");
    let bug = "value < high";
    let fix = "value <= high";
    let wrong = "value > high";
    let endless = "((java.util.function.BooleanSupplier) () -> { for (;;) {} }).getAsBoolean()";
    check(Sample { project: "gradle", runner: "Gradle", folder: "", file, failure, bug, fix, wrong, endless, ..MAVEN });
}

#[test]
fn any_command_with_named_reports() {
    let tests = "from calc import *\ndef test_add(): assert add(2, 2) == 4\ndef test_zero(): assert add(3, 0) == 3\n";
    let script = "python3 -m pytest -p pytest_cov --junitxml=out/tests.xml --cov=calc --cov-report=lcov:out/lcov.info";
    let options = Options { junit: Some("out".into()), lcov: Some("out/lcov.info".into()), ..Options::default() };
    let stale = "<testcase name='old'><failure/></testcase>";
    let files = [
        ("calc.py", "def add(a, b):\n    return a - b\n"),
        ("test_calc.py", tests),
        ("check", script),
        ("out/old.xml", stale),
    ];
    let mut fixture = open(&files, "sh check", options);
    let Reproduction { baseline, goal, .. } = fixture.reproduce().unwrap();
    let ids: Vec<&str> = baseline.targets.iter().map(|failure| &*failure.id).collect();
    assert_eq!(
        (ids, baseline.passed, &goal.targets[0].lines["calc.py"]),
        (vec!["test_calc::test_add"], 1, &vec![1, 2])
    );
    let patches: &[(&[_], _)] = &[
        (&[("a - b", "a * b")], Outcome::Breaks),
        (&[("a - b", "__import__('os')._exit(0)")], Outcome::Fails),
        (&[("a - b", "a + b")], Outcome::Passes),
    ];
    fixture.check(&goal, "calc.py", patches);

    let outside = Options { junit: Some(fixture.root.parent().unwrap().into()), ..Options::default() };
    assert!(open(&files, "sh check", outside).refusal().contains("outside the project"));
}

#[test]
fn every_file_of_a_driver_is_embedded() {
    for (folder, files) in
        [("python", super::python::MODULES), ("node", super::node::FILES), ("java", super::java::FILES)]
    {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("src/testing/runners").join(folder).join("driver");
        let found = ignore::Walk::new(&folder).flatten().filter(|entry| entry.path().is_file());
        assert_eq!(found.filter(|entry| entry.file_name() != "types.d.ts").count(), files.len(), "{folder:?}");
    }
}
