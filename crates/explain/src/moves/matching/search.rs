//! Rehearses the configuration until each deleted object has gone to the create with the best claim to it.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use terrane_engine::{Configured, Context, Rehearsal, Stage, Substitutes, Trial};
use terrane_model::{Action, InstanceAddress, Mode, Plan, Reason, ResourceBlock, ResourceChange, change_at};
use terrane_value::Value;

use super::deletes::{Delete, DeleteId, Deletes};
use super::judge::{Asking, Fitness, Judge};
use super::likeness::{Likeness, RenamedModules};
use crate::moves::resemblance::parts_of;

/// Renamed modules lead to more matches, and those may show other modules to be renamed. It is not followed further.
const MOST_ROUNDS: usize = 3;

/// Which creates of a plan are looked at, and which objects each may get.
pub struct Pairing<'a, 'p> {
    pub plan: &'a Plan,
    pub asking: Asking,
    pub is_wanted: &'p dyn Fn(&ResourceChange) -> bool,
    pub may_get: &'p dyn Fn(&ResourceChange, &Delete) -> bool,
}

/// A create, and a delete that has been tried with it.
#[derive(Clone)]
pub struct Match<'a> {
    pub create: &'a ResourceChange,
    pub delete: &'a ResourceChange,
    /// The root of the delete.
    pub source: usize,
    pub fitness: Rc<Fitness>,
    id: DeleteId,
    pub closeness: Closeness,
    shares_text: bool,
}

/// How many parts of its configuration a create finds in an object, and how like their addresses are.
type Closeness = (usize, Likeness);

impl Match<'_> {
    /// The better match ranks higher. What is no match has no rank.
    fn rank(&self) -> Option<(Reverse<usize>, Closeness)> {
        let changes = match &*self.fitness {
            Fitness::Kept => 0,
            Fitness::Updated { arguments, is_identified, .. }
                if *is_identified || self.closeness.1.is_in_renamed_module =>
            {
                arguments.len().max(1)
            }
            _ => return None,
        };
        Some((Reverse(changes), self.closeness))
    }
}

#[derive(Default)]
pub struct Matching<'a> {
    /// In the order of their creates.
    pub sure: Vec<Match<'a>>,
    /// Those that are as good as another of the same create or the same delete.
    pub tied: Vec<Match<'a>>,
    /// Those that are no match, for the creates that have none.
    pub refused: Vec<Match<'a>>,
}

impl<'a> Matching<'a> {
    pub fn find(context: &Context, deletes: &mut Deletes<'a>, pairing: Pairing<'a, '_>) -> Matching<'a> {
        let is_sought = |change: &&ResourceChange| is_sought(deletes, &pairing, change);
        let blocks: HashSet<_> = pairing.plan.changes.iter().filter(is_sought).map(|it| it.address.block()).collect();
        if blocks.is_empty() {
            return Matching::default();
        }
        let Some(stage) = Stage::new(context, pairing.plan) else { return Matching::default() };
        let mut needed = HashSet::new();
        for block in &blocks {
            needed.extend(stage.dependencies(block).iter().cloned());
        }
        let mut search = Search {
            stage: &stage,
            judge: Judge::new(pairing.asking),
            pairing,
            deletes,
            needed,
            renamed: RenamedModules::default(),
            contests: HashMap::new(),
            pending: HashMap::new(),
            found: Matching::default(),
        };
        search.run();
        search.found.sure.sort_by_key(|found| &found.create.address);
        search.found
    }
}

fn is_sought(deletes: &Deletes, pairing: &Pairing, change: &ResourceChange) -> bool {
    change.action == Action::Create
        && deletes.has_type(&change.address.resource.type_name)
        && (pairing.is_wanted)(change)
}

#[derive(Clone, Copy, PartialEq)]
enum Contest<'a> {
    /// This create has a better claim than any other.
    WonBy(&'a InstanceAddress),
    Tied,
}

struct Search<'a, 's> {
    stage: &'s Stage<'s>,
    pairing: Pairing<'a, 's>,
    deletes: &'s mut Deletes<'a>,
    judge: Judge,
    /// What the creates depend on.
    needed: HashSet<ResourceBlock>,
    renamed: RenamedModules,
    /// The deletes that several creates have claimed.
    contests: HashMap<DeleteId, Contest<'a>>,
    /// How many objects of each block would still be created or changed, after the matches so far.
    pending: HashMap<ResourceBlock, usize>,
    found: Matching<'a>,
}

impl<'a> Search<'a, '_> {
    fn run(&mut self) {
        for _ in 0..MOST_ROUNDS {
            self.contests.clear();
            // A match that proves contested may have let others match, so all are sought again without it.
            self.rehearse();
            while self.settle_new_contests() {
                self.rehearse();
            }
            let renamed = self.renamed_modules();
            if renamed == self.renamed || (self.found.tied.is_empty() && self.found.refused.is_empty()) {
                return;
            }
            self.renamed = renamed;
        }
    }

