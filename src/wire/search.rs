//! Suspects, questions and proposals on the wire.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::code::{Docs, Region};
use super::mirror::{Wire, mirror};
use crate::session;

mirror! {
    #[serde(tag = "kind")]
    enum Reason for session::Reason {
        Named,
        Chosen,
        Covered { failing: u32, passing: u32 },
        Made { value: String },
        PassesOn, Sums,
        Feeds,
        Steers,
        Unrelated,
        NamedByTest,
        Reachable,
        SourceOf { file: String },
        RanEarlier,
        InTheProject,
        RaisedHere,
        OnStack,
        CalledOnFailingLine,
        InTestName,
        InMessage,
        InHint,
        Uncommitted,
        InLastCommit,
        BrokenSinceCommit,
        BrokenInCommit,
        BreaksIt,
        ReadBy { function: String },
        Unwritten,
        Doubted,
        PatchHelps,
        Patched,
        CallPatched,
        Forced { line: u32, holds: bool },
        Needs { line: u32, code: String, value: String },
        Reviewed { faulty: bool, why: String },
        Other { text: String },
    }
}

#[derive(Serialize, Deserialize)]
pub struct Reasons {
    /// For people.
    reason: String,
    reasons: Option<Vec<Reason>>,
}

impl Wire<session::Reasons> for Reasons {
    fn write(reasons: session::Reasons) -> Self {
        Reasons { reason: reasons.to_string(), reasons: Some(Wire::write(reasons.0)) }
    }

    fn read(self) -> session::Reasons {
        // Release 0.1.0 has only the words. These are those of the reasons that the search asks about.
        let migrate = |words: &str| match words {
            "has uncommitted changes" => session::Reason::Uncommitted,
            "the model doubts a token" => session::Reason::Doubted,
            "a patch here fixes a test" => session::Reason::PatchHelps,
            text => session::Reason::Other { text: text.into() },
        };
        let migrated = || self.reason.split("; ").filter(|words| !words.is_empty()).map(migrate).collect();
        session::Reasons(self.reasons.map_or_else(migrated, Wire::read))
    }
}

#[derive(Serialize, Deserialize)]
pub struct Suspect {
    function: Region,
    score: f32,
    #[serde(flatten)]
    reasons: Reasons,
    heat: Vec<f32>,
    targets: Vec<usize>,
    pointed: Option<usize>,
    passing: usize,
    docs: Docs,
    context: String,
    #[serde(default)]
    nearby: Nearby,
    committed: Option<String>,
}

/// What a suspect has beside these comes from later events.
impl Wire<session::Suspect> for Suspect {
    fn write(suspect: session::Suspect) -> Self {
        let session::Suspect {
            code,
            score,
            reasons,
            heat,
            targets,
            pointed,
            passing,
            docs,
            context,
            nearby,
            committed,
            ..
        } = suspect;
        let function = Wire::write(code);
        let reasons = Wire::write(reasons);
        let docs = Wire::write(docs);
        let nearby = Wire::write(nearby);
        Suspect { function, score, reasons, heat, targets, pointed, passing, docs, context, nearby, committed }
    }

    fn read(self) -> session::Suspect {
        let Suspect { function, score, reasons, heat, targets, pointed, passing, docs, context, nearby, committed } =
            self;
        let reasons = reasons.read();
        let docs = docs.read();
        let new = session::Suspect::new(function.read(), score, None);
        session::Suspect {
            reasons,
            heat,
            targets,
            pointed,
            passing,
            docs,
            context,
            nearby: nearby.read(),
            committed,
            ..new
        }
    }
}

mirror! {
    #[derive(Default)]
    struct Nearby for crate::code::Nearby {
        members: Vec<String>,
        fields: Vec<String>,
        spare: Vec<String>,
        guards: Vec<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        constants: Vec<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        predicates: Vec<String>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        kin: Vec<String>,
    }
}

mirror! {
    enum Mark for session::Mark { Pinned, None, Dismissed, }
}

mirror! {
    struct Analysis for session::Analysis {
        targets: Vec<usize>,
        behaviour: String,
        causes: Vec<String>,
    }
}

mirror! {
    struct Question for session::Question {
        text: String,
        relevant: bool,
        suspect: Option<usize>,
        by_user: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        template: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        seen: Option<Seen>,
    }
}

mirror! {
    struct Seen for session::Seen {
        answer: String,
        line: u32,
    }
}

