//! What `-parallelism` has asked for.

use std::collections::BTreeMap;

use terrane_diagnostic::Diagnostic;
use terrane_model::ProviderSource;

/// The providers that wait and try again when a cloud throttles them. Others give up, get banned, or start a process.
const RETRYING: [&str; 6] = ["aws", "awscc", "azuread", "azurerm", "google", "google-beta"];
const PUBLISHERS: [&str; 2] = ["hashicorp", "opentofu"];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parallelism {
    pub overall: Overall,
    /// A limit of its own for each provider of this type, which all its configurations share.
    pub by_provider: BTreeMap<String, usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overall {
    /// Reads are paced for the providers that are known to retry.
    Default,
    /// Reads and writes are paced for every provider.
    Auto,
    /// This many objects at once, in the order of the graph.
    Fixed(usize),
}

impl Parallelism {
    pub const USUAL_SLOTS: usize = 10;

    pub const fn of(overall: Overall) -> Parallelism {
        Parallelism { overall, by_provider: BTreeMap::new() }
    }

    /// How many jobs run at once that have no other limit.
    pub fn slots(&self) -> usize {
        match self.overall {
            Overall::Fixed(slots) => slots,
            Overall::Default | Overall::Auto => Parallelism::USUAL_SLOTS,
        }
    }

    /// Whether its objects are read ahead of the graph, and at their own pace unless the provider has a limit.
    pub(crate) fn hastens_reads(&self, provider: &ProviderSource) -> bool {
        match self.overall {
            Overall::Default => retries_when_throttled(provider),
            Overall::Auto => true,
            Overall::Fixed(_) => false,
        }
    }

    /// It is no error, since one setting may serve many folders.
    pub fn advice_on_idle_limits<'s>(&self, providers: impl Iterator<Item = &'s ProviderSource>) -> Vec<Diagnostic> {
        let types: Vec<_> = providers.map(|provider| &*provider.name).collect();
        let idle = self.by_provider.iter().filter(|(name, _)| !types.contains(&name.as_str()));
        let advice = |(name, limit)| {
            Diagnostic::advice(format!("-parallelism={name}={limit} limits nothing"))
                .detail(format!("This run has no provider of the type {name:?}."))
                .hint(format!("Name one by the last part of its source address: {}.", types.join(", ")))
        };
        idle.map(advice).collect()
    }
}

impl Default for Parallelism {
    fn default() -> Parallelism {
        Parallelism::of(Overall::Default)
    }
}

pub fn retries_when_throttled(provider: &ProviderSource) -> bool {
    PUBLISHERS.contains(&&*provider.namespace) && RETRYING.contains(&&*provider.name)
}
