//! Keeps the model's prose only where the code, the tests or the recording bear it out.

use std::collections::HashSet;

use crate::code::name_words;
use crate::session::{Analysis, Session};

/// Words that any account of a bug may use, and that claim nothing about this program.
const NEUTRAL: &str = "about account actual after also always argument because been before being between both call case \
    cause check code compute calculate condition contain correct could does each empty equal error exception expect fail first \
    from function give given handle have implement include incorrect input instead into last least less like list logic make \
    match method might missing more must never number only order other output parameter pass proper provide raise rather result \
    return right same second should some specif string such take test than that their them then there these they this those \
    throw true false type under used uses using value variable were what when where whether which while will with without work would wrong";
/// Words are compared by their start, so that their endings do not matter.
const STEM: usize = 4;
const STORY_COLUMNS: usize = 200;

fn stems(text: &str) -> impl Iterator<Item = String> {
    let is_number = |word: &str| word.starts_with(|c: char| c.is_ascii_digit());
    let telling = name_words(text).into_iter().filter(move |word| word.chars().count() >= STEM || is_number(word));
    telling.map(move |word| if is_number(&word) { word } else { word.chars().take(STEM).collect() })
}

/// The tests' behaviour, then the possible causes, less each sentence that speaks of a thing or a
/// number which is found nowhere.
pub fn analysis<'a>(session: &Session, analysis: &'a Analysis) -> Vec<&'a str> {
    let story = super::story::story(session, STORY_COLUMNS);
    let of_run = story.iter().map(String::as_str);
    let failures = analysis.targets.iter().filter_map(|&index| session.targets().get(index));
    let of_tests = failures.flat_map(|failure| {
        failure
            .source
            .iter()
            .chain(&failure.helpers)
            .map(|excerpt| &*excerpt.text)
            .chain([&*failure.message, &failure.id])
    });
    let of_code = session.suspects.iter().take(5).map(|suspect| &*suspect.code.text);
    let known: HashSet<String> = of_tests.chain(of_code).chain(of_run).chain([NEUTRAL]).flat_map(stems).collect();
    let sentences = [&analysis.behaviour].into_iter().chain(&analysis.causes).map(String::as_str);
    sentences.filter(|text| !text.is_empty() && stems(text).all(|stem| known.contains(&stem))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cause_that_is_nowhere_in_the_code_is_not_shown() {
        let causes = [
            "The code may not apply the 10% discount.",
            "The cause may be that the start of the page is wrong.",
            "It returns 77 posts.",
        ];
        let said = Analysis { targets: vec![0], behaviour: String::new(), causes: causes.map(String::from).into() };
        assert_eq!(analysis(&crate::session::fixture::session(), &said), [causes[1]]);
    }
}
