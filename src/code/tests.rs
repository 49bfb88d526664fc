use proptest::prelude::*;

use super::*;

/// Each function as `name:line`, with `!` for test code.
fn check_outline(path: &str, text: &str, expected: &str) {
    let file = File::new(path, text.into()).unwrap();
    let describe =
        |function: &Function| format!("{}:{}{}", function.name, function.line, if function.test { "!" } else { "" });
    assert_eq!(file.functions().iter().map(describe).collect::<Vec<_>>().join(" "), expected);
}

#[test]
fn python_outline() {
    let text = "\
@cache
async def f():
    def inner(): pass
class A:
    class B:
        def m(self): pass
    def n(self): pass
if X:
    def g(): pass
def test_g(): pass
@pytest.fixture
def db(): pass
class Cases(unittest.TestCase):
    def helper(self): pass
class Testament:
    def read(self): pass
";
    check_outline("a.py", text, "f:2 A.B.m:6 A.n:7 g:9 test_g:10! db:12! Cases.helper:14! Testament.read:16");
    check_outline("pkg/tests/util.py", "def f(): pass\n", "f:1!");
    check_outline("conftest.py", "def f(): pass\n", "f:1!");
}

#[test]
fn rust_outline() {
    let text = "\
/// Docs.
fn f() { fn inner() {} }
impl<T> Show for Pager<T> {
    fn show(&self) {}
}
#[cfg(not(test))]
fn real() {}
#[cfg(test)]
// A comment.
mod checks {
    fn helper() {}
}
#[tokio::test]
async fn t() {}
";
    let file = File::new("src/lib.rs", text.into()).unwrap();
    assert_eq!([1, 10].map(|line| file.code_at(line).unwrap().test), [false, true]);
    check_outline("src/lib.rs", text, "f:2 Pager.show:4 real:7 helper:11! t:14!");
}

#[test]
fn outlines_of_the_other_languages() {
    let script = "export const f = async (a: number) => a;\nclass A {\n  m() {}\n  n = () => {};\n}\nA.prototype.o = function () {};\n\
        (function () {\n  function g() {}\n})();\ndescribe('x', () => {\n  it.each([1])('y', () => {});\n});\n";
    check_outline("a.ts", script, "f:1 A.m:3 A.n:4 A.o:6 g:8 y:11!");
    check_outline(
        "a.jsx",
        "const C = memo(() => 1);\napp.get('/a', (request) => {});\nmodule.exports = function own() {};\nB.prototype = {\n  m: function () {},\n};\n",
        "C:1 /a:2 own:3 B.m:5",
    );
    check_outline("a.spec.js", "function f() {}\n", "f:1!");
    check_outline("a.go", "package a\nfunc f() {}\nfunc (s *Stack[T]) Pop() {}\n", "f:2 Stack.Pop:3");
    check_outline(
        "A.java",
        "class A {\n  A() {}\n  @Test\n  void t() {}\n  enum B {\n    X;\n    int m() {}\n  }\n}\n",
        "A.A:2 A.t:3! A.B.m:7",
    );
    let native = "static char *f(void) {}\nnamespace n {\nstruct A {\n  int &m() {}\n};\ntemplate <class T>\nint B<std::string>::n() {}\n}\nTEST(S, T) {}\n";
    check_outline("a.cpp", native, "f:1 A.m:4 B.n:7 S.T:9!");
    check_outline("xmltest.c", "int main() {}\n", "main:1!");
}

#[test]
fn a_method_parses_without_its_class() {
    for (path, text) in [
        ("a.js", "  static f(a) {\n    return a;\n  }\n"),
        ("a.js", "  f: function (a) {\n    return a;\n  },\n"),
        ("a.ts", "  private f(a: number): number {\n    return a;\n  }\n"),
        ("a.java", "  @Inject\n  f(int a) {\n    return;\n  }\n"),
        ("a.go", "func f(a int) int {\n\treturn a\n}\n"),
        ("a.cc", "  int f(int a) const override {\n    return a;\n  }\n"),
    ] {
        let syntax = Language::of(path).unwrap().syntax(text);
        assert_eq!((syntax.errors, syntax.name.as_deref()), (0, Some("f")), "{text}");
        assert!(text[syntax.body..].trim_start().starts_with("return"), "{text}");
    }
}

#[test]
fn docs_come_from_docstrings_and_the_comments_above() {
    for (path, text) in [
        ("a.py", "class A:\n    'Outer.'\n    def f(self):\n        r\"\"\"Does\n        it.\n\n        More.\"\"\"\n"),
        ("a.rs", "//! Outer.\n\n/// Does\n/// it.\n#[inline]\nfn f() {}\n"),
        ("a.ts", "// Outer.\n\n/**\n * Does it.\n * @param a\n */\nexport const f = (a) => a;\n"),
        ("a.go", "// Outer.\npackage a\n\n// Not this.\n\n// Does it.\nfunc f() {}\n"),
        ("a.java", "/** Outer. */\nclass A {\n  /** Does it. */\n  @Override\n  void f() {}\n}\n"),
        ("a.h", "/* Copyright */\n/* Outer. */\n\n// Does it.\ntemplate <class T>\nvoid f() {}\n"),
    ] {
        let file = File::new(path, text.into()).unwrap();
        assert_eq!(file.docs(&file.functions()[0]), Docs { own: "Does it.".into(), class: "Outer.".into() }, "{path}");
    }
}

