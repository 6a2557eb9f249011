//! What an apply will do. Its serialised form is part of the saved plan format.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use terrane_value::{Path, Value};

use crate::{
    CheckResult, DeposedKey, InstanceAddress, ModuleInstance, Name, ProviderAddress, ResourceAddress, ResourceName,
    State, Target,
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlanMode {
    #[default]
    Normal,
    Destroy,
    RefreshOnly,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Refresh {
    #[default]
    Full,
    /// Only the objects that would change by their stored state.
    Minimal,
    Skip,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PlanOptions {
    pub mode: PlanMode,
    pub refresh: Refresh,
    pub targets: Vec<Target>,
    pub excludes: Vec<Target>,
    pub replace: Vec<InstanceAddress>,
    /// Actions to run, in place of any change.
    pub invoke: Vec<Target>,
    /// Whether an import may lack its `resource` block, which is then generated.
    pub generate_config: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    pub options: PlanOptions,
    /// The root variables as given, or their defaults. Ephemeral ones are left out.
    pub variables: BTreeMap<Name, Value>,
    /// Ephemeral variables that were set, and so must be set again for the apply.
    pub ephemeral_variables: Vec<Name>,
    /// Where the root variables were set. A plan of an earlier release does not say.
    #[serde(default)]
    pub variable_origins: BTreeMap<Name, VariableOrigin>,
    /// The state that the apply starts from: moved, upgraded, imported and refreshed, with data sources read.
    pub prior_state: State,
    /// The resources, by their stored addresses, whose stored objects are not those that the last apply left.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub altered_in_state: BTreeSet<ResourceAddress>,
    /// In address order, current before deposed. Managed no-ops are here too; data sources only if read at apply.
    pub changes: Vec<ResourceChange>,
    /// What the refresh found: an `Update` or a `Delete`; in a refresh-only plan also a `NoOp` for a move.
    pub drift: Vec<ResourceChange>,
    /// The data sources that the state had another value for, which is their `before`. In address order.
    #[serde(default)]
    pub rereads: Vec<ResourceChange>,
    /// The instances of `terraform_remote_state` that are known to read another root. In address order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub upstream_reads: Vec<UpstreamRead>,
    /// The blocks and module calls whose instances are not known yet. They are left out, with all that waits for them.
    /// Unless the plan is errored, it is one round of several, and is never saved.
    #[serde(skip)]
    pub postponed: Vec<Target>,
    /// Of the root module, in name order, no-ops too.
    pub outputs: Vec<OutputChange>,
    pub invocations: Vec<ActionInvocation>,
    /// What the changes were derived from. Other drift is not shown.
    pub relevant_attributes: Vec<RelevantAttribute>,
    pub checks: Vec<CheckResult>,
    #[serde(default)]
    pub files: FilesRead,
    /// How many objects `Refresh::Minimal` did not refresh.
    pub unrefreshed: usize,
    /// RFC 3339, in UTC.
    pub timestamp: String,
    /// Planning failed, and this is how far it got.
    pub errored: bool,
    /// Applying it would change something.
    pub applyable: bool,
}

impl Plan {
    /// Whether nothing was left out, so that the next plan should be empty.
    pub fn is_complete(&self) -> bool {
        !self.errored
            && self.options.targets.is_empty()
            && self.options.excludes.is_empty()
            && self.postponed.is_empty()
    }

    pub fn upstream_read(&self, address: &InstanceAddress) -> Option<&UpstreamRead> {
        let position = self.upstream_reads.binary_search_by(|read| read.address.cmp(address)).ok()?;
        Some(&self.upstream_reads[position])
    }

    /// Whether a root that it reads has sensitive outputs.
    pub fn reads_secrets(&self) -> bool {
        self.upstream_reads.iter().any(|read| !read.secrets.is_empty())
    }

    /// Whether it does more than to read, once they have changed, outputs that make no difference to it.
    pub fn has_changes_of_its_own(&self) -> bool {
        let is_own = |change: &ResourceChange| change.does_something() && !change.is_foreseen_read();
        self.changes.iter().any(is_own)
            || self.outputs.iter().any(|output| output.action != Action::NoOp)
            || !self.invocations.is_empty()
            || (self.options.mode == PlanMode::RefreshOnly && !self.drift.is_empty())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum VariableOrigin {
    Default,
    Environment,
    Flag,
    Prompt,
    /// With the file's name and the line, unless the variable is a secret.
    File(Option<(String, usize)>),
}

/// A link from a plan to the root whose state one of its data sources reads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UpstreamRead {
    pub address: InstanceAddress,
    pub root: String,
    /// That root's sensitive outputs. The data source's value has no marks for them, as in Terraform.
    pub secrets: Vec<Name>,
    /// The outputs that that root's plan changes.
    pub changing: Vec<Name>,
    /// If that plan came from a file: the serial of the state that it was made from, which its apply will raise.
    pub serial_before: Option<u64>,
}

/// What the functions that read the disk gave. Each key is a digest of a function's name and arguments.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FilesRead {
    pub by_configuration: BTreeMap<String, FileRead>,
    /// The digests of what provisioners would have read, had they run at the time of the plan.
    pub by_provisioners: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FileRead {
    /// Of the result. It is empty for a failure.
    pub digest: String,
    /// Whether the plan shows what came of it. If not, the apply itself may still change the file.
    pub is_binding: bool,
    /// The function and its arguments, where only a look before the apply starts can tell that the file was edited.
    pub request: Option<Vec<String>>,
}

/// Those of one resource, out of changes in address order.
pub fn changes_of<'c>(
    changes: &'c [ResourceChange],
    module: &ModuleInstance,
    resource: &ResourceName,
) -> &'c [ResourceChange] {
    let place = |change: &ResourceChange| (&change.address.module, &change.address.resource).cmp(&(module, resource));
    &changes[changes.partition_point(|it| place(it).is_lt())..changes.partition_point(|it| place(it).is_le())]
}

/// That of an instance's current object, out of changes in address order.
pub fn change_at<'c>(changes: &'c [ResourceChange], address: &InstanceAddress) -> Option<&'c ResourceChange> {
    changes.binary_search_by(|it| (&it.address, it.deposed).cmp(&(address, None))).ok().map(|at| &changes[at])
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReplaceOrder {
    DeleteFirst,
    CreateFirst,
    /// The block has `destroy = false`. The old object leaves the state once the new one is there.
    CreateThenForget,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    NoOp,
    Create,
    Read,
    Update,
    Replace(ReplaceOrder),
    Delete,
    Forget,
}

impl Action {
    /// Whether an object is destroyed, with or without a replacement.
    pub fn deletes(self) -> bool {
        matches!(self, Action::Delete | Action::Replace(ReplaceOrder::DeleteFirst | ReplaceOrder::CreateFirst))
    }

    /// Whether an object leaves the state and stays in place, with or without a replacement.
    pub fn forgets(self) -> bool {
        matches!(self, Action::Forget | Action::Replace(ReplaceOrder::CreateThenForget))
    }
}

/// The names are those of `action_reason` in a plan's JSON.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    ReplaceBecauseTainted,
    ReplaceBecauseCannotUpdate,
    ReplaceByRequest,
    ReplaceByTriggers,
    DeleteBecauseNoResourceConfig,
    DeleteBecauseWrongRepetition,
    DeleteBecauseCountIndex,
    DeleteBecauseEachKey,
    DeleteBecauseEnabledFalse,
    DeleteBecauseNoModule,
    DeleteBecauseNoMoveTarget,
    /// The object has OpenTofu's `skip_destroy`.
    ForgotBecauseLifecycleDestroyInState,
    ReadBecauseConfigUnknown,
    ReadBecauseDependencyPending,
    ReadBecauseCheckNested,
    /// Terraform has no such reason, so JSON gives it as a pending dependency.
    ReadBecauseUpstreamChanges,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ResourceChange {
    pub address: InstanceAddress,
    pub moved_from: Option<InstanceAddress>,
    pub deposed: Option<DeposedKey>,
    pub provider: ProviderAddress,
    pub action: Action,
    pub reason: Option<Reason>,
    /// Null when there is no object. Sensitive parts are marked, the schema's too unless they are null or unknown.
    pub before: Value,
    pub after: Value,
    pub before_identity: Option<Value>,
    pub after_identity: Option<Value>,
    pub replace_paths: Vec<Path>,
    pub private: Vec<u8>,
    pub importing: Option<Importing>,
}

impl ResourceChange {
    pub fn does_something(&self) -> bool {
        self.action != Action::NoOp || self.moved_from.is_some() || self.importing.is_some()
    }

    /// Whether it reads another root's outputs, and has the values that that root's plan gives them.
    pub fn is_foreseen_read(&self) -> bool {
        self.reason == Some(Reason::ReadBecauseUpstreamChanges)
    }

    /// What references see once the change is planned.
    pub fn outcome(&self) -> Option<&Value> {
        (!matches!(self.action, Action::Delete | Action::Forget)).then_some(&self.after)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Importing {
    /// The id, a string, or the identity, an object.
    pub requested: Value,
    /// The arguments for a `resource` block, when the configuration has none.
    pub generated_config: Option<Value>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OutputChange {
    pub name: Name,
    pub action: Action,
    /// Without marks.
    pub before: Value,
    pub after: Value,
    /// It is sensitive now, or was before.
    pub sensitive: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RelevantAttribute {
    pub address: InstanceAddress,
    pub path: Path,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ActionInvocation {
    pub address: InstanceAddress,
    pub provider: ProviderAddress,
    /// Ephemeral parts are null.
    pub config: Value,
    /// Absent for `-invoke`.
    pub trigger: Option<Trigger>,
    /// For `-invoke`: the instance that `caller` stands for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub caller: Option<InstanceAddress>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Trigger {
    pub resource: InstanceAddress,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deposed: Option<DeposedKey>,
    pub event: TriggerEvent,
    pub block_index: usize,
    pub list_index: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TriggerEvent {
    BeforeCreate,
    AfterCreate,
    BeforeUpdate,
    AfterUpdate,
    BeforeDestroy,
    AfterDestroy,
}

impl TriggerEvent {
    pub fn is_before(self) -> bool {
        matches!(self, TriggerEvent::BeforeCreate | TriggerEvent::BeforeUpdate | TriggerEvent::BeforeDestroy)
    }

    pub fn is_of_destroy(self) -> bool {
        matches!(self, TriggerEvent::BeforeDestroy | TriggerEvent::AfterDestroy)
    }
}
