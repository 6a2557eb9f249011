//! `show` and `state show`.

use terrane_diagnostic::Diagnostic;
use terrane_model::schema::{Schema, Schemas};
use terrane_model::state::Object;
use terrane_model::{DeposedKey, InstanceAddress, State};

use super::attribute_name;
use crate::Style;
use crate::diff::{Pair, Printer, View, compare_block, compare_typed};
use crate::objects::{current_object, schema_of, stored_value};

pub fn state(state: &State, schemas: &Schemas, style: Style) -> Result<String, Diagnostic> {
    if state.resources.is_empty() && state.outputs.is_empty() {
        return Ok("The state file is empty. No resources are represented.\n".into());
    }
    // Each module is followed by those that it calls.
    let mut resources: Vec<_> = state.resources.iter().collect();
    resources.sort_by_cached_key(|(address, _)| {
        address.module.steps().iter().map(|step| format!("{}{}", step.name, step.key)).collect::<Vec<_>>()
    });
    let mut out = String::new();
    for (address, resource) in resources {
        let schema = schema_of(schemas, &resource.provider.source, &address.resource)?;
        for (key, instance) in resource.instances.iter() {
            for (deposed, object) in instance.objects() {
                out.extend((!out.is_empty()).then_some('\n'));
                write_object(&mut out, &address.instance(key.clone()), deposed, object, &schema, style)?;
            }
        }
    }
    if !state.outputs.is_empty() {
        out.push_str("\n\nOutputs:\n\n");
    }
    for (name, output) in &state.outputs {
        put!(out, "{} = ", attribute_name(name));
        let diff =
            compare_typed(Pair::new(&output.value, &output.value).sensitive_if(output.sensitive), output.value.ty());
        Printer::print(&mut out, &diff, View::State, 0, style);
        out.push('\n');
    }
    Ok(out)
}

/// The current object of one instance.
pub fn instance(
    state: &State,
    address: &InstanceAddress,
    schemas: &Schemas,
    style: Style,
) -> Result<String, Diagnostic> {
    let (provider, object) = current_object(state, address)?;
    let (mut out, schema) = (String::new(), schema_of(schemas, provider, &address.resource)?);
    write_object(&mut out, address, None, object, &schema, style)?;
    Ok(out)
}

fn write_object(
    out: &mut String,
    address: &InstanceAddress,
    deposed: Option<DeposedKey>,
    object: &Object,
    schema: &Schema,
    style: Style,
) -> Result<(), Diagnostic> {
    match deposed {
        Some(key) => put!(out, "# {address}: (deposed object {key})\n"),
        None => put!(out, "# {address}:{}\n", if object.tainted { " (tainted)" } else { "" }),
    }
    super::plan::write_block_header(out, &address.resource);
    let value = stored_value(address, object, schema)?;
    Printer::print(out, &compare_block(Pair::new(&value, &value), schema.widest()), View::State, 0, style);
    out.push('\n');
    Ok(())
}