fn slipped(path: &str, text: &str) -> Vec<String> {
    Language::of(path).unwrap().mutations(text, 0..text.len()).iter().map(|mutation| mutation.apply(text)).collect()
}

#[test]
fn mutations_of_a_languages_own() {
    let python =
        "def f(self, row: list, n=0):\n    if n:\n        n = g(row[0], self.low)\n    return row.find(self.high)\n";
    let edited = slipped("a.py", python);
    for (old, new) in [
        ("if n:", "if n is not None:"),
        ("if n:", "if row:"),
        ("row[0]", "row[:1]"),
        ("row[0]", "row[0].strip()"),
        ("find", "rfind"),
        ("row.find(self.high)", "self.high.find(row)"),
        ("self.high", "self.low"),
        ("self.high", "int(self.high)"),
        ("n = g", "if row:\n            n = g"),
        ("if n:\n        n = g", "n = g"),
        ("low)\n", "low)\n        n -= 1\n"),
    ] {
        assert!(edited.contains(&python.replace(old, new)), "{new}");
    }
    let java = "void f(String a) {\n  if (a == b) {\n    g(a);\n  }\n}\n";
    for (old, new) in
        [("a == b", "a.equals(b)"), ("a == b", "a != null && a == b"), ("if (a == b) {\n    g(a);\n  }", "g(a);")]
    {
        assert!(slipped("a.java", java).contains(&java.replace(old, new)), "{new}");
    }
    for path in ["a.py", "a.rs", "a.js", "a.go", "a.java", "a.c"] {
        assert!(Language::of(path).unwrap().idioms.rewrites.iter().all(|(from, _)| regex::Regex::new(from).is_ok()));
    }
}

#[test]
fn conditions_are_negated() {
    let idioms = Language::of("a.py").unwrap().idioms;
    for (one, other) in [("a", "not a"), ("a is None", "a is not None"), ("a < 0", "a >= 0"), ("a in b", "a not in b")]
    {
        assert_eq!([idioms.negated(one), idioms.negated(other)], [other, one]);
    }
    assert_eq!(idioms.negated("not a or b"), "not (not a or b)");
    assert_eq!(Language::of("a.js").unwrap().idioms.negated("a in b"), "!(a in b)");
}

#[test]
fn the_context_names_the_helpers_that_a_function_calls_or_may_lack() {
    let text = "\
import os
def unrelated(x): pass
def clean_path(path, strict):
    pass
class A:
    def _unused(self):
        pass
    def _store(self, key, value):
        pass
    def load(self, path):
        self._store(path, 1)
";
    let file = File::new("a.py", text.into()).unwrap();
    let signatures = "# def _unused(self)\n# def _store(self, key, value)\n# def clean_path(path, strict)\n";
    let expected = format!("import os\n\n# Defined in this file:\n{signatures}\nclass A:\n");
    assert_eq!(file.context(&file.functions()[4]), expected);
}

#[test]
fn a_stub_is_shown_its_class_and_its_likest_sibling() {
    let distance = "    double distance(String a, String b) {\n        return 0;\n    }\n";
    let stub =
        "    double similarity(String a, String b) {\n        throw new UnsupportedOperationException();\n    }\n";
    let text = format!("@Immutable\nclass A {{\n{distance}    int size() {{\n        return 0;\n    }}\n{stub}}}\n");
    let file = File::new("A.java", text).unwrap();
    let context = file.context(&file.functions()[2]);
    assert!(
        context.contains("// int size()\n") && context.ends_with(&format!("class A {{\n{distance}\n")),
        "{context}"
    );
}

#[test]
fn mutations_in_every_language() {
    let python = "def f(a, b=1):\n    for i in a:\n        if i < b:\n            g(i, b)\n        return a[i]\n";
    let braces = "    if (i < b) {\n        g(i, b);\n    }\n    return a[i];\n}\n";
    let signatures = [
        ("a.js", "function f(a, i, b)"),
        ("a.java", "int f(int[] a, int i, int b)"),
        ("a.c", "int f(int *a, int i, int b)"),
        ("a.go", "func f(a []int, i, b int) int"),
        ("a.rs", "fn f(a: &[u8], i: usize, b: usize) -> u8"),
    ];
    let texts = signatures.map(|(path, signature)| (path, format!("{signature} {{\n{braces}")));
    for (path, text) in texts.into_iter().chain([("a.py", python.into())]) {
        let edited = slipped(path, &text);
        for (old, new) in [("i < b", "i <= b"), ("g(i, b)", "g(b, i)"), ("a[i]", "a[i - 1]"), ("a[i]", "a[b]")] {
            assert!(edited.contains(&text.replace(old, new)), "{path}: {new}");
        }
        assert!(
            edited
                .iter()
                .any(|edited| edited.contains("(i < b)") && edited.contains(if path == "a.py" { "not" } else { "!" }))
        );
        assert!(edited.iter().all(|edited| edited.lines().next() == text.lines().next()), "{path}");
    }
}

