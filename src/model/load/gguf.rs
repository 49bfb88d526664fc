//! GGUF files, mapped into memory and checked before use.

use std::collections::HashMap;
use std::fs::File;
use std::io::Cursor;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use candle_core::quantized::ggml_file::qtensor_from_ggml;
use candle_core::quantized::gguf_file::{Content, TensorInfo, Value};
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{Device, Tensor};
use memmap2::Mmap;

use crate::error::{contain, refuse};

/// A matrix as it lies in the file. A vector is a matrix of one row.
#[derive(Clone)]
pub struct Stored {
    map: Arc<Mmap>,
    range: Range<usize>,
    pub dtype: GgmlDType,
    pub rows: usize,
    pub columns: usize,
}

impl Stored {
    fn new(map: &Arc<Mmap>, data: u64, info: &TensorInfo) -> Result<Self> {
        let dtype = info.ggml_dtype;
        let dims = info.shape.dims();
        let (&columns, outer) = dims.split_last().context("it has no dimensions")?;
        let extent = || {
            let rows = outer.iter().try_fold(1usize, |rows, &dim| rows.checked_mul(dim))?;
            let size = rows.checked_mul(columns / dtype.block_size())?.checked_mul(dtype.type_size())?;
            let start = usize::try_from(data.checked_add(info.offset)?).ok()?;
            Some((rows, start..start.checked_add(size)?))
        };
        let (rows, range) = extent().context("its size is impossible")?;
        ensure!(columns.is_multiple_of(dtype.block_size()) && range.start.is_multiple_of(4), "it is misaligned");
        ensure!(!range.is_empty(), "it is empty");
        ensure!(range.end <= map.len(), "it lies past the end, so the file is truncated");
        Ok(Stored { map: map.clone(), range, dtype, rows, columns })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.map[self.range.clone()]
    }

    /// `count` rows from `first` on, which it has.
    pub fn band(&self, first: usize, count: usize) -> Self {
        let at = |row: usize| self.range.start + row * (self.range.len() / self.rows);
        Stored { range: at(first)..at(first + count), rows: count, ..self.clone() }
    }

    pub fn to_device(&self, device: &Device) -> candle_core::Result<QTensor> {
        qtensor_from_ggml(self.dtype, self.bytes(), vec![self.rows, self.columns], device)
    }

    /// These rows as floats, on the CPU.
    pub fn select(&self, rows: &[u32]) -> candle_core::Result<Tensor> {
        let stride = self.range.len() / self.rows;
        let mut bytes = Vec::with_capacity(rows.len() * stride);
        for &row in rows {
            match self.bytes().chunks(stride).nth(row as usize) {
                Some(row) => bytes.extend_from_slice(row),
                None => candle_core::bail!("the tokenizer has a token {row} that the model lacks"),
            }
        }
        qtensor_from_ggml(self.dtype, &bytes, vec![rows.len(), self.columns], &Device::Cpu)?.dequantize(&Device::Cpu)
    }
}

pub struct Gguf {
    metadata: HashMap<String, Value>,
    tensors: HashMap<String, Stored>,
}

impl Gguf {
    /// Opens the other parts too, if `path` is one part of a split file.
    pub fn open(path: &Path) -> Result<Self> {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let paths = match split_parts(&name) {
            Some(parts) => parts.iter().map(|part| path.with_file_name(part)).collect(),
            None => vec![path.to_owned()],
        };
        let mut file = Gguf { metadata: HashMap::new(), tensors: HashMap::new() };
        for part in paths.iter().rev() {
            match file.add(part) {
                Err(error) if part != path => return Err(error.context(format!("its part {}", part.display()))),
                other => other?,
            }
        }
        Ok(file)
    }

