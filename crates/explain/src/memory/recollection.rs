//! What the memory of the last apply says about a plan's configuration.

use std::cell::OnceCell;
use std::collections::HashSet;

use terrane_config::{Config, InputOrigin, Inputs};
use terrane_engine::Context;
use terrane_model::state::Memory;
use terrane_model::{Action, ModulePath, Name, Plan, ResourceBlock, ResourceChange, State, VariableOrigin};

use super::digest::Digester;
use super::folding::Unfolded;
use super::item::Item;
use super::survey::{Survey, package_of};
use super::surveyor::survey;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Same,
    /// Or it is new, or a partial apply has dropped it.
    Changed,
    /// It has no digest, so it cannot be ruled out.
    Unknown,
}

/// Gives a new plan what explaining it will need of the `stored` state and the `inputs`, which it does not keep.
pub fn note_origins(plan: &mut Plan, config: &Config, stored: &State, inputs: &Inputs) {
    plan.variable_origins = plan.variables.keys().map(|name| (name.clone(), origin(inputs, name))).collect();
    let Some(memory) = &stored.last_apply else { return };
    let digester = Digester { config, salt: memory.salt.clone() };
    let changes_an_output = plan.outputs.iter().any(|output| output.action != Action::NoOp);
    if !changes_an_output && !plan.changes.iter().any(ResourceChange::does_something) {
        return;
    }
    for (address, resource) in &stored.resources {
        if !memory.holds(digester.of_objects(&Item::Objects(address.clone()), resource)) {
            plan.altered_in_state.insert(address.clone());
        }
    }
    for create in plan.changes.iter().filter(|change| change.action == Action::Create) {
        let address = create.address.resource_address();
        if !stored.resources.contains_key(&address) && memory.holds(digester.mark(&Item::Objects(address.clone()))) {
            plan.altered_in_state.insert(address);
        }
    }
}

fn origin(inputs: &Inputs, variable: &str) -> VariableOrigin {
    let Some(input) = inputs.values.get(variable) else { return VariableOrigin::Default };
    match input.origin {
        InputOrigin::Environment => VariableOrigin::Environment,
        InputOrigin::Flag => VariableOrigin::Flag,
        InputOrigin::Prompt => VariableOrigin::Prompt,
        _ => VariableOrigin::File(input.span.as_ref().map(|span| (span.source().name().into(), span.start().line))),
    }
}

pub struct Recollection<'a> {
    context: &'a Context<'a>,
    plan: &'a Plan,
    pub memory: Option<&'a Memory>,
    digester: Digester<'a>,
    survey: OnceCell<Survey>,
    unfolded: OnceCell<Unfolded<'a>>,
    /// Their digests were made under other names.
    renamed: HashSet<ResourceBlock>,
}

impl<'a> Recollection<'a> {
    pub fn new(context: &'a Context<'a>, plan: &'a Plan) -> Recollection<'a> {
        let memory = plan.prior_state.last_apply.as_ref();
        let salt = memory.map(|memory| memory.salt.clone()).unwrap_or_default();
        let digester = Digester { config: context.config, salt };
        let is_renamed = |change: &&ResourceChange| {
            change.moved_from.as_ref().is_some_and(|from| from.resource != change.address.resource)
        };
        let renamed = plan.changes.iter().filter(is_renamed).map(|change| change.address.block()).collect();
        Recollection { context, plan, memory, digester, survey: OnceCell::new(), unfolded: OnceCell::new(), renamed }
    }

    fn survey(&self) -> &Survey {
        self.survey.get_or_init(|| survey(self.context, self.plan, &self.digester))
    }

    fn holds(&self, digest: u64) -> bool {
        let Some(memory) = self.memory else { return false };
        self.unfolded.get_or_init(|| Unfolded::of(memory, self.survey(), &self.digester)).holds(digest)
    }

    pub fn is_whole(&self) -> bool {
        self.memory.is_some_and(|memory| !memory.is_partial)
    }

    /// The module whose source stands for an item: a package, or one that was another folder at the last apply.
    pub fn source_of(&self, item: &Item) -> Option<ModulePath> {
        let module = item.written_in().filter(|module| !module.is_root())?;
        let is_other_folder = || self.status(&Item::Source(module.clone())) == Status::Changed;
        package_of(self.context.config, &module).or_else(|| is_other_folder().then(|| module.clone()))
    }

    pub fn status(&self, item: &Item) -> Status {
        if let Some(module) = self.source_of(item) {
            return self.status(&Item::Source(module));
        }
        let Some(digest) = self.memory.and_then(|_| self.survey().digest(item)) else { return Status::Unknown };
        let module = match item {
            Item::Source(module) => Some(module.clone()),
            _ => item.written_in(),
        };
        let is_renamed = item.block().is_some_and(|block| self.renamed.contains(block));
        if is_renamed || module.is_some_and(|module| !self.knew_module(&module)) {
            Status::Unknown
        } else if self.holds(digest) {
            Status::Same
        } else {
            Status::Changed
        }
    }

    /// For the few kinds of item that leave a mark.
    pub fn was_there(&self, item: &Item) -> bool {
        self.holds(self.digester.mark(item))
    }

    /// For an argument that is not there now. An edit of the variable's declaration loses the mark that was folded in.
    pub fn status_of_missing_argument(&self, callee: &ModulePath, name: &Name) -> Status {
        let declaration = Item::Declaration(callee.clone(), name.clone());
        if self.was_there(&Item::Argument(callee.clone(), name.clone())) {
            return Status::Changed;
        }
        let may_have_lost_it = self.source_of(&declaration).is_none() && self.status(&declaration) == Status::Changed;
        if may_have_lost_it && self.status(&Item::ArgumentNames(callee.clone())) != Status::Same {
            return Status::Unknown;
        }
        Status::Same
    }

    /// Inside a package, only the package itself is known.
    pub fn knew_module(&self, module: &ModulePath) -> bool {
        let module = package_of(self.context.config, module).unwrap_or_else(|| module.clone());
        module.is_root() || self.was_there(&Item::Source(module))
    }

    pub fn feeds_a_secret(&self, item: &Item) -> bool {
        self.survey().feeds_a_secret(item)
    }

    /// Of a read by its key in the plan. It is `None` if the last apply made no such read, or kept nothing of it.
    pub fn status_of_file(&self, key: String) -> Option<Status> {
        let read = self.plan.files.by_configuration.get(&key)?;
        let item = Item::File(key);
        if self.holds(self.digester.of_word(&item, &read.digest)) {
            Some(Status::Same)
        } else {
            self.was_there(&item).then_some(Status::Changed)
        }
    }
}
