//! What a function or class says of itself, in its docstring or the comment above it.

use tree_sitter::Node;

use super::language::{Language, children, text_of};

/// About 60 tokens.
const LONGEST: usize = 240;

/// First paragraphs, each on one line. Empty where there is none.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Docs {
    pub own: String,
    /// Of its class, or else of its file.
    pub class: String,
}

pub(super) fn of(language: &Language, item: Node, body: Option<Node>, text: &str) -> String {
    let docstring = body.and_then(|body| children(body).into_iter().find(|node| !node.is_extra()));
    if let Some(docstring) = docstring.filter(|node| (language.is_prose)(*node)) {
        return summary(text_of(docstring, text));
    }
    // The comment stands above whatever wraps the item, such as an export or a template.
    let wraps = |outer: &Node| {
        outer.parent().is_some()
            && (outer.start_position().row == item.start_position().row || outer.kind().starts_with("template"))
    };
    let outer = std::iter::successors(Some(item), |node| node.parent().filter(wraps)).last().unwrap_or(item);
    let mut row = outer.start_position().row;
    let mut comments = Vec::new();
    for above in std::iter::successors(outer.prev_named_sibling(), Node::prev_named_sibling) {
        let is_prose = (language.is_prose)(above);
        let last_row = above.end_position().row - usize::from(text_of(above, text).ends_with('\n'));
        if last_row + 1 < row || !(is_prose || matches!(above.kind(), "attribute_item" | "decorator")) {
            break;
        }
        comments.extend(is_prose.then(|| text_of(above, text).trim_end()));
        row = above.start_position().row;
    }
    comments.reverse();
    summary(&comments.join("\n"))
}

/// The prose that opens a file, unless that is a licence.
pub(super) fn of_module(language: &Language, root: Node, text: &str) -> String {
    let opening =
        children(root).into_iter().take_while(|node| (language.is_prose)(*node)).map(|node| text_of(node, text));
    let tells = |prose: &&str| !["#!", "coding", "opyright", "icense"].iter().any(|mark| prose.contains(mark));
    opening.take(2).find(tells).map(summary).unwrap_or_default()
}

fn summary(prose: &str) -> String {
    let prose = prose.strip_prefix('r').filter(|rest| rest.starts_with(['"', '\''])).unwrap_or(prose);
    let lines = prose.lines().map(|line| line.trim_matches([' ', '\t', '/', '*', '#', '!', '"', '\'']));
    let is_text = |line: &&str| line.chars().any(char::is_alphanumeric) && !line.starts_with(['@', ':', '>']);
    let paragraph = lines.skip_while(|line| !is_text(line)).take_while(is_text).collect::<Vec<_>>().join(" ");
    paragraph[..paragraph.floor_char_boundary(LONGEST)].into()
}
