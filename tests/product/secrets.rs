//! No secret leaves the screen by any way, and what is no secret stays. Every secret here is made up.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use serde_json::json;

use crate::http::{self, reply};
use crate::project::{Project, files_in};

const CODE: &str = r#"from dataclasses import dataclass


@dataclass
class Login:
    user: str
    password: str


def add(a, b, url, key, settings, note, token):
    return a - b


def enter(login):
    raise ValueError("no entry for the bearer")
"#;
const TESTS: &str = r#"import os

from app import Login, add, enter


def test_add():
    note = open(".env").read().split("=")[1].strip()
    lang = os.environ["LANG"]
    print(dict(os.environ), note, "ghp_" + "MADE" + "UPr4tY7uI0oP3aS6dF9gH2jK5lQ8wE1x")
    assert add(2, 3, os.environ["DATABASE_URL"], os.environ["SERVICE_KEY"], dict(os.environ), note, "select") == 5, lang


def test_second():
    password = "".join(["MADE", "UP", "second"])
    assert len(password) == 0, password


def test_third():
    enter(Login("bob", "".join(["MADE", "UP", "third"])))
"#;

fn project() -> Project {
    let mut project = Project::new(&[("app.py", CODE), ("test_app.py", TESTS), (".gitignore", ".env\n")]);
    project.write(".env", "NOTE=a MADEUP note\n");
    project.env.extend([
        ("DATABASE_URL", "postgres://bob:MADEUPpw@db/shop".into()),
        ("SERVICE_KEY", "sk-MADEUPkey".into()),
        ("UNKNOWN", "MADEUP-plain".into()),
        ("LANG", "C.UTF-8".into()),
    ]);
    project
}

#[track_caller]
fn expect_none(way: &str, text: &str) {
    let leak = text.find("MADEUP");
    assert!(
        leak.is_none(),
        "{way}: {}",
        &text
            [text.floor_char_boundary(leak.unwrap().saturating_sub(200))..text.floor_char_boundary(leak.unwrap() + 50)]
    );
    assert!(text.contains("hidden"), "{way}: {text}");
}

#[test]
fn nothing_that_is_printed_or_saved_has_a_secret() {
    let project = project();
    let fix = project.run("fix --no-model --events --json --report ../report --export ../export").expect(1);
    let explain = project.run("explain --no-model").expect(0);
    let explained = project.run("explain --no-model --json").expect(0);
    project.write("app.py", &format!("{CODE}# tidy\n"));
    let check = project.run("check --json --report ../checked").expect(1);
    for (way, run) in [("fix", &fix), ("explain", &explain), ("explain --json", &explained), ("check", &check)] {
        expect_none(way, &format!("{}{}", run.out, run.err));
    }
    ["../report", "../export", "../checked"].iter().for_each(|file| expect_none(file, &project.read(file)));
    for kept in ["'select'", "C.UTF-8", "postgres://bob:<hidden>@db/shop", "no entry for the bearer"] {
        assert!(fix.out.contains(kept) && project.read("../export").contains(kept), "{kept}");
    }
    assert!(project.run("open ../export").expect(0).out.contains("suspect 1"));
}

#[test]
fn no_reply_to_an_agent_has_one() {
    let project = project();
    let mut server = project.command("mcp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut input = server.stdin.take().unwrap();
    let mut replies = BufReader::new(server.stdout.take().unwrap()).lines();
    let hello =
        json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "t", "version": "1"}});
    writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": 0, "method": "initialize", "params": hello})).unwrap();
    replies.next().unwrap().unwrap();
    writeln!(input, "{}", json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).unwrap();
    for tool in ["explain", "call"] {
        writeln!(input, "{}", json!({"jsonrpc": "2.0", "id": tool, "method": "tools/call", "params": {"name": tool}}))
            .unwrap();
        expect_none(tool, &replies.next().unwrap().unwrap());
    }
    drop(input);
    assert!(server.wait().unwrap().success());
}

#[test]
fn a_server_gets_none_and_the_patch_is_exact() {
    let sent = Arc::new(Mutex::new(String::new()));
    let heard = sent.clone();
    let url = http::serve(move |request| {
        let body = serde_json::from_slice(&request.body).unwrap_or_default();
        heard.lock().unwrap().push_str(&String::from_utf8_lossy(&request.body));
        reply(200, crate::servers::vllm(&request.path, &body))
    });
    let project = project();
    let code = CODE.replace("    return a - b", "    secret = 'MADEUPincode9'\n    return a - b");
    project.write("app.py", &code);
    project.commit();
    project.run(&format!("fix --apply --test test_add --export ../export --server {url}")).expect(0);
    expect_none("the server", &sent.lock().unwrap());
    expect_none("the export", &project.read("../export"));
    assert_eq!(project.read("app.py"), code.replace("a - b", "a + b"));
}

#[test]
fn copies_and_logs_are_closed_to_other_users() {
    let project = project();
    // As an earlier release left it.
    fs::create_dir(project.home.join("cache")).unwrap();
    fs::set_permissions(project.home.join("cache"), fs::Permissions::from_mode(0o755)).unwrap();
    project.run("explain --no-model").expect(0);
    for folder in ["cache", "data"].map(|name| project.home.join(name)) {
        assert!(!files_in(&folder).is_empty());
        assert_eq!(folder.metadata().unwrap().permissions().mode() & 0o077, 0);
    }
}
