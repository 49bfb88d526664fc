//! Makes a candidate of a reply's blocks, or says why it cannot. The reasons are written for the model.

use std::collections::BTreeMap;
use std::ops::Range;

use super::colours;
use super::reply::{self, Block};
use crate::assess::Unfit;
use crate::code::{FileDiff, Language, Region, cut_middle, indent_of, line_start};
use crate::context::EngineHandle;
use crate::diagnose;
use crate::secrets::MARK;
use crate::session::token::text_of;
use crate::session::{CandidateId, Mark, Origin, Proposal, Reason, Session, Site, SuspectId, Token, Way};
use crate::world::Repository;

/// `tokens` are the reply's, from which the candidate gets its colours.
pub fn propose(
    engine: &dyn EngineHandle,
    repository: &dyn Repository,
    blocks: &[Block],
    tokens: &[Token],
    origin: Origin,
) -> Result<CandidateId, String> {
    let session = engine.session();
    let suspects = Vec::from_iter(session.ranked_suspects().into_iter().map(|id| &session.suspects[id].code));
    let file_diffs = revise(&suspects, repository, blocks)?;
    file_diffs.iter().try_for_each(|file_diff| allow(&session, file_diff))?;
    if loses_the_work(engine, &session, &file_diffs) {
        return Err("that only takes a change back, which the user has been offered. Keep what was meant by it.".into());
    }
    let draft = match &file_diffs[..] {
        [] => return Err(UNCHANGED.into()),
        [only] => within_a_suspect(&session, only),
        _ => None,
    };
    let proposal = draft.map(|(suspect, text)| {
        let range = 0..session.suspects[suspect].code.text.len();
        Proposal {
            site: Site { suspect, parent: None },
            range,
            tokens: colours::from_reply(&text, blocks, tokens),
            origin,
            prior: 1.0,
        }
    });
    drop(session);
    let id = match proposal.map(|proposal| engine.propose(proposal)) {
        Some(Ok(id) | Err(Unfit::Duplicate(id))) => id,
        Some(Err(Unfit::Unchanged)) => return Err(UNCHANGED.into()),
        // It may be more than one function now. The tests and the assessment say the rest.
        Some(Err(Unfit::Malformed | Unfit::Escapes)) | None => {
            let id = engine.offer(FileDiff::patch(&file_diffs), origin)?;
            colours::of_patch(engine, id, blocks, tokens);
            id
        }
    };
    Ok(id)
}

/// A candidate that fails for want of imports, with those. None if that is not why it fails.
pub fn with_imports(
    engine: &dyn EngineHandle,
    id: CandidateId,
    reply: &[Token],
    origin: Origin,
) -> Option<CandidateId> {
    let session = engine.session();
    let candidate = session.candidate(id)?;
    let failure = candidate.verdict()?.failure.as_ref().filter(|_| !session.is_confined())?;
    let patch = session.patch(id);
    let imports = diagnose::forgotten_imports(&*engine.repository(patch.clone())?, failure, &patch)?;
    drop(session);
    let whole = engine.offer(patch.then(&imports), origin).ok().filter(|&whole| whole != id)?;
    colours::of_patch(engine, whole, &reply::parse(&text_of(reply)).blocks, reply);
    Some(whole)
}

/// Whether the files end as they would if the guilty change were taken back, and lose lines by that.
fn loses_the_work(engine: &dyn EngineHandle, session: &Session, file_diffs: &[FileDiff]) -> bool {
    let removes = |own: &FileDiff| own.hunks().iter().any(|hunk| !hunk.old.is_empty());
    let mut offers =
        session.candidates.iter().filter(|own| own.origin.way == Way::TakeBack).map(|own| session.patch(own.id));
    file_diffs.iter().any(removes)
        && offers.any(|patch| {
            patch.paths().len() == file_diffs.len()
                && engine
                    .repository(patch)
                    .is_some_and(|files| file_diffs.iter().all(|own| files.text(&own.path) == own.new))
        })
}

const UNCHANGED: &str = "your blocks change no code.";

