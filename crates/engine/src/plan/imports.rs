//! `import` blocks and the `import` command: which instance is to adopt which object.

use std::collections::BTreeMap;

use terrane_config::{Import, ImportId};
use terrane_diagnostic::{Diagnostic, did_you_mean};
use terrane_model::{Event, InstanceAddress, InstanceKey, Mode, ModuleInstance, PlanMode, State};
use terrane_syntax::Expression;
use terrane_value::{Marks, PathStep, Type, Value, convert};

use super::planner::Planner;
use crate::Context;
use crate::found::Diagnostics;
use crate::graph::{Block, Graph, ROOT};
use crate::walk::{BlockScope, Each, for_each_value};

impl Planner<'_> {
    /// The id or identity for each instance of the block that is to be imported, and is not in the state yet.
    pub(super) fn imports(
        &self,
        block: &Block,
        declared: &[InstanceAddress],
    ) -> Result<BTreeMap<InstanceAddress, Value>, Diagnostics> {
        let mut found = BTreeMap::new();
        let check_declared =
            |address: &InstanceAddress| match block.config.is_some() && declared.binary_search(address).is_err() {
                true => Err(no_target(address).hint("Give the key of an instance that `count` or `for_each` makes.")),
                false => Ok(()),
            };
        if let Some((address, id)) = self.request.adoption.filter(|(address, _)| address.block() == block.address) {
            check_declared(address)?;
            found.insert(address.clone(), id.clone());
        }
        for import in block.imports.iter().filter(|_| self.request.options.mode == PlanMode::Normal) {
            for frame in self.walk.frames(ROOT) {
                for each in repetitions(self.walk.scope(frame), import)? {
                    let scope = self.walk.scope(frame).with_each(&each);
                    let address = target(scope, import)?;
                    check_declared(&address).map_err(|error| error.at(&import.to.span))?;
                    if found.insert(address.clone(), requested(scope, block, import)?).is_some() {
                        let error =
                            Diagnostic::error(format!("Duplicate import configuration for {address}")).at(&import.span);
                        return Err(error
                            .detail("Only one object can be imported to an address.")
                            .hint("Remove one import.")
                            .into());
                    }
                }
            }
        }
        found.retain(|address, _| self.state.object(address, None).is_none());
        Ok(found)
    }
}

/// Unlike a resource's, the `for_each` of an import takes lists too.
fn repetitions(scope: BlockScope, import: &Import) -> Result<Vec<Each>, Diagnostics> {
    let Some(expression) = &import.for_each else { return Ok(vec![Each::default()]) };
    let collection = scope.evaluate(expression)?;
    for_each_value(&collection, expression)?;
    if collection.element_count().is_none() || collection.has_unknown() {
        let error = Diagnostic::error("Invalid for_each argument").at(expression.span());
        let detail = "The `for_each` of an import must be a collection that is wholly known during the plan.";
        return Err(error.detail(detail).hint("Base it on variables, locals or data sources.").into());
    }
    let each = |(step, value): (PathStep, &Value)| {
        let key = match step {
            PathStep::Attribute(name) => Value::string(name),
            PathStep::Index(key) => key,
        };
        Each { key: Some(key), value: Some(value.clone()) }
    };
    Ok(collection.steps().map(each).collect())
}

fn target(scope: BlockScope, import: &Import) -> Result<InstanceAddress, Diagnostics> {
    let key = |key: &Option<Expression>| key.as_ref().map_or(Ok(InstanceKey::None), |key| scope.instance_key(key));
    let module =
        import.to.modules.iter().try_fold(ModuleInstance::root(), |module, (name, chosen)| {
            key(chosen).map(|key| module.child(name, key))
        })?;
    Ok(InstanceAddress { module, resource: import.to.resource.clone(), key: key(&import.to.key)? })
}

fn requested(scope: BlockScope, block: &Block, import: &Import) -> Result<Value, Diagnostics> {
    let (ImportId::Id(expression) | ImportId::Identity(expression)) = &import.id;
    let invalid = |cause: String, hint: &str| {
        Diagnostic::error("Invalid import id").at(expression.span()).detail(cause).hint(hint)
    };
    let ty = match (&import.id, &block.schema.identity) {
        (ImportId::Id(_), _) => Type::String,
        (ImportId::Identity(_), Some(identity)) => {
            let attributes = &identity.block.attributes;
            let optional = attributes.iter().filter(|(_, it)| !it.required).map(|(name, _)| name.clone());
            Type::object_with_optional(attributes.iter().map(|(name, it)| (name.clone(), it.ty.clone())), optional)
        }
        (ImportId::Identity(_), None) => {
            return Err(
                invalid(format!("{} has no identity.", block.address.resource.type_name), "Use `id` instead.").into()
            );
        }
    };
    let value = convert(&scope.evaluate(expression)?, &ty).map_err(|cause| {
        invalid(format!("It does not fit: {cause}."), "See the provider's documentation on importing.")
    })?;
    let (cause, hint) = match () {
        () if value.has_unknown() => {
            ("depends on values that are known only after an apply", "Use a variable, a local or a data source.")
        }
        () if value.deep_marks().intersects(Marks::SENSITIVE | Marks::EPHEMERAL) => {
            ("is sensitive or ephemeral, and a plan shows it", "Use nonsensitive() if it is safe to show.")
        }
        () if value.is_null() || value.as_str() == Some("") => ("is null or empty", "Give the id of the object."),
        () => return Ok(value),
    };
    Err(invalid(format!("It {cause}."), hint).into())
}

fn no_target(address: &dyn std::fmt::Display) -> Diagnostic {
    Diagnostic::error("Configuration for import target does not exist")
        .detail(format!("The configuration does not declare {address}."))
}

pub fn check_configured(graph: &Graph) -> Diagnostics {
    let unconfigured = graph.blocks().filter(|(_, block)| block.config.is_none());
    let errors = unconfigured
        .flat_map(|(_, block)| block.imports.iter().map(|import| no_target(&block.address).at(&import.to.span)));
    errors
        .map(|error| error.hint("Add its resource block, or have one written with -generate-config-out=FILE."))
        .collect()
}

pub fn check_adoptable(
    context: &Context,
    state: &State,
    address: &InstanceAddress,
    requested: &Value,
) -> Result<(), Diagnostic> {
    let config = context.config;
    if address.resource.mode != Mode::Managed {
        return Err(Diagnostic::error("Only a managed resource can be imported")
            .hint("Give the address of a `resource` block."));
    }
    if config.resource(&address.block()).is_none() {
        let declared = config.module(&address.module.path()).into_iter().flat_map(|module| module.resources.keys());
        let hint = did_you_mean(&address.resource.to_string(), declared.map(ToString::to_string));
        return Err(no_target(address).hint(hint.unwrap_or_else(|| "Add its resource block first.".into())));
    }
    if state.object(address, None).is_none() {
        return Ok(());
    }
    // Terraform announces the import before it finds the place taken.
    context.observer.observe(&Event::ImportStarted { address, requested, planned: false });
    Err(Diagnostic::error("Resource already managed by Terraform")
        .detail(format!("The state has an object at {address} already."))
        .hint("To import another one there, first run `terrane state rm` on it."))
}
