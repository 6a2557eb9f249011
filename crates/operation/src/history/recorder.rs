//! Turns the events of an apply into the record of a run, of bounded size.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use terrane_model::history::{Ending, PastRun, ProvisionerRecord, Step, StepAction};
use terrane_model::{DeposedKey, Event, InstanceAddress, Observer};

const OUTPUT_LINES: usize = 10;
const LONGEST_LINE: usize = 200;
const LONGEST_COMMAND: usize = 1000;
/// Steps that failed or ran provisioners have an allowance of their own, so that the others cannot crowd them out.
pub(super) const MOST_PLAIN_STEPS: usize = 2000;
const MOST_NOTABLE_BYTES: usize = 4 << 20;

pub struct Recorder<'a> {
    next: &'a dyn Observer,
    start: Instant,
    draft: Mutex<Draft>,
}

struct Draft {
    run: PastRun,
    under_way: BTreeMap<(InstanceAddress, Option<DeposedKey>), Step>,
    plain_steps: usize,
    notable_bytes: usize,
    changed: bool,
}

impl<'a> Recorder<'a> {
    pub fn new(run: PastRun, next: &'a dyn Observer) -> Recorder<'a> {
        let draft = Draft { run, under_way: BTreeMap::new(), plain_steps: 0, notable_bytes: 0, changed: true };
        Recorder { next, start: Instant::now(), draft: Mutex::new(draft) }
    }

    /// Whether anything has happened since the last time of asking.
    pub fn take_news(&self) -> bool {
        std::mem::take(&mut self.draft.lock().changed)
    }

    pub fn run_so_far(&self, outcome: Ending) -> PastRun {
        let draft = self.draft.lock();
        let mut run = PastRun { outcome, duration_ms: millis(self.start.elapsed()), ..draft.run.clone() };
        run.steps.extend(draft.under_way.values().cloned());
        run
    }
}

impl Observer for Recorder<'_> {
    fn observe(&self, event: &Event<'_>) {
        self.draft.lock().note(event);
        self.next.observe(event);
    }
}

impl Draft {
    fn note(&mut self, event: &Event<'_>) {
        match *event {
            Event::Started { address, deposed, operation, .. } => {
                let step = Step { deposed, ..step(address, operation.into(), Ending::Unfinished) };
                self.under_way.insert((address.clone(), deposed), step);
            }
            Event::Finished { address, deposed, elapsed, failed, .. } => {
                let Some(step) = self.under_way.remove(&(address.clone(), deposed)) else { return };
                self.keep(Step { outcome: ending(failed), duration_ms: millis(elapsed), ..step });
            }
            Event::Imported { address, .. } => self.keep(step(address, StepAction::Import, Ending::Succeeded)),
            Event::Forgotten { address } => self.keep(step(address, StepAction::Forget, Ending::Succeeded)),
            Event::ActionFinished { invocation, error } => {
                self.keep(step(&invocation.address, StepAction::Invoke, ending(error.is_some())));
            }
            Event::ProvisionerStarted { address, provisioner, command } => {
                let Some(provisioners) = self.provisioners(address) else { return };
                provisioners.push(started_provisioner(provisioner, command));
            }
            Event::ProvisionerOutput { address, line, .. } => {
                let Some(record) = self.running_provisioner(address) else { return };
                keep_last_lines(&mut record.last_output, line);
            }
            Event::ProvisionerFinished { address, exit_status, elapsed, failed, tolerated, .. } => {
                let Some(record) = self.running_provisioner(address) else { return };
                record.outcome = if tolerated { Ending::Tolerated } else { ending(failed) };
                record.exit_status = exit_status;
                record.duration_ms = millis(elapsed);
            }
            _ => return,
        }
        self.changed = true;
    }

    /// Deposed objects never run provisioners.
    fn provisioners(&mut self, address: &InstanceAddress) -> Option<&mut Vec<ProvisionerRecord>> {
        Some(&mut self.under_way.get_mut(&(address.clone(), None))?.provisioners)
    }

    fn running_provisioner(&mut self, address: &InstanceAddress) -> Option<&mut ProvisionerRecord> {
        self.provisioners(address)?.last_mut()
    }

    fn keep(&mut self, step: Step) {
        let fits = if step.outcome == Ending::Succeeded && step.provisioners.is_empty() {
            self.plain_steps += 1;
            self.plain_steps <= MOST_PLAIN_STEPS
        } else {
            self.notable_bytes += serde_json::to_vec(&step).map_or(0, |json| json.len());
            self.notable_bytes <= MOST_NOTABLE_BYTES
        };
        if fits {
            self.run.steps.push(step);
        } else {
            self.run.omitted_steps += 1;
        }
    }
}

fn step(address: &InstanceAddress, action: StepAction, outcome: Ending) -> Step {
    Step { address: address.clone(), deposed: None, action, outcome, duration_ms: 0, provisioners: Vec::new() }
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
fn keep_last_lines(kept: &mut Vec<String>, output: &str) {
    for line in output.split(['\r', '\n']).map(str::trim_end) {
        if !line.is_empty() {
            kept.push(shortened(line, LONGEST_LINE));
        }
    }
    kept.drain(..kept.len().saturating_sub(OUTPUT_LINES));
}

fn ending(failed: bool) -> Ending {
    if failed { Ending::Failed } else { Ending::Succeeded }
}

fn millis(duration: Duration) -> u64 {
    duration.as_millis() as u64
}

fn shortened(text: &str, most_bytes: usize) -> String {
    if text.len() <= most_bytes { text.into() } else { format!("{}…", &text[..text.floor_char_boundary(most_bytes)]) }
}
