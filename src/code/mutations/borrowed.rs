//! Edits that draw on more than the function: on its file, on the error, and on its own like places.

use std::collections::BTreeMap;
use std::ops::Range;

use tree_sitter::Node;

use super::{Finder, LONGEST, Mutation, Surroundings, is_call, is_member, is_part, is_read};
use crate::code::language::children;
use crate::code::nearby::{Nearby, own_member};
use crate::code::parts::is_block;
use crate::code::{differing, identifiers, in_word, indent_of, line_around, name_words};
use crate::weights::mutations;

const MOST_NAMESAKES: usize = 4;
const MOST_PLACES: usize = 6;

impl Finder<'_> {
    pub(super) fn borrow(&mut self, node: Node, parent: Node, around: Surroundings) {
        if is_part(node, parent, &["attribute", "field", "property"]) {
            self.namesakes(node, around.nearby);
        }
        if node.byte_range().len() <= LONGEST {
            around.nearby.spare.iter().for_each(|name| self.spare(node, parent, name, around.nearby));
        }
        if is_call(node) {
            self.pass_on(node);
        }
        if matches!(node.kind(), "except_clause" | "catch_type") {
            self.catch_too(node, around.error);
        }
        if let Some(error) = around.demanded.filter(|_| parent.kind() == "raise_statement" && is_call(node)) {
            let class = node.child_by_field_name("function").unwrap_or(node);
            self.add(class.byte_range(), error, mutations::DEMANDED_ERROR);
        }
        if is_block(parent) && node.is_named() {
            self.check_what_is_set(node, parent, around.nearby);
        }
    }

    /// What other functions do with a variable, or what a spare helper would, once a statement has set it.
    fn check_what_is_set(&mut self, statement: Node, block: Node, nearby: &Nearby) {
        let first = self.of(statement).lines().next().unwrap_or_default();
        let Some((target, _)) = first.split_once(" = ").or(first.split_once(" := ")) else { return };
        let Some(name) = identifiers(target).last().filter(|_| !target.contains(['.', '[', '('])) else { return };
        let spare = self.spare_steps(name, nearby);
        let guards = nearby.guards.iter().filter(|guard| identifiers(guard).any(|word| word == name));
        let steps = Vec::from_iter(guards.map(|guard| (guard.clone(), mutations::SIBLINGS_GUARD)).chain(spare));
        // Or only after the statement that holds this one, such as a `try`.
        let outer = std::iter::successors(Some(block), Node::parent).filter(|it| it.parent().is_some_and(is_block));
        for after in outer.take(2).chain([statement]) {
            let line = &self.text[line_around(self.text, after.start_byte())];
            let break_ = format!("\n{}", &line[..indent_of(line)]);
            let end = after.end_byte();
            for (step, weight) in &steps {
                self.add(end..end, format!("\n{step}").replace('\n', &break_), *weight);
            }
        }
    }

    fn spare_steps(&self, variable: &str, nearby: &Nearby) -> Vec<(String, f32)> {
        let end = self.language.idioms.terminator;
        let share = 1.0 / (nearby.spare.len() as f32).sqrt();
        let step = |name: &String| format!("{}({variable}){end}", nearby.qualified(name, self.text));
        nearby.spare.iter().map(|name| (step(name), mutations::SPARE_STEP * share)).collect()
    }

    /// Another member of the same object, whose name is like this one's.
    fn namesakes(&mut self, node: Node, nearby: &Nearby) {
        let Some(name) = own_member(&self.text[..node.end_byte()]) else { return };
        let words = name_words(name);
        let likeness = |other: &str| {
            let shares_a_word = name_words(other).iter().any(|word| word.len() > 2 && words.contains(word));
            strsim::sorensen_dice(name, other) as f32 + if shares_a_word { mutations::SHARED_WORD } else { 0.0 }
        };
        let mut others: Vec<(f32, &String)> =
            nearby.members.iter().filter(|other| *other != name).map(|other| (likeness(other), other)).collect();
        others.sort_by(|a, b| b.0.total_cmp(&a.0));
        for (likeness, other) in
            others.into_iter().take(MOST_NAMESAKES).filter(|other| other.0 >= mutations::SHARED_WORD)
        {
            self.add(node.byte_range(), other, mutations::NAMESAKE * likeness.min(1.0));
        }
    }

    /// A name that nothing uses, called in place of another or around a value.
    fn spare(&mut self, node: Node, parent: Node, name: &str, nearby: &Nearby) {
        let name = nearby.qualified(name, self.text);
        let share = 1.0 / (nearby.spare.len() as f32).sqrt();
        let is_value = node.kind() == "identifier" || is_call(node) || is_member(node);
        if is_part(node, parent, &["function"]) {
            self.add(node.byte_range(), name, mutations::SPARE_INSTEAD * share);
        } else if is_value && is_read(node, parent) && !["self", "cls"].contains(&self.of(node)) {
            self.add(node.byte_range(), format!("{name}({})", self.of(node)), mutations::SPARE_AROUND * share);
        }
    }

    /// A parameter that the function hardly uses, as one more argument of a call.
    fn pass_on(&mut self, call: Node) {
        let Some(list) = call.child_by_field_name("arguments").filter(|list| self.of(*list).ends_with(')')) else {
            return;
        };
        let function = std::iter::successors(call.parent(), Node::parent)
            .filter_map(|outer| outer.child_by_field_name("parameters"));
        let parameters = function.last().map(children).unwrap_or_default();
        let (end, comma) = match children(list).into_iter().rfind(|argument| !argument.is_extra()) {
            Some(last) => (last.end_byte(), ", "),
            None => (list.end_byte() - 1, ""),
        };
        for parameter in parameters {
            let named = parameter.child_by_field_name("name").unwrap_or(parameter);
            let Some(name) = identifiers(self.of(named)).next().filter(|name| !["self", "cls"].contains(name)) else {
                continue;
            };
            let uses = identifiers(self.text).filter(|word| *word == name).count();
            if uses <= 3 && !identifiers(self.of(call)).any(|word| word == name) {
                let argument = if self.language.block_opener == ':' { format!("{name}={name}") } else { name.into() };
                self.add(end..end, format!("{comma}{argument}"), mutations::PASS_ON / (uses * uses) as f32);
            }
        }
    }

    /// A handler that also catches the error of the failure.
    fn catch_too(&mut self, clause: Node, message: &str) {
        let error = message.split(':').next().filter(|name| name.chars().all(|c| in_word(c) || c == '.'));
        let Some(error) = error.filter(|name| name.contains("Error") || name.contains("Exception")) else { return };
        let first = clause.named_child(0).filter(|first| first.kind() != "block");
        let Some(caught) =
            first.map(|first| first.named_child(0).filter(|_| first.kind() == "as_pattern").unwrap_or(first))
        else {
            return;
        };
        let old = self.of(caught);
        let short = error.rsplit('.').next().unwrap_or(error);
        for name in [short, error].into_iter().filter(|_| short != "AssertionError") {
            let text = match old.strip_suffix(')') {
                _ if clause.kind() == "catch_type" => format!("{old} | {name}"),
                Some(open) => format!("{}, {name})", open.trim_end().trim_end_matches(',')),
                None => format!("({old}, {name})"),
            };
            self.add(caught.byte_range(), text, mutations::CATCH_TOO);
        }
    }

    /// The siblings' guards and the spare helpers at the start of the body, and a field that the error misses at its end.
    pub(super) fn borrow_statements(&mut self, body: Node, around: Surroundings) {
        let statements: Vec<Node> =
            children(body).into_iter().filter(|node| !(self.language.is_prose)(*node)).collect();
        let (Some(first), Some(last)) = (statements.first(), statements.last()) else { return };
        let line = &self.text[line_around(self.text, first.start_byte())];
        let break_ = format!("\n{}", &line[..indent_of(line)]);
        let start = first.start_byte();
        let parameters = body.parent().and_then(|function| function.child_by_field_name("parameters"));
        let names = parameters.into_iter().flat_map(children).filter_map(|own| identifiers(self.of(own)).next());
        let names = names.filter(|name| !["self", "cls"].contains(name));
        let spare = Vec::from_iter(names.flat_map(|name| self.spare_steps(name, around.nearby)));
        for (step, weight) in around.nearby.guards.iter().map(|it| (it.clone(), mutations::SIBLINGS_GUARD)).chain(spare)
        {
            self.add(start..start, format!("{step}\n").replace('\n', &break_), weight);
        }
        let missed = around.error.split_once("has no attribute '").and_then(|(_, rest)| rest.split('\'').next());
        let sets_fields = self.of(*last).starts_with("self.") && self.of(*last).contains(" = ");
        for name in
            missed.filter(|name| sets_fields && around.nearby.members.iter().any(|member| member == name)).iter()
        {
            for (rank, value) in (1..).zip(["None", "False", "0", "[]", "{}"]) {
                let text = format!("{}{break_}self.{name} = {value}", self.of(*last));
                self.add(last.byte_range(), text, mutations::MISSING_FIELD / rank as f32);
            }
        }
    }
}

