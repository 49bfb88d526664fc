//! How fast a model runs here, and which one that calls for.

use std::time::Instant;

use anyhow::Result;
use candle_core::quantized::GgmlDType;

use super::catalogue::Entry;
use super::decoder::{Backend, Decoder, Query};
use super::kernels::matmul::{Weights, multiply};
use crate::session::Pace;
use crate::weights::pace::{ENOUGH_READING, MATRIX_SHARE};
use crate::world::Reply;

/// Enough for the arithmetic to outweigh the reading of the weights.
const TOKENS: u32 = 24;

/// Leaves nothing in the cache.
pub fn measure(decoder: &mut Decoder, backend: &Backend) -> Reply<Pace> {
    let start = Instant::now();
    let now = |decoder: &Decoder| {
        let busy = backend.device.is_cpu().then(|| decoder.install(seconds_at_work)).flatten();
        busy.unwrap_or_else(|| start.elapsed().as_secs_f64())
    };
    let mut rate = |count: u32| {
        let tokens = Vec::from_iter(0..count);
        let before = now(decoder);
        let computed = decoder.predict(&[Query { tokens: &tokens, last: 1 }]);
        decoder.forget_all_but(&[]);
        decoder.computed = 0;
        computed.map(|_| (f64::from(count) / (now(decoder) - before).max(1e-6)) as f32)
    };
    // The first pass also pays for whatever is set up on first use.
    Ok(Pace { writing: rate(1)?.max(rate(1)?), reading: rate(TOKENS)? })
}

/// The mean CPU time of the pool's threads. The clock would also count the tests that run meanwhile.
fn seconds_at_work() -> Option<f64> {
    #[cfg(unix)]
    return {
        let own = |_: rayon::BroadcastContext| {
            let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
            // SAFETY: the call only fills in `time`.
            let is_known = unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) } == 0;
            is_known.then_some(time.tv_sec as f64 + time.tv_nsec as f64 / 1e9)
        };
        Some(rayon::broadcast(own).into_iter().sum::<Option<f64>>()? / rayon::current_num_threads() as f64)
    };
    #[cfg(not(unix))]
    None
}

/// Multiply-adds a second, without a model. None on a GPU, where any model that fits is fast enough.
pub fn products_a_second(backend: &Backend) -> Result<Option<f64>> {
    const SIDE: usize = 4096;
    if !backend.device.is_cpu() {
        return Ok(None);
    }
    let dtype = GgmlDType::Q4K;
    let bytes = vec![0x11; SIDE * SIDE / dtype.block_size() * dtype.type_size()];
    let Some(weights) = Weights::new(&bytes, dtype, SIDE, SIDE) else { return Ok(Some(0.0)) };
    let input = vec![1.0; TOKENS as usize * SIDE];
    let pool = rayon::ThreadPoolBuilder::new().num_threads(backend.threads).build()?;
    let rate = |_| {
        let start = Instant::now();
        pool.install(|| multiply([weights], &input));
        (input.len() * SIDE) as f64 / start.elapsed().as_secs_f64()
    };
    Ok(Some((0..20).map(rate).fold(0.0, f64::max)))
}

/// Keeps the order of the models that read fast enough. The others follow, smallest first.
pub fn recommend(mut entries: Vec<Entry>, products: Option<f64>) -> (Vec<Entry>, Option<String>) {
    let reading = |entry: &Entry| Some(MATRIX_SHARE * products? / (entry.billions? * 1e9));
    let slowness = |entry: &Entry| entry.billions.filter(|_| reading(entry).is_some_and(|rate| rate < ENOUGH_READING));
    entries.sort_by(|a, b| slowness(a).unwrap_or(0.0).total_cmp(&slowness(b).unwrap_or(0.0)));
    let advice = entries.first().and_then(|first| {
        let rate = reading(first).filter(|&rate| rate > 0.0)?;
        let slow: Vec<&str> =
            entries[1..].iter().filter(|own| slowness(own) > first.billions).map(|own| &*own.name).collect();
        let others =
            if slow.is_empty() { String::new() } else { format!("; {} would be too slow", slow.join(" and ")) };
        Some(format!("{} suits this machine, where it should read about {rate:.0} tokens a second{others}", first.name))
    });
    (entries, advice)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_larger_model_is_recommended_only_where_it_is_fast_enough() {
        let entry =
            |(name, billions): (&str, f64)| Entry { name: name.into(), billions: Some(billions), ..Entry::default() };
        let order = |rate_of_one_billion: Option<f64>| {
            let entries = [("large", 4.0), ("small", 1.0), ("middle", 2.0)].map(entry).into();
            let (ranked, advice) =
                recommend(entries, rate_of_one_billion.map(|rate| rate * ENOUGH_READING * 1e9 / MATRIX_SHARE));
            (ranked.into_iter().map(|entry| entry.name).collect::<Vec<_>>().join(" "), advice.unwrap_or_default())
        };
        assert_eq!(order(None).0, "large small middle");
        assert_eq!(order(Some(5.0)).0, "large small middle");
        assert_eq!(order(Some(0.0)).0, "small middle large");
        let (ranked, advice) = order(Some(3.0));
        assert_eq!(ranked, "small middle large");
        assert!(advice.starts_with("small suits") && advice.ends_with("; large would be too slow"), "{advice}");
    }
}
