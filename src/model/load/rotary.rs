//! How fast each pair of a head's numbers turns with the position.

use std::f64::consts::TAU;

use anyhow::{Result, ensure};

use super::family::unsupported;
use super::{Architecture, Gguf};

#[derive(Clone, Debug)]
pub struct Rotary {
    /// One for each pair that turns. The rest of the head stands still.
    pub frequencies: Vec<f64>,
    /// The same for near-sighted layers.
    pub near_frequencies: Vec<f64>,
    /// What the turned numbers are multiplied by.
    pub magnitude: f64,
    /// Queries grow by this times the logarithm of how many `original` contexts lie before them.
    pub temperature: f64,
    /// The context that the model had before it was stretched.
    pub original: f64,
    /// The most tokens for which all this holds.
    pub longest: usize,
}

impl Rotary {
    pub fn read(file: &Gguf, family: Architecture, head_dim: usize) -> Result<Self> {
        let positive = |key: &str| file.setting(key).filter(|&number| number > 0.0);
        let width = positive("rope.dimension_count").map_or(head_dim, |width| width as usize);
        ensure!(
            width <= head_dim && width > 0 && width.is_multiple_of(2),
            "its rotary dimension of {width} does not fit its attention heads"
        );
        if file.flag(&format!("{}.rope.scaling.finetuned", family.architecture())) == Some(false)
            && family == Architecture::Granite
        {
            return Err(unsupported("it has no rotary embedding"));
        }
        let plain = |base: f64| (0..width / 2).map(move |i| base.powf(-2.0 * i as f64 / width as f64));
        let base = positive("rope.freq_base").unwrap_or(10_000.0);
        let factor = positive("rope.scaling.factor").or(positive("rope.scale_linear")).unwrap_or(1.0);
        let original = positive("rope.scaling.original_context_length").or(positive("context_length")).unwrap_or(1.0);
        let mut rotary = Rotary {
            frequencies: plain(base).collect(),
            near_frequencies: plain(positive("rope.freq_base_swa").unwrap_or(10_000.0)).collect(),
            magnitude: positive("rope.scaling.attn_factor").unwrap_or(1.0),
            temperature: positive("attention.temperature_scale").unwrap_or(0.0),
            original,
            // LongRoPE has other frequencies for a longer sequence, with which no prefix could be shared.
            longest: if file.has("rope_factors_short.weight") { original as usize } else { usize::MAX },
        };
        // These tables are how GGUF stores the scaling of Llama 3 and of Phi.
        for name in ["rope_freqs.weight", "rope_factors_short.weight"].into_iter().filter(|name| file.has(name)) {
            let divisors: Vec<f32> = file.tensor(name, 1, width / 2)?.select(&[0])?.squeeze(0)?.to_vec1()?;
            rotary.frequencies.iter_mut().zip(divisors).for_each(|(f, divisor)| *f /= f64::from(divisor));
        }
        match file.text(&format!("{}.rope.scaling.type", family.architecture())).unwrap_or("linear") {
            "none" | "longrope" => {}
            "linear" => rotary.frequencies.iter_mut().for_each(|f| *f /= factor),
            // YaRN keeps the pairs that turn often within the original context, slows those that do
            // not, and blends between.
            "yarn" => {
                let pair = |turns: f64| width as f64 * (original / (TAU * turns)).ln() / (2.0 * base.ln());
                let low = pair(positive("rope.scaling.yarn_beta_fast").unwrap_or(32.0)).floor().max(0.0);
                let high = pair(positive("rope.scaling.yarn_beta_slow").unwrap_or(1.0)).ceil().min(width as f64 - 1.0);
                for (i, f) in rotary.frequencies.iter_mut().enumerate() {
                    let slowed = ((i as f64 - low) / (high - low).max(1e-3)).clamp(0.0, 1.0);
                    *f *= 1.0 - slowed + slowed / factor;
                }
                let gain = |weight: f64| 1.0 + 0.1 * weight * factor.max(1.0).ln();
                rotary.magnitude *= gain(1.0) / positive("rope.scaling.yarn_log_multiplier").map_or(1.0, gain);
            }
            other => return Err(unsupported(format!("its RoPE scaling is {other}"))),
        }
        Ok(rotary)
    }
}
