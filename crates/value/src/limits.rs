//! Bounds that turn runaway input into an error instead of a crash.

/// How deep values, and the documents they are read from, may nest.
pub const MAX_DEPTH: usize = 500;
/// How many elements one collection may hold.
pub const MAX_ELEMENTS: usize = 10_000_000;
/// How many elements one value may hold at all depths together. Sharing makes such a value cheap, until it is walked.
pub const MAX_PARTS: usize = 50_000_000;
/// How many parts the type of an unknown, a null or an empty collection may have.
pub const MAX_TYPE_PARTS: usize = 1_000_000;
/// How much text one stored object or output may take.
pub const MAX_STORED_BYTES: usize = 1 << 30;
/// How long one string may be.
pub const MAX_STRING_BYTES: usize = 256 << 20;
/// The largest decimal exponent of a number, in either direction.
pub const MAX_EXPONENT: isize = 10_000;

/// A limit that was passed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LimitError {
    #[error("the value is nested deeper than the limit of 500 levels")]
    Depth,
    #[error("the collection has more than the limit of 10,000,000 elements")]
    Elements,
    #[error("the string is longer than the limit of 256 MiB")]
    StringLength,
    #[error("the value has more than the limit of 50,000,000 elements at all depths together")]
    Parts,
    #[error("its type has more than the limit of 1,000,000 parts")]
    TypeSize,
    #[error("it is larger than the limit of 10,000,000 elements or 1 GiB")]
    StoredSize,
    #[error("it holds an infinite number, and state is JSON, which has none")]
    Infinity,
}

pub fn check_depth(depth: usize) -> Result<(), LimitError> {
    if depth > MAX_DEPTH { Err(LimitError::Depth) } else { Ok(()) }
}

pub fn check_elements(count: usize) -> Result<(), LimitError> {
    if count > MAX_ELEMENTS { Err(LimitError::Elements) } else { Ok(()) }
}

pub fn check_string_length(bytes: usize) -> Result<(), LimitError> {
    if bytes > MAX_STRING_BYTES { Err(LimitError::StringLength) } else { Ok(()) }
}
