//! The interface, driven through a pseudo-terminal.

use std::io::{Read, Write};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};

use crate::project::{APRT, BUGGY, Project, files_in};

struct Terminal {
    /// The screen, and every byte written to it.
    output: Arc<Mutex<(vt100::Parser, Vec<u8>)>>,
    keys: Box<dyn Write + Send>,
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
}

impl Terminal {
    fn open(project: &Project, words: &str) -> Self {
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
    fn until(&mut self, what: &str, holds: impl Fn(&vt100::Screen, &[u8]) -> bool) -> &mut Self {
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
    fn sees(&mut self, text: &str) -> &mut Self {
        self.until(text, |screen, _| screen.contents().contains(text))
    }

    fn press(&mut self, keys: &str) -> &mut Self {
        self.keys.write_all(keys.as_bytes()).unwrap();
        self
    }

    /// Also checks that the terminal was given back.
    #[track_caller]
    fn exits(&mut self, code: u32) -> &mut Self {
        self.until("the shell's screen", |screen, _| {
            !screen.alternate_screen() && !screen.hide_cursor() && !screen.bracketed_paste()
        });
        assert_eq!(self.child.wait().unwrap().exit_code(), code);
        self
    }

    fn signal(&mut self, name: &str) -> &mut Self {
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

#[test]
fn from_red_to_accepted_to_undone() {
    let project = Project::red();
    let before = project.bytes();
    let mut terminal = Terminal::open(&project, "");
    terminal.sees("assert add(2, 3) == 5").sees("1 add").sees("+     return a +").sees("passes the tests: read it");
    terminal.until("a token coloured by doubt", |_, raw| {
        raw.windows(5).any(|window| window == b"48;5;" || window == b"48;2;")
    });
    assert_eq!(project.bytes(), before);

    terminal.press("a").sees("is applied to your files");
    assert_eq!(project.read("calc.py"), BUGGY.replace("a - b", "a + b"));
    terminal.press("y").until("the clipboard", |_, raw| raw.windows(7).any(|window| window == b"\x1b]52;c;"));
    terminal.press("X").sees("and its account");
    let account = files_in(&project.home.join("data"))
        .into_iter()
        .find(|path| path.extension().is_some_and(|extension| extension == "md"))
        .unwrap();
    assert!(std::fs::read_to_string(account).unwrap().contains("-    return a - b\n+    return a + b"));

    terminal.press("u").sees("restored calc.py").press("q").exits(0);
    assert_eq!(project.bytes(), before);
}

#[test]
fn steering_by_question_branch_and_editor() {
    let mut project = Project::red();
    project.env.push(("VISUAL", "sed -i.bak 's/return .*/return sum([b, a])/'".into()));
    let mut terminal = Terminal::open(&project, "");
    terminal.sees("Q1").sees("passes the tests");
    terminal.press("+").press("\x1b[200~Is the sign\nright?\x1b[201~\r").sees("Is the sign right?");
    let prompted = |_: &vt100::Screen, _: &[u8]| {
        let log = files_in(&project.home.join("data"))
            .into_iter()
            .find(|path| path.extension().is_some_and(|extension| extension == "jsonl"));
        std::fs::read_to_string(log.unwrap()).unwrap().contains("- Is the sign right?")
    };
    terminal.until("the question in a prompt", prompted);

    // In the code as it stands, the cursor is on the most suspicious token.
    terminal
        .press("p")
        .press("\x1b[H")
        .sees("#0  add")
        .press("b")
        .sees("Branch: in place of")
        .press("t")
        .sees("Your text in place of");
    terminal.press("* 7 *\r").sees("+     return a * 7 *").sees("yours, from #0");
    terminal.press("a").sees("has not passed the tests").press("n").press("r").sees("rejected  yours");
    terminal.press("e").sees("return sum([b, a])").sees("passes 2/2  yours");

    // The file changes under the patch, which is merged and tested again.
    project.write("calc.py", &format!("# A comment.\n{BUGGY}"));
    terminal.press("a").sees("is applied").press("q").exits(0).sees("`aprt undo` takes it back");
    assert_eq!(project.read("calc.py"), format!("# A comment.\n{}", BUGGY.replace("a - b", "sum([b, a])")));
}

#[test]
fn a_killed_session_resumes_and_notices_changes() {
    let project = Project::red();
    project.run("resume").refuses("no session", "aprt");
    Terminal::open(&project, "").sees("passes the tests").signal("-KILL").child.wait().unwrap();
    project.write("calc.py", &BUGGY.replace("def add(a, b):", "def add(a, b):\n    assert a\n"));
    let mut terminal = Terminal::open(&project, "resume");
    terminal.sees("+     return a +").sees("has changed since this session").signal("-TERM").exits(130);
}

#[test]
fn resizing_clicking_and_watching() {
    let project = Project::red();
    project.write("calc.py", &BUGGY.replace('-', "+"));
    Terminal::open(&project, "").sees("there is nothing to repair").exits(3);

    let mut terminal = Terminal::open(&project, "--watch");
    terminal.sees("waiting for your files to change");
    project.write("calc.py", BUGGY);
    terminal.sees("passes the tests").press("\x1b[<0;5;15M").sees("space pin");
    terminal.master.resize(PtySize { rows: 12, cols: 50, ..PtySize::default() }).unwrap();
    terminal.until("one pane", |screen, _| {
        !screen.contents().contains("1 Failure") && screen.contents().contains("2 Suspects")
    });
    terminal.press("\x03").exits(130);
}
