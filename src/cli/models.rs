//! `aprt models`.

use std::io::{IsTerminal, Write};

use anyhow::Result;
use indicatif::DecimalBytes;
use serde_json::{Map, Value as Json, json};

use super::args::Models;
use super::output::{Exit, Output, tell};
use crate::config::Options;
use crate::error::refuse;
use crate::model::{self, Dialogue, ModelStore, Wanted, catalogue};

/// Asks on the terminal, if there is one.
pub struct Terminal {
    pub yes: bool,
}

impl Dialogue for Terminal {
    fn tell(&mut self, news: &str) {
        tell(news);
    }

    fn ask(&mut self, question: &str) -> Result<()> {
        let others = "choose another model with --model (see `aprt models list`), or use none with --no-model";
        if self.yes {
            tell(&format!("going to {question}"));
            return Ok(());
        }
        if !std::io::stdin().is_terminal() || !std::io::stderr().is_terminal() {
            return Err(refuse(format!("aprt needs to {question}"), format!("pass --yes to agree, {others}")));
        }
        write!(std::io::stderr(), "May aprt {question}? [Y/n] ")?;
        let mut answer = String::new();
        let answered = std::io::stdin().read_line(&mut answer)? > 0;
        if answered && ["", "y", "yes"].contains(&&*answer.trim().to_lowercase()) {
            Ok(())
        } else {
            Err(refuse("nothing was downloaded", others))
        }
    }
}

pub fn run(action: Models, options: Options, yes: bool, output: &Output) -> Result<Exit> {
    let store = ModelStore::from_environment();
    let named = |name: Option<String>| Options { model: name.or(options.model.clone()), ..options.clone() };
    let fetch = |name: Option<String>| {
        let options = named(name);
        model::fetch(model::wanted(&options)?, &options, &store, &mut Terminal { yes })
    };
    let mut figures = Map::new();
    let mut record = |name: &str, value: f64| {
        let value = (value * 100.0).round() / 100.0;
        (if output.json { tell } else { |line: &str| super::output::print(&format!("{line}\n")) })(&format!(
            "{name:<26}{value:>9}"
        ));
        figures.insert(name.into(), value.into());
    };
    match action {
        Models::List => return list(&store, output),
        Models::Pull { name } => {
            let ready = fetch(name)?;
            return output.done(
                &format!("{} is ready: {}", ready.name, ready.path.display()),
                json!({"name": ready.name, "path": ready.path.to_string_lossy()}),
            );
        }
        Models::Remove { name } => {
            let bytes = match model::wanted(&named(Some(name.clone())))? {
                Wanted::Hub(entries) => entries.iter().map(|entry| store.remove(entry)).sum::<Result<u64>>()?,
                Wanted::Folder(folder) => store.remove_converted(&folder)?,
                Wanted::File(_) => 0,
            };
            if bytes == 0 {
                return Err(refuse(
                    format!("aprt has no downloaded or converted files for {name}"),
                    "aprt does not delete files that you or another tool put there",
                ));
            }
            return output.done(&format!("removed {name} ({})", DecimalBytes(bytes)), json!({"bytes": bytes}));
        }
        Models::Bench { name, rewrite } => model::bench::run(&fetch(name)?, &options, rewrite, &mut record)?,
        Models::Check { layers, keep } => {
            let device = model::check::run(&options, layers.into(), keep.as_deref(), &mut record)?;
            tell(&format!("{device} gives the same results as the CPU"))
        }
    }
    if output.json { output.done("", Json::Object(figures)) } else { Ok(Exit::Done) }
}

fn list(store: &ModelStore, output: &Output) -> Result<Exit> {
    let mut lines = vec![format!("{:<20} {:>8}  {:<11} {:<6} source", "name", "download", "licence", "ready")];
    let mut models = Vec::new();
    for entry in catalogue::entries()? {
        let path = store.find(&entry);
        let licence = entry.licence.as_deref().unwrap_or("?");
        let ready = if path.is_some() { "yes" } else { "no" };
        lines.push(format!(
            "{:<20} {:>5.1} GB  {licence:<11} {ready:<6} {}",
            entry.name,
            entry.megabytes as f64 / 1e3,
            entry.repo
        ));
        models.push(json!({"name": entry.name, "repo": entry.repo, "megabytes": entry.megabytes, "licence": entry.licence, "path": path.map(|path| path.display().to_string())}));
    }
    output.done(&lines.join("\n"), json!({"models": models}))
}
