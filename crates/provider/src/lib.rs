//! What the engine asks of providers and provisioners.
//!
//! Every call blocks, and many threads call at once. Values cross this boundary without marks.

mod answer;
mod cancellation;
mod pool;
mod provider;
mod provisioner;

pub use answer::{Answer, Problem};
pub use cancellation::{Cancellation, Subscription};
pub use pool::Providers;
pub use provider::{
    ApplyRequest, FunctionFailure, Lease, ListRequest, Listed, MoveRequest, Opened, PlanRequest, Planned, Provider,
    ProviderFactory, Remote, ResourceType, Written,
};
pub use provisioner::{Provisioned, Provisioner, ProvisionerRun, Provisioners};
