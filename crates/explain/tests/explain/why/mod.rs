//! `terrane why`.

mod changes;
mod existence;
mod expressions;
mod memory;
mod questions;
mod secrets;
mod soundness;

use crate::project::Project;
use crate::text::assert_text;

/// A row is an edit, a question and its answer.
#[track_caller]
fn assert_answers(rows: &[(&str, &str, &str)]) {
    for (diff, question, expected) in rows {
        assert_text(&Project::edited(diff).why(question), expected);
    }
}
