//! Has the model write what a stub stands for, from the test and the code around it.

use super::rewrite::Rewrite;
use crate::code::is_stub;
use crate::context::{Context, Step};
use crate::repair::brief::Brief;
use crate::repair::generator::Generator;
use crate::session::Way;
use crate::world::Reply;

/// Bodies to a step, after the first, which has one.
const WIDTH: u64 = 4;

#[derive(Default)]
pub struct Write {
    written: u64,
}

impl Generator for Write {
    fn step(&mut self, cx: &mut Context, brief: &Brief) -> Reply<Step> {
        if !brief.text.lines().any(is_stub) {
            return Ok(Step::Done);
        }
        cx.working(format!("writing {}", brief.variables.function));
        let samples = self.written..self.written + if self.written == 0 { 1 } else { WIDTH };
        self.written = samples.end;
        Rewrite::new(cx, brief, None, Way::Write)?.attempts(cx, brief, samples)?;
        Ok(Step::Worked)
    }
}
