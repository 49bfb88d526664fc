//! The session on disk: one event to a line, written as it happens.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::{Result, ensure};

use crate::error::{OrRefuse, refuse};
use crate::paths;
use crate::session::{Event, Record, SessionId};
use crate::wire::{self, LOG_VERSION};

/// Sessions kept for each project.
const KEPT: usize = 20;

pub struct Log {
    pub id: SessionId,
    /// A session goes on without its log, so an error is kept until it has been reported.
    file: Result<File, Option<std::io::Error>>,
}

fn folder(root: &Path) -> PathBuf {
    paths::data(root).join("sessions")
}

fn id_of(log: &Path) -> SessionId {
    SessionId(log.file_stem().unwrap_or_default().to_string_lossy().into())
}

fn has(log: &Path, wanted: fn(&Event) -> bool) -> bool {
    let lines = File::open(log).into_iter().flat_map(|file| BufReader::new(file).split(b'\n').map_while(Result::ok));
    lines.filter_map(|line| wire::from_line(&line).ok()).any(|record| wanted(&record.event))
}

/// Newest first.
fn saved(root: &Path) -> Vec<PathBuf> {
    let mut logs: Vec<PathBuf> =
        fs::read_dir(folder(root)).into_iter().flatten().flatten().map(|entry| entry.path()).collect();
    logs.retain(|log| log.extension().is_some_and(|extension| extension == "jsonl"));
    logs.sort_by(|a, b| b.cmp(a));
    logs
}

impl Log {
    pub fn create(root: &Path) -> Self {
        saved(root).iter().skip(KEPT - 1).for_each(|old| _ = fs::remove_file(old));
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis();
        // A restart may come within the same millisecond.
        let named = |time: u128| folder(root).join(format!("{time:015}-{}.jsonl", std::process::id()));
        let path = named((now..).find(|&time| !named(time).exists()).unwrap_or(now));
        let file = fs::create_dir_all(folder(root))
            .and_then(|()| File::create_new(&path))
            .and_then(|file| file.lock().map(|()| file));
        Log { id: id_of(&path), file: file.map_err(Some) }
    }

    /// For a session that nobody would resume, and that should not push out one that they might.
    pub fn unsaved() -> Self {
        Log { id: SessionId(String::new()), file: Err(None) }
    }

    /// The latest session that proposed a patch, or else that had a suspect.
    pub fn latest(root: &Path) -> Result<(Self, Vec<Record>)> {
        let latest = |wanted| saved(root).into_iter().find(|log| has(log, wanted));
        let path = latest(|event| matches!(event, Event::Proposed { .. } | Event::Offered { .. }))
            .or_else(|| latest(|event| matches!(event, Event::Suspected { .. })))
            .ok_or_else(|| refuse("there is no session to resume in this project", "start one with `aprt`"))?;
        let open = || {
            // Windows does not let a file be shortened that is open only for appending.
            let mut file = File::options().read(true).write(true).open(&path)?;
            ensure!(file.try_lock().is_ok(), "another aprt has it open");
            let (records, whole) = read(BufReader::new(&file))?;
            file.set_len(whole)?;
            std::io::Seek::seek(&mut file, std::io::SeekFrom::End(0))?;
            Ok((Log { id: id_of(&path), file: Ok(file) }, records))
        };
        open().or_refuse(format!("cannot resume {}", path.display()), "start a new session with `aprt`")
    }

    /// Returns a warning the first time that the log cannot be written.
    pub fn append(&mut self, record: &Record) -> Option<String> {
        if let (Ok(file), true) = (&mut self.file, record.event.is_lasting()) {
            let line = wire::to_line(record).map_err(std::io::Error::other);
            if let Err(error) = line.and_then(|line| file.write_all(format!("{line}\n").as_bytes())) {
                self.file = Err(Some(error));
            }
        }
        Some(format!("this session is not being saved: {}", self.file.as_mut().err()?.take()?))
    }
}

/// Closing is not enough: a child process that is just being started holds the file too.
impl Drop for Log {
    fn drop(&mut self) {
        self.file.iter().for_each(|file| _ = file.unlock());
    }
}

/// The records, and the length of the log without a last line that a crash has torn.
fn read(mut log: impl BufRead) -> Result<(Vec<Record>, u64)> {
    let mut records = Vec::new();
    let mut whole = 0;
    let mut line = Vec::new();
    while log.read_until(b'\n', &mut line)? > 0 && line.ends_with(b"\n") {
        if records.is_empty() {
            let version = serde_json::from_slice::<serde_json::Value>(&line)?["version"].as_u64();
            ensure!(
                version.is_some_and(|version| version <= LOG_VERSION.into()),
                "a newer aprt wrote it, or it is not a session log"
            );
        }
        records.push(
            wire::from_line(&line)
                .map_err(|error| anyhow::anyhow!("line {} is damaged: {error}", records.len() + 1))?,
        );
        whole += line.len() as u64;
        line.clear();
    }
    Ok((records, whole))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_torn_anywhere_gives_its_whole_lines() {
        let mut records = crate::session::fixture::records();
        records.retain(|record| !matches!(record.event, Event::Recorded { .. }));
        let log: String = records.iter().map(|record| wire::to_line(record).unwrap() + "\n").collect();
        for cut in (0..log.len()).step_by(97).chain([log.len()]) {
            let (read, whole) = read(&log.as_bytes()[..cut]).unwrap();
            assert_eq!(read, records[..log[..whole as usize].lines().count()]);
            assert!(!log.as_bytes()[whole as usize..cut].contains(&b'\n'));
        }
        assert!(read(&b"{\"version\":2}\n"[..]).unwrap_err().to_string().contains("newer"));
    }
}
