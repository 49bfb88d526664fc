//! `file:line:column: message`, as compilers print it and editors read it.

use std::path::Path;

use crate::code::indent_of;
use crate::repo::Project;
use crate::view::inert;
use crate::view::places::Place;

/// Paths are from the current folder, and the column is that of the line's first code.
pub fn lines(project: &Project, places: Vec<Place>) -> String {
    let line = |(frame, message): Place| {
        let shared =
            project.folder.ancestors().find(|above| Path::new(&frame.file).starts_with(above)).unwrap_or(Path::new(""));
        let up = "../".repeat(project.folder.components().count() - shared.components().count());
        let path = Path::new(&frame.file).strip_prefix(shared).unwrap_or(frame.file.as_ref()).display();
        let text = project.text(&frame.file).unwrap_or_default();
        let column = 1 + text.lines().nth(frame.line.saturating_sub(1) as usize).map_or(0, indent_of);
        inert(&format!("{up}{path}:{}:{column}: {message}", frame.line).replace('\n', " ")) + "\n"
    };
    places.into_iter().map(line).collect()
}