mirror! {
    struct Prompt for session::Prompt {
        system: String,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        earlier: Vec<(String, String)>,
        user: String,
        opening: String,
    }
}

mirror! {
    struct Exchange for session::Exchange {
        prompt: Prompt,
        questions: Vec<usize>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        replies: Vec<String>,
    }
}

mirror! {
    struct Choice for session::Choice {
        text: String,
        p: f32,
    }
}

mirror! {
    struct Token for session::Token {
        text: String,
        p: f32,
        top: Vec<Choice>,
    }
}

mirror! {
    struct Site for session::Site {
        suspect: usize,
        parent: Option<usize>,
    }
}

mirror! {
    enum Way for session::Way {
        Branch,
        #[serde(rename = "slips")]
        Mutations,
        #[serde(rename = "tokenrepair")]
        TokenRepair,
        Dqure,
        Sample,
        Chat,
        User,
        Guards,
        Reread,
        Revert,
        Expected,
        Mend,
        TakeBack,
        TestUpdate,
        Write,
        WithTest,
        Conditions,
        Values,
        Loop,
        LoopFork,
    }
}

/// The family of a way: `origin` in events, and `method` in the result.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MethodName {
    Branch,
    #[serde(rename = "slip")]
    Mutation,
    TokenRepair,
    Dqure,
    Sample,
    Chat,
    User,
    Diagnose,
    Loop,
}

impl Wire<session::Way> for MethodName {
    fn write(way: session::Way) -> Self {
        use session::Way;
        match way {
            Way::Branch | Way::Guards | Way::Reread => MethodName::Branch,
            Way::Mutations | Way::Revert | Way::Expected | Way::Conditions | Way::Values => MethodName::Mutation,
            Way::TokenRepair | Way::LoopFork => MethodName::TokenRepair,
            Way::Loop => MethodName::Loop,
            Way::Dqure => MethodName::Dqure,
            Way::Mend | Way::TakeBack | Way::TestUpdate => MethodName::Diagnose,
            Way::Sample | Way::Write => MethodName::Sample,
            Way::Chat => MethodName::Chat,
            Way::User | Way::WithTest => MethodName::User,
        }
    }

    fn read(self) -> session::Way {
        use session::Way;
        match self {
            MethodName::Branch => Way::Branch,
            MethodName::Mutation => Way::Mutations,
            MethodName::TokenRepair => Way::TokenRepair,
            MethodName::Dqure => Way::Dqure,
            MethodName::Sample => Way::Sample,
            MethodName::Chat => Way::Chat,
            MethodName::User => Way::User,
            MethodName::Diagnose => Way::Mend,
            MethodName::Loop => Way::Loop,
        }
    }
}

/// Release 0.1.0 has neither `way` nor `moved`.
#[derive(Serialize, Deserialize)]
pub struct Origin {
    origin: MethodName,
    way: Option<Way>,
    exchange: Option<usize>,
    #[serde(default)]
    moved: bool,
}

impl Wire<session::Origin> for Origin {
    fn write(session::Origin { way, exchange, moved }: session::Origin) -> Self {
        Origin { origin: Wire::write(way), way: Some(Wire::write(way)), exchange: Wire::write(exchange), moved }
    }

    fn read(self) -> session::Origin {
        let way = self.way.map_or(self.origin.read(), Wire::read);
        session::Origin { way, exchange: self.exchange.read(), moved: self.moved }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Proposal {
    #[serde(flatten)]
    site: Site,
    range: Range<usize>,
    tokens: Vec<Token>,
    #[serde(flatten)]
    origin: Origin,
    prior: f32,
}

impl Wire<session::Proposal> for Proposal {
    fn write(session::Proposal { site, range, tokens, origin, prior }: session::Proposal) -> Self {
        Proposal { site: Wire::write(site), range, tokens: Wire::write(tokens), origin: Wire::write(origin), prior }
    }

    fn read(self) -> session::Proposal {
        let Proposal { site, range, tokens, mut origin, prior } = self;
        // Release 0.1.0 marks a moved edit with a prior that no other proposal can have.
        origin.moved |= origin.way.is_none() && prior > 1.0;
        let site = site.read();
        let tokens = tokens.read();
        let origin = origin.read();
        session::Proposal { site, range, tokens, origin, prior: prior.min(1.0) }
    }
}
