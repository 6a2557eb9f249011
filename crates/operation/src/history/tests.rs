//! The bounds of the history, and its first format.

use terrane_model::history::StepAction;
use terrane_model::{Event, InstanceAddress, Operation, Unobserved};

use super::*;

fn create(observer: &dyn Observer, index: usize, failed: bool) {
    let address: &InstanceAddress = &format!("a.b[{index}]").parse().unwrap();
    let operation = Operation::Create;
    let elapsed = Duration::ZERO;
    observer.observe(&Event::Started { address, deposed: None, operation, id: None });
    observer.observe(&Event::Finished { address, deposed: None, operation, id: None, elapsed, failed });
}

fn in_scratch_folder() -> (tempfile::TempDir, History) {
    let folder = tempfile::tempdir().unwrap();
    let history = History::new(folder.path().join("history"), &Cipher::default());
    (folder, history)
}

fn record(history: &History, workspace: &str, work: impl FnOnce(&dyn Observer)) {
    let heading = Heading { who: "user@host".into(), workspace, mode: PlanMode::Normal };
    let ((), found) = Sink::collect(|sink| history.record(heading, &Unobserved, sink, work));
    assert_eq!(found, []);
}

#[test]
fn a_failure_is_kept_however_many_steps_came_before() {
    let (_folder, history) = in_scratch_folder();
    let steps = recorder::MOST_PLAIN_STEPS + 6;
    record(&history, "default", |observer| {
        for index in 1..=steps {
            create(observer, index, index == steps);
        }
    });
    let (runs, found) = Sink::collect(|sink| history.runs(sink));
    assert_eq!((runs[0].omitted_steps, runs[0].steps.last().unwrap().outcome, found.len()), (5, Ending::Failed, 0));
}

#[test]
fn only_the_latest_runs_are_kept() {
    let (_folder, history) = in_scratch_folder();
    for number in 0..MOST_RUNS + 2 {
        record(&history, &number.to_string(), |_| ());
    }
    let runs = history.runs(&Sink::ignoring());
    assert_eq!((runs.len(), &*runs[0].workspace), (MOST_RUNS, "2"));
}

#[test]
fn the_first_format_still_opens_beside_files_that_do_not() {
    let (_folder, history) = in_scratch_folder();
    fs::create_dir(&history.folder).unwrap();
    for (name, content) in [("1", include_str!("fixtures/run-1.json")), ("2", r#"{"version": 2}"#), ("3", "{")] {
        fs::write(history.folder.join(format!("{name}.json")), content).unwrap();
    }
    let (runs, found) = Sink::collect(|sink| history.runs(sink));
    let step = &runs[0].steps[0];
    let provisioner = &step.provisioners[0];
    assert_eq!(
        (runs.len(), step.action, provisioner.outcome, provisioner.exit_status),
        (1, StepAction::Create, Ending::Tolerated, Some(4))
    );
    assert!(found[0].detail.contains("later release") && found[1].detail.contains("damaged"));
}
