//! The models that aprt knows by name.

use anyhow::Result;
use serde::Deserialize;

use crate::embedded;
use crate::error::OrRefuse;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    pub name: String,
    pub repo: String,
    pub file: Option<String>,
    /// The publisher's own GGUF file of a checkpoint, as `owner/name/file.gguf`.
    pub gguf: Option<String>,
    #[serde(default)]
    pub megabytes: u64,
    /// Of the weights that a token is multiplied by.
    pub billions: Option<f64>,
    pub licence: Option<String>,
    #[serde(default)]
    pub default: bool,
    #[serde(default)]
    pub needs_gpu: bool,
}

impl Entry {
    /// The same model as the publisher has quantized it, which is a third of the download.
    pub fn published(&self) -> Option<Self> {
        let Entry { repo, file, .. } = Self::on_hub(self.gguf.as_ref()?)?;
        Some(Entry { repo, file, gguf: None, ..self.clone() })
    }

    /// From `owner/name`, or `owner/name/file.gguf`.
    pub fn on_hub(id: &str) -> Option<Self> {
        let parts: Vec<&str> = id.split('/').collect();
        let repo = parts.get(..2).filter(|_| parts.iter().all(|part| is_plain(part)))?.join("/");
        let file = (parts.len() > 2).then(|| parts[2..].join("/"));
        let well_formed = file.is_some() == id.ends_with(".gguf");
        well_formed.then(|| Entry { name: id.into(), repo, file, ..Entry::default() })
    }
}

/// Safe as one component of a path and of a URL.
pub fn is_plain(part: &str) -> bool {
    !part.is_empty() && !part.starts_with('.') && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.+".contains(c))
}

pub fn entries() -> Result<Vec<Entry>> {
    #[derive(Deserialize)]
    struct Catalogue {
        model: Vec<Entry>,
    }
    let text = embedded::overridable("models.toml", include_str!("../../../assets/models.toml"))?;
    let catalogue = toml::from_str::<Catalogue>(&text)
        .or_refuse("models.toml in your config folder is wrong", "correct it or remove it")?;
    Ok(catalogue.model)
}
