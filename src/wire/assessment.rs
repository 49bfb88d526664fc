//! Assessments, and the question that tells patches apart, on the wire.

use serde::{Deserialize, Serialize};

use super::mirror::{Wire, mirror};
use crate::session;

mirror! {
    enum Confidence for session::Confidence { Strong, Weak, Refuted, }
}

mirror! {
    enum Sign for session::Sign {
        DeadCode, Bypass, WrongError, RejectsValid, Lint, HardCoded, HidesCrash, Contradicted, Unmended,
        Confirmed, Generalises, Pinned, Exercised, Keeps, Answered, Diagnosed,
        Rival, Loose, Untaken, Deletion, Disturbs, Literal, Warning, Thin,
        EditsTests, SkipsTests, DeletesTests, SpecialCase, Swallows, Evades, Unneeded,
        Changes, Stale,
    }
}

mirror! {
    enum Bearing for session::Bearing { Against, For, Neither, }
}

#[derive(Serialize, Deserialize)]
pub struct Evidence {
    kind: Sign,
    /// It follows from the kind, and is here for scripts.
    counts: Bearing,
    text: String,
}

pub fn evidence(all: &[session::Evidence]) -> Vec<Evidence> {
    Wire::write(all.to_vec())
}

impl Wire<session::Evidence> for Evidence {
    fn write(session::Evidence { kind, text }: session::Evidence) -> Self {
        Evidence { kind: Wire::write(kind), counts: Wire::write(kind.bearing()), text }
    }

    fn read(self) -> session::Evidence {
        session::Evidence { kind: self.kind.read(), text: self.text }
    }
}

mirror! {
    struct Assessment for session::Assessment {
        confidence: Confidence,
        evidence: Vec<Evidence>,
        group: usize,
        trimmed_to: Option<usize>,
    }
}

mirror! {
    struct Dilemma for session::Dilemma {
        call: String,
        key: String,
        sides: Vec<Side>,
    }
}

mirror! {
    struct Side for session::Side {
        text: String,
        raises: bool,
        digest: String,
        #[serde(rename = "literal")]
        is_literal: bool,
        candidate: usize,
    }
}

mirror! {
    struct Answer for session::Answer {
        dilemma: Dilemma,
        side: Option<usize>,
    }
}
