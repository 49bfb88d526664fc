//! Where code that no person wrote runs. It can change nothing but its copy, temporary files of its
//! own and the caches of build tools, and it reaches no socket that it did not open itself.

mod folders;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod namespaces;
#[cfg(target_os = "macos")]
mod seatbelt;

pub use self::folders::Folders;
#[cfg(target_os = "linux")]
pub use self::linux::Sandbox;
#[cfg(target_os = "macos")]
pub use self::seatbelt::Sandbox;
#[cfg(not(any(target_os = "linux", target_os = "macos")))]
pub use self::unsupported::Sandbox;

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
        pub fn new(_: &crate::testing::scratch::sandbox::Folders) -> anyhow::Result<Self> {
            anyhow::bail!("that needs Linux or macOS")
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
