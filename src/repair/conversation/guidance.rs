//! What the user has said, and of that what the model has not heard yet.

use super::overview::{self, diff};
use crate::prompts::News;
use crate::session::{CandidateId, Mark, QuestionId, Session, SuspectId};

#[derive(Clone, Default, PartialEq)]
pub struct Guidance {
    hints: Vec<String>,
    /// Those that are switched on.
    questions: Vec<(QuestionId, String)>,
    rejected: Vec<CandidateId>,
    base: Option<CandidateId>,
    marks: Vec<(SuspectId, Mark)>,
}

impl Guidance {
    pub fn of(session: &Session) -> Self {
        let chosen = session.questions.iter_enumerated().filter(|(_, question)| question.relevant && question.by_user);
        let marked = session.suspects.iter_enumerated().filter(|(_, suspect)| suspect.mark != Mark::None);
        Guidance {
            hints: session.hints.clone(),
            questions: chosen.map(|(id, question)| (id, question.text.clone())).collect(),
            rejected: session.candidates.iter().filter(|own| own.rejected).map(|own| own.id).collect(),
            base: session.base,
            marks: marked.map(|(id, suspect)| (id, suspect.mark)).collect(),
        }
    }

    pub fn questions(&self) -> Vec<QuestionId> {
        self.questions.iter().map(|(id, _)| *id).collect()
    }

    pub fn since(&self, told: &Guidance, session: &Session, room: usize) -> News {
        let marks = fresh(&self.marks, &told.marks);
        let marked = |wanted: Mark| marks.iter().filter(move |(_, mark)| *mark == wanted).map(|(id, _)| *id);
        let texts = |questions: Vec<(QuestionId, String)>| questions.into_iter().map(|(_, text)| text).collect();
        News {
            hints: fresh(&self.hints, &told.hints),
            questions: texts(fresh(&self.questions, &told.questions)),
            withdrawn: texts(fresh(&told.questions, &self.questions)),
            rejected: fresh(&self.rejected, &told.rejected).into_iter().map(|id| diff(session, id)).collect(),
            base: self.base.filter(|_| self.base != told.base).map(|id| diff(session, id)).unwrap_or_default(),
            pinned: marked(Mark::Pinned).map(|id| overview::suspect(session, id, room)).collect(),
            dismissed: marked(Mark::Dismissed).map(|id| session.suspects[id].code.label().into()).collect(),
            ..News::default()
        }
    }
}

fn fresh<T: Clone + PartialEq>(now: &[T], known: &[T]) -> Vec<T> {
    now.iter().filter(|item| !known.contains(item)).cloned().collect()
}
