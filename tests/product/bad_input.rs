use crate::http;
use crate::project::{BUGGY, MODEL, Project, TESTS};

#[test]
fn no_tests() {
    let project = Project::new(&[("README", "")]);
    project.run("fix").refuses("found no tests", "after --");
    project.write("package.json", "{,}");
    project.run("fix").refuses("package.json is not JSON", "correct it");
    project.write("package.json", "{}");
    project.write("pyproject.toml", "");
    project.run("fix").refuses("found no tests", "write a test");
    project.write("test_a.py", "import pytest\ndef test_a(): pytest.skip()\n");
    project.run("locate --no-model").refuses("skipped every test", "write a test");
}

#[test]
fn a_green_suite_needs_neither_model_nor_network() {
    let mut project = Project::new(&[("calc.py", &BUGGY.replace('-', "+")), ("test_calc.py", TESTS)]);
    project.env.extend([
        ("HF_HOME", project.home.display().to_string()),
        ("HF_HUB_CACHE", String::new()),
        ("HF_ENDPOINT", http::closed()),
    ]);
    assert!(project.run("fix").expect(3).err.contains("no test fails"));
    project.write("calc.py", BUGGY);
    project.run("fix --yes").refuses("cannot be reached", "--model");
}

#[test]
fn wrong_commands_and_places() {
    let project = Project::red();
    project.run("").refuses("needs a terminal", "aprt fix");
    project.run("fix -- no-such-runner").refuses("there is no command `no-such-runner`", "PATH");
    project.run("fix -- python3 -m pytest --no-such-flag").refuses("unrecognized arguments", "make that command work");
    Project::new(&[("calc.py", "A = 1\n")]).run("locate --no-model -- false").refuses("found no function", "--at");
    project.run("fix --test nothing").refuses("matches none", "test_calc.py::test_add");
    project.run("fix --at nowhere.py:1").refuses("no file nowhere.py", "FILE:LINE");
    project.run("fix --at calc.py::ad").refuses("no function `ad`", "calc.py::add");
    project.run("fix --time-limit NaN").refuses("time-limit", "above 0");
    project.run("fix --watch").refuses("for the interface", "aprt --watch");
    let absent = if cfg!(target_os = "macos") { "cuda" } else { "metal" };
    project.run(&format!("fix --device {absent}")).refuses(&format!("no {absent} support"), "--device cpu");
    for words in ["fix --json --budget many", "fix --json -- no-such-runner"] {
        let result = project.run(words).expect(2).json();
        assert!(result["status"] == "error" && result["patch"].is_null() && result["hint"].is_string(), "{result}");
    }
}

#[test]
fn missing_and_broken_models() {
    let project = Project::red();
    project.run("fix --model ./missing.gguf").refuses("there is no model", "aprt models list");
    project.run("fix --model calc.py").refuses("not a GGUF file", "--model");
    project.run("fix --model .").refuses("holds no model", "safetensors");
    std::fs::write(project.home.join("cut.gguf"), &std::fs::read(&*MODEL).unwrap()[..20 << 20]).unwrap();
    project.run("fix --model ../home/cut.gguf").refuses("truncated", "download it again");
}

#[test]
fn settings() {
    let project = Project::red();
    project.write("aprt.toml", "budgit = 3\n");
    project.run("fix").refuses("unknown field `budgit`", "correct that line");
    for setting in [format!("server = '{}'", http::closed()), "model = '/some/file.gguf'".into()] {
        project.write("aprt.toml", &setting);
        project.run("fix").refuses("needs your consent", "trusted");
    }
    project.write("aprt.toml", "\u{feff}at = ['calc.py::double']\r\n");
    project.configure("at = ['nowhere.py']");
    assert!(project.run("locate --no-model").expect(0).out.contains("double"));
    assert!(project.run("locate --no-model --at calc.py:2").expect(0).out.contains("add"));
}

#[test]
fn a_part_that_aprt_does_not_have_is_left_out_already() {
    let run = Project::red().run("locate --no-model --without sparkle,recording").expect(0);
    assert!(
        run.err.contains("--without sparkle is ignored") && !run.err.contains("--without recording"),
        "{}",
        run.err
    );
}
