//! The language's own provider, `terraform.io/builtin/terraform`.

mod data;
mod functions;
mod remote_state;
mod store;

use std::sync::Arc;

pub use remote_state::{RemoteStateRequest, StateReader};

use crate::provider::BuiltIn;

pub fn provider(states: Arc<dyn StateReader>) -> BuiltIn {
    BuiltIn::default()
        .with_resource("terraform_data", data::TerraformData)
        .with_data("terraform_remote_state", remote_state::RemoteState(states))
        .with_functions(functions::all())
}
