//! The terminal interface. Its loop folds events and draws; anything slow runs on another thread.

mod app;
mod cursor;
mod draw;
mod editor;
mod effect;
mod highlight;
mod keymap;
mod listing;
mod look;
mod overlay;
mod pages;
mod panes;
mod popup;
mod popup_keys;
mod replay;
mod terminal;
#[cfg(test)]
mod tests;
mod text;
mod theme;
mod update;

use self::effect::Effect;
use self::look::{Look, News};
use std::time::Duration;

use anyhow::Result;
use crossterm::event::EventStream;
use futures_util::StreamExt;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::time::{Instant, sleep_until};

use self::app::App;
use self::highlight::Highlighter;
use self::keymap::Keymap;
use self::popup::Popup;
pub use self::terminal::restore as restore_terminal;
use self::theme::Theme;
use crate::config::Options;
use crate::engine::log::Log;
use crate::engine::{Command, Engine, Evaluation, Job, Restart, World, evaluate};
use crate::session::{Event, Record, Session, Stop};
use crate::{runtime, view, wire};

/// Events are drawn at most this often. A key is drawn at once.
const FRAME: Duration = Duration::from_millis(50);
/// Editors save in several steps, and formatters follow them.
const SETTLE: Duration = Duration::from_millis(300);

/// The settings of the interface, checked before it takes the terminal.
pub struct Setup {
    look: Look,
    news: UnboundedReceiver<News>,
}

impl Setup {
    pub fn load(options: &Options) -> Result<Self> {
        let variable = |name| std::env::var(name).unwrap_or_default();
        let name = if variable("NO_COLOR").is_empty() { options.theme.as_deref().unwrap_or("dark") } else { "mono" };
        let theme = Theme::load(name, matches!(&*variable("COLORTERM"), "truecolor" | "24bit") || cfg!(windows))?;
        let (post, news) = unbounded_channel();
        let done = post.clone();
        let highlighter = Highlighter::new(move || _ = done.send(News::Redraw));
        Ok(Setup { look: Look { theme, keymap: Keymap::new(&options.keys)?, highlighter, post }, news })
    }
}

pub struct Ending {
    pub session: Session,
    /// What that is folded from.
    pub records: Vec<Record>,
    pub interrupted: bool,
}

/// With `watch`, the search starts again whenever a source file changes.
pub fn run(job: Job, saved: Option<(Log, Vec<Record>)>, Setup { look, news }: Setup, watch: bool) -> Result<Ending> {
    let post = look.post.clone();
    let _watcher = watch.then(|| job.watch(move || _ = post.send(News::FilesChanged))).transpose()?;
    let app = App { watching: watch, has_no_model: job.model.is_none(), ..App::default() };
    let engine = Engine::start(Job { wants_preview: true, ..job.clone() }, World::real(), saved)?;
    Interface::new(Some(Live { job, engine }), app, look).show(news)
}

/// Shows an exported session. There is no engine, so nothing can be run or written.
pub fn read(records: &[Record], Setup { look, news }: Setup) -> Result<Ending> {
    let mut app = App { is_read_only: true, ..App::default() };
    records.iter().for_each(|record| app.hear(record));
    (app.note, app.popup) = (None, None);
    app.follow();
    Interface::new(None, app, look).show(news)
}

type Chore = Box<dyn FnOnce(&Job) -> Result<News> + Send>;

struct Live {
    job: Job,
    engine: Engine,
}

struct Interface {
    live: Option<Live>,
    app: App,
    look: Look,
    /// The session's lasting events, for an export.
    records: Vec<Record>,
    /// The events that come are of a session that has been left, until the next begins.
    restarting: bool,
    /// When the last event came.
    heard: Instant,
}

impl Interface {
    fn new(live: Option<Live>, app: App, look: Look) -> Self {
        Interface { live, app, look, records: Vec::new(), restarting: false, heard: Instant::now() }
    }

