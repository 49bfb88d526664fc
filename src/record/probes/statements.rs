//! Walks the body of one function: makes a site of each statement, and puts probes around it.

use tree_sitter::Node;

use super::dialect::{Dialect, Frame, Insert, root_of};
use super::names::{self, CALLS, DEEPEST, Names, Variable, bare, bound};
use crate::code::tree::{children, walk};
use crate::trace::{Arm, Guard, Map, Mark, ProbeSite, SiteId, SiteKind, Write, WriteKind};

/// Values that one probe reports.
const MOST_SHOWN: usize = 8;
const LONGEST_TEXT: usize = 200;

pub const BLOCKS: [&str; 5] = ["block", "statement_block", "compound_statement", "constructor_body", "statement_list"];
/// The ends of the kinds of statement that do nothing when they are reached.
const INERT: [&str; 16] = [
    "comment",
    "definition",
    "_item",
    "function_declaration",
    "class_declaration",
    "record_declaration",
    "interface_declaration",
    "enum_declaration",
    "alias_declaration",
    "type_declaration",
    "use_declaration",
    "empty_statement",
    "global_statement",
    "nonlocal_statement",
    "future_import_statement",
    "label",
];

/// Where a statement stands.
#[derive(Clone, Copy, Default)]
pub struct Place {
    guard: Option<Guard>,
    /// Its value is the function's result.
    is_tail: bool,
    /// Its value is that of a declaration, an assignment or a `return`.
    is_value: bool,
    in_handler: bool,
    depth: usize,
}

impl Place {
    pub fn of_body(is_tail: bool) -> Self {
        Place { is_tail, ..Place::default() }
    }
}

pub struct Walker<'a> {
    pub dialect: &'a dyn Dialect,
    pub frame: &'a Frame<'a>,
    pub map: &'a mut Map,
    /// The lines on which the compiler has refused values.
    pub refused: &'a dyn Fn(u32) -> bool,
    pub scope: Vec<Variable>,
    pub inserts: Vec<Insert>,
}

fn lines(nodes: &[Node]) -> std::ops::Range<u32> {
    let last = nodes.iter().map(|node| node.end_position().row).max().unwrap_or(0);
    nodes.first().map_or(0, |node| node.start_position().row) as u32 + 1..last as u32 + 2
}

