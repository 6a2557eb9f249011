//! Seeded histories in which each plan is made twice: in the graph's order, and with reading ahead.

use std::collections::BTreeMap;

use rand::rngs::StdRng;
use rand::seq::IteratorRandom;
use rand::{RngExt, SeedableRng};
use terrane_diagnostic::Diagnostic;
use terrane_engine::{Overall, Parallelism};
use terrane_model::{Plan, PlanMode, PlanOptions, Refresh, Target};
use terrane_value::Value;

use crate::cloud::{ReadFault, with};
use crate::design::Design;
use crate::project::{Project, stored_ids};
use crate::simulation::for_each_seed;

const ROUNDS: usize = 6;

#[test]
fn reading_ahead_changes_no_plan() {
    for_each_seed(compare_plans);
}

fn compare_plans(seed: u64) {
    let random = &mut StdRng::seed_from_u64(seed);
    let mut design = Design::random(random);
    let mut project = Project::of("");
    for _ in 0..ROUNDS {
        for _ in 0..random.random_range(1..5) {
            design.edit(random);
        }
        design.import(random.random_bool(0.2).then(|| project.cloud.0.lock().stray()));
        (project.root, project.module) = design.text();
        meddle(&project, random);
        let options = random_options(&project, random);

        let in_order = observe(&mut project, Overall::Fixed(1), &options, BTreeMap::new());
        // A plan that fails stops reading ahead, and a minimal one never begins.
        let reads_all_ahead = !in_order.has_failed() && options.refresh == Refresh::Full;
        let passing = if reads_all_ahead { passing_faults(&project, random) } else { BTreeMap::new() };
        let ahead = observe(&mut project, Overall::Auto, &options, passing.clone());
        assert_eq!((&in_order.plan, &in_order.diagnostics), (&ahead.plan, &ahead.diagnostics), "{options:?}");
        check_reads(&project, &in_order, &ahead, &passing);

        project.cloud.0.lock().lasting_faults.clear();
        match project.plan(&PlanOptions::default()) {
            (Some(plan), _) if !plan.errored => _ = project.apply(&plan),
            _ => _ = design.abandon_import(),
        }
    }
}

/// Behind the engine's back, things change, vanish, or cannot be read.
fn meddle(project: &Project, random: &mut StdRng) {
    let world = &mut *project.cloud.0.lock();
    for (id, thing) in world.things.clone() {
        match random.random_range(0..30) {
            0..=2 => _ = world.things.insert(id, with(&thing, "size", Value::from(50_i64))),
            3 | 4 => _ = world.things.remove(&id),
            5 => _ = world.lasting_faults.insert(id, ReadFault::Error),
            6 | 7 => _ = world.lasting_faults.insert(id, ReadFault::Warning),
            _ => {}
        }
    }
}

/// What befalls only the first read of some stored things, as when the way to them is not open yet.
fn passing_faults(project: &Project, random: &mut StdRng) -> BTreeMap<String, ReadFault> {
    let mut faults = BTreeMap::new();
    for id in stored_ids(&project.state) {
        match random.random_range(0..12) {
            0 => _ = faults.insert(id, ReadFault::Error),
            1 => _ = faults.insert(id, ReadFault::SeemsGone),
            _ => {}
        }
    }
    faults
}

fn random_options(project: &Project, random: &mut StdRng) -> PlanOptions {
    let addresses = project.state.instances().map(|(address, ..)| address);
    let one = Vec::from_iter(addresses.choose(random).map(|address| address.to_string().parse::<Target>().unwrap()));
    let usual = PlanOptions::default();
    match random.random_range(0..10) {
        0 => PlanOptions { mode: PlanMode::Destroy, ..usual },
        1 => PlanOptions { mode: PlanMode::RefreshOnly, ..usual },
        2 | 3 => PlanOptions { targets: one, ..usual },
        4 => PlanOptions { excludes: one, ..usual },
        5 => PlanOptions { refresh: Refresh::Minimal, ..usual },
        _ => usual,
    }
}

struct Observed {
    plan: Option<serde_json::Value>,
    diagnostics: Vec<Diagnostic>,
    /// How often each thing was read.
    reads: BTreeMap<String, usize>,
}

impl Observed {
    fn has_failed(&self) -> bool {
        self.diagnostics.iter().any(Diagnostic::is_error)
    }
}

fn observe(
    project: &mut Project,
    overall: Overall,
    options: &PlanOptions,
    passing: BTreeMap<String, ReadFault>,
) -> Observed {
    project.parallelism = Parallelism::of(overall);
    {
        let mut world = project.cloud.0.lock();
        world.reads.clear();
        world.passing_faults = passing;
    }
    let (plan, diagnostics) = project.plan(options);
    let plan = plan.map(|plan| serde_json::to_value(Plan { timestamp: String::new(), ..plan }).unwrap());
    let mut world = project.cloud.0.lock();
    world.passing_faults.clear();
    Observed { plan, diagnostics, reads: std::mem::take(&mut world.reads) }
}

fn check_reads(project: &Project, in_order: &Observed, ahead: &Observed, passing: &BTreeMap<String, ReadFault>) {
    let world = project.cloud.0.lock();
    for (id, count) in &ahead.reads {
        let is_there = world.things.contains_key(id);
        let is_sound = is_there && !passing.contains_key(id) && world.lasting_faults.get(id) != Some(&ReadFault::Error);
        assert!(*count <= if is_sound { 1 } else { 2 }, "{id} was read {count} times");
    }
    // After an error, the walk leaves out some of what has been read ahead.
    if !in_order.has_failed() {
        assert!(ahead.reads.keys().eq(in_order.reads.keys()), "{:?}, not {:?}", ahead.reads, in_order.reads);
    }
}

const CHAIN: &str = r#"
    resource "sim_thing" "a" {}
    resource "sim_thing" "b" { uses = [sim_thing.a.id] }
    resource "sim_thing" "c" { uses = [sim_thing.b.id] }"#;

#[test]
fn a_whole_chain_is_read_before_its_first_link_is_planned_unless_the_parallelism_is_fixed() {
    let mut project = Project::of(CHAIN);
    assert_eq!(project.plan_and_apply(), []);
    project.parallelism = Parallelism::of(Overall::Auto);
    project.cloud.0.lock().reads_before_a_plan = 3;
    assert!(!project.sound_plan(&PlanOptions::default()).applyable);

    project.parallelism = Parallelism::of(Overall::Fixed(10));
    project.cloud.0.lock().calls.clear();
    project.sound_plan(&PlanOptions::default());
    let mut calls = project.cloud.0.lock().calls.clone();
    calls.retain(|call| matches!(*call, "read" | "plan"));
    assert_eq!(calls, ["read", "plan", "read", "plan", "read", "plan"]);
}
