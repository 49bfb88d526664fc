use proptest::prelude::*;

use super::*;
use crate::code::File;

const RUST: &str = "const TOP: u32 = 9;\n\nfn sum(items: &[u32]) -> u32 {\n    let mut total = 0;\n    for item in items {\n        if *item > TOP {\n            continue;\n        }\n        total += item;\n        total -= 1;\n    }\n    total\n}\n";
const GO: &str = "package calc\n\nfunc Sum(items []int) (total int, err error) {\n\tfirst, err := head(items)\n\tfor _, item := range items {\n\t\tswitch item {\n\t\tcase 1:\n\t\t\ttotal += 2\n\t\tdefault:\n\t\t\tnext := item + first\n\t\t\ttotal += next\n\t\t}\n\t}\n\treturn\n}\n";
const C: &str = "int sum(int *items, int count) {\n    int total = 0;\n    switch (count) {\n    case 1:\n        total += 2;\n        break;\n    }\n    if (count < 0)\n        goto out;\n    total += items[0];\nout:\n    return total;\n}\n";

fn function(path: &str, text: &str) -> Region {
    File::new(path, text.into()).unwrap().functions()[0].region()
}

fn variant(region: &Region, text: String) -> Option<Variant> {
    Variant::of(&Patch { changes: vec![Change::Edit(Edit { region: region.clone(), text })] })
}

/// The first and last words of the old statements.
fn span(path: &str, text: &str, old: &str, new: &str) -> Option<String> {
    let region = function(path, text);
    let Variant(exchanges) = variant(&region, region.text.replacen(old, new, 1))?;
    let words: Vec<&str> = region.text[exchanges[0].old.clone()].split_whitespace().collect();
    Some(format!("{} {}", words[0], words[words.len() - 1]))
}

#[test]
fn an_exchange_is_one_statement_unless_later_ones_need_it() {
    for (path, text, old, new, expected) in [
        ("a.rs", RUST, "+= item", "*= item", Some("total item;")),
        ("a.rs", RUST, "        total += item;\n", "", Some("total item;")),
        ("a.rs", RUST, "-= 1;", "-= 1;\n        break;", Some("total 1;")),
        ("a.rs", RUST, "= 0", "= 1", Some("let total")),
        ("a.rs", RUST, "continue;", "total = 0;", Some("for }")),
        ("a.rs", RUST, "-> u32", "-> u64", None),
        ("a.go", GO, "+= 2", "+= 3", Some("total 2")),
        ("a.go", GO, "item + first", "item", Some("next next")),
        ("a.go", GO, "case 1", "case 2", Some("switch }")),
        ("a.go", GO, "head(", "tail(", None),
        ("a.c", C, "+= 2", "+= 3", Some("total 2;")),
        ("a.c", C, "case 1", "case 2", Some("switch }")),
        ("a.c", C, "< 0", "<= 0", Some("if out;")),
        ("a.c", C, "= 0", "= 1", None),
        ("a.py", "def f():\n    return 1\n", "1", "2", None),
    ] {
        assert_eq!(span(path, text, old, new).as_deref(), expected, "{path}: {new}");
    }
}

/// The schema's text with only the arms that this number runs, and none of the switch's own lines.
fn chosen(schema: &Schema, path: &str, number: usize, exchange: &Exchange) -> String {
    let lines = schema.patch.edits().next().unwrap().text.lines().zip(1..);
    let own = lines.filter(|&(_, line)| schema.line(path, line).unwrap().variant == Some(number)).skip(1);
    let text = &exchange.function.text;
    let old = &exchange.old;
    [&text[..old.start], &Vec::from_iter(own.map(|(text, _)| text)).join("\n"), &text[old.end..]].concat()
}

proptest! {
    #![proptest_config(crate::seeded())]
    #[test]
    fn a_schema_parses_and_holds_each_mutation(which in 0..3usize, picks in prop::collection::vec(any::<usize>(), 1..12)) {
        let (path, text) = [("a.rs", RUST), ("a.go", GO), ("a.c", C)][which];
let region = function(path, text);
let read = |_: &str| Some(text.to_owned());
        let language = region.language().unwrap();
        let mutations = language.mutations(&region.text, 0..region.text.len());
        let texts = picks.iter().map(|pick| mutations[pick % mutations.len()].apply(&region.text));
        let texts = texts.filter(|text| language.syntax(text).errors == 0);
        let variants: Vec<_> = texts.filter_map(|text| Some((variant(&region, text.clone())?, text))).collect();
        prop_assume!(!variants.is_empty());
        let numbered = Vec::from_iter((1..).zip(variants.iter().map(|(variant, _)| variant)));
        let schema = Schema::new(&numbered, &read).unwrap();
        let whole = &schema.patch.edits().next().unwrap().text;
        let code = &whole[whole.find("#endif").map_or(0, |end| end + 6)..];
        prop_assert!(!language.parse(code).unwrap().root_node().has_error(), "{whole}");
        for (number, (Variant(exchanges), text)) in (1..).zip(&variants) {
            let words = |text: &str| text.split_whitespace().collect::<String>();
            prop_assert_eq!(words(&chosen(&schema, path, number, &exchanges[0])), words(text));
        }
        let last = schema.line(path, whole.lines().count() as u32).unwrap();
        prop_assert_eq!(last.number as usize, text.lines().count());
    }
}
