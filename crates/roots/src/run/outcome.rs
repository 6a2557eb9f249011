//! One plan for many roots.

use std::collections::{BTreeSet, HashMap};

use serde::{Deserialize, Serialize};
use terrane_diagnostic::{Reported, Sink};
use terrane_model::{DependencyGraph, Fate, Message, Name, Plan, PlanMode, Review};
use terrane_operation::{Controls, Project, Run};

use crate::root::Root;

/// A plan that may be applied has a `Run` for each root, and one that is only shown has a `Project`.
pub struct RepositoryPlan<Basis = Run> {
    pub mode: PlanMode,
    /// Each root comes after those that it reads.
    pub entries: Vec<Entry<Basis>>,
    /// Those of a saved plan that are in no root's review.
    pub messages: Vec<Message>,
}

pub struct Entry<Basis = Run> {
    pub root: Root,
    pub fate: Fate<Box<Planned<Basis>>>,
    pub(super) ties: Ties,
}

/// How a root's apply bears on others. It is part of the saved format.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Ties {
    /// The positions of the planned entries that are applied before it, or destroyed after it.
    pub after: BTreeSet<usize>,
    /// The roots that use an output which it changes, and were not planned against that.
    pub stale_readers: Vec<String>,
}

pub struct Planned<Basis = Run> {
    pub(super) basis: Basis,
    /// It may be `errored`.
    pub plan: Plan,
    /// The same with other roots' secrets marked, if it has any.
    pub(super) concealed: Option<Plan>,
    /// The outputs of other roots that its changes come from.
    pub causes: BTreeSet<(String, Name)>,
    /// Only a saved plan has one.
    pub review: Option<Review>,
}

impl<Basis: AsRef<Project>> Planned<Basis> {
    pub fn project(&self) -> &Project {
        self.basis.as_ref()
    }

    /// The plan as people may see it.
    pub fn to_show(&self) -> &Plan {
        self.concealed.as_ref().unwrap_or(&self.plan)
    }
}

impl<Basis> Entry<Basis> {
    /// Its plan, unless that has errors.
    pub(super) fn sound(&self) -> Option<&Planned<Basis>> {
        self.fate.done().map(|planned| &**planned).filter(|planned| !planned.plan.errored)
    }
}

impl<Basis> RepositoryPlan<Basis> {
    pub fn has_changes(&self) -> bool {
        self.entries.iter().filter_map(Entry::sound).any(|planned| planned.plan.applyable)
    }
}

impl RepositoryPlan<Project> {
    /// For the views that are passed around, which hide more than Terraform's text does.
    pub fn conceal_for_sharing(&mut self) {
        for entry in &mut self.entries {
            if let Fate::Done(planned) = &mut entry.fate {
                planned.concealed.get_or_insert_with(|| planned.plan.clone().with_outputs_as_secret_as_inputs());
            }
        }
    }

    /// By the names of the roots.
    pub fn graphs_of_changing_roots(
        &self,
        controls: Controls<'_>,
        sink: &Sink,
    ) -> Result<HashMap<&str, DependencyGraph>, Reported> {
        let mut graphs = HashMap::new();
        for entry in &self.entries {
            if let Some(planned) = entry.fate.done().filter(|planned| planned.plan.has_changes_of_its_own()) {
                graphs.insert(&*entry.root.name, planned.basis.dependency_graph(controls, sink)?);
                planned.basis.providers().end_idle();
            }
        }
        Ok(graphs)
    }
}
