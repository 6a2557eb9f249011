//! What the engine asks of a provider, and what it does with answers that break the protocol.

use terrane_diagnostic::Diagnostic;
use terrane_model::{Action, PlanOptions, Refresh};

use crate::cloud::Mishap;
use crate::project::{Project, stored_ids};

const THING: &str = r#"resource "sim_thing" "a" { size = 1 }"#;

fn summaries(diagnostics: &[Diagnostic]) -> Vec<&str> {
    diagnostics.iter().map(|diagnostic| diagnostic.summary.as_str()).collect()
}

fn calls(project: &Project) -> String {
    std::mem::take(&mut project.cloud.0.lock().calls).join(" ")
}

#[test]
fn each_action_makes_the_calls_that_terraform_makes() {
    let mut project = Project::of("");
    for (text, planning, applying) in [
        (THING, "validate configure validate plan", "configure validate plan apply"),
        (THING, "validate configure upgrade read validate plan", ""),
        (
            r#"resource "sim_thing" "a" { size = 2 }"#,
            "validate configure upgrade read validate plan",
            "configure upgrade validate plan apply",
        ),
        (
            r#"resource "sim_thing" "a" { zone = 2 }"#,
            "validate configure upgrade read validate plan plan",
            "configure upgrade apply validate plan apply",
        ),
        ("", "configure upgrade read", "configure upgrade apply"),
    ] {
        project.root = text.to_owned();
        let plan = project.sound_plan(&PlanOptions::default());
        assert_eq!(calls(&project), planning, "{text}");
        project.apply(&plan);
        assert_eq!(calls(&project), applying, "{text}");
    }
}

#[test]
fn a_plan_that_departs_from_the_configuration_is_refused_unless_the_sdk_is_old() {
    for (legacy, expected) in [(false, &["Provider produced invalid plan"][..]), (true, &[])] {
        let project = Project::of(THING);
        project.cloud.0.lock().mishaps = vec![Some(Mishap::PlansAnotherSize)];
        project.cloud.0.lock().legacy = legacy;
        assert_eq!(summaries(&project.plan(&PlanOptions::default()).1), expected);
    }
}

#[test]
fn a_second_plan_must_fit_the_first_even_for_the_old_sdk() {
    let mut project = Project::of(THING);
    let plan = project.sound_plan(&PlanOptions::default());
    project.cloud.0.lock().mishaps = vec![Some(Mishap::PlansAnotherSize)];
    project.cloud.0.lock().legacy = true;
    assert_eq!(summaries(&project.apply(&plan)), ["Provider produced inconsistent final plan"]);
    assert!(project.cloud.0.lock().things.is_empty());
}

#[test]
fn what_a_faulty_create_made_stays_in_the_state() {
    for (mishap, legacy, expected) in [
        (Mishap::LateError, false, &["Injected"][..]),
        (Mishap::WritesAnotherSize, false, &["Provider produced inconsistent result after apply"]),
        (Mishap::WritesAnotherSize, true, &[]),
        (Mishap::LeavesUnknown, true, &["Provider produced an invalid object"]),
    ] {
        let mut project = Project::of(THING);
        project.cloud.0.lock().mishaps = vec![Some(mishap)];
        project.cloud.0.lock().legacy = legacy;
        assert_eq!(summaries(&project.plan_and_apply()), expected, "{mishap:?}");
        let object = project.state.object(&"sim_thing.a".parse().unwrap(), None).unwrap();
        assert_eq!(object.tainted, !expected.is_empty(), "{mishap:?}");
    }
}

#[test]
fn a_replacement_without_an_answer_keeps_the_old_object_and_says_so() {
    let text = |zone| {
        format!("resource \"sim_thing\" \"a\" {{\nzone = {zone}\nlifecycle {{ create_before_destroy = true }}\n}}")
    };
    let mut project = Project::of(&text(1));
    project.plan_and_apply();
    let before = project.state.clone();
    project.root = text(2);
    project.cloud.0.lock().mishaps = vec![Some(Mishap::NoAnswer)];
    assert_eq!(summaries(&project.plan_and_apply()), ["Hung up", "The outcome of a change is not known"]);
    assert_eq!(project.state, before);
}

#[test]
fn a_journal_that_fails_stops_new_work_and_the_state_keeps_what_was_made() {
    let mut project = Project { journal_room: Some(4), ..Project::of(r#"resource "sim_thing" "a" { count = 9 }"#) };
    assert_eq!(summaries(&project.plan_and_apply()), ["No room"]);
    assert_eq!(stored_ids(&project.state), ["t1", "t2"]);
    assert_eq!(project.cloud.0.lock().things.len(), 2);
}

#[test]
fn a_minimal_refresh_reads_only_what_would_change() {
    let text = |last| format!("resource \"sim_thing\" \"a\" {{\ncount = 3\nsize = count.index == 2 ? {last} : 0\n}}");
    let mut project = Project::of(&text(0));
    project.plan_and_apply();
    project.root = text(1);
    project.cloud.0.lock().things.clear();
    let plan = project.sound_plan(&PlanOptions { refresh: Refresh::Minimal, ..PlanOptions::default() });
    let actions: Vec<_> = plan.changes.iter().map(|change| change.action).collect();
    assert_eq!((actions, plan.unrefreshed), (vec![Action::NoOp, Action::NoOp, Action::Create], 2));
}
