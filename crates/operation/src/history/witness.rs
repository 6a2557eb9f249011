//! Stands between an apply and its observer and journal, and takes notes for the history.

use terrane_diagnostic::Diagnostic;
use terrane_model::history::{Ending, ProvisionerRecord, Step, StepAction};
use terrane_model::{Action, Event, Journal, Observer, Plan, Record, change_at};

use super::draft::{Note, OUTPUT_LINES};
use super::recorder::{Recorder, millis};

const LONGEST_LINE: usize = 200;
const LONGEST_COMMAND: usize = 1000;

pub struct Witness<'a> {
    pub recorder: &'a Recorder,
    pub plan: &'a Plan,
    pub observer: &'a dyn Observer,
    pub journal: &'a dyn Journal,
}

impl Observer for Witness<'_> {
    fn observe(&self, event: &Event<'_>) {
        if let Some(note) = note_of(event) {
            self.recorder.note(note);
        }
        self.observer.observe(event);
    }
}

impl Journal for Witness<'_> {
    fn record(&self, record: &Record) -> Result<(), Diagnostic> {
        self.journal.record(record)?;
        if let Record::Baseline(_) = record {
            self.recorder.note_done(steps_of_baseline(self.plan));
        }
        Ok(())
    }

    fn may_start(&self) -> Result<(), Diagnostic> {
        self.journal.may_start()
    }
}

/// The moves, imports and forgets, which the first record of the journal carries out all at once.
fn steps_of_baseline(plan: &Plan) -> Vec<Step> {
    let mut steps = Vec::new();
    // A refresh-only plan has its moves among the drift.
    let unplanned = plan.drift.iter().filter(|found| change_at(&plan.changes, &found.address).is_none());
    for change in plan.changes.iter().chain(unplanned) {
        let step = |action| Step { deposed: change.deposed, ..Step::done(action, change.address.clone()) };
        if let Some(from) = &change.moved_from {
            steps.push(Step { from: Some(from.clone()), ..step(StepAction::Move) });
        }
        if change.importing.is_some() {
            steps.push(step(StepAction::Import));
        }
        if change.action == Action::Forget {
            steps.push(step(StepAction::Forget));
        }
    }
    steps
}

pub(super) fn note_of(event: &Event<'_>) -> Option<Note> {
    Some(match *event {
        Event::Started { address, deposed, operation, .. } => Note::Started(Step {
            deposed,
            outcome: Ending::Unfinished,
            ..Step::done(operation.into(), address.clone())
        }),
        Event::Finished { address, deposed, elapsed, failed, .. } => {
            Note::Ended { address: address.clone(), deposed, outcome: ending(failed), duration_ms: millis(elapsed) }
        }
        Event::Forgotten { address } => Note::Done(Step::done(StepAction::Forget, address.clone())),
        Event::ActionFinished { invocation, error } => {
            let step = Step::done(StepAction::Invoke, invocation.address.clone());
            Note::Done(Step { outcome: ending(error.is_some()), ..step })
        }
        Event::ProvisionerStarted { address, provisioner, command } => {
            Note::ProvisionerStarted { address: address.clone(), record: started_provisioner(provisioner, command) }
        }
        Event::ProvisionerOutput { address, line, .. } => {
            Note::ProvisionerOutput { address: address.clone(), lines: last_lines(line) }
        }
        Event::ProvisionerFinished { address, exit_status, elapsed, failed, tolerated, .. } => {
            let outcome = if tolerated { Ending::Tolerated } else { ending(failed) };
            Note::ProvisionerEnded { address: address.clone(), outcome, exit_status, duration_ms: millis(elapsed) }
        }
        _ => return None,
    })
}

fn started_provisioner(kind: &str, command: Option<&str>) -> ProvisionerRecord {
    ProvisionerRecord {
        kind: kind.into(),
        command: command.map(|command| shortened(command, LONGEST_COMMAND)),
        outcome: Ending::Unfinished,
        exit_status: None,
        duration_ms: 0,
        last_output: Vec::new(),
    }
}

/// A progress bar redraws itself with carriage returns, so they end a line too.
fn last_lines(output: &str) -> Vec<String> {
    let lines = output.rsplit(['\r', '\n']).map(str::trim_end).filter(|line| !line.is_empty());
    let mut last: Vec<_> = lines.take(OUTPUT_LINES).map(|line| shortened(line, LONGEST_LINE)).collect();
    last.reverse();
    last
}

fn ending(failed: bool) -> Ending {
    if failed { Ending::Failed } else { Ending::Succeeded }
}

fn shortened(text: &str, most_bytes: usize) -> String {
    if text.len() <= most_bytes { text.into() } else { format!("{}…", &text[..text.floor_char_boundary(most_bytes)]) }
}