/// The bytes that an edit replaces and its weight, by their start.
type Places = BTreeMap<usize, (Range<usize>, f32)>;

/// For each edit that fits a few places of the text, that edit at all of them.
pub(super) fn at_like_places(text: &str, all: &[Mutation]) -> Vec<Mutation> {
    let mut alike = BTreeMap::<(&str, &str), Places>::new();
    for mutation in all.iter().filter(|mutation| mutation.weight >= mutations::WORTH_REPEATING) {
        let (old, new) = differing(&text[mutation.range.clone()], &mutation.text);
        let bytes = mutation.range.start + old.start..mutation.range.start + old.end;
        alike
            .entry((&text[bytes.clone()], &mutation.text[new]))
            .or_default()
            .insert(bytes.start, (bytes, mutation.weight));
    }
    let everywhere = |((_, new), places): ((&str, &str), Places)| {
        let (&start, (_, weight)) = places.first_key_value().filter(|_| (2..=MOST_PLACES).contains(&places.len()))?;
        let mut written = String::new();
        let mut done = start;
        for (bytes, _) in places.values() {
            written.extend([text.get(done..bytes.start)?, new]);
            done = bytes.end;
        }
        Some(Mutation { range: start..done, text: written, weight: weight * mutations::AT_LIKE_PLACES })
    };
    alike.into_iter().filter_map(everywhere).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::code::File;

    const FILE: &str = "from text import fold\n\n\nclass Shop:\n    def open(self, name):\n        if self.is_closed:\n            \
        return None\n        return self.net_price\n\n    def buy(self, name, rush):\n        try:\n            \
        order = place(name)\n        except KeyError as error:\n            raise Refused() from error\n        \
        if order.size:\n            log(self.gross_price)\n        if order.note:\n            log(name)\n        self.last = order\n";

    #[test]
    fn a_fix_draws_on_the_file_the_error_and_like_places() {
        let file = File::new("shop.py", FILE.into()).unwrap();
        let function = &file.functions()[1];
        let nearby = &file.nearby(&file.functions()[1]);
        let texts = |error| {
            let mutations = file.language.mutations_in(
                &function.text,
                0..function.text.len(),
                Surroundings { nearby, error, demanded: Some("Shut") },
            );
            Vec::from_iter(mutations.iter().map(|mutation| mutation.apply(&function.text)))
        };
        let has = |error, edits: &[(&str, &str)]| {
            let wanted = edits.iter().fold(function.text.clone(), |text, (old, new)| text.replace(old, new));
            assert!(texts(error).contains(&wanted), "{wanted}");
        };
        has("", &[("gross_price", "net_price")]);
        has("", &[("place(name)", "place(fold(name))")]);
        has("", &[("place(name)", "place(name, rush=rush)")]);
        has("", &[("        try:", "        if self.is_closed:\n            return None\n        try:")]);
        has("", &[("size:", "size is not None:"), ("note:", "note is not None:")]);
        has("", &[("Refused", "Shut")]);
        has("", &[("        try:", "        fold(rush)\n        try:")]);
        has("", &[("        if order.size", "        fold(order)\n        if order.size")]);
        has("TypeError: unhashable", &[("KeyError", "(KeyError, TypeError)")]);
        has(
            "AttributeError: 'Shop' object has no attribute 'is_closed'",
            &[("= order\n", "= order\n        self.is_closed = False\n")],
        );
        assert!(!texts("AssertionError: no").iter().any(|text| text.contains("AssertionError")));
    }
}
