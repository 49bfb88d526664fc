//! Converts between a wire type and the type that it stands for.

use std::ops::Range;
use std::path::PathBuf;

use crate::config::Options;
use crate::session::{CandidateId, CommitId, ExchangeId, QuestionId, SuspectId, TreeId};
use crate::trace::{RoutineId, SiteId};

/// The form in which `Inner` is stored and printed.
pub trait Wire<Inner> {
    fn write(inner: Inner) -> Self;
    fn read(self) -> Inner;
}

/// Declares a wire type with the same fields or variants as an inner one. A field that is added to
/// only one of the two does not compile, so the wire never changes by accident.
macro_rules! mirror {
    ($(#[$meta:meta])* struct $name:ident for $inner:path { $($(#[$own:meta])* $field:ident: $kind:ty,)* }) => {
        #[derive(serde::Serialize, serde::Deserialize)]
        $(#[$meta])*
        pub struct $name { $($(#[$own])* $field: $kind,)* }

        impl Wire<$inner> for $name {
            fn write(inner: $inner) -> Self {
                $name { $($field: Wire::write(inner.$field),)* }
            }

            fn read(self) -> $inner {
                use $inner as Inner;
                Inner { $($field: self.$field.read(),)* }
            }
        }
    };
    ($(#[$meta:meta])* enum $name:ident for $inner:path {
        $($(#[$note:meta])* $variant:ident $({ $($(#[$own:meta])* $field:ident: $kind:ty),* })?,)*
    }) => {
        #[derive(serde::Serialize, serde::Deserialize)]
        #[serde(rename_all = "snake_case")]
        $(#[$meta])*
        pub enum $name { $($(#[$note])* $variant $({ $($(#[$own])* $field: $kind),* })?,)* }

        impl Wire<$inner> for $name {
            fn write(inner: $inner) -> Self {
                use $inner as Inner;
                match inner {
                    $(Inner::$variant $({ $($field),* })? => $name::$variant $({ $($field: Wire::write($field)),* })?,)*
                }
            }

            fn read(self) -> $inner {
                use $inner as Inner;
                match self {
                    $($name::$variant $({ $($field),* })? => Inner::$variant $({ $($field: $field.read()),* })?,)*
                }
            }
        }
    };
}
pub(super) use mirror;

/// Each wire type, the inner one, and the way there and back.
macro_rules! scalars {
    ($($wire:ty, $inner:ty, $write:expr, $read:expr;)*) => {$(
        impl Wire<$inner> for $wire {
            fn write(inner: $inner) -> Self {
                ($write as fn($inner) -> $wire)(inner)
            }

            fn read(self) -> $inner {
                ($read as fn($wire) -> $inner)(self)
            }
        }
    )*};
    (same: $($kind:ty),*) => {
        scalars!($($kind, $kind, std::convert::identity, std::convert::identity;)*);
    };
}

// The keys of `Options` are those of the config files, and so a promise already.
scalars!(same: bool, u32, u64, usize, f32, f64, String, (String, String), PathBuf, Range<usize>, Range<u32>, Options);

scalars! {
    usize, SuspectId, usize::from, SuspectId::from;
    usize, QuestionId, usize::from, QuestionId::from;
    usize, ExchangeId, usize::from, ExchangeId::from;
    usize, RoutineId, usize::from, RoutineId::from;
    usize, SiteId, usize::from, SiteId::from;
    usize, CandidateId, CandidateId::number, CandidateId::numbered;
    String, TreeId, |id| id.0, TreeId;
    String, CommitId, |id| id.0, CommitId;
}

impl<Inner, W: Wire<Inner>> Wire<Vec<Inner>> for Vec<W> {
    fn write(inner: Vec<Inner>) -> Self {
        inner.into_iter().map(W::write).collect()
    }

    fn read(self) -> Vec<Inner> {
        self.into_iter().map(W::read).collect()
    }
}

impl<Inner, W: Wire<Inner>> Wire<Option<Inner>> for Option<W> {
    fn write(inner: Option<Inner>) -> Self {
        inner.map(W::write)
    }

    fn read(self) -> Option<Inner> {
        self.map(W::read)
    }
}

impl<Inner, W: Wire<Inner>> Wire<Box<Inner>> for Box<W> {
    fn write(inner: Box<Inner>) -> Self {
        Box::new(W::write(*inner))
    }

    fn read(self) -> Box<Inner> {
        Box::new(W::read(*self))
    }
}
