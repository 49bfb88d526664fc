//! Edits of more than a statement: one moved or repeated for another name, and several removed.

use std::collections::BTreeSet;

use tree_sitter::Node;

use super::{Finder, LONGEST, Mutation, Surroundings};
use crate::code::language::children;
use crate::code::parts::is_block;
use crate::code::{Language, identifiers, in_word, indent_of, line_around, name_words, words};
use crate::weights::mutations;

/// Statements that one may have been moved past, or that may be too many.
const REACH: usize = 4;
const MOST_NAMES: usize = 8;

impl Finder<'_> {
    pub(super) fn block(&mut self, node: Node, around: Surroundings) {
        let parts: Vec<Node> = children(node).into_iter().filter(|part| !(self.language.is_prose)(*part)).collect();
        if is_block(node) {
            self.rearrange_statements(&parts);
        }
        let is_list = ["dictionary", "object", "tuple", "list", "array", "argument_list"].contains(&node.kind());
        if is_block(node) || is_list {
            let wanted = self.wanted_names(node, around);
            let from = if is_list { parts.len().saturating_sub(1) } else { 0 };
            parts[from..].iter().for_each(|&part| self.repeat(part, is_list, &wanted));
        }
    }

    fn rearrange_statements(&mut self, statements: &[Node]) {
        let text = self.text;
        let start = |node: &Node| line_around(text, node.start_byte()).start;
        let end = |node: &Node| (line_around(text, node.end_byte().saturating_sub(1)).end + 1).min(text.len());
        for (index, first) in statements.iter().enumerate() {
            for (count, last) in statements[index..].iter().enumerate().take(REACH + 1).skip(1) {
                let whole = start(first)..end(last);
                let share = 1.0 / count as f32;
                if whole.len() > 4 * LONGEST || end(first) > start(last) {
                    break;
                }
                self.add(whole.clone(), "", mutations::DROP_STATEMENTS * share);
                for cut in [end(first), start(last)].into_iter().filter(|_| count > 1) {
                    let moved = [&text[cut..whole.end], &text[whole.start..cut]].concat();
                    self.add(whole.clone(), moved, mutations::MOVE * share);
                }
            }
        }
    }

    /// Names that may lack their line, each with how likely that is: those that the error speaks of,
    /// the parameters, and the fields that the function leaves out.
    fn wanted_names(&self, node: Node, around: Surroundings) -> Vec<(String, f32)> {
        let is_absent = |name: &str| !identifiers(self.text).any(|word| word == name);
        let quoted = around.error.split(['\'', '"', '`']).skip(1).step_by(2);
        let named: BTreeSet<&str> = quoted.filter(|name| name.chars().all(in_word) && is_absent(name)).collect();
        let lists =
            std::iter::successors(Some(node), Node::parent).filter_map(|it| it.child_by_field_name("parameters"));
        let parameters = lists.last().map(children).unwrap_or_default();
        let parameters = parameters.into_iter().filter_map(|parameter| identifiers(self.of(parameter)).next());
        let fields = around.nearby.fields.iter().filter(|name| is_absent(name)).map(String::as_str);
        let share = |names: Vec<&str>, weight: f32| {
            let each = weight / (names.len() as f32).sqrt();
            Vec::from_iter(names.into_iter().take(MOST_NAMES).map(|name| (name.to_owned(), each)))
        };
        [
            share(named.into_iter().filter(|name| !name.is_empty()).collect(), mutations::REPEAT_FOR_THE_ERROR),
            share(
                parameters.filter(|name| !["self", "cls"].contains(name)).collect(),
                mutations::REPEAT_FOR_A_PARAMETER,
            ),
            share(fields.collect(), mutations::REPEAT_FOR_A_FIELD),
        ]
        .concat()
    }

    /// A statement, or a list's last item, once more with another name in place of the one that it is about.
    fn repeat(&mut self, part: Node, is_item: bool, wanted: &[(String, f32)]) {
        let text = self.of(part);
        let line = line_around(self.text, part.start_byte());
        let count = |name: &str| identifiers(text).filter(|word| *word == name).count();
        let field = text.strip_prefix("self.").or(text.strip_prefix("this.")).filter(|rest| rest.chars().all(in_word));
        let repeated = identifiers(text).filter(|name| !["self", "this"].contains(name) && count(name) > 1);
        let Some(about) = repeated.min_by_key(|name| std::cmp::Reverse(count(name))).or(field.filter(|_| is_item))
        else {
            return;
        };
        let indent = &self.text[line.start..line.start + indent_of(&self.text[line.clone()])];
        let joint = match (is_item, line.start + indent.len() == part.start_byte()) {
            _ if text.len() > LONGEST || text.starts_with("return") => return,
            (true, true) => format!(",\n{indent}"),
            (true, false) => ", ".into(),
            (false, true) => format!("\n{indent}"),
            (false, false) => return,
        };
        for (name, weight) in wanted.iter().filter(|(name, _)| count(name) == 0) {
            let is_alike = name_words(name).iter().any(|word| name_words(about).contains(word));
            let copy: String = words(text).map(|word| if word == about { name } else { word }).collect();
            let end = part.end_byte();
            let weight = weight * if is_alike { mutations::REPEAT_FOR_A_NAMESAKE } else { 1.0 };
            self.add(end..end, [&*joint, &copy].concat(), weight);
        }
    }
}

