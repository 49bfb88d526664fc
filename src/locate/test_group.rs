//! What AgentFL's tasks share: the group of failing tests that they are about, and how they move the suspects.

use crate::code::{cut_middle, indent_of};
use crate::context::EngineHandle;
use crate::prompts::Variables;
use crate::session::Suspect;
use crate::session::{Analysis, Session, SuspectId};

/// The work on the failing tests of one class or file.
pub struct TestGroup {
    pub analysis: Analysis,
    /// Best first.
    pub suspects: Vec<SuspectId>,
    /// Its part of each task's weight.
    pub share: f32,
}

impl TestGroup {
    /// Its first failure, and what is known of it so far.
    pub fn variables(&self, session: &Session) -> Variables {
        let Analysis { targets, behaviour, causes } = self.analysis.clone();
        Variables { behaviour, causes, ..Variables::of(&session.targets()[targets[0]], session) }
    }
}

/// The likeliest suspect keeps its score. The others lose up to `weight` of theirs, and one that
/// was not among the answers loses all of that.
pub fn reweigh(engine: &dyn EngineHandle, weight: f32, probability: impl Fn(SuspectId) -> Option<f32>) {
    let suspects: Vec<SuspectId> = engine.session().suspects.keys().collect();
    let most = suspects.iter().filter_map(|&id| probability(id)).fold(f32::MIN_POSITIVE, f32::max);
    for id in suspects {
        engine.rescore(id, 1.0 - weight + weight * probability(id).unwrap_or(0.0) / most, None);
    }
}

/// The signature and the lines that the failing tests run, without prose. Where there is not room
/// for all of them, the hottest.
pub fn executed(suspect: &Suspect, room: usize) -> String {
    let text = &suspect.code.text;
    let prose = suspect.code.language().map(|language| language.syntax(text).prose).unwrap_or_default();
    let mut lines = Vec::new();
    let mut at = 0;
    for (index, line) in text.split_inclusive('\n').enumerate() {
        let is_code = !line.trim().is_empty() && !prose.iter().any(|prose| prose.contains(&(at + indent_of(line))));
        let heat = if index == 0 { 2.0 } else { suspect.heat.get(index).copied().unwrap_or(1.0) };
        let line_text = cut_middle(line[indent_of(line).min(indent_of(text))..].trim_end(), 160);
        lines.extend((is_code && heat > 0.0).then_some((index, heat, line_text)));
        at += line.len();
    }
    lines.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut size = 0;
    lines.retain(|(.., line)| {
        // Indentation is one token, however deep.
        size += line.trim_start().len() + 4;
        size <= room
    });
    lines.sort_by_key(|&(index, ..)| index);
    lines.into_iter().map(|(.., line)| line).collect::<Vec<_>>().join("\n")
}
