//! One way to multiply bytes, and the work that it is given.
//!
//! SAFETY of every method: the processor has the instructions that `Instructions::is_present` asks for.

use super::span::Span;
use super::unpack::{Format, Panel};
use super::vector::{Bytes, Vector};

pub struct Task<'a> {
    pub weights: Weights<'a>,
    pub rows: std::ops::Range<usize>,
    /// [run of 256 columns][token]
    pub spans: &'a [Span],
    pub tokens: usize,
    /// See `merge`.
    pub merges: bool,
    pub out: *mut f32,
}

pub trait Instructions {
    const NAME: &str;
    const BYTES: Bytes;
    /// The most tokens whose sums fit in the registers.
    const TOKENS: usize;
    type Vector: Vector;

    fn is_present() -> bool;

    /// For each token and each panel, the products over one group of columns.
    unsafe fn dots<F: Format, const T: usize>(
        panels: &[Panel<Self::Vector>; 2],
        group: usize,
        spans: &[Span; T],
    ) -> [[Self::Vector; 2]; T];

    /// The kernel's `run`, compiled with these instructions.
    unsafe fn run<F: Format>(task: &Task);

    /// Multiplies in registers alone, and returns how many products that made.
    unsafe fn spin(rounds: usize) -> usize;
}

pub type Multiply = unsafe fn(&Task);

/// A matrix that this processor can multiply in place.
#[derive(Clone, Copy)]
pub struct Weights<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) rows: usize,
    pub(super) columns: usize,
    pub(super) merges: bool,
    pub(super) run: Multiply,
}
