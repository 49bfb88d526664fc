//! A model that is ready, local or on a server.

use crate::session::ModelInfo;
use crate::world::Model;

pub struct Loaded {
    pub model: Box<dyn Model + Send>,
    pub info: ModelInfo,
    /// What the user should know: why it is not on a GPU, or what a server cannot do.
    pub notes: Vec<String>,
}
