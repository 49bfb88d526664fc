//! What a recording shows of libraries' values, and of code that is hard to put probes into.

use serde_json::{Value as Json, json};

use crate::project::Project;
use crate::recording::{calls, explain, javascript, notes, python};

fn lines(call: &Json) -> Vec<u64> {
    call["steps"].as_array().unwrap().iter().map(|step| step["line"].as_u64().unwrap()).collect()
}

#[test]
fn a_librarys_values_show_their_content_and_the_users_repr_does_not_run() {
    let code = "import datetime, decimal, enum, pathlib\nimport numpy, pandas, sqlalchemy as sql\nfrom sqlalchemy import orm\n\n\n\
        class Loud(numpy.ndarray):\n    def __repr__(self):\n        raise SystemExit\n\n\n\
        class User(orm.declarative_base()):\n    __tablename__ = 'users'\n    id = sql.Column(sql.Integer, primary_key=True)\n\n\n\
        Colour = enum.Enum('Colour', 'RED')\n\n\ndef keep(value):\n    return 0\n";
    let cases = [
        ("numpy.array([[1, 2], [3, 4]])", "array([[1, 2], [3, 4]], shape=(2, 2))"),
        ("numpy.arange(2).view(Loud)", "array([0, 1], shape=(2,))"),
        ("numpy.int64(46)", "46"),
        ("pandas.DataFrame({'price': [3, 4]})", "DataFrame({'price': [3, 4]}, shape=(2, 1))"),
        ("sql.create_engine('sqlite://').connect().execute(sql.text('select 7 as n')).one()", "Row(n=7)"),
        ("User(id=5)", "User(id=5)"),
        ("datetime.date(2020, 1, 2)", "date(2020-01-02)"),
        ("decimal.Decimal('1.50')", "Decimal('1.50')"),
        ("pathlib.PurePosixPath('a/b')", "PurePosixPath('a/b')"),
        ("Colour.RED", "Colour.RED"),
    ];
    let test = String::from_iter(cases.iter().map(|(value, _)| format!("    keep({value})\n")));
    let result = explain(&python(code, &format!("{test}    assert 0\n")));
    let shown = Vec::from_iter(calls(&result, "keep").iter().map(|call| call["arguments"]["value"].as_str().unwrap()));
    assert_eq!(shown, cases.map(|(_, text)| text), "{}", notes(&result));
}

#[test]
fn an_async_generator_shows_what_it_yields() {
    let code = "import asyncio\n\n\nasync def feed():\n    await asyncio.sleep(0)\n    yield 40 + 1\n\n\n\
        async def first():\n    async for item in feed():\n        return item\n";
    let project = python(code, "    assert asyncio.run(first()) == 42\n");
    let story = project.run("explain --no-model").expect(0).out;
    assert!(story.contains("feed() produces the value 41"), "{story}");
}

#[test]
fn a_module_may_define_the_names_of_builtins() {
    let own = String::from_iter(
        ["compile", "exec", "globals", "open"].map(|name| format!("def {name}(*_):\n    return 1\n\n\n")),
    );
    let result = explain(&python(&own, "    assert compile('a') == 2\n"));
    assert!(notes(&result) == "[]" && calls(&result, "compile")[0]["returned"] == "1", "{result}");
}

#[test]
fn a_line_that_ran_and_has_no_step_is_named() {
    let code = "fn twice(n: u8) -> u8 {\n    let work = |n: u8| {\n        let more = n + 3;\n        more\n    };\n    work(n)\n}\n\n\
        #[test]\nfn it() {\n    assert_eq!(twice(2), 4);\n}\n";
    let manifest = "[package]\nname = \"a\"\nedition = \"2024\"\n";
    let result = explain(&Project::new(&[("Cargo.toml", manifest), ("src/lib.rs", code)]));
    assert!(notes(&result).contains("src/lib.rs:3"), "{}", notes(&result));
}

#[test]
#[ignore = "needs Node.js"]
fn lines_before_super_and_a_function_that_is_sent_as_text_are_recorded() {
    let code = "class Plan {\n  constructor(seats) {\n    this.seats = seats;\n  }\n}\nclass Team extends Plan {\n  \
        constructor(seats) {\n    const paid = seats + 3;\n    super(paid);\n  }\n}\nfunction same(n) {\n  return n;\n}\n\
        exports.seats = function seats(n) {\n  const sent = require('node:vm').runInNewContext(`(${same})(${n})`);\n  \
        return new Team(sent).seats;\n};\n";
    let result = explain(&javascript(code, "equal(work.seats(15), 12);"));
    assert!(!notes(&result).contains("changed"), "{}", notes(&result));
    let team = calls(&result, "constructor")[0];
    assert_eq!((&team["function"], lines(team)), (&json!("Team.constructor"), vec![8, 9]), "{team}");
}

#[test]
#[ignore = "needs Node.js"]
fn no_probe_shows_in_an_errors_text() {
    let code = "exports.run = function run(task) {\n  const size = 1;\n  return (size > 0 ? task : null).go();\n};\n\
        exports.say = function say() {\n  throw new Error(`cannot use ${exports.run}`);\n};\n";
    let result = explain(&javascript(code, "work.say();"));
    assert!(!result.to_string().contains("aprtRecord"), "{result}");
}

#[test]
#[ignore = "needs Maven"]
fn javas_switch_expressions_and_pattern_variables_are_recorded() {
    let project = Project::from_fixture("recorded/java");
    let path = "src/main/java/blog/Pages.java";
    let code = "int full = switch (size) {\ndefault -> {\nObject all = items;\nif (all instanceof Integer count) {\n\
        yield count / size;\n}\nyield 0;\n}\n};";
    project.write(path, &project.read(path).replace("int full = items / size;", code));
    project.write("pom.xml", &project.read("pom.xml").replace("release>11<", "release>17<"));
    let result = explain(&project);
    let steps = calls(&result, "page_count").last().unwrap()["steps"].to_string();
    assert!(steps.contains(r#""all":"21""#) && steps.contains(r#""count":"21""#), "{steps} {}", notes(&result));
}

#[test]
fn a_crate_may_have_a_macro_named_like_one_of_the_standard_library() {
    let code = "#[allow(unused_macros)]\nmacro_rules! write {\n    ($($all:tt)*) => {\n        compile_error!(\"no\")\n    };\n}\n\n\
        fn two() -> u8 {\n    3\n}\n\n#[test]\nfn it() {\n    assert_eq!(two(), 2);\n}\n";
    let manifest = "[package]\nname = \"a\"\nedition = \"2024\"\n";
    let result = explain(&Project::new(&[("Cargo.toml", manifest), ("src/lib.rs", code)]));
    assert_eq!(calls(&result, "two")[0]["returned"], "3", "{}", notes(&result));
}
