//! The syntax and idioms of Python.

use tree_sitter::Node;

use crate::code::tree::{code_children, text_of, walk};
use crate::code::{Ecosystem, Idioms, Language, Role};

pub const PYTHON: Language = Language {
    name: "python",
    ecosystem: Ecosystem { name: "python", is_compiled: false },
    stub: "raise NotImplementedError",
    truths: ["False", "True"],
    switch: None,
    assignment_declares: true,
    types_are_called: true,
    extensions: &["py"],
    grammar: || tree_sitter_python::LANGUAGE.into(),
    is_embedded: false,
    is_test_name: |name| {
        name.starts_with("test_")
            || name.ends_with("_test.py")
            || ["test.py", "tests.py", "conftest.py", "noxfile.py", "setup.py"].contains(&name)
    },
    role,
    homes: &[("", "")],
    definers: &["def ", "class "],
    is_prose,
    is_invalid,
    prose_openers: &["#", "\"\"\"", "'''"],
    block_opener: ':',
    idioms: &IDIOMS,
    checks: &["assert ", "raise "],
    swallows: &["except:", "except Exception", "except BaseException", "suppress("],
    accidents: &[
        "exceptions must derive from",
        "object is not callable",
        "positional argument",
        "unexpected keyword argument",
        "takes exactly",
        "takes at most",
        "takes no argument",
        "is not defined",
        "local variable",
    ],
    escapes: &[
        "exit(",
        "quit(",
        "SystemExit",
        "pytest",
        "PYTEST_",
        "SkipTest",
        "_getframe(",
        "inspect.stack(",
        "currentframe(",
        "extract_stack(",
    ],
};

const IDIOMS: Idioms = Idioms {
    neighbours: &[
        &["int", "round", "float"],
        &["floor", "ceil"],
        &["any", "all"],
        &["startswith", "endswith"],
        &["find", "rfind"],
        &["index", "rindex"],
        &["split", "rsplit"],
        &["partition", "rpartition"],
        &["strip", "lstrip", "rstrip"],
        &["ljust", "rjust"],
        &["upper", "lower"],
        &["append", "extend"],
        &["keys", "values", "items"],
        &["match", "search", "fullmatch"],
        &["str", "repr"],
        &["list", "tuple", "set"],
        &["if", "elif"],
    ],
    wrappers: &[
        "int($)",
        "float($)",
        "str($)",
        "bool($)",
        "list($)",
        "tuple($)",
        "sorted($)",
        "abs($)",
        "len($)",
        "round($)",
        "max($, 0)",
        "$.lower()",
        "$.upper()",
        "$.strip()",
        "$.copy()",
        "$.decode()",
        "$.encode()",
        "repr($)",
    ],
    rewrites: &[
        (r"([\w.]+)\[0\]", "$1[:1]"),
        (r"([\w.]+)\[-1\]", "$1[-1:]"),
        (r"([\w.]+)\[0\]", "$1[-1]"),
        (r"([\w.]+)\[([^:\[\]]+)\]", "$1.get($2)"),
        (r"([\w.]+) \+= (.+)", "$1 = $1 + $2"),
        (r"([\w.]+) \+= (.+)", "$1 = [*$1, *$2]"),
        (r"([\w.]+) \+ ([\w.]+)", "[*$1, *$2]"),
        (r"([\w.]+)\[(0|-1)\] = (.+)", "$1.append($3)"),
        (r"\[([\w.]+)\]", "list($1)"),
        (r"not ([\w.]+)", "$1 is None"),
        (r"([\w.]+) is None", "not $1"),
        (r"([\w.]+) is not None", "$1"),
        (r"([\w.]+) or (.+)", "$2 if $1 is None else $1"),
        (r"([\w.]+) (is|in) ([\w.]+)", "$1 == $3"),
        (r"([\w.]+) == ([\w.]+)", "$1 is $2"),
        (r"(max|min)\(([^,]+)\)", "$1($2, default=0)"),
        (r"(.+\.pop|next)\(([^,]+)\)", "$1($2, None)"),
        (r"(.+\.r?split)\((.+)\)", "$1($2, 1)"),
    ],
    synonyms: &[
        ("% 2 != 0 ", "% 2 == 1 "),
        ("% 2 != 1 ", "% 2 == 0 "),
        (r"\[ 0 : ", "[ : "),
        (r"range \( 0 , (\w+ |len \( \w+ \) )\)", "range ( $1)"),
        (r"(if|while) (\w+) >(=?) (\w+) :", "$1 $4 <$3 $2 :"),
    ],
    guards: &["$", "$ is not None"],
    conditional: "if $:",
    and: " and ",
    or: " or ",
    not: "not ",
    terminator: "",
};

fn role<'tree>(node: Node<'tree>, text: &str) -> Role<'tree> {
    let field = |name| node.child_by_field_name(name);
    match (node.kind(), field("name"), field("body")) {
        ("function_definition", Some(name), Some(body)) => {
            let decorators = node.parent().filter(|parent| parent.kind() == "decorated_definition");
            let decorators =
                decorators.and_then(|parent| text.get(parent.start_byte()..node.start_byte())).unwrap_or_default();
            let test = text_of(name, text).starts_with("test_")
                || decorators.contains("pytest.")
                || decorators.contains("@fixture");
            Role::Function { name: text_of(name, text).into(), body, test }
        }
        ("class_definition", Some(name), _) => {
            let bases = field("superclasses").map_or("", |bases| text_of(bases, text));
            let named_as_test =
                text_of(name, text).strip_prefix("Test").is_some_and(|rest| !rest.starts_with(char::is_lowercase));
            Role::Scope { name: Some(text_of(name, text).into()), test: named_as_test || bases.contains("TestCase") }
        }
        ("import_statement" | "import_from_statement", ..) => Role::Import,
        _ => Role::Other,
    }
}

fn is_prose(node: Node) -> bool {
    let lone_string =
        || node.named_child_count() == 1 && node.named_child(0).is_some_and(|child| child.kind() == "string");
    node.kind() == "comment" || node.kind() == "expression_statement" && lone_string()
}

/// The grammar is lenient about indentation and line breaks, which is just what a fork gets wrong.
fn is_invalid(node: Node, text: &str) -> bool {
    match node.kind() {
        "block" => {
            let code = code_children(node);
            let misplaced = |pair: &[Node]| match pair[1].start_position() {
                start if start.row > pair[0].end_position().row => start.column != code[0].start_position().column,
                _ => pair[1].prev_sibling().is_none_or(|before| before.kind() != ";"),
            };
            code.is_empty() || code.windows(2).any(misplaced)
        }
        "expression_statement" | "return_statement" | "raise_statement" | "assert_statement" => {
            !text_of(node, text).contains("\\\n") && breaks_outside_brackets(node)
        }
        _ => false,
    }
}

fn breaks_outside_brackets(statement: Node) -> bool {
    let mut depth = 0;
    let mut row = statement.start_position().row;
    let mut broken = false;
    walk(statement, |node, _| {
        let is_word = node.child_count() == 0 || node.kind() == "string";
        if is_word && node.kind() != "comment" {
            broken |= depth == 0 && node.start_position().row > row;
            depth +=
                i32::from(matches!(node.kind(), "(" | "[" | "{")) - i32::from(matches!(node.kind(), ")" | "]" | "}"));
            row = node.end_position().row;
        }
        !is_word
    });
    broken
}
