//! Rehearses the configuration until every shift that is left holds in all the resources that it concerns.
//!
//! Some blocks show their shift themselves. Others cannot, since their instances are alike or are edited as well. Such
//! a block follows one of the same size that does, if that suits its instances better or saves what depends on it.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use terrane_config::Config;
use terrane_engine::{Configured, Context, Rehearsal, Stage, Substitutes};
use terrane_model::{Action, InstanceAddress, Plan, PlanMode, Reason, ResourceBlock, ResourceChange};
use terrane_value::{Type, Value};

use super::alignment::{Effect, Pattern, Row, Shift};
use super::counted_block::CountedBlock;
use super::prospects::{Prospect, Prospects};

pub type Shifts = BTreeMap<CountedBlock, Shift>;

pub fn find_shifts(context: &Context, plan: &Plan) -> Shifts {
    if plan.options.mode != PlanMode::Normal || !plan.is_complete() {
        return Shifts::new();
    }
    let suspects = Suspects::of(context.config, plan);
    let is_changed = |change: &ResourceChange| matches!(change.action, Action::Update | Action::Replace(_));
    if !plan.changes.iter().any(|change| is_changed(change) && suspects.around(&change.address).is_some()) {
        return Shifts::new();
    }
    let Some(stage) = Stage::new(context, plan) else { return Shifts::new() };
    let prospects = Prospects::shown_by(plan);
    let mut search = ShiftSearch { plan, stage: &stage, prospects, suspects, modules: BTreeMap::new() };
    search.guess_modules();
    let leading = search.verify_all(&Following::default());
    search.with_followers(leading)
}

/// The blocks with `count` that lose instances at their end, each with how many it had.
struct Suspects(BTreeMap<CountedBlock, u64>);

impl Suspects {
    fn of(config: &Config, plan: &Plan) -> Suspects {
        let mut shrunk = BTreeMap::new();
        for change in &plan.changes {
            let module_has_shrunk = match change.reason {
                Some(Reason::DeleteBecauseNoModule) => true,
                Some(Reason::DeleteBecauseCountIndex) => false,
                _ => continue,
            };
            for (block, index) in CountedBlock::all_around(&change.address) {
                if block.is_module() == module_has_shrunk && block.count(config).is_some() {
                    let stored_count = shrunk.entry(block).or_insert(0);
                    *stored_count = u64::max(*stored_count, index + 1);
                }
            }
        }
        Suspects(shrunk)
    }

    /// The outermost one that holds an instance, and the instance's index in it.
    fn around(&self, address: &InstanceAddress) -> Option<(CountedBlock, u64)> {
        if self.0.is_empty() {
            return None;
        }
        CountedBlock::all_around(address).into_iter().find(|(block, _)| self.0.contains_key(block))
    }
}

#[derive(Default)]
struct Following {
    /// By how many instances a block had, and has now. There is none where two blocks of one size disagree.
    patterns: HashMap<(u64, usize), Option<Pattern>>,
    /// The resources that follow for the sake of what depends on them.
    needed: BTreeSet<ResourceBlock>,
}

struct ShiftSearch<'a> {
    plan: &'a Plan,
    stage: &'a Stage<'a>,
    prospects: Prospects,
    /// A module that turns out not to have shifted is dropped, and the blocks inside it then count for themselves.
    suspects: Suspects,
    /// The guesses for the modules among them, each with its labels.
    modules: BTreeMap<CountedBlock, (Pattern, BTreeMap<u64, String>)>,
}

