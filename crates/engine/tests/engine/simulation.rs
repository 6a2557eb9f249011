//! Seeded histories of edits, applies and failures. `SEEDS=10000` runs more of them.

use std::collections::BTreeSet;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use terrane_diagnostic::Diagnostic;
use terrane_engine::{Overall, Parallelism};
use terrane_model::{Action, Operation, Plan, PlanMode, PlanOptions, ReplaceOrder, ResourceChange, State};

use crate::cloud::{Mishap, id_of};
use crate::design::Design;
use crate::disk::{Disk, Moment};
use crate::project::{Project, stored_ids};

const ROUNDS: usize = 5;
const MOST_FAILURES_SHOWN: usize = 5;

#[expect(clippy::disallowed_methods, reason = "whoever runs the tests says how many seeds to try")]
fn seed_count() -> u64 {
    match std::env::var("SEEDS") {
        Ok(count) => count.parse().unwrap(),
        Err(_) => 60,
    }
}

#[test]
fn no_history_loses_an_object_or_breaks_the_order() {
    for_each_seed(simulate);
}

pub fn for_each_seed(test: fn(u64)) {
    let mut failed = Vec::new();
    for seed in 0..seed_count() {
        if std::panic::catch_unwind(|| test(seed)).is_err() {
            failed.push(seed);
        }
        if failed.len() == MOST_FAILURES_SHOWN {
            break;
        }
    }
    assert!(failed.is_empty(), "seeds {failed:?} fail");
}

#[test]
fn deletes_keep_their_order_when_a_dependency_has_moved() {
    simulate(32);
}

#[test]
fn deletes_that_cannot_be_ordered_are_refused_at_the_plan() {
    for seed in [585, 834] {
        simulate(seed);
    }
}

#[test]
fn a_failed_update_keeps_the_dependencies_that_it_had() {
    for seed in [142, 431, 600, 1066, 1204] {
        simulate(seed);
    }
}

struct History {
    random: StdRng,
    design: Design,
    project: Project,
    disk: Disk,
}

fn simulate(seed: u64) {
    let mut random = StdRng::seed_from_u64(seed);
    let overall = match seed % 6 {
        2 => Overall::Fixed(4),
        5 => Overall::Auto,
        _ => Overall::Fixed(1),
    };
    let project = Project { parallelism: Parallelism::of(overall), ..Project::default() };
    let mut history = History { design: Design::random(&mut random), random, project, disk: Disk::new() };
    history.design.names_instances = matches!(seed % 8, 3 | 5);
    for _ in 0..ROUNDS {
        history.edit();
        let mode = if history.random.random_bool(0.1) { PlanMode::Destroy } else { PlanMode::Normal };
        let fails = history.random.random_bool(0.5);
        history.run(mode, fails);
    }
    history.run(PlanMode::Destroy, false);
    assert!(history.project.cloud.0.lock().things.is_empty() && history.project.state.resources.is_empty());
}

impl History {
    fn edit(&mut self) {
        for _ in 0..self.random.random_range(1..5) {
            self.design.edit(&mut self.random);
        }
        let mut world = self.project.cloud.0.lock();
        // Now and then a thing vanishes behind the engine's back.
        if let Some(id) = world.things.keys().nth(self.random.random_range(0..60)).cloned() {
            world.things.remove(&id);
        }
    }

    fn run(&mut self, mode: PlanMode, fails: bool) {
        let imports = mode == PlanMode::Normal && self.random.random_bool(0.2);
        self.design.import(if imports { Some(self.project.cloud.0.lock().stray()) } else { None });
        (self.project.root, self.project.module) = self.design.text();
        let options = PlanOptions { mode, ..PlanOptions::default() };
        let (plan, diagnostics) = self.project.plan(&options);
        let plan = plan.unwrap();
        if plan.errored {
            assert!(errors(&diagnostics).all(|error| error.summary.starts_with("Cycle")), "{diagnostics:?}");
            assert!(has_contrary_deletes(&plan), "{diagnostics:?}");
            if let Some(id) = self.design.abandon_import() {
                self.project.cloud.0.lock().things.remove(&id);
            }
            return;
        }
        self.prepare_cloud(&plan, fails);

        let diagnostics = self.apply_and_replay(&plan);
        assert!(errors(&diagnostics).all(|error| fails && error.summary == "Injected"), "{diagnostics:?}");
        {
            let world = self.project.cloud.0.lock();
            assert_eq!(stored_ids(&self.project.state), world.things.keys().cloned().collect::<Vec<_>>());
            assert!(world.disorder.is_empty(), "{:?}\n{:?}", world.disorder, self.design.text());
        }
        if errors(&diagnostics).count() == 0 {
            assert!(!self.project.sound_plan(&options).applyable);
        }
    }

    /// The next plan starts from the file, as the next command would.
    fn apply_and_replay(&mut self, plan: &Plan) -> Vec<Diagnostic> {
        let recording = self.disk.begin(&self.project.cloud);
        let diagnostics = self.project.apply_with(plan, &recording);
        let mut replayed = State::default();
        for moment in recording.moments.lock().iter() {
            replayed = recording.replay(moment);
            check_replay(&replayed, moment);
        }
        // The store numbers a state and gives it a lineage. All else must be as the engine has it.
        let applied =
            State { lineage: replayed.lineage.clone(), serial: replayed.serial, ..self.project.state.clone() };
        assert_eq!(replayed, applied);
        recording.finish(&self.project.state);
        self.project.state = self.disk.stored();
        diagnostics
    }

    fn prepare_cloud(&mut self, plan: &Plan, fails: bool) {
        let mut world = self.project.cloud.0.lock();
        let mishap = |_| match self.random.random_range(0..10_usize) {
            0 => Some(Mishap::Refusal),
            1 => Some(Mishap::LateError),
            _ => None,
        };
        world.mishaps = (0..if fails { 40 } else { 0 }).map(mishap).collect();
        let deletes = plan.changes.iter().filter(|change| matches!(change.action, Action::Delete | Action::Replace(_)));
        world.doomed = deletes.map(|change| id_of(&change.before)).collect();
    }
}

fn errors(diagnostics: &[Diagnostic]) -> impl Iterator<Item = &Diagnostic> {
    diagnostics.iter().filter(|diagnostic| diagnostic.is_error())
}

/// An object that must outlast the writes uses one that must go before them. Terraform refuses that too.
fn has_contrary_deletes(plan: &Plan) -> bool {
    let is_early = |change: &ResourceChange| change.action == Action::Replace(ReplaceOrder::DeleteFirst);
    let is_late = |change: &ResourceChange| {
        let stored = plan.prior_state.object(&change.address, change.deposed);
        change.deposed.is_some()
            || stored.is_some_and(|object| object.create_before_destroy && change.action != Action::NoOp)
    };
    plan.changes.iter().any(is_early) && plan.changes.iter().any(is_late)
}

/// Whichever record is the last to survive, the state has every thing once, or a call on it is known to be open.
fn check_replay(state: &State, Moment { record, things, .. }: &Moment) {
    let ids = stored_ids(state);
    let stored: BTreeSet<_> = ids.iter().cloned().collect();
    assert_eq!(ids.len(), stored.len(), "an object is at two addresses after {record:?}");
    let creates = state.in_doubt.iter().filter(|call| call.operation == Operation::Create).count();
    assert!(things.difference(&stored).count() <= creates, "an object is lost after {record:?}");
    let others = state.in_doubt.len() - creates;
    assert!(stored.difference(things).count() <= others, "a ghost is stored after {record:?}");
}
