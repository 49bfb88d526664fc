use std::fs;
use std::process::Command;

use proptest::prelude::*;

use super::*;
use crate::code::Edit;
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
        fs::write(self.project.root.join(path), content).unwrap();
    }

    fn read(&self, path: &str) -> String {
        String::from_utf8(fs::read(self.project.root.join(path)).unwrap()).unwrap()
    }

    fn journal(&self) -> Journal<'_> {
        Journal::open_in(&self.project, self.folder.path().join("undo")).unwrap()
    }

    fn edit(&self, path: &str, old: &str, new: &str) -> Vec<Edit> {
        let function = self.project.file(path).unwrap().functions()[0].clone();
        vec![Edit { text: function.text.replace(old, new), function }]
    }

    fn accept(&self, edits: &[Edit]) -> Result<()> {
        self.journal().apply(&self.project.changes(edits)?)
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
    (0..2).for_each(|_| assert_eq!(fixture.journal().undo().unwrap(), ["a.py"]));
    assert_eq!(fixture.read("a.py"), edited.replace("pass", "later"));
    assert!(fixture.journal().undo().unwrap_err().to_string().contains("nothing to undo"));
}

#[test]
fn an_edit_of_the_same_line_is_never_overwritten() {
    let fixture = Fixture::new(&[("a.py", CODE.as_bytes())]);
    let (edits, mine) = (fixture.edit("a.py", "a + 1", "a - 1"), CODE.replace("a + 1", "a * 7"));
    fixture.accept(&edits).unwrap();
    fixture.write("a.py", &mine);
    assert!(fixture.journal().undo().is_err() && fixture.accept(&edits).is_err());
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
fn a_write_cut_short_is_taken_back_and_a_finished_one_stands() {
    for (b, a_afterwards) in [("old", "old"), ("new", "new")] {
        let fixture = Fixture::new(&[("a", b"new"), ("b", b.as_bytes())]);
        drop(fixture.journal());
        let files = ["a", "b"].map(|path| serde_json::json!({"path": path, "before": "old", "after": "new"}));
        fs::write(
            fixture.folder.path().join("undo/pending.json"),
            serde_json::json!({"version": 1, "files": files}).to_string(),
        )
        .unwrap();
        let journal = fixture.journal();
        assert_eq!(fixture.read("a"), a_afterwards);
        assert_eq!(journal.undo().is_ok(), b == "new");
        assert_eq!([fixture.read("a"), fixture.read("b")], ["old", "old"]);
    }
}

#[test]
fn git_applies_our_diffs() {
    let crlf = CODE.replace('\n', "\r\n");
    for (name, content) in
        [("a.py", CODE.as_bytes()), ("my é.py", crlf.as_bytes()), ("c.py", b"# \xe9\ndef f(a):\n    return a + 1")]
    {
        let fixture = Fixture::new(&[(name, content)]);
        let changes = fixture.project.changes(&fixture.edit(name, "a + 1", "a - 1")).unwrap();
        fs::write(fixture.folder.path().join("patch"), diff(&changes).unwrap()).unwrap();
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
        assert_eq!(fs::read(fixture.project.root.join(name)).unwrap(), changes[0].after);
        assert_eq!(changes[0].after.iter().zip(content).filter(|(new, old)| new != old).count(), 1);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 32, ..crate::seeded() })]
    #[test]
    fn apply_then_undo_is_the_identity(before: Vec<u8>, after: Vec<u8>) {
        let fixture = Fixture::new(&[("a", &before)]);
        fixture.journal().apply(&[FileChange { path: "a".into(), before: before.clone(), after: after.clone() }]).unwrap();
        assert_eq!(fs::read(fixture.project.root.join("a")).unwrap(), after);
        fixture.journal().undo().unwrap();
        assert_eq!(fs::read(fixture.project.root.join("a")).unwrap(), before);
    }
}
