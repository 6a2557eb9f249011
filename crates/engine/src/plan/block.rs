//! Plans one resource or data source: lists its jobs, runs them side by side, and gives the block its value.

use std::sync::Arc;

use terrane_diagnostic::{OrReport, Reported};
use terrane_model::{Event, Mode, Operation};

use super::data::{plan_data, stored_value};
use super::expand::expand;
use super::imports::check_provider_is_not_needed;
use super::jobs::{BlockJobs, Finding, Job, Standing};
use super::managed::ManagedJob;
use super::planner::Planner;
use super::undeclared::plan_undeclared;
use crate::evaluation::block_value;
use crate::graph::{Block, Declaration};
use crate::halt::Halt;
use crate::instance::Instance;
use crate::nodes::{publish_stored, set_block_value};
use crate::pacing::Purpose;
use crate::schedule::{Batch, LaneId, Outcome, Remaining};

pub fn start_block<'p, 'a>(planner: &'p Planner<'a>, block: &'a Block<'a>) -> Result<Remaining<'p>, Halt> {
    if planner.rounds.has_applied(block) {
        publish_stored(planner.walk, block, planner.state, &[]);
        return Ok(Remaining::Nothing);
    }
    if planner.walk.gaps().is_idle(block.provider_node) {
        check_provider_is_not_needed(planner, block).or_report(planner.walk.sink)?;
        planner.walk.note_gap(block.node);
        publish_stored(planner.walk, block, planner.state, &[]);
        return Ok(Remaining::Nothing);
    }
    let jobs = expand(planner, block)?;
    let jobs = planner.jobs[block.id].get_or_init(|| Box::new(jobs));
    Ok(Remaining::Parts(Arc::new(BlockBatch { planner, block, jobs })))
}

/// The jobs of one block, which run side by side.
struct BlockBatch<'p, 'a> {
    planner: &'p Planner<'a>,
    block: &'a Block<'a>,
    jobs: &'p BlockJobs<'a>,
}

impl<'a> BlockBatch<'_, 'a> {
    fn plan(&self, job: &Job<'a>, finding: &mut Finding) -> Result<(), Reported> {
        let BlockBatch { planner, block, jobs } = *self;
        let walk = planner.walk;
        let instance = match &job.standing {
            Standing::Declared { config, frame, each } => {
                let instance = Instance::declared(walk, block, frame, job.address.key.clone(), each.clone())?;
                if block.mode() == Mode::Data {
                    return plan_data(planner, &instance, config, &jobs.wait_set, finding);
                }
                instance
            }
            Standing::Generated => {
                Instance::at(walk, block, job.address.clone(), block.provider.clone()).or_report(walk.sink)?
            }
            Standing::Undecided if block.mode() == Mode::Data => {
                finding.value = stored_value(planner, block, &job.address);
                return Ok(());
            }
            Standing::Undecided => return plan_undeclared(planner, block, job, None, finding),
            Standing::Undeclared(reason) => return plan_undeclared(planner, block, job, *reason, finding),
        };
        ManagedJob { planner, instance: &instance, job, finding }.plan()
    }
}

impl Batch for BlockBatch<'_, '_> {
    fn parts(&self) -> usize {
        self.jobs.jobs.len()
    }

    fn run(&self, part: usize) -> Result<(), Reported> {
        let job = &self.jobs.jobs[part];
        let mut finding = Finding::default();
        let outcome = self.plan(job, &mut finding);
        job.finding.get_or_init(|| finding);
        outcome
    }

    fn lane(&self) -> Option<LaneId> {
        let purpose = if self.block.mode() == Mode::Data {
            Purpose::Call(Operation::Read)
        } else if self.planner.early_reads.are_unfinished(self.block) {
            Purpose::SecondRefresh
        } else {
            Purpose::Other
        };
        self.planner.walk.lane(self.block, purpose)
    }

    fn outcome(&self, part: usize) -> Outcome {
        let has_read = self.jobs.jobs[part].finding.get().is_some_and(|finding| finding.has_read);
        if has_read { Outcome::Answered } else { Outcome::NotMade }
    }

    /// Gives the block its value.
    fn finish(&self) {
        self.planner.walk.context.emit(Event::BlockPlanned);
        let Declaration::Declared(config) = self.block.declaration else { return };
        let walk = self.planner.walk;
        for frame in walk.values().frames_of(self.block.node) {
            let current = self.jobs.in_module(&frame.address).filter(|job| job.deposed.is_none());
            let fresh = current.map(|job| (job.address.key.clone(), job.value())).collect();
            let value = block_value(self.block, &config.repetition, &frame.address, self.planner.state, fresh);
            set_block_value(walk, self.block, &config.repetition, frame, value);
        }
    }
}
