//! Applies edits to the content of files as they are now, with libgit2's three-way merge.
//!
//! This works on buffers rather than through `git apply` or a checkout, whose filters may rewrite
//! line endings and which need a repository.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use git2::{DiffOptions, MergeFileInput, Patch};

use super::Project;
use crate::code::{Edit, File, Source};
use crate::paths;
use crate::world::FileChange;

impl Project {
    /// Fails if the user has since changed the lines that an edit changes. Writes nothing.
    pub fn changes(&self, edits: &[Edit]) -> Result<Vec<FileChange>> {
        let mut by_file: BTreeMap<&str, Vec<&Edit>> = BTreeMap::new();
        edits.iter().for_each(|edit| by_file.entry(&edit.function.file).or_default().push(edit));
        let change = |(path, edits): (&str, Vec<&Edit>)| {
            let before = std::fs::read(self.real(path).with_context(|| format!("{path} is gone, or is a link"))?)?;
            let source = Source::decode(before.clone());
            let text = edits.into_iter().try_fold(source.text.clone(), splice)?;
            Ok(FileChange { path: path.into(), before, after: source.encode(&text)? })
        };
        by_file.into_iter().map(change).collect()
    }
}

fn splice(text: String, Edit { function, text: new }: &Edit) -> Result<String> {
    let changed = || format!("{} in {} has changed where the patch changes it", function.name, function.file);
    let mut file = File::new(&function.file, text).with_context(changed)?;
    let range = file.find(function).with_context(changed)?;
    let merged =
        merge(function.text.as_bytes(), file.text[range.clone()].as_bytes(), new.as_bytes()).with_context(changed)?;
    file.text.replace_range(range, std::str::from_utf8(&merged)?);
    Ok(file.text)
}

/// `current` with the change from `base` to `wanted`, unless the two touch the same lines.
pub fn merge(base: &[u8], current: &[u8], wanted: &[u8]) -> Option<Vec<u8>> {
    if current == base {
        return Some(wanted.into());
    }
    // This starts libgit2, which `merge_file` does not do itself.
    git2::Buf::new();
    let [base, current, wanted] = [base, current, wanted].map(|content| {
        let mut input = MergeFileInput::new();
        input.content(content);
        input
    });
    let merged = git2::merge_file(&base, &current, &wanted, None).ok()?;
    merged.is_automergeable().then(|| merged.content().into())
}

/// A unified diff that `git apply` takes at the root.
pub fn diff(changes: &[FileChange]) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    for change in changes {
        let path = Some(Path::new(&change.path));
        let text =
            Patch::from_buffers(&change.before, path, &change.after, path, Some(DiffOptions::new().force_text(true)))?
                .to_buf()?;
        // The `index` line would claim a mode that the file may not have.
        out.extend(text.split_inclusive(|&byte| byte == b'\n').filter(|line| !line.starts_with(b"index ")).flatten());
    }
    Ok(out)
}

/// Tells whether the files are still those that a verdict was given on.
pub fn basis(changes: &[FileChange]) -> String {
    paths::digest(changes.iter().map(|change| paths::digest(&change.before)).collect::<String>())
}
