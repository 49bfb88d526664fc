//! Makes room for a function that is called and does not exist: a stub where it belongs, for the
//! model to fill.

use crate::code::Ecosystem;
use std::rc::Rc;

use super::complaint::{Complaint, pattern};
use super::imports::modules::{qualifier, resolves_to};
use super::messages::speaker;
use super::parameters::{calls, keyword, parameters};
use super::remedy::{Proof, Remedy};
use super::rules::functions::{Declared, Home, Signature, Types};
use super::sources::{Sources, Splice, folder_of, spliced, stem_of};
use crate::code::{Definition, File, Sort, identifiers, in_word, indent_of};
use crate::session::Kind;

/// Result types to try, each of which costs a build.
const MOST_TYPES: usize = 3;
/// Methods of strings and collections. Code that calls one on something else has mostly been given the wrong value.
const BUILT_IN: &str = "(?i)^([lr]?(split|strip|find)|splitlines|lower|upper|(starts|ends)with|(en|de)code|replace|format\
    |join|append|extend|insert|pop|index|count|copy|get|items|keys|values|update|add|trim|to(lower|upper)case|match\
    |slice|concat|push|map|filter|reduce|foreach|includes|indexof|then)$";

/// For a name that the project does not define.
pub fn missing(sources: &Sources, complaint: &Complaint, name: &str, owner: &str) -> Vec<Remedy> {
    let Some(user) = complaint.file(sources) else { return Vec::new() };
    let ecosystem = user.language.ecosystem;
    let callers = [user.clone()].into_iter().chain(sources.mentioning(ecosystem, name));
    let Some((caller, (at, list))) =
        callers.filter_map(|file| Some((file.clone(), calls(&file, name).into_iter().next()?))).next()
    else {
        return Vec::new();
    };
    let is_method = caller.text[..at].ends_with('.') || caller.text[..at].ends_with("->");
    let is_own = ["self.", "this."].iter().any(|own| caller.text[..at].ends_with(own));
    if is_method && !is_own && !ecosystem.is_compiled && !user.is_test() && pattern(BUILT_IN).is_match(name) {
        return Vec::new();
    }
    let Some(home) = home(sources, &user, name, owner, is_method) else { return Vec::new() };
    let arguments: Vec<&str> = list.items.iter().map(|item| &caller.text[item.clone()]).collect();
    let before = &caller.text[caller.start_of(caller.line_of(at))..at];
    let after = &caller.text[list.inside.end + 1..];
    let own: Vec<String> = arguments
        .iter()
        .enumerate()
        .map(|(index, argument)| parameter(ecosystem, &caller, at, argument, index))
        .collect();
    let is_static =
        before.ends_with("::") || before.trim_end_matches('.').ends_with(&home.class) && !home.class.is_empty();
    let remedy = |result: String| {
        let is_static = is_static && home.is_a_class();
        let signature = Signature { home: &home, name, parameters: &own, result: &result, is_static };
        let header = home.file.rules().functions.header(&signature)?;
        Some(written(name, &home, placed(&home, name, header.trim_end())?))
    };
    results(ecosystem, &home, before, after).into_iter().filter_map(remedy).collect()
}

/// For a function that has a declaration, or an interface that asks for it, and no body.
pub fn undefined(sources: &Sources, complaint: &Complaint, name: &str, owner: &str) -> Option<Remedy> {
    let ecosystem = complaint.at.as_ref().map_or_else(|| speaker(&complaint.text), |at| Ecosystem::of(&at.file))?;
    let class = owner.rsplit(['.', ':']).next().unwrap_or_default();
    let (declarer, declared) =
        sources.definitions(ecosystem, name).into_iter().find(|(_, own)| own.sort == Sort::Function)?;
    let line = declarer.line(declarer.line_of(declared.at)).trim();
    let line = line
        .trim_end_matches(['{', ';', ':', ' '])
        .trim_start_matches("static ")
        .trim_start_matches("virtual ")
        .trim_end_matches(" override");
    let rules = ecosystem.rules().functions;
    let declared = Declared { sources, file: &declarer, definition: &declared, line, class };
    let home = rules.home_of_declared(&declared).or_else(|| home(sources, &declarer, name, class, true))?;
    let header = rules.header_of_declared(&declared, &home);
    Some(written(name, &Home { class: class.into(), file: home.file.clone() }, placed(&home, name, &header)?))
}

