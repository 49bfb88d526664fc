//! Reads what a tool says of the copy as said of the project.

use std::path::Path;

use super::Scratch;
use crate::code::cut_middle;
use crate::session::Failure;
use crate::testing::formats::frames;

impl Scratch {
    /// The project's name for a file that a tool mentioned, relative to wherever that tool ran.
    pub fn resolve(&self, mention: &str) -> Option<String> {
        let bases = self.folder.ancestors().take_while(|base| base.starts_with(&self.root));
        let found = bases.filter_map(|base| dunce::canonicalize(base.join(mention)).ok()).find(|path| path.is_file());
        let path = match found {
            Some(path) => path.strip_prefix(&self.root).ok()?.to_str()?.to_owned(),
            None => {
                let suffix = Path::new(mention.trim_start_matches("./"));
                let mut matches = self.files().filter(|path| Path::new(path).ends_with(suffix));
                matches.next().filter(|_| matches.next().is_none())?.clone()
            }
        };
        Some(if cfg!(windows) { path.replace('\\', "/") } else { path })
    }

    /// A failure with the places that `output` mentions.
    pub fn failure(&self, id: &str, message: &str, output: &str) -> Failure {
        self.failure_in("", id, message, output)
    }

    /// The same for a tool that names files relative to a folder of the project.
    pub fn failure_in(&self, folder: &str, id: &str, message: &str, output: &str) -> Failure {
        let nearby =
            |path: &str| self.resolve(self.root.join(folder).join(path).to_str().filter(|_| !folder.is_empty())?);
        // The copy's path may have a space in it, which would end a place.
        let marked = output.replace(&format!("{}{}", self.root.display(), std::path::MAIN_SEPARATOR), "@root/");
        let resolve = |path: &str| match path.strip_prefix("@root/") {
            Some(inside) => self.resolve(self.root.join(inside).to_str()?),
            None => nearby(path).or_else(|| self.resolve(path)),
        };
        Failure {
            id: id.into(),
            message: cut_middle(&self.tidy(message.trim()), 2_000),
            report: cut_middle(&self.tidy(output), 16_000),
            frames: frames::in_output(&marked, resolve),
            ..Failure::default()
        }
    }

    /// A tool's output, with paths into the copy made relative, and without the hub's key, which
    /// a test may need and so may print.
    pub fn tidy(&self, output: &str) -> String {
        let output = output.replace(&format!("{}{}", self.root.display(), std::path::MAIN_SEPARATOR), "");
        match std::env::var("HF_TOKEN") {
            Ok(key) if key.len() >= 8 => output.replace(&key, crate::secrets::HIDDEN),
            _ => output,
        }
    }
}