    fn add(&mut self, path: &Path) -> Result<()> {
        // SAFETY: as for any mapped file, nobody may rewrite it in place while we run.
        let map = Arc::new(unsafe { Mmap::map(&File::open(path)?)? });
        ensure!(map.starts_with(b"GGUF"), "it is not a GGUF file");
        let content = match contain(|| Ok(Content::read(&mut Cursor::new(&map[..]))?)) {
            Err(error) if error.to_string().contains("unknown dtype") => {
                let cause = format!("{} uses a quantization that aprt cannot read", path.display());
                return Err(refuse(
                    cause,
                    "take a Q4_K_M, Q5_K_M, Q6_K, Q8_0 or F16 file of the model; IQ types are not supported",
                ));
            }
            Err(error) => {
                bail!("its header is truncated or damaged ({})", error.to_string().lines().next().unwrap_or_default())
            }
            Ok(content) => content,
        };
        for (name, info) in content.tensor_infos {
            let stored =
                Stored::new(&map, content.tensor_data_offset, &info).with_context(|| format!("tensor {name}"))?;
            self.tensors.insert(name, stored);
        }
        self.metadata.extend(content.metadata);
        Ok(())
    }

    /// Reads the weights in now, in long runs, rather than page by page during the first pass.
    pub fn prefetch(&self) {
        #[cfg(unix)]
        for stored in self.tensors.values() {
            #[cfg(target_os = "linux")]
            let advice = memmap2::Advice::PopulateRead;
            #[cfg(not(target_os = "linux"))]
            let advice = memmap2::Advice::WillNeed;
            let _ = stored.map.advise_range(advice, stored.range.start, stored.range.len());
        }
    }

    pub fn tensors(&self) -> impl Iterator<Item = (&str, &Stored)> {
        self.tensors.iter().map(|(name, stored)| (&**name, stored))
    }

    pub fn has(&self, tensor: &str) -> bool {
        self.tensors.contains_key(tensor)
    }

    /// Rows and columns.
    pub fn size_of(&self, tensor: &str) -> Option<(usize, usize)> {
        self.tensors.get(tensor).map(|stored| (stored.rows, stored.columns))
    }

    pub fn tensor(&self, name: &str, rows: usize, columns: usize) -> Result<Stored> {
        let stored = self.tensors.get(name).with_context(|| format!("it lacks the tensor {name}"))?;
        ensure!(
            (stored.rows, stored.columns) == (rows, columns),
            "tensor {name} is {}×{}, not {rows}×{columns}",
            stored.rows,
            stored.columns
        );
        Ok(stored.clone())
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.metadata.get(key)?.to_string().ok().map(String::as_str)
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        self.metadata.get(key)?.to_bool().ok()
    }

    pub fn number(&self, key: &str) -> Option<f64> {
        number(self.metadata.get(key)?)
    }

    /// A number of the file's architecture. Of one for each layer, the first.
    pub fn setting(&self, key: &str) -> Option<f64> {
        let key = format!("{}.{key}", self.text("general.architecture")?);
        self.number(&key).or_else(|| number(self.list(&key).first()?))
    }

    pub fn numbers(&self, key: &str) -> Vec<f64> {
        self.list(key).iter().filter_map(number).collect()
    }

    pub fn texts(&self, key: &str) -> Vec<&str> {
        self.list(key).iter().filter_map(|value| value.to_string().ok()).map(String::as_str).collect()
    }

    fn list(&self, key: &str) -> &[Value] {
        self.metadata.get(key).and_then(|value| value.to_vec().ok()).map_or(&[], Vec::as_slice)
    }
}

fn number(value: &Value) -> Option<f64> {
    Some(match *value {
        Value::U8(x) => x.into(),
        Value::I8(x) => x.into(),
        Value::U16(x) => x.into(),
        Value::I16(x) => x.into(),
        Value::U32(x) => x.into(),
        Value::I32(x) => x.into(),
        Value::U64(x) => x as f64,
        Value::I64(x) => x as f64,
        Value::F32(x) => x.into(),
        Value::F64(x) => x,
        _ => return None,
    })
}

/// All names of a file such as `model-00002-of-00003.gguf`.
pub fn split_parts(name: &str) -> Option<Vec<String>> {
    let (rest, count) = name.strip_suffix(".gguf")?.rsplit_once("-of-")?;
    let (stem, part) = rest.rsplit_once('-')?;
    let (part, total) = (part.parse::<u16>().ok()?, count.parse::<u16>().ok()?);
    let names = (1..=total).map(|i| format!("{stem}-{i:05}-of-{count}.gguf"));
    (count.len() == 5 && (1..=total).contains(&part)).then(|| names.collect())
}
