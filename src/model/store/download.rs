//! One file from the hub: resumed where it stopped, and checked against its hash.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, bail};
use indicatif::ProgressBar;
use sha2::Digest;

use super::hub::{Hub, OFFLINE_HINT, RemoteFile};
use crate::error::{OrRefuse, refuse};

/// Attempts in a row that may bring no bytes.
const TRIES: u32 = 4;

/// The name that Hugging Face's own client uses, so either can finish the other's download.
pub fn partial(blob: &Path) -> PathBuf {
    blob.with_extension("incomplete")
}

pub fn missing(file: &RemoteFile, blob: &Path) -> u64 {
    let here = [blob, &partial(blob)].iter().find_map(|path| fs::metadata(path).ok()).map_or(0, |found| found.len());
    file.size.saturating_sub(here)
}

pub fn fetch(hub: &Hub, url: &str, file: &RemoteFile, blob: &Path, bar: &ProgressBar) -> Result<()> {
    let start = bar.position();
    let partial = partial(blob);
    fs::create_dir_all(blob.parent().unwrap_or(blob))?;
    // Another aprt may be fetching the same file; then this waits for it.
    let lock = File::create(blob.with_extension("lock"))?;
    lock.lock()?;
    if !blob.is_file() {
        let mut out = File::options().create(true).read(true).write(true).truncate(false).open(&partial)?;
        let mut failures = 0;
        while let had = out.metadata()?.len()
            && had < file.size
        {
            bar.set_position(start + had);
            bar.reset_eta();
            let result = resume(hub, url, file.size, &mut out, bar);
            failures = if out.metadata()?.len() > had { 0 } else { failures + 1 };
            if failures == TRIES {
                let hint = format!("run the command again to resume; {OFFLINE_HINT}");
                result
                    .and(Err(anyhow::anyhow!("no data came")))
                    .or_refuse(format!("the download of {} stopped", file.name), hint)?;
            }
            std::thread::sleep(Duration::from_millis(250) * failures * failures);
        }
        out.sync_all()?;
        drop(out);
        if hash(&partial, file)? != file.hash {
            fs::remove_file(&partial)?;
            return Err(refuse(
                format!("{} does not match its hash", file.name),
                "the damaged copy is removed; run the command again",
            ));
        }
        fs::rename(&partial, blob)?;
    }
    let _ = fs::remove_file(blob.with_extension("lock"));
    bar.set_position(start + file.size);
    Ok(())
}

fn resume(hub: &Hub, url: &str, size: u64, out: &mut File, bar: &ProgressBar) -> Result<()> {
    let had = io::Seek::seek(out, io::SeekFrom::End(0))?;
    let response = hub.get(url, (had > 0).then(|| format!("{had}-")).as_deref())?;
    let status = response.status();
    let mut body = response.into_body().into_reader();
    match status.as_u16() {
        206 => {}
        // The server ignored the range.
        200 => drop(io::copy(&mut body.by_ref().take(had), &mut io::sink())?),
        401 | 403 => {
            return Err(refuse(
                format!("{} refuses the download ({status})", hub.host()),
                "accept the model's licence on its page, and set HF_TOKEN",
            ));
        }
        _ => bail!("{status}"),
    }
    io::copy(&mut bar.wrap_read(body.take(size - had)), &mut io::BufWriter::with_capacity(1 << 20, out))?;
    Ok(())
}

fn hash(path: &Path, file: &RemoteFile) -> io::Result<String> {
    let mut content = io::BufReader::with_capacity(1 << 20, File::open(path)?);
    if file.hash.len() == 64 {
        let mut digest = sha2::Sha256::new();
        io::copy(&mut content, &mut digest)?;
        Ok(format!("{:x}", digest.finalize()))
    } else {
        let mut digest = sha1::Sha1::new_with_prefix(format!("blob {}\0", file.size));
        io::copy(&mut content, &mut digest)?;
        Ok(format!("{:x}", digest.finalize()))
    }
}