/// For an error that a switch's default raises, and that names the case which is missing.
pub fn case(sources: &Sources, complaint: &Complaint) -> Option<Remedy> {
    let file = complaint.file(sources).filter(|file| !complaint.is_of_build && !file.is_test_line(complaint.line()))?;
    let is_default = |line: &u32| {
        ["default:", "case _:", "default ->"].iter().any(|start| file.line(*line).trim_start().starts_with(start))
    };
    let default = (complaint.line().saturating_sub(2)..=complaint.line()).rfind(is_default)?;
    let function = file.function_at(default)?;
    let indent = &file.line(default)[..indent_of(file.line(default))];
    let sibling = (function.line..default)
        .rev()
        .map(|line| file.line(line))
        .find(|line| line.starts_with(&format!("{indent}case ")))?;
    let label = identifiers(sibling.split([':', ',']).next()?.split(" ->").next()?).last()?;
    // It is spelt as its siblings are, somewhere in the project.
    let start = sibling.rfind(label)?;
    let ecosystem = file.language.ecosystem;
    let spelt = |name: &str| {
        if sibling[..start].ends_with(['"', '\'']) {
            format!("{0}{name}{0}", &sibling[start - 1..start])
        } else {
            name.into()
        }
    };
    let is_missing = |name: &&str| {
        !function.text.contains(*name) && sources.mentioning(ecosystem, &spelt(name)).iter().any(|own| !own.is_test())
    };
    let name = identifiers(&complaint.text).skip(1).filter(is_missing).last()?;
    let end = if sibling.contains(" ->") { " ->" } else { ":" };
    let step = if indent.contains('\t') {
        "\t"
    } else if indent.len() % 4 == 0 && !file.text.contains("\n  }") {
        "    "
    } else {
        "  "
    };
    let text = format!(
        "{indent}case {}{}{end}\n{indent}{step}{}\n",
        sibling[indent.len() + 5..start].trim_end_matches(['"', '\'']),
        spelt(name),
        file.language.stub
    );
    let splice = Splice::insert(&file, file.start_of(default), text);
    Some(Remedy::new(
        Kind::MissingCode,
        format!("{} has no case for {name} yet", function.name),
        vec![splice],
        Proof::ErrorGone,
    ))
}

fn written(name: &str, Home { file, class }: &Home, splices: Vec<Splice>) -> Remedy {
    let owner = if class.is_empty() { &file.path } else { class };
    Remedy::new(Kind::MissingCode, format!("{owner} has no {name} yet"), splices, Proof::ErrorGone)
}

fn home(sources: &Sources, user: &Rc<File>, name: &str, owner: &str, is_method: bool) -> Option<Home> {
    let ecosystem = user.language.ecosystem;
    let last = owner.rsplit(['.', ':']).next().unwrap_or_default();
    let code = sources.mentioning(ecosystem, "");
    let code = || code.iter().filter(|file| !file.is_test());
    let class = |(file, own): (&Rc<File>, &Definition)| Home { file: file.clone(), class: own.name.clone() };
    let types =
        || code().flat_map(|file| file.definitions().filter(|own| own.sort == Sort::Type).map(move |own| (file, own)));
    let module = |file: &Rc<File>| Home { file: file.clone(), class: String::new() };
    if let Some(named) = types().find(|(_, own)| own.name.eq_ignore_ascii_case(last)) {
        return Some(class(named));
    }
    let imported = super::imports::statement::imports(user).into_iter().flat_map(|import| import.items);
    let through = imported.map(|(wanted, _)| wanted).find(|wanted| wanted.bound() == name || wanted.bound() == last);
    let spelt = through.as_ref().map_or(owner, |wanted| &wanted.module);
    if let Some(file) =
        code().find(|file| !spelt.is_empty() && (resolves_to(&user.path, spelt, &file.path) || qualifier(file) == last))
    {
        return Some(module(file));
    }
    // The class is then the one whose methods the file calls.
    if is_method && ecosystem.rules().functions.errors_name_the_variable() {
        let used = |&(file, own): &(&Rc<File>, &Definition)| {
            file.functions()
                .iter()
                .filter(|method| method.class() == own.name && user.uses(method.short_name()).next().is_some())
                .count()
        };
        return types().filter(|own| used(own) > 0).max_by_key(used).map(class);
    }
    let is_beside = |file: &&Rc<File>| {
        ecosystem.rules().imports.has_folders_as_modules() && folder_of(&file.path) == folder_of(&user.path)
    };
    let beside = code().filter(is_beside).max_by_key(|file| stem_of(&user.path).starts_with(stem_of(&file.path)));
    (!is_method).then(|| if user.is_test() { beside } else { Some(user) })?.map(module)
}

