//! A move between two states, as the writes that make it up.
//!
//! Invariant: after any of the writes each object is in at least one state, and marked in each that should lose it.
//! From there the same move can be finished or undone.

use std::collections::BTreeSet;

use terrane_diagnostic::Diagnostic;
use terrane_model::state::{Instance, MoveSide, OpenMove};
use terrane_model::{InstanceAddress, State};

use crate::edit;

const NOTICE: &str = "A move between two states has not finished";

pub struct Transfer {
    /// Says what is to move. It has no instances yet.
    pub mark: OpenMove,
    pub source: State,
    pub destination: State,
}

pub struct Writes {
    pub in_order: Vec<(MoveSide, State)>,
    pub instances: usize,
    /// Those that pass from one state to the other by these writes.
    pub moves: Vec<edit::Move>,
}

impl Transfer {
    /// Makes the move, or what is left of it.
    pub fn finish(mut self) -> Result<Writes, Diagnostic> {
        let leaving = self.take_mark(MoveSide::Source);
        let arrived = self.take_mark(MoveSide::Destination);
        let copies = if leaving.is_some() || arrived.is_some() { self.copies() } else { Vec::new() };
        if let Some(arrived) = arrived
            && leaving.is_none()
            && copies.is_empty()
        {
            return Ok(Writes {
                in_order: vec![(MoveSide::Destination, self.destination)],
                instances: arrived.len(),
                moves: Vec::new(),
            });
        }
        let (mut emptied, mut filled) = (self.source.clone(), self.destination.clone());
        for address in copies {
            filled.remove_instance(&address);
        }
        let moves = edit::move_objects(&mut emptied, Some(&mut filled), &self.mark.from, &self.mark.to)?;
        check_none_is_marked(&emptied, &moves)?;
        let in_order = vec![
            self.marked(MoveSide::Source, &self.source, moves.iter().map(|(old, _)| old)),
            self.marked(MoveSide::Destination, &filled, moves.iter().map(|(_, new)| new)),
            (MoveSide::Source, emptied),
            (MoveSide::Destination, filled),
        ];
        Ok(Writes { in_order, instances: moves.len(), moves })
    }

    /// Takes back a move whose objects the source still has.
    pub fn undo(mut self) -> Result<Writes, Diagnostic> {
        let arrived = self.take_mark(MoveSide::Destination);
        let Some(leaving) = self.take_mark(MoveSide::Source) else {
            let OpenMove { from, to, to_root, .. } = &self.mark;
            let hint = match arrived {
                Some(_) => "The objects have all arrived. Run this without -undo, and then move them back.",
                None => "Give the addresses and the root that the warning names. A finished move can be moved back.",
            };
            let detail = format!("This state has no unfinished move of {from} to {to} in {to_root}.");
            return Err(Diagnostic::error("There is no such move to undo").detail(detail).hint(hint));
        };
        for address in self.copies() {
            self.destination.remove_instance(&address);
        }
        let in_order = vec![(MoveSide::Destination, self.destination), (MoveSide::Source, self.source)];
        Ok(Writes { in_order, instances: leaving.len(), moves: Vec::new() })
    }

    /// The instances that an earlier try has marked.
    fn take_mark(&mut self, side: MoveSide) -> Option<BTreeSet<InstanceAddress>> {
        let state = if side == MoveSide::Source { &mut self.source } else { &mut self.destination };
        let wanted = OpenMove { side, ..self.mark.clone() };
        let is_this = |open: &OpenMove| OpenMove { instances: BTreeSet::new(), ..open.clone() } == wanted;
        let position = state.open_moves.iter().position(is_this)?;
        Some(state.open_moves.remove(position).instances)
    }

    /// What the destination has of the source's objects. No mark can tell: another tool may have dropped it, or made a
    /// new object under it.
    fn copies(&self) -> Vec<InstanceAddress> {
        let OpenMove { from, to, .. } = &self.mark;
        let mut copies = Vec::new();
        // What the source has lost since is no copy, and stays where it is.
        let moves = edit::move_objects(&mut self.source.clone(), Some(&mut State::default()), from, to);
        for (old, new) in moves.unwrap_or_default() {
            if let (Some(original), Some(other)) = (self.source.instance(&old), self.destination.instance(&new))
                && is_same_object(original, other)
            {
                copies.push(new);
            }
        }
        copies
    }

    fn marked<'a>(
        &self,
        side: MoveSide,
        state: &State,
        instances: impl Iterator<Item = &'a InstanceAddress>,
    ) -> (MoveSide, State) {
        let mut state = state.clone();
        state.open_moves.push(OpenMove { side, instances: instances.cloned().collect(), ..self.mark.clone() });
        (side, state)
    }
}

/// A refresh may have changed either of them, but not its id.
fn is_same_object(one: &Instance, other: &Instance) -> bool {
    match (&one.current, &other.current) {
        (Some(one), Some(other)) => {
            one.attributes == other.attributes
                || one.attributes.id().is_some_and(|id| other.attributes.id() == Some(id))
        }
        _ => one == other,
    }
}

/// What every command says that reads a state with this mark.
pub(crate) fn notice(open: &OpenMove) -> Diagnostic {
    Diagnostic::advice(NOTICE)
        .detail(format!("{} Both states may have it, and no plan will destroy it until that is settled.", route(open)))
        .hint(open.way_out())
}

pub fn is_notice(diagnostic: &Diagnostic) -> bool {
    diagnostic.summary == NOTICE
}

