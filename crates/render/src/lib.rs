//! Plans, state, events and diagnostics as text, JSON, Markdown and HTML: data in, `String` out.
//!
//! Invariants: the lines that tools parse match Terraform's letter for letter, the word "Terraform" included. Text,
//! Markdown and HTML never hold a sensitive value; JSON documents do, as Terraform's do. Every result ends with a
//! newline, unless it is empty.

/// Appends to a `String`, which cannot fail.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {{
        use std::fmt::Write as _;
        let _ = write!($out, $($format)*);
    }};
}

mod diff;
pub mod drift;
pub mod html;
pub mod json;
pub mod markdown;
mod objects;
mod progress;
mod review;
pub mod roots;
mod snippet;
pub mod stream;
mod style;
pub mod text;

pub use progress::{Overdue, Pending, Tally};
pub use style::{Paint, Style};
