//! Why code is suspected.

use std::fmt;

#[derive(Clone, Debug, PartialEq)]
pub enum Reason {
    Named,
    Chosen,
    /// The tests that run its most suspicious line.
    Covered {
        failing: u32,
        passing: u32,
    },
    /// The value that the test saw was computed here.
    Made {
        value: String,
    },
    PassesOn,
    Sums,
    Feeds,
    Steers,
    Unrelated,
    NamedByTest,
    Reachable,
    /// The code that runs is built from it.
    SourceOf {
        file: String,
    },
    /// For a cache, a shared fixture or a constant.
    RanEarlier,
    /// No run was seen, and nothing else speaks for it.
    InTheProject,
    RaisedHere,
    OnStack,
    CalledOnFailingLine,
    InTestName,
    InMessage,
    InHint,
    Uncommitted,
    InLastCommit,
    /// The failing tests pass in the last commit.
    BrokenSinceCommit,
    /// They fail there in the same way.
    BrokenInCommit,
    /// Taking back what has changed here makes the tests pass.
    BreaksIt,
    /// It is data, and the failing run reads it.
    ReadBy {
        function: String,
    },
    Unwritten,
    Doubted,
    PatchHelps,
    Patched,
    /// The tests pass with a change where it is called, which may only make up for its fault.
    CallPatched,
    /// The failing tests pass if the condition on this line is made to hold always, or never.
    Forced {
        line: u32,
        holds: bool,
    },
    /// Only in stored sessions: they pass if this code has this value where it now has another.
    Needs {
        line: u32,
        code: String,
        value: String,
    },
    Reviewed {
        faulty: bool,
        why: String,
    },
    /// Words from an old log, which count as no kind of evidence.
    Other {
        text: String,
    },
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Reason::Named => "named with --at",
            Reason::Chosen => "your choice",
            // Until the suite has run, it is not known whether a passing test does.
            Reason::Covered { failing, passing: 0 } => {
                return write!(f, "run by {failing} failing {}", if *failing == 1 { "test" } else { "tests" });
            }
            Reason::Covered { failing, passing } => {
                let tests = if *passing == 1 { "test" } else { "tests" };
                return write!(f, "run by {failing} failing and {passing} passing {tests}");
            }
            Reason::Made { value } => return write!(f, "produced the value {value}"),
            Reason::PassesOn => "only passes the value on",
            Reason::Sums => "only combines the results of other functions",
            Reason::Feeds => "computes a value that leads to the failure",
            Reason::Steers => "has a condition that leads to the failure",
            Reason::Unrelated => "the failure was not traced to it",
            Reason::NamedByTest => "the test names it",
            Reason::Reachable => "reachable from the test",
            Reason::SourceOf { file } => return write!(f, "the generated file {file} has a function of the same name"),
            Reason::RanEarlier => "ran before the test, which uses its result",
            Reason::InTheProject => "may run where aprt cannot observe it",
            Reason::RaisedHere => "the error is raised here",
            Reason::OnStack => "on the stack",
            Reason::CalledOnFailingLine => "called on the failing line",
            Reason::InTestName => "in the test's name",
            Reason::InMessage => "the error message mentions it",
            Reason::InHint => "your hint names it",
            Reason::Uncommitted => "has uncommitted changes",
            Reason::InLastCommit => "changed in the last commit",
            Reason::BrokenSinceCommit => "the tests pass in the last commit",
            Reason::BrokenInCommit => "the tests fail in the last commit too",
            Reason::BreaksIt => "the change here breaks the tests",
            Reason::ReadBy { function } => return write!(f, "data that {function} reads"),
            Reason::Unwritten => "is not implemented yet",
            Reason::Doubted => "the model finds a token here unlikely",
            Reason::PatchHelps => "a patch here fixes a test",
            Reason::Patched => "a patch changes it",
            Reason::CallPatched => "a patch to its caller passes",
            Reason::Forced { line, holds } => {
                let when = if *holds { "true" } else { "false" };
                return write!(f, "the failure disappears if the condition on line {line} is forced to {when}");
            }
            Reason::Needs { line, code, value } => {
                return write!(f, "the failure disappears if `{code}` on line {line} is {value}");
            }
            // Nothing can check the model's reason, and a small model's is often false.
            Reason::Reviewed { faulty: true, .. } => "the model suspects it",
            Reason::Reviewed { faulty: false, .. } => "the model finds no bug in it",
            Reason::Other { text } => text,
        })
    }
}

/// Each once, in the order in which they were found.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reasons(pub Vec<Reason>);

impl Reasons {
    pub fn has(&self, reason: &Reason) -> bool {
        self.0.contains(reason)
    }

    /// The lines whose condition has been forced with success, each with the way.
    pub fn forced(&self) -> impl Iterator<Item = (u32, bool)> {
        self.0
            .iter()
            .filter_map(|reason| if let Reason::Forced { line, holds } = *reason { Some((line, holds)) } else { None })
    }

    pub fn add(&mut self, reason: Reason) {
        if !self.has(&reason) {
            self.0.push(reason);
        }
    }
}

impl fmt::Display for Reasons {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(Reason::to_string).collect::<Vec<_>>().join("; "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn passing_tests_are_mentioned_only_once_some_are_known() {
        assert_eq!(Reason::Covered { failing: 1, passing: 0 }.to_string(), "run by 1 failing test");
        assert_eq!(Reason::Covered { failing: 2, passing: 3 }.to_string(), "run by 2 failing and 3 passing tests");
    }
}
