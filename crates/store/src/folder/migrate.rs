//! Copies state from one backend to another. Nothing is copied, and nothing overwritten, without a yes.

use terrane_diagnostic::{Diagnostic, OrReport, Reported, Sink};
use terrane_model::State;

use super::{DataFolder, InitOptions, Questions};
use crate::{Backend, DEFAULT_WORKSPACE, StateFiles, Store};

pub struct Migration<'a> {
    pub folder: &'a DataFolder,
    pub source: &'a Backend,
    pub target: &'a Backend,
    pub options: &'a InitOptions<'a>,
    pub questions: &'a dyn Questions,
    /// Local files that no backend block stood for are emptied, so that no later `init` offers them again.
    pub clears_source: bool,
}

/// The user is asked once, at the first state that needs copying.
struct Consent<'a> {
    /// The workspaces that the answer goes for.
    workspaces: &'a [String],
    /// Only a copy that would overwrite something needs a yes.
    is_implied: bool,
    answer: Option<bool>,
}

/// One end of a copy: a locked store, and what it holds.
struct Side {
    store: Store,
    state: State,
}

impl Migration<'_> {
    pub fn copy_every_workspace(&self, sink: &Sink) -> Result<(), Reported> {
        let routes = self.routes().or_report(sink)?;
        let workspaces: Vec<String> = routes.pairs.iter().map(|(_, to)| to.clone()).collect();
        let mut consent = Consent { workspaces: &workspaces, is_implied: routes.are_chosen, answer: None };
        for (from, to) in &routes.pairs {
            self.copy(from, to, &mut consent, sink)?;
        }
        let selected = self.selected_in_source().or_report(sink)?;
        match routes.pairs.iter().find(|(from, _)| *from == selected) {
            Some((_, to)) => self.folder.move_selection_to(to).or_report(sink),
            None => Ok(()),
        }
    }

    /// For a target that has only one workspace, which becomes the selected one.
    pub fn copy_selected_workspace(&self, sink: &Sink) -> Result<(), Reported> {
        let only = self.target.standing_workspace().unwrap_or(DEFAULT_WORKSPACE);
        let workspaces = self.source.workspaces().or_report(sink)?;
        // If the old backend has that very workspace, no other may be copied over it.
        let is_there = workspaces.iter().any(|name| self.same_workspace(name).is_some());
        let selected = self.selected_in_source().or_report(sink)?;
        if !is_there && workspaces.contains(&selected) {
            self.copy(&selected, only, &mut Consent { workspaces: &[], is_implied: false, answer: None }, sink)?;
            if workspaces.len() > 1 {
                let advice = Diagnostic::advice("The new backend has no workspaces");
                sink.report(advice.detail(format!("The states of all but {selected:?} stay in the old one.")));
            }
        }
        self.folder.move_selection_to(only).or_report(sink)
    }

    /// The selection may be meant for the new backend already, as when `TF_WORKSPACE` completes a cloud block.
    fn selected_in_source(&self) -> Result<String, Diagnostic> {
        let selected = self.folder.workspace()?;
        let involves_hcp = self.source.as_hcp().is_some() || self.target.as_hcp().is_some();
        match self.source.standing_workspace() {
            Some(standing) if involves_hcp && !self.source.workspaces()?.contains(&selected) => Ok(standing.to_owned()),
            _ => Ok(selected),
        }
    }

    fn copy(&self, from: &str, to: &str, consent: &mut Consent, sink: &Sink) -> Result<(), Reported> {
        if self.target.standing_workspace() != Some(to) {
            sink.report_all(self.target.provide_workspace(to).or_report(sink)?);
        }
        if self.source.shares_slot(from, self.target, to).or_report(sink)? {
            return Ok(());
        }
        if !self.has_state(from).or_report(sink)? {
            if to != DEFAULT_WORKSPACE {
                self.target.create_workspace(to, None, self.options.lock.as_ref(), sink)?;
            }
            return Ok(());
        }
        let source = self.source.open(from, &StateFiles::default()).or_report(sink)?;
        let target = self.target.open(to, &StateFiles::default()).or_report(sink)?;
        target.check_remote_version(self.options.ignores_remote_version, sink)?;
        let source = self.lock_and_read(source, sink)?;
        let target = self.lock_and_read(target, sink)?;
        let is_copied = source.state.lineage == target.state.lineage && source.state.says_the_same_as(&target.state);
        if !is_copied {
            if !consent.is_given(self.questions, &source, &target).or_report(sink)? {
                return Ok(());
            }
            target.store.write(&source.state, sink)?;
        }
        if self.clears_source {
            source.store.clear(sink)?;
        }
        // Both are unlocked, even if the first fails.
        let target_unlocked = target.store.unlock();
        let source_unlocked = source.store.unlock();
        target_unlocked.and(source_unlocked).or_report(sink)
    }

    fn lock_and_read(&self, store: Store, sink: &Sink) -> Result<Side, Reported> {
        if let Some(terms) = &self.options.lock {
            store.lock("migration", terms, &mut || self.questions.keep_waiting()).or_report(sink)?;
        }
        Ok(Side { state: store.read(sink)?.unwrap_or_default(), store })
    }
}

impl Consent<'_> {
    fn is_given(&mut self, questions: &dyn Questions, source: &Side, target: &Side) -> Result<bool, Diagnostic> {
        if self.is_implied && target.state.is_blank() {
            return Ok(true);
        }
        if let Some(answer) = self.answer {
            return Ok(answer);
        }
        let mut description = format!("From: {}\nTo:   {}", source.describe(), target.describe());
        if !target.state.is_blank() {
            description += "\nWhat is there now will be overwritten.";
        }
        if self.workspaces.len() > 1 {
            let names = self.workspaces.join(", ");
            description +=
                &format!("\nThe answer goes for every workspace, and overwrites any of the same name: {names}.");
        }
        let answer = questions.confirm_copy(&description)?;
        self.answer = Some(answer);
        Ok(answer)
    }
}

impl Side {
    fn describe(&self) -> String {
        let location = self.store.location();
        if self.state.is_blank() {
            return format!("{location}, which is empty");
        }
        let count = self.state.instances().count();
        format!("{location}, with {count} resource instances at serial {}", self.state.serial)
    }
}
