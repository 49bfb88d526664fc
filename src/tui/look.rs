//! How the interface looks and which keys it has, and the way back from its own threads.

use tokio::sync::mpsc::UnboundedSender;

use super::highlight::Highlighter;
use super::keymap::Keymap;
use super::theme::Theme;
use crate::code::Function;

/// What comes back from the interface's own threads.
pub enum News {
    Redraw,
    Note(String),
    Copy(Vec<u8>),
    Functions(Vec<Function>),
    FilesChanged,
}

pub struct Look {
    pub theme: Theme,
    pub keymap: Keymap,
    pub highlighter: Highlighter,
    pub post: UnboundedSender<News>,
}
