//! Finds an edit's lines in a text that may have changed, and puts the new ones in.

use git2::MergeFileInput;

use crate::code::{Edit, File, line_start};

/// In one pass. None unless the edits are in order, apart, and each at its own line.
pub fn splice_all(text: &str, edits: &[&Edit]) -> Option<String> {
    let mut new = String::new();
    let mut rest = text;
    let mut line = 1;
    for Edit { region, text } in edits {
        let (before, from) = rest.split_at(line_start(rest, region.line.checked_sub(line)? + 1)?);
        rest = from.strip_prefix(&region.text).filter(|_| region.text.ends_with('\n'))?;
        new.extend([before, text]);
        line = region.lines().end;
    }
    Some(new + rest)
}

/// `line` is where the edit's lines are expected. None if they are gone, or have changed where the
/// edit changes them.
pub fn splice(text: &str, edit: &Edit, line: u32) -> Option<String> {
    let old = &*edit.region.text;
    let new = &*edit.text;
    let replace = |start: usize, old: &str, new: &str| [&text[..start], new, &text[start + old.len()..]].concat();
    if let Some(start) = line_start(text, line).filter(|&start| text[start..].starts_with(old)) {
        return Some(replace(start, old, new));
    }
    if edit.region.function.is_some() {
        let file = File::new(&edit.region.file, text.into())?;
        let now = file.namesake(&edit.region)?;
        let merged = String::from_utf8(merge(old.as_bytes(), now.text.as_bytes(), new.as_bytes())?).ok()?;
        let start = line_start(text, now.line).filter(|&start| text[start..].starts_with(&now.text))?;
        return Some(replace(start, &now.text, &merged));
    }
    let (start, old, new) =
        with_less_context(old, new).find_map(|(old, new)| Some((only_place(text, &old)?, old, new)))?;
    Some(replace(start, &old, &new))
}

/// The two texts, and then with ever fewer of the lines that they begin and end with alike, down to
/// one on each side.
fn with_less_context<'a>(old: &'a str, new: &'a str) -> impl Iterator<Item = (String, String)> {
    let [old, new] = [old, new].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let head = old.iter().zip(&new).take_while(|(old, new)| old == new).count();
    let tail = old[head..].iter().rev().zip(new[head..].iter().rev()).take_while(|(old, new)| old == new).count();
    (1..=head.max(tail).max(1)).rev().map(move |context| {
        let cut =
            |lines: &[&str]| lines[head.saturating_sub(context)..lines.len() - tail.saturating_sub(context)].concat();
        (cut(&old), cut(&new))
    })
}

/// Where `text` has these whole lines, if it has them just once.
fn only_place(text: &str, lines: &str) -> Option<usize> {
    let starts = std::iter::once(0).chain(text.match_indices('\n').map(|(at, _)| at + 1));
    let mut found = starts.filter(|&start| !lines.is_empty() && text[start..].starts_with(lines));
    found.next().filter(|_| found.next().is_none())
}

/// `current` with the change from `base` to `wanted`, unless the two touch the same lines.
pub fn merge(base: &[u8], current: &[u8], wanted: &[u8]) -> Option<Vec<u8>> {
    if current == base {
        return Some(wanted.into());
    }
    // This starts libgit2, which `merge_file` does not do itself.
    git2::Buf::new();
    let [base, current, wanted] = [base, current, wanted].map(|content| {
        let mut input = MergeFileInput::new();
        input.content(content);
        input
    });
    let merged = git2::merge_file(&base, &current, &wanted, None).ok()?;
    merged.is_automergeable().then(|| merged.content().into())
}
