//! The sandbox on macOS. Seatbelt cannot tell a test's own port from a database's, so it allows no ports.

use std::ffi::OsString;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

use super::folders::Folders;

const PROFILE: &str = r#"(version 1) (allow default)
(deny file-write*) (deny network*) (deny signal) (deny ipc-sysv*) (deny ipc-posix-shm-write*)
(allow signal (target same-sandbox))
(allow file-write* (regex #"^/dev/(null|zero|tty|ptmx|ttys[0-9]+|fd/[0-9]+|dtracehelper)$"))"#;

pub struct Sandbox {
    /// Those of `sandbox-exec`, up to the program.
    arguments: Vec<OsString>,
}

impl Sandbox {
    pub fn new(folders: &Folders) -> Result<Self> {
        let mut profile = PROFILE.to_owned();
        let mut arguments = Vec::new();
        // As parameters, so that no path is read as a part of the profile.
        for (number, folder) in folders.lasting.iter().enumerate() {
            let inside = format!("(subpath (param \"FOLDER{number}\"))");
            profile += &format!("(allow file-write* {inside})");
            profile += &format!("(allow network-bind network-inbound (local unix-socket {inside}))");
            profile += &format!("(allow network-outbound (remote unix-socket {inside}))");
            let mut parameter = OsString::from(format!("-DFOLDER{number}="));
            parameter.push(folder);
            arguments.push(parameter);
        }
        arguments.extend(["-p".into(), profile.into(), "--".into()]);
        let sandbox = Sandbox { arguments };
        let outside = tempfile::tempdir()?;
        let holds = sandbox.can_write_in(&folders.spare)? && !sandbox.can_write_in(outside.path())?;
        ensure!(holds, "sandbox-exec does not work here");
        Ok(sandbox)
    }

    fn can_write_in(&self, folder: &Path) -> Result<bool> {
        let mut touch = self.command("/usr/bin/touch".as_ref());
        Ok(touch.arg(folder.join("trial")).stderr(Stdio::null()).status()?.success())
    }

    pub fn describe(&self) -> &'static str {
        "with no network (Seatbelt)"
    }

    pub fn has_private(&self, _: &Path) -> bool {
        false
    }

    pub fn command(&self, program: &Path) -> Command {
        let mut command = Command::new("/usr/bin/sandbox-exec");
        command.args(&self.arguments).arg(program);
        command
    }
}
