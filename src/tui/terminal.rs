//! Takes the terminal over, and gives it back.

use std::io::{Write, stdout};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, ensure};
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

pub fn edit(text: &str, extension: &str) -> Result<String> {
    let file = tempfile::Builder::new().prefix("aprt-").suffix(&format!(".{extension}")).tempfile()?.into_temp_path();
    std::fs::write(&file, text)?;
    let chosen =
        ["VISUAL", "EDITOR"].iter().find_map(|name| std::env::var(name).ok().filter(|editor| !editor.is_empty()));
    let editor = chosen.unwrap_or(if cfg!(windows) { "notepad" } else { "vi" }.into());
    // The variable may hold arguments, as in `code --wait`.
    let status = match cfg!(windows) {
        true => Command::new("cmd").args(["/C", &editor]).arg(&file).status(),
        false => Command::new("sh").args(["-c", &format!("{editor} \"$1\""), "sh"]).arg(&file).status(),
    };
    ensure!(
        status.with_context(|| format!("cannot run {editor}"))?.success(),
        "`{editor}` failed, so the edit is dropped; set $EDITOR to your editor"
    );
    Ok(crate::code::Source::decode(std::fs::read(&file)?).text)
}