/// The files with all the blocks made, in order. A block that is unclear about its place goes by the `suspects`.
pub fn revise(suspects: &[&Region], repository: &dyn Repository, blocks: &[Block]) -> Result<Vec<FileDiff>, String> {
    let paths = repository.paths();
    let mut files = BTreeMap::<String, FileDiff>::new();
    for block in blocks {
        let path = file_of(block, &paths, suspects, repository)?;
        let file = files.entry(path.clone()).or_insert_with(|| {
            let old = paths.contains(&path).then(|| repository.text(&path)).flatten();
            FileDiff { path: path.clone(), new: old.clone(), old, ..FileDiff::default() }
        });
        let is_blank = block.old.trim().is_empty();
        file.new = Some(match &file.new {
            None if is_blank => block.new.clone(),
            None => return Err(format!("there is no file {path}.")),
            Some(text) if is_blank && text.trim().is_empty() => block.new.clone(),
            Some(_) if is_blank => return Err(format!("{path} exists, so SEARCH must have some of its lines.")),
            Some(text) => {
                // An earlier block may have moved the lines.
                let is_in_place = file.old.as_ref().is_some_and(|old| old.lines().count() == text.lines().count());
                let own = suspects.iter().filter(|code| is_in_place && code.file == path);
                let own = Vec::from_iter(own.map(|code| code.lines()));
                replace(text, block, &own).map_err(|why| format!("in {path}, {why}"))?
            }
        });
    }
    Ok(files.into_values().filter(|file| file.old != file.new).collect())
}

/// A path may lack its first folders, or be missing.
fn file_of(
    block: &Block,
    paths: &[String],
    suspects: &[&Region],
    repository: &dyn Repository,
) -> Result<String, String> {
    let Some(named) = &block.path else {
        let has_it = |code: &&&Region| {
            repository.text(&code.file).is_some_and(|text| replace(&text, block, &[code.lines()]).is_ok())
        };
        let file = suspects.iter().filter(|_| !block.old.trim().is_empty()).find(has_it).map(|code| code.file.clone());
        return file.ok_or_else(|| "a block needs the path of its file on the line before it.".into());
    };
    let mut alike = paths.iter().filter(|path| path.ends_with(&format!("/{named}")));
    let is_new = block.old.trim().is_empty();
    Ok(alike.next().filter(|_| !is_new && alike.next().is_none() && !paths.contains(named)).unwrap_or(named).clone())
}

/// The text with a block made. Of several places, the one in the `likely` lines counts, if there is just one.
fn replace(text: &str, block: &Block, likely: &[Range<u32>]) -> Result<String, String> {
    let lines = Vec::from_iter(text.split_inclusive('\n'));
    let old = Vec::from_iter(block.old.split_inclusive('\n'));
    let places = |alike: fn(&str, &str) -> bool| {
        let fits = |(_, window): &(usize, &[&str])| window.iter().zip(&old).all(|(ours, theirs)| alike(ours, theirs));
        Vec::from_iter(lines.windows(old.len().max(1)).enumerate().filter(fits).map(|(index, _)| index))
    };
    let mut found = places(|a, b| a.trim_end() == b.trim_end());
    if found.is_empty() {
        found = places(|a, b| a.split_whitespace().eq(b.split_whitespace()));
    }
    let count = found.len();
    if count > 1 {
        found.retain(|&index| likely.iter().any(|lines| lines.contains(&(index as u32 + 1))));
    }
    let quoted = cut_middle(&block.old, 400);
    let start = match found[..] {
        [start] => start,
        _ if count == 0 => {
            return Err(format!("these lines are not there; copy whole lines as they were shown:\n{quoted}"));
        }
        _ => return Err(format!("these lines stand in {count} places; give more of those around them:\n{quoted}")),
    };
    // The new lines are moved by as much as the old ones were out of place.
    let first = old.iter().position(|line| !line.trim().is_empty()).unwrap_or(0);
    let [ours, theirs] = [lines[start + first], old[first]].map(|line| &line[..indent_of(line)]);
    let is_shifted = |(line, written): (&&str, &&str)| {
        line.trim().is_empty()
            || written[..indent_of(written)].strip_prefix(theirs) == line[..indent_of(line)].strip_prefix(ours)
    };
    let can_move = |line: &str| line.trim().is_empty() || line.starts_with(theirs);
    let is_other_unit = !theirs.is_empty() && ours.contains('\t') != theirs.contains('\t');
    if is_other_unit
        || !lines[start..].iter().zip(&old).all(is_shifted)
        || ours != theirs && !block.new.lines().all(can_move)
    {
        return Err(format!("these lines are indented otherwise; copy them as they were shown:\n{quoted}"));
    }
    let moved = block.new.split_inclusive('\n').map(|line| match line.strip_prefix(theirs) {
        Some(rest) if !line.trim().is_empty() => format!("{ours}{rest}"),
        _ => line.into(),
    });
    Ok([lines[..start].concat(), moved.collect(), lines[start + old.len()..].concat()].concat())
}

