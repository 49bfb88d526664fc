//! A weight matrix, multiplied by our kernel where there is one and by candle otherwise.

use std::sync::Arc;

use candle_core::quantized::{GgmlDType, QMatMul, QTensor};
use candle_core::{Device, Module, Result, Tensor};

use super::backend::Backend;
use crate::model::kernels::matmul::{Weights, multiply};
use crate::model::kernels::with_floats;
use crate::model::load::Stored;

/// Metal runs a batch of single rows one by one, and pays for 32 rows in any other. Up to so many, the first costs less.
const FEW_ROWS: usize = 4;

pub enum Matrix {
    InPlace(Stored),
    Candle(QMatMul),
}

impl Matrix {
    pub fn new(stored: Stored, backend: &Backend) -> Result<Self> {
        if backend.kernels && weights(&stored).is_some() {
            return Ok(Matrix::InPlace(stored));
        }
        // candle would widen a matrix of floats to 32 bits, or narrow its inputs to 16, where some models overflow.
        let block = GgmlDType::Q8_0.block_size();
        let is_narrowed =
            stored.dtype.block_size() == 1 && !backend.device.is_cpu() && stored.columns.is_multiple_of(block);
        let tensor = match is_narrowed {
            true => {
                let floats = stored.to_device(&Device::Cpu)?.dequantize(&Device::Cpu)?;
                QTensor::quantize_onto(&floats, GgmlDType::Q8_0, &backend.device)?
            }
            false => stored.to_device(&backend.device)?,
        };
        Ok(Matrix::Candle(QMatMul::QTensor(Arc::new(tensor))))
    }

    /// The bytes that it would take. On a CPU, candle keeps a second copy of what it repacks.
    pub fn footprint(stored: &Stored, backend: &Backend) -> u64 {
        let is_read_in_place = backend.kernels && weights(stored).is_some();
        let is_repacked = backend.device.is_cpu() && !is_read_in_place && stored.dtype.block_size() > 1;
        stored.bytes().len() as u64 * if is_repacked { 2 } else { 1 }
    }

    /// [row, input] to [row, output].
    pub fn apply(&self, x: &Tensor) -> Result<Tensor> {
        let [y] = Matrix::apply_all([self], x)?;
        Ok(y)
    }

    /// Matrices that read the same input share its quantization and one round of threads.
    pub fn apply_all<const N: usize>(matrices: [&Matrix; N], x: &Tensor) -> Result<[Tensor; N]> {
        let in_place = matrices.iter().filter_map(|matrix| match matrix {
            Matrix::InPlace(stored) => weights(stored),
            Matrix::Candle(_) => None,
        });
        if let Ok(weights) = <[Weights; N]>::try_from(in_place.collect::<Vec<_>>()) {
            let rows = x.dim(0)?;
            let ys = with_floats(x, |x| multiply(weights, x))?;
            return all(ys.map(|y| Tensor::from_vec(y, (rows, ()), x.device())));
        }
        all(matrices.map(|matrix| match matrix {
            Matrix::InPlace(_) => matrix.apply(x),
            Matrix::Candle(weights) => {
                let batch = usize::from(x.device().is_metal() && x.dim(0)? <= FEW_ROWS);
                weights.forward(&x.unsqueeze(batch)?)?.squeeze(batch)
            }
        }))
    }
}

fn all<const N: usize>(results: [Result<Tensor>; N]) -> Result<[Tensor; N]> {
    let tensors = results.into_iter().collect::<Result<Vec<_>>>()?;
    Ok(std::array::from_fn(|i| tensors[i].clone()))
}

fn weights(stored: &Stored) -> Option<Weights<'_>> {
    Weights::new(stored.bytes(), stored.dtype, stored.rows, stored.columns)
}
