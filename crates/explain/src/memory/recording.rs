//! What an apply leaves in the memory.
//!
//! Invariant: where an item's digest is kept, every resource that reads it has been applied with the item as it is.
//! So an apply that leaves some resources out drops what has changed, if one of those reads it.

use rustc_hash::FxHashSet;
use terrane_config::Config;
use terrane_engine::Context;
use terrane_model::state::Memory;
use terrane_model::{Action, InstanceKey, Mode, Plan, PlanMode, ResourceAddress, ResourceBlock, State, Target};

use super::digest::Digester;
use super::folding::{Unfolded, folded};
use super::item::{Item, Owner};
use super::survey::{Survey, package_of};
use super::surveyor::survey;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Completion {
    Succeeded,
    Failed,
}

/// The part of the work that needs only the plan, and so can be done beside the apply.
pub struct Recording<'a> {
    plan: &'a Plan,
    digester: Digester<'a>,
    survey: Survey,
}

impl<'a> Recording<'a> {
    pub fn new(context: &Context<'a>, plan: &'a Plan) -> Recording<'a> {
        let salt = match &plan.prior_state.last_apply {
            Some(memory) => memory.salt.clone(),
            None => format!("{:08x}", rand::random::<u32>()).into(),
        };
        let digester = Digester { config: context.config, salt };
        let is_needed = plan.options.mode == PlanMode::Normal;
        let survey = if is_needed { survey(context, plan, &digester) } else { Survey::default() };
        Recording { plan, digester, survey }
    }

    /// `stored` is the state that the plan was made from, and `applied` the one that the apply has left.
    pub fn finish(&self, stored: &State, applied: &State, completion: Completion) -> Option<Memory> {
        if applied.is_blank() {
            return None;
        }
        if self.plan.options.mode != PlanMode::Normal || !self.plan.options.invoke.is_empty() {
            return stored.last_apply.clone();
        }
        let is_partial = completion == Completion::Failed || !self.plan.is_complete();
        let earlier = || stored.last_apply.as_ref().map(|memory| Unfolded::of(memory, &self.survey, &self.digester));
        let part = is_partial.then(|| Part::of(self.plan, applied, completion, earlier()));
        let mut digests = folded(&self.survey, &self.digester, self.of_items(part.as_ref()));
        digests.extend(self.of_files(part.as_ref()));
        digests.extend(self.of_resources(stored, applied, part.as_ref()));
        Some(Memory::new(self.digester.salt.clone(), is_partial, digests))
    }

    fn of_items(&self, part: Option<&Part>) -> Vec<u64> {
        let left_out =
            self.survey.items().filter(|item| part.is_some_and(|part| part.leaves_out(self.digester.config, item)));
        let left_out = self.survey.with_all_read(left_out);
        let mut digests = Vec::new();
        // Another call of the same folder may have the same digest.
        let mut dropped = FxHashSet::default();
        for item in self.survey.items() {
            if item.written_in().is_some_and(|module| package_of(self.digester.config, &module).is_some()) {
                continue;
            }
            let digest = self.survey.digest(item);
            digests.extend(digest);
            if item.is_marked() {
                digests.push(self.digester.mark(item));
            }
            if let Some(part) = part.filter(|_| left_out.contains(item)) {
                dropped.extend(digest.filter(|digest| !part.had(*digest)));
                let removed = may_have_been_removed(item).map(|removed| self.digester.mark(&removed));
                digests.extend(removed.filter(|mark| part.had(*mark)));
            }
        }
        digests.retain(|digest| !dropped.contains(digest));
        digests
    }

    /// A plan does not say who read a file, so a partial apply keeps only those that have not changed.
    fn of_files(&self, part: Option<&Part>) -> Vec<u64> {
        let mut digests = Vec::new();
        if self.plan.files.by_configuration.is_empty() || !self.survey.may_digest_files() {
            return digests;
        }
        for (key, read) in &self.plan.files.by_configuration {
            let item = Item::File(key.clone());
            let digest = self.digester.of_word(&item, &read.digest);
            digests.push(self.digester.mark(&item));
            if read.is_binding && part.is_none_or(|part| part.had(digest)) {
                digests.push(digest);
            }
        }
        digests
    }

    fn of_resources(&self, stored: &State, applied: &State, part: Option<&Part>) -> Vec<u64> {
        let mut digests = Vec::new();
        for (address, resource) in applied.resources.iter().filter(|(_, resource)| !resource.instances.is_empty()) {
            let item = Item::Objects(address.clone());
            let digest = self.digester.of_objects(&item, resource);
            digests.push(self.digester.mark(&item));
            if part.is_none_or(|part| part.resources.contains(address) || part.had(digest)) {
                digests.push(digest);
            }
            let unseen = self.digester.mark(&Item::UnseenObjects(address.clone()));
            if part.is_some_and(|part| part.had(unseen) || !part.had(digest)) {
                digests.push(unseen);
            }
        }
        if part.is_some() {
            let gone = stored.resources.keys().filter(|address| !applied.resources.contains_key(address));
            digests.extend(gone.map(|address| self.digester.mark(&Item::UnseenObjects(address.clone()))));
        }
        digests
    }
}