impl Walker<'_> {
    pub fn insert(&mut self, at: usize, text: impl Into<String>) {
        self.inserts.push(Insert { at, text: text.into() });
    }

    fn variable(&self, name: &str) -> Option<&Variable> {
        self.scope.iter().rfind(|variable| variable.name == root_of(name))
    }

    pub fn declare(&mut self, variables: Vec<Variable>) {
        let variables = variables.into_iter().filter(|variable| self.dialect.is_variable(&variable.name));
        let variables: Vec<Variable> = variables.collect();
        self.map.routines[self.frame.routine].locals.extend(variables.iter().map(|variable| variable.name.clone()));
        self.scope.extend(variables);
    }

    pub fn shown<'n>(&self, names: impl Iterator<Item = &'n String>) -> Vec<String> {
        let mut shown: Vec<String> = Vec::new();
        for name in names.filter_map(|name| self.dialect.showable(name, self.variable(name))) {
            if shown.len() < MOST_SHOWN && !shown.iter().any(|known| known == name) {
                shown.push(name.into());
            }
        }
        shown
    }

    /// Makes a site of some nodes, and brings what they declare into scope.
    fn site(&mut self, kind: SiteKind, nodes: &[Node], said: &[Node], mut names: Names, place: Place) -> SiteId {
        names.writes.retain(|write| self.dialect.is_variable(&write.name) || self.variable(&write.name).is_some());
        // What it declares is not there before it, and what a condition assigns may have no value yet.
        let declared =
            names.declared.iter().filter(|new| self.variable(&new.name).is_none() && !self.dialect.is_traced());
        let matched = Vec::from_iter(nodes.iter().flat_map(|&node| names::matched(node, &self.frame.file.text)));
        let declared: Vec<&str> = declared.chain(&matched).map(|new| &*new.name).collect();
        names.reads.retain(|name| !declared.contains(&root_of(name)));
        let may_assign = kind.decides() && !self.dialect.is_traced() && nodes.iter().any(|node| assigns(*node));
        let is_new = |name: &&String| {
            may_assign && names.writes.iter().any(|write| write.kind == WriteKind::Whole && write.name == root_of(name))
        };
        // An index may be out of bounds where a condition guards it.
        let is_guarded =
            nodes.iter().any(|node| ["&&", "||", "?"].iter().any(|guard| self.frame.text(*node).contains(guard)));
        let items = names.items.iter().filter(|_| !is_guarded && kind != SiteKind::Loop).filter(|item| {
            let index = item.split(['[', ']']).nth(1).unwrap_or_default();
            index.starts_with(|c: char| c.is_ascii_digit()) || self.variable(index).is_some()
        });
        let before = self.shown(items.chain(&names.reads).filter(|name| !is_new(name)));
        self.declare(names.declared.clone());
        let survives = |name: &str| self.dialect.survives(self.variable(name)) && !kind.decides();
        let lasting = names.writes.iter().filter(|write| write.kind != WriteKind::Maybe || survives(&write.name));
        let is_last = matches!(kind, SiteKind::Return | SiteKind::Jump) && !self.dialect.is_traced();
        let after = self.shown(lasting.map(|write| &write.name).filter(|_| !is_last));
        // A probe shows only what its statement reads, so it does no harm that these may be out of scope.
        names.writes.extend(matched.iter().map(|own| Write { name: own.name.clone(), kind: WriteKind::Whole }));
        let after =
            Vec::from_iter(after.into_iter().filter(|name| matched.iter().all(|own| own.name != root_of(name))));
        self.declare(matched);
        let is_known = |name: &String| self.dialect.showable(name, self.variable(name)).is_some();
        names.reads.retain(is_known);
        names.writes.retain(|write| is_known(&write.name));

        let span = said.first().zip(said.last()).map_or(0..0, |(first, last)| first.start_byte()..last.end_byte());
        let text = self.frame.file.text.get(span).unwrap_or_default().trim_end_matches(';');
        let text = text[..text.floor_char_boundary(LONGEST_TEXT)].split_whitespace().collect::<Vec<_>>().join(" ");
        let Names { reads, writes, forwards, .. } = names;
        let routine = self.frame.routine;
        let Place { guard, in_handler, .. } = place;
        let site = ProbeSite {
            routine,
            lines: lines(nodes),
            kind,
            text,
            guard,
            in_handler,
            reads,
            writes,
            before,
            after,
            forwards,
        };
        let id = self.map.sites.push_and_get_key(site);
        self.map.routines[routine].sites.push(id);
        id
    }

    fn probe(&self, mark: Mark, site: SiteId, row: usize) -> String {
        let names = if mark == Mark::Step { &self.map.sites[site].before } else { &self.map.sites[site].after };
        let names = if (self.refused)(row as u32 + 1) { &[][..] } else { names };
        match mark {
            Mark::Wrote if names.is_empty() => String::new(),
            _ => self.dialect.report(self.frame, mark, site.into(), names),
        }
    }

    fn announce(&mut self, site: SiteId, anchor: Node) {
        self.insert(anchor.start_byte(), self.probe(Mark::Step, site, anchor.start_position().row));
        let ProbeSite { lines, text, .. } = &self.map.sites[site];
        if let Some(question) = self.frame.question.filter(|own| own.line == lines.start && own.statement == *text) {
            self.insert(anchor.start_byte(), self.dialect.evaluation(self.frame, question));
        }
    }

    /// The statements of a block, or of a case.
    pub fn list(&mut self, statements: &[Node], place: Place) {
        let last = statements.iter().rfind(|statement| !statement.is_extra());
        for statement in statements {
            // A probe would take the attribute for itself.
            if statement.prev_named_sibling().is_none_or(|before| before.kind() != "attribute_item") {
                let is_tail = place.is_tail && Some(statement) == last && !self.frame.text(*statement).ends_with(';');
                self.statement(*statement, *statement, Place { is_tail, is_value: false, ..place });
            }
        }
    }

    /// The body of a branch or a loop, which begins with the probe `first`.
    fn arm(&mut self, body: Node, first: Option<(Mark, SiteId)>, place: Place) {
        let body = if body.kind() == "else_clause" {
            children(body).into_iter().rfind(|node| !node.is_extra()).unwrap_or(body)
        } else {
            body
        };
        let probe = first.map(|(mark, site)| self.probe(mark, site, body.start_position().row)).unwrap_or_default();
        let outer = self.scope.len();
        if let Some((_, head)) = first.filter(|_| self.dialect.is_traced())
            && self.map.sites[head].lines.contains(&(body.start_position().row as u32 + 1))
        {
            return self.absorb(head, body);
        }
        if BLOCKS.contains(&body.kind()) && (self.frame.text(body).starts_with('{') || self.dialect.is_traced()) {
            self.insert(body.start_byte() + 1, probe);
            self.list(&children(body), place);
        } else {
            self.insert(body.start_byte(), format!("{{{probe}"));
            self.statement(body, body, place);
            self.insert(end_of(body), "}");
        }
        self.scope.truncate(outer);
    }

    /// A tracer sees lines, so a body on the line of its head is part of that, and may not have run.
    fn absorb(&mut self, head: SiteId, body: Node) {
        let Names { reads, writes, .. } = Names::of(&children(body), &self.frame.file.text);
        let written: Vec<String> = writes.into_iter().map(|write| write.name).collect();
        let site = &self.map.sites[head];
        let before = self.shown(site.before.iter().chain(&reads).chain(&written));
        let after = self.shown(site.after.iter().chain(&written));
        let site = &mut self.map.sites[head];
        (site.before, site.after) = (before, after);
        site.reads.extend(reads);
        site.writes.extend(written.into_iter().map(|name| Write { name, kind: WriteKind::Maybe }));
    }

    /// The probe before it goes at `anchor`, which is its label if it has one.
    fn statement(&mut self, node: Node, anchor: Node, place: Place) {
        let kind = node.kind();
        let outer = self.scope.len();
        let place = Place { depth: place.depth + 1, ..place };
        let inner = children(node).into_iter().rfind(|inner| !inner.is_extra());
        if place.depth > DEEPEST || node.has_error() && !BLOCKS.contains(&kind) || is_inert(node) {
            return;
        }
        match (kind, inner) {
            _ if (self.frame.file.language.is_prose)(node) => {}
            ("export_statement", Some(inner)) if inner.kind().ends_with("declaration") => {
                return self.statement(inner, anchor, place);
            }
            ("export_statement", _) => {}
            ("expression_statement", Some(inner)) if is_compound(inner) => self.statement(inner, anchor, place),
            ("labeled_statement", Some(inner)) if node.named_child_count() > 1 => {
                let is_target = is_loop(inner) || inner.kind().contains("switch") || inner.kind() == "select_statement";
                return self.statement(inner, if is_target || is_compound(inner) { anchor } else { inner }, place);
            }
            ("labeled_statement", _) => {}
            ("if_statement" | "if_expression", _) => {
                self.branch(node, anchor, place);
                self.scope.truncate(outer);
                // After `if (!(shape instanceof Circle circle)) return;` the variable lives on.
                let condition = node.child_by_field_name("condition");
                return self
                    .declare(condition.map(|own| names::matched(own, &self.frame.file.text)).unwrap_or_default());
            }
            _ if is_loop(node) => self.repeat(node, anchor, place),
            _ if is_switch(node) => self.switch(node, anchor, place),
            ("statement_list", _) => return self.list(&children(node), place),
            _ if BLOCKS.contains(&kind) => self.list(&children(node), place),
            _ if is_compound(node) => self.enclosure(node, anchor, place),
            _ => return self.simple(node, anchor, place),
        }
        self.scope.truncate(outer);
    }

    pub fn simple(&mut self, node: Node, anchor: Node, place: Place) {
        let core = if node.kind() == "expression_statement" { node.named_child(0).unwrap_or(node) } else { node };
        let jumps = ["break", "continue", "throw", "raise", "goto", "fallthrough", "yield_statement"];
        let is_return = core.kind().starts_with("return_");
        let kind = match () {
            () if is_return => SiteKind::Return,
            () if jumps.iter().any(|jump| core.kind().starts_with(jump)) => SiteKind::Jump,
            () if ["panic(", "panic!", "unreachable!", "todo!"]
                .iter()
                .any(|call| self.frame.text(core).starts_with(call)) =>
            {
                SiteKind::Jump
            }
            () if place.is_tail => SiteKind::Return,
            () if CALLS.contains(&bare(core).kind()) && !core.kind().starts_with("yield") => SiteKind::Effect,
            () => SiteKind::Plain,
        };
        let value = if is_return {
            children(core).into_iter().find(|value| !value.is_extra())
        } else {
            Some(core).filter(|_| kind == SiteKind::Return)
        };
        let mut names = Names::of(&[node], &self.frame.file.text);
        if kind != SiteKind::Plain || core.kind().starts_with("yield") {
            names.forwards = names::forwards(value.unwrap_or(core));
        }
        // The steps within it come first, so it has a step of its own only once it has written.
        let branching = branching_value(core);
        if let Some(branching) = branching {
            self.statement(branching, anchor, Place { is_tail: false, is_value: true, ..place });
        }
        let site = self.site(kind, &[node], &[value.unwrap_or(node)], names, place);
        if branching.is_none() {
            self.announce(site, anchor);
        }
        let is_refused = self.map.sites[site].lines.clone().any(self.refused) || self.frame.quiet;
        // The body of an arrow function gets its `return` with the report.
        let is_refused = is_refused && node != self.frame.body;
        let wrapping =
            value.filter(|_| !is_refused).and_then(|value| Some((value, self.dialect.result(self.frame, value)?)));
        match wrapping {
            Some((value, _)) if self.dialect.reports_first(value) => {
                let names = [self.frame.text(value).to_owned()];
                self.insert(
                    node.start_byte(),
                    self.dialect.report(self.frame, Mark::Returned, self.frame.number(), &names),
                );
            }
            Some((value, (open, close))) => {
                self.insert(value.start_byte(), open);
                self.insert(end_of(value), close);
            }
            None => {}
        }
        // An expression that ends a block gives it its value, so nothing may follow it.
        let is_closed = self.frame.file.text[..end_of(node)].ends_with(';');
        let is_value = !is_closed
            && !node.kind().ends_with("statement")
            && !node.kind().ends_with("declaration")
            && !assigns(node);
        let wrote = self.probe(Mark::Wrote, site, node.end_position().row);
        if !is_value && !wrote.is_empty() {
            self.insert(end_of(node), if is_closed { wrote } else { format!(";{wrote}") });
        }
    }

    /// The parts of a compound statement that come before `end`, or after it in a `do` loop.
    fn head<'t>(&self, node: Node<'t>, end: Node<'t>) -> Vec<Node<'t>> {
        let is_head =
            |part: &Node| (part.start_byte() < end.start_byte()) != (node.kind() == "do_statement") && *part != end;
        children(node).into_iter().filter(|part| is_head(part) && !part.is_extra() && part.kind() != "label").collect()
    }

    fn decision(&mut self, kind: SiteKind, node: Node, head: &[Node], names: Names, place: Place) -> SiteId {
        let said: Vec<Node> = if let [only] = head { vec![bare(*only)] } else { head.into() };
        let site = self.site(kind, head, &said, names, place);
        let first = node.start_position().row as u32 + 1;
        let site_lines = &mut self.map.sites[site].lines;
        if node.kind() != "do_statement" {
            *site_lines = first..site_lines.end.max(first + 1);
        }
        site
    }

    fn branch(&mut self, node: Node, anchor: Node, mut place: Place) {
        let mut clauses = vec![node];
        clauses.extend(node.children_by_field_name("alternative", &mut node.walk()));
        let mut first = None;
        for clause in clauses {
            // Python has each `elif` beside the `if`; elsewhere it is the `else`'s only statement.
            let is_test = clause == node || clause.kind() == "elif_clause";
            let Some(then) = clause.child_by_field_name("consequence").filter(|_| is_test) else {
                return self.arm(clause, first, place);
            };
            let head = self.head(clause, then);
            let outer = self.scope.len();
            let names = Names::of(&head, &self.frame.file.text);
            let site = self.decision(SiteKind::If, clause, &head, names, place);
            self.announce(site, anchor);
            self.arm(then, Some((Mark::Wrote, site)), Place { guard: Some(Guard { site, arm: Arm::Then }), ..place });
            // What a pattern binds is not there in the `else`; what Go's `if` declares is.
            match node.kind() {
                "if_expression" => self.scope.truncate(outer),
                _ => first = Some((Mark::Wrote, site)),
            }
            place.guard = Some(Guard { site, arm: Arm::Else });
        }
    }

    fn repeat(&mut self, node: Node, anchor: Node, place: Place) {
        let Some(body) = node.child_by_field_name("body") else { return };
        let head = self.head(node, body);
        let text = &self.frame.file.text;
        let is_each = !node.kind().starts_with("while")
            && ["right", "value"].iter().any(|name| node.child_by_field_name(name).is_some());
        let target = ["left", "pattern", "name", "declarator"]
            .iter()
            .find_map(|name| node.child_by_field_name(name))
            .filter(|_| is_each);
        let rest: Vec<Node> = head.iter().copied().filter(|part| Some(*part) != target).collect();
        let mut names = Names::of(&rest, text);
        names.bind(target.map(|target| bound(target, text)).unwrap_or_default());
        let is_conditional =
            !is_each && !head.iter().any(|part| part.kind() == "range_clause" || part.kind().starts_with("let_"));
        let again: Vec<String> = names.reads.clone();
        let site = self.decision(SiteKind::Loop, node, &head, names, place);
        if node.kind() == "do_statement" {
            // Its condition may read what only its body assigns.
            (self.map.sites[site].before, self.map.sites[site].after) = (Vec::new(), Vec::new());
        } else if is_conditional && !self.dialect.is_traced() {
            self.map.sites[site].after = self.shown(self.map.sites[site].after.iter().chain(&again));
        }
        self.announce(site, anchor);
        let inside = Place { guard: Some(Guard { site, arm: Arm::Then }), is_tail: false, ..place };
        self.arm(body, Some((Mark::Turn, site)), inside);
        if let Some(otherwise) = node.child_by_field_name("alternative") {
            self.arm(otherwise, None, Place { guard: Some(Guard { site, arm: Arm::Else }), ..place });
        }
    }

    fn switch(&mut self, node: Node, anchor: Node, place: Place) {
        let body = node.child_by_field_name("body");
        let text = &self.frame.file.text;
        let cases: Vec<Node> = children(body.unwrap_or(node)).into_iter().filter(|case| is_case(*case)).collect();
        let Some(end) = body.or(cases.first().copied()) else { return };
        let head = self.head(node, end);
        let alias = node.child_by_field_name("alias");
        let subject: Vec<Node> = head.iter().copied().filter(|part| Some(*part) != alias).collect();
        let site = self.decision(SiteKind::Switch, node, &head, Names::of(&subject, text), place);
        self.announce(site, anchor);
        let inside = Place { guard: Some(Guard { site, arm: Arm::Case }), ..place };
        for case in cases {
            let outer = self.scope.len();
            let pattern = case
                .child_by_field_name("pattern")
                .or(case.child_by_field_name("communication").and_then(|receive| receive.child_by_field_name("left")));
            let mut variables = pattern.or(alias).map(|pattern| bound(pattern, text)).unwrap_or_default();
            variables.extend(case.named_child(0).into_iter().flat_map(|label| names::matched(label, text)));
            let whole = |variable: &Variable| Write { name: variable.name.clone(), kind: WriteKind::Whole };
            self.map.sites[site].writes.extend(variables.iter().map(whole));
            self.declare(variables);
            let parts = children(case);
            let label_end =
                case.children(&mut case.walk()).find(|part| part.kind() == ":").map_or(0, |colon| colon.end_byte());
            match case.kind() {
                // In a block, Java would want a `yield` before the expression.
                "switch_rule"
                    if place.is_value && parts.last().is_some_and(|arm| arm.kind() == "expression_statement") => {}
                "match_arm" | "switch_rule" | "case_clause" => parts
                    .into_iter()
                    .rfind(|part| !part.is_extra())
                    .into_iter()
                    .for_each(|arm| self.arm(arm, None, inside)),
                _ => {
                    let statements = parts.into_iter().filter(|part| part.start_byte() >= label_end);
                    self.list(&statements.collect::<Vec<_>>(), inside)
                }
            }
            self.scope.truncate(outer);
        }
    }

    /// `try`, `with`, `synchronized` and their like: a head perhaps, and blocks.
    fn enclosure(&mut self, node: Node, anchor: Node, place: Place) {
        let Some(body) = children(node).into_iter().find(|part| BLOCKS.contains(&part.kind())) else { return };
        let head = self.head(node, body);
        let outer = self.scope.len();
        let first = (!head.is_empty()).then(|| {
            let site = self.decision(SiteKind::Enclosure, node, &head, Names::of(&head, &self.frame.file.text), place);
            self.announce(site, anchor);
            (Mark::Wrote, site)
        });
        self.arm(body, first, place);
        for clause in children(node).into_iter().filter(|part| part.start_byte() >= body.end_byte()) {
            self.scope.truncate(outer);
            clause
                .child_by_field_name("parameter")
                .inspect(|&caught| self.declare(bound(caught, &self.frame.file.text)));
            children(clause)
                .into_iter()
                .filter(|part| BLOCKS.contains(&part.kind()))
                .for_each(|block| self.arm(block, None, Place { in_handler: true, ..place }));
        }
    }
}