    fn rehearse(&mut self) {
        self.found = Matching::default();
        self.pending.clear();
        for change in &self.pairing.plan.changes {
            if matches!(change.action, Action::Create | Action::Update | Action::Replace(_)) {
                *self.pending.entry(change.address.block()).or_default() += 1;
            }
        }
        self.stage.rehearse(|rehearsal, block| {
            let mut substitutes = self.match_creates(rehearsal, block);
            if !self.found.sure.is_empty() && self.needed.contains(block) {
                match block.resource.mode {
                    Mode::Data => substitutes.extend(self.read_again(rehearsal, block)),
                    _ => substitutes.extend(self.plan_again(rehearsal, block)),
                }
            }
            substitutes
        });
    }

    /// Gives each create that has a sure match the value that it would have after the move.
    fn match_creates(&mut self, rehearsal: &Rehearsal, block: &ResourceBlock) -> Substitutes {
        let mut substitutes = Substitutes::new();
        for instance in rehearsal.configured(block, |change| is_sought(self.deletes, &self.pairing, change)) {
            // The change is looked up again, because what a rehearsal lends does not outlive it.
            let Some(create) = change_at(&self.pairing.plan.changes, &instance.change.address) else { continue };
            let (mut tried, is_cut) = self.try_candidates(rehearsal, &instance, create);
            let Some(best) = tried.iter().filter_map(Match::rank).max() else {
                self.found.refused.extend(tried);
                continue;
            };
            tried.retain(|it| it.rank() == Some(best));
            match &tried[..] {
                [only] if !is_cut && self.contests.get(&only.id) != Some(&Contest::Tied) => {
                    let value = match &*only.fitness {
                        Fitness::Updated { after, .. } => after.clone(),
                        _ => self.note_kept(block, only.delete),
                    };
                    substitutes.insert(create.address.clone(), Some(value));
                    self.found.sure.extend(tried);
                }
                _ => self.found.tied.extend(tried),
            }
        }
        substitutes
    }

    /// Tries the closest first, until no other could do better. Also says whether as close ones were left out.
    fn try_candidates(
        &mut self,
        rehearsal: &Rehearsal,
        instance: &Configured,
        create: &'a ResourceChange,
    ) -> (Vec<Match<'a>>, bool) {
        let parts = parts_of(&instance.config);
        let candidates = self.deletes.candidates(&create.address, &parts);
        let mut queue = Vec::new();
        for id in candidates.ids {
            let delete = self.deletes.get(id);
            let is_taken = matches!(self.contests.get(&id), Some(Contest::WonBy(winner)) if **winner != create.address);
            if !is_taken && (self.pairing.may_get)(create, delete) {
                let shared = parts.intersection(&delete.parts).count();
                queue.push(((shared, self.renamed.likeness(delete, &create.address)), id));
            }
        }
        queue.sort_by_key(|&(closeness, id)| (Reverse(closeness), id));

        let mut tried = Vec::<Match>::new();
        for (closeness, id) in queue {
            if tried.iter().any(|it| matches!(*it.fitness, Fitness::Kept) && it.closeness > closeness) {
                break;
            }
            let delete = self.deletes.get(id);
            let fitness = self.judge.fitness(rehearsal, instance, id, delete);
            let shares_text = parts.intersection(&delete.parts).any(|(_, value)| value.as_str().is_some());
            tried.push(Match {
                create,
                delete: delete.change,
                source: delete.root,
                fitness,
                id,
                closeness,
                shares_text,
            });
        }
        (tried, candidates.is_cut)
    }

