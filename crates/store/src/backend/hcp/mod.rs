//! State in HCP Terraform or Terraform Enterprise: the `cloud` block and the `remote` backend.
//!
//! A workspace there is more than its state. It has to be made, it has settings, and there may be no default one.

mod api;
mod lock;
mod mapping;
mod outputs;
mod settings;
mod slot;
mod versions;
mod workspace;

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value as Json, json};
use terrane_diagnostic::Diagnostic;
use terrane_model::TERRAFORM_VERSION;
use terrane_net::Method;

use self::api::{Api, Resource, resource_in};
use self::mapping::{Mapping, Organization, Tags};
pub use self::settings::{CloudSettings, RemoteSettings};
pub use self::slot::HcpSlot;
use self::workspace::Workspace;
use super::settings::BackendContext;
use super::{BackendError, BackendStorage, Slot};

pub const CLOUD: &str = "cloud";
pub const REMOTE: &str = "remote";

/// The workspaces of one organization that a configuration uses.
pub struct Hcp {
    api: Api,
    organization: Organization,
    mapping: Mapping,
    project: Option<String>,
    /// The user or the organization's plan keeps every run here, whatever a workspace says.
    is_always_local: bool,
    /// `TF_WORKSPACE`
    selected_by_variable: Option<String>,
}

#[derive(Deserialize)]
struct Entitlements {
    operations: Option<bool>,
}

#[derive(Deserialize)]
struct Project {
    name: String,
}

impl Hcp {
    fn connect(
        organization: Organization,
        mapping: Mapping,
        project: Option<String>,
        token: Option<String>,
        context: &BackendContext,
    ) -> Result<Hcp, Diagnostic> {
        let Organization { host, name } = &organization;
        let api = Api::discover(host, token, context)?;
        let unreadable = Diagnostic::error(format!("Cannot read the organization {name:?} at {host}"))
            .hint("Check its name and the hostname, and that the token is for one of its members.");
        let entitlements = match api.get::<Entitlements>(&["organizations", name, "entitlement-set"]) {
            Ok(Some(found)) => found.attributes,
            Ok(None) => return Err(unreadable.detail("There is no such organization, or the token may not see it.")),
            Err(error) => return Err(error.titled(unreadable.detail(format!("The cause: {error}.")))),
        };
        let environment = &context.environment;
        let is_forced = environment.setting("TF_FORCE_LOCAL_BACKEND").is_some();
        let is_always_local = is_forced || entitlements.operations == Some(false);
        let selected_by_variable = environment.setting("TF_WORKSPACE");
        Ok(Hcp { api, organization, mapping, project, is_always_local, selected_by_variable })
    }

    /// Fails for a name that the configuration cannot use.
    pub fn check_name(&self, workspace: &str) -> Result<(), Diagnostic> {
        self.mapping.name_on_server(workspace).map(drop)
    }

    /// What `other` calls the very workspace that has this name here, if it can use that.
    pub fn same_workspace_in(&self, workspace: &str, other: &Hcp) -> Option<String> {
        if self.organization != other.organization {
            return None;
        }
        other.mapping.name_here(&self.mapping.name_on_server(workspace).ok()?)
    }

    /// Makes a workspace, or gives the tags to one that is there. It has something to say of one that it has made.
    pub fn provide(&self, workspace: &str) -> Result<Option<Diagnostic>, BackendError> {
        let name = self.name_on_server(workspace)?;
        if let Some(existing) = self.find(&name)? {
            self.add_tags(&existing)?;
            return Ok(None);
        }
        let created = match self.create(&name) {
            Ok(created) => created,
            // A request that was sent twice finds the name taken.
            Err(error) => self.find(&name)?.ok_or(error)?,
        };
        // A server may not offer this version. It matters only once the workspace executes remotely.
        let version = json!({"type": "workspaces", "attributes": {"terraform-version": TERRAFORM_VERSION}});
        self.api.send_data(Method::PATCH, &["workspaces", &created.id], version)?;
        let summary = format!("Created {} for local execution", self.organization.location_of(&name));
        Ok(Some(Diagnostic::advice(summary).detail(
            "Plans and applies run on the machine that starts them, with Terraform too. The server's variable sets, \
             policies and run tasks do not apply to them.",
        )))
    }

    fn name_on_server(&self, workspace: &str) -> Result<String, BackendError> {
        self.mapping.name_on_server(workspace).map_err(|error| error.summary.clone().into())
    }

    fn find(&self, name: &str) -> Result<Option<Resource<Workspace>>, BackendError> {
        self.api.get(&["organizations", &self.organization.name, "workspaces", name])
    }

    /// The organization's usual mode is most often remote, and Terrane would refuse what it has just made.
    fn create(&self, name: &str) -> Result<Resource<Workspace>, BackendError> {
        let overwrites = json!({"execution-mode": true, "agent-pool": true});
        let attributes = json!({"name": name, "execution-mode": "local", "setting-overwrites": overwrites});
        let mut data = json!({"type": "workspaces", "attributes": attributes});
        if let Mapping::Tagged(tags) = &self.mapping {
            let (kind, list) = tag_resources(tags);
            data["relationships"][kind] = json!({"data": list});
        }
        if let Some(project) = &self.project {
            let id = match self.project_id(project)? {
                Some(id) => id,
                None => self.create_project(project)?,
            };
            data["relationships"]["project"] = json!({"data": {"type": "projects", "id": id}});
        }
        let path = ["organizations", &self.organization.name, "workspaces"];
        match self.api.send_data(Method::POST, &path, data)?.success_or_absence()? {
            Some(answer) => resource_in(&answer),
            None => Err("the token may not create workspaces".into()),
        }
    }