pub fn is_inert(node: Node) -> bool {
    node.kind().starts_with("preproc") || INERT.iter().any(|end| node.kind().ends_with(end))
}

/// The `if` or the switch of several lines that gives a statement its value.
fn branching_value(statement: Node) -> Option<Node> {
    let declarators = Vec::from_iter(statement.children_by_field_name("declarator", &mut statement.walk()));
    let holder = if let [only] = declarators[..] { only } else { statement };
    let value = match holder.kind() {
        "let_declaration" | "variable_declarator" => holder.child_by_field_name("value"),
        "assignment_expression" => holder.child_by_field_name("right"),
        "return_statement" | "return_expression" => holder.named_child(0),
        _ => None,
    };
    let is_branching = |value: &Node| is_switch(*value) || value.kind() == "if_expression";
    value.filter(|value| is_branching(value) && value.start_position().row < value.end_position().row)
}

fn is_loop(node: Node) -> bool {
    ["for_", "while_", "do_", "loop_", "enhanced_for_"].iter().any(|start| node.kind().starts_with(start))
}

fn is_switch(node: Node) -> bool {
    node.kind().contains("switch_")
        || ["match_expression", "match_statement", "select_statement"].contains(&node.kind())
}

fn is_case(node: Node) -> bool {
    let others =
        ["case_statement", "case_clause", "switch_default", "match_arm", "switch_rule", "switch_block_statement_group"];
    node.kind().ends_with("_case") || others.contains(&node.kind())
}

pub fn is_compound(node: Node) -> bool {
    let others = [
        "if_expression",
        "unsafe_block",
        "try_statement",
        "try_with_resources_statement",
        "with_statement",
        "synchronized_statement",
    ];
    is_loop(node) || is_switch(node) || BLOCKS.contains(&node.kind()) || others.contains(&node.kind())
}

/// Whether it is or holds an assignment.
fn assigns(node: Node) -> bool {
    let mut found = false;
    walk(node, |inner, _| {
        found |= inner.kind().contains("assignment");
        !found && !BLOCKS.contains(&inner.kind()) && inner.kind() != "arguments"
    });
    found
}

/// Where a node's code ends. A statement without a semicolon may have the comment after it inside.
pub fn end_of(node: Node) -> usize {
    let mut last = node;
    let is_code = |child: &Node| !child.is_extra() && !child.byte_range().is_empty();
    while let Some(child) =
        last.children(&mut last.walk()).filter(is_code).last().filter(|_| !last.kind().contains("literal"))
    {
        last = child;
    }
    last.end_byte()
}