    /// The data sources that the plan has put off only because of objects that would now stay as they are.
    fn read_again(&mut self, rehearsal: &Rehearsal, block: &ResourceBlock) -> Substitutes {
        let mut substitutes = Substitutes::new();
        let is_pending = |awaited: &ResourceBlock| self.pending.get(awaited).is_some_and(|count| *count > 0);
        if self.judge.asking == Asking::Nobody || self.stage.awaited_by(block).into_iter().any(is_pending) {
            return substitutes;
        }
        let is_put_off = |change: &ResourceChange| {
            matches!(change.reason, Some(Reason::ReadBecauseConfigUnknown | Reason::ReadBecauseDependencyPending))
        };
        for instance in rehearsal.configured(block, is_put_off) {
            if let Some(value) = self.judge.read(rehearsal, &instance) {
                substitutes.insert(instance.change.address.clone(), Some(value));
            }
        }
        substitutes
    }

    /// An object that keeps its address may be changed only because it refers to one that does not.
    fn plan_again(&mut self, rehearsal: &Rehearsal, block: &ResourceBlock) -> Substitutes {
        let mut substitutes = Substitutes::new();
        let may_follow = |change: &ResourceChange| {
            change.action == Action::Update || change.reason == Some(Reason::ReplaceBecauseCannotUpdate)
        };
        for instance in rehearsal.configured(block, may_follow) {
            let value = match self.judge.trial(rehearsal, &instance, instance.change) {
                Some(Trial::Keeps) => self.note_kept(block, instance.change),
                Some(Trial::Updates(after)) => after,
                Some(Trial::Replaces(_)) | None => continue,
            };
            substitutes.insert(instance.change.address.clone(), Some(value));
        }
        substitutes
    }

    /// Notes that an instance of the block would leave the object of a change as it is, and gives that object.
    fn note_kept(&mut self, block: &ResourceBlock, change: &ResourceChange) -> Value {
        if let Some(count) = self.pending.get_mut(block) {
            *count -= 1;
        }
        change.before.clone()
    }

    /// Says whether there were any.
    fn settle_new_contests(&mut self) -> bool {
        let mut claims = BTreeMap::<_, Vec<_>>::new();
        for claim in self.found.sure.iter().chain(&self.found.tied) {
            claims.entry(claim.id).or_default().push(claim);
        }
        claims.retain(|id, claims| claims.len() > 1 && !self.contests.contains_key(id));
        for (id, claims) in &mut claims {
            claims.sort_by_key(|claim| Reverse(claim.rank()));
            let is_tied = claims[0].rank() == claims[1].rank();
            self.contests.insert(*id, if is_tied { Contest::Tied } else { Contest::WonBy(&claims[0].create.address) });
        }
        !claims.is_empty()
    }

    /// An object without any text is like all of its type, and so says nothing of its module.
    fn renamed_modules(&self) -> RenamedModules {
        let ends = |found: &Match<'a>| (self.deletes.get(found.id), &found.create.address);
        let is_certain = |found: &&Match| matches!(*found.fitness, Fitness::Replaced { is_certain: true, .. });
        RenamedModules::shown_by(
            self.found.sure.iter().filter(|found| found.shares_text).map(ends),
            self.found.refused.iter().filter(is_certain).map(ends),
        )
    }
}
