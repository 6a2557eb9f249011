//! Providers that run in process: the language's own `terraform`, and stand-ins for `null` and `local`.
//!
//! Invariant: a stand-in has its original's schemas, and gives the same plans and state, so that a folder can move
//! between the two at any time.

mod local;
mod null;
mod provider;
mod terraform;
mod types;

use std::sync::{Arc, LazyLock};

use terrane_environment::Environment;
use terrane_model::schema::ProviderSchema;
use terrane_model::{Mode, ProviderSource};
use terrane_provider::ProviderFactory;

use crate::provider::{BuiltIn, InProcess};
pub use crate::terraform::{RemoteStateRequest, StateReader};

/// A built-in provider that stands in for a release of a published one.
struct StandInRelease {
    name: &'static str,
    version: [u64; 3],
    provider: LazyLock<Arc<BuiltIn>>,
}

/// They hold only schemas and code, so nothing in them belongs to a run.
static STAND_INS: [StandInRelease; 2] = [
    StandInRelease { name: "local", version: [2, 9, 0], provider: LazyLock::new(|| Arc::new(local::provider())) },
    StandInRelease { name: "null", version: [3, 3, 0], provider: LazyLock::new(|| Arc::new(null::provider())) },
];

fn stand_in(source: &ProviderSource) -> Option<&'static StandInRelease> {
    STAND_INS.iter().find(|stand_in| *source == ProviderSource::implied(stand_in.name))
}

/// The built-in provider for a source, if there is one.
pub fn factory(
    environment: &Environment,
    source: &ProviderSource,
    states: Arc<dyn StateReader>,
) -> Option<Arc<dyn ProviderFactory>> {
    let types = match stand_in(source) {
        Some(stand_in) => stand_in.provider.clone(),
        None if *source == ProviderSource::implied("terraform") => Arc::new(terraform::provider(states)),
        None => return None,
    };
    Some(Arc::new(InProcess { types, environment: environment.clone() }))
}

/// Whether a built-in provider can take the place of a published one. `allows` is asked about the major, minor and
/// patch number of the release that it matches, and `types` are those in use.
pub fn covers<'a>(
    source: &ProviderSource,
    allows: impl FnOnce([u64; 3]) -> bool,
    types: impl IntoIterator<Item = (Mode, &'a str)>,
) -> bool {
    let Some(stand_in) = stand_in(source) else { return false };
    allows(stand_in.version) && types.into_iter().all(|(mode, name)| stand_in.provider.resource(mode, name).is_some())
}

#[cfg(test)]
mod tests;
