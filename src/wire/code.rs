//! Code and patches on the wire.

use serde::{Deserialize, Serialize};

use super::mirror::{Wire, mirror};
use crate::code;

/// The `name` of lines that lie in no function.
const MODULE: &str = "<module>";

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RegionKind {
    Function,
    Lines,
}

impl RegionKind {
    pub fn of(region: &code::Region) -> Self {
        if region.function.is_some() { RegionKind::Function } else { RegionKind::Lines }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Region {
    file: String,
    name: String,
    line: u32,
    text: String,
    test: bool,
    /// Release 0.1.0 has only the name to tell.
    kind: Option<RegionKind>,
}

impl Wire<code::Region> for Region {
    fn write(region: code::Region) -> Self {
        let kind = Some(RegionKind::of(&region));
        let code::Region { file, line, text, test, function } = region;
        Region { file, name: function.unwrap_or(MODULE.into()), line, text, test, kind }
    }

    fn read(self) -> code::Region {
        let Region { file, name, line, text, test, kind } = self;
        let is_function = kind.map_or(name != MODULE, |kind| kind == RegionKind::Function);
        code::Region { file, line, text, test, function: is_function.then_some(name) }
    }
}

mirror! {
    struct Docs for code::Docs {
        own: String,
        class: String,
    }
}

mirror! {
    struct WholeFile for code::WholeFile {
        path: String,
        text: String,
        executable: bool,
    }
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "change", rename_all = "snake_case")]
pub enum Change {
    Edit { region: Region, text: String },
    Add(WholeFile),
    Remove(WholeFile),
    Rename { from: String, to: String },
}

impl Wire<code::Change> for Change {
    fn write(change: code::Change) -> Self {
        match change {
            code::Change::Edit(code::Edit { region, text }) => Change::Edit { region: Wire::write(region), text },
            code::Change::Add(file) => Change::Add(Wire::write(file)),
            code::Change::Remove(file) => Change::Remove(Wire::write(file)),
            code::Change::Rename { from, to } => Change::Rename { from, to },
        }
    }

    fn read(self) -> code::Change {
        match self {
            Change::Edit { region, text } => code::Change::Edit(code::Edit { region: region.read(), text }),
            Change::Add(file) => code::Change::Add(file.read()),
            Change::Remove(file) => code::Change::Remove(file.read()),
            Change::Rename { from, to } => code::Change::Rename { from, to },
        }
    }
}

mirror! {
    struct Patch for code::Patch {
        changes: Vec<Change>,
    }
}
