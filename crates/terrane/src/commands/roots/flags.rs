//! The flags that choose roots.

use std::num::NonZeroUsize;

use clap::Args;
use terrane_diagnostic::{Diagnostic, Reported};
use terrane_operation::Invocation;
use terrane_roots::{Criteria, Repository, Selection};

#[derive(Args)]
pub struct SelectionFlags {
    /// Take only the roots whose names match, as in 'prod/*' or app@dev. May be repeated
    #[arg(long, value_name = "GLOB")]
    root: Vec<String>,
    /// Take only the roots that differ from this git revision, and the readers whose inputs then change
    #[arg(long, value_name = "REF")]
    changed: Option<String>,
}

#[derive(Args)]
pub struct AllFlags {
    /// Work on every root under this folder. -root and -changed imply it
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    pub selection: SelectionFlags,
    /// With -all, work on N roots at once, if their providers fit in memory
    #[arg(long, value_name = "N")]
    pub roots_at_once: Option<NonZeroUsize>,
}

impl SelectionFlags {
    pub fn survey(&self, start: &Invocation) -> Result<(Repository, Selection), Reported> {
        let repository = Repository::survey(start)?;
        let criteria = Criteria { patterns: &self.root, changed_since: self.changed.as_deref() };
        let selection = Selection::of(&repository, &criteria, start.sink)?;
        Ok((repository, selection))
    }

    pub fn is_set(&self) -> bool {
        !self.root.is_empty() || self.changed.is_some()
    }
}

impl AllFlags {
    pub fn is_set(&self) -> bool {
        self.all || self.selection.is_set()
    }
}

/// Each flag is given by its name, and whether it is set.
pub fn refuse_with_many_roots(flags: &[(&str, bool)]) -> Result<(), Diagnostic> {
    let Some((flag, _)) = flags.iter().find(|(_, is_set)| *is_set) else { return Ok(()) };
    Err(Diagnostic::error(format!("Cannot use {flag} with many roots"))
        .detail("It means something only in one root.")
        .hint("Leave it out, or run the command in that root without -all, -root and -changed."))
}
