//! What past runs did to the state. The serialised form is both the stored format and that of `history -json`.

use serde::{Deserialize, Serialize};

use crate::{DeposedKey, InstanceAddress, Operation, PlanMode};

/// Changes only when an older Terrane would misread a run.
pub const VERSION: u32 = 2;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PastRun {
    pub version: u32,
    /// RFC 3339, in UTC.
    pub started: String,
    /// `user@host`.
    pub who: String,
    pub workspace: String,
    /// Such as `apply` or `state mv`.
    #[serde(default)]
    pub command: String,
    /// What else the command was given, such as a file.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
    pub mode: PlanMode,
    pub git: Option<Revision>,
    /// Absent if there was no state.
    pub serial_before: Option<u64>,
    /// Absent, too, for a run that is unfinished.
    pub serial_after: Option<u64>,
    pub outcome: Ending,
    pub duration_ms: u64,
    /// In the order in which they ended.
    pub steps: Vec<Step>,
    /// How many steps did not fit in the record.
    pub omitted_steps: usize,
}

/// The command that applies a plan of this mode.
pub fn command_of(mode: PlanMode) -> &'static str {
    match mode {
        PlanMode::Normal => "apply",
        PlanMode::Destroy => "destroy",
        PlanMode::RefreshOnly => "refresh",
    }
}

/// Of the working tree, as a run begins to write.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Revision {
    pub commit: String,
    /// Whether a tracked file differs from the commit. Absent if git did not say in time.
    pub dirty: Option<bool>,
}

/// How a run, a step or a provisioner ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    Succeeded,
    Failed,
    /// A provisioner failed under `on_failure = continue`.
    Tolerated,
    /// It is still going, or Terrane was killed.
    Unfinished,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub address: InstanceAddress,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deposed: Option<DeposedKey>,
    /// The address before a move.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub from: Option<InstanceAddress>,
    pub action: StepAction,
    pub outcome: Ending,
    pub duration_ms: u64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub provisioners: Vec<ProvisionerRecord>,
}

impl Step {
    /// One that has succeeded in no time.
    pub fn done(action: StepAction, address: InstanceAddress) -> Step {
        let outcome = Ending::Succeeded;
        Step { address, deposed: None, from: None, action, outcome, duration_ms: 0, provisioners: Vec::new() }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepAction {
    Create,
    Read,
    Update,
    Delete,
    Import,
    Forget,
    Invoke,
    Move,
    /// To another state.
    MoveOut,
    /// From another state.
    MoveIn,
    Taint,
    Untaint,
    ReplaceProvider,
}

impl From<Operation> for StepAction {
    fn from(operation: Operation) -> StepAction {
        match operation {
            Operation::Create => StepAction::Create,
            Operation::Read => StepAction::Read,
            Operation::Update => StepAction::Update,
            Operation::Delete => StepAction::Delete,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ProvisionerRecord {
    #[serde(rename = "type")]
    pub kind: String,
    /// Absent when an argument was sensitive or ephemeral.
    pub command: Option<String>,
    pub outcome: Ending,
    pub exit_status: Option<i32>,
    pub duration_ms: u64,
    pub last_output: Vec<String>,
}
