// Reports the calls and lines of one file's functions. src/record/mod.rs has the format.
// It becomes a module of a crate of any edition, which may be `no_std` and forbid `unsafe`,
// and may have a `write!` of its own.

extern crate std;

use self::std::fmt::{self, Debug, Write as _};
use self::std::fs::{self, File};
use self::std::io::Write as _;
use self::std::string::String;
use self::std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use self::std::sync::OnceLock;
use self::std::vec::Vec;

const FILE: usize = 0;
const LETTERS: usize = 300;

static COUNT: AtomicU64 = AtomicU64::new(0);
static CALLS: AtomicU64 = AtomicU64::new(1);
static NEXT_GAP: AtomicU64 = AtomicU64::new(0);

fn log() -> Option<&'static (File, Vec<u64>)> {
    static LOG: OnceLock<Option<(File, Vec<u64>)>> = OnceLock::new();
    let open = || {
        let folder = self::std::env::var("APRT_TRACE").ok()?;
        let window = fs::read_to_string(self::std::format!("{}/window-{}", folder, FILE)).ok()?;
        let path = self::std::format!("{}/{}.log", folder, self::std::process::id());
        let file = fs::OpenOptions::new().create(true).append(true).open(path).ok()?;
        Some((file, window.split(' ').filter_map(|number| number.parse().ok()).collect()))
    };
    LOG.get_or_init(open).as_ref()
}

fn send(line: String) {
    let _ = log().map(|log| (&log.0).write_all(line.as_bytes()));
}

/// Counts a report, and says whether it is wanted.
pub fn on() -> bool {
    let (count, window) = match log() {
        Some(log) => (COUNT.fetch_add(1, Relaxed) + 1, &log.1),
        None => return false,
    };
    let is_wanted = count <= window[0] || count >= window[1] && count < window[2];
    if !is_wanted && count >= NEXT_GAP.load(Relaxed) {
        NEXT_GAP.store(count + 512 + (count >> 12), Relaxed);
        send(self::std::format!("g\t{}\t0\t{}\n", count, FILE));
    }
    is_wanted
}

pub struct Call {
    number: u64,
    routine: usize,
    /// It was made during a panic, as a `drop` is, so that panic is not its own.
    cleans_up: bool,
}

impl Call {
    pub fn new(routine: usize) -> Self {
        Call { number: CALLS.fetch_add(1, Relaxed), routine, cleans_up: self::std::thread::panicking() }
    }

    pub fn put(&self, mark: char, place: usize, values: &[String]) {
        let thread = self::std::thread::current().id();
        send(self::std::format!("{}\t{:?}\t{}\t{}{}\n", mark, thread, self.number, place, values.concat()));
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        if on() {
            if self::std::thread::panicking() && !self.cleans_up {
                self.put('x', self.routine, &["\t\"panic\"".into()]);
            }
            self.put('e', self.routine, &[]);
        }
    }
}

/// A JSON string's inside. Its error ends the formatting of a value that is long, or has a cycle.
struct Bounded(String);

impl fmt::Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for letter in text.chars() {
            match letter {
                _ if self.0.len() >= LETTERS => return Err(fmt::Error),
                '"' | '\\' | '\0'..='\x1f' => self.0.push_str(&self::std::format!("\\u{:04x}", letter as u32)),
                _ => self.0.push(letter),
            }
        }
        Ok(())
    }
}

/// Method lookup finds `Shown` for a value that has `Debug`, and else `Opaque`.
pub struct Of<'a, T: ?Sized + 'a>(pub &'a T);

pub trait Shown {
    fn aprt_show(&self) -> String;
}

impl<'a, T: Debug + ?Sized> Shown for Of<'a, T> {
    fn aprt_show(&self) -> String {
        let mut text = Bounded(String::new());
        let cut = if self::std::write!(text, "{:\u{1}<?}", self.0).is_ok() { "" } else { "\u{2026}" };
        self::std::format!("\t{{\"debug\":\"{}{}\"}}", text.0, cut)
    }
}

pub trait Opaque {
    fn aprt_show(&self) -> String {
        "\tnull".into()
    }
}

impl<'a, 'b, T: ?Sized> Opaque for &'b Of<'a, T> {}
