//! The objects of one block that a plan has to look at, and what it finds out about each.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use terrane_config::Resource;
use terrane_model::state::Object;
use terrane_model::{Action, DeposedKey, InstanceAddress, ModuleInstance, ProviderAddress, Reason, ResourceChange};
use terrane_value::Value;

use crate::evaluation::{Each, Frame};
use crate::graph::Block;

pub struct BlockJobs<'a> {
    /// They are in address order, with a current object before the deposed ones.
    pub jobs: Vec<Job<'a>>,
    /// The instances that the configuration declares, whether or not the run takes them in. They are sorted.
    pub declared: Vec<InstanceAddress>,
    /// For a data source, the resources whose changes put off its read.
    pub wait_set: Vec<&'a Block<'a>>,
    pub pending: OnceLock<FxHashMap<ModuleInstance, Pending>>,
}

/// The strongest kind of change that a block has in one module instance.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Pending {
    CreateOrDelete,
    UpdateOrReplace,
}

pub struct Job<'a> {
    pub address: InstanceAddress,
    pub deposed: Option<DeposedKey>,
    pub standing: Standing<'a>,
    /// The id or identity to import.
    pub import: Option<Value>,
    pub finding: OnceLock<Finding>,
}

/// What the configuration says of the object of a job.
pub enum Standing<'a> {
    Declared {
        config: &'a Resource,
        frame: &'a Frame,
        each: Each,
    },
    /// Only an `import` block names it, and its configuration is to be generated.
    Generated,
    /// Only the state has it. A deposed object needs no reason to go.
    Undeclared(Option<Reason>),
    /// The state has it, and the instances that the configuration makes are not known. It is kept.
    Undecided,
}

/// A job fills this in as it goes, so that one that fails still shows how far it got.
#[derive(Default)]
pub struct Finding {
    pub prior: Option<PriorObject>,
    pub change: Option<Box<ResourceChange>>,
    /// How the object, or the result of a data source, differs from what the state had.
    pub drift: Option<Box<ResourceChange>>,
    /// What references see.
    pub value: Option<Value>,
    pub unrefreshed: bool,
    /// Whether the job has itself had its provider read something.
    pub has_read: bool,
}

/// What the prior state is to hold at the address of a job.
pub struct PriorObject {
    pub provider: ProviderAddress,
    pub object: Option<Arc<Object>>,
}

impl<'a> Job<'a> {
    pub fn new(address: InstanceAddress, standing: Standing<'a>) -> Job<'a> {
        Job { address, deposed: None, standing, import: None, finding: OnceLock::new() }
    }

    pub fn change(&self) -> Option<&ResourceChange> {
        self.finding.get()?.change.as_deref()
    }

    pub fn value(&self) -> Option<Value> {
        self.finding.get()?.value.clone()
    }
}

impl<'a> BlockJobs<'a> {
    pub fn declares(&self, address: &InstanceAddress) -> bool {
        self.declared.binary_search(address).is_ok()
    }

    /// The job for the current object at an address.
    pub fn current(&self, address: &InstanceAddress) -> Option<&Job<'a>> {
        let position = self.jobs.binary_search_by(|job| (&job.address, job.deposed).cmp(&(address, None))).ok()?;
        Some(&self.jobs[position])
    }

    pub fn in_module(&self, module: &ModuleInstance) -> impl Iterator<Item = &Job<'a>> {
        let first = self.jobs.partition_point(|job| job.address.module < *module);
        self.jobs[first..].iter().take_while(move |job| job.address.module == *module)
    }

    /// The module instances in which something changes. Ask only once the block has been planned.
    pub fn pending(&self) -> &FxHashMap<ModuleInstance, Pending> {
        self.pending.get_or_init(|| {
            let mut found = FxHashMap::default();
            for change in self.jobs.iter().filter_map(Job::change) {
                let kind = match change.action {
                    Action::NoOp => continue,
                    Action::Update | Action::Replace(_) => Pending::UpdateOrReplace,
                    _ => Pending::CreateOrDelete,
                };
                let strongest = found.entry(change.address.module.clone()).or_insert(kind);
                *strongest = kind.max(*strongest);
            }
            found
        })
    }
}
