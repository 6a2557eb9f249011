//! The bounds of the history, what a kill leaves of it, and its formats.

use std::fs;
use std::time::Duration;

use terrane_model::history::StepAction;
use terrane_model::{Event, InstanceAddress, Operation};

use super::draft::MOST_PLAIN_STEPS;
use super::files::MOST_RUNS;
use super::witness::note_of;
use super::*;

struct Scratch(tempfile::TempDir);

impl Scratch {
    fn new() -> Scratch {
        Scratch(tempfile::tempdir().unwrap())
    }

    fn history(&self) -> History {
        History::new(self.0.path().to_owned(), &Cipher::default())
    }

    fn begin(&self, workspace: &str) -> Recorder {
        let environment = &Environment::isolated(self.0.path());
        let mode = PlanMode::Normal;
        let heading = Heading { environment, workspace, command: "apply", mode, detail: None, serial: Some(1) };
        self.history().begin(heading, &Sink::ignoring())
    }

    fn runs(&self) -> Vec<PastRun> {
        let (runs, found) = Sink::collect(|sink| self.history().runs(sink));
        assert_eq!(found, []);
        runs
    }
}

fn create(recorder: &Recorder, index: usize, failed: bool) {
    let address: &InstanceAddress = &format!("a.b[{index}]").parse().unwrap();
    let (operation, elapsed) = (Operation::Create, Duration::ZERO);
    recorder.note(note_of(&Event::Started { address, deposed: None, operation, id: None }).unwrap());
    recorder.note(note_of(&Event::Finished { address, deposed: None, operation, id: None, elapsed, failed }).unwrap());
}

#[test]
fn a_failure_is_kept_however_many_steps_came_before() {
    let scratch = Scratch::new();
    let recorder = scratch.begin("default");
    let steps = MOST_PLAIN_STEPS + 6;
    for index in 1..=steps {
        create(&recorder, index, index == steps);
    }
    recorder.end(Some(2), &Sink::ignoring());
    let runs = scratch.runs();
    assert_eq!((runs[0].omitted_steps, runs[0].steps.last().unwrap().outcome), (5, Ending::Failed));
}

#[test]
fn only_the_latest_runs_are_kept() {
    let scratch = Scratch::new();
    for number in 0..MOST_RUNS + 2 {
        scratch.begin(&number.to_string()).end(None, &Sink::ignoring());
    }
    let runs = scratch.runs();
    assert_eq!((runs.len(), &*runs[0].workspace), (MOST_RUNS, "2"));
}

#[test]
fn notes_that_are_cut_at_any_byte_claim_only_what_is_whole() {
    let scratch = Scratch::new();
    create(&scratch.begin("default"), 0, false);
    let path = scratch.history().files.list().unwrap().remove(0);
    let whole = fs::read(&path).unwrap();
    let ends: Vec<_> = (0..whole.len()).filter(|at| whole[*at] == b'\n').collect();
    for length in ends[0]..=whole.len() {
        fs::write(&path, &whole[..length]).unwrap();
        let expected = match length {
            _ if length < ends[1] => None,
            _ if length < ends[2] => Some(Ending::Unfinished),
            _ => Some(Ending::Succeeded),
        };
        assert_eq!(scratch.runs()[0].steps.first().map(|step| step.outcome), expected, "{length}");
    }
}

#[test]
fn a_run_beside_a_live_one_leaves_its_notes_alone() {
    let scratch = Scratch::new();
    let live = scratch.begin("live");
    scratch.begin("other").end(None, &Sink::ignoring());
    create(&live, 0, false);
    let runs = scratch.runs();
    assert_eq!((runs.len(), runs[0].outcome, runs[0].steps.len()), (2, Ending::Unfinished, 1));
}

#[test]
fn every_format_still_opens_beside_files_that_do_not() {
    let scratch = Scratch::new();
    for (name, content) in [
        ("1.json", include_str!("fixtures/run-1.json")),
        ("2.json", include_str!("fixtures/run-2.json")),
        ("3.open", include_str!("fixtures/run-2.open")),
        ("4.json", r#"{"version": 3}"#),
        ("5.json", "{"),
    ] {
        fs::write(scratch.0.path().join(name), content).unwrap();
    }
    let (runs, found) = Sink::collect(|sink| scratch.history().runs(sink));
    assert!(found[0].detail.contains("later release") && found[1].detail.contains("damaged"));
    let [first, second, killed] = &runs[..] else { panic!("{runs:?}") };

    let provisioner = &first.steps[0].provisioners[0];
    assert_eq!(
        (&*first.command, first.steps[0].action, provisioner.outcome, provisioner.exit_status),
        ("apply", StepAction::Create, Ending::Tolerated, Some(4))
    );
    assert_eq!(
        (&*second.command, second.serial_after, second.git.as_ref().unwrap().dirty, &second.steps[0].from),
        ("state mv", Some(8), Some(true), &"terraform_data.kite".parse().ok())
    );
    let outcomes: Vec<_> = killed.steps.iter().map(|step| step.outcome).collect();
    assert_eq!(outcomes, [Ending::Succeeded, Ending::Succeeded, Ending::Unfinished]);
    assert_eq!(killed.steps[2].provisioners[0].last_output, ["no wind"]);
}
