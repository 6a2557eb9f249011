//! Runs the `list` blocks of a query, and keeps what they find.

mod adoption;

use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use terrane_config::{Config, Resource};
use terrane_diagnostic::{Diagnostic, Reported};
use terrane_model::schema::Schema;
use terrane_model::{Event, Found, InstanceKey, Listing, Mode, ModuleInstance, ResourceAddress, State, Target};
use terrane_provider::{Listed, ResourceType};
use terrane_value::Value;

use self::adoption::Adopter;
use crate::graph::{Block, Declaration};
use crate::instance::{DEFAULT_LIST_LIMIT, Instance, ListArguments};
use crate::nodes::start_instances;
use crate::object::as_written;
use crate::schedule::Remaining;
use crate::walk::Walk;

/// What a query is to write for each object that it finds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Generate {
    Nothing,
    ResourceAndImport,
}

pub struct Query {
    generate: Generate,
    /// Each with the number of blocks that its own block waits for.
    listings: Mutex<Vec<(usize, Listing)>>,
}

/// One instance of a `list` block.
struct Search<'a> {
    instance: &'a Instance<'a>,
    declared: &'a Resource,
    /// Of the managed resource type.
    schema: &'a Arc<Schema>,
    /// Among the instances of its block.
    position: usize,
}

pub fn list_targets(config: &Config) -> Result<Vec<Target>, Diagnostic> {
    let mut targets = Vec::new();
    for name in config.root().resources.keys().filter(|name| name.mode == Mode::List) {
        targets.push(Target::Resource(ResourceAddress { module: ModuleInstance::root(), resource: name.clone() }));
    }
    if targets.is_empty() {
        return Err(Diagnostic::error("No resources to query")
            .detail("The configuration has no list block.")
            .hint("Write one in a file whose name ends in .tfquery.hcl, beside the root module's .tf files."));
    }
    Ok(targets)
}

impl Query {
    pub fn new(generate: Generate) -> Query {
        Query { generate, listings: Mutex::default() }
    }

    /// Each comes after those that it refers to, whichever provider was the quicker.
    pub fn into_listings(self) -> Vec<Listing> {
        let mut listings = self.listings.into_inner();
        listings.sort_by_cached_key(|(awaited, listing)| (*awaited, listing.address.clone()));
        listings.into_iter().map(|(_, listing)| listing).collect()
    }

    pub fn start_list<'w>(
        &'w self,
        walk: &'w Walk<'w>,
        block: &'w Block<'w>,
        state: &'w State,
    ) -> Result<Remaining<'w>, Reported> {
        let (Declaration::Declared(declared), Some(schema)) = (block.declaration, &block.listed_schema) else {
            return Ok(Remaining::Nothing);
        };
        // Only the root module has lists, so there is one frame.
        let Some(root) = walk.values().frames_of(block.node).first() else { return Ok(Remaining::Nothing) };
        let instances = walk.known_instances(root, &declared.repetition)?;
        let positions: FxHashMap<InstanceKey, usize> = instances.into_iter().map(|(key, _)| key).zip(0..).collect();
        start_instances(walk, block, move |instance, declared| {
            self.run(&Search { instance, declared, schema, position: positions[&instance.address.key] }, state)
        })
    }

    /// Gives the value that references to the instance see.
    fn run(&self, search: &Search, state: &State) -> Result<Value, Reported> {
        let Instance { walk, block, .. } = search.instance;
        let (config, listed) = search.ask_provider(self.generate)?;
        let mut listing = search.listing(&listed);
        if self.generate == Generate::ResourceAndImport {
            let adopter = Adopter { instance: search.instance, ty: search.listed_type(), position: search.position };
            adopter.adopt(&listed, &mut listing.found, state)?;
        }
        walk.context.emit(Event::ListFinished { listing: &listing });
        self.listings.lock().push((walk.graph.resources_behind(block.node).count(), listing));
        let data = Value::tuple(listed.into_iter().map(|listed| search.value_of(listed)));
        Ok(Value::object([("config", config), ("data", data)]))
    }
}

impl Search<'_> {
    fn listed_type(&self) -> ResourceType<'_> {
        ResourceType { mode: Mode::Managed, schema: self.schema, ..self.instance.ty() }
    }

    /// Also gives the configuration that it has asked with.
    fn ask_provider(&self, generate: Generate) -> Result<(Value, Vec<Listed>), Reported> {
        let Search { instance, declared, .. } = *self;
        let settings = declared.list();
        let ListArguments { config, mut request } = ListArguments::validated(instance, declared)?;
        if generate == Generate::ResourceAndImport {
            request.include_resource = true.into();
        }
        let written = settings.has_config.then_some(&config);
        instance.walk.context.emit(Event::ListStarted { address: &instance.address, config: written });
        let listed = instance.accept(instance.provider.list(instance.ty(), self.listed_type(), &request))?;
        if settings.limit.is_none() && listed.len() as u64 == DEFAULT_LIST_LIMIT {
            instance.walk.sink.report(instance.locate(may_be_cut_short()));
        }
        Ok((config, listed))
    }

    fn listing(&self, listed: &[Listed]) -> Listing {
        let found = listed.iter().map(|listed| Found {
            display_name: listed.display_name.clone(),
            identity: listed.identity.clone(),
            object: as_written(&self.schema.block, &listed.object),
            adoption: None,
        });
        Listing {
            address: self.instance.address.clone(),
            provider: format!("{}{}", self.declared.provider.name, self.instance.provider_address.key),
            schema: self.schema.clone(),
            found: found.collect(),
        }
    }

    fn value_of(&self, listed: Listed) -> Value {
        Value::object([
            ("display_name", Value::string(listed.display_name)),
            ("identity", listed.identity),
            ("state", self.schema.block.mark_sensitive(&listed.object)),
        ])
    }
}

fn may_be_cut_short() -> Diagnostic {
    Diagnostic::advice("A list may have more results")
        .detail(format!("It has stopped at {DEFAULT_LIST_LIMIT}, which is the limit unless one is set."))
        .hint("Set a higher `limit` in this block.")
}
