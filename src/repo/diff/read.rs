//! Reads a diff.

use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use diffy::binary::BinaryPatch;
use diffy::patch_set::{FileMode, FileOperation, FilePatch, ParseOptions, PatchSet};
use diffy::{Hunk, Line};
use regex::bytes::Regex;

use super::hunks::tidy;
use crate::code::{Change, Edit, Patch, Region, Source, WholeFile, decode};
use crate::error::{self, OrRefuse, refuse};
use crate::repo::project::Project;
use crate::world::Special;

/// Of a diff that is read.
pub const LARGEST: usize = 16 << 20;
const MOST_CHANGES: usize = 20_000;
/// Of a binary file in it, once it is unpacked.
const LARGEST_BINARY: u64 = 256 << 20;

#[derive(Default)]
pub struct Diff {
    /// What it does to the text of files.
    pub patch: Patch,
    /// The rest, as it is before and after.
    pub special: [Vec<(String, Special)>; 2],
    /// The submodules, and the binary files whose content it lacks.
    pub left_out: Vec<String>,
}

/// A diff from the user. `name` says where it came from.
pub fn read_given(project: &Project, bytes: Vec<u8>, name: &str) -> Result<Diff> {
    error::contain(|| read_bytes(project, bytes))
        .or_refuse(format!("cannot use {name}"), "make it with `git diff`, with paths from the project's root")
}

/// The same for a diff that may be written to the user's files.
pub fn read_text(project: &Project, bytes: Vec<u8>, name: &str) -> Result<Patch> {
    let Diff { patch, special, left_out } = read_given(project, bytes, name)?;
    match special.iter().flatten().map(|(path, _)| path).chain(&left_out).next() {
        None => Ok(patch),
        Some(path) => Err(refuse(
            format!("cannot use {name}: {path} is a binary file, a link or a submodule, or it changes its mode"),
            "here a patch may edit, add, remove and rename text files; `aprt check` takes any `git diff`",
        )),
    }
}

/// Each file of a diff has an encoding of its own.
fn read_bytes(project: &Project, bytes: Vec<u8>) -> Result<Diff> {
    let is_utf16 = matches!(bytes[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]);
    if is_utf16 || str::from_utf8(&bytes).is_ok() {
        return read(project, &decode(bytes));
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
            for path in read(project, &decoded)?.patch.changes.iter().filter(has_text).map(Change::path) {
                let is_alike = project.read(path).is_some_and(|old| str::from_utf8(&old).is_err());
                ensure!(is_alike, "it adds text that is not UTF-8 to {path}, which has no such text");
            }
        }
        text += &decoded;
    }
    read(project, &text)
}

/// Each hunk becomes an edit, whose context helps to find it again. libgit2's parser is not used,
/// since it fails on a new empty file.
pub fn read(project: &Project, text: &str) -> Result<Diff> {
    ensure!(text.len() <= LARGEST, "it is larger than {} MB", LARGEST >> 20);
    let text = tidy(text)?;
    let is_of_git = text.lines().any(|line| line.starts_with("diff --git "));
    let format = if is_of_git { ParseOptions::gitdiff() } else { ParseOptions::unidiff() };
    let mut diff = Diff::default();
    for file in PatchSet::parse(&text, format) {
        let file = file.map_err(anyhow::Error::msg)?;
        diff.add(project, &file, &operation(&file, is_of_git))?;
    }
    let count = diff.patch.changes.len();
    ensure!(count <= MOST_CHANGES, "it has {count} hunks, and aprt takes up to {MOST_CHANGES}");
    Ok(diff)
}

fn operation<'a>(file: &'a FilePatch<str>, is_of_git: bool) -> FileOperation<'a, str> {
    // Git leaves out `a/` and `b/` only for a rename, or for both names alike. Other tools often do.
    let has_prefix = match file.operation() {
        FileOperation::Rename { .. } | FileOperation::Copy { .. } => false,
        FileOperation::Modify { original, modified } => original.split('/').next() != modified.split('/').next(),
        FileOperation::Create(path) | FileOperation::Delete(path) => {
            is_of_git || path.starts_with("a/") || path.starts_with("b/")
        }
    };
    file.operation().strip_prefix(usize::from(has_prefix))
}

