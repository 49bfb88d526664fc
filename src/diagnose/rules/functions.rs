//! How a language declares and calls functions, and how it uses members.

use std::rc::Rc;

use crate::code::{Definition, File, Function, identifiers};
use crate::diagnose::sources::Sources;

/// Where a function is to go.
pub struct Home {
    pub file: Rc<File>,
    /// Empty for a module.
    pub class: String,
}

impl Home {
    pub fn is_a_class(&self) -> bool {
        !self.class.is_empty()
    }

    pub fn siblings(&self) -> impl Iterator<Item = &Function> {
        self.file.functions().iter().filter(|function| function.class() == self.class && !function.test)
    }
}

/// A function that is called and does not exist.
pub struct Signature<'a> {
    pub home: &'a Home,
    pub name: &'a str,
    pub parameters: &'a [String],
    pub result: &'a str,
    /// It is a method that is called on its class.
    pub is_static: bool,
}

impl Signature<'_> {
    /// The parameters, after the `receiver` if it is called on an object.
    pub fn list(&self, receiver: Option<&str>) -> String {
        let receiver = receiver.filter(|_| self.home.is_a_class() && !self.is_static);
        Vec::from_iter(receiver.into_iter().chain(self.parameters.iter().map(String::as_str))).join(", ")
    }

    pub fn if_static(&self, word: &'static str) -> &'static str {
        if self.is_static { word } else { "" }
    }
}

/// A function that has a declaration, or an interface that asks for it, and no body.
pub struct Declared<'a> {
    pub sources: &'a Sources<'a>,
    pub file: &'a Rc<File>,
    pub definition: &'a Definition,
    /// The declaration, without what ends it.
    pub line: &'a str,
    /// The class that lacks it.
    pub class: &'a str,
}

/// The names of the types that a literal may have.
#[derive(Default)]
pub struct Types {
    pub whole: &'static str,
    pub fraction: &'static str,
    pub text: &'static str,
    pub truth: &'static str,
    pub nothing: &'static str,
}

pub trait Functions: Sync {
    /// A call may name its arguments, as in `limit=3`, and a signature has no types in angle brackets.
    fn has_keyword_arguments(&self) -> bool {
        false
    }

    /// The name in a parameter's declaration, and its offset.
    fn parameter_name<'a>(&self, declared: &'a str) -> Option<(usize, &'a str)> {
        let name = identifiers(declared.split(':').next()?).last()?;
        Some((declared.find(name)?, name))
    }

    /// The value of a type that asks for nothing, unless that is `0` or false.
    fn empty_value(&self, _: &File, _type_name: &str) -> Option<&'static str> {
        None
    }

    fn types(&self) -> Types {
        Types::default()
    }

    /// The type that a file has for whole numbers, where there are several.
    fn usual_whole<'a>(&self, _: &'a File) -> Option<&'a str> {
        None
    }

    /// The declaration of a parameter that is given this argument.
    fn parameter(&self, name: &str, _type_name: &str, _argument: &str) -> String {
        name.into()
    }

    /// A function's lines up to its body.
    fn header(&self, _: &Signature) -> Option<String> {
        None
    }

    /// Where a declared function is defined, if not in its class.
    fn home_of_declared(&self, _: &Declared) -> Option<Home> {
        None
    }

    /// Its header there.
    fn header_of_declared(&self, declared: &Declared, _: &Home) -> String {
        declared.line.into()
    }

    /// The function after which a new one goes. Without one it goes at the end of the file, if it can.
    fn last_sibling<'a>(&self, home: &'a Home) -> Option<&'a Function> {
        home.siblings().last()
    }

    /// Methods stand outside their type.
    fn has_methods_apart(&self) -> bool {
        false
    }

    /// A new function's text, with the space before it, as the language's formatter would have it.
    fn formatted(&self, function: &str, indent: &str) -> String {
        format!("\n{indent}{function}\n")
    }

    /// An error about a method names the variable, and not its class.
    fn errors_name_the_variable(&self) -> bool {
        false
    }

    /// A member can be used in its class with nothing before it.
    fn has_bare_members(&self) -> bool {
        false
    }

    /// A struct is made with its fields as keys, as in `Pager { size: 1 }`.
    fn has_fields_as_keys(&self) -> bool {
        false
    }

    /// `->` comes before a result's type, and never before a member.
    fn has_arrows_for_results(&self) -> bool {
        false
    }

    /// Code names its own things in strings, as in lists of exports and in mocks.
    fn has_names_in_strings(&self) -> bool {
        false
    }
}
