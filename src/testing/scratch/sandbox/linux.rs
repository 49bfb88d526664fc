//! The sandbox on Linux: namespaces with Landlock inside them. Where namespaces are forbidden, as in
//! Docker and on Ubuntu, it is Landlock with a seccomp filter that allows no sockets at all.

use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use anyhow::{Context, Result};
use landlock::{
    ABI, AccessFs, CompatLevel, Compatible, PathBeneath, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr,
    Scope, path_beneath_rules,
};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

use super::folders::Folders;
use super::namespaces::Namespaces;

/// Writing to these changes nothing that lasts.
const DEVICES: [&str; 8] =
    ["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty", "/dev/ptmx", "/dev/pts"];
/// What reaches other programs by no path. io_uring can open sockets too.
const FORBIDDEN: [libc::c_long; 11] = [
    libc::SYS_socket,
    libc::SYS_io_uring_setup,
    libc::SYS_shmget,
    libc::SYS_shmat,
    libc::SYS_shmctl,
    libc::SYS_msgget,
    libc::SYS_msgctl,
    libc::SYS_semget,
    libc::SYS_semctl,
    libc::SYS_mq_open,
    libc::SYS_mq_unlink,
];

enum Barrier {
    Namespaces(Namespaces),
    Filter(BpfProgram),
}

pub struct Sandbox {
    barrier: Arc<Barrier>,
    /// Namespaces can do without them.
    rules: Option<RulesetCreated>,
}

impl Sandbox {
    pub fn new(folders: &Folders) -> Result<Self> {
        let (barrier, rules) = match Namespaces::new(folders) {
            Ok(namespaces) => {
                let rules = rules(folders, Some(&namespaces)).ok();
                (Barrier::Namespaces(namespaces), rules)
            }
            Err(_) => {
                let rules =
                    rules(folders, None).ok().context("that needs user namespaces, or Linux 6.2 with Landlock")?;
                (Barrier::Filter(filter()?), Some(rules))
            }
        };
        Ok(Sandbox { barrier: Arc::new(barrier), rules })
    }

    pub fn describe(&self) -> &'static str {
        match *self.barrier {
            Barrier::Namespaces(_) => "with its own network and temporary folders (Linux namespaces)",
            Barrier::Filter(_) => "with no network (Landlock and seccomp, since user namespaces are not allowed here)",
        }
    }

    /// Whether a folder that others use too can be written to, as a private view.
    pub fn has_private(&self, folder: &Path) -> bool {
        let Barrier::Namespaces(namespaces) = &*self.barrier else { return false };
        namespaces.overlays.iter().any(|(overlaid, _)| folder.starts_with(overlaid))
    }

    pub fn command(&self, program: &Path) -> Command {
        let barrier = self.barrier.clone();
        let mut rules = self.rules.as_ref().map(RulesetCreated::try_clone);
        let enter = move || {
            let denied = || io::Error::from(io::ErrorKind::PermissionDenied);
            match &*barrier {
                Barrier::Namespaces(namespaces) => namespaces.join()?,
                Barrier::Filter(filter) => seccompiler::apply_filter(filter).map_err(|_| denied())?,
            }
            rules.take().map_or(Ok(()), |rules| rules?.restrict_self().map(drop).map_err(|_| denied()))
        };
        let mut command = Command::new(program);
        // SAFETY: the closure makes only system calls.
        unsafe { command.pre_exec(enter) };
        command
    }
}

/// Writes are governed whole from Landlock's third version on. Signals and Unix sockets are where the kernel can.
fn rules(folders: &Folders, namespaces: Option<&Namespaces>) -> Result<RulesetCreated> {
    let writing = AccessFs::from_write(ABI::V3);
    let using = writing | AccessFs::ResolveUnix;
    let mut rules = Ruleset::default()
        .set_compatibility(CompatLevel::HardRequirement)
        .handle_access(writing)?
        .set_compatibility(CompatLevel::BestEffort)
        .handle_access(using)?
        .scope(Scope::Signal)?
        .create()?
        .add_rules(path_beneath_rules(&folders.lasting, using))?
        .add_rules(path_beneath_rules(DEVICES, AccessFs::WriteFile | AccessFs::Truncate))?;
    for (_, overlay) in namespaces.iter().flat_map(|namespaces| &namespaces.overlays) {
        rules = rules.add_rule(PathBeneath::new(overlay, using))?;
    }
    Ok(rules)
}

fn filter() -> Result<BpfProgram> {
    let calls = FORBIDDEN.map(|call| (call as _, Vec::new()));
    let refusal = SeccompAction::Errno(libc::EACCES.unsigned_abs());
    let filter = SeccompFilter::new(calls.into(), SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into()?)?;
    Ok(filter.try_into()?)
}