impl Diff {
    fn add(&mut self, project: &Project, file: &FilePatch<str>, operation: &FileOperation<str>) -> Result<()> {
        let (old, new): (Option<&str>, Option<&str>) = match operation {
            FileOperation::Create(path) | FileOperation::Copy { to: path, .. } => (None, Some(path)),
            FileOperation::Delete(path) => (Some(path), None),
            FileOperation::Modify { modified: path, .. } => (Some(path), Some(path)),
            FileOperation::Rename { from, to } => (Some(from), Some(to)),
        };
        let path = new.or(old).unwrap_or_default();
        let places = [old, new].into_iter().flatten().map(|path| project.inside(path)).collect::<Result<Vec<_>>>()?;
        let modes = [file.old_mode(), file.new_mode()];
        let has = |mode| modes.contains(&Some(&mode));
        let hunks = file.patch().as_text().map_or(&[][..], |text| text.hunks());
        let whole = |side: usize| String::from_iter(hunks.iter().flat_map(|hunk| sides(hunk).into_iter().nth(side)));
        let link = places.iter().find_map(|place| place.read_link().ok());

        if has(FileMode::Gitlink) || matches!(file.patch().as_binary(), Some(BinaryPatch::Marker)) && new.is_some() {
            self.left_out.push(path.into());
        } else if let Some(binary) = file.patch().as_binary() {
            let now = [old, new].into_iter().flatten().find_map(|path| project.read(path)).unwrap_or_default();
            self.put(
                [old, new],
                contents(binary, now).with_context(|| format!("cannot unpack {path}"))?.map(Special::Binary),
            );
        } else if has(FileMode::Symlink) {
            self.put([old, new], [0, 1].map(|side| Special::Link(whole(side))));
        } else if let Some(target) = link.filter(|_| hunks.is_empty()) {
            self.put([old, new], [0, 1].map(|_| Special::Link(target.to_string_lossy().into())));
        } else {
            let file = |text| WholeFile { path: path.into(), text, executable: has(FileMode::Executable) };
            self.patch.changes.extend(match operation {
                FileOperation::Delete(_) => Some(Change::Remove(file(whole(0)))),
                FileOperation::Create(_) => Some(Change::Add(file(whole(1)))),
                FileOperation::Copy { from, .. } => {
                    Some(Change::Add(file(project.text(from).with_context(|| format!("{from} is gone"))?)))
                }
                FileOperation::Rename { from, .. } => Some(Change::Rename { from: from.to_string(), to: path.into() }),
                FileOperation::Modify { .. } => None,
            });
            if !operation.is_create() && !operation.is_delete() {
                self.patch.changes.extend(hunks.iter().map(|hunk| Change::Edit(edit(path, hunk))));
            }
        }
        if has(FileMode::Executable) && (has(FileMode::Regular) || file.patch().is_binary()) {
            for ((side, path), mode) in self.special.iter_mut().zip([old, new]).zip(modes) {
                side.extend(path.map(|path| (path.into(), Special::Executable(mode == Some(&FileMode::Executable)))));
            }
        }
        Ok(())
    }

    /// Each is given as it is before and after. Where the file has no path, it is absent.
    fn put(&mut self, [old, new]: [Option<&str>; 2], contents: [Special; 2]) {
        for ((side, content), (own, other)) in self.special.iter_mut().zip(contents).zip([(old, new), (new, old)]) {
            side.extend(other.filter(|_| other != own).map(|path| (path.into(), Special::Absent)));
            side.extend(own.map(|path| (path.into(), content)));
        }
    }
}

/// A binary file before and after, from either.
fn contents(binary: &BinaryPatch, now: Vec<u8>) -> Result<[Vec<u8>; 2]> {
    let BinaryPatch::Full { forward, reverse } = binary else { return Ok([now, Vec::new()]) };
    ensure!(
        forward.data.size.max(reverse.data.size) <= LARGEST_BINARY,
        "it is larger than {} MB",
        LARGEST_BINARY >> 20
    );
    let after = binary.apply(&now).unwrap_or(now);
    Ok([binary.apply_reverse(&after).map_err(anyhow::Error::msg)?, after])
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
