//! Carries out the tools, and keeps what makes the next call quick.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::Value as Json;
use tokio::sync::mpsc::UnboundedSender;

use super::tools::{self, Request};
use super::{replies, values};
use crate::config::Options;
use crate::engine::log::Log;
use crate::engine::{self, Check, Engine, Job, Mode, Submission, Warm};
use crate::error::{contain, refuse};
use crate::model::{self, ModelStore, Source};
use crate::repo::{Project, diff};
use crate::session::{Event, RecordingKey, Session, Stop, TreeId};
use crate::view;

/// Seconds of search. Many clients give up on a call after a minute.
const TIME_LIMIT: f64 = 45.0;
/// Progress is told after so many candidates.
const TOLD_EVERY: usize = 10;
/// If explaining took longer, the next edit is explained from the failing test alone.
const QUICK: Duration = Duration::from_secs(1);

type Progress = UnboundedSender<String>;

pub struct Service {
    project: Project,
    flags: Options,
    warm: Warm,
    /// The test command and the options that `warm` was made for.
    setting: Option<(Vec<String>, Options)>,
    /// The last session of `explain` or `locate`, and the `test` that it was given.
    explained: Option<Arc<Session>>,
    test: String,
    /// The call at hand need not wait for a slow suite.
    wants_preview: bool,
    /// The last run of the whole suite, with its coverage, was not `QUICK`.
    is_slow: bool,
    /// Each tool's last reply, and the files that it holds for.
    replies: HashMap<String, (TreeId, Vec<Json>)>,
}

/// Ends a thread's test runs when the call that waits for it is dropped.
struct Cancel(Arc<AtomicBool>);

impl Drop for Cancel {
    fn drop(&mut self) {
        self.0.store(true, Ordering::SeqCst);
    }
}

fn listed(text: &str) -> Vec<String> {
    Vec::from_iter((!text.is_empty()).then(|| text.into()))
}

impl Service {
    pub fn new(project: Project, flags: Options) -> Self {
        Service {
            project,
            flags,
            warm: Warm::default(),
            setting: None,
            explained: None,
            test: String::new(),
            wants_preview: true,
            is_slow: false,
            replies: HashMap::new(),
        }
    }

    /// The first page of the reply, or the one that is asked for.
    pub async fn answer(&mut self, tool: &str, request: Request, progress: Progress) -> Result<Json> {
        // If this call fails, no later page may pass for its own.
        if !matches!(request, Request::Page(_)) {
            self.replies.remove(tool);
        }
        self.wants_preview = !matches!(&request, Request::Explain(look) if look.fresh);
        let (tree, pages) = match request {
            Request::Page(number) => return self.page(tool, number).await,
            Request::Explain(look) => {
                self.explained(Some(look), &progress).await.map(|own| (own.tree.clone(), replies::explain(&own)))?
            }
            Request::Locate(look) => {
                self.wants_preview = false;
                self.explained.take_if(|session| session.is_preview());
                self.explained(Some(look), &progress).await.map(|own| (own.tree.clone(), replies::locate(&own)))?
            }
            Request::Call(which) => {
                let session = self.explained(None, &progress).await?;
                (session.tree.clone(), values::call(&session, &which)?)
            }
            Request::Origin(which) => {
                let session = self.explained(None, &progress).await?;
                (session.tree.clone(), values::origin(&session, &which)?)
            }
            Request::Search(search) => {
                let session = self.explained(None, &progress).await?;
                (session.tree.clone(), values::search(&session, &search.text)?)
            }
            Request::Evaluate(which) => self.evaluate(which, &progress).await?,
            Request::Fix(fix) => self.fix(fix, &progress).await?,
            Request::Check(check) => self.check(check, progress).await?,
        };
        let first = pages.first().cloned().unwrap_or_default();
        self.replies.extend(tree.map(|tree| (tool.into(), (tree, pages))));
        Ok(first)
    }

    async fn page(&mut self, tool: &str, number: usize) -> Result<Json> {
        let job = self.job(Options::default(), Mode::Locate)?;
        let now = self.in_a_thread(move |_, _| Ok(job.tree().look().id)).await?;
        let hint = format!("call `{tool}` without `page`");
        match self.replies.get(tool) {
            None => Err(refuse(format!("`{tool}` has given no reply yet"), hint)),
            Some((then, _)) if *then != now => Err(refuse("the files have changed since that reply", hint)),
            Some((_, pages)) => pages.get(number.wrapping_sub(1)).cloned().ok_or_else(|| {
                refuse(
                    format!("there is no page {number}"),
                    format!("the last reply has {}", view::count(pages.len(), "page")),
                )
            }),
        }
    }

    /// The configuration is read anew, since it may have been edited too.
    fn job(&mut self, own: Options, mode: Mode) -> Result<Job> {
        let job = Job::configured(self.project.clone(), self.flags.clone(), mode)?;
        let setting = Some((job.suite()?.command, job.options.clone()));
        if setting != self.setting {
            (self.setting, self.warm, self.explained) = (setting, Warm::default(), None);
        }
        Ok(Job { options: own.clone().or(job.options.clone()).checked()?, flags: own.or(job.flags.clone()), ..job })
    }

