//! A project in a temporary folder, with a home of its own for aprt.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;

use serde_json::Value as Json;

pub const APRT: &str = env!("CARGO_BIN_EXE_aprt");
/// A bug that the smallest model can fix.
pub const BUGGY: &str = "def add(a, b):\n    return a - b\n\n\ndef double(a):\n    return 2 * a\n";
pub const TESTS: &str = "from calc import add, double\n\n\ndef test_add():\n    assert add(2, 3) == 5\n    assert add(4, 1) == 5\n\n\ndef test_double():\n    assert double(2) == 4\n";

pub const BRIEF: &str = "without = ['assessment']\n";

/// A second bug, in a file `more.py`.
pub const MORE: &str = "def multiply(a, b):\n    return a + b\n";
pub const MORE_TESTS: &str = "from more import multiply\n\n\ndef test_multiply():\n    assert multiply(2, 3) == 6\n    assert multiply(4, 5) == 20\n";

/// The path of SmolLM2-135M, downloaded once into the usual cache.
pub static MODEL: LazyLock<String> = LazyLock::new(|| {
    let pulled = Project::new(&[]).run("models pull smollm2-135m --yes --json");
    pulled.expect(0).json()["path"].as_str().unwrap().into()
});

pub fn in_repo(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub struct Project {
    pub root: PathBuf,
    pub home: PathBuf,
    pub env: Vec<(&'static str, String)>,
    _folder: tempfile::TempDir,
}

pub struct Run {
    pub code: Option<i32>,
    pub out: String,
    pub err: String,
}

impl Project {
    /// The files are committed.
    pub fn new(files: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (root, home) = (folder.path().join("calc"), folder.path().join("home"));
        let project = Project { env: vec![("APRT_HOME", home.display().to_string())], root, home, _folder: folder };
        fs::create_dir_all(project.home.join("config")).unwrap();
        fs::create_dir(&project.root).unwrap();
        files.iter().for_each(|(path, text)| project.write(path, text));
        project.git("init -q");
        project.commit();
        project
    }

    /// A folder of `tests/fixtures`, uncommitted.
    pub fn from_fixture(folder: &str) -> Self {
        let (source, project) = (in_repo("tests/fixtures").join(folder), Project::new(&[]));
        for path in files_in(&source) {
            let name = path.strip_prefix(&source).unwrap().to_str().unwrap().trim_end_matches(".in");
            project.write(name, &fs::read_to_string(&path).unwrap());
        }
        project
    }

    /// With a red test, and the small model in the user's config.
    pub fn red() -> Self {
        let project = Project::new(&[("calc.py", BUGGY), ("test_calc.py", TESTS)]);
        project.configure("");
        project
    }

    /// The same for a test that is not about the assessment, so that a search ends at its first pass.
    pub fn red_and_brief() -> Self {
        let project = Project::red();
        project.configure(BRIEF);
        project
    }

    pub fn configure(&self, more: &str) {
        fs::write(self.home.join("config/config.toml"), format!("model = {:?}\n{more}", *MODEL)).unwrap();
    }

    /// Has the small model be the only one in the catalogue, and on this machine.
    pub fn shelve_the_model(&self) {
        LazyLock::force(&MODEL);
        let entry = "[[model]]\nname = 'smollm2-135m'\nrepo = 'HuggingFaceTB/SmolLM2-135M-Instruct'\n";
        fs::write(self.home.join("config/models.toml"), entry).unwrap();
    }

    pub fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.root.join(path).parent().unwrap()).unwrap();
        fs::write(self.root.join(path), text).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.root.join(path)).unwrap()
    }

    pub fn git(&self, words: &str) -> String {
        let output = Command::new("git").args(words.split(' ')).current_dir(&self.root).output().unwrap();
        assert!(output.status.success(), "git {words}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    pub fn commit(&self) {
        self.commit_as("work");
    }

    pub fn commit_as(&self, subject: &str) {
        fs::write(self.home.join("subject"), subject).unwrap();
        self.git("add -A");
        self.git("-c user.name=t -c user.email=t@example.org -c commit.gpgsign=false commit -q --allow-empty -F ../home/subject");
    }

    /// The folder in which aprt keeps the project's sessions and undo journal.
    pub fn data(&self) -> PathBuf {
        let checks = self.run("doctor --json").json()["checks"].take();
        let sessions = checks.as_array().unwrap().iter().find(|check| check["name"] == "sessions").unwrap();
        sessions["found"].as_str().unwrap().into()
    }

    pub fn command(&self, words: &str) -> Command {
        let mut command = Command::new(APRT);
        command.args(words.split_whitespace()).current_dir(&self.root).envs(self.env.clone()).stdin(Stdio::null());
        command
    }

    pub fn run(&self, words: &str) -> Run {
        self.command(words).output().unwrap().into()
    }

    /// Every byte under the root, `.git` included.
    pub fn bytes(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        files_in(&self.root).into_iter().map(|path| (path.clone(), fs::read(path).unwrap())).collect()
    }
}

pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect()
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Run { code: output.status.code(), out, err }
    }
}

impl Run {
    #[track_caller]
    pub fn expect(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}\n{}", self.out, self.err);
        self
    }

    pub fn json(&self) -> Json {
        serde_json::from_str(&self.out).unwrap()
    }

    /// Exit code 2, with a cause and a next step that hold these words.
    #[track_caller]
    pub fn refuses(self, cause: &str, hint: &str) {
        let run = self.expect(2);
        let (said, advice) =
            run.err.split_once("error: ").and_then(|(_, error)| error.rsplit_once("\nhint: ")).expect(&run.err);
        assert!(said.contains(cause) && advice.contains(hint) && !run.err.contains("panicked"), "{}", run.err);
    }
}
