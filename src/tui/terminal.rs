//! Takes the terminal over, and gives it back.

use std::io::{Write, stdout};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::Result;
use base64::Engine;
use crossterm::event::{DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture};
use crossterm::terminal::{
    Clear, ClearType, EnterAlternateScreen, LeaveAlternateScreen, disable_raw_mode, enable_raw_mode,
};
use crossterm::{cursor, execute};
use ratatui::backend::CrosstermBackend;

pub type Terminal = ratatui::Terminal<CrosstermBackend<std::io::BufWriter<std::io::Stdout>>>;

static TAKEN: AtomicBool = AtomicBool::new(false);

pub fn take() -> Result<Terminal> {
    enable_raw_mode()?;
    TAKEN.store(true, Ordering::SeqCst);
    execute!(stdout(), EnterAlternateScreen, Clear(ClearType::All), EnableMouseCapture, EnableBracketedPaste)?;
    Ok(Terminal::new(CrosstermBackend::new(std::io::BufWriter::with_capacity(1 << 16, stdout())))?)
}

/// Safe to call at any time, from a panic too.
pub fn restore() {
    if TAKEN.swap(false, Ordering::SeqCst) {
        let _ = execute!(stdout(), DisableBracketedPaste, DisableMouseCapture, LeaveAlternateScreen, cursor::Show);
        let _ = disable_raw_mode();
    }
}

/// Returns when the shell brings aprt back.
pub fn suspend() {
    // SAFETY: it only sends a signal, to the whole job as the terminal's own Ctrl-Z would.
    #[cfg(unix)]
    unsafe {
        libc::kill(0, libc::SIGTSTP);
    }
}

/// OSC 52 reaches the user's own clipboard through SSH and tmux.
pub fn copy(text: &[u8]) -> Result<()> {
    write!(stdout(), "\x1b]52;c;{}\x07", base64::engine::general_purpose::STANDARD.encode(text))?;
    Ok(stdout().flush()?)
}
