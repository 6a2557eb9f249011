//! What past applies did. The serialised form is both the stored format and that of `history -json`.

use serde::{Deserialize, Serialize};

use crate::{DeposedKey, InstanceAddress, Operation, PlanMode};

/// Changes only when an older Terrane would misread a run.
pub const VERSION: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PastRun {
    pub version: u32,
    /// RFC 3339, in UTC.
    pub started: String,
    /// `user@host`.
    pub who: String,
    pub workspace: String,
    pub mode: PlanMode,
    pub outcome: Ending,
    pub duration_ms: u64,
    /// In the order in which they ended.
    pub steps: Vec<Step>,
    /// How many steps did not fit in the record.
    pub omitted_steps: usize,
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
    pub action: StepAction,
    pub outcome: Ending,
    pub duration_ms: u64,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub provisioners: Vec<ProvisionerRecord>,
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
