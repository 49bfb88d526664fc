//! The failures of a working day, put into a small project in each language.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use serde::Deserialize;

use crate::project::{Project, in_repo};

#[derive(Deserialize)]
struct Faults {
    faults: Vec<Fault>,
}

#[derive(Deserialize)]
pub struct Fault {
    name: String,
    kind: String,
    /// The work is `uncommitted`, is `committed` last, is `buried` under other commits, or is
    /// `squashed` into the only one.
    state: String,
    /// Words of the diagnosis.
    #[serde(default)]
    says: String,
    work: Vec<Edit>,
    #[serde(default)]
    fix: Vec<Edit>,
}

/// Without `old` the file is created.
#[derive(Deserialize)]
struct Edit {
    file: String,
    old: Option<String>,
    /// Without it the file is removed.
    new: Option<String>,
}

fn faults(sample: &str) -> Vec<Fault> {
    let table = fs::read_to_string(in_repo(&format!("tests/fixtures/everyday/{sample}.toml"))).unwrap();
    toml::from_str::<Faults>(&table).unwrap().faults
}

fn edit(project: &Project, edits: &[Edit]) {
    for Edit { file, old, new } in edits {
        match (old, new) {
            (_, None) => fs::remove_file(project.root.join(file)).unwrap(),
            (None, Some(new)) => project.write(file, new),
            (Some(old), Some(new)) => project.write(file, &project.read(file).replace(old, new)),
        }
    }
}

/// The sample project with one of its faults.
pub fn with_fault(sample: &str, name: &str) -> Project {
    lay_out(sample, faults(sample).iter().find(|fault| fault.name == name).unwrap())
}

fn lay_out(sample: &str, fault: &Fault) -> Project {
    let mut project = Project::from_fixture(&format!("everyday/{sample}"));
    fs::create_dir(project.home.join("tmp")).unwrap();
    project.env.push(("TMPDIR", project.home.join("tmp").display().to_string()));
    if fault.state != "squashed" {
        project.commit();
    }
    edit(&project, &fault.work);
    if fault.state != "uncommitted" {
        project.commit_as(if fault.state == "buried" { &fault.says } else { "work" });
    }
    for step in (0..5).filter(|_| fault.state == "buried") {
        project.write("NOTES.md", &format!("step {step}\n"));
        project.commit();
    }
    project
}

/// Each file's lines in order of the alphabet, since imports may stand in any.
fn lines(project: &Project) -> BTreeMap<String, Vec<String>> {
    let sorted = |path: &str| {
        let text = fs::read_to_string(project.root.join(path)).ok()?;
        let mut lines: Vec<String> = text.lines().filter(|line| !line.is_empty()).map(String::from).collect();
        lines.sort();
        Some((path.to_owned(), lines))
    };
    project.git("ls-files -co --exclude-standard").lines().filter_map(sorted).collect()
}

/// What is wrong with aprt's answer, if anything. It has no model.
fn check(sample: &str, fault: &Fault) -> Option<String> {
    let (project, reference) = (lay_out(sample, fault), lay_out(sample, fault));
    let consent = if fault.kind == "outdated_test" { "--update-tests" } else { "" };
    let run = project.run(&format!("fix --no-model --json --apply --without assessment {consent}"));
    let (result, takes_a_search) = (run.json(), fault.kind == "missing_code" || fault.name.ends_with("-then-slip"));
    if !takes_a_search {
        edit(&reference, &fault.fix);
    }
    let diagnosis = &result["diagnosis"];
    let is_said =
        diagnosis["kind"] == *fault.kind && diagnosis["text"].as_str().is_some_and(|text| text.contains(&fault.says));
    let is_right = is_said && lines(&project) == lines(&reference);
    (!is_right)
        .then(|| format!("## {}: {diagnosis}\n{}{}", fault.name, run.err, result["patch"].as_str().unwrap_or_default()))
}

/// The first fault of each kind.
fn check_each_kind(sample: &str) {
    let mut kinds = BTreeSet::from(["several".to_owned()]);
    check_these(sample, faults(sample).into_iter().filter(|fault| kinds.insert(fault.kind.clone())).collect());
}

fn check_all(sample: &str) {
    let only = std::env::var("APRT_TEST_FAULT").unwrap_or_default();
    let mut faults = faults(sample);
    faults.retain(|fault| fault.kind != "several" && fault.name.contains(&only));
    check_these(sample, faults);
}

