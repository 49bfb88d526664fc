//! Has the model, in a conversation of its own, write tests that would show a patch to be wrong.

use crate::context::Awaited;
use std::task::Poll;

use similar::TextDiff;

use super::edit::revise;
use super::overview::{error, window};
use super::reply;
use crate::assess::{Changed, review};
use crate::code::{FileDiff, Patch, Region, cut_middle};
use crate::context::{Context, TestRequest};
use crate::prompts::{Listing, Prompts, UnderReview, Variables};
use crate::secrets;
use crate::session::token::text_of;
use crate::session::{CandidateId, Event, Evidence, Failure, Prompt, Snapshot};
use crate::world::{ModelError, Reply, Repository};

/// What the model is said to be doing meanwhile.
pub const REVIEWING: &str = "having the model test the patch";
/// Bytes of the prompt, and tokens of the reply.
const ROOM: usize = 16_000;
pub const REPLY: usize = 6_000;
const MOST_FILES: usize = 4;

/// `files` are the project with the patch. None if the failing test's code is not known.
pub fn prompt(
    prompts: &Prompts,
    failure: &Failure,
    file_diffs: &[FileDiff],
    files: &dyn Repository,
) -> Reply<Option<Prompt>> {
    let Some((test, file)) = failure.source.as_ref().and_then(|test| Some((test, files.text(&test.file)?))) else {
        return Ok(None);
    };
    let lines = |file: &str, line, text: &str| Region {
        file: file.into(),
        line,
        text: text.into(),
        test: false,
        function: None,
    };
    let file_diffs = &file_diffs[..file_diffs.len().min(MOST_FILES)];
    let share = ROOM / file_diffs.len().max(1);
    let diff = |own: &FileDiff| {
        let [old, new] = own.texts();
        let text = TextDiff::from_lines(old, new).unified_diff().to_string();
        // What marks a secret may be cut off.
        secrets::learn_from(&text);
        Listing { file: own.path.clone(), text: cut_middle(text.trim_end(), share / 4), ..Listing::default() }
    };
    // The docs of a function may stand above it, and its like beside it.
    let code = |own: &FileDiff| {
        let [old, new] = own.files()?;
        let line = new.line_of(own.hunks().first()?.new.start);
        let functions = Changed::of_files(&old, &new);
        let around = window(&lines(&own.path, 1, &new.text), line, share / 2);
        let is_cut = |changed: &&Changed| !around.text.contains(changed.new.text.lines().next().unwrap_or_default());
        let others =
            Vec::from_iter(functions.iter().filter(is_cut).take(2).map(|changed| window(&changed.new, 0, share / 8)));
        Some(others.into_iter().chain([around]))
    };
    let shown = UnderReview {
        test: failure.id.clone(),
        error: error(failure, ROOM / 16),
        tests: vec![
            window(&lines(&test.file, 1, &file), 1, ROOM / 12),
            window(&lines(&test.file, test.line, &test.text), failure.failing_line().unwrap_or(test.line), ROOM / 6),
        ],
        diffs: file_diffs.iter().map(diff).collect(),
        code: file_diffs.iter().filter_map(code).flatten().collect(),
    };
    let system = prompts.text("reviewer", &Variables::default())?;
    Ok(Some(Prompt { system, user: prompts.text("patch", &shown)?, ..Prompt::default() }))
}

/// What a reply does to the tests, if anything.
pub fn tests_in(reply: &str, failure: &Failure, files: &dyn Repository) -> Option<Patch> {
    let test = failure.source.as_ref()?;
    let likely =
        Region { file: test.file.clone(), line: test.line, text: test.text.clone(), test: true, function: None };
    let file_diffs = revise(&[&likely], files, &reply::parse(reply).blocks).ok()?;
    let tests = Vec::from_iter(file_diffs.iter().filter_map(|own| own.split().0));
    (!tests.is_empty()).then(|| FileDiff::patch(&tests))
}

/// The runs of one review, with the patch and without it.
#[derive(Default)]
pub struct Review(Awaited);

impl Review {
    pub fn begin(cx: &mut Context, pass: CandidateId) -> Reply<Self> {
        let session = cx.engine.session();
        let patch = session.patch(pass);
        let goal = cx.engine.goal().filter(|goal| goal.outside.is_none());
        let files = cx.engine.repository(Patch::default()).zip(cx.engine.repository(patch.clone()));
        let (Some(goal), Some((old, new)), Some(failure), Some(tree)) =
            (goal, files, session.targets().first().cloned(), session.tree.clone())
        else {
            return Ok(Review::default());
        };
        drop(session);
        let file_diff = |path: &str| FileDiff {
            path: path.into(),
            old: old.text(path),
            new: new.text(path),
            ..FileDiff::default()
        };
        let file_diffs = Vec::from_iter(patch.paths().into_iter().map(file_diff));
        let Some(prompt) = prompt(cx.prompts, &failure, &file_diffs, &*new)? else { return Ok(Review::default()) };
        cx.working(REVIEWING.into());
        let exchange = cx.record(&prompt, &[]);
        let text = match cx.model.answer(&prompt, REPLY, None) {
            // The patch is still worth having.
            Err(error @ (ModelError::TooLong(_) | ModelError::Failed(_))) => {
                cx.engine.emit(Event::Warned { text: format!("the patch is not reviewed: {error}") });
                return Ok(Review::default());
            }
            answer => text_of(&answer?.tokens),
        };
        let tests = tests_in(&text, &failure, &*new);
        cx.engine.emit(Event::Replied { exchange, text });
        let request = |patch| {
            cx.engine.request(TestRequest {
                snapshot: Snapshot::Tree(tree.clone()),
                patch,
                probe: review::probe(&goal),
            })
        };
        let tickets = tests.into_iter().flat_map(|tests| [patch.then(&tests), tests]).map(request);
        Ok(Review(Awaited::new(tickets)))
    }

    pub fn findings(&mut self, cx: &Context) -> Poll<Option<Evidence>> {
        let seen = std::task::ready!(self.0.poll(cx.engine));
        Poll::Ready(match (&seen[..], cx.engine.goal()) {
            ([patched, unpatched], Some(goal)) => review::findings(patched, unpatched, &goal),
            _ => None,
        })
    }
}
