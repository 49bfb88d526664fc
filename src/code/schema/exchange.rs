//! A change to a function, as some whole statements that others take the place of.

use std::ops::Range;

use tree_sitter::Node;

use super::switch::Switch;
use crate::code::language::{Language, children, text_of, walk};
use crate::code::{Edit, Region, differing, identifiers, line_around};

const BLOCKS: [&str; 4] = ["block", "statement_list", "compound_statement", "case_statement"];
/// What must not stand twice in a function, or inside a block of its own.
const UNIQUE: [&str; 2] = ["labeled_statement", "fallthrough_statement"];
const JUMPS: [&str; 6] = ["return", "break", "continue", "panic", "unreachable", "bail"];

pub struct Exchange {
    pub function: Region,
    /// The bytes of its body, with the braces.
    pub(super) body: Range<usize>,
    pub(super) has_result: bool,
    /// One statement, or the last ones of a block. So two of these never overlap in part.
    pub(super) old: Range<usize>,
    pub(super) new: String,
}

impl Exchange {
    /// The shortest that there is. None if the change is to the signature, say, or the function runs in the compiler.
    pub fn of(Edit { region, text }: &Edit) -> Option<Exchange> {
        let language = region.language()?;
        let switch = language.switch?;
        let housed = language.house(&region.text)?;
        let (_, body) = language.sole_function(&housed).filter(|_| !housed.tree.root_node().has_error())?;
        let signature = &housed.text[..body.start_byte()];
        if switch.constants.iter().any(|words| signature.contains(words))
            || !text_of(body, &housed.text).starts_with('{')
        {
            return None;
        }
        let new = [&housed.text[..housed.own.start], text, &housed.text[housed.own.end..]].concat();
        let sides = Sides { language, switch, old: &housed.text, new: &new, body };
        let changes = [differing(&housed.text, &new).0, differing_lines(&housed.text, &new)];
        let found = changes.into_iter().filter_map(|change| sides.around(&change));
        let (old, new) = found.min_by_key(|(old, _)| old.len())?;
        let own = |bytes: Range<usize>| bytes.start - housed.own.start..bytes.end - housed.own.start;
        let function = region.clone();
        let has_result = sides.results().is_some();
        Some(Exchange { function, body: own(body.byte_range()), has_result, old: own(old), new: new.into() })
    }

    pub fn size(&self) -> usize {
        self.new.len()
    }
}

/// Of a line that is removed, letters alone would leave the start that it shares with the next.
fn differing_lines(old: &str, new: &str) -> Range<usize> {
    let start = line_around(old, differing(old, new).0.start).start;
    let [olds, news] = [old, new].map(|text| text[start..].split_inclusive('\n').rev());
    start..old.len() - olds.zip(news).take_while(|(old, new)| old == new).map(|(line, _)| line.len()).sum::<usize>()
}

struct Sides<'a> {
    language: &'a Language,
    switch: &'a Switch,
    old: &'a str,
    new: &'a str,
    body: Node<'a>,
}

impl<'a> Sides<'a> {
    fn around(&self, change: &Range<usize>) -> Option<(Range<usize>, &'a str)> {
        let mut blocks = Vec::new();
        walk(self.body, |node, _| {
            let holds = self.with_spaces(node.byte_range(), change).is_some();
            blocks.extend((holds && BLOCKS.contains(&node.kind())).then_some(node));
            holds
        });
        blocks.into_iter().rev().find_map(|block| {
            let all = self.statements(block);
            let first = all.iter().rposition(|it| self.old[..it.start_byte()].trim_end().len() <= change.start)?;
            // Between two statements, a change may be the end of the earlier one.
            let firsts = [first, first.saturating_sub(1)];
            let singles = firsts.iter().map(|&first| (&all[first..=first], first + 1 == all.len()));
            let mut spans = singles.chain(firsts.iter().map(|&first| (&all[first..], true)));
            spans.find_map(|(statements, is_last)| self.exchange(block, statements, is_last, change))
        })
    }

    fn statements<'tree>(&self, block: Node<'tree>) -> Vec<Node<'tree>> {
        let is_statement = |node: &Node| {
            !node.is_extra()
                && !(self.language.is_prose)(*node)
                && !["label", "statement_list"].contains(&node.kind())
                && block.child_by_field_name("value") != Some(*node)
        };
        children(block).into_iter().filter(is_statement).collect()
    }

    /// The bytes with the white space around them, if the change lies within that.
    fn with_spaces(&self, bytes: Range<usize>, change: &Range<usize>) -> Option<Range<usize>> {
        let start = self.old[..bytes.start].trim_end().len();
        let end = self.old[bytes.end..].trim_start().len();
        Some(start..self.old.len() - end).filter(|wide| wide.start <= change.start && change.end <= wide.end)
    }

    fn exchange(
        &self,
        block: Node,
        statements: &[Node],
        is_last: bool,
        change: &Range<usize>,
    ) -> Option<(Range<usize>, &'a str)> {
        let old = statements.first()?.start_byte()..statements.last()?.end_byte();
        let wide = self.with_spaces(old.clone(), change)?;
        let new = self.new.get(wide.start..self.new.len().checked_sub(self.old.len() - wide.end)?)?.trim();
        let alone = self.language.house(&format!("{}\n{new}\n}}\n", self.switch.function))?;
        let (_, body) = self.language.sole_function(&alone).filter(|_| !alone.tree.root_node().has_error())?;
        let list = children(body).into_iter().find(|node| node.kind() == "statement_list");
        let others = self.statements(list.unwrap_or(body));

        let is_outermost = block == self.body || block.parent() == Some(self.body) && block.kind() == "statement_list";
        let stays_right = |&statement: &Node| {
            (is_last || !declares(statement))
                && can_be_nested(statement)
                && !(is_outermost && self.might_hide_a_result(statement))
        };
        let jumps = |text: &str| identifiers(text).filter(|word| JUMPS.contains(word)).count();
        let keeps_its_type =
            !self.language.switch?.blocks_have_types || is_outermost || jumps(new) >= jumps(&self.old[old.clone()]);
        (keeps_its_type && statements.iter().chain(&others).all(stays_right)).then_some((old, new))
    }

    /// Of a Go function.
    fn results(&self) -> Option<Node<'a>> {
        self.body.parent()?.child_by_field_name("result")
    }

    /// Go's `a, err := f()` assigns to a result named `err`, but in an inner block declares another.
    fn might_hide_a_result(&self, statement: Node) -> bool {
        let is_named = |result: &Node| result.child_by_field_name("name").is_some();
        statement.kind() == "short_var_declaration"
            && statement.child_by_field_name("left").is_some_and(|names| names.named_child_count() > 1)
            && self.results().is_some_and(|list| children(list).iter().any(is_named))
    }
}

/// What follows it in its block may need it.
fn declares(statement: Node) -> bool {
    ["declaration", "definition", "preproc"].iter().any(|kind| statement.kind().contains(kind))
}

fn can_be_nested(statement: Node) -> bool {
    let mut has_unique = false;
    walk(statement, |node, _| {
        has_unique |= UNIQUE.contains(&node.kind());
        !has_unique
    });
    // Rust's items can be used above them too.
    let is_item = statement.kind().ends_with("_item") && statement.kind() != "attribute_item";
    !has_unique && !is_item && !["use_declaration", "case_statement"].contains(&statement.kind())
}
