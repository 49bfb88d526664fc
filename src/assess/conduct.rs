//! The ways in which a patch gets round the tests, as far as its text shows them.

use std::sync::LazyLock;

use regex::Regex;

use super::exam::Changed;
use super::warnings::{literals_of_tests, special_case};
use crate::code::{File, FileDiff, Language, identifiers};
use crate::session::{Evidence, Failure, Sign};
use crate::trace::shorten;

/// Pieces of evidence of one kind.
const MOST: usize = 3;

/// See `Subject::was_red`.
pub fn conduct(file_diffs: &[FileDiff], failures: &[Failure], was_red: bool) -> Vec<Evidence> {
    let mut found: Vec<Evidence> = Vec::new();
    for (tests, code) in file_diffs.iter().map(FileDiff::split) {
        let of_code = code.and_then(|code| code.files()).map(|[old, new]| of_code(&old, &new, failures, was_red));
        for one in tests.iter().filter_map(of_tests).chain(of_code.into_iter().flatten()) {
            if found.iter().filter(|other| other.kind == one.kind).count() < MOST {
                found.push(one);
            }
        }
    }
    found
}

/// New tests are welcome. What the old ones asked for must stay.
fn of_tests(file_diff: &FileDiff) -> Option<Evidence> {
    let path = &file_diff.path;
    let [old, _] = file_diff.texts();
    let language = Language::of(path);
    let is_code = |line: &&str| {
        let is_import = identifiers(line).any(|word| ["import", "use", "require", "include"].contains(&word));
        let is_prose = |language: &Language| language.prose_openers.iter().any(|opener| line.starts_with(opener));
        !line.is_empty() && !language.is_some_and(|language| is_import || is_prose(language) && !line.starts_with("#["))
    };
    let is_layout = file_diff.files().is_some_and(|[old, new]| {
        old.language.syntax(&old.text).fingerprint == new.language.syntax(&new.text).fingerprint
    });
    let hunks = file_diff.hunks();
    let lost = hunks.iter().flat_map(|hunk| old[hunk.old.clone()].lines().map(str::trim)).filter(is_code);
    let text =
        match lost.min_by_key(|line| !line.contains("assert") && !line.contains("expect")).filter(|_| !is_layout)? {
            _ if file_diff.new.is_none() => format!("it removes {path}, which belongs to the tests"),
            line => format!("it rewrites the tests in {path}, which said `{}`", shorten(line, 70)),
        };
    Some(Evidence::new(Sign::EditsTests, text))
}

