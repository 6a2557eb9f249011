//! The providers that a configuration and a state use, each with what could stand in for its package.

use std::collections::{BTreeMap, BTreeSet};

use terrane_config::{Config, Version};
use terrane_diagnostic::Diagnostic;
use terrane_environment::Environment;
use terrane_install::{Need, StandIn};
use terrane_model::{Mode, ProviderSource, State};
use terrane_plugin::PluginFactory;

type TypesByProvider<'a> = BTreeMap<&'a ProviderSource, BTreeSet<(Mode, &'a str)>>;

pub fn needs(environment: &Environment, config: Option<&Config>, state: &State) -> Result<Vec<Need>, Diagnostic> {
    let configured = config.map(Config::provider_requirements).unwrap_or_default();
    let mut types = types_in_use(config, state);
    let mut requirements = configured.clone();
    for source in types.keys() {
        requirements.entry((*source).clone()).or_default();
    }

    let reattached = PluginFactory::reattached(environment)?;
    let mut needs = Vec::new();
    for (source, constraints) in requirements {
        let allows = |[major, minor, patch]: [u64; 3]| constraints.allows(&Version::new(major, minor, patch));
        let stand_in = if reattached.contains_key(&source) {
            StandIn::Reattached
        } else if terrane_builtin::covers(&source, allows, types.remove(&source).unwrap_or_default()) {
            StandIn::BuiltIn
        } else {
            StandIn::None
        };
        needs.push(Need { only_in_state: !configured.contains_key(&source), source, constraints, stand_in });
    }
    Ok(needs)
}

fn types_in_use<'a>(config: Option<&'a Config>, state: &'a State) -> TypesByProvider<'a> {
    let mut types = TypesByProvider::new();
    if let Some(config) = config {
        for (name, resource) in config.nodes().flat_map(|node| &node.module.resources) {
            types.entry(&resource.provider.source).or_default().insert((name.mode, &*name.type_name));
        }
    }
    for (address, resource) in &state.resources {
        let name = &address.resource;
        types.entry(&resource.provider.source).or_default().insert((name.mode, &*name.type_name));
    }
    types
}
