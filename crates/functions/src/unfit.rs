//! The error of the code that reads or formats a function's argument.

use std::fmt;

/// Why an argument cannot be used, as a clause. The function that passed it on says which argument it was.
#[derive(Debug)]
pub struct Unfit(String);

impl Unfit {
    pub fn new(clause: impl ToString) -> Unfit {
        Unfit(clause.to_string())
    }
}

impl From<&str> for Unfit {
    fn from(clause: &str) -> Unfit {
        Unfit::new(clause)
    }
}

impl fmt::Display for Unfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
