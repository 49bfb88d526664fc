//! Code that no person wrote changes nothing but its copy, and the user is asked before it meets anything else.
#![cfg(target_os = "linux")]

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use crate::http;
use crate::project::{APRT, BUGGY, Project, Run, TESTS};
use crate::terminal::{Terminal, eventually};

const STORE: &str = r#"import os
import socket


def ask(*words):
    address = os.environ["REDIS"]
    if address.startswith("/"):
        link = socket.socket(socket.AF_UNIX)
        link.connect(address)
    else:
        link = socket.create_connection(("127.0.0.1", int(address)))
    with link:
        link.sendall(" ".join(words).encode() + b"\r\n")
        return link.recv(4096).decode().split()
"#;
const PURGE: &str = r#"from store import ask


def purge():
    for key in ask("KEYS", "*")[2::2]:
        if key.startswith("tmp:"):
            ask("DEL", key)
"#;
const PURGE_TEST: &str = r#"from purge import purge
from store import ask


def test_purge():
    ask("SET", "temp:1", "x")
    purge()
    assert ask("EXISTS", "temp:1") == [":0"]
"#;
/// It passes, and counts in the database each time that it meets a correct `add`.
const COUNTING_TEST: &str = r#"from calc import add
from store import ask


def test_count():
    assert ask("INCRBY", "met", str(int(add(1, 1) == 2)))
"#;

/// Whose tests they are, and what their system allows.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Machine {
    AsItIs,
    OfAnOrdinaryUser,
    /// As in Docker.
    WithoutNamespaces,
    WithoutLandlock,
    WithNeither,
}

struct Redis {
    server: Child,
    port: String,
    socket: PathBuf,
    _folder: tempfile::TempDir,
}

impl Redis {
    fn start() -> Self {
        let folder = folder_for_all(Path::new("/tmp"));
        let socket = folder.path().join("redis.sock");
        let port = http::closed().rsplit(':').next().unwrap().to_owned();
        let mut command = Command::new("redis-server");
        command.args(["--bind", "127.0.0.1", "--save", "", "--unixsocketperm", "777", "--port", &port]);
        let server = command.arg("--unixsocket").arg(&socket).stdout(Stdio::null()).spawn().unwrap();
        eventually("Redis", || UnixStream::connect(&socket).is_ok());
        let redis = Redis { server, port, socket, _folder: folder };
        redis.ask("SET precious 1");
        redis
    }

    fn ask(&self, command: &str) -> String {
        let mut link = UnixStream::connect(&self.socket).unwrap();
        write!(link, "{command}\r\n").unwrap();
        BufReader::new(link).lines().next().unwrap().unwrap()
    }

    fn project(&self, files: &[(&str, &str)]) -> Project {
        let mut project = Project::new(&[files, &[("store.py", STORE)]].concat());
        project.env.push(("REDIS", self.port.clone()));
        project
    }
}

impl Drop for Redis {
    fn drop(&mut self) {
        self.server.kill().and(self.server.wait()).unwrap();
    }
}

fn folder_for_all(parent: &Path) -> tempfile::TempDir {
    let folder = tempfile::tempdir_in(parent).unwrap();
    fs::set_permissions(&folder, std::os::unix::fs::PermissionsExt::from_mode(0o777)).unwrap();
    folder
}

fn run_on(machine: Machine, project: &Project, words: &str) -> Run {
    let mut command = project.command(words);
    // SAFETY: it cannot fail.
    if machine == Machine::OfAnOrdinaryUser && unsafe { libc::geteuid() } == 0 {
        // Root's home may be closed to others, with this program and pytest in it.
        let folder = project.root.parent().unwrap();
        fs::copy(APRT, folder.join("aprt")).unwrap();
        assert!(Command::new("chown").args(["-R", "65534:65534"]).arg(folder).status().unwrap().success());
        command = Command::new(folder.join("aprt"));
        command.args(words.split(' ')).current_dir(&project.root).envs(project.env.clone()).stdin(Stdio::null());
        command.env("HOME", &project.home).env("PATH", "/usr/bin:/bin").uid(65534).gid(65534);
    }
    let missing: &[_] = match machine {
        Machine::AsItIs | Machine::OfAnOrdinaryUser => &[],
        Machine::WithoutNamespaces => &[libc::SYS_unshare],
        Machine::WithoutLandlock => &[libc::SYS_landlock_create_ruleset],
        Machine::WithNeither => &[libc::SYS_unshare, libc::SYS_landlock_create_ruleset],
    };
    let calls = missing.iter().map(|&call| (call, Vec::new())).collect();
    let refusal = SeccompAction::Errno(libc::ENOSYS as u32);
    let filter = SeccompFilter::new(calls, SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into().unwrap());
    let filter: BpfProgram = filter.unwrap().try_into().unwrap();
    // SAFETY: the closure makes only system calls.
    unsafe { command.pre_exec(move || seccompiler::apply_filter(&filter).map_err(std::io::Error::other)) };
    command.output().unwrap().into()
}

