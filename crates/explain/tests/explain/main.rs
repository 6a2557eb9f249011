//! Applies a small configuration, edits it, and checks what is said about the next plan.
//!
//! A row gives both configurations at once, as a word diff: `[-removed-]` and `{+added+}`. A line `-- net --` starts
//! the module that the source `./net` names. The provider is in [`cloud`].

mod advice;
mod cloud;
mod moves;
mod project;
mod provisioners;
mod renames;
mod shell;
mod shifts;
mod targets;
mod text;
mod why;
