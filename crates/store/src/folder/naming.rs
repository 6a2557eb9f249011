//! What each workspace is called after a migration. It keeps its name, except on the way to or from HCP Terraform.

use terrane_diagnostic::Diagnostic;

use super::migrate::Migration;
use crate::quiet::without_warnings;
use crate::{DEFAULT_WORKSPACE, StateFiles};

/// Where the workspaces of the old backend go.
#[derive(Default)]
pub struct Routes {
    /// The old name and the new one.
    pub pairs: Vec<(String, String)>,
    /// The user has said what to call them, which is a yes to copying them to where there is nothing.
    pub are_chosen: bool,
}

impl Migration<'_> {
    /// For a target that can hold many workspaces.
    pub fn routes(&self) -> Result<Routes, Diagnostic> {
        let names = self.source.workspaces()?;
        if self.target.standing_workspace().is_none() {
            return self.routes_without_default(names);
        }
        let mut routes = Routes::default();
        for name in names {
            let is_standing = self.source.standing_workspace() == Some(&name);
            let new_name = if is_standing { DEFAULT_WORKSPACE.to_owned() } else { name.clone() };
            routes.pairs.push((name, new_name));
        }
        Ok(routes)
    }

    /// A workspace that is in the organization already stays where it is, and an empty one is not made there.
    fn routes_without_default(&self, names: Vec<String>) -> Result<Routes, Diagnostic> {
        let has_several = names.len() > 1;
        let mut routes = Routes::default();
        let mut arriving = Vec::new();
        for name in names {
            if let Some(same) = self.same_workspace(&name) {
                routes.pairs.push((name, same));
            } else if self.has_state(&name)? {
                arriving.push(name);
            }
        }
        let mut new_names = arriving.clone();
        for name in new_names.iter_mut().filter(|name| *name == DEFAULT_WORKSPACE) {
            if !has_several && !self.questions.confirm_copy("From: the default workspace\nTo:   one that you name")? {
                return Ok(routes);
            }
            *name = self.ask_name_for_default()?;
            routes.are_chosen = true;
        }
        let mut pattern = "*".to_owned();
        if has_several
            && !arriving.is_empty()
            && self.target.is_cloud()
            && let Some(answer) = self.ask_pattern()?
        {
            pattern = answer;
            routes.are_chosen = true;
        }
        for (name, new_name) in arriving.into_iter().zip(new_names) {
            let new_name = pattern.replace('*', &new_name);
            if routes.pairs.iter().any(|(_, taken)| *taken == new_name) {
                let error = Diagnostic::error(format!("Two workspaces would be called {new_name:?}"));
                return Err(error.detail("Nothing was copied.").hint("Run init again, and choose another name."));
            }
            routes.pairs.push((name, new_name));
        }
        Ok(routes)
    }

    /// What the target calls a workspace that both backends have in one organization.
    pub fn same_workspace(&self, name: &str) -> Option<String> {
        self.source.as_hcp()?.same_workspace_in(name, self.target.as_hcp()?)
    }

    /// It takes no lock, and gives no warnings. The read under the lock does.
    pub fn has_state(&self, name: &str) -> Result<bool, Diagnostic> {
        let store = self.source.open(name, &StateFiles::default())?;
        Ok(without_warnings(|sink| store.read(sink))?.is_some_and(|state| !state.is_blank()))
    }

    fn ask_name_for_default(&self) -> Result<String, Diagnostic> {
        let reason = "The new backend has no default workspace.";
        loop {
            match self.questions.ask("What should the default workspace be called?", reason) {
                // Terraform asks for its yes twice, and scripts give it twice.
                Some(answer) if answer == "yes" => {}
                Some(name) if !name.is_empty() => return Ok(name),
                _ => {
                    return Err(Diagnostic::error("The default workspace needs a name")
                        .detail(reason)
                        .hint("Run init again and answer, or migrate with a name in the workspaces block first."));
                }
            }
        }
    }

    /// `None` if nobody can be asked.
    fn ask_pattern(&self) -> Result<Option<String>, Diagnostic> {
        let choices = "Every configuration in the organization shares their names. Enter 1 or 2.\n\
                       1. Yes, by a pattern.\n2. No, keep their names.";
        let unclear =
            |rule| Diagnostic::error("That answer is not understood").detail("Nothing was copied.").hint(rule);
        match self.questions.ask("Would you like to rename your workspaces?", choices).as_deref() {
            None => return Ok(None),
            Some("1") => {}
            Some("2") => return Ok(Some("*".to_owned())),
            Some(_) => return Err(unclear("Run init again, and enter 1 or 2.")),
        }
        let example = "Enter a pattern in which * stands for the old name, such as app-*.";
        match self.questions.ask("How would you like to rename your workspaces?", example) {
            Some(pattern) if pattern.matches('*').count() == 1 => Ok(Some(pattern)),
            _ => Err(unclear("Run init again, and enter a pattern with one asterisk.")),
        }
    }
}
