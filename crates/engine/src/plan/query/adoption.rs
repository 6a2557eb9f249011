//! The resources that `-generate-config-out` declares for the results of a list.
//!
//! They are Terraform's to the letter, even where a plan will refuse them or an object is managed already. Advice
//! says so.

use rustc_hash::FxHashMap;
use terrane_diagnostic::{Diagnostic, Reported, bullets};
use terrane_model::{Adoption, Found, InstanceAddress, Mode, ResourceName, State};
use terrane_provider::{Listed, ResourceType};
use terrane_value::{Value, json};

use crate::instance::Instance;
use crate::object::{as_written, config_from_state};

const MOST_NAMED: usize = 5;

pub struct Adopter<'a> {
    pub instance: &'a Instance<'a>,
    /// The managed resource type.
    pub ty: ResourceType<'a>,
    /// Of the list, among the instances of its block.
    pub position: usize,
}

impl Adopter<'_> {
    /// Gives each of `found` its adoption. `listed` are the same objects, with their secrets.
    pub fn adopt(&self, listed: &[Listed], found: &mut [Found], state: &State) -> Result<(), Reported> {
        let owners = self.owners_by_identity(state);
        let (mut managed, mut refused) = (Vec::new(), Vec::new());
        for (index, (listed, found)) in listed.iter().zip(found).enumerate() {
            let resource = self.resource_name(index);
            let arguments = self.arguments(&listed.object)?;
            if let Some(owner) = owners.get(&listed.identity.hash_text()) {
                managed.push(format!("{resource}: managed as {owner}"));
            } else if let Some(reason) = arguments.as_ref().and_then(|arguments| self.refusal(arguments)) {
                refused.push(format!("{resource}: {reason}"));
            }
            found.adoption = Some(Adoption { resource, arguments });
        }
        let sink = self.instance.walk.sink;
        if !managed.is_empty() {
            sink.report(self.instance.locate(managed_already(&managed)));
        }
        if !refused.is_empty() {
            sink.report(self.instance.locate(in_need_of_editing(&refused)));
        }
        Ok(())
    }

    /// As in Terraform, a key of `for_each` counts only by its position.
    fn resource_name(&self, index: usize) -> ResourceName {
        let InstanceAddress { resource: list, key, .. } = &self.instance.address;
        let name = if key.is_none() {
            format!("{}_{index}", list.name)
        } else {
            format!("{}_{}_{index}", list.name, self.position)
        };
        ResourceName { mode: Mode::Managed, type_name: list.type_name.clone(), name: name.into() }
    }

    fn arguments(&self, object: &Value) -> Result<Option<Value>, Reported> {
        if object.is_null() {
            return Ok(None);
        }
        if !self.instance.block.capabilities.generates_config {
            return Ok(Some(config_from_state(&self.ty.schema.block, object)));
        }
        self.instance.accept(self.instance.provider.generate_config(self.ty, object)).map(Some)
    }

    /// The first error that the provider finds in the block as it will be written, which has no secret to quote.
    fn refusal(&self, arguments: &Value) -> Option<String> {
        let answer = self.instance.provider.validate(self.ty, &as_written(&self.ty.schema.block, arguments));
        let errors = answer.problems.into_iter().filter(|problem| problem.diagnostic.is_error());
        let described = errors.map(|problem| match problem.path {
            Some(path) => format!("{} ({})", problem.diagnostic.summary, path.to_string().trim_start_matches('.')),
            None => problem.diagnostic.summary.clone(),
        });
        // Providers report in no fixed order.
        described.min()
    }

    /// The instances of this type that the state has.
    fn owners_by_identity(&self, state: &State) -> FxHashMap<String, InstanceAddress> {
        let mut owners = FxHashMap::default();
        let Some(schema) = &self.ty.schema.identity else { return owners };
        for (address, _, instance) in state.instances() {
            if *address.resource.type_name == *self.ty.name
                && let Some(stored) = instance.current.as_ref().and_then(|object| object.identity.as_ref())
                && let Ok(identity) = json::decode(stored, schema.block.ty())
            {
                owners.insert(identity.hash_text(), address);
            }
        }
        owners
    }
}

fn managed_already(cases: &[String]) -> Diagnostic {
    Diagnostic::advice("Some results are managed already")
        .detail(format!("The state has their objects:{}", bullets(cases, MOST_NAMED)))
        .hint("Delete their generated blocks, or two resources will manage one object.")
}

fn in_need_of_editing(cases: &[String]) -> Diagnostic {
    Diagnostic::advice("Some generated blocks need editing")
        .detail(format!("The provider will refuse them in a plan:{}", bullets(cases, MOST_NAMED)))
        .hint(
            "Correct them. Or delete those resource blocks, and any `provider` without an alias in their imports. \
             Then `terrane plan -generate-config-out=FILE` writes them without what the provider refuses.",
        )
}