/// `moves` are those that have left `source`.
pub fn check_none_is_marked(source: &State, moves: &[edit::Move]) -> Result<(), Diagnostic> {
    let is_in_the_way = |open: &&OpenMove| moves.iter().any(|(old, _)| open.instances.contains(old));
    let Some(open) = source.open_moves.iter().find(is_in_the_way) else { return Ok(()) };
    Err(Diagnostic::error("Another move of these objects has not finished").detail(route(open)).hint(open.way_out()))
}

fn route(open: &OpenMove) -> String {
    let [source, destination] = &open.workspaces;
    let route = match open.side {
        MoveSide::Source => format!("{} was being moved to {}", open.from, open.to_root),
        MoveSide::Destination => format!("{} was being moved here from {}", open.to, open.from_root),
    };
    if open.workspaces.iter().all(|workspace| workspace == crate::DEFAULT_WORKSPACE) {
        return format!("{route}.");
    }
    format!("{route}, from the workspace {source:?} to {destination:?}.")
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use terrane_model::state::{Attributes, Object};
    use terrane_model::{ProviderAddress, ProviderSource};

    use super::*;

    /// Each object is known by its key, wherever it is.
    fn state(addresses: &str) -> State {
        let provider = ProviderAddress::root_default(ProviderSource::implied("t"));
        let mut state = State::default();
        for address in addresses.split_whitespace() {
            let address: InstanceAddress = address.parse().unwrap();
            let object = Object { attributes: Attributes::Json(address.key.to_string().into()), ..Object::default() };
            state.set_object(&address, None, &provider, Some(Arc::new(object)));
        }
        state
    }

    fn transfer([source, destination]: &[State; 2], to_root: &str) -> Transfer {
        let mark = OpenMove {
            side: MoveSide::Source,
            from: "t.a".parse().unwrap(),
            to: "module.m.t.b".parse().unwrap(),
            to_root: to_root.into(),
            from_root: "../old".into(),
            workspaces: ["default".into(), "default".into()],
            instances: BTreeSet::new(),
        };
        Transfer { mark, source: source.clone(), destination: destination.clone() }
    }

    /// The two states after each of the writes.
    fn cuts(start: &[State; 2], writes: Writes) -> Vec<[State; 2]> {
        let mut states = start.clone();
        let write = |(side, state)| {
            states[usize::from(side == MoveSide::Destination)] = state;
            states.clone()
        };
        writes.in_order.into_iter().map(write).collect()
    }

    fn before() -> [State; 2] {
        [state("t.a[0] t.a[1] t.stays[2]"), state("t.here[3]")]
    }

    fn after() -> [State; 2] {
        [state("t.stays[2]"), state("module.m.t.b[0] module.m.t.b[1] t.here[3]")]
    }

    fn assert_nothing_is_lost_or_exposed([source, destination]: &[State; 2]) {
        let is_in_source = source.instance(&"t.a[1]".parse().unwrap()).is_some();
        let is_in_destination = destination.instance(&"module.m.t.b[1]".parse().unwrap()).is_some();
        assert!(is_in_source || is_in_destination);
        if is_in_source && is_in_destination {
            assert_eq!((source.open_moves.len(), destination.open_moves.len()), (1, 1));
        }
    }

    #[test]
    fn a_move_that_is_cut_anywhere_can_be_finished_even_if_that_is_cut_too() {
        let mut unfinished = vec![(before(), 2)];
        while let Some((start, tries_left)) = unfinished.pop() {
            let mut cuts = cuts(&start, transfer(&start, "../new").finish().unwrap());
            assert_eq!(cuts.pop(), Some(after()));
            for cut in cuts {
                assert_nothing_is_lost_or_exposed(&cut);
                assert!(cut.iter().any(|state| !state.open_moves.is_empty()));
                if tries_left > 0 {
                    unfinished.push((cut, tries_left - 1));
                }
            }
        }
    }

    #[test]
    fn a_move_can_be_undone_until_the_source_has_lost_its_objects() {
        for (done, cut) in cuts(&before(), transfer(&before(), "../new").finish().unwrap()).iter().enumerate() {
            let Ok(writes) = transfer(cut, "../new").undo() else {
                assert!(done >= 2);
                continue;
            };
            let mut undoing = cuts(cut, writes);
            undoing.iter().for_each(assert_nothing_is_lost_or_exposed);
            assert_eq!(undoing.pop(), Some(before()));
        }
    }

    #[test]
    fn a_copy_is_known_without_its_mark_and_a_stranger_is_never_overwritten() {
        let [source, mut destination] = cuts(&before(), transfer(&before(), "../new").finish().unwrap()).remove(1);
        destination.open_moves.clear();
        let start = [source.clone(), destination];
        assert_eq!(cuts(&start, transfer(&start, "../new").finish().unwrap()).pop(), Some(after()));

        let mut occupied = state("module.m.t.b[0]");
        occupied.instance_mut(&"module.m.t.b[0]".parse().unwrap()).unwrap().current = Some(Arc::default());
        let start = [source, occupied];
        assert!(transfer(&start, "../new").finish().err().unwrap().detail.contains("something there already"));
        assert_eq!(cuts(&start, transfer(&start, "../new").undo().unwrap()).pop().unwrap()[1], start[1]);
    }

    #[test]
    fn marked_objects_go_nowhere_else() {
        let [source, _] = cuts(&before(), transfer(&before(), "../new").finish().unwrap()).remove(0);
        let refusal = transfer(&[source, State::default()], "../third").finish().err().unwrap();
        assert!(refusal.hint.as_ref().unwrap().ends_with("state mv -to-root='../new' 't.a' 'module.m.t.b'"));
    }
}