    fn show(mut self, news: UnboundedReceiver<News>) -> Result<Ending> {
        let interrupted = runtime::block_on(self.run(news));
        terminal::restore();
        // An accept or an undo may have been under way.
        self.live.take().into_iter().flat_map(|live| live.engine.finish()).for_each(|record| self.follow(&record));
        Ok(Ending { session: self.app.session, records: self.records, interrupted: interrupted? })
    }

    /// Returns whether it was interrupted.
    async fn run(&mut self, mut news: UnboundedReceiver<News>) -> Result<bool> {
        let mut interrupted = std::pin::pin!(runtime::interrupted());
        let mut screen = terminal::take()?;
        let mut inputs = EventStream::new();
        let mut redraw = Some(Instant::now());
        let mut restart = None;
        let mut drawn = Instant::now();
        loop {
            tokio::select! {
                biased;
                () = &mut interrupted => return Ok(true),
                input = inputs.next() => {
                    let Some(Ok(input)) = input else { return Ok(true) };
                    self.app.input(&input, &self.look);
                    redraw = Some(Instant::now());
                }
                () = until(redraw) => {}
                () = until(restart) => {
                    restart = None;
                    self.app.effects.push(Effect::Restart(Restart::TheSame));
                }
                Some(record) = next_event(&mut self.live) => {
                    self.follow(&record);
                    redraw = Some(drawn + FRAME);
                    // A resumed session's history arrives all at once.
                    if self.live.as_ref().is_some_and(|live| !live.engine.events.is_empty()) {
                        redraw = Some(Instant::now() + FRAME);
                        continue;
                    }
                }
                Some(news) = news.recv() => {
                    match news {
                        News::FilesChanged => restart = Some(Instant::now() + SETTLE),
                        news => self.hear(news)?,
                    }
                    redraw = Some(Instant::now());
                }
            }
            self.app.ask_for_recordings();
            for effect in std::mem::take(&mut self.app.effects) {
                match effect {
                    Effect::Quit { interrupted } => return Ok(interrupted),
                    Effect::Edit(_) | Effect::Visit(_) | Effect::Suspend => {
                        // The stream's thread would take the editor's keys.
                        drop(inputs);
                        terminal::restore();
                        self.perform(effect)?;
                        (screen, inputs) = (terminal::take()?, EventStream::new());
                    }
                    effect => self.perform(effect)?,
                }
            }
            let session = &self.app.session;
            let is_green = session.stopped == Some(Stop::Green) && self.app.recording().is_none();
            let nothing_to_show = session.candidates.is_empty() && (session.error.is_some() || is_green);
            if nothing_to_show && !self.app.watching && self.live.is_some() {
                return Ok(false);
            }
            if redraw.is_some_and(|due| due <= Instant::now()) {
                let running = session.is_searching() && self.live.is_some();
                if running || self.app.clock == 0.0 {
                    self.app.clock = session.seconds + self.heard.elapsed().as_secs_f64();
                }
                screen.draw(|frame| draw::draw(frame, &mut self.app, &self.look))?;
                drawn = Instant::now();
                // When idle, nothing wakes the loop.
                redraw = running.then(|| drawn + Duration::from_secs(1));
            }
        }
    }

    fn follow(&mut self, record: &Record) {
        if matches!(record.event, Event::Started { .. }) {
            (self.app, self.restarting) = (self.app.anew(), false);
            self.records.clear();
        }
        if !self.restarting {
            self.app.hear(record);
            self.records.extend(record.event.is_lasting().then(|| record.clone()));
            self.heard = Instant::now();
        }
    }

    fn hear(&mut self, news: News) -> Result<()> {
        match news {
            News::Redraw | News::FilesChanged => {}
            News::Note(note) => self.app.note = Some(note),
            News::Copy(patch) => {
                terminal::copy(&patch)?;
                self.app.note = Some(
                    "the patch is on the clipboard, if your terminal allows that (in tmux: set-clipboard on)".into(),
                );
            }
            News::Functions(functions) => {
                if let Some(Popup::Finder { field, matches, .. }) = &mut self.app.popup {
                    *matches = popup_keys::find(&functions, field.value());
                }
                self.app.functions = Some(functions);
            }
        }
        Ok(())
    }

