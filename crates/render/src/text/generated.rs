//! The `resource` blocks that `-generate-config-out` writes for imports that have none.

use terrane_config::Config;
use terrane_diagnostic::{Diagnostic, Source};
use terrane_model::schema::{Attribute, Block, NestedType, Nesting, Schemas};
use terrane_model::{Plan, ResourceChange, ResourceName, quoted};
use terrane_value::text::quote;
use terrane_value::{Value, ValueKind, json};

use super::events::identifier;
use crate::objects::schema_of;

/// The whole file, or nothing if no import needs a block.
pub fn generated_config(plan: &Plan, config: &Config, schemas: &Schemas) -> Result<String, Diagnostic> {
    let mut out = String::new();
    for change in &plan.changes {
        if let (Some(importing), Some(block)) = (&change.importing, resource_block(change, config, schemas)?) {
            put!(out, "\n# __generated__ by Terrane from {}\n{block}\n", quote(&identifier(&importing.requested)));
        }
    }
    if !out.is_empty() {
        out.insert_str(
            0,
            "# __generated__ by Terrane\n# Review these resources, then move them to where they belong.\n",
        );
    }
    Ok(out)
}

/// Formatted, without a final newline.
pub(crate) fn resource_block(
    change: &ResourceChange,
    config: &Config,
    schemas: &Schemas,
) -> Result<Option<String>, Diagnostic> {
    let Some(arguments) = change.importing.as_ref().and_then(|it| it.generated_config.as_ref()) else {
        return Ok(None);
    };
    let (resource, provider) = (&change.address.resource, &change.provider);
    let schema = schema_of(schemas, &provider.source, resource)?;
    let local_name = config.root().provider_local_name(&provider.source);
    let provider = match &provider.alias {
        Some(alias) => Some(format!("{local_name}.{alias}")),
        None if resource.type_name.split('_').next() != Some(local_name) => Some(local_name.to_string()),
        None => None,
    };
    declaration(resource, provider.as_deref(), arguments, &schema.block).map(Some)
}

/// Formatted, without a final newline.
pub(super) fn declaration(
    resource: &ResourceName,
    provider: Option<&str>,
    arguments: &Value,
    schema: &Block,
) -> Result<String, Diagnostic> {
    let mut out = String::new();
    super::plan::write_block_header(&mut out, resource);
    out.push_str("{\n");
    if let Some(provider) = provider {
        put!(out, "provider = {provider}\n");
    }
    write_body(&mut out, arguments, schema);
    write_lifecycle(&mut out, arguments);
    out.push_str("}\n");
    formatted(out, resource)
}

/// Without a final newline.
pub(super) fn formatted(block: String, resource: &ResourceName) -> Result<String, Diagnostic> {
    let formatted = terrane_syntax::format(&Source::new("generated.tf", block)).map_err(|mistakes| {
        let cause = mistakes.first().map(|mistake| mistake.summary.as_str()).unwrap_or_default();
        Diagnostic::error(format!("Cannot generate configuration for {resource}"))
            .detail(format!("Its arguments cannot be written in the language: {cause}."))
            .hint("Write its resource block by hand.")
    })?;
    Ok(formatted.trim_end().into())
}

/// The engine lists under `lifecycle`, which no schema may name, the secrets that the block leaves as they are.
fn write_lifecycle(out: &mut String, arguments: &Value) {
    let Some(ignored) = arguments.get("lifecycle") else { return };
    let names: Vec<_> = ignored.children().filter_map(Value::as_str).collect();
    out.push_str("lifecycle {\n# Secrets are not written here. Give their real values, and then remove this.\n");
    put!(out, "ignore_changes = [{}]\n}}\n", names.join(", "));
}

