"""The parts of the `releases` benchmark and its miner that need no download."""

import sys
from collections import Counter
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "benches"))

import braces
import judge
import mine
import releases
from case import Invalid, git

import repair

GO = "func (p *Parser) Next() int {\n\tif p.done {\n\t}\n}\n\nfunc one() {}\n"
RUST = """\
impl<'a> fmt::Display for Name<'a> {
    fn declared(&self);
    pub fn fmt(
        &self,
    ) -> Result {
    }
}
"""
JAVASCRIPT = """\
function Parser(text)
{
  this.parse = function() {
    if (text) {
    }
  };
}
Complex.prototype = {
  'pow': function(a) {
  },
};
"""
JAVA = """\
public final class A {
    int f(int x) {
        return %s;
    }
    static List<String> f(final String x) {
        return %s;
    }
}
"""


@pytest.mark.parametrize(
    ("file", "source", "expected"),
    [
        ("a.go", GO, [("Parser.Next", 1, 4)]),
        ("a.rs", RUST, [("Name.fmt", 3, 4)]),
        ("a.js", JAVASCRIPT, [("Parser", 1, 7), ("Parser.parse", 3, 4), ("pow", 9, 2)]),
        ("A.java", JAVA, [("A.f", 2, 3), ("A.f", 5, 3)]),
    ],
)
def test_functions_have_an_owner_a_first_line_and_a_length(file, source, expected):
    found = braces.functions(source, file)
    assert [(f.name, f.line, f.text.count("\n")) for f in found] == expected


def test_one_overload_is_put_back():
    row = {"file": "A.java", "function": "A.f", "line": "5"}
    source, donor = JAVA % (1, 2), "\n" + JAVA % (3, 4)
    assert releases.with_function(source, donor, row) == JAVA % (1, 4)
    with pytest.raises(Invalid):
        releases.with_function(source, donor.replace("String x", "char x"), row)


def test_only_a_small_change_of_the_innermost_function_is_a_candidate():
    def names(line):
        new = JAVASCRIPT.replace("if (text) {", line)
        return [(f.name, size) for f, size in mine.changes(JAVASCRIPT, new, "a.js")]

    assert names("if (!text) {") == [("Parser.parse", 1)]
    assert names("if ( text ) { // Why.") == []
    assert names("if (text) {" + "\n      f();" * 16) == []


@pytest.mark.parametrize("end", ["\n", "\r\n"])
@pytest.mark.parametrize("last", ["", "no newline"])
def test_git_applies_a_fix(tmp_path, end, last):
    before, after = (f"a\f{end}{line}{end}{last}" for line in "bc")
    (tmp_path / "f").write_bytes(before.encode())
    git(tmp_path, "init", "-q")
    git(tmp_path, "apply", stdin=releases.diff("f", before, after))
    assert releases.read(tmp_path / "f") == after


@pytest.mark.parametrize(
    ("language", "output", "expected"),
    [
        ("go", "--- FAIL: TestA (0.00s)", "TestA"),
        ("go", "FAIL\tm [build failed]", None),
        ("javascript", "    1) adds two", "adds two"),
        ("rust", "test tests::a ... FAILED", "tests::a"),
        ("java", "[ERROR] org.x.ATest.a -- Time elapsed: 0 s <<< ERROR!", "ATest.a"),
        ("java", "[ERROR] COMPILATION ERROR :", None),
    ],
)
def test_a_failed_build_is_no_failed_test(language, output, expected):
    assert mine.failed_test(language, output) == expected


def test_an_import_for_tests_does_not_make_the_rest_a_test(tmp_path):
    module = "#[cfg(test)]\nmod tests {}\n"
    head = "#[cfg(test)]\n#[macro_use]\nextern crate std;\nfn f() {}\n"
    (tmp_path / "lib.rs").write_text(head + module)
    assert judge.rust_tests(tmp_path) == [module]


@pytest.mark.parametrize("language", releases.SUFFIXES)
def test_each_language_has_ten_bugs_in_halves_split_by_package(language):
    rows = releases.rows(language)
    halves = Counter(row["half"] for row in rows)
    assert halves["build"] == halves["report"] >= 5
    for row in rows:
        assert row["half"] == releases.packages()[row["package"]]["half"]
        assert not judge.is_test_file(row["file"])


def test_cases_are_chosen_by_language_position_and_half():
    options = ["--language", "go", "--cases", "1,7", "--half", "report"]
    assert list(repair.cases(repair.parse(["releases", *options]))) == ["go/7"]
