//! Where code in the sandbox may write.

use std::path::{Path, PathBuf};

use crate::testing::scratch::confine;

/// The folders that tests write to. All exist, and no path has a link in it.
#[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "other systems use less of it"))]
pub struct Folders {
    /// What is written here lasts: the copy's slot, and the build caches.
    pub lasting: Vec<PathBuf>,
    /// Other programs use these too, so the sandbox may write only to a private view of them.
    pub shared: Vec<PathBuf>,
    /// An empty folder in the slot.
    pub spare: PathBuf,
}

impl Folders {
    pub fn of(slot: &Path, origin: &Path) -> std::io::Result<Self> {
        let spare = slot.join("sandbox");
        std::fs::create_dir_all(&spare)?;
        let mut lasting = confine::build_caches(origin);
        lasting.push(slot.into());
        Ok(Folders { lasting, shared: confine::shared_folders(), spare })
    }
}