    fn perform(&mut self, effect: Effect) -> Result<()> {
        let Some(Live { job, engine }) = &self.live else {
            if effect == Effect::Suspend {
                terminal::suspend();
            }
            return Ok(());
        };
        let session = &self.app.session;
        let in_background = |work: Chore| {
            let job = job.clone();
            let post = self.look.post.clone();
            std::thread::spawn(move || post.send(work(&job).unwrap_or_else(|error| News::Note(format!("{error:#}")))));
        };
        match effect {
            Effect::Quit { .. } => {}
            Effect::Send(command) => engine.send(command),
            Effect::Suspend => terminal::suspend(),
            Effect::Edit(site) => match editor::edit(
                session.text(site),
                session.suspects[site.suspect].code.file.rsplit('.').next().unwrap_or("txt"),
            ) {
                Ok(text) => {
                    (self.app.moved, self.app.growing) = (true, Some(Vec::new()));
                    engine.send(Command::Edit { site, text });
                }
                Err(error) => self.app.note = Some(format!("{error:#}")),
            },
            Effect::Visit(place) => {
                let key = self.look.keymap.key(keymap::Action::Restart);
                self.app.note = match editor::visit(&job.project.root.join(&place.file), place.line) {
                    Ok(()) => (!self.app.watching)
                        .then(|| format!("if you saved a change, press {key} to run the tests again")),
                    Err(error) => Some(format!("{error:#}")),
                };
            }
            Effect::Restart(restart) => {
                engine.restart(restart);
                (self.app, self.restarting) = (self.app.anew(), true);
                self.records.clear();
                self.heard = Instant::now();
            }
            Effect::Evaluate(place, expression) => {
                let session = session.clone();
                in_background(Box::new(move |job| {
                    let tester = &mut job.worker(job.tree(), Default::default())?;
                    let Evaluation { outcome, line, has_differed } =
                        evaluate(tester, job, &session, place, &expression)?;
                    let outcome = outcome
                        .map_or_else(|error| format!("raises {}", error.text), |value| format!("= {}", value.text));
                    let note = if has_differed { " (but the line had other values this time)" } else { "" };
                    Ok(News::Note(format!("before line {line}, {expression} {outcome}{note}")))
                }));
            }
            Effect::ListFunctions => in_background(Box::new(|job| Ok(News::Functions(job.functions())))),
            Effect::Copy(id) => {
                let patch = session.whole_patch(id);
                let applied = session.accepted == Some(id);
                in_background(Box::new(move |job| Ok(News::Copy(job.diff(&patch, applied)?))));
            }
            Effect::Export(id) => {
                let session = session.clone();
                in_background(Box::new(move |job| {
                    let patch = job.diff(&session.whole_patch(id), session.accepted == Some(id))?;
                    let path = job.export(&patch, "patch")?;
                    let account =
                        view::report::of_a_patch(&session, &session.candidates[id], &String::from_utf8_lossy(&patch));
                    std::fs::write(path.with_extension("md"), account)?;
                    Ok(News::Note(format!("saved {}, and a report beside it (.md)", path.display())))
                }));
            }
            Effect::Share => {
                let session = session.clone();
                let records = self.records.clone();
                in_background(Box::new(move |job| {
                    let path = job.export(&wire::shared::write(&session, &records)?, "aprt")?;
                    Ok(News::Note(format!("saved {}; `aprt open` shows it on any machine", path.display())))
                }));
            }
        }
        Ok(())
    }
}

async fn next_event(live: &mut Option<Live>) -> Option<Record> {
    live.as_mut()?.engine.events.recv().await
}

async fn until(time: Option<Instant>) {
    match time {
        Some(time) => sleep_until(time).await,
        None => std::future::pending().await,
    }
}
