//! What outlasts a session: generated docs, the last failures, and question templates that led to accepted patches.

use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::job::Job;
use super::kept_run::KeptRun;
use crate::config::Part;
use crate::paths;
use crate::session::{Event, Session, SuspectId};

const VERSION: u32 = 1;
const MOST_TEMPLATES: usize = 20;

#[derive(Deserialize, Serialize)]
struct Learned {
    version: u32,
    /// The last to have helped comes first.
    templates: Vec<String>,
}

fn templates_file(root: &Path) -> PathBuf {
    paths::data(root).join("templates.json")
}

fn templates(file: &Path) -> Result<Vec<String>> {
    let read = || match fs::read(file) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(Vec::new()),
        json => {
            let json: serde_json::Value = serde_json::from_slice(&json?)?;
            ensure!(json["version"].as_u64() <= Some(VERSION.into()), "a newer aprt wrote it");
            anyhow::Ok(Learned::deserialize(json)?.templates)
        }
    };
    read().with_context(|| format!("cannot use the question templates in {}", file.display()))
}

/// A file that cannot be read is left as it is.
pub fn learn(root: &Path, helpful: Vec<String>) -> Result<()> {
    if helpful.is_empty() {
        return Ok(());
    }
    let file = templates_file(root);
    let mut learned = Learned { version: VERSION, templates: Vec::new() };
    for template in helpful.into_iter().chain(templates(&file)?) {
        if learned.templates.len() < MOST_TEMPLATES && !learned.templates.contains(&template) {
            learned.templates.push(template);
        }
    }
    replace(&file, &serde_json::to_vec_pretty(&learned)?)
}

fn replace(file: &Path, content: &[u8]) -> Result<()> {
    let folder = file.parent().context("a file has a folder")?;
    fs::create_dir_all(folder)?;
    let mut new = tempfile::NamedTempFile::new_in(folder)?;
    new.write_all(content)?;
    Ok(new.persist(file).map(drop)?)
}

/// Named by the model and by the function's content.
fn doc_file(session: &Session, id: SuspectId) -> PathBuf {
    let model = session.model.as_ref().map_or("", |model| &model.name);
    paths::docs().join(paths::digest([model, &session.suspects[id].code.text].join("\n")))
}

/// The events that bring what earlier sessions left into this one.
pub fn recall(session: &Session, job: &Job) -> Vec<Event> {
    let learned = match templates(&templates_file(&job.project.root)) {
        Ok(templates) => (!templates.is_empty()).then_some(Event::Recalled { templates }),
        Err(error) => Some(Event::Warned { text: format!("{error:#}") }),
    };
    let wanted = |id: &SuspectId| !job.options.leaves_out(Part::Docs) && !session.documented.contains(id);
    let doc = |suspect| Some(Event::Documented { suspect, doc: fs::read_to_string(doc_file(session, suspect)).ok()? });
    learned.into_iter().chain(session.suspects.keys().filter(wanted).filter_map(doc)).collect()
}

/// A doc can be written again, so a failure to keep it is no matter.
pub fn keep_doc(session: &Session, suspect: SuspectId, doc: &str) {
    let _ = replace(&doc_file(session, suspect), doc.as_bytes());
}

/// Only a guess at the next run, so it has no version, and one that cannot be read is as good as none.
#[derive(Default, Deserialize, Serialize)]
pub struct LastRun {
    pub is_slow: bool,
    pub failures: Vec<String>,
    pub kept: Option<KeptRun>,
}

fn run_file(job: &Job, command: &[String]) -> PathBuf {
    let name = paths::digest([&job.project.folder.to_string_lossy(), &*command.join("\n")].join("\n"));
    paths::data(&job.project.root).join("runs").join(name)
}

pub fn last_run(job: &Job, command: &[String]) -> Option<LastRun> {
    serde_json::from_slice(&fs::read(run_file(job, command)).ok()?).ok()
}

pub fn keep_run(job: &Job, command: &[String], run: &LastRun) {
    let _ = serde_json::to_vec(run).map(|json| replace(&run_file(job, command), &json));
}

/// For a slow run that may be given up before its end.
pub fn keep_red_test(job: &Job, command: &[String], test: &str) {
    keep_run(job, command, &LastRun { is_slow: true, failures: vec![test.into()], kept: None });
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::Mode;
    use crate::repo::Project;
    use crate::session::fixture;

    #[test]
    fn templates_and_docs_come_back_in_the_next_session() {
        let root = tempfile::tempdir().unwrap();
        let (root, doc) = (root.path(), root.path().display().to_string());
        let mut session = fixture::session();
        let suspect = SuspectId::from(0);
        session.suspects[suspect].code.text.push_str(&doc);
        keep_doc(&session, suspect, &doc);
        learn(root, vec!["a".into(), "b".into()]).unwrap();
        learn(root, vec!["b".into(), "b".into()]).unwrap();

        let job = Job::new(Project::new(root.into(), "".into()), Default::default(), Mode::Fix);
        let templates = vec!["b".into(), "a".into()];
        assert_eq!(recall(&session, &job), [Event::Recalled { templates }, Event::Documented { suspect, doc }]);

        fs::write(templates_file(root), r#"{"version": 2}"#).unwrap();
        assert!(format!("{:#}", learn(root, vec!["c".into()]).unwrap_err()).contains("newer"));
        assert_eq!(fs::read_to_string(templates_file(root)).unwrap(), r#"{"version": 2}"#);
    }
}