/// The type of the first literal.
fn type_in(ecosystem: Ecosystem, text: &str) -> Option<&'static str> {
    let found = pattern(r#"(\b[0-9]+\.[0-9])|(\b[0-9]+\b)|(")|\b(true|false)\b"#).captures(text)?;
    let Types { whole, fraction, text, truth, .. } = ecosystem.rules().functions.types();
    Some([fraction, whole, text, truth][(1..=4).position(|group| found.get(group).is_some())?])
}

fn parameter(ecosystem: Ecosystem, caller: &File, at: usize, argument: &str, index: usize) -> String {
    let bare = argument.trim_start_matches(['&', '*']).rsplit('.').next().unwrap_or_default();
    let is_name =
        bare.starts_with(char::is_lowercase) && bare.chars().all(in_word) && !["true", "false"].contains(&bare);
    let name = match keyword(argument) {
        Some((name, _)) => name.to_owned(),
        None if is_name => bare.into(),
        None => ["value", "other", "third"].get(index).map_or_else(|| format!("value{index}"), |name| (*name).into()),
    };
    let declared = || {
        let own = parameters(caller, caller.function_at(caller.line_of(at))?)?;
        own.into_iter().find(|own| own.name == argument).map(|own| own.rest)
    };
    let rules = ecosystem.rules().functions;
    let kind = declared().or(type_in(ecosystem, argument).map(String::from)).unwrap_or(rules.types().whole.into());
    rules.parameter(&name, &kind, argument)
}

/// What it may return, from the text around a call.
fn results(ecosystem: Ecosystem, home: &Home, before: &str, after: &str) -> Vec<String> {
    let rules = ecosystem.rules().functions;
    let Types { whole, text, truth, nothing, .. } = rules.types();
    let after = after.lines().next().unwrap_or_default();
    let is_statement =
        before.trim().chars().all(|c| in_word(c) || ".:->".contains(c)) && after.trim_matches([';', ' ']).is_empty();
    if !ecosystem.is_compiled || is_statement {
        return vec![nothing.into()];
    }
    let is_condition =
        pattern(r"assert!?\(|(?i:true|false)\(|if \(?!?[\w.]*$").is_match(before) && !after.contains(['=', '<', '>']);
    let mut found: Vec<String> = is_condition
        .then_some(truth)
        .into_iter()
        .chain(type_in(ecosystem, after))
        .chain(type_in(ecosystem, before))
        .map(String::from)
        .collect();
    if found.first().is_some_and(|first| first == whole) {
        found.splice(..0, rules.usual_whole(&home.file).map(String::from));
    }
    found.extend([whole, text, truth].map(String::from));
    let mut seen = std::collections::HashSet::new();
    found.into_iter().filter(|kind| seen.insert(kind.clone())).take(MOST_TYPES).collect()
}

/// After the last of its siblings.
fn placed(home: &Home, name: &str, header: &str) -> Option<Vec<Splice>> {
    let file = &home.file;
    let rules = file.rules().functions;
    let (at, indent) = match rules.last_sibling(home) {
        Some(last) => (file.start_of(last.lines().end), &last.text[..indent_of(&last.text)]),
        None if !home.is_a_class() || rules.has_methods_apart() => (file.text.len(), ""),
        None => return None,
    };
    let opener = if file.language.block_opener == ':' { ":" } else { " {" };
    let header = header.replace('\n', &format!("\n{indent}")) + opener;
    let stub =
        Splice::insert(file, at, rules.formatted(&file.language.nest(&header, file.language.stub, indent), indent));
    // Its export is found in the file that has it, and the two become one splice.
    let with = Rc::new(File::new(&file.path, spliced(&file.text, &[stub]))?);
    let own = with.definitions().find(|own| own.name == name && !own.is_member);
    let text = spliced(&with.text, &own.map(|own| file.rules().imports.export(&with, own)).unwrap_or_default());
    let (old, new) = crate::code::differing(&file.text, &text);
    Some(vec![Splice::new(file, old, &text[new])])
}
