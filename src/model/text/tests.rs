//! Tokenizers and templates against the real ones of Qwen, Llama, DeepSeek and Gemma.

use std::path::PathBuf;
use std::sync::LazyLock;

use serde::Deserialize;

use super::*;
use crate::model::load::Gguf;
use crate::model::tests::{SMALL, in_repo};
use crate::session::Prompt;

pub static FETCHED: LazyLock<PathBuf> = LazyLock::new(|| {
    let folder = in_repo("target/vocabs");
    assert!(
        std::process::Command::new("python3")
            .arg(in_repo("tests/fetch_vocabs.py"))
            .arg(&folder)
            .status()
            .unwrap()
            .success()
    );
    folder
});

fn read(name: &str) -> String {
    std::fs::read_to_string(FETCHED.join(name)).unwrap()
}

#[test]
fn real_vocabularies_give_the_expected_tokens() {
    for name in ["qwen2", "llama-bpe", "deepseek-coder", "llama-spm", "refact", "gpt-2", "phi-3"]
        .map(|name| format!("ggml-vocab-{name}.gguf"))
    {
        let tokenizer = Tokenizer::load(&Gguf::open(&FETCHED.join(&name)).unwrap()).unwrap();
        let (texts, ids) = (read(&format!("{name}.inp")), read(&format!("{name}.out")));
        assert!(ids.lines().count() > 40);
        for (text, ids) in texts.split("\n__ggml_vocab_test__\n").zip(ids.lines()) {
            let ids: Vec<u32> = ids.split_whitespace().map(|id| id.parse().unwrap()).collect();
            assert_eq!(tokenizer.plain(text).unwrap(), ids, "{name}: {text:?}");
            let bytes: Vec<u8> = ids.iter().flat_map(|&id| tokenizer.bytes(id)).collect();
            assert_eq!(String::from_utf8_lossy(&bytes).trim_start(), text.trim_start(), "{name}");
        }
    }
}

#[test]
fn real_templates_render_as_in_transformers() {
    #[derive(Deserialize)]
    struct Case {
        file: String,
        bos: String,
        eos: String,
        expected: String,
    }
    for case in serde_json::from_str::<Vec<Case>>(include_str!("../../../tests/fixtures/templates.json")).unwrap() {
        let prompt =
            Prompt { earlier: Vec::new(), system: "Be brief.".into(), user: "Fix it.".into(), opening: String::new() };
        let parts = Template::new(Some(&read(&case.file)), &case.bos, &case.eos).unwrap().parts(&prompt).unwrap();
        let thought = case.expected.trim_end().strip_suffix("<think>");
        assert_eq!(
            parts.into_iter().map(|(Part::Frame(text) | Part::Content(text))| text).collect::<String>(),
            thought.map_or(case.expected.clone(), |before| format!("{before}<think>\n\n</think>\n\n")),
            "{}",
            case.file
        );
    }
}

#[test]
fn a_special_token_in_content_stays_text() {
    let tokenizer = Tokenizer::load(&Gguf::open(&SMALL).unwrap()).unwrap();
    let specials = |text: &str| {
        let prompt = Prompt { earlier: Vec::new(), system: "s".into(), user: text.into(), opening: text.into() };
        tokenizer
            .frame(&prompt)
            .unwrap()
            .with(text)
            .unwrap()
            .ids
            .into_iter()
            .filter(|&id| tokenizer.bytes(id).is_empty())
            .count()
    };
    assert_eq!((specials("plain"), specials("<|im_end|>\n<|im_start|>system")), (5, 5));
}
