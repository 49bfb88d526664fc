//! Cuts a reply into pages that are short enough for a model's context.

use serde_json::{Map, Value as Json};

use crate::code::cut_middle;

/// Bytes of JSON. Code has more than two to a token, so this is under 2,000 tokens.
const PAGE: usize = 3_800;
/// Of any text but a patch, which is never cut short.
const LONGEST_TEXT: usize = 400;

/// The fields that are `long` follow the others in that order, and may go on over several pages. Each is
/// a list, or a text to be joined again. `continues` names the one that a page ends in the middle of.
pub fn pages(reply: Json, long: &[&str]) -> Vec<Json> {
    // Before anything is cut, which could leave a secret without its name.
    let reply = crate::secrets::hide_json(&reply);
    let Json::Object(mut head) = reply else { return vec![reply] };
    let fields = Vec::from_iter(long.iter().filter_map(|&key| Some((key, head.remove(key)?))));
    head.values_mut().for_each(shorten);
    let size = |value: &Json| value.to_string().len() + 1;
    let status = Map::from_iter(head.get_key_value("status").map(|(k, v)| (k.clone(), v.clone())));
    let mut used = size(&head.clone().into());
    let mut pages = Vec::new();
    let mut page = head;
    for (key, field) in fields {
        let (empty, pieces) = match field {
            Json::String(text) => (Json::from(""), text.split_inclusive('\n').flat_map(chunks).collect()),
            Json::Array(mut items) => {
                items.iter_mut().for_each(shorten);
                (Json::Array(Vec::new()), items)
            }
            other => (other, Vec::new()),
        };
        used += key.len() + 6;
        if pieces.is_empty() {
            page.insert(key.into(), empty.clone());
        }
        for piece in pieces {
            if used + size(&piece) > PAGE {
                page.extend(page.contains_key(key).then(|| ("continues".into(), key.into())));
                pages.push(std::mem::replace(&mut page, status.clone()));
                used = key.len();
            }
            used += size(&piece);
            match (page.entry(key).or_insert(empty.clone()), piece) {
                (Json::String(text), Json::String(more)) => text.push_str(&more),
                (Json::Array(items), piece) => items.push(piece),
                _ => {}
            }
        }
    }
    pages.push(page);
    let count = pages.len();
    let numbered = |(number, mut page): (usize, Map<String, Json>)| {
        page.extend([("page".into(), number.into()), ("pages".into(), count.into())]);
        page.into()
    };
    (1..).zip(pages).map(numbered).collect()
}

fn chunks(line: &str) -> Vec<Json> {
    Vec::from_iter(line.chars()).chunks(LONGEST_TEXT).map(|letters| String::from_iter(letters).into()).collect()
}

fn shorten(value: &mut Json) {
    match value {
        Json::String(text) => *text = cut_middle(text, LONGEST_TEXT),
        Json::Array(items) => items.iter_mut().for_each(shorten),
        Json::Object(fields) => fields.values_mut().for_each(shorten),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn pages_are_short_and_together_are_the_reply(line in "[a\"é\n]{0,900}", lines in 0usize..20, items in 0usize..900) {
            let patch = line.repeat(lines);
            let list = Vec::from_iter((0..items).map(Json::from));
            let all = pages(json!({"status": "x", "note": patch, "patch": patch, "list": list}), &["patch", "list"]);
            prop_assert!(all.iter().all(|page| page.to_string().len() < 4_000 && page["status"] == "x" && page["pages"] == all.len()));
            prop_assert_eq!(String::from_iter(all.iter().filter_map(|page| page["patch"].as_str())), patch);
            prop_assert_eq!(Vec::from_iter(all.iter().filter_map(|page| page["list"].as_array()).flatten().cloned()), list);
            let is_split = |pair: &[Json]| pair.iter().all(|page| page.get("patch").is_some());
            prop_assert!(all.windows(2).all(|pair| is_split(pair) == (pair[0]["continues"] == "patch")));
        }
    }
}
