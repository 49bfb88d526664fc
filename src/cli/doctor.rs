//! `aprt doctor`: what aprt finds here, and the fix for whatever is missing.

use anyhow::Result;
use indicatif::DecimalBytes;
use serde_json::json;

use super::output::{Exit, Output};
use crate::engine::{Job, consent};
use crate::error::Refusal;
use crate::model::{self, ModelStore, Source};
use crate::{paths, testing, view};

/// What was found, and advice about it.
type Finding = Result<(String, Option<String>)>;

pub fn run(job: &Job, output: &Output) -> Result<Exit> {
    let path = |path: std::path::PathBuf| Ok((path.display().to_string(), None));
    let findings: [(&str, Finding); 9] = [
        ("project", path(job.project.root.clone())),
        ("tests", tests(job)),
        ("model", model(job)),
        ("device", model::describe_device(&job.options)),
        ("writes", Ok(confinement(job))),
        ("patches", Ok(isolation(job))),
        ("config", Ok(config())),
        ("sessions", path(paths::data(&job.project.root))),
        (
            "copies",
            Ok((format!("{} of scratch copies in {}", DecimalBytes(testing::usage()), paths::cache().display()), None)),
        ),
    ];
    let mut lines = Vec::new();
    let mut checks = Vec::new();
    let mut healthy = true;
    for (name, finding) in findings {
        let ok = finding.is_ok();
        let (found, hint) = finding.unwrap_or_else(|error| {
            let Refusal { cause, hint } = Refusal::from(&error);
            (cause, Some(hint))
        });
        lines.push(format!("{} {name:<9}{found}", if ok { "✓" } else { "✗" }));
        lines.extend(hint.iter().map(|hint| format!("{:11}hint: {hint}", "")));
        checks.push(json!({"name": name, "ok": ok, "found": found, "hint": hint}));
        healthy &= ok;
    }
    output.done(&lines.join("\n"), json!({"checks": checks}))?;
    Ok(if healthy { Exit::Done } else { Exit::CannotRun })
}

fn tests(job: &Job) -> Finding {
    let suite = job.suite()?;
    let (name, advice) = suite.describe(&job.options);
    let folder = Some(&suite.folder).filter(|folder| **folder != job.project.folder);
    let folder = folder.map(|folder| format!(" in {}", suite.root.join(folder).components().as_path().display()));
    Ok((format!("{name}: {}{}", suite.command.join(" "), folder.unwrap_or_default()), advice))
}

fn config() -> (String, Option<String>) {
    let file = paths::config().join("config.toml");
    (file.display().to_string(), (!file.exists()).then(|| "the file is optional, and does not exist yet".into()))
}

fn confinement(job: &Job) -> (String, Option<String>) {
    match (job.options.no_confine, *testing::CAN_CONFINE) {
        (false, true) => (
            "tests run in a scratch copy, and can write only there and to temporary folders and build caches".into(),
            None,
        ),
        (true, _) => ("tests can write anywhere, because of --no-confine".into(), None),
        (_, false) => (
            "not confined: a test can write wherever you can".into(),
            Some("confinement needs Linux 6.2 with Landlock".into()),
        ),
    }
}

fn isolation(job: &Job) -> (String, Option<String>) {
    let stored = consent::file(&job.project.root);
    let allowed = job.allows_outside().then(|| match stored.exists() {
        true => {
            format!(
                "you allowed patches to be tested outside the sandbox; delete {} to be asked again",
                stored.display()
            )
        }
        false => "you allowed patches to be tested outside the sandbox".into(),
    });
    match testing::describe_isolation() {
        Ok(how) => (format!("tested in a sandbox, {how}"), allowed),
        Err(why) => (
            format!("this system has no sandbox to test them in: {why:#}"),
            allowed.or(Some("aprt will ask before it tests a patch, unless you pass --allow-outside".into())),
        ),
    }
}

fn model(job: &Job) -> Finding {
    let source = match &job.options.server {
        Some(url) => Source::Server(url.clone()),
        None => match model::wanted(&job.options)?.ready(&ModelStore::from_environment()) {
            Some(ready) => Source::File(ready),
            None => {
                return Ok((
                    "not on this machine yet".into(),
                    Some("`aprt models pull` downloads it; so does the first run, after asking".into()),
                ));
            }
        },
    };
    let loaded = source.load(&job.options, Default::default())?;
    let size = loaded.info.is_small().then(|| view::SMALL_MODEL.to_owned());
    Ok(match source {
        Source::File(ready) => (format!("{} ({})", ready.name, ready.path.display()), size),
        Source::Server(url) => (
            format!("{} on {} at {url}", loaded.info.name, loaded.info.device),
            loaded.notes.into_iter().chain(size).reduce(|all, note| format!("{all}; {note}")),
        ),
    })
}
