//! What the matrix kernel needs of a processor's vectors.
//!
//! SAFETY of every method, here and in the modules that implement them: the processor has the
//! instructions that `Instructions::is_present` asks for.
#![allow(unsafe_op_in_unsafe_fn)]

/// The same place in consecutive rows.
#[derive(Clone, Copy)]
pub struct Rows {
    pub first: *const u8,
    pub stride: usize,
    /// As many bytes as these rows have in 256 columns, which will be wanted soon.
    pub ahead: *const u8,
}

impl Rows {
    /// Many rows read side by side defeat the hardware's prefetching, so the next rows are fetched front to back,
    /// as much with each read as it takes.
    #[inline(always)]
    pub unsafe fn read<V: Vector>(self, at: usize) -> [V; 4] {
        for line in 0..V::LANES / 4 {
            V::prefetch(self.ahead.wrapping_add(at * V::LANES + 64 * line));
        }
        V::read(self, at)
    }

    #[inline(always)]
    pub unsafe fn at(self, row: usize, byte: usize) -> *const u8 {
        self.first.add(row * self.stride + byte)
    }
}

/// A vector of 32-bit lanes, each of which belongs to one row of the matrix.
pub trait Vector: Copy {
    const LANES: usize;
    type Floats: Copy;

    /// Sixteen bytes of each row, as four vectors.
    unsafe fn read(rows: Rows, at: usize) -> [Self; 4];
    unsafe fn splat(x: i32) -> Self;
    unsafe fn add(self, other: Self) -> Self;
    unsafe fn and(self, other: Self) -> Self;
    unsafe fn or(self, other: Self) -> Self;
    unsafe fn xor(self, other: Self) -> Self;
    unsafe fn times(self, other: Self) -> Self;
    unsafe fn left(self, bits: usize) -> Self;
    /// The sign is kept.
    unsafe fn right(self, bits: usize) -> Self;
    unsafe fn floats(self) -> Self::Floats;
    /// The half-precision number in the low half of each lane, whose high half is 0.
    unsafe fn halves(self) -> Self::Floats;

    unsafe fn float(x: f32) -> Self::Floats;
    unsafe fn mul(a: Self::Floats, b: Self::Floats) -> Self::Floats;
    /// a · b + c
    unsafe fn fma(a: Self::Floats, b: Self::Floats, c: Self::Floats) -> Self::Floats;
    /// Any address will do.
    unsafe fn prefetch(at: *const u8);
}

/// Which weights `Instructions::dots` can multiply without overflow.
#[derive(Clone, Copy, PartialEq)]
#[allow(dead_code, reason = "no processor has all three")]
pub enum Bytes {
    /// Up to six bits.
    Narrow,
    Unsigned,
    Signed,
}

/// The compiler would leave these few steps a loop, which costs a fifth of the speed.
macro_rules! unroll {
    ($i:ident < $count:expr => $body:block) => {
        unroll!($i in [0, 1, 2, 3, 4, 5, 6, 7] < $count => $body)
    };
    ($i:ident in [$($value:literal),*] < $count:expr => $body:block) => {$({
        let $i: usize = $value;
        if $i < $count $body
    })*};
}

/// Methods that are each one expression, and are compiled into their caller.
macro_rules! methods {
    ($(fn $name:ident($($parameters:tt)*) $(-> $result:ty)? = $body:expr;)*) => {$(
        #[inline(always)]
        unsafe fn $name($($parameters)*) $(-> $result)? {
            $body
        }
    )*};
}

pub(super) use {methods, unroll};