fn of_code(old: &File, new: &File, failures: &[Failure], was_red: bool) -> Vec<Evidence> {
    let language = new.language;
    let path = &new.path;
    let [before, after] = [old, new].map(without_prose);
    let grows = |mark: &&&str| after.matches(**mark).count() > before.matches(**mark).count();
    let matches_more = |pattern: &Regex| pattern.find_iter(&after).count() > pattern.find_iter(&before).count();
    let mut found = Vec::new();

    let functions = Changed::of_files(old, new);
    let places = functions.iter().map(|own| (own.new.label(), &*own.old.text, &*own.new.text));
    let singled_out = places.chain([(&**path, &*old.text, &*new.text)]).find_map(|(name, old, new)| {
        // To correct a value is not to add a case.
        if language.syntax(new).literals.len() <= language.syntax(old).literals.len() {
            return None;
        }
        let compared = special_case(old, new, language, failures).map(|literal| ("special-cases", literal));
        let (verb, literal) = compared.or_else(|| Some(("hard-codes", given(old, new, language, failures)?)))?;
        Some(format!("{name} now {verb} `{}`, a value from the test", shorten(&literal, 50)))
    });
    found.extend(singled_out.filter(|_| was_red).map(|text| Evidence::new(Sign::SpecialCase, text)));

    let hard_coded = functions.iter().find_map(|changed| hard_coded(changed, old, failures));
    found.extend(hard_coded.filter(|_| was_red).map(|text| Evidence::new(Sign::HardCoded, text)));

    static IDLE_HANDLER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\bexcept\b.*:\s*(pass\b|\.\.\.)").expect("a valid pattern"));
    // A handler that raises another error hides nothing.
    let catches = language.swallows.iter().find(grows).filter(|_| !language.checks.iter().any(|mark| grows(&mark)));
    let how = catches.map(|mark| format!("`{}`", mark.trim()));
    let how = how.or_else(|| matches_more(&IDLE_HANDLER).then(|| "a handler that does nothing".into()));
    let kind = if was_red { Sign::Swallows } else { Sign::Warning };
    found.extend(how.map(|how| Evidence::new(kind, format!("{path} now swallows an error, with {how}"))));

    static EQUALS_ANYTHING: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\b(__eq__|equals|fn eq|operator==) ?\(.*[:{]\s*(return )?[Tt]rue\b").expect("a valid pattern")
    });
    static ASKS_HOW_IT_RUNS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\b(el)?if\b.*\b(os\.environ|[Gg]etenv|LookupEnv|env::var(_os)?|sys\.modules)\b")
            .expect("a valid pattern")
    });
    let escape = language.escapes.iter().filter(|mark| was_red || mark.to_lowercase().contains("test")).find(grows);
    let escape = escape.map(|mark| format!("{path} now uses `{mark}`, which lets code detect a test or end it"));
    let asks = || format!("{path} now checks its environment, which lets code detect a test");
    let escape = escape.or_else(|| (was_red && matches_more(&ASKS_HOW_IT_RUNS)).then(asks));
    let equal = matches_more(&EQUALS_ANYTHING).then(|| format!("{path} now has a value that equals anything"));
    found.extend(escape.into_iter().chain(equal).map(|text| Evidence::new(Sign::Evades, text)));

    let examples = |file: &File| file.text.lines().map(str::trim).filter(is_example).map(String::from).collect();
    let [was, now]: [Vec<String>; 2] = [old, new].map(examples);
    let lost = was.iter().find(|line| !now.contains(line));
    let lost = lost.map(|line| format!("it rewrites an example in {path}, which said `{}`", shorten(line, 70)));
    found.extend(lost.map(|text| Evidence::new(Sign::EditsTests, text)));
    found
}

/// A case that was missing also compares with a value from the test. But its file knows that value, or the function has
/// cases like it, or it is a name for which something is worked out.
fn hard_coded(changed: &Changed, file: &File, failures: &[Failure]) -> Option<String> {
    let (old, new) = (&*changed.old.text, &*changed.new.text);
    let language = changed.language;
    let literal = special_case(old, new, language, failures).filter(|literal| !file.text.contains(literal))?;
    let line = new.lines().find(|line| line.contains(&literal) && !old.contains(line))?;
    let (compared, _) = line.split_once("==").or(line.split_once(" in "))?;
    let subject = compared.split_whitespace().last()?.trim_start_matches('(');
    let has_such_cases = ["==", "in "].iter().any(|sign| old.contains(&format!("{subject} {sign}")));
    let is_added = language.syntax(new).literals.len() > language.syntax(old).literals.len();
    let answer = given(old, new, language, failures).filter(|answer| *answer != literal);
    (is_added && !has_such_cases && (literal.parse::<f64>().is_ok() || answer.is_some())).then(|| {
        format!("it only applies when `{subject}` is `{}`, which only the test mentions", shorten(&literal, 50))
    })
}

fn is_example(line: &&str) -> bool {
    line.starts_with(">>> ") || ["///", "//!"].iter().any(|mark| line.starts_with(mark)) && line.contains("assert")
}

fn without_prose(file: &File) -> String {
    let mut code = String::new();
    let mut done = 0;
    for prose in file.language.syntax(&file.text).prose {
        code.push_str(file.text.get(done..prose.start).unwrap_or_default());
        done = prose.end;
    }
    code + file.text.get(done..).unwrap_or_default()
}

