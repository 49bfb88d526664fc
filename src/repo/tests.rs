use std::fs;
use std::process::Command;

use anyhow::Result;
use proptest::prelude::*;

use super::*;
use crate::code::{Change, Edit, Patch, WholeFile};
use crate::session::{CandidateId, SessionId, Turn};
use crate::world::FileChange;

const CODE: &str = "def f(a):\n    b = a + 1\n    c = 2\n    d = 3\n    return b\n\n\ndef g():\n    pass\n";

struct Fixture {
    project: Project,
    folder: tempfile::TempDir,
}

impl Fixture {
    fn new(files: &[(&str, &[u8])]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("tree")).unwrap();
        let fixture = Fixture { project: Project::around(&folder.path().join("tree")).unwrap(), folder };
        files.iter().for_each(|(path, content)| fixture.write(path, content));
        fixture
    }

    fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.project.root.join(path).parent().unwrap()).unwrap();
        fs::write(self.project.root.join(path), content).unwrap();
    }

    fn read(&self, path: &str) -> String {
        String::from_utf8(fs::read(self.project.root.join(path)).unwrap()).unwrap()
    }

    fn journal(&self) -> Journal<'_> {
        Journal::open_in(&self.project, self.folder.path().join("undo")).unwrap()
    }

    fn edit(&self, path: &str, old: &str, new: &str) -> Vec<Change> {
        let region = self.project.file(path).unwrap().functions()[0].region();
        vec![Change::Edit(Edit { text: region.text.replace(old, new), region })]
    }

    fn changes(&self, changes: &[Change]) -> Result<Vec<FileChange>> {
        self.project.changes(&Patch { changes: changes.into() })
    }

    fn apply(&self, changes: &[FileChange], session: &str) -> Result<()> {
        self.journal().apply(changes, format!("f of {session}"), &SessionId(session.into()), CandidateId::default())
    }

    fn accept(&self, changes: &[Change]) -> Result<()> {
        self.apply(&self.changes(changes)?, "s")
    }

    fn turn(&self, turn: Turn) -> Result<Vec<String>> {
        let journal = self.journal();
        Ok(journal.turn(journal.next(turn, None)?.entry, None)?.files)
    }

    fn git(&self, words: &str) -> String {
        let settings = "-c user.name=t -c user.email=t@example.org -c commit.gpgsign=false".split(' ');
        let output = Command::new("git")
            .args(settings.chain(words.split(' ')))
            .current_dir(&self.project.root)
            .output()
            .unwrap();
        assert!(output.status.success(), "git {words}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// Every file and folder, with each file's content and whether it is executable.
    fn all(&self) -> Vec<(String, Option<Vec<u8>>, bool)> {
        let mut walk = ignore::WalkBuilder::new(&self.project.root);
        walk.standard_filters(false).filter_entry(|entry| entry.file_name() != ".git").sort_by_file_name(Ord::cmp);
        let names = walk.build().flatten().filter_map(|entry| self.project.relative(entry.path()));
        let describe = |name: String| {
            let file = self.project.unchanged(&name).unwrap_or_default();
            (name, file.before.clone(), file.is_executable())
        };
        names.map(describe).collect()
    }
}

#[test]
fn later_edits_survive_accept_and_undo() {
    let fixture = Fixture::new(&[("a.py", CODE.as_bytes())]);
    let edits = fixture.edit("a.py", "a + 1", "a - 1");
    let edited = format!("import os\n{}", CODE.replace("return b", "return b  # mine"));
    fixture.write("a.py", &edited);
    fixture.accept(&edits).unwrap();
    assert_eq!(fixture.read("a.py"), edited.replace("a + 1", "a - 1"));

    fixture.accept(&fixture.edit("a.py", "d = 3", "d = 4")).unwrap();
    fixture.write("a.py", fixture.read("a.py").replace("pass", "later"));
    (0..2).for_each(|_| assert_eq!(fixture.turn(Turn::Undo).unwrap(), ["a.py"]));
    assert_eq!(fixture.read("a.py"), edited.replace("pass", "later"));
    assert!(fixture.turn(Turn::Undo).unwrap_err().to_string().contains("nothing to undo"));
}

#[test]
fn an_edit_of_the_same_line_is_never_overwritten() {
    let fixture = Fixture::new(&[("a.py", CODE.as_bytes())]);
    let edits = fixture.edit("a.py", "a + 1", "a - 1");
    let mine = CODE.replace("a + 1", "a * 7");
    fixture.accept(&edits).unwrap();
    fixture.write("a.py", &mine);
    assert!(fixture.turn(Turn::Undo).is_err() && fixture.accept(&edits).is_err());
    assert_eq!(fixture.read("a.py"), mine);
}

#[cfg(unix)]
#[test]
fn modes_stay_and_a_refused_file_takes_the_others_back() {
    use std::os::unix::fs::PermissionsExt;
    let fixture = Fixture::new(&[("a.py", CODE.as_bytes()), ("b.py", CODE.as_bytes())]);
    let path = |name| fixture.project.root.join(name);
    fs::set_permissions(path("a.py"), fs::Permissions::from_mode(0o751)).unwrap();
    fs::set_permissions(path("b.py"), fs::Permissions::from_mode(0o444)).unwrap();
    let error = fixture.accept(&[fixture.edit("a.py", "1", "5"), fixture.edit("b.py", "1", "5")].concat()).unwrap_err();
    assert!(error.to_string().contains("b.py is read-only"), "{error}");
    assert_eq!(fixture.read("a.py"), CODE);
    assert_eq!(path("a.py").metadata().unwrap().permissions().mode() & 0o777, 0o751);
    assert_eq!(fs::read_dir(&fixture.project.root).unwrap().count(), 2);

    std::os::unix::fs::symlink("a.py", path("link.py")).unwrap();
    assert!(fixture.project.file("link.py").is_none());
}

#[test]
fn a_write_cut_short_is_finished_or_taken_back_and_later_edits_stay() {
    let old = "1\n2\n3\n";
    let new = "one\n2\n3\n";
    let mine = |text: &str| format!("{text}mine\n");
    for (left, mended, words) in [
        ([new.into(), old.into()], [old.to_owned(), old.into()], "is not in your files"),
        ([new.into(), new.into()], [new.into(), new.into()], "is in your files"),
        ([mine(new), old.into()], [mine(old), old.into()], "is not in your files"),
        ([new.into(), mine(old)], [old.into(), mine(old)], "is not in your files"),
        ([mine(new), new.into()], [mine(new), new.into()], "is in your files"),
        ([new.into(), "other".into()], [new.into(), "other".into()], "is in your files; you have since edited"),
        ([old.into(), "other".into()], [old.into(), "other".into()], "the same lines of b, so check those against"),
    ] {
        let fixture = Fixture::new(&[("a", left[0].as_bytes()), ("b", left[1].as_bytes())]);
        drop(fixture.journal());
        let files = ["a", "b"].map(|path| serde_json::json!({"path": path, "before": old, "after": new}));
        let plan = serde_json::json!({"version": 1, "files": files}).to_string();
        fs::write(fixture.folder.path().join("undo/pending.json"), plan).unwrap();
        let report = fixture.journal().recovery.unwrap().report;
        assert!(report.contains("the patch to a, b") && report.contains(words), "{report}");
        assert_eq!([fixture.read("a"), fixture.read("b")], mended);
        assert!(fixture.journal().recovery.is_none());
        assert_eq!(fixture.turn(Turn::Undo).is_ok(), words == "is in your files");
        assert!(
            report.split_once(" against ").is_none_or(|(_, kept)| fs::read_to_string(kept).unwrap().contains("one"))
        );
    }
}

#[test]
fn a_patch_that_git_took_back_before_the_undo_can_be_redone() {
    let fixture = Fixture::new(&[("a.py", CODE.as_bytes())]);
    fixture.accept(&fixture.edit("a.py", "a + 1", "a - 1")).unwrap();
    fixture.write("a.py", CODE);
    for (turn, expected) in [(Turn::Undo, CODE.into()), (Turn::Redo, CODE.replace("a + 1", "a - 1"))] {
        fixture.turn(turn).unwrap();
        assert_eq!(fixture.read("a.py"), expected);
    }
}

#[test]
fn a_session_finds_its_own_entry_under_later_ones() {
    let fixture = Fixture::new(&[("a.py", CODE.as_bytes()), ("b.py", CODE.as_bytes())]);
    for (path, session) in [("a.py", "first"), ("b.py", "second")] {
        fixture.apply(&fixture.changes(&fixture.edit(path, "1", "5")).unwrap(), session).unwrap();
    }
    let next = |session: &str| fixture.journal().next(Turn::Undo, Some(&SessionId(session.into()))).unwrap().name;
    assert_eq!(
        ["first", "second", "third"].map(next),
        ["first", "second", "second"].map(|of| format!("the patch to f of {of}"))
    );
}

fn file(path: &str, text: &str, executable: bool) -> WholeFile {
    WholeFile { path: path.into(), text: text.into(), executable }
}

/// A project, and a patch for it with every kind of change.
fn every_change() -> (Fixture, Vec<Change>) {
    let fixture = Fixture::new(&[
        ("a.py", CODE.as_bytes()),
        ("old/my b.py", CODE.as_bytes()),
        ("old/c", b"c\n"),
        ("same", b"s\n"),
    ]);
    let mut changes = fixture.edit("a.py", "a + 1", "a - 1");
    let mut moved = fixture.edit("old/my b.py", "d = 3", "d = 4\n    e = 5");
    if let Change::Edit(edit) = &mut moved[0] {
        edit.region.file = "new/é.py".into();
    }
    changes.push(Change::Rename { from: "old/my b.py".into(), to: "new/é.py".into() });
    changes.extend(moved);
    changes.extend([
        Change::Rename { from: "same".into(), to: "renamed".into() },
        Change::Remove(file("old/c", "c\n", false)),
        Change::Add(file("bin/run", "#!/bin/sh", cfg!(unix))),
        Change::Add(file("empty", "", false)),
    ]);
    (fixture, changes)
}

#[test]
fn every_kind_of_change_is_applied_undone_and_redone_as_git_would_apply_it() {
    let (fixture, changes) = every_change();
    let before = fixture.all();
    let planned = fixture.changes(&changes).unwrap();
    let patch = Patch { changes };
    fixture.apply(&planned, "s").unwrap();
    let after = fixture.all();
    let names: Vec<&str> = after.iter().map(|(name, ..)| &**name).collect();
    assert_eq!(names, ["", "a.py", "bin", "bin/run", "empty", "new", "new/é.py", "renamed"]);
    let looking_back = FileChange::reversed(&fixture.project.changes(&patch.reversed()).unwrap());
    assert_eq!(diff::write(&looking_back).unwrap(), diff::write(&planned).unwrap());
    for (turn, expected) in [(Turn::Undo, &before), (Turn::Redo, &after), (Turn::Undo, &before)] {
        fixture.turn(turn).unwrap();
        assert_eq!((&fixture.all(), fixture.project.lacks(&patch)), (expected, turn == Turn::Undo));
    }
    let ours = String::from_utf8(diff::write(&planned).unwrap()).unwrap();
    assert_eq!(fixture.project.changes(&diff::read(&fixture.project, &ours).unwrap().patch).unwrap(), planned);

    ["init -q", "add -A", "commit -qm a"].iter().for_each(|step| _ = fixture.git(step));
    fs::write(fixture.folder.path().join("patch"), ours).unwrap();
    fixture.git("apply --index ../patch");
    assert_eq!(fixture.all(), after);
    let theirs = fixture.git("diff --cached -M");
    fixture.git("reset -q --hard");
    fixture.accept(&diff::read(&fixture.project, &theirs).unwrap().patch.changes).unwrap();
    assert_eq!(fixture.all(), after);
}

#[test]
fn one_change_that_does_not_fit_stops_them_all_and_no_file_of_the_users_is_lost() {
    for (path, cause) in
        [("old/c", "has changed"), ("empty", "exists already"), ("renamed", "exists already"), ("bin", "cannot read")]
    {
        let (fixture, changes) = every_change();
        let planned = fixture.changes(&changes).unwrap();
        fixture.write(path, "mine");
        let before = fixture.all();
        assert!(fixture.accept(&changes).unwrap_err().to_string().contains(cause), "{path}");
        // The same, had it come between the planning and the writing.
        assert!(fixture.apply(&planned, "s").unwrap_err().to_string().contains("nothing was changed"), "{path}");
        assert_eq!((fixture.all(), fixture.journal().recovery.is_none()), (before, true), "{path}");
    }
    let (fixture, changes) = every_change();
    fixture.accept(&changes).unwrap();
    fixture.write("empty", "mine");
    let before = fixture.all();
    assert!(fixture.turn(Turn::Undo).unwrap_err().to_string().contains("empty has changed"));
    assert_eq!(fixture.all(), before);
}

#[cfg(unix)]
#[test]
fn a_patch_cannot_leave_the_project() {
    let fixture = Fixture::new(&[]);
    std::os::unix::fs::symlink("..", fixture.project.root.join("up")).unwrap();
    let outside = fixture.folder.path().join("x");
    for path in ["../x", outside.to_str().unwrap(), "up/x", "up", ".git/hooks/x", "a/.GIT/config", "a/../../x", ""] {
        assert!(fixture.changes(&[Change::Add(file(path, "", false))]).is_err(), "{path}");
    }
}

#[test]
fn lines_outside_any_function_merge_with_edits_around_them() {
    let text: String = (1..=9).map(|line| format!("X{line} = {line}\n")).collect();
    let fixture = Fixture::new(&[("a.py", text.as_bytes())]);
    let region = fixture.project.file("a.py").unwrap().code_at(5).unwrap();
    let edit = [Change::Edit(Edit { text: region.text.replace("= 5", "= 50"), region })];
    for (old, new, merges) in
        [("X1 = 1\n", "", true), ("= 3", "= 30\nY = 0", true), ("= 9", "= 90", true), ("= 5", "= 7", false)]
    {
        let mine = text.replace(old, new);
        fixture.write("a.py", &mine);
        let merged = fixture.changes(&edit).ok().and_then(|mut changes| changes.remove(0).after);
        assert_eq!(merged, merges.then(|| mine.replace("= 5", "= 50").into()), "{new}");
    }
}

#[test]
fn a_tree_is_named_by_the_content_of_what_git_does_not_ignore() {
    let fixture =
        Fixture::new(&[("a.py", b"1"), (".gitignore", b"out\nkept.py\n"), ("kept.py", b"1"), ("kept.log", b"1")]);
    ["init -q", "add -f a.py kept.py kept.log"].iter().for_each(|step| _ = fixture.git(step));
    let tree = Tree::new(fixture.project.clone(), &["corpus".into()]);
    let first = tree.look().id;
    for path in [
        "out/x.py",
        "corpus/x",
        "run.log",
        ".a.py.swp",
        "__pycache__/a.pyc",
        "node_modules/x/i.js",
        "env/pyvenv.cfg",
        ".git/x",
    ] {
        fixture.write(path, "2");
        assert_eq!(tree.look().id, first, "{path}");
    }
    // Git's index vouches for a file only until it is written again.
    std::thread::sleep(std::time::Duration::from_millis(20));
    fixture.write("added.py", "1");
    fixture.git("add added.py");
    fixture.git("rm -qf added.py");
    // The same size, and within one tick of the file system's clock.
    for path in ["a.py", "kept.py", "kept.log"].repeat(4) {
        fixture.write(path, "2");
        assert!(tree.look().id != first && tree.last_changed() == [path], "{path}");
        assert_eq!(Tree::new(fixture.project.clone(), &["corpus".into()]).look().id, tree.look().id);
        fixture.write(path, "1");
        assert_eq!(
            [tree.look().id, Tree::new(fixture.project.clone(), &["corpus".into()]).look().id],
            [first.clone(), first.clone()]
        );
    }
    for path in ["new.py", ".env", "data/x.json"] {
        fixture.write(path, "");
        assert_ne!(tree.look().id, first, "{path}");
        fs::remove_file(fixture.project.root.join(path)).unwrap();
        assert_eq!(tree.look().id, first, "{path}");
    }
    assert!(tree.newly_left_out().is_empty());
    let names = ["1", "2", "3", "4"].map(|text| (fixture.write("server.db", text), tree.look().id).1);
    assert_eq!([0, 1, 2].map(|at| names[at] == names[at + 1]), [false, false, true]);
    assert_eq!(tree.newly_left_out(), ["server.db"]);
}

#[test]
fn a_commit_comes_back_as_git_would_check_it_out_even_with_a_split_index() {
    let attributes = b"a.py eol=crlf\nbig.py filter=lfs-like\n";
    let fixture = Fixture::new(&[(".gitattributes", attributes), ("a.py", b"x = 1\r\n"), ("big.py", b"pointer\n")]);
    ["init -q", "add -A", "commit -qm first", "update-index --split-index"]
        .iter()
        .for_each(|step| _ = fixture.git(step));
    fixture.write("a.py", "x = 2\r\n");
    fixture.write("big.py", "content\n");
    let changes = fixture.project.version(&fixture.project.head().unwrap(), |_, _| true).unwrap().files;
    let files = Vec::from_iter(changes.iter().map(|change| (&*change.path, change.after.as_deref())));
    assert_eq!(files, [("a.py", Some(&b"x = 1\r\n"[..]))]);
}

#[test]
fn git_applies_our_diffs() {
    let crlf = CODE.replace('\n', "\r\n");
    for (name, content) in
        [("a.py", CODE.as_bytes()), ("my é.py", crlf.as_bytes()), ("c.py", b"# \xe9\ndef f(a):\n    return a + 1")]
    {
        let fixture = Fixture::new(&[(name, content)]);
        let changes = fixture.changes(&fixture.edit(name, "a + 1", "a - 1")).unwrap();
        fs::write(fixture.folder.path().join("patch"), diff::write(&changes).unwrap()).unwrap();
        assert!(
            Command::new("git")
                .args(["apply", "../patch"])
                .current_dir(&fixture.project.root)
                .output()
                .unwrap()
                .status
                .success(),
            "{name}"
        );
        assert_eq!(fs::read(fixture.project.root.join(name)).ok(), changes[0].after);
        assert_eq!(changes[0].after.iter().flatten().zip(content).filter(|(new, old)| new != old).count(), 1);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, ..crate::seeded() })]
    #[test]
    fn undo_and_redo_give_back_every_byte(before: Option<Vec<u8>>, after: Option<Vec<u8>>) {
        let fixture = Fixture::new(&before.as_deref().map(|before| ("a", before)).into_iter().collect::<Vec<_>>());
        fixture.apply(&[FileChange { path: "a".into(), before: before.clone(), after: after.clone(), ..FileChange::default() }], "s").unwrap();
        assert_eq!(fixture.project.read("a"), after);
        for (turn, expected) in [(Turn::Undo, before), (Turn::Redo, after)] {
            fixture.turn(turn).unwrap();
            assert_eq!(fixture.project.read("a"), expected);
        }
    }

    #[test]
    fn a_diff_that_is_written_and_read_makes_the_same_change(before in "([a-c]\n){1,40}", after in "([a-c]\n){1,40}") {
        prop_assume!(before != after);
        let fixture = Fixture::new(&[("a", before.as_bytes())]);
        let change = [FileChange { after: Some(after.into()), ..fixture.project.unchanged("a").unwrap() }];
        let patch = diff::read(&fixture.project, str::from_utf8(&diff::write(&change).unwrap()).unwrap()).unwrap().patch;
        assert_eq!(fixture.project.changes(&patch).unwrap(), change);
        fixture.apply(&change, "s").unwrap();
        assert_eq!(fixture.project.changes(&patch.reversed()).unwrap(), FileChange::reversed(&change));
    }

    #[test]
    fn any_diff_is_read_or_refused(text in "diff --git a/a b/[ab]\n((new|deleted) file mode 1[0-7]{5}\n|similarity index 9%\nrename from a\nrename to b\n)?--- (a/a|/dev/null)\n\\+{3} (b/a|/dev/null)\n(@@ -[0-9]{1,10},[0-2] \\+1,[0-2] @@\n([-+ \\\\]a?\n){0,3}){0,2}") {
        let fixture = Fixture::new(&[("a", b"a\n")]);
        let changes = diff::read(&fixture.project, &text).and_then(|diff| fixture.project.changes(&diff.patch)).unwrap_or_default();
        assert!(changes.iter().all(|change| ["a", "b"].contains(&&*change.path)));
    }
}
