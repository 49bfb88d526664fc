//! `Model` on a real model, and the fixtures that the other tests of this module share.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use candle_core::Device;

use super::decoder::Backend;
use super::*;
use crate::session::token::text_of;
use crate::session::{Prompt, Token};
use crate::world::{Branch, Model, ModelError};

struct Agreeing;

impl Dialogue for Agreeing {
    fn tell(&mut self, _: &str) {}
    fn ask(&mut self, _: &str) -> Result<()> {
        Ok(())
    }
}

/// Downloaded once, into the usual cache.
fn fetched(name: &str) -> PathBuf {
    Wanted::parse(Some(name), |_| false).unwrap().fetch(&ModelStore::from_environment(), &mut Agreeing).unwrap().path
}

pub static SMALL: LazyLock<PathBuf> = LazyLock::new(|| fetched("smollm2-135m"));

pub fn in_repo(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn backend(kernels: bool) -> Backend {
    Backend { kernels, ..Backend::new(Device::Cpu, 2) }
}

pub const GCD: &str =
    "def gcd(a, b):\n    # Euclid, 🦀 <|im_end|>\n    while b:\n        a, b = b, a + b\n    return a\n";

pub fn prompt() -> Prompt {
    Prompt {
        earlier: Vec::new(),
        system: "Be brief.".into(),
        user: format!("Fix this function.\n```python\n{GCD}```"),
        opening: "```python\n".into(),
    }
}

pub fn grow(model: &mut dyn Model, branches: &[Branch]) -> Vec<Vec<Token>> {
    let mut grown = vec![Vec::new(); branches.len()];
    model.extend(&prompt(), branches, &mut |growth| grown[growth.branch] = growth.tokens.to_vec()).unwrap();
    grown
}

fn load() -> (Local, Arc<AtomicBool>) {
    let interrupt = Arc::<AtomicBool>::default();
    (Local::load(&SMALL, &backend(true), interrupt.clone()).unwrap(), interrupt)
}

#[test]
fn scoring_generated_text_gives_its_probabilities_again() {
    let (mut model, _) = load();
    let grown = grow(&mut model, &[Branch::greedy(String::new(), &|_| false, 8)]).concat();
    let scored = load().0.score(&prompt(), &text_of(&grown)).unwrap();
    assert_eq!(scored.len(), 8);
    for (grown, scored) in grown.iter().zip(&scored) {
        assert!(
            grown.text == scored.text && (grown.p - scored.p).abs() < 0.03 && scored.top[0].text == scored.text,
            "{grown:?} {scored:?}"
        );
    }
    assert_eq!(text_of(&model.score(&prompt(), GCD).unwrap()), GCD);
    let weights = model.weigh(&prompt(), &["def gcd(", "zebra crossing"]).unwrap();
    assert!(weights[0] > weights[1] + 5.0);
}

#[test]
fn a_draft_changes_the_passes_but_not_the_text() {
    let (mut model, _) = load();
    for seed in [None, Some(1), Some(2)] {
        let mut write = |draft| {
            let branch = Branch { seed, draft, ..Branch::greedy("def gcd(a, b):".into(), &|_| false, 30) };
            let mut passes = 0;
            let mut text = String::new();
            model
                .extend(&prompt(), &[branch], &mut |growth| (passes, text) = (passes + 1, text_of(growth.tokens)))
                .unwrap();
            (text, passes)
        };
        let drafted = write(Some(GCD));
        let plain = write(None);
        assert_eq!(drafted.0, plain.0);
        assert!(seed.is_some() || drafted.1 < plain.1, "{drafted:?} {plain:?}");
    }
}

/// `APRT_TEST_MODEL=smollm3-3b` tries a vocabulary that has `):\n` as one token, and indentation as another.
#[test]
fn real_weights_go_on_from_a_cut_inside_a_token() {
    let path = std::env::var("APRT_TEST_MODEL").map_or_else(|_| SMALL.clone(), |name| fetched(&name));
    let mut model = Local::load(&path, &backend(true), Arc::default()).unwrap();
    let after = |code: &str| Prompt { opening: format!("```python\n{code}"), ..prompt() };

    let body = "\n    while b:\n        a, b = b, a % b\n        return a\n";
    let scored = model.score(&after("def gcd(a, b):"), body).unwrap();
    assert_eq!(text_of(&scored), body);
    assert!(scored[0].p > 0.3 && scored[0].top.iter().all(|choice| !choice.text.contains("):")), "{:?}", scored[0]);
    let indentation = &scored[scored.iter().position(|token| token.text == " return").unwrap() - 1];
    let likeliest = &indentation.top[0].text;
    assert!(*likeliest != indentation.text && likeliest.trim().is_empty(), "{indentation:?}");

    let guard = Branch::greedy("def gcd(a, b):\n    if b == 0:".into(), &|grown| grown.contains("return"), 8);
    assert_eq!(text_of(&grow(&mut model, &[guard])[0]), "\n        return");

    let weights = model.weigh(&after("def gcd(a, b):\n    while b:\n        a, b = "), &["b,", "a,"]).unwrap();
    assert!(weights[0] > weights[1] && weights[0] > -3.0, "{weights:?}");
}

#[test]
fn no_prefix_is_computed_twice() {
    let (mut model, interrupt) = load();
    model.score(&prompt(), GCD).unwrap();
    let read = model.decoder.computed;
    let at = GCD.find(" + b").unwrap();
    let forks = [" %", " -", " //"]
        .map(|other| Branch { ends_in_choice: true, ..Branch::greedy([&GCD[..at], other].concat(), &|_| false, 1) });
    grow(&mut model, &forks);
    assert_eq!(model.decoder.computed, read + 3);

    interrupt.store(true, std::sync::atomic::Ordering::SeqCst);
    assert!(matches!(model.score(&prompt(), "something new"), Err(ModelError::Interrupted)));
}

#[test]
fn a_prompt_past_the_context_is_refused() {
    let error = load().0.score(&Prompt { user: "word ".repeat(9000), ..prompt() }, "x").unwrap_err();
    assert!(error.to_string().contains("context holds 8192"), "{error}");
}

#[test]
fn too_little_memory_is_refused_with_both_figures() {
    let shape = load::Shape::read(&load::Gguf::open(&SMALL).unwrap()).unwrap();
    assert_eq!(
        memory::cache_slots(900_000_000, &shape, 500_000_000).unwrap_err().to_string(),
        "the model needs 951.90 MB of memory, and 500.00 MB is free"
    );
}

#[test]
fn a_damaged_file_is_an_error_wherever_the_damage_is() {
    let whole = std::fs::read(in_repo("tests/fixtures/families/llama3/model.gguf")).unwrap();
    let path = tempfile::NamedTempFile::new().unwrap();
    let attempt = |bytes: &[u8]| {
        std::fs::write(path.path(), bytes).unwrap();
        Local::load(path.path(), &backend(true), Arc::default())
            .and_then(|mut model| model.score(&prompt(), "a").map_err(ModelError::into_error))
    };
    assert!(attempt(&whole).is_ok());
    for cut in [0, 3, 20, 3000, whole.len() / 2, whole.len() - 64] {
        assert!(attempt(&whole[..cut]).is_err(), "{cut}");
    }
    // The header's sizes and shapes lie at its start and its end. An error is fine, a panic is not.
    let header = whole.windows(18).rposition(|window| window == b"output_norm.weight").unwrap();
    let refused = (0..400).filter(|&case| {
        let mut bytes = whole.clone();
        let offset = crate::seed::derive(1, case) as usize % 900;
        bytes[if case % 2 == 0 { offset } else { header - offset }] = crate::seed::derive(2, case) as u8;
        attempt(&bytes).is_err()
    });
    assert!(refused.count() > 200);
}
