//! What the tests said, on the wire.

use super::mirror::{Wire, mirror};
use crate::session;

mirror! {
    struct Frame for session::Frame {
        file: String,
        line: u32,
    }
}

mirror! {
    struct Excerpt for session::Excerpt {
        file: String,
        line: u32,
        text: String,
    }
}

mirror! {
    struct Locals for session::Locals {
        #[serde(flatten)]
        frame: Frame,
        values: Vec<(String, String)>,
    }
}

mirror! {
    #[derive(Default)]
    enum FailureKind for session::FailureKind {
        #[default]
        Failed,
        Hung,
        Unbuilt,
    }
}

mirror! {
    struct Failure for session::Failure {
        id: String,
        #[serde(default)]
        kind: FailureKind,
        message: String,
        report: String,
        frames: Vec<Frame>,
        place: Option<Frame>,
        source: Option<Excerpt>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        locals: Vec<Locals>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        helpers: Vec<Excerpt>,
    }
}

mirror! {
    struct Baseline for session::Baseline {
        runner: String,
        command: Vec<String>,
        targets: Vec<Failure>,
        others: Vec<Failure>,
        flaky: Vec<String>,
        passed: usize,
        log: String,
        commit: Option<String>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_partial: bool,
    }
}

mirror! {
    enum Stage for session::Stage { Targets, Related, Suite, }
}

mirror! {
    enum Outcome for session::Outcome { Passes, Unverified, Partial, Fails, Breaks, Hangs, Unbuildable, Conflicts, }
}

mirror! {
    struct Verdict for session::Verdict {
        outcome: Outcome,
        fixed: Vec<String>,
        passed: usize,
        failed: usize,
        failure: Option<Failure>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        unmet: Option<Box<Outside>>,
    }
}

mirror! {
    struct Outside for session::Outside {
        tests: Vec<String>,
        reaches: Vec<String>,
        obstacle: Option<String>,
    }
}

mirror! {
    struct Basis for session::Basis {
        #[serde(rename = "basis")]
        patched: String,
        #[serde(rename = "snapshot")]
        tree: Option<String>,
    }
}
