//! Times the decoder on the work that a search does. Rates are tokens per second.

use std::hint::black_box;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use anyhow::{Result, anyhow};
use rayon::prelude::*;

use super::decoder::{Decoder, Query};
use super::kernels::matmul;
use super::load::Gguf;
use super::local::Local;
use super::{Ready, open};
use crate::config::Options;
use crate::session::Prompt;
use crate::world::{Branch, Model, ModelError, Reply};

const PROMPT: u32 = 512;
const LONG_PROMPT: u32 = 2000;
const STEPS: u32 = 24;
const RUNS: usize = 3;
/// Thirty lines of Python with a bug.
pub(super) const FUNCTION: &str = include_str!("../../assets/bench/function.txt");

/// Hears of each figure as it is measured.
pub type Figures<'a> = &'a mut dyn FnMut(&str, f64);

pub fn run(ready: &Ready, options: &Options, rewrite: bool, figures: Figures) -> Result<()> {
    let start = Instant::now();
    let interrupt = Arc::<AtomicBool>::default();
    let (mut model, device) = open(ready, options, interrupt.clone())?;
    figures("load_s", start.elapsed().as_secs_f64());
    match rewrite {
        true => rewriting(&mut model, &interrupt, figures).and_then(|()| editing(&mut model, figures)),
        false => {
            rates(&mut model.decoder, &[1, 9, 16], figures).and_then(|()| long_prefill(&mut model.decoder, figures))
        }
    }
    .map_err(ModelError::into_error)?;
    if !rewrite && device.backend.kernels {
        limits(&model.decoder, &Gguf::open(&ready.path)?, figures);
    }
    Ok(())
}

/// The rates if the processor did nothing but multiply, and nothing but read the weights.
fn limits(decoder: &Decoder, file: &Gguf, figures: Figures) {
    let best = |measure: &(dyn Fn() -> f64 + Sync)| (0..RUNS).map(|_| decoder.install(measure)).fold(0.0, f64::max);
    let products = best(&|| matmul::limit().unwrap_or(0.0));
    if products > 0.0 {
        figures("limit_of_prefill", products / decoder.shape().weights_to_read() as f64);
    }
    // A token reads one row of an embedding that is not also the head, and only its own experts.
    if decoder.shape().experts == 1 {
        let unread = file.has("output.weight").then_some("token_embd.weight");
        let read = file.tensors().filter(|(name, _)| Some(*name) != unread);
        let read: Vec<&[u8]> = read.flat_map(|(_, own)| own.bytes().chunks(1 << 20)).collect();
        let passes = || {
            let start = Instant::now();
            black_box(read.par_iter().with_max_len(1).map(|bytes| matmul::touch(bytes)).reduce(|| 0, u8::wrapping_add));
            start.elapsed().as_secs_f64().recip()
        };
        figures("limit_of_decode_x1", best(&passes));
    }
}

fn median(mut measure: impl FnMut() -> Reply<f64>) -> Reply<f64> {
    let mut runs = (0..RUNS).map(|_| measure()).collect::<Reply<Vec<f64>>>()?;
    runs.sort_by(f64::total_cmp);
    Ok(runs[RUNS / 2])
}

fn prompt(decoder: &Decoder, length: u32) -> Vec<u32> {
    (0..length).map(|i| (1000 + i * 7 % 9000) % decoder.shape().vocabulary as u32).collect()
}

fn prefill(decoder: &mut Decoder, tokens: &[u32], last: usize) -> Reply<f64> {
    decoder.forget_all_but(&[]);
    let start = Instant::now();
    decoder.predict(&[Query { tokens, last }])?;
    Ok(tokens.len() as f64 / start.elapsed().as_secs_f64())
}

/// Once, since it is slow. It comes after the peak of memory is taken.
fn long_prefill(decoder: &mut Decoder, figures: Figures) -> Reply<()> {
    if decoder.context() > LONG_PROMPT as usize {
        figures("prefill_2000", prefill(decoder, &prompt(decoder, LONG_PROMPT), 1)?);
    }
    Ok(())
}

/// No run reuses what another computed, except that branches start from the cached prompt.
pub(super) fn rates(decoder: &mut Decoder, branches: &[u32], figures: Figures) -> Reply<()> {
    let vocabulary = decoder.shape().vocabulary as u32;
    let prompt = prompt(decoder, PROMPT);
    for (name, last) in [("prefill_512", 1), ("score_128_of_512", 128)] {
        figures(name, median(|| prefill(decoder, &prompt, last))?);
    }
    for &count in branches {
        let decode = || {
            decoder.forget_all_but(&prompt);
            let start = Instant::now();
            let mut branches = vec![prompt.clone(); count as usize];
            for step in 0..STEPS {
                branches
                    .iter_mut()
                    .zip(1..)
                    .for_each(|(tokens, branch)| tokens.push((2000 + branch + step) % vocabulary));
                decoder.predict(&branches.iter().map(|tokens| Query { tokens, last: 1 }).collect::<Vec<_>>())?;
            }
            Ok(f64::from(count * STEPS) / start.elapsed().as_secs_f64())
        };
        figures(&format!("decode_x{count}"), median(decode)?);
    }
    #[cfg(unix)]
    {
        // SAFETY: zeros are a valid `rusage`, and the call only fills it in.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::getrusage(libc::RUSAGE_SELF, &mut usage);
            usage
        };
        figures("peak_rss_mb", (usage.ru_maxrss >> if cfg!(target_os = "macos") { 20 } else { 10 }) as f64);
    }
    Ok(())
}

