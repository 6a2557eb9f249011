//! What the roots of one command share, and how that command shows and asks.

use terrane_diagnostic::{Diagnostic, Errors, Reported, Sink};
use terrane_engine::{Accounts, Parallelism};
use terrane_model::{Message, Observer, Plan};
use terrane_operation::{Access, Controls, Invocation, Locking};
use terrane_plugin::SchemaCatalog;
use terrane_provider::Cancellation;
use terrane_store::LockTerms;

use super::moves::MovesWritten;
use super::outcome::RepositoryPlan;
use super::room::Room;
use super::schedule::cores;
use crate::root::Root;

const USUAL_ROOTS_AT_ONCE: usize = 16;

pub trait Overseer: Sync {
    /// All that the sink has had, in words. It is asked before a plan is shown, to be saved with it.
    fn messages(&self) -> Vec<Message>;

    /// The sink has had the errors, warnings and advice of every root already.
    fn show_plan(&self, plan: &RepositoryPlan) -> Result<(), Errors>;

    /// Whether to apply the plan that has just been shown. It is asked only if the plan would change something.
    fn approve(&self, plan: &RepositoryPlan) -> Result<bool, Diagnostic>;

    /// Calls `apply` once, with what is to follow that root's progress.
    fn watch_apply(&self, root: &str, plan: &Plan, apply: &mut dyn FnMut(&dyn Observer));

    fn reach(&self, milestone: Milestone<'_>);
}

#[derive(Clone, Copy)]
pub enum Milestone<'a> {
    /// Up to this many roots are about to be planned.
    PlanningStarted(usize),
    PlanStarted(&'a str),
    /// A root is done with, whether or not its plan was ever started.
    PlanEnded(&'a str),
    PlanningEnded,
    WaitingForLock(&'a str),
    MovesSuggested(&'a MovesWritten),
    /// A saved plan has passed its checks, and will be applied without being shown.
    SavedPlanAccepted(&'a RepositoryPlan),
    /// Nothing has been changed yet. Advice that the sink has had must be shown now, as it names what may exist.
    ApplyStarting,
    /// The sink has had all that one root had to say.
    RootEnded {
        root: &'a str,
        succeeded: bool,
    },
    /// The round with this number, counted from 1, is applied, and another follows.
    RoundApplied(usize),
}

pub struct CrewOptions<'a> {
    pub catalog: &'a SchemaCatalog,
    /// For each root.
    pub parallelism: &'a Parallelism,
    pub cancellation: &'a Cancellation,
    /// `None` for no lock.
    pub lock: Option<LockTerms>,
    pub roots_at_once: Option<usize>,
    pub overseer: &'a dyn Overseer,
    /// It gets every root's diagnostics. An error here stops no other root.
    pub sink: &'a Sink,
}

pub struct Crew<'a> {
    pub(super) given: CrewOptions<'a>,
    pub(super) room: Room,
    accounts: Accounts,
}

impl<'a> Crew<'a> {
    pub fn new(given: CrewOptions<'a>) -> Crew<'a> {
        let room = Room::of_this_machine(given.roots_at_once.is_none().then(cores));
        Crew { given, room, accounts: Accounts::default() }
    }

    pub(super) fn at_once(&self) -> usize {
        self.given.roots_at_once.unwrap_or(USUAL_ROOTS_AT_ONCE)
    }

    pub(super) fn sink(&self) -> &'a Sink {
        self.given.sink
    }

    pub(super) fn reach(&self, milestone: Milestone<'_>) {
        self.given.overseer.reach(milestone);
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.given.cancellation.is_cancelled()
    }

    pub(super) fn stop_if_cancelled(&self) -> Result<(), Reported> {
        if !self.is_cancelled() {
            return Ok(());
        }
        Err(self.sink().fail(
            Diagnostic::error("The run was interrupted")
                .detail("The roots that had not begun to apply are as they were."),
        ))
    }

    pub(super) fn controls(&self) -> Controls<'_> {
        Controls { accounts: Some(&self.accounts), ..Controls::new(self.given.parallelism, self.given.cancellation) }
    }

    pub(super) fn access<'s>(&'s self, root: &'s Root) -> Access<'s> {
        let locking = self.given.lock.clone().map(|terms| Locking {
            terms,
            cancellation: self.given.cancellation,
            announce_wait: Box::new(|| self.reach(Milestone::WaitingForLock(&root.name))),
        });
        Access { locking, ..Access::default() }
    }

    pub(super) fn in_root<T>(&self, root: &Root, work: impl FnOnce(&Invocation) -> T) -> (T, Vec<Diagnostic>) {
        root.enter(self.given.catalog, work)
    }
}
