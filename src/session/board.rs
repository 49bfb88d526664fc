//! A session that several threads add to and wait on.

use std::time::Instant;

use parking_lot::{Condvar, MappedMutexGuard, Mutex, MutexGuard};

use super::{Event, Record, Session};

type Sink = Box<dyn FnMut(Record) + Send>;

pub struct Board {
    state: Mutex<(Session, Sink)>,
    changed: Condvar,
    opened: Instant,
    /// The session's age when the board was opened.
    age: f64,
}

impl Board {
    /// `sink` gets every event, in the order in which they were folded.
    pub fn new(session: Session, sink: impl FnMut(Record) + Send + 'static) -> Self {
        Board {
            age: session.seconds,
            state: Mutex::new((session, Box::new(sink))),
            changed: Condvar::new(),
            opened: Instant::now(),
        }
    }

    /// Seconds since the session began.
    pub fn age(&self) -> f64 {
        self.age + self.opened.elapsed().as_secs_f64()
    }

    /// Let go of it before emitting.
    pub fn session(&self) -> MappedMutexGuard<'_, Session> {
        MutexGuard::map(self.state.lock(), |(session, _)| session)
    }

    pub fn emit(&self, event: Event) {
        self.decide(|_| (Some(event), ()));
    }

    /// Looks at the session and emits an event, with nothing happening in between.
    pub fn decide<T>(&self, decide: impl FnOnce(&Session) -> (Option<Event>, T)) -> T {
        let (session, sink) = &mut *self.state.lock();
        let (event, answer) = decide(session);
        if let Some(event) = event {
            let record = Record { at: (self.age() * 1e3).round() / 1e3, event };
            session.apply(&record);
            sink(record);
        }
        self.changed.notify_all();
        answer
    }

    /// Makes waiters look again, at something that is not in the session.
    pub fn nudge(&self) {
        self.decide(|_| (None, ()));
    }

    pub fn wait_until(&self, mut ready: impl FnMut(&Session) -> bool) {
        self.changed.wait_while(&mut self.state.lock(), |(session, _)| !ready(session));
    }
}