    async fn in_a_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Warm, Arc<AtomicBool>) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let warm = self.warm.clone();
        let cancel = Cancel(Arc::default());
        let flag = cancel.0.clone();
        let thread = tokio::task::spawn_blocking(move || {
            warm.settle();
            contain(|| work(&warm, flag))
        });
        thread.await?
    }

    /// Without `look`, it is of the same tests as last time.
    async fn explained(&mut self, look: Option<tools::Look>, progress: &Progress) -> Result<Arc<Session>> {
        let is_fresh = look.as_ref().is_some_and(|look| look.fresh);
        if let Some(look) = look.filter(|look| look.fresh || look.test != self.test) {
            (self.test, self.explained) = (look.test, None);
        }
        let job = self.job(Options { test: listed(&self.test), ..Options::default() }, Mode::Explain)?;
        if let Some(session) = self.explained.clone() {
            let (old, job) = (session.clone(), job.clone());
            if self.in_a_thread(move |warm, cancel| Ok(warm.bears_out(&old, &job, cancel))).await? {
                return Ok(session);
            }
        }
        let last = self.explained.take().filter(|last| self.is_slow && last.recording(RecordingKey::FIRST).is_some());
        let was_red = last.and_then(|last| Some(last.baseline.as_ref()?.targets.first()?.id.clone()));
        let job = Job { wants_preview: self.wants_preview, was_red, is_fresh, ..job };
        let start = Instant::now();
        let session = self.search(job, Some(Log::unsaved()), progress).await?;
        self.is_slow = session.is_preview() || start.elapsed() > QUICK;
        Ok(self.explained.insert(session.into()).clone())
    }

    async fn search(&self, job: Job, log: Option<Log>, progress: &Progress) -> Result<Session> {
        self.in_a_thread(|_, _| Ok(())).await?;
        let _ = progress.send("running the tests".into());
        let ends_at_a_preview = job.mode == Mode::Explain;
        let mut engine = Engine::start(job, self.warm.world(), log.map(|log| (log, Vec::new())))?;
        let mut session = Session::default();
        while let Some(record) = engine.events.recv().await {
            session.apply(&record);
            let stage = match &record.event {
                Event::Reproduced { .. } => view::baseline(&session),
                Event::Working { on } if !on.is_empty() => Some(on.clone()),
                Event::Judged { .. } if session.tested() % TOLD_EVERY == 1 => {
                    Some(format!("{} tested", session.tested()))
                }
                _ => None,
            };
            stage.into_iter().for_each(|stage| _ = progress.send(stage));
            let is_previewed =
                ends_at_a_preview && session.is_preview() && session.recording(RecordingKey::FIRST).is_some();
            if is_previewed || session.error.is_some() || session.stopped == Some(Stop::Green) || session.is_settled() {
                break;
            }
        }
        session.error.take().map_or(Ok(session), |error| Err(error.into()))
    }

    async fn evaluate(&mut self, which: tools::Evaluate, progress: &Progress) -> Result<(Option<TreeId>, Vec<Json>)> {
        let session = self.explained(None, progress).await?;
        let job = self.job(Options::default(), Mode::Explain)?;
        let work = move |warm: &Warm, cancel| {
            let step = values::step_to_evaluate(&session, &which)?;
            let tester = &mut *warm.tester(&job, job.tree(), cancel)?;
            let evaluation = engine::evaluate(tester, &job, &session, (0, step), &which.expression)?;
            Ok((session.tree.clone(), vec![values::evaluation(&session, step, &which.expression, &evaluation)?]))
        };
        self.in_a_thread(work).await
    }

    /// Without a model, the diagnosis may still have a patch.
    async fn fix(&mut self, fix: tools::Fix, progress: &Progress) -> Result<(Option<TreeId>, Vec<Json>)> {
        let time_limit = Some(fix.time_limit).filter(|&seconds| seconds != 0.0);
        let own = Options {
            test: listed(&fix.test),
            at: listed(&fix.at),
            hint: listed(&fix.hint),
            time_limit,
            ..Options::default()
        };
        let mut job = self.job(own, Mode::Fix)?;
        job.options.time_limit.get_or_insert(TIME_LIMIT);
        job.model = match &job.options.server {
            Some(url) => Some(Source::Server(url.clone())),
            None => model::wanted(&job.options)?.ready(&ModelStore::from_environment()).map(Source::File),
        };
        let session = self.search(Job { wants_preview: true, ..job.clone() }, None, progress).await?;
        if job.model.is_none()
            && session.best().is_none()
            && !matches!(session.stopped, Some(Stop::Green | Stop::Diagnosed | Stop::NeedsConsent))
        {
            let name = job.options.model.as_ref().map(|name| format!(" {name}")).unwrap_or_default();
            let hint =
                format!("have the user run `aprt models pull{name}`, which downloads one; the other tools need none");
            return Err(refuse("fixing this failure needs a model, and there is no model on this machine", hint));
        }
        Ok((session.tree.clone(), replies::fix(&session, &job)?))
    }

    async fn check(&mut self, check: tools::Check, progress: Progress) -> Result<(Option<TreeId>, Vec<Json>)> {
        const NAME: &str = "the patch";
        let job = self.job(Options { test: listed(&check.test), ..Options::default() }, Mode::Fix)?;
        let work = move |warm: &Warm, cancel| {
            let submission = match check.patch.trim().is_empty() {
                true => Submission::uncommitted(&job)?,
                false => {
                    Submission::of_diff(&job.project, diff::read_given(&job.project, check.patch.into(), NAME)?, NAME)?
                }
            };
            let options = job.options.clone();
            let job = submission.job_before(job)?;
            // The warm testers are for the settings as they are now.
            let warm = &if job.options == options { warm.clone() } else { Warm::default() };
            let tree = job.tree();
            let progress = &|stage: &str| _ = progress.send(stage.into());
            let check = Check { job: &job, submission: &submission, with_values: false, progress };
            let review = check.run(&mut *warm.tester(&job, tree.clone(), cancel)?, &tree, None)?;
            Ok((review.session.tree.clone(), replies::check(&review, &submission.changes)?))
        };
        self.in_a_thread(work).await
    }
}
