//! Sees to it that `init` leaves a workspace selected which the backend has.

use terrane_diagnostic::{Diagnostic, OrReport, Reported, Sink};

use super::{DataFolder, Questions};
use crate::{Backend, DEFAULT_WORKSPACE};

impl DataFolder {
    /// Makes the workspace that a `workspaces` block names. A slip in `TF_WORKSPACE` must not make one.
    pub(super) fn provide_standing_workspace(&self, backend: &Backend) -> Result<Option<Diagnostic>, Diagnostic> {
        match backend.standing_workspace() {
            Some(name) if name == DEFAULT_WORKSPACE || self.workspace_override().is_none() => {
                backend.provide_workspace(name)
            }
            _ => Ok(None),
        }
    }

    /// In HCP Terraform a new folder's default workspace may not exist, so there another is chosen.
    pub(super) fn settle_selection(
        &self,
        backend: &Backend,
        questions: &dyn Questions,
        sink: &Sink,
    ) -> Result<(), Reported> {
        let selected = self.workspace().or_report(sink)?;
        if backend.standing_workspace() == Some(&selected) {
            return Ok(());
        }
        let names = backend.workspaces().or_report(sink)?;
        if names.contains(&selected) {
            return Ok(());
        }
        let chosen = match &names[..] {
            _ if backend.as_hcp().is_none() || self.workspace_override().is_some() => None,
            [] if backend.is_cloud() => create_first(backend, questions, sink)?,
            [] => None,
            [only] => Some(only.clone()),
            several => choose(&selected, several, questions),
        };
        match chosen {
            Some(name) => self.select_workspace(&name).or_report(sink),
            None => Err(sink.fail(no_such_workspace(&selected, &names))),
        }
    }

    /// Leaves the file alone if it says so already, or if `TF_WORKSPACE` does.
    pub(super) fn move_selection_to(&self, name: &str) -> Result<(), Diagnostic> {
        if self.workspace()? == name { Ok(()) } else { self.select_workspace(name) }
    }
}

fn create_first(backend: &Backend, questions: &dyn Questions, sink: &Sink) -> Result<Option<String>, Reported> {
    let explanation = "No workspace has the tags of the cloud block. Enter a name to create one that has.";
    let Some(name) = questions.ask("No workspaces found.", explanation).filter(|name| !name.is_empty()) else {
        return Ok(None);
    };
    sink.report_all(backend.provide_workspace(&name).or_report(sink)?);
    Ok(Some(name))
}

fn choose(selected: &str, names: &[String], questions: &dyn Questions) -> Option<String> {
    let mut explanation = "Enter the number of the one to select.\n".to_owned();
    for (index, name) in names.iter().enumerate() {
        explanation += &format!("{}. {name}\n", index + 1);
    }
    let answer =
        questions.ask(&format!("The currently selected workspace ({selected}) does not exist."), &explanation)?;
    names.get(answer.trim().parse::<usize>().ok()?.checked_sub(1)?).cloned()
}

fn no_such_workspace(selected: &str, names: &[String]) -> Diagnostic {
    let create = format!("`terrane workspace new {}`", if selected == DEFAULT_WORKSPACE { "NAME" } else { selected });
    let Some(first) = names.first() else {
        return Diagnostic::error("No existing workspaces")
            .detail("The backend has been set up, but its workspaces block finds none.")
            .hint(format!("Run {create}, then init again."));
    };
    Diagnostic::error(format!("Currently selected workspace {selected:?} does not exist"))
        .detail("The backend has been set up, but has no such workspace.")
        .hint(format!("Run {create} or `terrane workspace select {first}`, then init again."))
}
