//! What some functions give for the arguments that tests gave them, and for arguments near those.

use std::collections::BTreeMap;

/// With fewer varied calls in common, to find no difference says nothing.
const COMPARABLE: usize = 4;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sample {
    /// As in `page_count(30, 10)`.
    pub call: String,
    /// The result, what a function with none has changed, or the name of the error.
    pub text: String,
    /// The same for the same outcome, and for all errors.
    pub digest: String,
    pub raises: bool,
    /// What the error says.
    pub message: String,
    /// If no test made just this call: the key of the call that it is a variation of, and the argument that differs.
    pub varies: Option<(String, String)>,
    /// It is an example in the function's docs.
    pub is_documented: bool,
    /// It comes from a test that passed without a patch.
    pub of_passing: bool,
    /// `call` and `text` are source code.
    pub is_literal: bool,
    /// It is compared, but never quoted.
    pub is_secret: bool,
}

impl Sample {
    pub fn is_varied(&self) -> bool {
        self.varies.is_some()
    }

    /// As in "gives 3".
    pub fn outcome(&self) -> String {
        format!("{} {}", if self.raises { "raises" } else { "gives" }, self.text)
    }
}

/// Samples by a digest of their function and arguments, which is the same under any patch.
#[derive(Clone, Debug, Default)]
pub struct Behaviour(pub BTreeMap<String, Sample>);

impl Behaviour {
    /// A call that a test makes counts as that, and not as a variation of another.
    pub fn add(&mut self, key: String, sample: Sample) {
        if self.0.get(&key).is_none_or(|known| known.is_varied() && !sample.is_varied()) {
            self.0.insert(key, sample);
        }
    }

    /// The calls that both have made, with this one's sample first.
    pub fn shared<'a>(&'a self, other: &'a Behaviour) -> impl Iterator<Item = (&'a Sample, &'a Sample)> {
        self.0.iter().filter_map(|(key, own)| Some((own, other.0.get(key)?)))
    }

    pub fn compare<'a>(&'a self, other: &'a Behaviour) -> Likeness<'a> {
        match clearest(self.shared(other).filter(|(own, theirs)| own.digest != theirs.digest)) {
            Some((own, theirs)) => Likeness::Differs(own, theirs),
            None if self.shared(other).filter(|(own, _)| own.is_varied()).count() >= COMPARABLE => Likeness::Same,
            None => Likeness::Unknown,
        }
    }
}

#[derive(Debug, PartialEq)]
pub enum Likeness<'a> {
    Same,
    /// With the difference that is easiest to read.
    Differs(&'a Sample, &'a Sample),
    Unknown,
}

/// Lower for a difference that is easier to read.
pub fn obscurity(own: &Sample, theirs: &Sample) -> (bool, bool, bool, bool, usize) {
    let is_secret = own.is_secret || theirs.is_secret;
    let raises = own.raises || theirs.raises;
    (is_secret, own.text == theirs.text, raises, !own.is_literal, own.call.len() + own.text.len())
}

pub fn clearest<'a>(pairs: impl Iterator<Item = (&'a Sample, &'a Sample)>) -> Option<(&'a Sample, &'a Sample)> {
    pairs.min_by_key(|(own, theirs)| obscurity(own, theirs))
}

/// As in "`page_count(30, 10)` gives 4, not 3".
pub fn contrast(now: &Sample, otherwise: &Sample) -> String {
    match () {
        () if now.is_secret || otherwise.is_secret => "a call that may contain a secret has a different result".into(),
        () if now.text == otherwise.text => format!("`{}` has a different result", now.call),
        () if otherwise.raises => format!("`{}` {}, not an error", now.call, now.outcome()),
        () => format!("`{}` {}, not {}", now.call, now.outcome(), otherwise.text),
    }
}
