//! The user's files, in every state that git can be in, and whatever happens to aprt.

use std::process::Stdio;
use std::time::{Duration, Instant};

use crate::project::{BUGGY, Project, TESTS, files_in};

/// Accept changes one byte of one file, under `.git` too, and undo changes it back.
fn check(state: &str, path: &str, arrange: impl FnOnce(&mut Project)) {
    let mut project = Project::red_and_brief();
    arrange(&mut project);
    let (before, file) = (project.bytes(), project.root.join(path));
    let mut expected = before.clone();
    let sign = before[&file].windows(5).position(|window| window == b"a - b").unwrap() + 2;
    expected.get_mut(&file).unwrap()[sign] = b'+';
    let output = project.command("fix --apply").output().unwrap();
    assert!(project.bytes() == expected, "{state}: {output:?}");
    project.run("undo").expect(0);
    assert!(project.bytes() == before, "{state}");
}

#[test]
fn work_in_progress_of_every_kind() {
    check("staged, unstaged, stashed, with a hook", "calc.py", |project| {
        for (line, step) in [
            ("# stashed", "-c user.name=t -c user.email=t@example.org stash -q"),
            ("# staged", "add -A"),
            ("# unstaged", "status"),
        ] {
            project.write("calc.py", &format!("{}{line}\n", project.read("calc.py")));
            project.git(step);
        }
        project.write(".git/hooks/post-index-change", "#!/bin/sh\ntouch hooked\n");
        std::process::Command::new("chmod")
            .arg("+x")
            .arg(project.root.join(".git/hooks/post-index-change"))
            .status()
            .unwrap();
    });
    check("untracked, beside an ignored file", "calc.py", |project| {
        project.git("rm -q --cached calc.py");
        project.write(".gitignore", "notes.py\n");
        project.write("notes.py", BUGGY);
    });
    check("autocrlf and attributes over mixed endings, in Latin-1", "calc.py", |project| {
        project.git("config core.autocrlf true");
        project.write(".gitattributes", "*.py text eol=crlf ident\n");
        std::fs::write(
            project.root.join("calc.py"),
            [b"# coding: latin-1\r\n# \xe9 $Id$\n", BUGGY.replace("    ", "\t").as_bytes()].concat(),
        )
        .unwrap();
    });
    check("spaces and other scripts", "мой код/calc.py", |project| {
        ["calc.py", "test_calc.py"].iter().for_each(|name| std::fs::remove_file(project.root.join(name)).unwrap());
        project.write("мой код/calc.py", BUGGY);
        project.write("мой код/test_计算.py", TESTS);
    });
}

#[test]
fn repositories_of_every_kind() {
    check("no commit yet", "calc.py", |project| {
        std::fs::remove_dir_all(project.root.join(".git")).unwrap();
        project.git("init -q");
    });
    check("a format that libgit2 cannot open", "calc.py", |project| {
        project.write(".git/config", "[core]\nrepositoryformatversion = 1\n[extensions]\nrefStorage = reftable\n");
    });
    check("a linked work tree", "calc.py", |project| {
        project.git("worktree add -q ../linked");
        project.root.set_file_name("linked");
    });
    check("a sparse checkout in the middle of a rebase", "calc.py", |project| {
        project.write("elsewhere/file", "");
        project.commit();
        for step in ["sparse-checkout set here", "-c sequence.editor=sed\t-i.bak\t1s/pick/edit/ rebase -q -i HEAD~1"] {
            project.git(step);
        }
        assert!(project.root.join(".git/rebase-merge").exists() && !project.root.join("elsewhere").exists());
    });
    check("a submodule", "lib/calc.py", |project| {
        let library = Project::new(&[("calc.py", BUGGY)]);
        project.git(&format!("-c protocol.file.allow=always submodule add -q {} lib", library.root.display()));
        project.git("rm -q calc.py");
        project.write("test_calc.py", &TESTS.replace("from calc", "from lib.calc"));
    });
}

#[test]
fn two_at_once_apply_one_patch() {
    let project = Project::red_and_brief();
    let both =
        [(); 2].map(|()| project.command("fix --apply").stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap());
    assert!(both.map(|mut child| child.wait().unwrap().success()).contains(&true));
    assert_eq!(project.read("calc.py"), BUGGY.replace("a - b", "a + b"));
    project.run("undo").expect(0);
    assert_eq!(project.read("calc.py"), BUGGY);
}

/// `src/repo/faults.rs` kills accept and undo at each of their system calls.
#[cfg(target_os = "linux")]
#[test]
fn a_kill_at_any_point_of_the_search_leaves_nothing_behind() {
    let project = Project::red();
    let (before, start) = (project.bytes(), Instant::now());
    let fix = "fix --method branch --budget 4";
    project.run(fix).expect(0);
    let whole = start.elapsed();
    for point in 1..=12 {
        let mut child = project.command(fix).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        // Multiples of the golden ratio spread evenly over the run.
        std::thread::sleep(whole.mul_f64(f64::from(point) * 0.618_034 % 1.0));
        child.kill().and(child.wait()).unwrap();
        assert!(project.bytes() == before, "{point}");
    }
    let survivors = || {
        let folders = std::fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .filter_map(|process| std::fs::read_link(process.path().join("cwd")).ok());
        folders.filter(|folder| folder.starts_with(&project.home)).count()
    };
    assert!((0..100).inspect(|_| std::thread::sleep(Duration::from_millis(50))).any(|_| survivors() == 0));
    project.run(fix).expect(0);
    project.run("clean").expect(0);
    assert!(files_in(&project.home.join("cache/copies")).is_empty());
}

#[test]
fn tests_cannot_write_to_the_project_where_doctor_says_so() {
    let project = Project::red();
    project.write(
        "test_calc.py",
        &format!("def test_write():\n    open({:?}, 'w').close()\n{TESTS}", project.root.join("calc.py")),
    );
    let confined = project.run("doctor").out.contains("can write only there");
    assert_eq!(project.run("locate --no-model").err.contains("--no-confine"), confined);
    assert_eq!(project.read("calc.py") == BUGGY, confined);
    project.run("locate --no-model --no-confine");
    assert_eq!(project.read("calc.py"), "");
}

#[test]
fn a_patch_that_reverts_uncommitted_work_says_so() {
    let project = Project::red();
    project.write("calc.py", &BUGGY.replace("a - b", "a + b"));
    project.commit();
    project.write("calc.py", BUGGY);
    let result = project.run("fix --json --budget 1 --jobs 1").expect(0).json();
    assert!(result["warnings"][0].as_str().unwrap().contains("reverts your uncommitted change to add"), "{result}");
}
