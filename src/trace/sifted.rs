//! What each of many edits would do in the calls of a function.

use std::collections::BTreeMap;

#[derive(Clone, Debug, PartialEq)]
pub struct Ending {
    /// Of the result and the arguments afterwards, or of the error and its message.
    pub digest: String,
    /// Beside Python's own, `Endless` for a call that was too slow, and `Abandoned` for one that would have had an effect.
    pub error: Option<String>,
    /// The result as Python prints it, cut short.
    pub text: String,
}

/// One call that a test made.
#[derive(Default)]
pub struct Sifted {
    /// None if the call could not be repeated.
    pub old: Option<Ending>,
    /// By the edit's index. Those are missing that there was no time for.
    pub new: BTreeMap<usize, Ending>,
}
