//! `import` blocks and the `import` command: which instance is to adopt which object.

use std::collections::BTreeMap;

use terrane_config::{Import, ImportId};
use terrane_diagnostic::{Diagnostic, Errors, Sink, did_you_mean};
use terrane_model::{Event, InstanceAddress, Mode, ModuleInstance, PlanMode, State, schema};
use terrane_syntax::Expression;
use terrane_value::{Marks, PathStep, Type, Value, convert};

use super::planner::Planner;
use super::request::Adoption;
use crate::context::Context;
use crate::evaluation::{BlockScope, Each, check_for_each};
use crate::graph::{Block, Graph, ModuleImport, Selection};
use crate::messages::placed;
use crate::validation::no_import_target;

/// The id or identity for each instance of the block that is to be imported, and is not in the state yet.
pub fn imports_of(
    planner: &Planner,
    block: &Block,
    declared: &[InstanceAddress],
) -> Result<BTreeMap<InstanceAddress, Value>, Errors> {
    let mut found = BTreeMap::new();
    if let Some(Adoption { address, id }) = planner.request.adoption
        && address.block() == block.address
    {
        check_declared(block, declared, address)?;
        found.insert(address.clone(), id.clone());
    }
    if planner.request.options.mode == PlanMode::Normal && !planner.walk.gaps().reaches(block.node) {
        for of_one_module in block.imports.chunk_by(|a, b| a.module == b.module) {
            let mut own = imports_of_module(planner, block, declared, of_one_module, &found)?;
            found.append(&mut own);
        }
    }
    found.retain(|address, _| planner.state.object(address, None).is_none());
    Ok(found)
}

/// An instance that an `outer` module imports is left to that, so that a caller can choose another object.
fn imports_of_module(
    planner: &Planner,
    block: &Block,
    declared: &[InstanceAddress],
    imports: &[ModuleImport],
    outer: &BTreeMap<InstanceAddress, Value>,
) -> Result<BTreeMap<InstanceAddress, Value>, Errors> {
    let mut found = BTreeMap::new();
    for &ModuleImport { module, import } in imports {
        for frame in planner.walk.values().frames(module) {
            let outside = planner.walk.scope(frame);
            wait_for_upstream(planner, block, outside, import.for_each.as_ref())?;
            for each in repetitions(outside, import)? {
                let scope = outside.with_each(&each);
                let (ImportId::Id(id) | ImportId::Identity(id)) = &import.id;
                wait_for_upstream(planner, block, scope, Some(id))?;
                let address = target(scope, &frame.address, import)?;
                if outer.contains_key(&address) {
                    continue;
                }
                check_declared(block, declared, &address).map_err(|error| error.at(&import.to.span))?;
                if found.insert(address.clone(), requested(scope, block, import)?).is_some() {
                    return Err(duplicate(&address, import).into());
                }
            }
        }
    }
    Ok(found)
}

/// An orphan gets the instances that its imports name.
fn check_declared(block: &Block, declared: &[InstanceAddress], address: &InstanceAddress) -> Result<(), Diagnostic> {
    if block.is_declared() && declared.binary_search(address).is_err() {
        return Err(no_import_target(address).hint("Give the key of an instance that `count` or `for_each` makes."));
    }
    Ok(())
}

/// An import needs known values, and another root's apply may be all that they lack.
fn wait_for_upstream(
    planner: &Planner,
    block: &Block,
    scope: BlockScope,
    needed: Option<&Expression>,
) -> Result<(), Errors> {
    if let Some(needed) = needed
        && let Some(wait) = planner.walk.foresight.wait_at(block.node, "The objects to import", Some(needed.span()))
        && scope.evaluate(needed)?.has_unknown()
    {
        return Err(wait.into());
    }
    Ok(())
}

/// Unlike a resource's, the `for_each` of an import takes lists too.
fn repetitions(scope: BlockScope, import: &Import) -> Result<Vec<Each>, Errors> {
    let Some(expression) = &import.for_each else { return Ok(vec![Each::default()]) };
    let collection = scope.evaluate(expression)?;
    check_for_each(&collection, expression)?;
    if collection.element_count().is_none() || collection.has_unknown() {
        return Err(Diagnostic::error("Invalid for_each argument")
            .at(expression.span())
            .detail("The `for_each` of an import must be a collection that is wholly known during the plan.")
            .hint("Base it on variables, locals or data sources.")
            .into());
    }
    let mut repetitions = Vec::new();
    for (step, value) in collection.steps() {
        let key = match step {
            PathStep::Attribute(name) => Value::string(name),
            PathStep::Index(key) => key,
        };
        repetitions.push(Each { key: Some(key), value: Some(value.clone()) });
    }
    Ok(repetitions)
}

fn target(scope: BlockScope, from: &ModuleInstance, import: &Import) -> Result<InstanceAddress, Errors> {
    let mut module = from.clone();
    for (name, key) in &import.to.modules {
        module = module.child(name, scope.instance_key(key.as_ref())?);
    }
    let key = scope.instance_key(import.to.key.as_ref())?;
    Ok(InstanceAddress { module, resource: import.to.resource.clone(), key })
}

