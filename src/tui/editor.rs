//! Runs the user's editor, while the interface has let go of the terminal.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

fn chosen() -> String {
    let set = ["VISUAL", "EDITOR"].iter().find_map(|name| std::env::var(name).ok().filter(|editor| !editor.is_empty()));
    set.unwrap_or(if cfg!(windows) { "notepad" } else { "vi" }.into())
}

fn run(editor: &str, arguments: &[OsString]) -> Result<()> {
    // The variable may hold arguments, as in `code --wait`.
    let status = match cfg!(windows) {
        true => Command::new("cmd").args(["/C", editor]).args(arguments).status(),
        false => Command::new("sh").args(["-c", &format!("{editor} \"$@\""), "sh"]).args(arguments).status(),
    };
    ensure!(
        status.with_context(|| format!("cannot run {editor}"))?.success(),
        "`{editor}` failed; set $EDITOR to your editor"
    );
    Ok(())
}

/// What the user makes of a text.
pub fn edit(text: &str, extension: &str) -> Result<String> {
    let file = tempfile::Builder::new().prefix("aprt-").suffix(&format!(".{extension}")).tempfile()?.into_temp_path();
    std::fs::write(&file, text)?;
    run(&chosen(), &[file.as_os_str().into()]).context("the edit was discarded")?;
    Ok(crate::code::Source::decode(std::fs::read(&file)?).text)
}

/// Opens one of the user's own files at a line.
pub fn visit(path: &Path, line: u32) -> Result<()> {
    let editor = chosen();
    run(&editor, &at_line(&editor, path, line))
}

fn at_line(editor: &str, path: &Path, line: u32) -> Vec<OsString> {
    let mut joined = OsString::from(path);
    joined.push(format!(":{line}"));
    let names =
        editor.split_whitespace().filter_map(|word| Path::new(word.trim_matches(['"', '\''])).file_stem()?.to_str());
    let special = |name: &str| match name {
        "code" | "code-insiders" | "codium" | "cursor" => Some(vec!["--goto".into(), joined.clone()]),
        "hx" | "helix" | "subl" | "zed" => Some(vec![joined.clone()]),
        "idea" | "pycharm" | "kate" => Some(vec!["--line".into(), line.to_string().into(), path.into()]),
        "notepad" => Some(vec![path.into()]),
        _ => None,
    };
    names.into_iter().find_map(special).unwrap_or_else(|| vec![format!("+{line}").into(), path.into()])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_editor_is_told_the_line_in_its_own_way() {
        let cases = [("nvim", "+7 a b.py"), ("/opt/bin/hx", "a b.py:7"), ("'/My Apps/code' --wait", "--goto a b.py:7")];
        for (editor, words) in cases {
            assert_eq!(at_line(editor, Path::new("a b.py"), 7).join(" ".as_ref()), words);
        }
    }
}
