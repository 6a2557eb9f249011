//! Addresses, schemas, state, plans and events as plain data.
//!
//! This crate does no I/O, and knows nothing of HCL or of how a provider is reached.

mod address;
mod check;
mod event;
mod fate;
pub mod history;
mod journal;
mod listing;
mod plan;
mod review;
pub mod schema;
mod secrecy;
pub mod state;

pub use address::{
    AddressError, AddressStep, DependencyGraph, DeposedKey, InstanceAddress, InstanceKey, Mode, ModuleInstance,
    ModulePath, ModuleStep, Name, ProviderAddress, ProviderSource, ResourceAddress, ResourceBlock, ResourceName,
    Target, TargetSet, quoted,
};
pub use check::{CheckResult, CheckStatus, Checkable, CheckedObject};
pub use event::{EphemeralOperation, Event, ObjectId, Observer, Operation, Unobserved};
pub use fate::Fate;
pub use journal::{Journal, Record, Results};
pub use listing::{Adoption, Found, Listing};
pub use plan::{
    Action, ActionInvocation, FileRead, FilesRead, Importing, OutputChange, Plan, PlanMode, PlanOptions, Reason,
    Refresh, RelevantAttribute, ReplaceOrder, ResourceChange, Trigger, TriggerEvent, UpstreamRead, VariableOrigin,
    change_at, changes_of,
};
pub use review::{ChangeCauses, Level, Message, PlanCauses, Review, RootCause};
pub use state::State;

/// The release of Terraform whose behaviour Terrane follows, and which it gives as its own in state.
pub const TERRAFORM_VERSION: &str = "1.15.5";
