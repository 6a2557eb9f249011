//! The providers that a whole tree of modules requires.

use std::collections::BTreeMap;

use terrane_diagnostic::{Span, Spanned};
use terrane_model::ProviderSource;

use super::Config;
use crate::files::is_query;
use crate::{Constraints, Module};

/// The providers that are needed, each with all the constraints on its version.
pub type Requirements = BTreeMap<ProviderSource, Constraints>;

impl Module {
    /// Those that this module declares, configures or uses, the language's built-in one included.
    pub fn provider_requirements(&self) -> Requirements {
        let declared = self.required_providers.values().map(|it| (&it.source, it.version.as_ref()));
        let configured = self.providers.values().map(|it| (&it.source, it.version.as_ref()));
        let generated = self
            .imports
            .iter()
            .filter(|import| import.to.modules.is_empty() && !self.resources.contains_key(&import.to.resource));
        let used = self.resources.values().map(|it| &it.provider).chain(generated.map(|it| &it.provider));
        let mut requirements = Requirements::new();
        for (source, version) in declared.chain(configured).chain(used.map(|it| (&it.source, None))) {
            let constraints = requirements.entry(source.clone()).or_default();
            if let Some(Spanned { value, .. }) = &version {
                constraints.merge(value);
            }
        }
        requirements
    }
}

impl Config {
    /// Those of every module together.
    pub fn provider_requirements(&self) -> Requirements {
        let mut all = Requirements::new();
        for (source, constraints) in self.nodes().flat_map(|node| node.module.provider_requirements()) {
            all.entry(source).or_default().merge(&constraints);
        }
        all
    }

    /// Each provider that only query files name, with one such place. `init` does not read those files.
    pub fn providers_only_in_queries(&self) -> BTreeMap<&ProviderSource, &Span> {
        let mut places = Vec::new();
        for module in self.nodes().map(|node| &node.module) {
            places.extend(module.required_providers.values().map(|it| (&it.source, &it.span)));
            places.extend(module.resources.values().map(|it| (&it.provider.source, &it.span)));
            places.extend(module.providers.values().map(|it| (&it.source, &it.span)));
        }
        let (in_queries, elsewhere): (BTreeMap<_, _>, BTreeMap<_, _>) =
            places.into_iter().partition(|(_, place)| is_query(place.source().name()));
        in_queries.into_iter().filter(|(source, _)| !elsewhere.contains_key(source)).collect()
    }
}
