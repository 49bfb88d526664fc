//! Tries a GPU against the CPU before it is trusted with a model, and remembers what came of that.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::bench::FUNCTION;
use super::check::{TOLERANCE, difference};
use super::decoder::{Backend, Prediction, Query};
use super::local::Local;
use super::pace;
use crate::error::contain;
use crate::paths;
use crate::world::ModelError;

/// Tokens that a search reads for each that it writes.
const READ_FOR_ONE: f32 = 10.0;
const TOKENS: usize = 48;

/// In the cache, for one model file on one kind of GPU and one release.
#[derive(Clone)]
pub struct Verdict(PathBuf);

#[derive(Deserialize, Serialize)]
struct Stored {
    /// As in "it is slower than the CPU".
    objection: Option<String>,
}

impl Verdict {
    pub fn of(gpu: &str, model: &Path) -> Self {
        let key = format!("{} {model:?} {:?}", env!("CARGO_PKG_VERSION"), model.metadata().map(|file| file.len()).ok());
        Verdict(paths::cache().join("devices").join(format!("{gpu}-{}.json", paths::digest(key))))
    }

    /// None before the trial, and else what speaks against the GPU, if anything does.
    pub fn read(&self) -> Option<Option<String>> {
        Some(serde_json::from_slice::<Stored>(&std::fs::read(&self.0).ok()?).ok()?.objection)
    }

    /// If it cannot be kept, the trial is made again.
    fn keep(&self, objection: Option<String>) {
        let _ = self.0.parent().map(std::fs::create_dir_all);
        let _ = serde_json::to_vec(&Stored { objection }).map(|json| std::fs::write(&self.0, json));
    }

    pub fn forget(&self) {
        let _ = std::fs::remove_file(&self.0);
    }
}

/// The model on the GPU, unless something speaks against that, which then comes with it. If the GPU fails later, its
/// decoder goes on with the CPU.
pub fn open(
    load: impl Fn(&Backend) -> Result<Local> + Send + Sync + 'static,
    [gpu, cpu]: [Backend; 2],
    verdict: Verdict,
) -> Result<(Local, Option<String>)> {
    let known = verdict.read();
    let tried = match known.clone() {
        Some(Some(objection)) => Err(objection),
        Some(None) => contain(|| load(&gpu)).map_err(|error| failure(&error)),
        None => {
            // A fault of the file shows here, and is not laid on the GPU.
            let mut reference = load(&cpu)?;
            let expected = sample(&mut reference, &cpu)?;
            drop(reference);
            let tried = contain(|| {
                let mut model = load(&gpu)?;
                Ok((sample(&mut model, &gpu)?, model))
            });
            let tried = tried.map_err(|error| failure(&error));
            tried.and_then(|(found, model)| objection(&expected, &found).map_or(Ok(model), Err))
        }
    };
    match tried {
        Ok(mut model) => {
            verdict.keep(None);
            model.decoder.fall_back_on(move |error| {
                verdict.keep(Some(failure(error)));
                Ok(load(&cpu)?.decoder)
            });
            Ok((model, None))
        }
        Err(objection) => {
            let model = load(&cpu)?;
            verdict.keep(Some(objection.clone()));
            Ok((model, Some(objection)))
        }
    }
}

fn failure(error: &anyhow::Error) -> String {
    format!("it failed: {}", error.root_cause().to_string().lines().next().unwrap_or_default())
}

struct Sample {
    predictions: Vec<Prediction>,
    seconds: f32,
}

/// A prefill, and then passes of one row and of a few, which take different paths on a GPU.
fn sample(model: &mut Local, backend: &Backend) -> Result<Sample> {
    let tokens = model.tokenizer.plain(FUNCTION)?;
    let sampled = model.decoder.undisturbed(|decoder| {
        let mut predictions = Vec::new();
        for (length, last) in [(TOKENS - 12, 16), (TOKENS - 11, 1), (TOKENS - 8, 3), (TOKENS, 8)] {
            let tokens = &tokens[..tokens.len().min(length + 1)];
            predictions.extend(decoder.expect(&[Query { tokens, last }])?.concat());
        }
        let pace = pace::measure(decoder, backend)?;
        Ok(Sample { predictions, seconds: READ_FOR_ONE / pace.reading + 1.0 / pace.writing })
    });
    sampled.map_err(ModelError::into_error)
}

fn objection(expected: &Sample, found: &Sample) -> Option<String> {
    let difference = difference(&expected.predictions, &found.predictions);
    match () {
        () if difference.is_nan() || difference > TOLERANCE => Some("its results differ from the CPU's".into()),
        () if found.seconds > expected.seconds => Some("it is slower than the CPU".into()),
        () => None,
    }
}

/// candle's operations on the CPU stand in for a GPU.
#[cfg(test)]
mod tests {
    use candle_core::Tensor;

    use super::*;
    use crate::model::tests::{SMALL, backend};

    type Fault = fn(Tensor) -> candle_core::Result<Tensor>;

    fn opened(verdict: &Verdict, fault: Fault) -> (Local, Option<String>) {
        let load = move |backend: &Backend| {
            let mut model = Local::load(&SMALL, backend, Default::default())?;
            model.decoder.fault = Some(fault).filter(|_| !backend.kernels);
            Ok(model)
        };
        open(load, [backend(false), backend(true)], verdict.clone()).unwrap()
    }

    fn next(model: &mut Local) -> u32 {
        model.decoder.predict(&[Query { tokens: &[1, 2, 3], last: 1 }]).unwrap()[0][0].top[0].0
    }

    #[test]
    fn a_gpu_that_errs_or_is_wrong_is_not_used_and_not_tried_again() {
        let faults: [(Fault, &str); 4] = [
            (|_| candle_core::bail!("no kernel image"), "no kernel image"),
            (|_| panic!("lost the device"), "lost the device"),
            (|logits| logits * f64::NAN, "not a number"),
            (|logits| logits * 0.5, "differ from the CPU"),
        ];
        for (fault, words) in faults {
            let folder = tempfile::tempdir().unwrap();
            let verdict = Verdict(folder.path().join("verdict"));
            let (mut model, objection) = opened(&verdict, fault);
            assert!(objection.as_ref().is_some_and(|own| own.contains(words)), "{words}: {objection:?}");
            assert!(model.decoder.fault.is_none() && next(&mut model) < 49_152);
            assert_eq!(opened(&verdict, Ok).1, objection);
        }
    }

    #[test]
    fn a_gpu_that_agrees_must_be_faster_too() {
        let cpu = backend(true);
        let mut model = Local::load(&SMALL, &cpu, Default::default()).unwrap();
        let [slow, fast] = [2.0, 1.0].map(|seconds| Sample { seconds, ..sample(&mut model, &cpu).unwrap() });
        assert_eq!(objection(&slow, &fast), None);
        assert_eq!(objection(&fast, &slow).unwrap(), "it is slower than the CPU");
    }

    #[test]
    fn an_error_in_the_middle_of_a_search_moves_it_to_the_cpu() {
        let folder = tempfile::tempdir().unwrap();
        let verdict = Verdict(folder.path().join("verdict"));
        verdict.keep(None);
        let (mut model, objection) = opened(&verdict, Ok);
        let before = next(&mut model);
        assert!(objection.is_none() && model.decoder.fault.is_some());
        model.decoder.fault = Some(|_| candle_core::bail!("out of memory"));
        assert_eq!(next(&mut model), before);
        assert!(model.decoder.fault.is_none() && verdict.read().unwrap().unwrap().contains("out of memory"));
    }
}
