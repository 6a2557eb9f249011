//! Rehearses the configuration until every shift that is left holds in all the resources that it concerns.

use std::collections::BTreeMap;

use terrane_config::Config;
use terrane_engine::{Context, Rehearsal, Stage, Substitutes};
use terrane_model::{Action, InstanceAddress, Plan, PlanMode, Reason, ResourceBlock, ResourceChange};
use terrane_value::{Type, Value};

use super::alignment::{Row, Shift, might_keep, would_keep};
use super::counted_block::CountedBlock;

pub fn find_shifts(context: &Context, plan: &Plan) -> BTreeMap<CountedBlock, Shift> {
    if plan.options.mode != PlanMode::Normal || !plan.is_complete() {
        return BTreeMap::new();
    }
    let mut search = ShiftSearch { plan, suspects: shrunk_blocks(context.config, plan), shifts: BTreeMap::new() };
    if search.any_suspect_changes()
        && let Some(stage) = Stage::new(context, plan)
    {
        search.guess_modules(&stage);
        search.verify_all(&stage);
    }
    search.shifts
}

/// The blocks with `count` that lose instances at their end, each with how many it had.
fn shrunk_blocks(config: &Config, plan: &Plan) -> BTreeMap<CountedBlock, u64> {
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
    shrunk
}

struct ShiftSearch<'a> {
    plan: &'a Plan,
    /// The blocks that may have shifted, each with how many instances it had. One that turns out not to is dropped.
    suspects: BTreeMap<CountedBlock, u64>,
    shifts: BTreeMap<CountedBlock, Shift>,
}

impl ShiftSearch<'_> {
    fn any_suspect_changes(&self) -> bool {
        self.plan.changes.iter().any(|change| {
            matches!(change.action, Action::Update | Action::Replace(_))
                && self.suspect_around(&change.address).is_some()
        })
    }

    /// A module's shift shows in one of its resources. It is only a guess until it holds for all of them.
    fn guess_modules(&mut self, stage: &Stage) {
        if self.suspects.keys().any(CountedBlock::is_module) {
            stage.rehearse(|rehearsal, resource| self.guess_from(rehearsal, resource));
            self.suspects.retain(|block, _| !block.is_module() || self.shifts.contains_key(block));
        }
    }

    fn guess_from(&mut self, rehearsal: &Rehearsal, resource: &ResourceBlock) -> Substitutes {
        let mut substitutes = Substitutes::new();
        for row in self.rows(rehearsal, resource) {
            if !row.block.is_module() {
                continue;
            }
            if !self.shifts.contains_key(&row.block)
                && let Some(shift) = row.align(self.plan, self.suspects[&row.block], might_keep)
            {
                self.shifts.insert(row.block.clone(), shift);
            }
            // Until it is known how a module has shifted, the objects in it are unknown.
            for (_, instance) in &row.instances {
                substitutes.insert(instance.change.address.clone(), Some(Value::unknown(Type::Dynamic)));
            }
        }
        substitutes
    }

    /// Other shifts may have rested on one that is dropped, so all are verified again until none is.
    fn verify_all(&mut self, stage: &Stage) {
        while !self.suspects.is_empty() {
            let suspects_before = self.suspects.len();
            self.shifts.retain(|block, _| block.is_module());
            stage.rehearse(|rehearsal, resource| self.verify(rehearsal, resource));
            if self.suspects.len() == suspects_before {
                break;
            }
        }
    }

    fn verify(&mut self, rehearsal: &Rehearsal, resource: &ResourceBlock) -> Substitutes {
        let mut substitutes = Substitutes::new();
        for row in self.rows(rehearsal, resource) {
            if !row.block.is_module()
                && let Some(shift) = row.align(self.plan, self.suspects[&row.block], would_keep)
            {
                self.shifts.insert(row.block.clone(), shift);
            }
            let Some(shift) = self.shifts.get(&row.block) else { continue };
            if let Some(objects) = row.after_moves(self.plan, shift) {
                substitutes.extend(objects);
            } else {
                self.shifts.remove(&row.block);
                self.suspects.remove(&row.block);
            }
        }
        substitutes
    }

    /// The instances of a resource that lie in a suspect, in rows.
    fn rows<'r>(&self, rehearsal: &Rehearsal<'r>, resource: &ResourceBlock) -> Vec<Row<'r>> {
        let is_wanted =
            |change: &ResourceChange| change.action != Action::Read && self.suspect_around(&change.address).is_some();
        let mut rows = BTreeMap::<_, Vec<_>>::new();
        for instance in rehearsal.configured(resource, is_wanted) {
            if let Some((block, index)) = self.suspect_around(&instance.change.address) {
                let first = block.at_index(&instance.change.address, 0);
                rows.entry((block, first)).or_default().push((index, instance));
            }
        }
        rows.into_iter().map(|((block, _), instances)| Row { block, instances }).collect()
    }

    /// The outermost suspect that holds an instance, and the instance's index in it.
    fn suspect_around(&self, address: &InstanceAddress) -> Option<(CountedBlock, u64)> {
        if self.suspects.is_empty() {
            return None;
        }
        CountedBlock::all_around(address).into_iter().find(|(block, _)| self.suspects.contains_key(block))
    }
}
