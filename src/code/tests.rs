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
        let (source, at) = (Source::decode(lines.concat().into()), at.min(lines.len() - 2));
        let encoded = source.encode(&source.text.replace(&format!("\t{at}\n"), &new)).unwrap();
        assert!(encoded.starts_with(lines[..at].concat().as_bytes()) && encoded.ends_with(lines[at + 1..].concat().as_bytes()));
    }

    #[test]
    fn any_text_has_an_outline_within_it(text in r#"(def |fn |class |impl |f|é|\(|\)|:|\{|\}|\n|    |"|#){0,40}"#, line in 0u32..12) {
        assert_eq!(words(&text).collect::<String>(), text);
        for path in ["a.py", "a.rs"] {
            let file = File::new(path, Source::decode(text.clone().into()).text).unwrap();
            for function in file.functions().iter().chain(&file.code_at(line)) {
                assert!(file.text.contains(&function.text) && file.language.syntax(&function.text).body <= function.text.len());
            }
        }
    }
}
