//! Errors that end with a next step.

use std::cell::Cell;
use std::fmt;
use std::panic::{self, AssertUnwindSafe};

/// Why aprt cannot go on, and what the user can do about it.
#[derive(Clone, Debug, PartialEq)]
pub struct Refusal {
    pub cause: String,
    pub hint: String,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.cause)
    }
}

impl std::error::Error for Refusal {}

impl From<&anyhow::Error> for Refusal {
    fn from(error: &anyhow::Error) -> Self {
        let hint = match error.downcast_ref::<Refusal>() {
            Some(refusal) => refusal.hint.clone(),
            None => "run `aprt doctor` to check the project, the model and the device".into(),
        };
        Refusal { cause: format!("{error:#}"), hint }
    }
}

pub fn refuse(cause: impl fmt::Display, hint: impl fmt::Display) -> anyhow::Error {
    Refusal { cause: cause.to_string(), hint: hint.to_string() }.into()
}

pub trait OrRefuse<T> {
    /// Puts `what` before the error and `hint` after it, unless it has a hint already.
    fn or_refuse(self, what: impl fmt::Display, hint: impl fmt::Display) -> anyhow::Result<T>;
}

impl<T, E: Into<anyhow::Error>> OrRefuse<T> for Result<T, E> {
    fn or_refuse(self, what: impl fmt::Display, hint: impl fmt::Display) -> anyhow::Result<T> {
        self.map_err(|error| match error.into() {
            error if error.is::<Refusal>() => error,
            error => refuse(format!("{what}: {error:#}"), hint),
        })
    }
}

thread_local!(static CONTAINED: Cell<bool> = const { Cell::new(false) });

/// Turns a panic into an error, for libraries that assert on what they parse.
pub fn contain<T>(work: impl FnOnce() -> anyhow::Result<T>) -> anyhow::Result<T> {
    let outer = CONTAINED.replace(true);
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    CONTAINED.set(outer);
    result.unwrap_or_else(|payload| {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied());
        Err(anyhow::anyhow!("{}", text.unwrap_or("internal error")))
    })
}

/// Runs `before` ahead of the usual panic message, which `contain` silences.
pub fn on_panic(before: impl Fn() + Send + Sync + 'static) {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |info| {
        if !CONTAINED.get() {
            before();
            report(info);
        }
    }));
}