fn write_body(out: &mut String, object: &Value, schema: &Block) {
    for (name, attribute) in &schema.attributes {
        let Some(value) = object.get(name) else { continue };
        let is_settable = attribute.required || attribute.optional;
        let is_best_unset = attribute.computed || attribute.description.deprecation.is_some();
        if is_settable && !(is_best_unset && value.is_null()) {
            put!(out, "{name} = ");
            write_argument(out, value, attribute);
            out.push('\n');
        }
    }
    for (name, nested) in &schema.blocks {
        let Some(value) = object.get(name).filter(|value| !value.is_null()) else { continue };
        let blocks: Vec<(String, &Value)> = match (nested.nesting, value.entries()) {
            (Nesting::Single | Nesting::Group, _) => vec![(String::new(), value)],
            (_, Some(entries)) => entries.iter().map(|(label, block)| (format!("{} ", quoted(label)), block)).collect(),
            (_, None) => value.children().map(|block| (String::new(), block)).collect(),
        };
        for (label, block) in blocks {
            put!(out, "{name} {label}{{\n");
            write_body(out, block, &nested.block);
            out.push_str("}\n");
        }
    }
}

fn write_argument(out: &mut String, value: &Value, attribute: &Attribute) {
    let document = value
        .as_str()
        .filter(|text| text.trim_start().starts_with(['{', '[']))
        .and_then(|text| json::decode_implied(text).ok());
    match (&attribute.nested, document) {
        (nested, _) if attribute.sensitive || value.is_sensitive() || (nested.is_none() && value.has_marks()) => {
            let empty =
                nested.as_ref().map(|it| if matches!(it.nesting, Nesting::List | Nesting::Set) { "[]" } else { "{}" });
            let stand_in = if value.as_str() == Some("") { "\"\"" } else { "null" };
            put!(out, "{} # sensitive", empty.unwrap_or(stand_in));
        }
        (Some(nested), _) if !value.is_null() => write_nested(out, value, nested),
        (_, Some(document)) => {
            out.push_str("jsonencode(");
            write_value(out, &document);
            out.push(')');
        }
        _ => write_value(out, value),
    }
}

fn write_nested(out: &mut String, value: &Value, nested: &NestedType) {
    let write_object = |out: &mut String, object: &Value, ending: &str| {
        out.push_str("{\n");
        write_body(out, object, &nested.object);
        put!(out, "}}{ending}");
    };
    match (nested.nesting, value.entries()) {
        (Nesting::Single | Nesting::Group, _) => write_object(out, value, ""),
        (_, Some(entries)) => {
            out.push_str("{\n");
            for (position, (key, object)) in entries.iter().enumerate() {
                write_key(out, key, position);
                write_object(out, object, "\n");
            }
            out.push('}');
        }
        (_, None) => {
            out.push_str("[\n");
            for object in value.children() {
                write_object(out, object, ",\n");
            }
            out.push(']');
        }
    }
}

fn write_key(out: &mut String, key: &str, position: usize) {
    // A leading `for` would open a for expression.
    if terrane_syntax::is_identifier(key) && (key != "for" || position > 0) {
        put!(out, "{key} = ");
    } else {
        put!(out, "{} = ", quoted(key));
    }
}

pub(super) fn write_value(out: &mut String, value: &Value) {
    match value.kind() {
        ValueKind::Null | ValueKind::Unknown => out.push_str("null"),
        ValueKind::Bool(flag) => put!(out, "{flag}"),
        ValueKind::Number(number) => put!(out, "{number}"),
        ValueKind::String(text) => put!(out, "{}", quoted(text)),
        ValueKind::List(items) | ValueKind::Set(items) | ValueKind::Tuple(items) => {
            out.push('[');
            for (at, item) in items.iter().enumerate() {
                out.push_str(if at == 0 { "" } else { ", " });
                write_value(out, item);
            }
            out.push(']');
        }
        ValueKind::Map(entries) | ValueKind::Object(entries) => {
            out.push_str(if entries.is_empty() { "{" } else { "{\n" });
            for (position, (key, item)) in entries.iter().enumerate() {
                write_key(out, key, position);
                write_value(out, item);
                out.push('\n');
            }
            out.push('}');
        }
    }
}