/// What belongs with an item, and leaves no trace in the configuration once it is taken out.
fn may_have_been_removed(item: &Item) -> Option<Item> {
    match item {
        Item::Declaration(module, name) => Some(Item::Argument(module.clone(), name.clone())),
        Item::SettingNames(Owner::Resource(block)) => Some(Item::IgnoredChanges(block.clone())),
        _ => None,
    }
}

/// What a targeted or failed apply has carried out.
struct Part<'a> {
    /// Each of their objects is as the configuration says.
    resources: FxHashSet<ResourceAddress>,
    /// The same holds in every instance of their module, and none of their instances is missing.
    blocks: FxHashSet<ResourceBlock>,
    earlier: Option<Unfolded<'a>>,
}

impl<'a> Part<'a> {
    fn of(plan: &Plan, applied: &State, completion: Completion, earlier: Option<Unfolded<'a>>) -> Part<'a> {
        // A failed call may have stored an object too, so after a failure only what needed no call is sure.
        let is_done = |action| action == Action::NoOp || completion == Completion::Succeeded;
        let mut resources = FxHashSet::default();
        let mut unfinished: FxHashSet<_> =
            plan.changes.iter().filter(|change| !is_done(change.action)).map(|change| change.address.block()).collect();
        for (address, resource) in &applied.resources {
            let was_planned = |key: &InstanceKey| {
                let change = terrane_model::change_at(&plan.changes, &address.instance(key.clone()));
                change.is_some_and(|change| is_done(change.action))
            };
            if address.resource.mode == Mode::Managed && resource.instances.keys().all(was_planned) {
                resources.insert(address.clone());
            } else {
                unfinished.insert(address.block());
            }
        }
        let mut blocks = FxHashSet::default();
        if !plan.options.targets.iter().chain(&plan.options.excludes).any(names_an_instance) {
            blocks = resources.iter().map(ResourceAddress::block).filter(|block| !unfinished.contains(block)).collect();
        }
        Part { resources, blocks, earlier }
    }

    fn had(&self, digest: u64) -> bool {
        self.earlier.as_ref().is_some_and(|memory| memory.holds(digest))
    }

    /// Whether the item belongs to something that may have been left out. Named values belong to what reads them.
    fn leaves_out(&self, config: &Config, item: &Item) -> bool {
        if let Some(block) = item.block() {
            return !self.blocks.contains(block);
        }
        match item {
            // Those of a provider.
            Item::Setting(..) | Item::NestedBlock(..) | Item::SettingNames(_) => true,
            Item::Output(module, _) => module.is_root(),
            Item::Expansion(_) | Item::ArgumentNames(_) | Item::BlockNames(_) => true,
            // A package's digest rules out all that is written in it.
            Item::Source(module) => self.earlier.is_some() || package_of(config, module).is_some(),
            _ => false,
        }
    }
}

fn names_an_instance(target: &Target) -> bool {
    matches!(target, Target::Instance(_)) || target.module().steps().iter().any(|step| !step.key.is_none())
}
