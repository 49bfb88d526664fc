//! Files that are built into the binary, and that the user's config folder can override.

use std::borrow::Cow;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::Result;

use crate::error::OrRefuse;
use crate::paths;

/// A settings file, if there is one, however an editor saved it.
pub fn read_optional(path: &Path) -> Result<Option<String>> {
    match std::fs::read_to_string(path) {
        Ok(text) => Ok(Some(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(error) => Err(error)
            .or_refuse(format!("cannot read {}", path.display()), "make it a readable file in UTF-8, or remove it"),
    }
}

/// `name` is relative to the config folder.
pub fn overridable(name: &str, built_in: &'static str) -> Result<Cow<'static, str>> {
    Ok(read_optional(&paths::config().join(name))?.map_or(built_in.into(), Into::into))
}
