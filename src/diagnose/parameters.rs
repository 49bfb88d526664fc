//! A function's parameters, and the calls that fill them.

use std::ops::Range;

use crate::code::{File, Function, List};

#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub name: String,
    /// Its type, and whatever else stands beside its name.
    pub rest: String,
    pub has_default: bool,
    pub passing: Passing,
}

/// How a caller must pass it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Passing {
    Either,
    ByKeyword,
    ByPosition,
}

/// Without `self`.
pub fn parameters(file: &File, function: &Function) -> Option<Vec<Parameter>> {
    let rules = file.rules().functions;
    let name = file.uses(function.short_name()).find(|at| at.start >= file.start_of(function.line))?;
    let list = file.list_at(name.end + file.text[name.end..].find('(')?, !rules.has_keyword_arguments())?;
    let marker = |sign: char| {
        list.items.iter().position(|at| rules.has_keyword_arguments() && file.text[at.clone()].starts_with(sign))
    };
    let (star, slash) = (marker('*'), marker('/'));
    let parameter = |(index, at): (usize, &Range<usize>)| {
        let text = &file.text[at.clone()];
        let declared = text.split('=').next().unwrap_or_default();
        let (start, name) =
            rules.parameter_name(declared).filter(|(_, name)| !["self", "cls", "void"].contains(name))?;
        let takes_the_rest = text.contains("...") || rules.has_keyword_arguments() && text.starts_with('*');
        Some(Parameter {
            name: name.into(),
            rest: [&declared[..start], &declared[start + name.len()..]].concat().trim_matches([' ', ':']).into(),
            has_default: text.contains(['=', '?']) || takes_the_rest,
            passing: match () {
                () if star.is_some_and(|star| star < index) => Passing::ByKeyword,
                () if slash.is_some_and(|slash| index < slash) => Passing::ByPosition,
                () => Passing::Either,
            },
        })
    };
    Some(list.items.iter().enumerate().filter_map(parameter).collect())
}

/// The arguments of each call of this name, with the byte at which the name stands.
pub fn calls(file: &File, name: &str) -> Vec<(usize, List)> {
    let is_defined = |at: usize| {
        file.definitions().any(|own| own.at == at)
            || file
                .function_at(file.line_of(at))
                .is_some_and(|own| own.short_name() == name && own.line == file.line_of(at))
    };
    let call = |at: Range<usize>| {
        let open = if file.text[at.end..].starts_with("<>") { at.end + 2 } else { at.end };
        file.text[open..].starts_with('(').then(|| Some((at.start, file.list_at(open, false)?)))?
    };
    file.uses(name).filter(|at| !is_defined(at.start)).filter_map(call).collect()
}

/// The name and the value of an argument such as `limit=3`.
pub fn keyword(argument: &str) -> Option<(&str, &str)> {
    let (name, value) = argument.split_once('=')?;
    (name.trim().chars().all(crate::code::in_word) && !value.starts_with('=')).then_some((name.trim(), value))
}
