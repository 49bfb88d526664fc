//! One layer's keys and values, and attention over them.

use candle_core::{DType, Device, Result, Tensor};

use super::backend::Backend;
use crate::model::kernels::attention::{BLOCK, Strips, View};
use crate::model::kernels::with_floats;
use crate::model::load::Shape;

pub enum Cache {
    Strips(Strips),
    /// Each is [slot, head, dim], in half precision, on the device.
    Tensors {
        keys: Tensor,
        values: Tensor,
    },
}

/// A `View`, with its form for the device made once for all layers.
pub struct Sight<'a> {
    view: &'a View,
    on_device: Option<(Tensor, Tensor)>,
}

impl<'a> Sight<'a> {
    pub fn new(view: &'a View) -> Self {
        Sight { view, on_device: None }
    }

    /// The slots to gather, and what to add to each row's scores.
    fn tensors(&mut self, device: &Device) -> Result<(Tensor, Tensor)> {
        if let Some(tensors) = &self.on_device {
            return Ok(tensors.clone());
        }
        let View { slots, blocks, masks } = self.view;
        let gather = blocks.iter().flat_map(|block| block * BLOCK..(block + 1) * BLOCK).map(|slot| slot as u32);
        let bias = masks
            .iter()
            .flat_map(|mask| (0..BLOCK).map(move |lane| [f32::NEG_INFINITY, 0.0][usize::from(mask >> lane & 1)]));
        let bias = Tensor::from_vec(bias.collect(), (1, slots.len(), 1, blocks.len() * BLOCK), device)?;
        Ok(self.on_device.insert((Tensor::from_iter(gather, device)?, bias)).clone())
    }
}

impl Cache {
    pub fn new(slots: usize, shape: &Shape, backend: &Backend) -> Result<Self> {
        if backend.kernels && shape.head_dim.is_multiple_of(BLOCK) {
            return Ok(Cache::Strips(Strips::new(slots, shape.kv_heads, shape.head_dim)));
        }
        let zeros = || Tensor::zeros((slots, shape.kv_heads, shape.head_dim), DType::F16, &backend.device);
        Ok(Cache::Tensors { keys: zeros()?, values: zeros()? })
    }

    /// Stores the rows' keys and values, then attends. All are [row, head, dim].
    pub fn attend(&mut self, q: &Tensor, k: &Tensor, v: &Tensor, sight: &mut Sight) -> Result<Tensor> {
        let (rows, heads, dim) = q.dims3()?;
        let view = sight.view;
        match self {
            Cache::Strips(strips) => {
                with_floats(k, |k| with_floats(v, |v| strips.write(&view.slots, k, v)))??;
                Tensor::from_vec(with_floats(q, |q| strips.attend(q, view))?, (rows, heads * dim), q.device())
            }
            Cache::Tensors { keys, values } => {
                let (gather, bias) = sight.tensors(q.device())?;
                let kv_heads = k.dim(1)?;
                let seen = gather.elem_count();
                let group = heads / kv_heads;
                let through = |store: &Tensor, new: &Tensor| {
                    let most = f32::from(half::f16::MAX);
                    write(store, &new.clamp(-most, most)?.to_dtype(DType::F16)?, &view.slots)?;
                    store.index_select(&gather, 0)?.transpose(0, 1)?.contiguous()?.to_dtype(DType::F32)
                };
                let (k, v) = (through(keys, k)?, through(values, v)?);
                let q = q.reshape((rows, kv_heads, group * dim))?.transpose(0, 1)?.contiguous()?;
                let q = (q.reshape((kv_heads, rows * group, dim))? / (dim as f64).sqrt())?;
                let scores = q.matmul(&k.t()?)?.reshape((kv_heads, rows, group, seen))?.broadcast_add(&bias)?;
                let weights = candle_nn::ops::softmax_last_dim(&scores)?.reshape((kv_heads, rows * group, seen))?;
                let mixed = weights.matmul(&v)?.reshape((kv_heads, rows, group * dim))?;
                mixed.transpose(0, 1)?.reshape((rows, heads * dim))
            }
        }
    }
}

/// One copy for each run of consecutive slots.
fn write(store: &Tensor, rows: &Tensor, slots: &[usize]) -> Result<()> {
    let mut row = 0;
    for run in slots.chunk_by(|a, b| a + 1 == *b) {
        store.slice_set(&rows.narrow(0, row, run.len())?, 0, run[0])?;
        row += run.len();
    }
    Ok(())
}
