//! A change to any files of a project, as data. `repo` merges it into the files as they are.

use std::collections::{BTreeMap, BTreeSet};

use super::region::Region;
use super::text::edit_size;

/// New text for some lines. It keeps where they were and what they said, so it can find them again
/// after the user has typed elsewhere.
#[derive(Clone, Debug, PartialEq)]
pub struct Edit {
    /// As it was before any change of the patch.
    pub region: Region,
    pub text: String,
}

impl Edit {
    /// Whether it replaces just this function, which may have moved since.
    pub fn is_of(&self, code: &Region) -> bool {
        let own = &self.region;
        own.function.is_some() && own.function == code.function && own.file == code.file && own.text == code.text
    }

    /// How far it moves the lines below it.
    pub fn growth(&self) -> i64 {
        self.text.lines().count() as i64 - self.region.lines().len() as i64
    }
}

/// A file that a patch brings or takes away.
#[derive(Clone, Debug, PartialEq)]
pub struct WholeFile {
    pub path: String,
    pub text: String,
    pub executable: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Change {
    Edit(Edit),
    Add(WholeFile),
    /// Only while the file still has this text.
    Remove(WholeFile),
    Rename {
        from: String,
        to: String,
    },
}

impl Change {
    /// The file that it leaves behind, or that it removes.
    pub fn path(&self) -> &str {
        match self {
            Change::Edit(edit) => &edit.region.file,
            Change::Add(file) | Change::Remove(file) => &file.path,
            Change::Rename { to, .. } => to,
        }
    }

    pub fn edit(&self) -> Option<&Edit> {
        if let Change::Edit(edit) = self { Some(edit) } else { None }
    }

    fn reversed(&self) -> Change {
        match self.clone() {
            Change::Edit(Edit { region, text }) => {
                Change::Edit(Edit { text: region.text.clone(), region: Region { text, ..region } })
            }
            Change::Add(file) => Change::Remove(file),
            Change::Remove(file) => Change::Add(file),
            Change::Rename { from, to } => Change::Rename { from: to, to: from },
        }
    }
}

/// Changes that are made in order, all or none. After a rename, a file goes by its new name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Patch {
    pub changes: Vec<Change>,
}

impl Patch {
    pub fn edits(&self) -> impl Iterator<Item = &Edit> {
        self.changes.iter().filter_map(Change::edit)
    }

    /// Each file once, in order.
    pub fn paths(&self) -> Vec<&str> {
        let mut paths: Vec<&str> = self.changes.iter().map(Change::path).collect();
        paths.sort_unstable();
        paths.dedup();
        paths
    }

    /// Where a line of a file is once the patch is applied.
    pub fn line_after(&self, file: &str, line: u32) -> u32 {
        line_after(self.edits(), file, line)
    }

    /// Words removed plus words added.
    pub fn size(&self) -> usize {
        let size = |change: &Change| match change {
            Change::Edit(edit) => edit_size(&edit.region.text, &edit.text),
            Change::Add(file) | Change::Remove(file) => edit_size("", &file.text),
            Change::Rename { .. } => 1,
        };
        self.changes.iter().map(size).sum()
    }

    /// The edits that turn one text of a file into another, each with a few lines around it.
    pub fn between(path: &str, old: &str, new: &str) -> Patch {
        let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
        let hunks = similar::group_diff_ops(similar::capture_diff_slices(similar::Algorithm::Patience, &old, &new), 2);
        let edit = |hunk: &Vec<similar::DiffOp>| {
            let (first, last) = (hunk.first()?, hunk.last()?);
            let start = first.old_range().start;
            let text = new[first.new_range().start..last.new_range().end].concat();
            let before = old[start..last.old_range().end].concat();
            let region =
                Region { file: path.into(), line: start as u32 + 1, text: before, test: false, function: None };
            Some(Change::Edit(Edit { region, text }))
        };
        hunks.iter().filter_map(edit).collect()
    }

    /// This patch, and then one that was made for the files as this one leaves them.
    pub fn then(&self, later: &Patch) -> Patch {
        let moved = self.reversed().moving(later.changes.clone());
        self.changes.iter().cloned().chain(moved).collect()
    }

    /// With this, none of the files parses in any language. A run that does not notice has not read them.
    pub fn ruining<'a>(files: impl Iterator<Item = &'a str>) -> Patch {
        let top = |file: &str| Region { file: file.into(), line: 1, text: String::new(), test: false, function: None };
        let files = BTreeSet::from_iter(files).into_iter();
        files.map(|file| Change::Edit(Edit { region: top(file), text: ")(\n".into() })).collect()
    }

    /// The patch that takes this one back.
    pub fn reversed(&self) -> Patch {
        Patch { changes: self.moving(self.changes.iter().rev().map(Change::reversed).collect()) }
    }

    /// Puts each edit at `line_after` its line, without a pass over this patch for each.
    fn moving(&self, mut changes: Vec<Change>) -> Vec<Change> {
        let mut growths = BTreeMap::<(&str, u32), i64>::new();
        self.edits()
            .for_each(|edit| *growths.entry((&edit.region.file, edit.region.line)).or_default() += edit.growth());
        let mut last = "";
        let mut total = 0;
        for ((file, _), growth) in &mut growths {
            total = *growth + if last == *file { total } else { 0 };
            (last, *growth) = (file, total);
        }
        for change in &mut changes {
            if let Change::Edit(Edit { region, .. }) = change {
                let above = growths.range((&*region.file, 0)..(&*region.file, region.line)).next_back();
                region.line = u32::try_from(i64::from(region.line) + above.map_or(0, |(_, total)| *total)).unwrap_or(1);
            }
        }
        changes
    }
}

impl FromIterator<Change> for Patch {
    fn from_iter<I: IntoIterator<Item = Change>>(changes: I) -> Self {
        Patch { changes: changes.into_iter().collect() }
    }
}

/// Where a line of a file is once these edits are made.
pub fn line_after<'a>(edits: impl Iterator<Item = &'a Edit>, file: &str, line: u32) -> u32 {
    let above = edits.filter(|edit| edit.region.file == file && edit.region.line < line);
    u32::try_from(i64::from(line) + above.map(Edit::growth).sum::<i64>()).unwrap_or(1)
}