/// A rewrite with and without the old text as its draft, and how soon a branch can cut in.
fn rewriting(model: &mut Local, interrupt: &AtomicBool, figures: Figures) -> Reply<()> {
    let user = format!("Fix the bug in this function, and reply with the whole function.\n```python\n{FUNCTION}```");
    let prompt = Prompt { user, opening: "```python\n".into(), ..Prompt::default() };
    let signature = FUNCTION.lines().next().unwrap_or_default();
    let until = |text: &str| text.contains("```");
    let start = model.tokenizer.frame(&prompt)?.with(signature)?.ids;
    model.decoder.predict(&[Query { tokens: &start, last: 1 }])?;
    let rewrite = |model: &mut Local, draft, seed, limit| {
        let began = Instant::now();
        let mut count = 0;
        model.extend(
            &prompt,
            &[Branch { seed, draft, ..Branch::greedy(signature.into(), &until, limit) }],
            &mut |growth| count = growth.tokens.len(),
        )?;
        Reply::Ok((count as f64, began.elapsed().as_secs_f64()))
    };
    // A small model often copies the function, so one line of the draft is made to differ.
    let draft = FUNCTION.replace("round(subtotal * tax_rate, 2)", "subtotal / 100 + tax_rate");
    for (kind, seeds) in [("rewrite", &[None][..]), ("sample", &[Some(1), Some(2)])] {
        for (way, draft) in [("plain", None), ("with_draft", Some(&*draft))] {
            let (mut tokens, mut seconds) = (0.0, 0.0);
            for &seed in seeds {
                model.decoder.forget_all_but(&start);
                let (count, took) = rewrite(model, draft, seed, 512)?;
                (tokens, seconds) = (tokens + count, seconds + took);
            }
            figures(&format!("{kind}_{way}"), tokens / seconds);
            if (kind, way) == ("rewrite", "plain") {
                figures("decode_step_ms", 1e3 * seconds / tokens);
            }
        }
    }

    // The branch's last token is new, as the alternative that a user picks would be.
    let long: Vec<u32> = start.iter().rev().cycle().take(1024).copied().collect();
    let began = Instant::now();
    model.decoder.predict(&[Query { tokens: &long[..256], last: 1 }])?;
    let quarter = began.elapsed();
    let mut worst = 0.0f64;
    for trial in 0..10 {
        model.decoder.forget_all_but(&start[..start.len() - 1]);
        let (prefill, asked) = std::thread::scope(|scope| {
            let user = scope.spawn(|| {
                std::thread::sleep(quarter.mul_f64(0.2 + 0.07 * f64::from(trial)));
                interrupt.store(true, Ordering::SeqCst);
                Instant::now()
            });
            (model.decoder.predict(&[Query { tokens: &long, last: 1 }]), user.join())
        });
        interrupt.store(false, Ordering::SeqCst);
        let asked = match (prefill, asked) {
            (Err(ModelError::Interrupted), Ok(asked)) => asked,
            (Err(error), _) => return Err(error),
            _ => {
                return Err(
                    anyhow!("the prefill ended before it could be interrupted, so there is no wait to time").into()
                );
            }
        };
        rewrite(model, None, None, 1)?;
        worst = worst.max(asked.elapsed().as_secs_f64());
    }
    figures("branch_during_prefill_ms", 1e3 * worst);
    Ok(())
}

/// The new lines of a SEARCH/REPLACE block, with and without the prompt as their draft. The old lines, which a draft has
/// whole, are written for the model, so that a small one keeps to the form.
fn editing(model: &mut Local, figures: Figures) -> Reply<()> {
    let user = format!(
        "```python\n{FUNCTION}```\nThe tax must apply to the shipping too. Reply with an edit: `<<<<<<< SEARCH`, the old \
        lines, `=======`, the new lines, and `>>>>>>> REPLACE`."
    );
    let old = String::from_iter(FUNCTION.split_inclusive('\n').skip_while(|line| !line.contains("shipping")).take(6));
    let prompt = Prompt { user, opening: format!("<<<<<<< SEARCH\n{old}=======\n"), ..Prompt::default() };
    let until = |text: &str| text.contains(">>>>>>>");
    let start = model.tokenizer.frame(&prompt)?.with("")?.ids;
    model.decoder.predict(&[Query { tokens: &start, last: 1 }])?;
    for (way, draft) in [("plain", None), ("with_draft", Some(prompt.first_message()))] {
        model.decoder.forget_all_but(&start);
        let (began, mut count) = (Instant::now(), 0);
        let branch = Branch { draft, ..Branch::greedy(String::new(), &until, 128) };
        model.extend(&prompt, &[branch], &mut |growth| count = growth.tokens.len())?;
        figures(&format!("edit_{way}"), count as f64 / began.elapsed().as_secs_f64());
        figures(&format!("edit_{way}_tokens"), count as f64);
    }
    Ok(())
}
