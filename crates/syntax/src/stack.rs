//! Room on the stack for what nests.
//!
//! A walk of one tree or value is at most 500 levels deep. Evaluation has no such small bound, since a template or a
//! local can start another tree at any depth, so it grows the stack on demand.

/// The deepest single walk takes under 1 MiB, or 2 MiB if it is not optimised.
const ONE_WALK: usize = 3 << 20;

/// For a thread that parses or evaluates.
pub const STACK_BYTES: usize = ONE_WALK + (1 << 20);

/// Runs `work` with room for a whole walk.
#[inline]
pub fn with_stack_room<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(ONE_WALK, 4 * ONE_WALK, work)
}