impl ShiftSearch<'_> {
    /// A module's shift shows in one of its resources. It is only a guess until it holds for all of them.
    fn guess_modules(&mut self) {
        if self.suspects.0.keys().any(CountedBlock::is_module) {
            self.stage.rehearse(|rehearsal, resource| self.guess_from(rehearsal, resource));
            self.suspects.0.retain(|block, _| !block.is_module() || self.modules.contains_key(block));
        }
    }

    fn guess_from(&mut self, rehearsal: &Rehearsal, resource: &ResourceBlock) -> Substitutes {
        let mut substitutes = Substitutes::new();
        for row in rows(self.plan, &self.suspects, rehearsal, resource) {
            if !row.block.is_module() {
                continue;
            }
            if !self.modules.contains_key(&row.block)
                && let Some(shift) =
                    row.align(self.suspects.0[&row.block], &self.prospects, Configured::certain_differences)
            {
                self.modules.insert(row.block.clone(), (shift.pattern, shift.labels));
            }
            // Until it is known how a module has shifted, the objects in it are unknown.
            for (_, instance) in &row.instances {
                substitutes.insert(instance.change.address.clone(), Some(Value::unknown(Type::Dynamic)));
            }
        }
        substitutes
    }

    fn with_followers(&mut self, leading: Shifts) -> Shifts {
        let mut following = Following::default();
        for Shift { pattern, .. } in leading.values().filter(|shift| !shift.effect.saves.is_empty()) {
            let known = following.patterns.entry((pattern.stored_count, pattern.sources.len()));
            known.or_insert_with(|| Some(pattern.clone())).take_if(|known| known != pattern);
        }
        if following.patterns.is_empty() || self.suspects.0.keys().all(|block| leading.contains_key(block)) {
            return leading;
        }
        let is_unsaved = |change: &&ResourceChange| {
            matches!(change.action, Action::Replace(_))
                && self.suspects.around(&change.address).is_some_and(|(block, _)| !leading.contains_key(&block))
        };
        let unsaved: BTreeSet<_> = self.plan.changes.iter().filter(is_unsaved).map(|it| it.address.block()).collect();
        following.needed = self.dependencies_of(unsaved.iter());
        let mut all = self.verify_all(&following);

        let saved = all.values().flat_map(|shift| &shift.effect.saves);
        let needed = self.dependencies_of(saved.filter(|block| unsaved.contains(block)));
        if needed != following.needed {
            all = self.verify_all(&Following { needed, ..following });
        }
        let disturbed = |shifts: &Shifts| shifts.values().map(|shift| shift.effect.disturbs.len()).sum::<usize>();
        if disturbed(&all) > disturbed(&leading) { leading } else { all }
    }

    fn dependencies_of<'b>(&self, blocks: impl Iterator<Item = &'b ResourceBlock>) -> BTreeSet<ResourceBlock> {
        blocks.flat_map(|block| self.stage.dependencies(block).to_vec()).collect()
    }

    /// Other shifts may have rested on a module's that is dropped, so all are verified again until none is.
    fn verify_all(&mut self, following: &Following) -> Shifts {
        while !self.suspects.0.is_empty() {
            let shifts = self.rehearse(following);
            let guesses = self.modules.len();
            self.modules.retain(|block, _| shifts[block].effect.shows_a_shift());
            if self.modules.len() == guesses {
                return shifts;
            }
            self.suspects.0.retain(|block, _| !block.is_module() || self.modules.contains_key(block));
        }
        Shifts::new()
    }

    /// The shifts of resources that hold, and the guesses for modules, each with its effect.
    fn rehearse(&mut self, following: &Following) -> Shifts {
        let mut shifts = Shifts::new();
        for (block, (pattern, labels)) in self.modules.clone() {
            shifts.insert(block, Shift { pattern, labels, effect: Effect::default() });
        }
        // For a resource with moved objects, a shift that moves some.
        let mut moved = HashMap::new();
        self.stage.rehearse(|rehearsal, resource| {
            let mut substitutes = Substitutes::new();
            for row in rows(self.plan, &self.suspects, rehearsal, resource) {
                if let Some(values) = self.verify(rehearsal, &row, following, &mut shifts) {
                    moved.entry(resource.clone()).or_insert(row.block);
                    substitutes.extend(values);
                }
            }
            if !moved.is_empty()
                && let Some(block) = self.stage.dependencies(resource).iter().find_map(|it| moved.get(it))
                && let Some(shift) = shifts.get_mut(block)
            {
                shift.effect.disturbs.extend(self.disturbed(rehearsal, resource, &substitutes));
            }
            substitutes
        });
        shifts
    }

    /// Notes the shift of a row, if it has one, and gives the values of its instances after the moves.
    fn verify(
        &mut self,
        rehearsal: &Rehearsal,
        row: &Row,
        following: &Following,
        shifts: &mut Shifts,
    ) -> Option<Substitutes> {
        if row.block.is_module() {
            return Some(row.undo(shifts.get_mut(&row.block)?, rehearsal, &mut self.prospects));
        }
        let stored_count = self.suspects.0[&row.block];
        let own = row.align(stored_count, &self.prospects, Configured::differences);
        let is_own = own.is_some();
        let mut shift = own.or_else(|| Some(row.shifted(following.pattern_for(row, stored_count)?.clone())))?;
        let values = row.undo(&mut shift, rehearsal, &mut self.prospects);
        let Effect { is_harmful, still_replaces, .. } = &shift.effect;
        let keeps_all = !is_harmful && still_replaces.is_empty();
        let follows = !is_own || following.pattern_for(row, stored_count) == Some(&shift.pattern);
        if !(shift.effect.shows_a_shift() || (follows && keeps_all)) {
            return None;
        }
        shifts.insert(row.block.clone(), shift);
        Some(values)
    }

    /// The instances of a resource that this plan keeps and no shift moves, and that would be replaced after the moves.
    fn disturbed(
        &mut self,
        rehearsal: &Rehearsal,
        resource: &ResourceBlock,
        moved: &Substitutes,
    ) -> Vec<InstanceAddress> {
        let stays = |change: &ResourceChange| {
            matches!(change.action, Action::NoOp | Action::Update) && !moved.contains_key(&change.address)
        };
        let mut instances = rehearsal.configured(resource, stays);
        instances.retain(|it| matches!(self.prospects.of(rehearsal, it, it.change), Prospect::Replaced));
        instances.iter().map(|instance| instance.change.address.clone()).collect()
    }
}

impl Following {
    fn pattern_for(&self, row: &Row, stored_count: u64) -> Option<&Pattern> {
        let pattern = self.patterns.get(&(stored_count, row.instances.len()))?.as_ref()?;
        let is_needed = self.needed.contains(&row.instances.first()?.1.change.address.block());
        (row.is_whole() && (is_needed || row.is_closer_by(pattern))).then_some(pattern)
    }
}

/// The instances of a resource that lie in a suspect, in rows.
fn rows<'r>(plan: &'r Plan, suspects: &Suspects, rehearsal: &Rehearsal<'r>, resource: &ResourceBlock) -> Vec<Row<'r>> {
    let is_wanted =
        |change: &ResourceChange| change.action != Action::Read && suspects.around(&change.address).is_some();
    let mut rows = BTreeMap::<_, Vec<_>>::new();
    for instance in rehearsal.configured(resource, is_wanted) {
        if let Some((block, index)) = suspects.around(&instance.change.address) {
            let first = block.at_index(&instance.change.address, 0);
            rows.entry((block, first)).or_default().push((index, instance));
        }
    }
    rows.into_iter().map(|((block, _), instances)| Row { plan, block, instances }).collect()
}