#[test]
fn fingerprints_see_structure_but_not_layout() {
    let print = |text: &str| Language::of("a.py").unwrap().syntax(text).fingerprint;
    let base = print("    def f(a):\n        if a:\n            g('x')\n        h()\n");
    assert_eq!(base, print("def f( a ):\n  \"\"\"Doc.\"\"\"\n  if a: # why\n    g(\"x\")\n\n  h()\n"));
    assert_ne!(base, print("def f(a):\n  if a:\n    g('x')\n    h()\n"));
    assert_ne!(base, print("def f(a):\n  if a:\n    g('y')\n  h()\n"));
    assert_ne!(base, print("def f(a):\n  if a:\n    g(b'x')\n  h()\n"));
}

#[test]
fn python_layout_errors_are_errors() {
    let errors = |body: &str| Language::of("a.py").unwrap().syntax(&format!("def f(a):\n{body}\n")).errors;
    for body in ["  x = a +\n  g()", "  if a:\n  g()", "  g()\n    h()", "  return a return 1"] {
        assert!(errors(body) > 0, "{body}");
    }
    for body in ["  x = (a +\n  1); y = 2\n# note\n  z = a \\\n + 1", "  if a: g()\n  return '''a\nb''' + a"] {
        assert_eq!(errors(body), 0, "{body}");
    }
}

#[test]
fn deep_nesting_does_not_overflow_the_stack() {
    let text = format!("def f():\n    return {}1{}\n", "(".repeat(50_000), ")".repeat(50_000));
    assert_eq!(Language::of("a.py").unwrap().syntax(&text).name.as_deref(), Some("f"));
}

#[test]
fn new_lines_end_as_their_neighbours_do() {
    let rewrite = |bytes: &[u8], text| Source::decode(bytes.into()).encode(text);
    assert_eq!(rewrite(b"\xef\xbb\xbfa\r\nb\nc", "a\nx\nB\nc\nd\n").unwrap(), b"\xef\xbb\xbfa\r\nx\nB\nc\nd");
    assert_eq!(rewrite(b"a\r\nb\r\n", "a\nx\nb\n").unwrap(), b"a\r\nx\r\nb\r\n");
    assert_eq!(rewrite(b"\xe9\nb\n", "é\nü\n").unwrap(), b"\xe9\n\xfc\n");
    assert!(rewrite(b"\xe9\n", "中\n").is_err());
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn decoding_and_encoding_is_the_identity(bytes in prop::collection::vec(prop::sample::select(&b"ab\r\n\t\xe9\xc3\xa9\xef\xbb\xbf"[..]), 0..40)) {
        let source = Source::decode(bytes.clone());
        assert_eq!(source.encode(&source.text).unwrap(), bytes);
    }

    #[test]
    fn a_splice_changes_nothing_outside_its_lines(endings in prop::collection::vec(prop::bool::ANY, 3..12), at in 1usize..10, new in "([xé]{1,3}\n){0,3}") {
        let lines: Vec<String> = endings.iter().enumerate().map(|(i, &crlf)| format!("\t{i}{}", if crlf { "\r\n" } else { "\n" })).collect();
let source = Source::decode(lines.concat().into());
let at = at.min(lines.len() - 2);
        let encoded = source.encode(&source.text.replace(&format!("\t{at}\n"), &new)).unwrap();
        assert!(encoded.starts_with(lines[..at].concat().as_bytes()) && encoded.ends_with(lines[at + 1..].concat().as_bytes()));
    }

    #[test]
    fn any_text_has_an_outline_within_it(text in r#"(def |fn |func |int |class |impl |f|é|1|-|=>|,|/\*|//|\(|\)|:|\{|\}|\n|    |"|#){0,40}"#, line in 0u32..12) {
        assert_eq!(words(&text).collect::<String>(), text);
        for path in ["a.py", "a.rs", "a.js", "a.tsx", "a.go", "a.java", "a.c", "a.cc"] {
            let file = File::new(path, Source::decode(text.clone().into()).text).unwrap();
            for function in file.functions().iter().map(Function::region).chain(file.code_at(line)) {
                assert!(file.text.contains(&function.text) && file.language.syntax(&function.text).body <= function.text.len());
                assert!(file.language.mutations(&function.text, 0..function.text.len()).iter().all(|mutation| function.text.get(mutation.range.clone()).is_some()));
            }
        }
    }
}
