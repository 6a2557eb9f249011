//! The statuses that a command can end with.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Success = 0,
    /// An error, a refused approval or a failed test.
    Failure = 1,
    /// `plan -detailed-exitcode` found changes, or `drift` found drift.
    Changes = 2,
    /// `fmt -check` found a file to change.
    Unformatted = 3,
    Crash = 11,
    NoCommand = 127,
}

impl Exit {
    /// `fmt` fails with a status of its own.
    pub const UNFORMATTABLE: Exit = Exit::Changes;
}
