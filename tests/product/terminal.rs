//! aprt in a pseudo-terminal.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::project::{APRT, Project};

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(120), "waited in vain for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub struct Terminal {
    /// The screen, and every byte written to it.
    pub output: Arc<Mutex<(vt100::Parser, Vec<u8>)>>,
    keys: Box<dyn Write + Send>,
    pub child: Box<dyn Child + Send + Sync>,
    pub master: Box<dyn MasterPty + Send>,
}

impl Terminal {
    pub fn open(project: &Project, words: &str) -> Self {
        let pair = native_pty_system().openpty(PtySize { rows: 30, cols: 110, ..PtySize::default() }).unwrap();
        let mut command = CommandBuilder::new(APRT);
        command.args(words.split_whitespace());
        command.cwd(&project.root);
        project.env.iter().for_each(|(name, value)| command.env(name, value));
        let [rows, columns] = [30, 110].map(|size| std::num::NonZero::new(size).unwrap());
        let (output, mut reader) = (
            Arc::new(Mutex::new((vt100::Parser::new(rows, columns, 0), Vec::new()))),
            pair.master.try_clone_reader().unwrap(),
        );
        let shared = output.clone();
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = reader.read(&mut buffer) {
                let (screen, raw) = &mut *shared.lock().unwrap();
                screen.process(&buffer[..count]);
                raw.extend(&buffer[..count]);
            }
        });
        Terminal {
            output,
            keys: pair.master.take_writer().unwrap(),
            child: pair.slave.spawn_command(command).unwrap(),
            master: pair.master,
        }
    }

    #[track_caller]
    pub fn until(&mut self, what: &str, holds: impl Fn(&vt100::Screen, &[u8]) -> bool) -> &mut Self {
        let start = Instant::now();
        loop {
            let output = self.output.lock().unwrap();
            let (held, contents) = (holds(output.0.screen(), &output.1), output.0.screen().contents());
            drop(output);
            if held {
                return self;
            }
            assert!(start.elapsed() < Duration::from_secs(60), "no `{what}` on this screen:\n{contents}");
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    #[track_caller]
    pub fn sees(&mut self, text: &str) -> &mut Self {
        self.until(text, |screen, _| screen.contents().contains(text))
    }

    pub fn text(&self) -> String {
        self.output.lock().unwrap().0.screen().contents()
    }

    pub fn press(&mut self, keys: &str) -> &mut Self {
        self.keys.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Also checks that the terminal was given back.
    #[track_caller]
    pub fn exits(&mut self, code: u32) -> &mut Self {
        self.until("the shell's screen", |screen, _| {
            !screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste()
        });
        assert_eq!(self.child.wait().unwrap().exit_code(), code);
        self
    }

    pub fn signal(&mut self, name: &str) -> &mut Self {
        std::process::Command::new("kill")
            .args([name, &self.child.process_id().unwrap().to_string()])
            .status()
            .unwrap();
        self
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill();
    }
}
