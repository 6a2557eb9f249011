//! What the engine reports while it works.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use terrane_value::Value;

use crate::{ActionInvocation, DeposedKey, InstanceAddress, Listing};

/// Hears events from many threads, on the path of the work, so it must be quick.
pub trait Observer: Send + Sync {
    fn observe(&self, event: &Event<'_>);
}

/// One provider call on one object. A replacement is a `Create` and a `Delete`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    Create,
    Read,
    Update,
    Delete,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EphemeralOperation {
    Open,
    Renew,
    Close,
}

/// The attribute by which progress lines name an object: `[id=i-123]`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ObjectId<'a> {
    pub attribute: &'static str,
    pub value: &'a str,
}

impl ObjectId<'_> {
    /// Its `id`, or else its `name`, unless that is empty or sensitive.
    pub fn of(object: &Value) -> Option<ObjectId<'_>> {
        let (attribute, value) = ["id", "name"].into_iter().find_map(|attribute| {
            let value = object.get(attribute).filter(|value| !value.has_marks() && object.marks().is_empty())?;
            Some((attribute, value.as_str()?))
        })?;
        (!value.is_empty()).then_some(ObjectId { attribute, value })
    }
}

/// Text in an event never holds a sensitive or ephemeral value.
#[derive(Clone, Debug)]
pub enum Event<'a> {
    /// A plan is about to look at so many resources and data sources, and to refresh so many objects.
    PlanStarted {
        blocks: usize,
        refreshes: usize,
    },
    BlockPlanned,
    /// It comes however the plan has ended.
    PlanEnded,
    /// An object is read before the plan comes to it. The events of its refresh follow only when the plan does.
    ReadAheadStarted {
        address: &'a InstanceAddress,
        deposed: Option<DeposedKey>,
    },
    /// If the answer is not kept, the refresh asks again.
    ReadAheadFinished {
        address: &'a InstanceAddress,
        deposed: Option<DeposedKey>,
        is_kept: bool,
    },
    /// Calls for a type are being held to so many a second. It is repeated for as long as that lasts.
    Throttled {
        type_name: &'a str,
        rate: f64,
    },
    RefreshStarted {
        address: &'a InstanceAddress,
        deposed: Option<DeposedKey>,
        id: Option<ObjectId<'a>>,
    },
    RefreshFinished {
        address: &'a InstanceAddress,
        id: Option<ObjectId<'a>>,
        was_read_ahead: bool,
    },
    /// `requested` is the id or the identity. `planned` tells an `import` block from the command.
    ImportStarted {
        address: &'a InstanceAddress,
        requested: &'a Value,
        planned: bool,
    },
    /// The provider found the object of an `import` command.
    ImportPrepared {
        address: &'a InstanceAddress,
    },
    /// An apply took a planned import into the state.
    Imported {
        address: &'a InstanceAddress,
        requested: &'a Value,
    },
    /// An apply dropped a replaced object from the state without deleting it.
    Forgotten {
        address: &'a InstanceAddress,
    },
    /// Data sources report their reads this way during a plan too.
    Started {
        address: &'a InstanceAddress,
        deposed: Option<DeposedKey>,
        operation: Operation,
        id: Option<ObjectId<'a>>,
    },
    /// Comes after the object's provisioners, whose failure counts as its own.
    Finished {
        address: &'a InstanceAddress,
        deposed: Option<DeposedKey>,
        operation: Operation,
        id: Option<ObjectId<'a>>,
        elapsed: Duration,
        failed: bool,
    },
    /// `command` says what will run, and is absent when an argument is secret.
    ProvisionerStarted {
        address: &'a InstanceAddress,
        provisioner: &'a str,
        command: Option<&'a str>,
    },
    ProvisionerOutput {
        address: &'a InstanceAddress,
        provisioner: &'a str,
        line: &'a str,
    },
    /// `tolerated` is set for a failure under `on_failure = continue`.
    ProvisionerFinished {
        address: &'a InstanceAddress,
        provisioner: &'a str,
        exit_status: Option<i32>,
        elapsed: Duration,
        failed: bool,
        tolerated: bool,
    },
    EphemeralStarted {
        address: &'a InstanceAddress,
        operation: EphemeralOperation,
    },
    EphemeralFinished {
        address: &'a InstanceAddress,
        operation: EphemeralOperation,
        elapsed: Duration,
        failed: bool,
    },
    /// Its configuration is not known yet, so it is opened only during the apply.
    EphemeralDeferred {
        address: &'a InstanceAddress,
    },
    /// `config` has its marks, and is absent if the block has none.
    ListStarted {
        address: &'a InstanceAddress,
        config: Option<&'a Value>,
    },
    /// It does not come for a list that has failed.
    ListFinished {
        listing: &'a Listing,
    },
    ActionStarted {
        invocation: &'a ActionInvocation,
    },
    ActionProgress {
        invocation: &'a ActionInvocation,
        message: &'a str,
    },
    ActionFinished {
        invocation: &'a ActionInvocation,
        error: Option<&'a str>,
    },
}

/// For work whose progress nobody is shown.
pub struct Unobserved;

impl Observer for Unobserved {
    fn observe(&self, _event: &Event<'_>) {}
}
