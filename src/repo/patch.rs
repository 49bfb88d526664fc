//! Merges a patch into files as they are now. Writes nothing.
//!
//! This works on buffers rather than through `git apply` or a checkout, whose filters may rewrite
//! line endings and which need a repository.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};

use super::merge::{splice, splice_all};
use super::project::Project;
use crate::code::{Change, Edit, Patch, Source, WholeFile, line_after};
use crate::error::OrRefuse;
use crate::paths;
use crate::world::FileChange;

const EXECUTABLE: u32 = 0o755;

impl Project {
    /// Fails if the user has since changed what the patch changes. Files that stay as they are,
    /// because they have the change already, are left out.
    pub fn changes(&self, patch: &Patch) -> Result<Vec<FileChange>> {
        self.changes_on(Vec::new(), patch)
    }

    /// The same on top of other changes, which are part of the result.
    pub fn changes_on(&self, base: Vec<FileChange>, patch: &Patch) -> Result<Vec<FileChange>> {
        let files = base.into_iter().map(|change| (change.path.clone(), change)).collect();
        let mut overlay = Overlay { project: self, files, edits: BTreeMap::new() };
        let are_of_one_file =
            |a: &Change, b: &Change| matches!((a, b), (Change::Edit(_), Change::Edit(_))) && a.path() == b.path();
        for run in patch.changes.chunk_by(are_of_one_file) {
            match &run[0] {
                Change::Edit(first) => {
                    overlay.edit(&first.region.file, run.iter().filter_map(Change::edit).collect())?
                }
                Change::Add(file) => overlay.add(file)?,
                Change::Remove(file) => overlay.remove(file)?,
                Change::Rename { from, to } => overlay.rename(from, to)?,
            }
        }
        Ok(overlay.files.into_values().filter(|change| change.before != change.after).collect())
    }

    /// The changes of a patch from the user. `name` says where it came from.
    pub fn fit(&self, patch: &Patch, name: &str) -> Result<Vec<FileChange>> {
        let changes = self.changes(patch).and_then(|changes| {
            ensure!(!changes.is_empty(), "it changes nothing");
            Ok(changes)
        });
        let hint = "make it against your files as they are, with paths from the project's root";
        changes.or_refuse(format!("{name} does not apply"), hint)
    }

    /// The project as it would read with a patch that fits it.
    pub fn supposing(&self, patch: &Patch) -> Project {
        let changes = self.changes(patch).unwrap_or_default();
        let earlier = self.supposed.iter().filter(|own| changes.iter().all(|later| later.path != own.path));
        self.reading(&Vec::from_iter(earlier.chain(&changes).cloned()))
    }

    pub fn reading(&self, changes: &[FileChange]) -> Project {
        Project { supposed: changes.into(), ..self.clone() }
    }

    /// Whether a patch that was applied has been taken back, by any means.
    pub fn lacks(&self, patch: &Patch) -> bool {
        // Lines that were added at the end of the old ones could be added again.
        let mut files = BTreeSet::new();
        let is_appended = |Edit { region, text }: &Edit| {
            let is_first = files.insert(region.file.clone());
            let file = || self.read(&region.file).map(|bytes| Source::decode(bytes).text).unwrap_or_default();
            let from_its_line =
                || String::from_iter(file().split_inclusive('\n').skip(region.line.max(1) as usize - 1));
            match region.text.is_empty() {
                // With no context only the place can tell, and earlier edits would move that.
                true => is_first && from_its_line().starts_with(text),
                false => text.contains(&region.text) && file().contains(text),
            }
        };
        !patch.edits().any(is_appended) && self.changes(patch).is_ok_and(|changes| !changes.is_empty())
    }

    /// A digest of the files that a patch changes, as they are.
    pub fn basis(&self, patch: &Patch) -> String {
        let digests = patch.paths().into_iter().map(|path| paths::digest(self.read(path).unwrap_or_default()));
        paths::digest(digests.collect::<String>())
    }
}

/// The project's files with the changes so far.
struct Overlay<'a> {
    project: &'a Project,
    files: BTreeMap<String, FileChange>,
    /// Those made so far, by file.
    edits: BTreeMap<&'a str, Vec<&'a Edit>>,
}

impl<'a> Overlay<'a> {
    fn file(&mut self, path: &str) -> Result<&mut FileChange> {
        Ok(match self.files.entry(path.into()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(self.project.unchanged(path)?),
        })
    }

    fn edit(&mut self, path: &'a str, edits: Vec<&'a Edit>) -> Result<()> {
        let mut made = self.edits.remove(path).unwrap_or_default();
        let file = self.file(path)?;
        let source = Source::decode(file.after.take().with_context(|| format!("{path} is gone"))?);
        let text = match splice_all(&source.text, &edits).filter(|_| made.is_empty()) {
            Some(text) => {
                made = edits;
                text
            }
            None => edits.into_iter().try_fold(source.text.clone(), |text, edit| {
                let region = &edit.region;
                let line = line_after(made.iter().copied(), path, edit.region.line);
                made.push(edit);
                splice(&text, edit, line).with_context(|| match &region.function {
                    Some(name) => format!("{name} in {path} has changed where the patch changes it"),
                    None => format!("{path} does not have the lines that the patch changes at line {}", region.line),
                })
            })?,
        };
        file.after = Some(source.encode(&text)?);
        self.edits.insert(path, made);
        Ok(())
    }

    fn add(&mut self, WholeFile { path, text, executable }: &WholeFile) -> Result<()> {
        let file = self.file(path)?;
        ensure!(file.after.is_none(), "{path} exists already");
        (file.after, file.mode) = (Some(text.clone().into()), executable.then_some(EXECUTABLE).or(file.mode));
        Ok(())
    }

    fn remove(&mut self, WholeFile { path, text, .. }: &WholeFile) -> Result<()> {
        let content = self.file(path)?.after.take().with_context(|| format!("{path} is gone"))?;
        let [found, wanted] = [content, text.clone().into()].map(|bytes| Source::decode(bytes).text);
        ensure!(found == wanted, "{path} has changed, and the patch would remove it");
        Ok(())
    }

    fn rename(&mut self, from: &str, to: &str) -> Result<()> {
        let old = self.file(from)?;
        let content = old.after.take().with_context(|| format!("{from} is gone"))?;
        let mode = old.mode;
        let new = self.file(to)?;
        ensure!(new.after.is_none(), "{to} exists already");
        (new.after, new.mode, new.renamed_from) = (Some(content), mode, Some(from.into()));
        Ok(())
    }
}
