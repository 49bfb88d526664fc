//! An entry of the journal as it is stored: JSON with a `version`, and each file's content `before` and `after`,
//! one character to a byte, or null for no file. Entries that were undone are in the folder `undone`.

use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::error::OrRefuse;
use crate::world::FileChange;

/// Version 1 has only `files` and `undoes`, and its files exist both before and after.
const VERSION: u32 = 2;

#[derive(Default, Serialize, Deserialize)]
pub struct Entry {
    version: u32,
    files: Vec<Saved>,
    /// The applied entry that this one takes back.
    pub undoes: Option<u64>,
    /// The undone entry that this one takes back.
    pub redoes: Option<u64>,
    /// The session that wrote it, if one did.
    pub session: Option<String>,
    /// The patch's number in that session, if it has one there.
    pub candidate: Option<usize>,
    /// What the patch changes, as in "add in calc.py".
    pub title: Option<String>,
}

/// Contents have one character for each byte, which holds any encoding and stays readable.
#[derive(Serialize, Deserialize)]
struct Saved {
    path: String,
    before: Option<String>,
    after: Option<String>,
    mode: Option<u32>,
}

impl Entry {
    pub fn new(changes: &[FileChange]) -> Self {
        let text = |bytes: &Option<Vec<u8>>| Some(bytes.as_ref()?.iter().map(|&byte| char::from(byte)).collect());
        let save = |change: &FileChange| Saved {
            path: change.path.clone(),
            before: text(&change.before),
            after: text(&change.after),
            mode: change.mode,
        };
        Entry { version: VERSION, files: changes.iter().map(save).collect(), ..Entry::default() }
    }

    pub fn read(path: &Path) -> Result<Self> {
        let read = || {
            let json: serde_json::Value = serde_json::from_slice(&fs::read(path)?)?;
            ensure!(json["version"].as_u64() <= Some(VERSION.into()), "a newer aprt wrote it");
            Ok(Entry::deserialize(json)?)
        };
        read().or_refuse(
            format!("cannot read the undo journal {}", path.display()),
            "upgrade aprt, or move that file away; it holds the old text",
        )
    }

    /// The file appears whole or not at all.
    pub fn write(&self, path: &Path) -> Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(path.parent().context("a file has a folder")?)?;
        file.write_all(&serde_json::to_vec(self)?)?;
        file.as_file().sync_all()?;
        file.persist(path)?;
        Ok(())
    }

    pub fn changes(&self) -> Vec<FileChange> {
        let bytes = |text: &Option<String>| Some(text.as_ref()?.chars().map(|c| c as u8).collect());
        let change = |file: &Saved| FileChange {
            path: file.path.clone(),
            before: bytes(&file.before),
            after: bytes(&file.after),
            mode: file.mode,
            renamed_from: None,
        };
        self.files.iter().map(change).collect()
    }

    pub fn paths(&self) -> Vec<String> {
        self.files.iter().map(|file| file.path.clone()).collect()
    }

    /// As in "the patch to add in calc.py".
    pub fn name(&self) -> String {
        format!("the patch to {}", self.title.clone().unwrap_or_else(|| self.paths().join(", ")))
    }
}
