//! The arguments of the `cloud` block and of the `remote` backend, and the workspaces that they name.

use terrane_diagnostic::Diagnostic;
use terrane_hosts::{HCP_TERRAFORM_HOST, host_key};

use super::mapping::{Mapping, Organization, Tags};
use super::{CLOUD, Hcp, REMOTE};
use crate::backend::settings::{Any, BackendContext, Block, Text, settings};
use crate::backend::{BackendStorage, Connect, StatePlace};

settings! {
    pub struct CloudSettings {
        hostname: Text | "TF_CLOUD_HOSTNAME",
        organization: Text | "TF_CLOUD_ORGANIZATION",
        token: Text,
        workspaces: Block<CloudWorkspaces>,
    }
}

settings! {
    pub struct CloudWorkspaces {
        name: Text,
        project: Text | "TF_CLOUD_PROJECT",
        tags: Any,
    }
}

settings! {
    pub struct RemoteSettings {
        hostname: Text,
        organization: Text => required(),
        token: Text,
        workspaces: Block<RemoteWorkspaces>,
    }
}

settings! {
    pub struct RemoteWorkspaces {
        name: Text,
        prefix: Text,
    }
}

const PLACING: &[&str] = &["hostname", "organization", "workspaces"];

impl Connect for CloudSettings {
    const NAME: &'static str = CLOUD;
    const PLACING: &'static [&'static str] = PLACING;

    fn place(&self, context: &BackendContext, workspace: &str) -> Result<StatePlace, Diagnostic> {
        let mapping = self.mapping(context)?;
        // Until `init` has selected it, a folder does not know the name of its one workspace.
        place(&self.organization()?, &mapping, mapping.only_workspace().unwrap_or(workspace))
    }

    fn connect(&self, context: &BackendContext) -> Result<Box<dyn BackendStorage>, Diagnostic> {
        let project = self.workspaces.0.project.get();
        Ok(Box::new(Hcp::connect(self.organization()?, self.mapping(context)?, project, self.token.get(), context)?))
    }

    fn service_host(&self) -> Option<String> {
        host(&self.hostname).ok()
    }
}

impl CloudSettings {
    fn organization(&self) -> Result<Organization, Diagnostic> {
        let Some(name) = self.organization.get() else {
            return Err(Diagnostic::error("The cloud block needs \"organization\"")
                .hint("Set it in the block, or set TF_CLOUD_ORGANIZATION."));
        };
        Ok(Organization { host: host(&self.hostname)?, name })
    }

    fn mapping(&self, context: &BackendContext) -> Result<Mapping, Diagnostic> {
        let workspaces = &self.workspaces.0;
        let mut tags = None;
        if let Some(written) = &workspaces.tags.0 {
            let invalid = || context.invalid("tags", "be a list of strings, or an object whose values are strings");
            tags = Some(Tags::from_json(written).ok_or_else(invalid)?).filter(|tags| !tags.is_empty());
        }
        match (workspaces.name.get(), tags, context.environment.setting("TF_WORKSPACE")) {
            (Some(_), Some(_), _) => Err(invalid_workspaces("It has both name and tags.", "Remove one of them.")),
            (Some(name), None, Some(selected)) if selected != name => Err(invalid_workspaces(
                &format!("It names {name:?}, and TF_WORKSPACE names {selected:?}."),
                "Unset TF_WORKSPACE, or take the name out of the block.",
            )),
            (Some(name), None, _) | (None, None, Some(name)) => Ok(Mapping::Named(name)),
            (None, Some(tags), _) => Ok(Mapping::Tagged(tags)),
            (None, None, None) => Err(invalid_workspaces(
                "Nothing says which workspaces to use.",
                "Add a workspaces block with name or tags, or set TF_WORKSPACE.",
            )),
        }
    }
}

impl Connect for RemoteSettings {
    const NAME: &'static str = REMOTE;
    const PLACING: &'static [&'static str] = PLACING;

    fn place(&self, _context: &BackendContext, workspace: &str) -> Result<StatePlace, Diagnostic> {
        place(&self.organization()?, &self.mapping()?, workspace)
    }

    fn connect(&self, context: &BackendContext) -> Result<Box<dyn BackendStorage>, Diagnostic> {
        Ok(Box::new(Hcp::connect(self.organization()?, self.mapping()?, None, self.token.get(), context)?))
    }

    fn service_host(&self) -> Option<String> {
        host(&self.hostname).ok()
    }
}

impl RemoteSettings {
    fn organization(&self) -> Result<Organization, Diagnostic> {
        Ok(Organization { host: host(&self.hostname)?, name: self.organization.required()? })
    }

    fn mapping(&self) -> Result<Mapping, Diagnostic> {
        match (self.workspaces.0.name.get(), self.workspaces.0.prefix.get()) {
            (Some(name), None) => Ok(Mapping::AsDefault(name)),
            (None, Some(prefix)) => Ok(Mapping::Prefixed(prefix)),
            (Some(_), Some(_)) => Err(invalid_workspaces("It has both name and prefix.", "Remove one of them.")),
            (None, None) => Err(invalid_workspaces(
                "Nothing says which workspaces to use.",
                "Add a workspaces block with name or prefix.",
            )),
        }
    }
}

fn host(hostname: &Text) -> Result<String, Diagnostic> {
    host_key(&hostname.get_or(HCP_TERRAFORM_HOST))
        .ok_or_else(|| hostname.invalid("be a host's name, with no scheme and no path"))
}

fn place(organization: &Organization, mapping: &Mapping, workspace: &str) -> Result<StatePlace, Diagnostic> {
    Ok(StatePlace::new(organization.location_of(&mapping.name_on_server(workspace)?)))
}

fn invalid_workspaces(cause: &str, way_out: &str) -> Diagnostic {
    Diagnostic::error("Invalid workspaces configuration").detail(cause).hint(way_out)
}
