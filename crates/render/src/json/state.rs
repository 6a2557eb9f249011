//! `show -json` of a state, and the tree of modules that a plan's values share with it.

use std::collections::{BTreeMap, BTreeSet};

use terrane_diagnostic::Diagnostic;
use terrane_model::schema::{Schema, Schemas};
use terrane_model::state::{Object, Output};
use terrane_model::{DeposedKey, InstanceAddress, Mode, ModuleInstance, ProviderSource, State, TERRAFORM_VERSION};

use super::checks::checks;
use super::diagnostics::with_diagnostics;
use super::writer::{Json, Mask, Members, array, map, object, raw, string};
use crate::objects::{current_object, schema_of, stored_value};

pub(super) const FORMAT_VERSION: &str = "1.0";

/// `None` stands for no state at all.
pub fn state(state: Option<&State>, schemas: &Schemas) -> Result<String, Diagnostic> {
    let Some(state) = state.filter(|state| !is_empty(state)) else {
        return Ok(object(|it| _ = it.add("format_version", FORMAT_VERSION)).to_line());
    };
    Ok(document(state, schemas)?.to_line())
}

/// The current object of one instance, as `show -json` has it.
pub fn stored_instance(state: &State, address: &InstanceAddress, schemas: &Schemas) -> Result<String, Diagnostic> {
    let (provider, stored) = current_object(state, address)?;
    resource_text(address, provider, None, stored, &*schema_of(schemas, provider, &address.resource)?)
}

/// `state show -json`, around what [`stored_instance`] gave.
pub fn shown_instance(instance: Option<&str>, diagnostics: &[Diagnostic]) -> String {
    with_diagnostics(diagnostics, |it| _ = it.add("resource", raw(instance.unwrap_or("null"))))
}

pub(super) fn is_empty(state: &State) -> bool {
    state.resources.is_empty() && state.outputs.is_empty()
}

pub(super) fn document(state: &State, schemas: &Schemas) -> Result<impl Json, Diagnostic> {
    let root_module = root_module(state, schemas)?;
    Ok(object(move |it| {
        it.add("format_version", FORMAT_VERSION).add("terraform_version", TERRAFORM_VERSION);
        it.add("values", object(|it| _ = it.add_filled("outputs", outputs(state)).add("root_module", root_module)));
        it.add_filled("checks", checks(&state.checks));
    }))
}

pub(super) fn outputs(state: &State) -> impl Json {
    map(state.outputs.iter().map(|(name, Output { value, sensitive })| {
        (name, object(move |it| _ = it.add("sensitive", *sensitive).add("value", value).add("type", value.ty())))
    }))
}

pub(super) fn root_module(state: &State, schemas: &Schemas) -> Result<impl Json, Diagnostic> {
    let mut modules = Modules::default();
    for (address, resource) in &state.resources {
        let provider = &resource.provider.source;
        let schema = schema_of(schemas, provider, &address.resource)?;
        for (key, instance) in resource.instances.iter() {
            for (deposed, stored) in instance.objects() {
                modules.add(
                    &address.module,
                    resource_text(&address.instance(key.clone()), provider, deposed, stored, &schema)?,
                );
            }
        }
    }
    Ok(modules.root())
}

fn resource_text(
    address: &InstanceAddress,
    provider: &ProviderSource,
    deposed: Option<DeposedKey>,
    stored: &Object,
    schema: &Schema,
) -> Result<String, Diagnostic> {
    let value = stored_value(address, stored, schema)?;
    let resource = object(|it| {
        it.add("address", string(address));
        write_names(it, address, provider);
        it.add("schema_version", stored.schema_version)
            .add("values", &value)
            .add("sensitive_values", Mask::Sensitive(&value));
        it.add_filled("depends_on", array(stored.dependencies.iter().map(string)));
        it.add_filled("tainted", stored.tainted).add_some("deposed_key", deposed.map(string));
        if let Some(identity) = &stored.identity {
            it.add("identity_schema_version", stored.identity_schema_version).add("identity", raw(identity));
        }
    });
    Ok(resource.to_text())
}

pub(super) fn write_names(it: &mut Members, address: &InstanceAddress, provider: &ProviderSource) {
    let InstanceAddress { resource, key, .. } = address;
    it.add("mode", mode_name(resource.mode)).add("type", &resource.type_name).add("name", &resource.name);
    it.add_some("index", Some(key).filter(|key| !key.is_none())).add("provider_name", string(provider));
}

pub(super) fn mode_name(mode: Mode) -> &'static str {
    if mode == Mode::Managed { "managed" } else { mode.keyword() }
}

/// Resources, already written, in their module instances.
#[derive(Default)]
pub(super) struct Modules(BTreeMap<ModuleInstance, Module>);

#[derive(Default)]
struct Module {
    resources: Vec<String>,
    children: BTreeSet<ModuleInstance>,
}

impl Modules {
    pub fn add(&mut self, module: &ModuleInstance, resource: String) {
        let resources = &mut self.0.entry(module.clone()).or_default().resources;
        resources.push(resource);
        if resources.len() == 1 {
            let mut child = module.clone();
            while let Some(parent) = child.parent().map(|(parent, _)| parent) {
                self.0
                    .entry(parent.clone())
                    .or_default()
                    .children
                    .insert(std::mem::replace(&mut child, parent.clone()));
            }
        }
    }

    pub fn root(self) -> impl Json {
        object(move |it| self.write(it, &ModuleInstance::root()))
    }

    fn write(&self, it: &mut Members, address: &ModuleInstance) {
        let Some(module) = self.0.get(address) else { return };
        it.add_filled("resources", array(module.resources.iter().map(raw))).add_filled("address", string(address));
        it.add_filled("child_modules", array(module.children.iter().map(|child| object(|it| self.write(it, child)))));
    }
}
