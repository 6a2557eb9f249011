//! Copies state from one backend to another. Nothing is copied, and nothing overwritten, without a yes.

use terrane_diagnostic::{Diagnostic, Sink};
use terrane_model::State;

use super::{DataFolder, InitOptions, Questions};
use crate::{Backend, DEFAULT_WORKSPACE, StateFiles, Store};

pub struct Migration<'a> {
    pub source: &'a Backend,
    pub target: &'a Backend,
    pub options: &'a InitOptions<'a>,
    pub questions: &'a dyn Questions,
    /// Local files that no backend block stood for are emptied, so that no later `init` offers them again.
    pub clears_source: bool,
}

impl Migration<'_> {
    pub fn run(&self, folder: &DataFolder, target_has_workspaces: bool, sink: &Sink) -> Result<(), Diagnostic> {
        let workspaces = self.source.workspaces()?;
        if target_has_workspaces {
            let mut approved = None;
            return workspaces.iter().try_for_each(|name| self.copy(name, name, &workspaces, &mut approved, sink));
        }
        let selected = folder.workspace()?;
        self.copy(&selected, DEFAULT_WORKSPACE, &[], &mut None, sink)?;
        if workspaces.len() > 1 {
            let advice = Diagnostic::advice("The new backend has no workspaces");
            sink.report(advice.detail(format!("The states of all but {selected:?} stay in the old one.")));
        }
        if selected == DEFAULT_WORKSPACE { Ok(()) } else { folder.select_workspace(DEFAULT_WORKSPACE) }
    }

    /// One answer, kept in `approved`, covers `all` the workspaces.
    fn copy(
        &self,
        from: &str,
        to: &str,
        all: &[String],
        approved: &mut Option<bool>,
        sink: &Sink,
    ) -> Result<(), Diagnostic> {
        if self.source.shares_slot(from, self.target, to)? {
            return Ok(());
        }
        let source = self.source.open(from, &StateFiles::default())?;
        if source.read(&Sink::ignoring())?.is_none_or(|state| is_blank(&state)) {
            let lock = self.options.lock.as_ref();
            return if to == DEFAULT_WORKSPACE { Ok(()) } else { self.target.create_workspace(to, None, lock) };
        }
        let target = self.target.open(to, &StateFiles::default())?;
        let (state, existing) = (self.locked(&source, sink)?, self.locked(&target, sink)?);
        if !(state.lineage == existing.lineage && state.says_the_same_as(&existing)) {
            let ask = || self.questions.confirm_copy(&describe((&source, &state), (&target, &existing), all));
            if !*approved.insert(approved.map_or_else(ask, Ok)?) {
                return Ok(());
            }
            target.write(&state, sink)?;
        }
        if self.clears_source {
            source.clear(sink)?;
        }
        target.unlock().and(source.unlock())
    }

    fn locked(&self, store: &Store, sink: &Sink) -> Result<State, Diagnostic> {
        if let Some(terms) = &self.options.lock {
            store.lock("migration", terms, &mut || self.questions.keep_waiting())?;
        }
        Ok(store.read(sink)?.unwrap_or_default())
    }
}

fn is_blank(state: &State) -> bool {
    state.resources.is_empty() && state.outputs.is_empty()
}

fn describe(source: (&Store, &State), target: (&Store, &State), all: &[String]) -> String {
    let holdings = |(store, state): (&Store, &State)| match state.instances().count() {
        _ if is_blank(state) => format!("{}, which is empty", store.location()),
        count => format!("{}, with {count} resource instances at serial {}", store.location(), state.serial),
    };
    let mut text = format!("From: {}\nTo:   {}", holdings(source), holdings(target));
    if !is_blank(target.1) {
        text += "\nWhat is there now will be overwritten.";
    }
    if all.len() > 1 {
        text +=
            &format!("\nThe answer goes for every workspace, and overwrites any of the same name: {}.", all.join(", "));
    }
    text
}
