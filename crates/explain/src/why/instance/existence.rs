//! Why an instance comes or goes.

use terrane_config::Repetition;
use terrane_model::{InstanceAddress, Mode, ModuleInstance, Reason, ResourceChange, Target, change_at};

use crate::why::cause::{Cause, CauseKind, settle_sole_input};
use crate::why::site::{Focus, Site};
use crate::why::tracer::Tracer;

impl Tracer<'_> {
    pub(super) fn why_created(&mut self, site: &Site, address: &InstanceAddress) -> Cause {
        if change_at(&self.plan.drift, address).is_some()
            && let Some(drift) = self.found_changed(site, address, &[])
        {
            return drift;
        }
        if let Some(newcomer) = self.newcomer(address)
            && let Some(repetition) = self.repetition(site, &newcomer, "now makes")
        {
            return repetition;
        }
        Cause::new(CauseKind::Configuration, address, "is not in the state").certain()
    }

    pub(super) fn why_deleted(&mut self, site: &Site, change: &ResourceChange) -> Cause {
        let address = &change.address;
        if change.reason == Some(Reason::DeleteBecauseWrongRepetition) {
            let statement = "has a kind of key that its block no longer makes; a `moved` block would keep it";
            return Cause::new(CauseKind::Configuration, address, statement).at(self.block_span(address)).certain();
        }
        let leaver = self.leaver(address);
        match self.repetition(site, &leaver, "no longer makes") {
            Some(repetition) => repetition,
            None => Cause::new(CauseKind::Configuration, leaver, "is no longer in the configuration").certain(),
        }
    }

    /// The instance, or the module instance around it, that joins others of its block. It is `None` if the block itself
    /// is new.
    fn newcomer(&self, address: &InstanceAddress) -> Option<Target> {
        let stored = &self.plan.prior_state.resources;
        if stored.contains_key(&address.resource_address()) {
            return Some(address.clone().into());
        }
        // The plan has read the data sources of a new module instance already.
        let managed = stored.keys().filter(|resource| resource.resource.mode == Mode::Managed);
        let has_objects = |module: &ModuleInstance| {
            managed.clone().any(|resource| resource.module.steps().starts_with(module.steps()))
        };
        let module = outermost_first(&address.module).find(|module| !has_objects(module))?;
        let has_siblings = self.evaluations.planned_instances_of(&module.path()).any(has_objects);
        if has_siblings { Some(Target::Module(module)) } else { None }
    }

    /// The outermost module instance around an instance that is gone, or else the instance itself.
    fn leaver(&self, address: &InstanceAddress) -> Target {
        for module in outermost_first(&address.module) {
            if !self.evaluations.planned_instances_of(&module.path()).any(|planned| *planned == module) {
                return Target::Module(module);
            }
        }
        address.clone().into()
    }

    /// Explains the `count`, `for_each` or `enabled` that decides on an instance of a resource or a module.
    fn repetition(&mut self, site: &Site, instance: &Target, verb: &str) -> Option<Cause> {
        let (module, repetition) = self.config.repetition(instance)?;
        let (argument, expression) = match repetition {
            Repetition::Single => return None,
            Repetition::Count(expression) => ("count", expression),
            Repetition::ForEach(expression) => ("for_each", expression),
            Repetition::Enabled(expression) => ("enabled", expression),
        };
        let site = site.in_module(&module);
        let values = self.evaluations.of(&site, expression)?;
        let mut causes = self.trace_keys(&site.seeking(Focus::Changed), expression, &[], &values);
        if causes.is_empty() {
            causes = self.trace(&site.seeking(Focus::Inputs), expression, &[]);
            settle_sole_input(&mut causes);
        }
        let cause = Cause::new(CauseKind::Argument, argument, format!("{verb} {instance}"));
        Some(cause.at(expression.span()).because(causes))
    }
}

/// The module instances on the way from the root to `module`, which is the last. The root is not among them.
fn outermost_first(module: &ModuleInstance) -> impl Iterator<Item = ModuleInstance> {
    (1..=module.steps().len()).map(|depth| module.steps()[..depth].iter().cloned().collect())
}