fn check_these(sample: &str, faults: Vec<Fault>) {
    assert!(!faults.is_empty(), "no fault of {sample} is chosen");
    let wrong: Vec<String> = faults.iter().filter_map(|fault| check(sample, fault)).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn each_kind_in_python() {
    check_each_kind("python");
}

#[test]
fn each_kind_in_rust() {
    check_each_kind("rust");
}

#[test]
#[ignore = "slow"]
fn python() {
    check_all("python");
}

#[test]
#[ignore = "slow"]
fn rust() {
    check_all("rust");
}

#[test]
#[ignore = "needs Node.js"]
fn javascript() {
    check_all("esm");
    check_all("commonjs");
}

#[test]
#[ignore = "needs Go"]
fn go() {
    check_all("go");
}

#[test]
#[ignore = "needs Maven"]
fn java() {
    check_all("java");
}

#[test]
#[ignore = "needs CMake"]
fn cpp() {
    check_all("cpp");
}

#[test]
fn an_outdated_test_is_updated_only_on_request() {
    let project = with_fault("python", "reworded-message");
    let before = project.bytes();
    let result = project.run("fix --no-model --json --apply").expect(1).json();
    assert!(result["patch"].is_null() && result["test_patch"].as_str().unwrap().contains("we do not ship to"));
    assert_eq!(project.bytes(), before);
}

#[test]
fn a_method_of_strings_is_not_written_for_a_value_of_the_wrong_type() {
    let project = with_fault("python", "missing-method");
    project.write("shop/label.py", "def label(cart):\n    return cart.strip()\n");
    let test =
        "from shop.cart import Cart\nfrom shop.label import label\n\ndef test_label():\n    assert label(Cart())\n";
    project.write("tests/test_shop.py", test);
    project.commit();
    let result = project.run("fix --no-model --json").expect(1).json();
    assert_ne!(result["diagnosis"]["kind"], "missing_code", "{result}");
    assert_eq!(result["suspects"][0]["function"], "label", "{result}");
}

fn kind_of(files: &[(&str, &str)]) -> serde_json::Value {
    Project::new(files).run("explain --no-model --json").json()["diagnosis"]["kind"].take()
}

#[test]
fn a_syntax_error_in_a_text_that_the_code_handles_is_not_laid_on_its_file() {
    let test = "def test_load():\n    from load import load\n    assert load('1 +') == 'x'\n";
    for (body, kind) in [
        ("eval(text)", "exception"),
        ("__import__('sqlite3').connect(':memory:').execute(text)", "exception"),
        ("'unclosed'", "wrong_value"),
        ("text +", "build"),
    ] {
        let code = format!("def load(text):\n    return {body}\n");
        assert_eq!(kind_of(&[("load.py", &code), ("test_load.py", test)]), kind, "{body}");
    }
}

#[test]
#[ignore = "needs Node.js"]
fn a_syntax_error_in_json_is_not_laid_on_the_file_that_reads_it() {
    let test = "const { load } = require('./load.js');\nrequire('node:test')('loads', () => {\n  load('{');\n});\n";
    for (body, is_of_the_file) in [("JSON.parse(text)", false), ("text +", true)] {
        let code = format!("exports.load = function (text) {{\n  return {body};\n}};\n");
        let manifest = r#"{"scripts": {"test": "node --test"}}"#;
        let kind = kind_of(&[("package.json", manifest), ("load.js", &code), ("load.test.js", test)]);
        assert!(kind.is_string() && (kind == "build") == is_of_the_file, "{body}: {kind}");
    }
}

#[test]
fn a_settled_failure_downloads_no_model() {
    let mut project = with_fault("python", "rename-function");
    project.env.push(("HF_HOME", project.home.join("hub").display().to_string()));
    let result = project.run("fix --json --model smollm2-360m").expect(0).json();
    assert!(result["model"].is_null() && result["method"] == "diagnose", "{result}");
}

#[test]
fn taking_a_change_back_is_offered_and_is_no_fix() {
    let project = with_fault("python", "slip-in-refactoring");
    let rewritten = "len(str(item.name)) for item in reversed(self.items) if item.name and item not in";
    project.write(
        "shop/cart.py",
        &project.read("shop/cart.py").replace("item.cents + item.pieces for item in", rewritten),
    );
    let before = project.bytes();
    let result = project.run("fix --no-model --json --apply").expect(1).json();
    assert!(result["patch"].is_null() && result["take_back_patch"].is_string(), "{result}");
    assert_eq!(project.bytes(), before);
}

#[test]
fn an_import_and_the_slip_behind_it_are_one_patch_and_one_undo() {
    let project = with_fault("python", "import-then-slip");
    project.configure(crate::project::BRIEF);
    let before = project.read("shop/cart.py");
    project.run("fix --apply").expect(0);
    assert!(
        project.read("shop/cart.py").contains("import Counter") && !project.read("shop/cart.py").contains("-= count")
    );
    project.run("undo").expect(0);
    assert_eq!(project.read("shop/cart.py"), before);
}

#[test]
fn unrelated_faults_each_get_a_patch() {
    let project = with_fault("python", "two-faults");
    project.configure(crate::project::BRIEF);
    let result = project.run("fix --json").expect(0).json();
    let files = |group: &serde_json::Value| group["patch"].as_str().unwrap().matches("diff --git").count();
    assert_eq!(result["diagnosis"]["kind"], "several");
    assert_eq!(result["groups"].as_array().unwrap().iter().map(files).collect::<Vec<_>>(), [1, 1]);
}

#[test]
fn a_file_with_crlf_and_a_byte_order_mark_keeps_both() {
    let project = with_fault("python", "import-module");
    project.write("shop/shipping.py", &format!("\u{feff}{}", project.read("shop/shipping.py").replace('\n', "\r\n")));
    project.run("fix --no-model --apply").expect(0);
    assert!(project.read("shop/shipping.py").starts_with("\u{feff}import json\r\nimport math\r\n"));
}
