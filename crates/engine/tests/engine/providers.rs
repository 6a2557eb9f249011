//! When the processes of providers start and end, and in which order a plan comes to its blocks.

use terrane_model::PlanOptions;

use crate::cloud::id_of;
use crate::project::Project;

#[test]
fn a_configuration_runs_only_while_something_needs_it() {
    let mut root = String::from("provider \"sim\" { alias = \"unused\" }\n");
    for alias in ["a", "b", "c"] {
        root += &format!("provider \"sim\" {{ alias = {alias:?} }}\n");
        root += &format!("resource \"sim_thing\" {alias:?} {{ provider = sim.{alias} }}\n");
    }
    let mut project = Project::of(&root);
    let plan = project.sound_plan(&PlanOptions::default());
    assert_eq!(project.apply(&plan), []);
    let world = project.cloud.0.lock();
    assert_eq!(world.calls.iter().filter(|call| **call == "configure").count(), 6);
    // The plan starts one after another. The apply starts all three, and then ends one after another.
    let alone = world.holders[0];
    assert_eq!(world.holders, [alone, alone, alone, alone + 2, alone + 1, alone]);
}

#[test]
fn a_plan_starts_its_longest_chain_first() {
    let mut project = Project::of(
        r#"resource "sim_thing" "a_alone" {}
           resource "sim_thing" "b_first" {}
           resource "sim_thing" "c_second" { uses = [sim_thing.b_first.id] }"#,
    );
    assert_eq!(project.plan_and_apply(), []);
    project.cloud.0.lock().planned.clear();
    let plan = project.sound_plan(&PlanOptions::default());
    assert_eq!(project.cloud.0.lock().planned[0], id_of(&plan.changes[1].before));
}
