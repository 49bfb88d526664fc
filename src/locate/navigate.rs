//! AgentFL's second stage: from names and docs alone, which class and which of its methods.

use super::test_group::executed;
use super::test_group::{TestGroup, reweigh};
use crate::code::{Region, cut_middle, identifiers};
use crate::context::Context;
use crate::prompts::{Summary, Variables};
use crate::session::{Event, Suspect, SuspectId};
use crate::weights::agentfl;
use crate::world::Reply;

const OPENING: &str = "The bug is in";
/// Bytes of a doc, and of a function that is to be documented.
const DOC: usize = 140;
const CODE: usize = 400;

/// A module stands in for the class of a function that has none.
fn class_of(code: &Region) -> &str {
    if code.class().is_empty() { &code.file } else { code.class() }
}

fn short_list(cx: &Context, group: &TestGroup) -> (Variables, Vec<(SuspectId, Suspect)>) {
    let session = cx.engine.session();
    (group.variables(&session), group.suspects.iter().map(|&id| (id, session.suspects[id].clone())).collect())
}

/// By name, since a model favours the first of a list and the evidence is counted already.
pub fn listed<'a>(items: impl Iterator<Item = (&'a str, &'a str)>) -> Vec<Summary> {
    let summary = |(name, doc): (&str, &str)| Summary {
        name: name.into(),
        summary: doc[..doc.floor_char_boundary(DOC)].into(),
        code: String::new(),
    };
    let mut list: Vec<Summary> = items.map(summary).collect();
    list.sort_by(|a, b| a.name.cmp(&b.name));
    list.dedup_by(|a, b| a.name == b.name);
    list
}

/// Has the model name one of the list, and returns the probability of a name.
pub fn name_one(
    cx: &mut Context,
    template: &str,
    variables: &Variables,
    list: &[Summary],
) -> Reply<impl Fn(&str) -> Option<f32> + use<>> {
    let names: Vec<String> = list.iter().map(|item| item.name.clone()).collect();
    let answers: Vec<String> = names.iter().map(|name| format!(" `{name}`")).collect();
    let shares = cx.choose(&cx.prompts.render(template, variables, OPENING)?, &answers)?;
    Ok(move |name: &str| Some(shares[names.iter().position(|other| other == name)?]))
}

/// Task 3.
pub fn class(cx: &mut Context, group: &TestGroup) -> Reply<()> {
    let (variables, suspects) = short_list(cx, group);
    let classes = listed(suspects.iter().map(|(_, suspect)| (class_of(&suspect.code), &*suspect.docs.class)));
    if classes.len() > 1 {
        cx.working("choosing a class".into());
        let share = name_one(cx, "class", &Variables { classes: classes.clone(), ..variables }, &classes)?;
        let all: Vec<Option<f32>> =
            cx.engine.session().suspects.iter().map(|suspect| share(class_of(&suspect.code))).collect();
        reweigh(cx.engine, agentfl::CLASS * group.share, |id| *all.get(usize::from(id))?);
    }
    Ok(())
}

/// Task 4: docs for those that have none, and better ones for those that call another suspect.
pub fn document(cx: &mut Context, group: &TestGroup) -> Reply<()> {
    let (variables, suspects) = short_list(cx, group);
    let known = cx.engine.session().documented.clone();
    let calls_another = |caller: &Region| {
        let mut others =
            suspects.iter().map(|(_, other)| other.code.short_label()).filter(|name| *name != caller.short_label());
        others.any(|name| identifiers(&caller.text).any(|word| word == name))
    };
    let wanted: Vec<&(SuspectId, Suspect)> = suspects
        .iter()
        .filter(|(id, suspect)| !known.contains(id) && (suspect.docs.own.is_empty() || calls_another(&suspect.code)))
        .collect();
    if wanted.is_empty() {
        return Ok(());
    }
    cx.working("summarising the suspects".into());
    let summary = |(_, suspect): &&(SuspectId, Suspect)| Summary {
        name: suspect.code.label().into(),
        summary: cut_middle(&suspect.docs.own, DOC),
        code: executed(&Suspect { heat: Vec::new(), ..suspect.clone() }, CODE),
    };
    let functions: Vec<Summary> = wanted.iter().map(summary).collect();
    let openers: Vec<String> =
        wanted.iter().map(|(_, suspect)| format!("The function `{}`", suspect.code.label())).collect();
    let prompt = cx.prompts.render(
        "document",
        &Variables { functions, language: variables.language, ..Variables::default() },
        "",
    )?;
    let docs = cx.sentences(&prompt, &openers.iter().map(String::as_str).collect::<Vec<_>>(), 24)?;
    for (((suspect, _), opener), doc) in wanted.into_iter().zip(openers).zip(docs) {
        let doc = doc.strip_prefix(&opener).unwrap_or(&doc).trim().into();
        cx.engine.emit(Event::Documented { suspect: *suspect, doc });
    }
    Ok(())
}

/// Task 5.
pub fn methods(cx: &mut Context, group: &TestGroup) -> Reply<()> {
    cx.working("choosing among the suspects".into());
    let (variables, suspects) = short_list(cx, group);
    let functions = listed(suspects.iter().map(|(_, suspect)| (suspect.code.label(), &*suspect.docs.own)));
    let share = name_one(cx, "choose", &Variables { functions: functions.clone(), ..variables }, &functions)?;
    let of = |id| share(suspects.iter().find(|(other, _)| *other == id)?.1.code.label());
    reweigh(cx.engine, agentfl::METHOD * group.share, of);
    Ok(())
}
