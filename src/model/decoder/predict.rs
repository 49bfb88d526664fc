//! From logits to the few probabilities that a caller needs. On a GPU only those leave it.

use candle_core::{D, Result, Tensor, bail};
use rayon::prelude::*;

use crate::model::kernels::{pointwise, with_floats};

/// Sampling draws from this many tokens, which is also the most that servers report.
pub const TOP: usize = 20;

#[derive(Clone, Debug)]
pub struct Prediction {
    /// The likeliest tokens and their probabilities, best first. Never empty.
    pub top: Vec<(u32, f32)>,
    /// The probability of the token that follows in the query, where one does.
    pub next: f32,
}

pub fn read(logits: &Tensor, next: &[Option<u32>], kernels: bool) -> Result<Vec<Prediction>> {
    let next: Vec<u32> = next.iter().map(|token| token.unwrap_or(0)).collect();
    let predictions = if kernels { on_cpu(logits, &next) } else { on_device(logits, &next) }?;
    if !predictions.iter().all(|prediction| prediction.top.first().is_some_and(|&(_, p)| p > 0.0)) {
        bail!("the model's output is not a number, so its weights are damaged or its device has failed");
    }
    Ok(predictions)
}

fn on_cpu(logits: &Tensor, next: &[u32]) -> Result<Vec<Prediction>> {
    let predict = |(logits, &next): (&[f32], &u32)| {
        let probabilities = pointwise::softmax(logits);
        let mut top = Vec::<(u32, f32)>::with_capacity(TOP + 1);
        let mut floor = 0.0;
        for (token, &p) in probabilities.iter().enumerate() {
            if p > floor {
                top.insert(top.partition_point(|&(_, other)| other >= p), (token as u32, p));
                top.truncate(TOP);
                floor = top.get(TOP - 1).map_or(0.0, |&(_, p)| p);
            }
        }
        Prediction { top, next: probabilities.get(next as usize).copied().unwrap_or(0.0) }
    };
    let width = logits.dim(1)?;
    with_floats(logits, |logits| logits.par_chunks(width).zip(next).map(predict).collect())
}

fn on_device(logits: &Tensor, next: &[u32]) -> Result<Vec<Prediction>> {
    let probabilities = candle_nn::ops::softmax_last_dim(logits)?;
    let tokens = top_k(&probabilities)?;
    let wanted =
        Tensor::cat(&[tokens, Tensor::from_slice(next, (next.len(), 1), logits.device())?], 1)?.contiguous()?;
    let rows = wanted.to_vec2::<u32>()?.into_iter().zip(probabilities.gather(&wanted, 1)?.to_vec2::<f32>()?);
    let predict = |(tokens, mut ps): (Vec<u32>, Vec<f32>)| {
        let next = ps.pop().unwrap_or(0.0);
        Prediction { top: tokens.into_iter().zip(ps).collect(), next }
    };
    Ok(rows.map(predict).collect())
}

/// The columns of each row's largest values. candle has no top-k and sorts only short rows, but
/// the k largest values lie in the k groups with the largest maxima.
fn top_k(values: &Tensor) -> Result<Tensor> {
    const GROUP: usize = 16;
    let (rows, width) = values.dims2()?;
    if width <= TOP * GROUP {
        return values.arg_sort_last_dim(false)?.narrow(1, 0, TOP.min(width))?.contiguous();
    }
    let padded = values.pad_with_zeros(1, 0, width.next_multiple_of(GROUP) - width)?.contiguous()?;
    let groups = top_k(&padded.reshape((rows, (), GROUP))?.max(D::Minus1)?)?;
    let starts = groups.unsqueeze(2)?.broadcast_mul(&Tensor::new(&[GROUP as u32], values.device())?)?;
    let columns = starts.broadcast_add(&Tensor::arange(0, GROUP as u32, values.device())?)?.flatten_from(1)?;
    columns.gather(&top_k(&padded.gather(&columns, 1)?)?, 1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::kernels::noise;

    #[test]
    fn the_device_path_finds_the_same_tokens() {
        for width in [100, 321, 50_001] {
            let logits = Tensor::from_vec(noise(3, 3 * width), (3, width), &candle_core::Device::Cpu).unwrap();
            let logits = (logits * 30.0).unwrap();
            let (cpu, device) = (on_cpu(&logits, &[7, 0, 99]).unwrap(), on_device(&logits, &[7, 0, 99]).unwrap());
            for (cpu, device) in cpu.iter().zip(&device) {
                let tokens =
                    |prediction: &Prediction| prediction.top.iter().map(|&(token, _)| token).collect::<Vec<_>>();
                assert_eq!(tokens(cpu), tokens(device));
                assert_eq!(cpu.top.len(), TOP);
                assert!((cpu.next / device.next - 1.0).abs() < 1e-3);
            }
        }
    }
}
