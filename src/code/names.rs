//! The words of a file, and which of them it defines, in any language.

use std::ops::Range;

use tree_sitter::Node;

use super::function::Function;
use super::language::{Language, text_of, walk};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Class {
    Name,
    /// The inside of a string.
    Text,
    /// A whole comment or docstring.
    Prose,
    /// A keyword, a number or punctuation.
    Sign,
}

#[derive(Clone, Debug)]
pub struct Lexeme {
    pub range: Range<usize>,
    pub class: Class,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Sort {
    Function,
    Type,
    /// A constant, table or other variable with a value, outside any function.
    Data,
    /// A field or variant with no value of its own.
    Field,
    Local,
}

#[derive(Clone, Debug)]
pub struct Definition {
    pub name: String,
    pub sort: Sort,
    /// The byte at which its name stands.
    pub at: usize,
    /// The bytes of the whole statement.
    pub range: Range<usize>,
    /// It belongs to a class, struct or enum.
    pub is_member: bool,
}

#[derive(Default)]
pub struct Names {
    pub lexemes: Vec<Lexeme>,
    pub definitions: Vec<Definition>,
    /// The bytes of each import, at any depth.
    pub imports: Vec<Range<usize>>,
}

/// Kinds of node, of all the grammars.
const SIGNATURES: &str = "function_definition function_item function_signature_item function_declaration \
    method_declaration method_definition method_elem method_signature function_declarator macro_definition \
    preproc_function_def";
const TYPES: &str = "class_definition class_declaration interface_declaration enum_declaration record_declaration \
    type_alias_declaration struct_item enum_item trait_item type_item type_spec class_specifier struct_specifier \
    enum_specifier alias_declaration type_definition";
const VALUES: &str = "const_item static_item const_spec var_spec variable_declarator preproc_def enum_variant \
    enum_constant enumerator field_declaration field_definition public_field_definition init_declarator declaration \
    array_declarator pointer_declarator assignment let_declaration";
const CONTAINERS: &str = "module program source_file translation_unit block class_body declaration_list enum_body \
    field_declaration_list statement_block compound_statement enum_variant_list enumerator_list interface_body \
    enum_body_declarations const_declaration var_spec_list preproc_ifdef preproc_if preproc_else interface_type";
const OWNERS: &str = "class_definition class_body impl_item trait_item field_declaration_list enum_body \
    enum_variant_list interface_body interface_type";

fn is_among(node: Node, kinds: &str) -> bool {
    kinds.split(' ').any(|kind| kind == node.kind())
}

/// What names are read from.
pub(super) struct Parsed<'a> {
    pub language: &'a Language,
    pub text: &'a str,
    pub start_of: &'a dyn Fn(u32) -> usize,
    pub function_at: &'a dyn Fn(u32) -> Option<&'a Function>,
}

impl Names {
    pub(super) fn of(file: &Parsed) -> Self {
        let text = file.text;
        let mut names = Names::default();
        let mut above = Vec::<Node>::new();
        let Some(tree) = file.language.parse(text) else { return names };
        walk(tree.root_node(), |node, depth| {
            above.truncate(depth);
            let kind = node.kind();
            let range = node.byte_range();
            if is_import(file, node) && !names.imports.last().is_some_and(|last| last.contains(&range.start)) {
                names.imports.push(range.clone());
            }
            let class = match () {
                () if (file.language.is_prose)(node) => Class::Prose,
                () if kind.contains("string") && (kind.ends_with("_content") || kind.ends_with("_fragment")) => {
                    Class::Text
                }
                () if node.child_count() > 0 => {
                    above.push(node);
                    return true;
                }
                () if kind.contains("identifier") => Class::Name,
                () => Class::Sign,
            };
            if class == Class::Name && !names.imports.last().is_some_and(|last| last.contains(&range.start)) {
                names.definitions.extend(definition(file, node, &above));
            }
            names.lexemes.extend((!range.is_empty()).then_some(Lexeme { range, class }));
            false
        });
        names
    }
}

fn is_import(file: &Parsed, node: Node) -> bool {
    let requires = || {
        let value = node.named_child(0).and_then(|declarator| declarator.child_by_field_name("value"));
        value.is_some_and(|value| text_of(value, file.text).starts_with("require("))
    };
    match node.kind() {
        "lexical_declaration" | "variable_declaration" => requires(),
        "import_spec" | "import_statement" | "import_from_statement" | "future_import_statement" => true,
        // Unless it has a spec for each package.
        "import_declaration" => node.named_child(0).is_none_or(|first| !first.kind().starts_with("import_spec")),
        "use_declaration" | "preproc_include" => true,
        _ => false,
    }
}

fn definition(file: &Parsed, node: Node, above: &[Node]) -> Option<Definition> {
    let name = text_of(node, file.text);
    let line = node.start_position().row as u32 + 1;
    let fills = |parent: Node, child: Node| {
        ["name", "declarator", "left", "pattern", "property"]
            .iter()
            .any(|field| parent.children_by_field_name(field, &mut parent.walk()).any(|filling| filling == child))
    };
    let &parent = above.last()?;
    let outer = above.iter().rev().nth(1).copied();
    let function = (file.function_at)(line);
    let is_own_field = ["self.", "this."].iter().any(|own| text_of(parent, file.text).strip_prefix(own) == Some(name));
    let is_qualified = parent.kind() == "qualified_identifier" && fills(parent, node);
    let sort = match () {
        () if is_among(parent, SIGNATURES) && fills(parent, node) => Sort::Function,
        () if is_qualified && outer?.kind() == "function_declarator" => Sort::Function,
        () if is_own_field && outer?.kind().starts_with("assignment") && fills(outer?, parent) => Sort::Field,
        // As in `Pager.prototype.count = function`.
        () if function.is_some_and(|function| function.line == line && function.short_name() == name) => Sort::Function,
        () if !fills(parent, node) => return None,
        () if parent.kind().ends_with("_specifier") && parent.child_by_field_name("body").is_none() => return None,
        () if is_among(parent, TYPES) => Sort::Type,
        () if !is_among(parent, VALUES) => return None,
        () if function.is_some() => Sort::Local,
        () => Sort::Data,
    };
    let statement = above.iter().rev().take_while(|node| !is_among(**node, CONTAINERS)).last().unwrap_or(&parent);
    let range = match function.filter(|function| sort == Sort::Function && function.short_name() == name) {
        Some(function) => (file.start_of)(function.line)..(file.start_of)(function.lines().end),
        None => statement.byte_range(),
    };
    let has_value = parent.kind() == "preproc_def" || file.text.get(node.end_byte()..range.end)?.contains(['=', '{']);
    let is_method = sort == Sort::Function && function.is_some_and(|function| !function.class().is_empty());
    Some(Definition {
        name: name.into(),
        sort: if sort == Sort::Data && !has_value { Sort::Field } else { sort },
        at: node.start_byte(),
        range,
        is_member: is_method || above.iter().any(|node| is_among(*node, OWNERS)),
    })
}
