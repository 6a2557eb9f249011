//! A workspace's settings, and what they forbid.

use serde::Deserialize;
use terrane_config::{Constraints, Version};
use terrane_diagnostic::{Diagnostic, Severity};
use terrane_model::TERRAFORM_VERSION;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "kebab-case")]
pub struct Workspace {
    pub name: String,
    execution_mode: Option<String>,
    /// Stands for the mode on servers that have no agents.
    operations: Option<bool>,
    terraform_version: Option<String>,
    pub locked: Option<bool>,
    pub locked_reason: Option<String>,
    permissions: serde_json::Value,
}

impl Workspace {
    /// The execution mode, unless that is local.
    fn distant_mode(&self) -> Option<&str> {
        match self.execution_mode.as_deref() {
            Some("local") => None,
            Some(mode) => Some(mode),
            None => self.operations?.then_some("remote"),
        }
    }

    /// Servers from before safe deletion do not have this permission.
    pub fn can_be_deleted_safely(&self) -> bool {
        !self.permissions["can-force-delete"].is_null()
    }

    pub fn refusal_to_run(&self, location: &str) -> Option<Diagnostic> {
        let mode = self.distant_mode()?;
        let refusal = Diagnostic::error(format!("The workspace {location} executes remotely"))
            .detail(format!(
                "Its execution mode is {mode:?}, so its variables and credentials are on the server. Terrane runs only \
                 on this machine, and would plan without them."
            ))
            .hint(
                "In the workspace's general settings, set Execution Mode to Local (execution-mode = \"local\" in the \
                 API), and give its variables here. Or run Terraform.",
            );
        Some(refusal)
    }

    /// The server's own runs have to read what is written here. It has none if the workspace executes locally.
    pub fn version_conflict(&self, location: &str, is_ignored: bool) -> Option<Diagnostic> {
        self.distant_mode()?;
        let theirs = self.terraform_version.as_deref()?;
        if is_compatible(theirs, &TERRAFORM_VERSION.parse().ok()?) {
            return None;
        }
        let severity = if is_ignored { Severity::Warning } else { Severity::Error };
        let conflict = Diagnostic::new(severity, "Incompatible Terraform version").detail(format!(
            "The workspace {location} runs Terraform {theirs}, and Terrane writes state as {TERRAFORM_VERSION} does."
        ));
        let way_out = "Change the workspace's Terraform version, or add -ignore-remote-version.";
        Some(if is_ignored { conflict } else { conflict.hint(way_out) })
    }
}

/// `theirs` is "latest", a constraint, or a release, which stands for all of its minor version.
fn is_compatible(theirs: &str, ours: &Version) -> bool {
    match theirs.parse::<Version>() {
        Ok(release) if !release.is_prerelease() => (release.major, release.minor) == (ours.major, ours.minor),
        _ => theirs == "latest" || Constraints::parse_for_module(theirs).is_ok_and(|allowed| allowed.allows(ours)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_release_stands_for_its_minor_version() {
        for (theirs, expected) in [
            ("1.15.0", true),
            ("1.14.9", false),
            ("1.16.0", false),
            ("1.15.0-beta1", false),
            ("latest", true),
            ("~> 1.15.0", true),
            (">= 1.9, < 1.15", false),
            ("whichever", false),
        ] {
            assert_eq!(is_compatible(theirs, &Version::new(1, 15, 5)), expected, "{theirs}");
        }
    }

    #[test]
    fn only_a_local_workspace_runs_here() {
        for (attributes, is_refused) in [
            (r#"{"execution-mode": "local", "operations": false}"#, false),
            (r#"{"execution-mode": "agent"}"#, true),
            (r#"{"execution-mode": "yet to be invented"}"#, true),
            (r#"{"operations": true}"#, true),
            (r#"{"operations": false, "execution-mode": null}"#, false),
        ] {
            let workspace: Workspace = serde_json::from_str(attributes).unwrap();
            assert_eq!(workspace.refusal_to_run("w").is_some(), is_refused, "{attributes}");
        }
    }
}
