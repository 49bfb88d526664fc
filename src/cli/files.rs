//! The files that flags name: diffs and sessions to read, and reports, patches and sessions to write.

use std::io::Read;
use std::path::Path;

use anyhow::Result;

use crate::code::{self, Patch};
use crate::error::{OrRefuse, refuse};
use crate::repo::{Project, diff};
use crate::session::{Record, Session};
use crate::wire;

/// Bytes of an exported session.
const LARGEST_SESSION: u64 = 512 << 20;
const LARGEST_LOG: u64 = 64 << 20;

/// `-` is standard input. At most a little over `most` bytes are read.
fn read(path: &Path, most: u64, hint: &str) -> Result<Vec<u8>> {
    let source: std::io::Result<Box<dyn Read>> = match path == Path::new("-") {
        true => Ok(Box::new(std::io::stdin())),
        false => std::fs::File::open(path).map(|file| Box::new(file) as _),
    };
    let mut bytes = Vec::new();
    let read = source.and_then(|source| source.take(most + 8).read_to_end(&mut bytes));
    read.or_refuse(format!("cannot read {}", path.display()), hint)?;
    Ok(bytes)
}

pub fn diff_bytes(path: &Path) -> Result<Vec<u8>> {
    // Twice as much, since it may be UTF-16.
    read(path, 2 * diff::LARGEST as u64, "name a file that holds a diff")
}

/// What messages call a diff.
pub fn diff_name(path: &Path) -> String {
    if path == Path::new("-") { "the patch on standard input".into() } else { format!("the patch {}", path.display()) }
}

pub fn patch(project: &Project, path: &Path) -> Result<Patch> {
    diff::read_text(project, diff_bytes(path)?, &diff_name(path))
}

pub fn log(path: &Path) -> Result<String> {
    let bytes = read(path, LARGEST_LOG, "name a file that holds the log")?;
    if bytes.len() as u64 > LARGEST_LOG {
        return Err(refuse(
            format!("the log is larger than {} MB", LARGEST_LOG >> 20),
            "give only the step that failed",
        ));
    }
    Ok(code::decode(bytes))
}

pub fn session(path: &Path) -> Result<Vec<Record>> {
    let hint = "name a file that `aprt --export` wrote, and open it with the same release or a later one";
    let text = code::decode(read(path, LARGEST_SESSION, hint)?);
    if text.len() as u64 > LARGEST_SESSION {
        return Err(refuse(format!("{} is larger than {} MB", path.display(), LARGEST_SESSION >> 20), hint));
    }
    wire::shared::read(&text).or_refuse(format!("cannot open {}", path.display()), hint)
}

const WRITABLE: &str = "name a file in a folder that exists, and that you may write to";

/// Before the work whose result is to go there.
pub fn expect_place(path: &Path) -> Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    match path.is_dir() || folder.is_some_and(|folder| !folder.is_dir()) {
        true => Err(refuse(format!("cannot write {}", path.display()), WRITABLE)),
        false => Ok(()),
    }
}

pub fn write(path: Option<&Path>, content: impl FnOnce() -> Result<Vec<u8>>) -> Result<()> {
    let Some(path) = path else { return Ok(()) };
    std::fs::write(path, content()?).or_refuse(format!("cannot write {}", path.display()), WRITABLE)
}

pub fn export(path: Option<&Path>, session: &Session, records: &[Record]) -> Result<()> {
    write(path, || Ok(wire::shared::write(session, records)?))
}
