//! Where code that no person wrote runs. It can change nothing but its copy, temporary files of its
//! own and the caches of build tools, and it reaches no socket that it did not open itself.

#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod namespaces;
#[cfg(target_os = "macos")]
mod seatbelt;

use std::path::{Path, PathBuf};

#[cfg(target_os = "linux")]
pub use self::linux::Sandbox;
#[cfg(target_os = "macos")]
pub use self::seatbelt::Sandbox;
#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub use self::unsupported::Sandbox;
use super::confine;

/// The folders that tests write to. All exist, and no path has a link in it.
#[cfg_attr(not(target_os = "linux"), allow(dead_code))]
pub struct Folders {
    /// What is written here lasts: the copy's slot, and the build caches.
    lasting: Vec<PathBuf>,
    /// Other programs use these too, so the sandbox may write only to a private view of them.
    shared: Vec<PathBuf>,
    /// An empty folder in the slot.
    spare: PathBuf,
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

/// How code is isolated on this system, in words.
pub fn describe() -> anyhow::Result<&'static str> {
    let folder = tempfile::tempdir()?;
    let slot = dunce::canonicalize(folder.path())?;
    Ok(Sandbox::new(&Folders::of(&slot, &slot)?)?.describe())
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
mod unsupported {
    use std::path::Path;
    use std::process::Command;

    pub enum Sandbox {}

    impl Sandbox {
        pub fn new(_: &super::Folders) -> anyhow::Result<Self> {
            anyhow::bail!("that takes Linux or macOS")
        }

        pub fn describe(&self) -> &'static str {
            match *self {}
        }

        pub fn has_private(&self, _: &Path) -> bool {
            match *self {}
        }

        pub fn command(&self, _: &Path) -> Command {
            match *self {}
        }
    }
}