    fn add_tags(&self, workspace: &Resource<Workspace>) -> Result<(), BackendError> {
        let Mapping::Tagged(tags) = &self.mapping else { return Ok(()) };
        if self.listed()?.contains(&workspace.attributes.name) {
            return Ok(());
        }
        let (_, list) = tag_resources(tags);
        let (method, path) = match tags {
            Tags::Names(_) => (Method::POST, vec!["workspaces", &workspace.id, "relationships", "tags"]),
            Tags::Pairs(_) => (Method::PATCH, vec!["workspaces", &workspace.id, "tag-bindings"]),
        };
        self.api.send_data(method, &path, list)?.success()?;
        Ok(())
    }

    fn project_id(&self, name: &str) -> Result<Option<String>, BackendError> {
        let path = ["organizations", &self.organization.name, "projects"];
        let projects = self.api.list::<Project>(&path, &[("filter[names]".into(), name.into())])?;
        Ok(projects.into_iter().find(|project| project.attributes.name == name).map(|project| project.id))
    }

    fn create_project(&self, name: &str) -> Result<String, BackendError> {
        let path = ["organizations", &self.organization.name, "projects"];
        let answer =
            self.api.send_data(Method::POST, &path, json!({"type": "projects", "attributes": {"name": name}}))?;
        match answer.success() {
            Ok(answer) => Ok(resource_in::<Project>(&answer)?.id),
            Err(error) => self.project_id(name)?.ok_or_else(|| format!("creating its project failed: {error}").into()),
        }
    }

    /// The names on the server that the tags or the prefix find.
    fn listed(&self) -> Result<Vec<String>, BackendError> {
        let mut query = Vec::new();
        match &self.mapping {
            Mapping::Prefixed(prefix) => query.push(("search[name]".to_owned(), prefix.clone())),
            Mapping::Tagged(tags) => query.extend(tag_filters(tags)),
            Mapping::Named(_) | Mapping::AsDefault(_) => {}
        }
        // As in Terraform, a project that is not found narrows nothing. Many tokens may not list projects.
        if let Some(project) = &self.project
            && let Some(id) = self.project_id(project)?
        {
            query.push(("filter[project][id]".to_owned(), id));
        }
        let found = self.api.list::<Workspace>(&["organizations", &self.organization.name, "workspaces"], &query)?;
        Ok(found.into_iter().map(|workspace| workspace.attributes.name).collect())
    }

    /// With tags, any name leads to some workspace. A variable that is left over must not lead to another team's.
    fn check_variable(&self, workspace: &str) -> Result<(), BackendError> {
        let is_by_variable = self.selected_by_variable.as_deref() == Some(workspace);
        if is_by_variable
            && matches!(self.mapping, Mapping::Tagged(_))
            && !self.listed()?.iter().any(|it| it == workspace)
        {
            return Err(BackendError::from("TF_WORKSPACE names it, and the workspaces block does not cover it")
                .with_hint("Correct TF_WORKSPACE, or give the workspace the block's tags and project."));
        }
        Ok(())
    }
}

impl BackendStorage for Hcp {
    fn workspaces(&self) -> Result<Option<Vec<String>>, BackendError> {
        if self.mapping.only_workspace().is_some() {
            return Ok(None);
        }
        Ok(Some(self.listed()?.iter().filter_map(|name| self.mapping.name_here(name)).collect()))
    }

    fn standing_workspace(&self) -> Option<&str> {
        self.mapping.only_workspace()
    }

    fn slot(&self, workspace: &str) -> Result<Arc<dyn Slot>, BackendError> {
        let name = self.name_on_server(workspace)?;
        // Taken for an empty state, a workspace that is hidden would have all its objects planned anew.
        let Some(found) = self.find(&name)? else {
            let cause = format!("{} does not exist, or the token may not see it", self.organization.location_of(&name));
            return Err(BackendError::from(cause).with_hint("Check the name and your permissions, or create it."));
        };
        self.check_variable(workspace)?;
        Ok(Arc::new(HcpSlot::new(self, found)))
    }

    fn as_hcp(&self) -> Option<&Hcp> {
        Some(self)
    }
}

/// The name of their relationship to a workspace, and the tags as the API takes them.
fn tag_resources(tags: &Tags) -> (&'static str, Json) {
    let (kind, attributes): (_, Vec<Json>) = match tags {
        Tags::Names(names) => ("tags", names.iter().map(|name| json!({"name": name})).collect()),
        Tags::Pairs(pairs) => {
            ("tag-bindings", pairs.iter().map(|(key, value)| json!({"key": key, "value": value})).collect())
        }
    };
    (kind, attributes.into_iter().map(|attributes| json!({"type": kind, "attributes": attributes})).collect())
}

/// The keys of pairs are searched for too, since a server from before pairs ignores their filter and lists everything.
fn tag_filters(tags: &Tags) -> Vec<(String, String)> {
    let mut filters = vec![("search[tags]".to_owned(), tags.keys().join(","))];
    if let Tags::Pairs(pairs) = tags {
        for (index, (key, value)) in pairs.iter().enumerate() {
            filters.push((format!("filter[tagged][{index}][key]"), key.clone()));
            filters.push((format!("filter[tagged][{index}][value]"), value.clone()));
        }
    }
    filters
}
