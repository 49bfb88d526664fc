//! Whether candidates may meet the tests that reach outside the copy. That is kept with the user, never in the project.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;

use crate::paths;

/// An answer that is given in a session. Its clones share it.
#[derive(Clone, Default)]
pub struct Consent(Arc<AtomicBool>);

/// The answer was yes if this file exists.
pub fn file(root: &Path) -> PathBuf {
    paths::data(root).join("allow-outside")
}

impl Consent {
    pub fn stored(root: &Path) -> Self {
        Consent(Arc::new(file(root).exists().into()))
    }

    pub fn is_given(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }

    /// It holds for this session even if it cannot be stored.
    pub fn give(&self, root: &Path) -> Result<()> {
        self.0.store(true, Ordering::SeqCst);
        std::fs::create_dir_all(paths::data(root))?;
        Ok(std::fs::write(
            file(root),
            "aprt may test its patches outside the sandbox. Delete this file to be asked again.\n",
        )?)
    }
}
