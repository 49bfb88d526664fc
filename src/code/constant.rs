//! Finds conditions that come out the same whatever the variables hold, and statements that do nothing.
//!
//! A condition is evaluated for a few values of each variable, among them those around its own literals.
//! Whatever it cannot read is a variable of its own, so it errs towards finding that a condition can vary.

use std::cmp::Ordering;

use tree_sitter::Node;

use super::language::{Language, code_children, operation, text_of, walk};
use super::parts::condition;
use super::syntax::is_number;

const DEEPEST: usize = 12;
const MOST_EVALUATIONS: usize = 20_000;

#[derive(Clone, PartialEq)]
enum Value {
    Null,
    Bool(bool),
    Number(f64),
    Text(String),
    /// Any other, with its truth.
    Object(bool),
}

enum Expression {
    Literal(Value),
    Variable(usize),
    Not(Box<Expression>),
    Operation(Box<Expression>, String, Box<Expression>),
}

impl Language {
    /// The text of each, and whether it holds.
    pub fn constant_conditions(&self, function: &str) -> Vec<(String, bool)> {
        let Some(housed) = self.house(function) else { return Vec::new() };
        let text = &*housed.text;
        let mut found = Vec::new();
        walk(housed.tree.root_node(), |node, _| {
            let joint = operation(node, text).filter(|(_, sign, _)| is_joint(sign));
            let mut pending = Vec::from_iter(condition(node, text));
            while let Some(part) = pending.pop() {
                match (constant(part, text), operation(part, text)) {
                    (Some(holds), _) => found.push((text_of(part, text).into(), holds)),
                    (_, Some((left, sign, right))) if is_joint(sign) => pending.extend([left, right]),
                    _ if part.kind() == "parenthesized_expression" => pending.extend(code_children(part)),
                    _ => {}
                }
            }
            // Outside a condition, the right side may be a value. And a loop may well be endless.
            let left = joint.and_then(|(left, ..)| Some((left, constant(left, text)?)));
            let of_a_loop = node.child_by_field_name("condition").filter(|_| node.kind().starts_with("while"));
            let never = of_a_loop.filter(|own| constant(*own, text) == Some(false)).map(|own| (own, false));
            found.extend(left.into_iter().chain(never).map(|(own, holds)| (text_of(own, text).into(), holds)));
            true
        });
        found
    }

    /// The text of each that only compares, or assigns a variable to itself.
    pub fn idle_statements(&self, function: &str) -> Vec<String> {
        let Some(housed) = self.house(function) else { return Vec::new() };
        let text = &*housed.text;
        let is_idle = |node: Node| {
            let sides = ["left", "right"].map(|field| node.child_by_field_name(field).map(|side| text_of(side, text)));
            let is_assignment = ["assignment", "assignment_expression"].contains(&node.kind());
            match operation(node, text) {
                Some((_, sign, _)) if !is_assignment => ["==", "!=", "===", "is"].contains(&sign),
                _ => is_assignment && sides[0] == sides[1] && !text_of(node, text).contains(['.', '[']),
            }
        };
        let mut found = Vec::new();
        walk(housed.tree.root_node(), |node, _| {
            let inner = node.named_child(0).filter(|_| node.kind() == "expression_statement");
            let idle = inner.filter(|inner| is_idle(*inner)).map(|inner| text_of(inner, text));
            found.extend(idle.filter(|code| !code.contains('(')).map(String::from));
            true
        });
        found
    }
}

fn is_joint(sign: &str) -> bool {
    ["and", "or", "&&", "||"].contains(&sign)
}

fn constant(node: Node, text: &str) -> Option<bool> {
    let code = text_of(node, text);
    // It may change a variable on its way.
    if [":=", "++", "--", " = ", "+=", "-="].iter().any(|sign| code.contains(sign)) {
        return None;
    }
    let mut reader = Reader { text, variables: Vec::new() };
    let expression = reader.read(node, 0);
    let count = reader.variables.iter().try_fold(1usize, |count, (_, values)| count.checked_mul(values.len()));
    let outcome = |mut number: usize| {
        let pick = |(_, values): &(_, Vec<Value>)| {
            let value = values[number % values.len()].clone();
            number /= values.len();
            value
        };
        Some(expression.evaluate(&Vec::from_iter(reader.variables.iter().map(pick)))?.is_true())
    };
    let mut outcomes = (0..count.filter(|&count| count <= MOST_EVALUATIONS)?).filter_map(outcome);
    let first = outcomes.next()?;
    outcomes.all(|other| other == first).then_some(first)
}

