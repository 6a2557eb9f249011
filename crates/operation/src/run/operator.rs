//! How a run asks and shows. A terminal, a test and a run of many roots each answer in their own way.

use std::path::Path;

use terrane_config::Variable;
use terrane_diagnostic::{Diagnostic, Errors};
use terrane_explain::Suggestions;
use terrane_model::{Message, Plan};

use crate::loading::Project;

pub trait Operator {
    /// The value of a variable that has none, or `None` if there is nobody to ask. No lock is held yet.
    fn ask_variable(&self, variable: &Variable) -> Option<String>;

    /// All that the sink has had, in words. It is asked before a plan is shown, to be saved with it.
    fn messages(&self) -> Vec<Message>;

    /// The plan may be `errored`. The sink has had its errors, warnings and advice already.
    fn show_plan(&self, project: &Project, plan: &Plan) -> Result<(), Errors>;

    /// Whether to apply the plan that has just been shown. It is asked only if the plan would change something.
    fn approve(&self, project: &Project, plan: &Plan) -> Result<bool, Diagnostic>;

    fn reach(&self, milestone: Milestone<'_>);
}

#[derive(Clone, Copy)]
pub enum Milestone<'a> {
    /// `-suggest-moves` has written this file, or found nothing to write.
    MovesSuggested { suggestions: &'a Suggestions, path: &'a Path },
    /// A saved plan has passed its checks, and will be applied without being shown.
    SavedPlanAccepted(&'a Plan),
    /// Nothing has been changed yet. Advice that the sink has had must be shown now, as it names what may exist.
    ApplyStarting(&'a Plan),
    /// It may have failed.
    ApplyEnded,
    /// The round with this number, counted from 1, is applied, and another follows.
    RoundApplied(usize),
}
