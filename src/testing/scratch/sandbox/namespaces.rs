//! Linux namespaces in which the file system is read-only, the temporary folders are private overlays
//! of the real ones, and the network is a loopback of its own.
//!
//! They are made once and kept open, since joining them costs far less than making them.

use std::ffi::{CStr, CString};
use std::fs::{self, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::ptr::null;

use libc::{AT_FDCWD, c_int, c_long, c_ulong};

use super::folders::Folders;

/// From `linux/mount.h`, for the C libraries whose bindings lack them.
const OPEN_TREE_CLONE: c_int = 1;
const MOVE_MOUNT_F_EMPTY_PATH: c_int = 4;
const AT_RECURSIVE: c_int = 0x8000;
const MOUNT_ATTR_RDONLY: u64 = 1;

pub struct Namespaces {
    /// In the order in which they are joined.
    handles: Vec<File>,
    /// The shared folders that have an overlay, each with its root as the namespaces see it.
    pub overlays: Vec<(PathBuf, File)>,
}

/// All that the set-up needs, made before the fork, after which it must not allocate.
struct Plan {
    /// The files of `/proc/self` that map the user to themself, with their texts. Root needs none.
    identity: Vec<(&'static CStr, String)>,
    lasting: Vec<(CString, c_long)>,
    spare: CString,
    overlays: Vec<Overlay>,
    sockets: Vec<CString>,
}

struct Overlay {
    folder: CString,
    mode: u32,
    upper: CString,
    work: CString,
    options: CString,
}

impl Namespaces {
    pub fn new(folders: &Folders) -> io::Result<Self> {
        // Without a user namespace root keeps every user id, as tests that start a database need.
        Self::make(folders, false).or_else(|_| Self::make(folders, true))
    }

    fn make(folders: &Folders, with_user: bool) -> io::Result<Self> {
        let mut plan = Plan::new(folders, with_user)?;
        let mut command = Command::new("/bin/sh");
        command.args(["-c", "read _"]).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        // SAFETY: the closure makes only system calls.
        unsafe { command.pre_exec(move || plan.carry_out()) };
        let mut holder = command.spawn()?;
        let process = PathBuf::from(format!("/proc/{}", holder.id()));
        let kinds = with_user.then_some("user").into_iter().chain(["mnt", "net", "ipc"]);
        let handles: io::Result<_> = kinds.map(|kind| File::open(process.join("ns").join(kind))).collect();
        let overlay = |folder: &PathBuf| {
            let inside = File::open(process.join("root").join(folder.strip_prefix("/").ok()?)).ok()?;
            let is_private = inside.metadata().ok()?.dev() != folder.metadata().ok()?.dev();
            is_private.then(|| (folder.clone(), inside))
        };
        let overlays = folders.shared.iter().filter_map(overlay).collect();
        holder.kill().and(holder.wait())?;
        Ok(Namespaces { handles: handles?, overlays })
    }

    /// For a child between fork and exec. It stays in its current folder.
    pub fn join(&self) -> io::Result<()> {
        let mut folder = [0; libc::PATH_MAX as usize];
        // SAFETY: the buffer is of the size given, and the handles are open.
        unsafe {
            if libc::getcwd(folder.as_mut_ptr(), folder.len()).is_null() {
                return Err(io::Error::last_os_error());
            }
            for handle in &self.handles {
                check(libc::setns(handle.as_raw_fd(), 0))?;
            }
            check(libc::chdir(folder.as_ptr()))?;
        }
        Ok(())
    }
}

fn check<T: PartialOrd + Default>(result: T) -> io::Result<T> {
    if result < T::default() { Err(io::Error::last_os_error()) } else { Ok(result) }
}

fn c_path(path: &Path) -> io::Result<CString> {
    Ok(CString::new(path.as_os_str().as_bytes())?)
}

impl Plan {
    fn new(folders: &Folders, with_user: bool) -> io::Result<Self> {
        // SAFETY: neither call can fail.
        let (user, group) = unsafe { (libc::geteuid(), libc::getegid()) };
        let identity = [
            (c"/proc/self/setgroups", "deny".to_owned()),
            (c"/proc/self/uid_map", format!("{user} {user} 1")),
            (c"/proc/self/gid_map", format!("{group} {group} 1")),
        ];
        let overlay = |(number, folder): (usize, &PathBuf)| {
            let lower = folder.to_string_lossy().replace('\\', r"\\").replace(',', r"\,").replace(':', r"\:");
            let attributes = if with_user { ",userxattr" } else { "" };
            let options = format!("lowerdir={lower},upperdir=upper{number},workdir=work{number}{attributes}");
            io::Result::Ok(Overlay {
                folder: c_path(folder)?,
                mode: folder.metadata()?.permissions().mode(),
                upper: CString::new(format!("upper{number}"))?,
                work: CString::new(format!("work{number}"))?,
                options: CString::new(options)?,
            })
        };
        Ok(Plan {
            identity: identity.into_iter().filter(|_| with_user).collect(),
            lasting: folders.lasting.iter().map(|folder| Ok((c_path(folder)?, -1))).collect::<io::Result<_>>()?,
            spare: c_path(&folders.spare)?,
            overlays: folders.shared.iter().enumerate().map(overlay).collect::<io::Result<_>>()?,
            sockets: sockets().iter().map(|socket| c_path(socket)).collect::<io::Result<_>>()?,
        })
    }

    fn carry_out(&mut self) -> io::Result<()> {
        let user = if self.identity.is_empty() { 0 } else { libc::CLONE_NEWUSER };
        // SAFETY: every pointer is to a string or a buffer of the plan, or of this function, of the size given.
        unsafe {
            check(libc::unshare(user | libc::CLONE_NEWNS | libc::CLONE_NEWNET | libc::CLONE_NEWIPC))?;
            for (path, text) in &self.identity {
                let file = check(libc::open(path.as_ptr(), libc::O_WRONLY | libc::O_CLOEXEC))?;
                check(libc::write(file, text.as_ptr().cast(), text.len()))?;
            }
            mount(c"none", c"/", libc::MS_REC | libc::MS_PRIVATE, c"")?;
            // Taken while they are still writable, and put back last.
            for (folder, tree) in &mut self.lasting {
                let flags = OPEN_TREE_CLONE | AT_RECURSIVE | libc::O_CLOEXEC;
                *tree = check(libc::syscall(libc::SYS_open_tree, AT_FDCWD, folder.as_ptr(), flags))?;
            }
            let read_only = [MOUNT_ATTR_RDONLY, 0, 0, 0];
            let root = c"/".as_ptr();
            let size = size_of_val(&read_only);
            check(libc::syscall(libc::SYS_mount_setattr, AT_FDCWD, root, AT_RECURSIVE, read_only.as_ptr(), size))?;

            // Before the overlays, through which no socket can be reached, and where a test may want its name.
            for socket in &self.sockets {
                // One that has gone, or that the user may not reach, needs no cover.
                let _ = mount(c"/dev/null", socket, libc::MS_BIND, c"");
            }
            mount(c"tmpfs", &self.spare, 0, c"mode=700")?;
            check(libc::chdir(self.spare.as_ptr()))?;
            for Overlay { folder, mode, upper, work, options } in &self.overlays {
                check(libc::mkdir(work.as_ptr(), 0o700))?;
                check(libc::mkdir(upper.as_ptr(), 0o700))?;
                check(libc::chmod(upper.as_ptr(), *mode))?;
                // A folder that takes no overlay stays read-only.
                let _ = mount(c"overlay", folder, 0, options);
            }
            for (folder, tree) in &self.lasting {
                let from = c"".as_ptr();
                let to = folder.as_ptr();
                check(libc::syscall(libc::SYS_move_mount, *tree, from, AT_FDCWD, to, MOVE_MOUNT_F_EMPTY_PATH))?;
            }
        }
        start_loopback()
    }
}

/// A source that is no path is the kind of file system too.
fn mount(source: &CStr, target: &CStr, flags: c_ulong, options: &CStr) -> io::Result<()> {
    let options = if options.is_empty() { null() } else { options.as_ptr().cast() };
    // SAFETY: all are C strings.
    check(unsafe { libc::mount(source.as_ptr(), target.as_ptr(), source.as_ptr(), flags, options) }).map(drop)
}

fn start_loopback() -> io::Result<()> {
    // SAFETY: a request of noughts is valid, and it outlives the call.
    unsafe {
        let socket = check(libc::socket(libc::AF_INET, libc::SOCK_DGRAM | libc::SOCK_CLOEXEC, 0))?;
        let mut request: libc::ifreq = std::mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&[b'l' as _, b'o' as _]);
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        check(libc::ioctl(socket, libc::SIOCSIFFLAGS as _, &request)).map(drop)
    }
}

/// The Unix sockets of other programs. A read-only mount does not keep a process from them, and older
/// versions of Landlock do not either.
fn sockets() -> std::collections::BTreeSet<PathBuf> {
    let table = String::from_utf8_lossy(&fs::read("/proc/net/unix").unwrap_or_default()).into_owned();
    let bound = table.lines().filter_map(|line| Some(PathBuf::from(&line[line.find(" /")? + 1..])));
    // That table lacks the sockets of containers.
    let under_run = ignore::WalkBuilder::new("/run").standard_filters(false).max_depth(Some(3)).build().flatten();
    let under_run = under_run.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_socket()));
    bound.chain(under_run.map(ignore::DirEntry::into_path)).collect()
}
