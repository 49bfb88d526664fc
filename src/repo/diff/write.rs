//! Writes a diff.

use anyhow::Result;
use git2::DiffOptions;

use crate::world::FileChange;

/// A diff that `git apply` takes at the root.
pub fn write(changes: &[FileChange]) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    for (old, new) in FileChange::listed(changes) {
        let [before, after] = [&old.before, &new.after].map(|content| content.as_deref().unwrap_or_default());
        let mut patch =
            git2::Patch::from_buffers(before, None, after, None, Some(DiffOptions::new().force_text(true)))?;
        let (_, _, removed) = patch.line_stats()?;
        out.extend(header(old, new, removed).bytes());
        if before != after {
            let name =
                |side, path, content: &Option<_>| content.as_ref().map_or("/dev/null".into(), |_| quoted(side, path));
            let names = [name("a/", &old.path, &old.before), name("b/", &new.path, &new.after)];
            out.extend(format!("--- {}\n+++ {}\n", names[0], names[1]).bytes());
            let text = patch.to_buf()?;
            out.extend(
                text.split_inclusive(|&byte| byte == b'\n').skip_while(|line| !line.starts_with(b"@@")).flatten(),
            );
        }
    }
    Ok(out)
}

/// It has no `index` line, which would claim a mode that the file may not have.
fn header(old: &FileChange, new: &FileChange, removed_lines: usize) -> String {
    let mode = if new.is_executable() { "100755" } else { "100644" };
    let kind = match (&old.before, &new.after) {
        (None, _) => format!("new file mode {mode}\n"),
        (_, None) => format!("deleted file mode {mode}\n"),
        (Some(before), _) if old.path != new.path => {
            let lines = before.split_inclusive(|&byte| byte == b'\n').count().max(1);
            let from = quoted("", &old.path);
            let to = quoted("", &new.path);
            let kept = 100 - 100 * removed_lines / lines;
            format!("similarity index {kept}%\nrename from {from}\nrename to {to}\n")
        }
        _ => String::new(),
    };
    format!("diff --git {} {}\n{kind}", quoted("a/", &old.path), quoted("b/", &new.path))
}

/// As a C string, if it has any byte that git would quote.
fn quoted(side: &str, path: &str) -> String {
    let escape = |byte: u8| match byte {
        b'"' | b'\\' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).into(),
        _ => format!("\\{byte:03o}"),
    };
    match path.bytes().map(escape).collect::<String>() {
        same if same == path => format!("{side}{path}"),
        escaped => format!("\"{side}{escaped}\""),
    }
}