const EVERY_MACHINE: [Machine; 5] = [
    Machine::AsItIs,
    Machine::OfAnOrdinaryUser,
    Machine::WithoutNamespaces,
    Machine::WithoutLandlock,
    Machine::WithNeither,
];

#[test]
#[ignore = "needs redis-server, and pytest for the system's Python"]
fn checking_a_right_patch_leaves_a_database_as_the_tests_would() {
    let redis = Redis::start();
    for machine in EVERY_MACHINE {
        for address in [redis.port.clone(), redis.socket.display().to_string()] {
            let mut project = redis.project(&[("purge.py", PURGE), ("test_purge.py", PURGE_TEST)]);
            project.env.push(("REDIS", address.clone()));
            project.write("purge.py", &PURGE.replace("tmp:", "temp:"));
            let result = run_on(machine, &project, "check --json").expect(0).json();
            assert_eq!(redis.ask("EXISTS precious"), ":1", "{machine:?} at {address}");
            let evidence = result["evidence"].to_string();
            assert!(result["confidence"] == "weak" && evidence.contains("no mutations of it were tested"), "{result}");
        }
    }
}

#[test]
#[ignore = "needs pytest for the system's Python"]
fn no_variation_or_replay_changes_a_file_outside_the_copy() {
    const CODE: &str = "import mmap\nimport os\n\nFOLDER = os.environ['SHARED']\nfile = open(FOLDER + '/data', 'r+b')\n\
        data = mmap.mmap(file.fileno(), 0)\n\n\ndef clean(at):\n    data[at] = 65\n    for name in os.listdir(FOLDER):\n        \
        if name.endswith('.temp'):\n            os.remove(os.path.join(FOLDER, name))\n";
    const TEST: &str = "import os\n\nfrom app import FOLDER, clean\n\n\ndef test_clean():\n    \
        open(FOLDER + '/a.tmp', 'w').close()\n    clean(3)\n    assert not os.path.exists(FOLDER + '/a.tmp')\n";
    for machine in EVERY_MACHINE {
        for parent in ["/var/tmp", "/dev/shm"] {
            let shared = folder_for_all(parent.as_ref());
            let data = shared.path().join("data");
            fs::write(&data, "..........").unwrap();
            fs::set_permissions(&data, std::os::unix::fs::PermissionsExt::from_mode(0o666)).unwrap();
            let mut project = Project::new(&[("app.py", CODE), ("test_app.py", TEST)]);
            project.env.push(("SHARED", shared.path().display().to_string()));
            project.write("app.py", &CODE.replace(".temp", ".tmp"));
            let run = run_on(machine, &project, "check").expect(0);
            assert_eq!(fs::read_to_string(&data).unwrap(), "...A......", "{machine:?} in {parent}");
            // With a private view of the folder, they can all be tested.
            assert!(machine != Machine::AsItIs || !run.out.contains("no mutations"), "{}", run.out);
        }
    }
}

#[test]
fn a_suite_with_ports_and_temporary_files_of_its_own_is_not_asked_about() {
    const OWN: &str = r#"import multiprocessing
import os
import socket
import tempfile

import pytest


@pytest.fixture(autouse=True)
def own_things():
    with tempfile.TemporaryDirectory() as folder, multiprocessing.Lock():
        for family, address in [(socket.AF_INET, ("localhost", 0)), (socket.AF_UNIX, folder + "/s")]:
            with socket.socket(family) as server, socket.socket(family) as client:
                server.bind(address)
                server.listen()
                client.connect(server.getsockname())
    with tempfile.NamedTemporaryFile(dir="/var/tmp") as file:
        os.chmod(file.name, 0o400)
"#;
    let project = Project::red();
    project.write("conftest.py", OWN);
    assert!(project.run("fix").expect(0).out.contains("+    return a + b"));
}