/// As in the search: no tests unless the user has named them, and only where they have said.
fn allow(session: &Session, file_diff: &FileDiff) -> Result<(), String> {
    let path = &file_diff.path;
    let [old, new] = file_diff.texts();
    if new.matches(MARK).count() > old.matches(MARK).count() {
        return Err(format!("`{MARK}…>` stands for a secret, and can only be copied from the code as it is."));
    }
    let named = Vec::from_iter(session.suspects.iter().filter(|suspect| suspect.reasons.has(&Reason::Named)));
    if !named.is_empty() {
        let is_inside = |bytes: &Range<usize>| {
            let mut places =
                named.iter().filter(|suspect| suspect.code.file == *path).filter_map(|it| bytes_of(old, &it.code));
            places.any(|place| place.start <= bytes.start && bytes.end <= place.end)
        };
        let is_allowed = file_diff.hunks().iter().all(|hunk| is_inside(&hunk.old));
        return if is_allowed { Ok(()) } else { Err("you may change only the code that was shown for that.".into()) };
    }
    match file_diff.split() {
        (Some(_), _) => Err(format!("you may not change the tests, as you did in {path}.")),
        _ if Language::of(path).is_none() || Language::is_test_setting(path) => {
            Err(format!("you may change only source code, which {path} is not."))
        }
        _ => Ok(()),
    }
}

fn bytes_of(text: &str, code: &Region) -> Option<Range<usize>> {
    let start = line_start(text, code.line).filter(|&start| text[start..].starts_with(&code.text))?;
    Some(start..start + code.text.len())
}

/// The suspect that has all of a change, and its new text.
fn within_a_suspect(session: &Session, file_diff: &FileDiff) -> Option<(SuspectId, String)> {
    let [old, new] = file_diff.texts();
    session.suspects.iter_enumerated().find_map(|(id, suspect)| {
        let bytes = bytes_of(old, &suspect.code)
            .filter(|_| suspect.code.file == file_diff.path && suspect.mark != Mark::Dismissed)?;
        Some((id, new.strip_prefix(&old[..bytes.start])?.strip_suffix(&old[bytes.end..])?.into()))
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn block(old: &str, new: &str) -> Block {
        Block { old: old.into(), new: new.into(), ..Block::default() }
    }

    #[test]
    fn white_space_is_forgiven_and_a_second_place_is_not() {
        let text = "def f():\n    if a:\n        return 1\ndef g():\n    return 1\n    return 1\n";
        let moved = replace(text, &block("if  a:\n    return 1\n", "if b:\n\n    return 2\n"), &[]).unwrap();
        assert_eq!(moved, text.replace("    if a:\n        return 1", "    if b:\n\n        return 2"));
        let twice = block("    return 1\n", "    return 3\n");
        assert!(replace(text, &twice, &[1..4, 4..7]).unwrap_err().contains("2 places"));
        assert!(replace(text, &twice, &[1..4, 6..7]).unwrap().ends_with("return 1\n    return 3\n"));
        assert!(replace(text, &block("return\n", ""), &[]).unwrap_err().contains("not there"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn only_the_lines_of_the_block_change(
            before in "([ a-cé]{0,4}\n){0,4}", after in "([ a-cé]{0,4}\n){0,4}", old in " {0,4}X[a-c]\n([ a-c]{0,4}\n){0,2}", new in "([ a-zé]{0,6}\n){0,3}",
        ) {
            let replaced = replace(&[&*before, &old, &after].concat(), &block(&old, &new), &[]);
            prop_assert_eq!(replaced, Ok([before, new, after].concat()));
        }
    }
}
