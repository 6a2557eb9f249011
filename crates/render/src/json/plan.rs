//! `show -json` of a saved plan. Policy tools pass in silence when a key is missing, so it is Terraform's in full.

use terrane_config::Config;
use terrane_diagnostic::Diagnostic;
use terrane_model::schema::Schemas;
use terrane_model::{
    Action, ActionInvocation, Importing, OutputChange, Plan, Reason, ReplaceOrder, ResourceChange, TERRAFORM_VERSION,
};
use terrane_value::Type;

use super::checks::checks;
use super::configuration::configuration;
use super::state::{self, Modules, write_names};
use super::writer::{Json, Mask, Members, array, map, object, raw, string};
use crate::objects::schema_of;
use crate::text::resource_block;

pub(super) const FORMAT_VERSION: &str = "1.2";

pub fn plan(plan: &Plan, config: &Config, schemas: &Schemas) -> Result<String, Diagnostic> {
    let planned_resources = planned_resources(plan, schemas)?;
    let resource_changes = resource_changes(plan, config, schemas)?;
    let has_prior = !state::is_empty(&plan.prior_state);
    let prior_state = has_prior.then(|| state::document(&plan.prior_state, schemas)).transpose()?;
    let document = object(|it| {
        it.add("format_version", FORMAT_VERSION).add("terraform_version", TERRAFORM_VERSION);
        it.add_filled("variables", variables(plan, config));
        let outputs = plan.outputs.iter().filter(|output| output.action != Action::Delete);
        let outputs = map(outputs.map(|output| (&output.name, planned_output(output))));
        it.add(
            "planned_values",
            object(|it| _ = it.add_filled("outputs", outputs).add("root_module", planned_resources.root())),
        );
        it.add_filled("resource_drift", resource_drift(plan, schemas));
        it.add_filled("resource_changes", resource_changes);
        it.add_filled("output_changes", output_changes(plan));
        it.add_filled("action_invocations", array(plan.invocations.iter().map(invocation)));
        it.add_some("prior_state", prior_state).add("configuration", configuration(config, schemas));
        it.add_filled("relevant_attributes", relevant_attributes(plan)).add_filled("checks", checks(&plan.checks));
        it.add("timestamp", &plan.timestamp).add("applyable", plan.applyable);
        it.add("complete", plan.is_complete()).add("errored", plan.errored);
    });
    Ok(document.to_line())
}

pub(super) fn resource_drift(plan: &Plan, schemas: &Schemas) -> impl Json {
    array(plan.drift.iter().map(|drift| resource_change(drift, None, schemas)))
}

pub(super) fn resource_changes(plan: &Plan, config: &Config, schemas: &Schemas) -> Result<impl Json, Diagnostic> {
    let mut changes = Vec::new();
    for change in &plan.changes {
        changes.push(resource_change(change, resource_block(change, config, schemas)?, schemas));
    }
    Ok(array(changes))
}

pub(super) fn output_changes(plan: &Plan) -> impl Json {
    map(plan.outputs.iter().map(|output| (&output.name, output_change(output))))
}

pub(super) fn relevant_attributes(plan: &Plan) -> impl Json {
    array(plan.relevant_attributes.iter().map(|relevant| {
        object(|it| _ = it.add("resource", string(&relevant.address)).add("attribute", &relevant.path))
    }))
}

/// An ephemeral variable's value is not saved, so it shows its default.
fn variables<'a>(plan: &'a Plan, config: &'a Config) -> impl Json {
    map(config.root().variables.iter().filter_map(|(name, variable)| {
        let value = plan.variables.get(name).or(variable.default.as_ref())?;
        Some((name, object(move |it| _ = it.add("value", value))))
    }))
}

fn planned_resources(plan: &Plan, schemas: &Schemas) -> Result<Modules, Diagnostic> {
    let staying = plan.changes.iter().filter(|change| change.action != Action::Delete && change.deposed.is_none());
    let mut staying: Vec<(String, &ResourceChange)> =
        staying.map(|change| (change.address.to_string(), change)).collect();
    staying.sort_by(|a, b| a.0.cmp(&b.0));
    let mut modules = Modules::default();
    for (address, change) in staying {
        let schema = schema_of(schemas, &change.provider.source, &change.address.resource)?;
        let resource = object(|it| {
            it.add("address", &address);
            write_names(it, &change.address, &change.provider.source);
            it.add("schema_version", schema.version);
            it.add_some("values", Some(&change.after).filter(|after| after.children().any(|part| !part.is_unknown())));
            it.add("sensitive_values", Mask::Sensitive(&change.after));
            if let (Some(identity), Some(schema)) = (&change.after_identity, &schema.identity) {
                it.add("identity_schema_version", schema.version);
                it.add_some("identity", Some(identity).filter(|identity| !identity.is_null()));
            }
        });
        modules.add(&change.address.module, resource.to_text());
    }
    Ok(modules)
}