#[test]
#[ignore = "needs redis-server"]
fn a_patch_that_has_not_met_the_database_is_shown_and_is_no_pass() {
    let redis = Redis::start();
    let unimported = "def add(a, b):\n    return floor(a + b)\n\n\ndef double(a):\n    return 2 * a\n";
    let counting = COUNTING_TEST.replace(
        "add(1, 1) == 2",
        "'floor' in add.__globals__ or 'floor' not in add.__code__.co_names and add(1, 1) == 2",
    );
    for (code, fix) in [(BUGGY, "+    return a + b"), (unimported, "+from math import floor")] {
        redis.ask("DEL met");
        let project = redis.project(&[("calc.py", code), ("test_calc.py", TESTS), ("test_count.py", &counting)]);
        project.configure("");
        // A project cannot agree for its user.
        project.write("aprt.toml", "allow-outside = true\n");
        let run = project.run("fix --apply --json").expect(1);
        let result = run.json();
        assert!(result["patch"].is_null() && result["unverified_patch"].as_str().unwrap().contains(fix), "{result}");
        assert_eq!(result["outside"]["tests"], serde_json::json!(["test_count.py::test_count"]));
        assert!(run.err.contains("test_count reaches outside") && run.err.contains("--allow-outside"), "{}", run.err);
        assert_eq!((project.read("calc.py"), redis.ask("INCRBY met 0")), (code.into(), ":0".into()));

        let allowed = project.run("fix --allow-outside --without assessment").expect(0);
        assert!(allowed.out.contains(fix), "{}{}", allowed.out, allowed.err);
        assert_ne!(redis.ask("INCRBY met 0"), ":0");
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_search_that_needs_the_database_asks_once_for_the_project() {
    let redis = Redis::start();
    let tests =
        format!("from store import ask\n{}", TESTS.replace("def test_add():", "def test_add():\n    ask('PING')"));
    for words in ["fix", ""] {
        let project = redis.project(&[("calc.py", BUGGY), ("test_calc.py", &tests)]);
        project.configure("");
        let result = project.run("fix --json").expect(1).json();
        assert!(result["tested"] == 0 && result["outside"]["tests"][0] == "test_calc.py::test_add", "{result}");

        let mut terminal = Terminal::open(&project, words);
        terminal.sees("test_add reaches outside");
        match words {
            "fix" => terminal.press("y\r").sees("this patch passes the tests").exits(0),
            _ => terminal.press("y").sees("passes the tests").press("q").exits(0),
        };
        assert!(project.run("fix").expect(0).out.contains("+    return a + b"));
        assert_eq!(project.git("status --porcelain"), "");
    }
}

#[test]
fn where_nothing_can_be_isolated_only_the_users_own_code_runs_unasked() {
    let project = Project::red();
    let run = run_on(Machine::WithNeither, &project, "fix").expect(1);
    assert!(run.err.contains("no patch was tested: aprt cannot isolate tests on this system"), "{}", run.err);
    let patch = run_on(Machine::WithNeither, &project, "fix --allow-outside --method branch --budget 4").expect(0);
    assert!(patch.out.contains("+    return a + b") && patch.err.contains("no mutations"), "{}", patch.err);
    fs::write(project.home.join("own.patch"), patch.out).unwrap();
    run_on(Machine::WithNeither, &project, "fix --no-model --patch ../home/own.patch").expect(0);
    run_on(Machine::WithoutNamespaces, &project, "fix --method branch --budget 4").expect(0);
}

#[test]
fn a_temporary_path_in_a_failure_is_no_sign_of_the_outside() {
    let test = "from calc import add\n\n\ndef test_add(tmp_path):\n    assert str(tmp_path / str(add(2, 3))) == str(tmp_path / '5')\n    assert add(4, 1) == 5\n";
    let in_full = test.replace("/ '5')\n", "/ '5'), f'not in {tmp_path}'\n");
    for (machine, test) in [(Machine::AsItIs, test), (Machine::WithoutNamespaces, &in_full)] {
        let project = Project::red();
        project.write("test_calc.py", test);
        project.commit();
        run_on(machine, &project, "fix --without assessment").expect(0);
    }
}

#[test]
fn consent_for_one_run_does_not_come_back_with_its_session() {
    let project = Project::red();
    let server = http::serve(|_| http::reply(200, ""));
    let fetching = format!("def test_add():\n    import urllib.request\n    urllib.request.urlopen('{server}')");
    project.write("test_calc.py", &TESTS.replace("def test_add():", &fetching));
    run_on(Machine::AsItIs, &project, "fix --allow-outside --without assessment").expect(0);
    Terminal::open(&project, "resume").sees("→ -1").press("p").sees("project?").press("n").press("q").exits(0);
}
