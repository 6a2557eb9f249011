//! How two values differ, and Terraform's notation for that.
//!
//! Comparing builds a `Diff`, which borrows from the values; printing writes it out. State is shown as a diff in which
//! nothing changes. Invariant: nothing below a sensitive value reaches a `Diff`, so the printer cannot leak it.

mod align;
mod blocks;
mod document;
mod pair;
mod print;
mod values;

pub use blocks::compare_block;
pub use pair::{Pair, Paths};
pub use print::{Printer, Texts, View};
use terrane_value::Value;
pub use values::{compare_typed, compare_untyped};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    Same,
    Added,
    Removed,
    Changed,
}

impl Change {
    /// The change of a container, given that of one more thing in it.
    fn including(self, part: Change) -> Change {
        if part == Change::Same || part == self { self } else { Change::Changed }
    }
}

pub struct Diff<'a> {
    pub change: Change,
    forces_replacement: bool,
    shape: Shape<'a>,
}

type Named<'a> = Vec<(&'a str, Diff<'a>)>;

enum Shape<'a> {
    /// A side that is `None` is null or absent.
    Scalar {
        before: Option<&'a Value>,
        after: Option<&'a Value>,
    },
    List(Vec<Diff<'a>>, Origin),
    Set(Vec<Diff<'a>>, Origin),
    Map(Named<'a>, Origin),
    Object(Named<'a>, Origin),
    Block {
        attributes: Named<'a>,
        groups: Vec<Group<'a>>,
    },
    /// Holds the removal of what was there.
    Unknown(Option<Box<Diff<'a>>>),
    Retyped(Box<[Diff<'a>; 2]>),
    Sensitive(Secret),
    SensitiveBlock(Secret),
    WriteOnly,
}

/// Attributes of nested type are laid out a little differently from plain values.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Origin {
    Value,
    NestedType,
}

#[derive(Clone, Copy)]
struct Secret {
    before: bool,
    after: bool,
    contents: Change,
}

/// The nested blocks of one type, with their labels.
struct Group<'a> {
    type_name: &'a str,
    blocks: Vec<(Option<&'a str>, Diff<'a>)>,
}

#[cfg(test)]
mod tests;
