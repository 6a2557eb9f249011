//! Refreshes objects before the walk comes to their blocks, since that needs only the state and a configured provider.
//!
//! Invariant: nothing that an early read finds is seen until the walk comes to its object, and only an object that is
//! there is believed. So the plan and its diagnostics are those of a walk that reads in the graph's order.

use std::sync::{Arc, OnceLock};

use terrane_diagnostic::{Reported, Sink};
use terrane_model::{DeposedKey, Event, InstanceAddress, ProviderAddress, Refresh};

use super::early::Early;
use super::planner::Planner;
use super::prior::load_prior;
use crate::graph::Block;
use crate::instance::{Instance, read};
use crate::pacing::Purpose;
use crate::schedule::{Batch, LaneId, Outcome, Remaining};
use crate::skip_destroy::is_spared;

pub fn is_read_ahead(planner: &Planner, block: &Block) -> bool {
    planner.request.options.refresh == Refresh::Full
        && planner.walk.context.parallelism.hastens_reads(&block.provider.source)
        && !block.is_forgotten()
        && planner.stored_objects(block).next().is_some()
}

pub fn start_reading_ahead<'p>(planner: &'p Planner, block: &'p Block) -> Remaining<'p> {
    let mut objects = Vec::new();
    for (address, deposed, object) in planner.stored_objects(block) {
        // Only the walk can tell whether an object that is never destroyed is forgotten, and so not read.
        if !is_spared(block, object) {
            let provider = block.provider.with_key(object.provider_key.clone());
            objects.push(ToRead { address, deposed, provider, outcome: OnceLock::new() });
        }
    }
    Remaining::Parts(Arc::new(ReadsAhead { planner, block, objects }))
}

struct ReadsAhead<'p, 'a> {
    planner: &'p Planner<'a>,
    block: &'p Block<'p>,
    objects: Vec<ToRead>,
}

struct ToRead {
    address: InstanceAddress,
    deposed: Option<DeposedKey>,
    provider: ProviderAddress,
    outcome: OnceLock<Outcome>,
}

impl ReadsAhead<'_, '_> {
    /// Whatever goes wrong before the read is left for the walk to come upon, and to report.
    fn read_one(&self, object: &ToRead) -> Option<Outcome> {
        let ToRead { address, deposed, provider, .. } = object;
        let ReadsAhead { planner, block, .. } = *self;
        let instance = Instance::at(planner.walk, block, address.clone(), provider.clone()).ok()?;
        let (loaded, mut warnings) = Sink::collect(|sink| load_prior(planner, &instance.reporting_to(sink), *deposed));
        let loaded = loaded.ok()??;

        let context = planner.walk.context;
        if let Some(profile) = context.profile {
            profile.name_job(format_args!("{address} (read ahead)"));
        }
        context.emit(Event::ReadAheadStarted { address, deposed: *deposed });
        let (answer, said) = Sink::collect(|sink| read(&instance.reporting_to(sink), &loaded.remote));
        let outcome = if answer.is_ok() { Outcome::Answered } else { Outcome::Failed };
        // An object may only seem to be gone, if the way to it is not open yet.
        let current = answer.ok().filter(|current| !current.value.is_null());
        context.emit(Event::ReadAheadFinished { address, deposed: *deposed, is_kept: current.is_some() });
        if current.is_some() {
            warnings.extend(said);
        }
        let early = Early { provider: provider.clone(), loaded, current, warnings };
        planner.early_reads.add(block, (address.clone(), *deposed), early, outcome);
        Some(outcome)
    }
}

impl Batch for ReadsAhead<'_, '_> {
    fn parts(&self) -> usize {
        self.objects.len()
    }

    fn run(&self, part: usize) -> Result<(), Reported> {
        let Planner { walk, early_reads, .. } = self.planner;
        let object = &self.objects[part];
        // After an error, the walk may never come to the block.
        if walk.sink.has_errors() || early_reads.mostly_fail() {
            early_reads.leave_to_the_walk(self.block);
        } else if let Some(outcome) = self.read_one(object) {
            object.outcome.get_or_init(|| outcome);
        }
        Ok(())
    }

    fn lane(&self) -> Option<LaneId> {
        self.planner.walk.lane(self.block, Purpose::Refresh)
    }

    fn outcome(&self, part: usize) -> Outcome {
        self.objects[part].outcome.get().copied().unwrap_or(Outcome::NotMade)
    }
}
