//! `aprt check`.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;

use super::args::Saves;
use super::files;
use super::output::{Exit, Output, print, tell};
use crate::code::decode;
use crate::engine::{Check, Job, Submission};
use crate::error::{contain, refuse};
use crate::repo::diff;
use crate::runtime;
use crate::view;
use crate::wire::Checked;

pub fn run(job: Job, path: Option<&Path>, saves: &Saves, output: &Output) -> Result<Exit> {
    let submission = submission(&job, path)?;
    let job = submission.job_before(job)?;
    let changes = submission.changes.clone();
    let cancel = Arc::<AtomicBool>::default();
    let with_values = saves.report.is_some();
    let flag = cancel.clone();
    let work = move || {
        let tree = job.tree();
        let check = Check { job: &job, submission: &submission, with_values, progress: &tell };
        let model = job.model.as_ref().map(|source| source.load(&job.options, flag.clone())).transpose()?;
        check.run(&mut job.worker(tree.clone(), flag)?, &tree, model)
    };
    let review = runtime::block_on(async {
        tokio::select! {
            () = runtime::interrupted() => Ok(None),
            review = tokio::task::spawn_blocking(|| contain(work)) => Ok(Some(review??)),
        }
    })?;
    let Some(review) = review else {
        cancel.store(true, Ordering::SeqCst);
        output.fail(&refuse("interrupted", "run it again"));
        return Ok(Exit::Interrupted);
    };
    review.session.warnings.iter().for_each(|warning| tell(&format!("warning: {warning}")));
    let patch = diff::write(&changes)?;
    files::write(saves.report.as_deref(), || {
        Ok(view::report::of_a_review(&review, &String::from_utf8_lossy(&patch)).into())
    })?;
    files::write(saves.save_patch.as_deref(), || Ok(patch))?;
    match output.json {
        true => output.result(&Checked::new(&review, &changes)),
        false => print(&view::review::page(&review)),
    }
    Ok(match (review.passes, review.is_flagged()) {
        (false, _) => Exit::NoPatch,
        (true, true) => Exit::Flagged,
        (true, false) => Exit::Done,
    })
}

fn submission(job: &Job, path: Option<&Path>) -> Result<Submission> {
    let input = Path::new("-");
    let patch = match path {
        Some(path) if let Some(range) = path.to_str().filter(|_| is_range(path)) => {
            return Submission::of_range(job, range);
        }
        Some(path) => Some(diff::read_given(&job.project, files::diff_bytes(path)?, &files::diff_name(path))?),
        None if is_redirected() => {
            tell("reading a diff from standard input");
            let bytes = Some(files::diff_bytes(input)?).filter(|bytes| !decode(bytes.clone()).trim().is_empty());
            if bytes.is_none() {
                tell("it is empty, so the uncommitted change is checked");
            }
            bytes.map(|bytes| diff::read_given(&job.project, bytes, &files::diff_name(input))).transpose()?
        }
        None => None,
    };
    match patch {
        Some(patch) => Submission::of_diff(&job.project, patch, &files::diff_name(path.unwrap_or(input))),
        None => Submission::uncommitted(job),
    }
}

fn is_range(path: &Path) -> bool {
    !path.exists() && path.iter().any(|part| part != ".." && part.to_string_lossy().contains(".."))
}

/// From a file or a pipe. A terminal is neither, nor is the socket that Node.js gives a child and leaves open.
fn is_redirected() -> bool {
    #[cfg(unix)]
    let is_pipe = |kind: std::fs::FileType| std::os::unix::fs::FileTypeExt::is_fifo(&kind);
    #[cfg(not(unix))]
    let is_pipe = |_| false;
    let found = same_file::Handle::stdin().and_then(|input| input.as_file().metadata());
    found.is_ok_and(|input| input.is_file() || is_pipe(input.file_type()))
}
