//! Git's diff format, written and read.

use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use diffy::patch_set::{FileMode, FileOperation, FilePatch, ParseOptions, PatchSet};
use diffy::{Hunk, Line};
use git2::DiffOptions;
use regex::bytes::Regex;

use super::project::Project;
use crate::code::{Change, Edit, Patch, Region, Source, WholeFile, decode};
use crate::error::{self, OrRefuse};
use crate::world::FileChange;

/// Of a diff that is read.
pub const LARGEST: usize = 16 << 20;
const MOST_CHANGES: usize = 20_000;

/// A diff that `git apply` takes at the root.
pub fn write(changes: &[FileChange]) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    for (old, new) in FileChange::listed(changes) {
        let [before, after] = [&old.before, &new.after].map(|content| content.as_deref().unwrap_or_default());
        let mut patch =
            git2::Patch::from_buffers(before, None, after, None, Some(DiffOptions::new().force_text(true)))?;
        let (_, _, removed) = patch.line_stats()?;
        out.extend(header(old, new, removed).bytes());
        if before != after {
            let name =
                |side, path, content: &Option<_>| content.as_ref().map_or("/dev/null".into(), |_| quoted(side, path));
            let names = [name("a/", &old.path, &old.before), name("b/", &new.path, &new.after)];
            out.extend(format!("--- {}\n+++ {}\n", names[0], names[1]).bytes());
            let text = patch.to_buf()?;
            out.extend(
                text.split_inclusive(|&byte| byte == b'\n').skip_while(|line| !line.starts_with(b"@@")).flatten(),
            );
        }
    }
    Ok(out)
}

/// It has no `index` line, which would claim a mode that the file may not have.
fn header(old: &FileChange, new: &FileChange, removed_lines: usize) -> String {
    let mode = if new.is_executable() { "100755" } else { "100644" };
    let kind = match (&old.before, &new.after) {
        (None, _) => format!("new file mode {mode}\n"),
        (_, None) => format!("deleted file mode {mode}\n"),
        (Some(before), _) if old.path != new.path => {
            let lines = before.split_inclusive(|&byte| byte == b'\n').count().max(1);
            let from = quoted("", &old.path);
            let to = quoted("", &new.path);
            let kept = 100 - 100 * removed_lines / lines;
            format!("similarity index {kept}%\nrename from {from}\nrename to {to}\n")
        }
        _ => String::new(),
    };
    format!("diff --git {} {}\n{kind}", quoted("a/", &old.path), quoted("b/", &new.path))
}

/// As a C string, if it has any byte that git would quote.
fn quoted(side: &str, path: &str) -> String {
    let escape = |byte: u8| match byte {
        b'"' | b'\\' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).into(),
        _ => format!("\\{byte:03o}"),
    };
    match path.bytes().map(escape).collect::<String>() {
        same if same == path => format!("{side}{path}"),
        escaped => format!("\"{side}{escaped}\""),
    }
}

/// A diff from the user. `name` says where it came from.
pub fn read_given(project: &Project, bytes: Vec<u8>, name: &str) -> Result<Patch> {
    let hint = "make it with `git diff --no-color`; it may edit, add, remove and rename text files";
    error::contain(|| read_bytes(project, bytes)).or_refuse(format!("cannot use {name}"), hint)
}

/// Each file of a diff has an encoding of its own.
fn read_bytes(project: &Project, bytes: Vec<u8>) -> Result<Patch> {
    let is_utf16 = matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
    if is_utf16 || str::from_utf8(&bytes).is_ok() {
        return read(&decode(bytes));
    }
    static START: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?m-u)^(?:diff .*\n(?:[a-z].*\n)*)?--- .*\n\+\+\+ .*\n@@").expect("a valid pattern")
    });
    let bounds =
        Vec::from_iter([0].into_iter().chain(START.find_iter(&bytes).map(|found| found.start())).chain([bytes.len()]));
    let mut text = String::new();
    for part in bounds.windows(2).map(|pair| &bytes[pair[0]..pair[1]]) {
        let decoded = decode(part.into());
        // What is no UTF-8 is written back as it came only into a file that is none either.
        let is_added = |line: &[u8]| line.starts_with(b"+") && str::from_utf8(line).is_err();
        if str::from_utf8(part).is_err() && START.is_match(part) && part.split(|&byte| byte == b'\n').any(is_added) {
            let has_text = |change: &&Change| matches!(change, Change::Edit(_) | Change::Add(_));
            for path in read(&decoded)?.changes.iter().filter(has_text).map(Change::path) {
                let is_alike = project.read(path).is_some_and(|old| str::from_utf8(&old).is_err());
                ensure!(is_alike, "it adds text that is not UTF-8 to {path}, which has no such text");
            }
        }
        text += &decoded;
    }
    read(&text)
}

