//! Where each instance of a state is while the moves run.

use std::collections::BTreeMap;

use terrane_diagnostic::{Diagnostic, Sink};
use terrane_model::{InstanceAddress, State};

use super::pattern::{Part, Segment, covers, of_instance, to_target};
use super::statements::Statement;

/// The instances by their present place, each with the address that it is stored at.
pub struct Places(BTreeMap<Vec<Segment>, InstanceAddress>);

pub struct InstanceMove {
    pub from: InstanceAddress,
    pub to: InstanceAddress,
}

impl Places {
    pub fn of(state: &State) -> Places {
        Places(state.instances().map(|(address, ..)| (of_instance(&address), address)).collect())
    }

    /// A whole resource moves at once, and a call one instance at a time; either only if nothing is in its way.
    pub fn run(&mut self, statement: &Statement, sink: &Sink) {
        // What moves together, by the pattern that must be vacant for it.
        let mut units: BTreeMap<Vec<Segment>, Vec<Vec<Segment>>> = BTreeMap::new();
        for place in self.matching(&statement.from) {
            units.entry(unit_of(statement, place)).or_default().push(place.clone());
        }
        for (unit, members) in units {
            if self.matching(&unit).next().is_some() {
                sink.report(blocked(&members[0][..statement.from.len()], &unit));
                continue;
            }
            for place in members {
                if let Some(stored) = self.0.remove(&place) {
                    self.0.insert(statement.destination(&place), stored);
                }
            }
        }
    }

    /// The instances that have ended up elsewhere.
    pub fn into_moves(self) -> Vec<InstanceMove> {
        let mut moves = Vec::new();
        for (place, from) in self.0 {
            if let Ok(to) = to_target(&place).into_instance()
                && to != from
            {
                moves.push(InstanceMove { from, to });
            }
        }
        moves
    }

    fn matching<'p>(&'p self, pattern: &'p [Segment]) -> impl Iterator<Item = &'p Vec<Segment>> {
        // Up to its first wildcard, a pattern names one range of places.
        let prefix = match pattern.iter().position(|segment| segment.key.is_none()) {
            Some(wildcard) => &pattern[..=wildcard],
            None => pattern,
        };
        let candidates = self.0.range(prefix.to_vec()..).map(|(place, _)| place);
        candidates.take_while(move |place| covers(prefix, place)).filter(move |place| covers(pattern, place))
    }
}

/// The resource, the instance or the module instance that a place moves into.
fn unit_of(statement: &Statement, place: &[Segment]) -> Vec<Segment> {
    let mut unit = statement.destination(place);
    unit.truncate(statement.to.len());
    if let Some(last @ Segment { part: Part::Resource(_), .. }) = unit.last_mut()
        && let Some(wanted) = statement.to.last()
    {
        last.key = wanted.key.clone();
    }
    unit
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