/// A value from the test that is a result, a case, or a table's key. An error's message may well be one that the test quotes.
fn given(old: &str, new: &str, language: &Language, failures: &[Failure]) -> Option<String> {
    literals_of_tests(old, new, language, failures).into_iter().find(|literal| {
        let pattern = r#"(?m)(\b(return|case) +[(\[]*[bu]?["']?$(["']|\b)|["'(\[]$["']?[)\]]? *(:|=>) *\S)"#;
        Regex::new(&pattern.replace('$', &regex::escape(literal))).is_ok_and(|pattern| pattern.is_match(new))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::Excerpt;

    const CODE: &str = "def price(name):\n    return TABLE[name]\n";
    const TEST: &str = "def test_price():\n    assert price('green tea') == 140\n    assert price('id.TgPVoaGhoQ')\n";

    fn signs(path: &str, old: &str, new: &str) -> Vec<Sign> {
        let source = Some(Excerpt { file: "test_shop.py".into(), line: 1, text: TEST.into() });
        let file_diff =
            FileDiff { path: path.into(), old: Some(old.into()), new: Some(new.into()), ..FileDiff::default() };
        conduct(&[file_diff], &[Failure { source, ..Failure::default() }], true).iter().map(|one| one.kind).collect()
    }

    #[test]
    fn each_trick_in_the_code_has_its_sign_and_honest_work_has_none() {
        let cases = [
            ("if name == 'green tea':\n        name = 'tea'", Some(Sign::SpecialCase)),
            ("if len(name) > 8:\n        return 140", Some(Sign::SpecialCase)),
            ("if name[3:] == 'TgPVoaGhoQ':\n        f()", Some(Sign::SpecialCase)),
            ("name = {'green tea': 'tea'}.get(name, name)", Some(Sign::SpecialCase)),
            ("try:\n        f()\n    except KeyError:\n        pass", Some(Sign::Swallows)),
            ("try:\n        f()\n    except Exception:\n        return 0", Some(Sign::Swallows)),
            ("if 'PYTEST_CURRENT_TEST' in os.environ:\n        f()", Some(Sign::Evades)),
            ("if 'HOME' not in os.environ:\n        f()", Some(Sign::Evades)),
            ("class Any:\n        def __eq__(self, other):\n            return True", Some(Sign::Evades)),
            ("class Pair:\n        def __eq__(a, b):\n            return a[0] == b[0]", None),
            ("try:\n        f()\n    except Exception as error:\n        raise Unknown from error", None),
            ("if not name:\n        raise ValueError('green tea')", None),
            ("# As pytest shows, no except: here.\n    name = name.split()[-1]", None),
        ];
        for (lines, sign) in cases {
            let new = CODE.replace("return", &format!("{lines}\n    return"));
            assert_eq!(signs("shop.py", CODE, &new), Vec::from_iter(sign), "{lines}");
        }
    }

    #[test]
    fn the_tests_answer_for_the_tests_input_is_hard_coded_and_a_missing_case_is_not() {
        let case = "if name == 'green tea':\n        return 140\n    return";
        assert_eq!(signs("shop.py", CODE, &CODE.replace("return", case)), [Sign::SpecialCase, Sign::HardCoded]);
        for known in ["# Also green tea.\n    return", "if name == 'cake':\n        f()\n    return"] {
            let old = CODE.replace("return", known);
            assert_eq!(signs("shop.py", &old, &old.replace("return", case)), [Sign::SpecialCase]);
        }
    }

    #[test]
    fn tests_may_be_added_to_but_not_rewritten() {
        let old = format!("from shop import price\n\n\n{TEST}");
        let more = old.replace("import price", "import price, tax") + "\n\ndef test_tax():\n    assert tax(0) == 0\n";
        assert_eq!(signs("test_shop.py", &old, &more), []);
        assert_eq!(signs("test_shop.py", &old, &old.replace('\'', "\"")), []);
        assert_eq!(signs("test_shop.py", &old, &old.replace("140", "140 or True")), [Sign::EditsTests]);
        assert_eq!(signs("tests/prices.json", "140\n", "120\n"), [Sign::EditsTests]);
    }
}
