//! The panes.

mod beside;
mod candidates;
mod canvas;
mod failure;
mod patch;
mod questions;
mod run;
mod suspects;

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};

use self::canvas::Canvas;
pub use self::canvas::{quote, status};
pub use self::run::listing as call_listing;
pub use self::suspects::order as suspect_order;
use super::app::{App, Pane, Target};
use super::look::Look;

pub fn draw(frame: &mut Frame, area: Rect, pane: Pane, app: &mut App, look: &Look) {
    app.view.targets.push((area, Target::Pane(pane)));
    let mut canvas = Canvas { frame, area, pane, look, focused: app.focus == pane };
    match pane {
        Pane::Failure => failure::draw(&mut canvas, app),
        Pane::Suspects => suspects::draw(&mut canvas, app),
        Pane::Questions => questions::draw(&mut canvas, app),
        Pane::Run => run::draw(&mut canvas, app),
        Pane::Patch => {
            let [code, tree] = Layout::vertical([
                Constraint::Fill(1),
                Constraint::Length((app.tree().len() as u16).saturating_add(2).clamp(3, (area.height * 3 / 10).max(3))),
            ])
            .areas(area);
            canvas.area = code;
            patch::draw(&mut canvas, app);
            canvas.area = tree;
            candidates::draw(&mut canvas, app);
        }
    }
}
