//! Finds the objects that one root's plan destroys, and that another root's plan would create again.

use std::collections::HashMap;

use terrane_engine::{Configured, Context, Stage, Substitutes};
use terrane_model::{Action, Plan, ResourceChange, change_at};

use super::renames::Deletes;

/// The caller gives each root a number.
pub struct Transfer<'a> {
    pub source: usize,
    pub delete: &'a ResourceChange,
    pub destination: usize,
    pub create: &'a ResourceChange,
}

pub struct TransferSearch<'a> {
    deletes: Deletes<'a>,
    /// The root of each delete. Two roots may have one address.
    sources: HashMap<*const ResourceChange, usize>,
    found: Vec<Transfer<'a>>,
}

impl<'a> TransferSearch<'a> {
    pub fn among(plans: impl Iterator<Item = (usize, &'a Plan)>) -> TransferSearch<'a> {
        let mut search = TransferSearch { deletes: Deletes::default(), sources: HashMap::new(), found: Vec::new() };
        for (root, plan) in plans {
            search.deletes.add_those_of(plan);
            let deletes = plan.changes.iter().filter(|change| change.action == Action::Delete);
            search.sources.extend(deletes.map(|delete| (std::ptr::from_ref(delete), root)));
        }
        search
    }

    /// Looks at the creates of one root. One that is matched takes the old object's value, for those that refer to it.
    pub fn search_in(&mut self, destination: usize, plan: &'a Plan, context: &Context) {
        let is_wanted = |deletes: &Deletes, change: &ResourceChange| {
            change.action == Action::Create && deletes.has_type(&change.address.resource.type_name)
        };
        if !plan.changes.iter().any(|change| is_wanted(&self.deletes, change)) {
            return;
        }
        let Some(stage) = Stage::new(context, plan) else { return };
        stage.rehearse(|rehearsal, block| {
            let mut substitutes = Substitutes::new();
            for instance in rehearsal.configured(block, |change| is_wanted(&self.deletes, change)) {
                if let Some((source, delete)) = self.sole_match(destination, &instance)
                    && let Some(create) = change_at(&plan.changes, &instance.change.address)
                {
                    substitutes.insert(create.address.clone(), Some(delete.before.clone()));
                    self.found.push(Transfer { source, delete, destination, create });
                }
            }
            substitutes
        });
    }

    /// Of several objects that fit, the one with the same address is taken, or else the one with the same name and key.
    fn sole_match(&self, destination: usize, instance: &Configured) -> Option<(usize, &'a ResourceChange)> {
        let new = &instance.change.address;
        let mut fitting: Vec<(usize, &ResourceChange)> = Vec::new();
        for &delete in self.deletes.candidates(instance) {
            let source = self.sources[&std::ptr::from_ref(delete)];
            if source != destination && instance.would_keep_from_elsewhere(delete) {
                fitting.push((source, delete));
            }
        }
        let likeness = |delete: &ResourceChange| {
            let old = &delete.address;
            (old == new, old.resource == new.resource && old.key == new.key)
        };
        let best = fitting.iter().map(|(_, delete)| likeness(delete)).max()?;
        fitting.retain(|(_, delete)| likeness(delete) == best);
        if let [only] = fitting[..] { Some(only) } else { None }
    }

    /// An object that several creates describe is left out.
    pub fn into_transfers(mut self) -> Vec<Transfer<'a>> {
        let mut claims = HashMap::<_, usize>::new();
        for transfer in &self.found {
            *claims.entry(std::ptr::from_ref(transfer.delete)).or_default() += 1;
        }
        self.found.retain(|transfer| claims[&std::ptr::from_ref(transfer.delete)] == 1);
        self.found
    }
}