/// The id or the identity that an import gives.
fn requested(scope: BlockScope, block: &Block, import: &Import) -> Result<Value, Errors> {
    let (ImportId::Id(expression) | ImportId::Identity(expression)) = &import.id;
    let invalid = |cause: &str, hint: &str| {
        Errors::from(Diagnostic::error("Invalid import id").at(expression.span()).detail(cause).hint(hint))
    };
    let ty = match (&import.id, &block.schema.identity) {
        (ImportId::Id(_), _) => Type::String,
        (ImportId::Identity(_), Some(identity)) => identity_type(&identity.block),
        (ImportId::Identity(_), None) => {
            return Err(invalid(
                &format!("{} has no identity.", block.address.resource.type_name),
                "Use `id` instead.",
            ));
        }
    };
    let value = convert(&scope.evaluate(expression)?, &ty).map_err(|cause| {
        invalid(&format!("It does not fit: {cause}."), "See the provider's documentation on importing.")
    })?;
    if value.has_unknown() {
        let cause = "It depends on values that are known only after an apply.";
        return Err(invalid(cause, "Use a variable, a local or a data source."));
    }
    if value.deep_marks().intersects(Marks::SENSITIVE | Marks::EPHEMERAL) {
        let cause = "It is sensitive or ephemeral, and a plan shows it.";
        return Err(invalid(cause, "Use nonsensitive() if it is safe to show."));
    }
    if value.is_null() || value.as_str() == Some("") {
        return Err(invalid("It is null or empty.", "Give the id of the object."));
    }
    Ok(value)
}

/// An import need give only the attributes that are required.
fn identity_type(identity: &schema::Block) -> Type {
    let types = identity.attributes.iter().map(|(name, attribute)| (name.clone(), attribute.ty.clone()));
    let optional = identity.attributes.iter().filter(|(_, attribute)| !attribute.required);
    Type::object_with_optional(types, optional.map(|(name, _)| name.clone()))
}

fn duplicate(address: &InstanceAddress, import: &Import) -> Diagnostic {
    Diagnostic::error(format!("Duplicate import configuration for {address}"))
        .at(&import.span)
        .detail("Only one object can be imported to an address.")
        .hint("Remove one import.")
}

/// Refuses each `import` block that the run takes in, and whose target has no `resource` block.
pub fn check_import_targets(graph: &Graph, selection: &Selection, sink: &Sink) {
    for block in graph.blocks.iter().filter(|block| !block.is_declared() && selection.has(block.node)) {
        for ModuleImport { import, .. } in &block.imports {
            let hint = "Add its resource block, or have one written with -generate-config-out=FILE.";
            sink.report(no_import_target(&block.address).at(&import.to.span).hint(hint));
        }
    }
}

/// An object that is imported to a key which turns out not to be declared would be destroyed by the next apply.
pub fn undecided_target(address: &InstanceAddress, repetition: &Expression) -> Diagnostic {
    Diagnostic::error("The instances of the import target are not known")
        .at(repetition.span())
        .detail(format!("This needs values that only an apply can tell, so it may or may not make {address}."))
        .hint("First import or apply what it needs.")
}

/// Refuses the `import` command for a block whose provider is left unconfigured.
pub fn check_provider_is_not_needed(planner: &Planner, block: &Block) -> Result<(), Diagnostic> {
    let Some(Adoption { address, .. }) = planner.request.adoption else { return Ok(()) };
    if address.block() != block.address {
        return Ok(());
    }
    let error = Diagnostic::error("The settings of the import's provider are not known")
        .detail(format!(
            "They need objects that do not exist yet, so {address} might be looked for in the wrong place."
        ))
        .hint("First import or apply what they need.");
    Err(placed(error, planner.walk.context.config.provider_config(&block.provider).map(|config| &config.span)))
}

/// The `import` command needs a declared resource, and an address that has no object.
pub fn check_adoptable(context: &Context, state: &State, adoption: Adoption) -> Result<(), Diagnostic> {
    let Adoption { address, id } = adoption;
    let config = context.config;
    if address.resource.mode != Mode::Managed {
        let error = Diagnostic::error("Only a managed resource can be imported");
        return Err(error.hint("Give the address of a `resource` block."));
    }
    if config.resource(&address.block()).is_none() {
        let declared = config.module(&address.module.path()).into_iter().flat_map(|module| module.resources.keys());
        let hint = did_you_mean(&address.resource.to_string(), declared.map(ToString::to_string));
        return Err(no_import_target(address).hint(hint.unwrap_or_else(|| "Add its resource block first.".into())));
    }
    if state.object(address, None).is_some() {
        // Terraform announces the import before it finds the place taken.
        context.emit(Event::ImportStarted { address, requested: id, planned: false });
        return Err(Diagnostic::error("Resource already managed by Terraform")
            .detail(format!("The state has an object at {address} already."))
            .hint("To import another one there, first run `terrane state rm` on it."));
    }
    Ok(())
}
