//! `moved` blocks, and the moves that adding or dropping `count` implies. They rewrite the state before a plan.

mod pattern;
mod renames;
mod statements;

use std::collections::BTreeMap;

use terrane_config::Config;
use terrane_diagnostic::Diagnostic;
use terrane_model::state::Instance;
use terrane_model::{InstanceAddress, ModuleInstance, ProviderAddress, State, Target};

use crate::found::Diagnostics;
use crate::walk::Origin;
use pattern::{Part, Segment, covers, of_instance, to_target};
pub use renames::Renames;
use statements::Statement;

#[derive(Default)]
pub struct Moves {
    statements: Vec<Statement>,
    /// For each instance that has moved, where it was and with which provider.
    earlier: BTreeMap<InstanceAddress, (InstanceAddress, ProviderAddress)>,
}

/// The instances of a state by their present address, each with the one that it is stored at.
type Places = BTreeMap<Vec<Segment>, InstanceAddress>;

impl Moves {
    pub fn apply(config: &Config, state: &mut State, diagnostics: &mut Diagnostics) -> Moves {
        let statements = statements::in_order(config, state, diagnostics);
        let mut moves = Moves { statements, earlier: BTreeMap::new() };
        if moves.statements.is_empty() {
            return moves;
        }
        let mut places: Places = state.instances().map(|(address, ..)| (of_instance(&address), address)).collect();
        moves.statements.iter().for_each(|statement| run(statement, &mut places, diagnostics));

        let mut lifted: Vec<(InstanceAddress, ProviderAddress, Instance)> = Vec::new();
        for (place, stored) in places {
            if let Ok(address) = to_target(&place).into_instance()
                && address != stored
                && let Some((provider, instance)) = state.remove_instance(&stored)
            {
                moves.earlier.insert(address.clone(), (stored, provider.clone()));
                lifted.push((address, provider, instance));
            }
        }
        for (address, provider, instance) in lifted {
            let provider = provider_after_move(config, &address, provider);
            state.set_instance(&address, &provider, instance);
        }
        moves
    }

    pub fn earlier_address(&self, address: &InstanceAddress) -> Option<&InstanceAddress> {
        self.earlier.get(address).map(|(earlier, _)| earlier)
    }

    /// What an instance was, if its move has given it another type or provider.
    pub fn origin(&self, address: &InstanceAddress, provider: &ProviderAddress) -> Option<Origin> {
        let (earlier, earlier_provider) = self.earlier.get(address)?;
        let differs =
            earlier.resource.type_name != address.resource.type_name || earlier_provider.source != provider.source;
        differs.then(|| Origin {
            provider: earlier_provider.source.clone(),
            type_name: earlier.resource.type_name.clone(),
        })
    }

    /// A plan that took in only one end of a move would misjudge the other.
    pub fn check_covered(&self, is_covered: impl Fn(&InstanceAddress) -> bool) -> Result<(), Diagnostic> {
        let ends = self.earlier.iter().flat_map(|(address, (earlier, _))| [earlier, address]);
        let left_out: std::collections::BTreeSet<_> =
            ends.filter(|end| !is_covered(end)).map(InstanceAddress::resource_address).collect();
        if left_out.is_empty() {
            return Ok(());
        }
        let options: Vec<_> = left_out.iter().map(|address| format!("\n  -target='{address}'")).collect();
        Err(Diagnostic::error("Moved resource instances excluded by targeting")
            .detail("Some instances have moved, and the options leave them out.")
            .hint(format!("Plan without -target and -exclude, or take these in too:{}", options.concat())))
    }

    /// Refuses a move from something that is still declared. `instances` lists those of a module.
    pub fn check_sources(
        &self,
        instances: impl Fn(&terrane_model::ModulePath) -> Vec<ModuleInstance>,
        is_declared: impl Fn(&Target, bool) -> bool,
    ) -> Diagnostics {
        let check = |statement: &Statement| {
            let (module, span) = statement.written.as_ref()?;
            let relative = &statement.from[module.names().len()..];
            let is_whole = relative.last().is_some_and(|last| last.key.is_none());
            let mut sources = instances(module)
                .into_iter()
                .map(|module| to_target(&[&pattern::of_module(&module), relative].concat()));
            let declared = sources.find(|source| is_declared(source, is_whole))?;
            Some(
                Diagnostic::error("Moved object still exists")
                    .at(span)
                    .detail(format!("This block moves {declared} away, but the configuration still declares it."))
                    .hint(format!("Declare it as {} instead, or remove this block.", to_target(&statement.to))),
            )
        };
        self.statements.iter().filter_map(check).collect()
    }
}

/// An object of a block that is gone stays with the provider that made it.
fn provider_after_move(config: &Config, address: &InstanceAddress, stored: ProviderAddress) -> ProviderAddress {
    let block = address.block();
    let resolved =
        config.resource(&block).and_then(|resource| config.resolve_provider(&block.module, &resource.provider).ok());
    resolved.map(|resolved| resolved.address).filter(|address| address.source != stored.source).unwrap_or(stored)
}

fn matching<'p>(places: &'p Places, pattern: &'p [Segment]) -> impl Iterator<Item = &'p Vec<Segment>> {
    let fixed =
        pattern.iter().position(|segment| segment.key.is_none()).map_or(pattern, |wildcard| &pattern[..=wildcard]);
    let candidates = places.range(fixed.to_vec()..).map(|(place, _)| place);
    candidates.take_while(move |place| covers(fixed, place)).filter(move |place| covers(pattern, place))
}

/// A whole resource moves at once, and a call one instance at a time; either only if nothing is in its way.
fn run(statement: &Statement, places: &mut Places, diagnostics: &mut Diagnostics) {
    let Statement { from, to, .. } = statement;
    let mut units: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for place in matching(places, from) {
        let destination = statement.destination(place);
        let mut unit = destination[..to.len()].to_vec();
        if let (Some(last @ Segment { part: Part::Resource(_), .. }), Some(wanted)) = (unit.last_mut(), to.last()) {
            last.key = wanted.key.clone();
        }
        units.entry(unit).or_default().push((place.clone(), destination));
    }
    for (unit, members) in units {
        if matching(places, &unit).next().is_some() {
            diagnostics.push(blocked(&members[0].0[..from.len()], &unit));
            continue;
        }
        for (place, destination) in members {
            let stored = places.remove(&place);
            places.extend(stored.map(|stored| (destination, stored)));
        }
    }
}

fn blocked(from: &[Segment], to: &[Segment]) -> Diagnostic {
    Diagnostic::warning("Unresolved resource instance address changes")
        .detail(format!(
            "{} could not move to {}, where an object exists already. It will be destroyed.",
            to_target(from),
            to_target(to)
        ))
        .hint("To keep it, move or remove the other object first, with `terrane state mv` or `terrane state rm`.")
}
