//! A weight matrix, multiplied by our kernel where there is one and by candle otherwise.

use std::sync::Arc;

use candle_core::quantized::QMatMul;
use candle_core::{DType, Module, Result, Tensor};

use super::backend::Backend;
use crate::model::kernels::matmul::{Weights, multiply};
use crate::model::kernels::with_floats;
use crate::model::load::Stored;

pub enum Matrix {
    InPlace(Stored),
    Candle(QMatMul),
}

impl Matrix {
    pub fn new(stored: Stored, backend: &Backend) -> Result<Self> {
        if backend.kernels && weights(&stored).is_some() {
            return Ok(Matrix::InPlace(stored));
        }
        let tensor = stored.to_device(&backend.device)?;
        // Left to itself, candle would widen a matrix of floats to 32 bits.
        let floats = tensor.dtype().block_size() == 1;
        Ok(Matrix::Candle(if floats && !backend.device.is_cpu() {
            QMatMul::TensorF16(tensor.dequantize(&backend.device)?.to_dtype(DType::F16)?)
        } else {
            QMatMul::QTensor(Arc::new(tensor))
        }))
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
            // As one batch of many rows: Metal would run a batch of single rows one by one.
            Matrix::Candle(weights) => weights.forward(&x.unsqueeze(0)?)?.squeeze(0),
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