struct Reader<'a> {
    text: &'a str,
    /// Each with its code, unless that may give another value each time, and the values to try.
    variables: Vec<(Option<&'a str>, Vec<Value>)>,
}

impl<'a> Reader<'a> {
    fn read(&mut self, node: Node, depth: usize) -> Expression {
        let code = text_of(node, self.text);
        let is_negation = node.kind() == "not_operator" || node.kind() == "unary_expression" && code.starts_with('!');
        match (operation(node, self.text), &code_children(node)[..]) {
            _ if let Some(value) = literal(node, code) => Expression::Literal(value),
            _ if depth == DEEPEST => self.variable(code),
            (_, &[inner]) if is_negation => Expression::Not(self.read(inner, depth + 1).into()),
            (_, &[inner]) if node.kind() == "parenthesized_expression" => self.read(inner, depth + 1),
            (Some((left, sign, right)), _) if is_joint(sign) => Expression::Operation(
                self.read(left, depth + 1).into(),
                sign.into(),
                self.read(right, depth + 1).into(),
            ),
            (Some((left, sign, right)), _) if let Some(comparison) = self.comparison(left, sign, right) => comparison,
            _ => self.variable(code),
        }
    }

    /// Of something with a literal, or with itself. `x != x` is how some ask for NaN.
    fn comparison(&mut self, left: Node, sign: &str, right: Node) -> Option<Expression> {
        let is_order = ["<", "<=", ">", ">="].contains(&sign);
        let codes = [left, right].map(|side| text_of(side, self.text));
        if codes[0] == codes[1] && !codes[0].contains('(') && ["<", ">", "is", "is not"].contains(&sign) {
            return Some(Expression::Literal(Value::Bool(sign == "is")));
        }
        let literals = [literal(left, codes[0]), literal(right, codes[1])];
        let known = literals.iter().flatten().next()?.clone();
        let is_equality = ["==", "!=", "===", "!==", "is", "is not"].contains(&sign);
        if !(is_equality || is_order && matches!(known, Value::Number(_))) {
            return None;
        }
        let [left, right] =
            [0, 1].map(|side| literals[side].clone().map_or_else(|| self.variable(codes[side]), Expression::Literal));
        for side in [&left, &right] {
            if let Expression::Variable(index) = side {
                let (code, values) = &mut self.variables[*index];
                let around = match known {
                    Value::Number(number) => {
                        [-0.5, -0.001, 0.0, 0.001, 0.5].map(|step| Value::Number(number + step)).into()
                    }
                    _ => vec![known.clone()],
                };
                let is_possible = |value: &Value| !code.is_some_and(is_length) || matches!(value, Value::Number(0.0..));
                values.extend(around.into_iter().filter(is_possible));
            }
        }
        Some(Expression::Operation(left.into(), sign.into(), right.into()))
    }

    fn variable(&mut self, code: &'a str) -> Expression {
        let name = Some(code).filter(|code| !code.contains('(') || is_length(code));
        let known = self.variables.iter().position(|(other, _)| name.is_some() && *other == name);
        Expression::Variable(known.unwrap_or_else(|| {
            let mut values = vec![Value::Number(0.0), Value::Number(1.0)];
            if !is_length(code) {
                values.extend([
                    Value::Null,
                    Value::Bool(false),
                    Value::Bool(true),
                    Value::Object(false),
                    Value::Object(true),
                ]);
            }
            self.variables.push((name, values));
            self.variables.len() - 1
        }))
    }
}

/// It is never negative.
fn is_length(code: &str) -> bool {
    let inside = code.strip_prefix("len(").and_then(|rest| rest.strip_suffix(')')).or(code.strip_suffix(".len()"));
    inside.is_some_and(|inside| !inside.contains(['(', ')', ' ']))
}