/// Each edit that takes away the only use of a variable, with the line that sets it taken away too.
pub(super) fn with_definitions(language: &Language, text: &str, all: &[Mutation]) -> Vec<Mutation> {
    let mut found = Vec::new();
    for lines in language.parts(text).statements {
        let Some((left, _)) = text[lines.clone()].split_once(" = ").or(text[lines.clone()].split_once(" := ")) else {
            continue;
        };
        let Some(name) = identifiers(left).last().filter(|_| !left.contains(['.', '[', '(', ',', '\n'])) else {
            continue;
        };
        let uses = |text: &str| identifiers(text).filter(|word| *word == name).count();
        let takes_it = |mutation: &&Mutation| {
            mutation.range.start >= lines.end && uses(&text[mutation.range.clone()]) == 1 && uses(&mutation.text) == 0
        };
        let both = |mutation: &Mutation| Mutation {
            range: lines.start..mutation.range.end,
            text: [&text[lines.end..mutation.range.start], &mutation.text].concat(),
            weight: mutation.weight * mutations::WITH_DEFINITION,
        };
        found.extend(all.iter().filter(|_| uses(text) == 2).filter(takes_it).map(both));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::code::File;

    const FILE: &str = "class Van:\n    def __init__(self):\n        self.load = 0\n\n    def plan(self, first_stop, last_stop):\n        \
        first_stop = find(first_stop)\n        toll = self.fee\n        warn()\n        drive(self.fuel + toll)\n        \
        return {\n            'fuel': self.fuel,\n        }\n";

    #[test]
    fn statements_are_moved_removed_and_repeated_for_another_name() {
        let file = File::new("van.py", FILE.into()).unwrap();
        let function = &file.functions()[1];
        let nearby = &file.nearby(&file.functions()[1]);
        let around = Surroundings { nearby, error: "KeyError: 'range'", demanded: None };
        let mutations = file.language.mutations_in(&function.text, 0..function.text.len(), around);
        let has = |edits: &[(&str, &str)]| {
            let wanted = edits.iter().fold(function.text.clone(), |text, (old, new)| text.replace(old, new));
            assert!(mutations.iter().any(|mutation| mutation.apply(&function.text) == wanted), "{wanted}");
        };
        has(&[("        warn()\n", ""), ("        first_stop =", "        warn()\n        first_stop =")]);
        has(&[("        warn()\n        drive(self.fuel + toll)\n", "")]);
        has(&[("        toll = self.fee\n", ""), (" + toll", "")]);
        has(&[("        toll =", "        last_stop = find(last_stop)\n        toll =")]);
        has(&[("fuel,\n", "fuel,\n            'range': self.range,\n")]);
        has(&[("fuel,\n", "fuel,\n            'load': self.load,\n")]);
    }
}