/// Git and diffy take a hunk to end where its header says, and skip the lines that go on after that.
fn check_counts(text: &str) -> Result<()> {
    let lines = Vec::from_iter(text.lines());
    let mut left: Option<[usize; 2]> = None;
    for (index, line) in lines.iter().enumerate() {
        let is_header =
            || line.starts_with("--- ") && lines.get(index + 1).is_some_and(|next| next.starts_with("+++ "));
        left = match (left, line.bytes().next().unwrap_or(b' ')) {
            _ if line.starts_with("@@ ") => counts(line),
            // A mail ends with `-- `.
            (Some([0, 0]), b'+' | b'-') if is_header() || ["-- ", "--", "---"].contains(line) => None,
            (Some([0, 0]), b'+' | b'-') => {
                bail!("line {} lies past the end of its hunk, whose header counts too few lines", index + 1)
            }
            (Some([old, new]), mark @ (b' ' | b'+' | b'-')) => {
                Some([old.saturating_sub((mark != b'+').into()), new.saturating_sub((mark != b'-').into())])
            }
            (left, b'\\') => left,
            _ => None,
        };
    }
    Ok(())
}

/// The old lines and the new, from a hunk's header.
fn counts(header: &str) -> Option<[usize; 2]> {
    let mut ranges =
        header.split(' ').skip(1).map(|range| range.split_once(',').map_or(Ok(1), |(_, count)| count.parse()));
    Some([ranges.next()?.ok()?, ranges.next()?.ok()?])
}

/// Each hunk becomes an edit, whose context helps to find it again. libgit2's parser is not used,
/// since it fails on a new empty file.
pub fn read(text: &str) -> Result<Patch> {
    ensure!(text.len() <= LARGEST, "it is larger than {} MB", LARGEST >> 20);
    check_counts(text)?;
    let is_of_git = text.lines().any(|line| line.starts_with("diff --git "));
    let format = if is_of_git { ParseOptions::gitdiff() } else { ParseOptions::unidiff() };
    let files = PatchSet::parse(text, format).map(|file| changes(&file.map_err(anyhow::Error::msg)?, is_of_git));
    let changes = files.collect::<Result<Vec<_>>>()?.concat();
    ensure!(changes.len() <= MOST_CHANGES, "it has {} hunks, and aprt takes up to {MOST_CHANGES}", changes.len());
    Ok(Patch { changes })
}

fn changes(file: &FilePatch<str>, is_of_git: bool) -> Result<Vec<Change>> {
    // Git leaves out `a/` and `b/` only for a rename, or for both names alike. Other tools often do.
    let has_prefix = match file.operation() {
        FileOperation::Rename { .. } => false,
        FileOperation::Modify { original, modified } => original.split('/').next() != modified.split('/').next(),
        FileOperation::Create(path) | FileOperation::Delete(path) => {
            is_of_git || path.starts_with("a/") || path.starts_with("b/")
        }
        FileOperation::Copy { .. } => true,
    };
    let operation = file.operation().strip_prefix(usize::from(has_prefix));
    let (FileOperation::Create(path)
    | FileOperation::Delete(path)
    | FileOperation::Modify { modified: path, .. }
    | FileOperation::Rename { to: path, .. }
    | FileOperation::Copy { to: path, .. }) = &operation;
    let hunks = file.patch().as_text().with_context(|| format!("{path} is a binary file"))?.hunks();
    let modes = [file.old_mode(), file.new_mode()];
    let has = |mode| modes.contains(&Some(&mode));
    ensure!(!has(FileMode::Symlink) && !has(FileMode::Gitlink), "{path} is a link or a submodule");
    ensure!(!has(FileMode::Regular) || !has(FileMode::Executable), "it changes the mode of {path}");

    let whole = |side: usize| {
        let text = hunks.iter().flat_map(|hunk| sides(hunk).into_iter().nth(side)).collect();
        WholeFile { path: path.to_string(), text, executable: has(FileMode::Executable) }
    };
    let edits = hunks.iter().map(|hunk| Change::Edit(edit(path, hunk)));
    Ok(match &operation {
        FileOperation::Delete(_) => vec![Change::Remove(whole(0))],
        FileOperation::Create(_) => vec![Change::Add(whole(1))],
        FileOperation::Modify { .. } => edits.collect(),
        FileOperation::Rename { from, to } => {
            [Change::Rename { from: from.to_string(), to: to.to_string() }].into_iter().chain(edits).collect()
        }
        FileOperation::Copy { .. } => bail!("{path} is a copy of another file"),
    })
}

/// The old text and the new.
fn sides(hunk: &Hunk<str>) -> [String; 2] {
    let mut old = String::new();
    let mut new = String::new();
    for line in hunk.lines() {
        match *line {
            Line::Context(text) => (old, new) = (old + text, new + text),
            Line::Delete(text) => old += text,
            Line::Insert(text) => new += text,
        }
    }
    [old, new]
}

fn edit(path: &str, hunk: &Hunk<str>) -> Edit {
    // An edit is of whole lines, and a file keeps the ending that it has.
    let [old, new] = sides(hunk).map(|text| Source::decode(text.into()).text);
    // A hunk with no old lines names the line before it.
    let line = u32::try_from(hunk.old_range().start()).unwrap_or(u32::MAX).saturating_add(old.is_empty().into());
    Edit { region: Region { file: path.into(), line, text: old, test: false, function: None }, text: new }
}