fn literal(node: Node, code: &str) -> Option<Value> {
    let inside = code.strip_prefix(['"', '\'']).and_then(|rest| rest.strip_suffix(['"', '\'']));
    match code {
        "None" | "null" | "nil" | "NULL" | "nullptr" => Some(Value::Null),
        "True" | "true" => Some(Value::Bool(true)),
        "False" | "false" => Some(Value::Bool(false)),
        _ if is_number(node.kind()) => code.parse().ok().map(Value::Number),
        _ => inside
            .filter(|inside| node.kind().contains("string") && !inside.contains(['\\', '"', '\'']))
            .map(|text| Value::Text(text.into())),
    }
}

impl Value {
    fn is_true(&self) -> bool {
        match self {
            Value::Null => false,
            Value::Bool(truth) | Value::Object(truth) => *truth,
            Value::Number(number) => *number != 0.0,
            Value::Text(text) => !text.is_empty(),
        }
    }

    fn number(&self) -> Option<f64> {
        match *self {
            Value::Bool(truth) => Some(truth.into()),
            Value::Number(number) => Some(number),
            _ => None,
        }
    }
}

impl Expression {
    /// None where the values are of a type that cannot be compared so.
    fn evaluate(&self, values: &[Value]) -> Option<Value> {
        let (left, sign, right) = match self {
            Expression::Literal(value) => return Some(value.clone()),
            Expression::Variable(index) => return values.get(*index).cloned(),
            Expression::Not(inner) => return Some(Value::Bool(!inner.evaluate(values)?.is_true())),
            Expression::Operation(left, sign, right) => (left.evaluate(values)?, &**sign, right),
        };
        if is_joint(sign) {
            let is_decided = left.is_true() == ["or", "||"].contains(&sign);
            return if is_decided { Some(left) } else { right.evaluate(values) };
        }
        let right = right.evaluate(values)?;
        let order = left.number().zip(right.number()).and_then(|(left, right)| left.partial_cmp(&right));
        Some(Value::Bool(match sign {
            "is" | "===" => left == right,
            "is not" | "!==" => left != right,
            "==" | "!=" => (left == right || order == Some(Ordering::Equal)) == (sign == "=="),
            "<" => order?.is_lt(),
            "<=" => order?.is_le(),
            ">" => order?.is_gt(),
            _ => order?.is_ge(),
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn constants(path: &str, function: &str) -> Vec<(String, bool)> {
        Language::of(path).unwrap().constant_conditions(function)
    }

    #[test]
    fn a_condition_that_cannot_vary_is_told_from_one_that_can() {
        let holds = |condition: &str| {
            Some(constants("a.py", &format!("def f():\n    if {condition}:\n        g()\n")).first()?.1)
        };
        for never in [
            "not a and a is True and b",
            "a > 5 and a < 3",
            "len(a) < 0",
            "0",
            "a < a",
            "a == 'x' and a == 'y'",
            "b or (a and False)",
        ] {
            assert_eq!(holds(never), Some(false), "{never}");
        }
        for always in ["a is None or a is not None", "a != 1 or a != 2", "len(a) >= 0", "True or a", "not None"] {
            assert_eq!(holds(always), Some(true), "{always}");
        }
        for varies in [
            "a != a",
            "a is not None and not a",
            "next(a) and not next(a)",
            "0 < a and a < 1",
            "a is not True and a == 1",
            "a and a != 1 and a is not True",
            "len(a) - 1 < 0",
            "a < b and b < c",
            "a >= 'a' and a <= 'z'",
            "not a and a != ''",
        ] {
            assert_eq!(holds(varies), None, "{varies}");
        }
    }

    #[test]
    fn every_language_has_it_found_but_no_default_or_endless_loop() {
        assert_eq!(constants("a.py", "def f():\n    while True:\n        t[0 or 1] = a or 0\n"), [("0".into(), false)]);
        for (path, function) in [
            ("a.rs", "fn f() { if a && !a { g() } }"),
            ("a.js", "function f() { if (a && !a) g() }"),
            ("a.go", "func f() { if a && !a { g() } }"),
            ("A.java", "void f() { if (a && !a) g(); }"),
            ("a.c", "void f() { if (a && !a) g(); }"),
        ] {
            assert_eq!(constants(path, function), [("a && !a".into(), false)], "{path}");
        }
    }

    #[test]
    fn a_statement_may_do_nothing() {
        let function = "def f():\n    a = a\n    a == 1\n    a = b\n    a += a\n    a.b = a.b\n    g() == 1\n";
        assert_eq!(Language::of("a.py").unwrap().idle_statements(function), ["a = a", "a == 1"]);
    }
}
