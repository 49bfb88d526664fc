//! Changes one of the user's files in one step.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::paths;
use crate::repo::project::Project;
use crate::repo::stamp;
use crate::world::FileChange;

/// Fails unless the file is still as the change has it before.
pub fn write(project: &Project, change: &FileChange) -> Result<()> {
    let name = &change.path;
    let path = project.place(&change.path)?;
    let old = fs::metadata(&path).ok();
    ensure!(!old.as_ref().is_some_and(|old| old.permissions().readonly()), "{name} is read-only");
    let unchanged = || {
        ensure!(project.unchanged(name)?.before == change.before, "{name} changed just now");
        Ok(())
    };
    let Some(content) = &change.after else {
        unchanged()?;
        fs::remove_file(&path).with_context(|| format!("cannot remove {name}"))?;
        let _ = tidy(project, name);
        return Ok(());
    };
    let temporary = beside(&path);
    remove(&temporary)?;
    let created =
        fs::create_dir_all(path.parent().unwrap_or(&project.root)).and_then(|()| File::create_new(&temporary));
    let mut file = created.with_context(|| format!("cannot create a temporary file beside {name}"))?;
    #[cfg(unix)]
    if let Some(old) = &old {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away; for anyone else it is theirs already.
        let _ = fchown(&file, Some(old.uid()), Some(old.gid()));
    }
    // Access lists and security labels are among them. What the system does not let us set stays as it is.
    #[cfg(unix)]
    for name in xattr::list(&path).into_iter().flatten() {
        if let Ok(Some(value)) = xattr::get(&path, &name) {
            let _ = xattr::FileExt::set_xattr(&file, &name, &value);
        }
    }
    if let Some(permissions) = old.map(|old| old.permissions()).or(change.mode.and_then(stamp::permissions)) {
        file.set_permissions(permissions)?;
    }
    file.write_all(content).and_then(|()| file.sync_all()).with_context(|| format!("cannot write {name}"))?;
    drop(file);
    unchanged()?;
    Ok(fs::rename(temporary, path)?)
}

/// Removes a file's temporary twin, and as git does, the folders that are then empty, apart from
/// the one that the user is in.
pub fn tidy(project: &Project, name: &str) -> Result<()> {
    let Ok(path) = project.place(name) else { return Ok(()) };
    remove(&beside(&path))?;
    let here = project.root.join(&project.folder);
    for folder in path.ancestors().skip(1).take_while(|folder| !here.starts_with(folder)) {
        let _ = fs::remove_dir(folder);
    }
    Ok(())
}

/// The temporary file, in the same folder so that the rename is atomic.
fn beside(path: &Path) -> PathBuf {
    path.with_file_name(format!(".aprt-{}.tmp", paths::digest(path.as_os_str().as_encoded_bytes())))
}

pub fn remove(path: &Path) -> Result<()> {
    match fs::remove_file(path) {
        Err(error) if !matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Err(error).context(path.display().to_string())
        }
        _ => Ok(()),
    }
}
