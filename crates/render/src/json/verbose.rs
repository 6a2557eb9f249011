//! What `test -verbose -json` says of a run: parts of the documents of a plan or a state, beside the schemas.

use terrane_config::Config;
use terrane_diagnostic::Diagnostic;
use terrane_model::schema::Schemas;
use terrane_model::{Plan, State};

use super::writer::{Json, Members, object};
use super::{plan, schemas, state};

pub fn planned(plan: &Plan, config: &Config, schemas: &Schemas) -> Result<impl Json, Diagnostic> {
    let resource_changes = plan::resource_changes(plan, config, schemas)?;
    Ok(object(move |members| {
        members.add_filled("output_changes", plan::output_changes(plan));
        members.add("plan_format_version", plan::FORMAT_VERSION);
        add_schemas(members, schemas);
        members.add_filled("relevant_attributes", plan::relevant_attributes(plan));
        members.add_filled("resource_changes", resource_changes);
        members.add_filled("resource_drift", plan::resource_drift(plan, schemas));
    }))
}

pub fn applied(state: &State, schemas: &Schemas) -> Result<impl Json, Diagnostic> {
    let root_module = state::root_module(state, schemas)?;
    Ok(object(move |members| {
        members.add_filled("outputs", state::outputs(state));
        add_schemas(members, schemas);
        if !state::is_empty(state) {
            members.add("root_module", root_module);
        }
        members.add("state_format_version", state::FORMAT_VERSION);
    }))
}

fn add_schemas(members: &mut Members, schemas: &Schemas) {
    members.add("provider_format_version", schemas::FORMAT_VERSION);
    members.add_filled("provider_schemas", schemas::by_provider(schemas));
}
