//! Puts notes together as the record of a run, of bounded size. A live run and a reader of its notes do so alike.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use terrane_model::history::{Ending, PastRun, ProvisionerRecord, Step};
use terrane_model::{DeposedKey, InstanceAddress};

pub const OUTPUT_LINES: usize = 10;
/// Steps that failed or ran provisioners have an allowance of their own, so that the others cannot crowd them out.
pub const MOST_PLAIN_STEPS: usize = 2000;
const MOST_NOTABLE_BYTES: usize = 4 << 20;

/// Its serialised form is part of the stored format.
#[derive(Serialize, Deserialize)]
pub struct TimedNote {
    /// Since the run began.
    pub at_ms: u64,
    pub note: Note,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Note {
    Started(Step),
    Ended {
        address: InstanceAddress,
        deposed: Option<DeposedKey>,
        outcome: Ending,
        duration_ms: u64,
    },
    /// A step that takes no time.
    Done(Step),
    ProvisionerStarted {
        address: InstanceAddress,
        record: ProvisionerRecord,
    },
    ProvisionerOutput {
        address: InstanceAddress,
        lines: Vec<String>,
    },
    ProvisionerEnded {
        address: InstanceAddress,
        outcome: Ending,
        exit_status: Option<i32>,
        duration_ms: u64,
    },
}

pub struct Draft {
    run: PastRun,
    under_way: BTreeMap<(InstanceAddress, Option<DeposedKey>), Step>,
    plain_steps: usize,
    notable_bytes: usize,
}

impl Draft {
    pub fn new(run: PastRun) -> Draft {
        Draft { run, under_way: BTreeMap::new(), plain_steps: 0, notable_bytes: 0 }
    }

    pub fn into_run(mut self) -> PastRun {
        self.run.steps.extend(self.under_way.into_values());
        self.run
    }

    pub fn take(&mut self, TimedNote { at_ms, note }: TimedNote) {
        self.run.duration_ms = at_ms;
        match note {
            Note::Started(step) => _ = self.under_way.insert((step.address.clone(), step.deposed), step),
            Note::Ended { address, deposed, outcome, duration_ms } => {
                let Some(step) = self.under_way.remove(&(address, deposed)) else { return };
                self.keep(Step { outcome, duration_ms, ..step });
            }
            Note::Done(step) => self.keep(step),
            Note::ProvisionerStarted { address, record } => {
                let Some(provisioners) = self.provisioners(address) else { return };
                provisioners.push(record);
            }
            Note::ProvisionerOutput { address, lines } => {
                let Some(ProvisionerRecord { last_output, .. }) = self.running_provisioner(address) else { return };
                last_output.extend(lines);
                last_output.drain(..last_output.len().saturating_sub(OUTPUT_LINES));
            }
            Note::ProvisionerEnded { address, outcome, exit_status, duration_ms } => {
                let Some(record) = self.running_provisioner(address) else { return };
                record.outcome = outcome;
                record.exit_status = exit_status;
                record.duration_ms = duration_ms;
            }
        }
    }

    /// Deposed objects never run provisioners.
    fn provisioners(&mut self, address: InstanceAddress) -> Option<&mut Vec<ProvisionerRecord>> {
        Some(&mut self.under_way.get_mut(&(address, None))?.provisioners)
    }

    fn running_provisioner(&mut self, address: InstanceAddress) -> Option<&mut ProvisionerRecord> {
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