fn planned_output(output: &OutputChange) -> impl Json {
    object(|it| {
        it.add("sensitive", output.sensitive);
        if !output.after.has_unknown() {
            it.add("type", if output.after.is_null() { &Type::Dynamic } else { output.after.ty() })
                .add("value", &output.after);
        }
    })
}

fn actions(action: Action) -> impl Json {
    raw(match action {
        Action::NoOp => r#"["no-op"]"#,
        Action::Create => r#"["create"]"#,
        Action::Read => r#"["read"]"#,
        Action::Update => r#"["update"]"#,
        Action::Replace(ReplaceOrder::DeleteFirst) => r#"["delete","create"]"#,
        Action::Replace(ReplaceOrder::CreateFirst) => r#"["create","delete"]"#,
        Action::Replace(ReplaceOrder::CreateThenForget) => r#"["create","forget"]"#,
        Action::Delete => r#"["delete"]"#,
        Action::Forget => r#"["forget"]"#,
    })
}

/// As in `replace_because_tainted`.
pub(crate) fn reason_name(reason: Reason) -> String {
    let reason =
        if reason == Reason::ReadBecauseUpstreamChanges { Reason::ReadBecauseDependencyPending } else { reason };
    serde_json::to_string(&reason).unwrap_or_default().replace('"', "")
}

fn resource_change(change: &ResourceChange, generated: Option<String>, schemas: &Schemas) -> impl Json {
    let ResourceChange { address, before, after, .. } = change;
    let details = object(move |it| {
        let schema = schema_of(schemas, &change.provider.source, &address.resource);
        let after = &schema.map_or(after.clone(), |schema| schema.widest().mark_sensitive(after));
        it.add("actions", actions(change.action)).add("before", before).add("after", after);
        match after.has_unknown() {
            true => it.add("after_unknown", Mask::Unknown(after)),
            false => it.add("after_unknown", raw("{}")),
        };
        it.add("before_sensitive", Mask::Sensitive(before)).add("after_sensitive", Mask::Sensitive(after));
        it.add_filled("replace_paths", array(&change.replace_paths));
        it.add_some(
            "importing",
            change.importing.as_ref().map(|importing| object(|it| write_importing(it, importing))),
        );
        it.add_some("generated_config", generated.as_ref());
        for (name, identity) in
            [("before_identity", &change.before_identity), ("after_identity", &change.after_identity)]
        {
            it.add_some(name, identity.as_ref().filter(|identity| !identity.is_null()));
        }
    });
    object(move |it| {
        it.add("address", string(address)).add_some("previous_address", change.moved_from.as_ref().map(string));
        it.add_filled("module_address", string(&address.module));
        write_names(it, address, &change.provider.source);
        it.add_some("deposed", change.deposed.map(string)).add("change", details);
        it.add_some("action_reason", change.reason.map(reason_name).as_ref());
    })
}

pub(crate) fn write_importing(it: &mut Members, importing: &Importing) {
    it.add(if importing.requested.entries().is_some() { "identity" } else { "id" }, &importing.requested);
}

fn output_change(output: &OutputChange) -> impl Json {
    object(|it| {
        it.add("actions", actions(output.action)).add("before", &output.before);
        it.add_some("after", Some(&output.after).filter(|after| !after.is_unknown()));
        match output.after.has_unknown() {
            true => it.add("after_unknown", Mask::Unknown(&output.after)),
            false => it.add("after_unknown", false),
        };
        it.add("before_sensitive", output.sensitive).add("after_sensitive", output.sensitive);
    })
}

fn invocation(invocation: &ActionInvocation) -> impl Json {
    let ActionInvocation { address, provider, config, trigger, .. } = invocation;
    object(move |it| {
        it.add("address", string(address)).add("type", &address.resource.type_name).add("name", &address.resource.name);
        if !config.is_null() {
            it.add("config_values", config).add("config_sensitive", Mask::Sensitive(config));
            it.add("config_unknown", Mask::Unknown(config));
        }
        it.add("provider_name", string(&provider.source));
        let Some(trigger) = trigger else {
            it.add("invoke_action_trigger", raw("{}"));
            return;
        };
        let described = object(|it| {
            it.add("triggering_resource_address", string(&trigger.resource));
            it.add("action_trigger_event", &format!("{:?}", trigger.event));
            it.add("action_trigger_block_index", trigger.block_index).add("actions_list_index", trigger.list_index);
        });
        it.add("lifecycle_action_trigger", described);
    })
}
