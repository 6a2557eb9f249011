//! Why an instance comes or goes.

use std::collections::HashSet;

use terrane_diagnostic::Span;
use terrane_model::{InstanceAddress, Mode, ModuleInstance, Reason, ResourceChange, Target, change_at};

use crate::memory::{Item, Status};
use crate::why::cause::CauseKind;
use crate::why::finding::{Finding, roots_of};
use crate::why::root::{Change, Standing, settle};
use crate::why::site::{Focus, Site};
use crate::why::suspects::keyword_of;
use crate::why::tracer::Tracer;

impl Tracer<'_> {
    pub(super) fn why_created(&mut self, site: &Site, address: &InstanceAddress) -> Vec<Finding> {
        if change_at(&self.plan.drift, address).is_some()
            && let Some(drift) = self.found_changed(site, address, &[])
        {
            return vec![drift];
        }
        let absent = self.absent_around(address);
        if let Some(new) = absent.iter().find(|absent| self.is_new(absent)) {
            return vec![self.about_block(new, "is new in the configuration").certain()];
        }
        let not_stored =
            Finding::new(CauseKind::Configuration, &absent[0], "is not in the state").at(self.block_of(&absent[0]).1);
        if self.occupied_modules().is_empty() && self.recollection.memory.is_none() {
            return vec![not_stored.certain()];
        }
        let site = &site.seeking(Focus::Inputs);
        let mut others = Vec::from_iter(self.suspect_state(site, &address.resource_address()));
        let has_siblings = self.plan.prior_state.resources.contains_key(&address.resource_address());
        let mut findings = self.repetitions(site, &absent, "now makes");
        // Only a whole memory can say that the block is not new, nor was left out.
        if !findings.is_empty() && !has_siblings && !self.recollection.is_whole() {
            others.push(not_stored.clone().standing(Standing::Guess));
        }
        findings = with_other_suspects(findings, others);
        if findings.is_empty() { vec![not_stored.certain()] } else { findings }
    }

    pub(super) fn why_deleted(&mut self, site: &Site, change: &ResourceChange) -> Vec<Finding> {
        let address = &change.address;
        if change.reason == Some(Reason::DeleteBecauseWrongRepetition) {
            let statement = "has a kind of key that its block no longer makes; a `moved` block would keep it";
            let finding = Finding::new(CauseKind::Configuration, address, statement);
            return vec![finding.at(self.block_span(address)).certain()];
        }
        let leaver = self.leaver(address);
        if self.config.repetition(&leaver).is_none_or(|(_, repetition)| repetition.expression().is_none()) {
            return vec![self.about_block(&leaver, "is no longer in the configuration").certain()];
        }
        let site = &site.seeking(Focus::Inputs);
        let stored = change.moved_from.as_ref().unwrap_or(address);
        let mut others = Vec::from_iter(self.suspect_state(site, &stored.resource_address()));
        if change.moved_from.is_some() {
            let moved = Finding::new(CauseKind::Configuration, address, format!("has moved from {stored}"));
            others.push(moved.standing(Standing::Guess));
        }
        let findings =
            with_other_suspects(self.repetitions(site, std::slice::from_ref(&leaver), "no longer makes"), others);
        if findings.is_empty() {
            return vec![Finding::new(CauseKind::Configuration, leaver, "is not asked for by its block").certain()];
        }
        findings
    }

    /// The module instances around an instance that have no objects, outermost first, and then the instance.
    fn absent_around(&self, address: &InstanceAddress) -> Vec<Target> {
        let occupied = self.occupied_modules();
        let modules = outermost_first(&address.module).filter(|module| !occupied.contains(module));
        modules.map(Target::Module).chain([address.clone().into()]).collect()
    }

    /// The module instances that hold a managed object, however deep. The plan has read data sources in others too.
    fn occupied_modules(&self) -> &HashSet<ModuleInstance> {
        self.occupied_modules.get_or_init(|| {
            let stored = self.plan.prior_state.resources.keys().filter(|stored| stored.resource.mode == Mode::Managed);
            let drifted = self.plan.drift.iter().map(|drift| &drift.address.module);
            let modules = stored.map(|stored| &stored.module).chain(drifted);
            modules.flat_map(|module| outermost_first(module).chain([ModuleInstance::root()])).collect()
        })
    }

    /// Whether the memory shows that its block was not there.
    fn is_new(&self, absent: &Target) -> bool {
        let recollection = &self.recollection;
        let (Some((around, repetition)), true) = (self.config.repetition(absent), recollection.is_whole()) else {
            return false;
        };
        let names = Item::BlockNames(around.path());
        if recollection.source_of(&names).is_some() || recollection.status(&names) != Status::Changed {
            return false;
        }
        let resource = match absent {
            Target::Module(module) => return !recollection.knew_module(&module.path()),
            Target::Resource(resource) => resource.clone(),
            Target::Instance(instance) => instance.resource_address(),
        };
        let had_objects = recollection.was_there(&Item::Objects(resource.clone()));
        let is_repeated_as_before = recollection.status(&Item::Repetition(resource.block())) == Status::Same;
        let is_elsewhere = || self.plan.prior_state.resources.keys().any(|stored| stored.block() == resource.block());
        let was_there = had_objects || (repetition.expression().is_some() && is_repeated_as_before) || is_elsewhere();
        !was_there
    }

    fn about_block(&self, instance: &Target, statement: &str) -> Finding {
        let (block, span) = self.block_of(instance);
        Finding::new(CauseKind::Configuration, block, statement).at(span)
    }

    /// The address and the place of the block that makes an instance.
    fn block_of(&self, instance: &Target) -> (String, Option<&Span>) {
        match instance {
            Target::Module(module) => {
                (module.path().to_string(), self.config.call(&module.path()).map(|call| &call.span))
            }
            Target::Resource(resource) => {
                (resource.block().to_string(), self.config.resource(&resource.block()).map(|block| &block.span))
            }
            Target::Instance(instance) => (instance.block().to_string(), self.block_span(instance)),
        }
    }

    /// The outermost module instance around an instance that is gone, or else the instance itself.
    fn leaver(&self, address: &InstanceAddress) -> Target {
        for module in outermost_first(&address.module) {
            if !self.evaluations.has_planned(&module) {
                return Target::Module(module);
            }
        }
        address.clone().into()
    }

    /// Explains each `count`, `for_each` or `enabled` that decides on one of these instances, and may have changed.
    fn repetitions(&mut self, site: &Site, instances: &[Target], verb: &str) -> Vec<Finding> {
        let mut findings = Vec::new();
        for focus in [Focus::Changed, Focus::Inputs] {
            findings.extend(instances.iter().filter_map(|it| self.repetition(&site.seeking(focus), it, verb)));
            if !findings.is_empty() {
                break;
            }
        }
        findings
    }

    fn repetition(&mut self, site: &Site, instance: &Target, verb: &str) -> Option<Finding> {
        let (module, repetition) = self.config.repetition(instance)?;
        let argument = keyword_of(repetition)?;
        let item = match instance {
            Target::Module(module) => Item::Expansion(module.path()),
            Target::Resource(resource) => Item::Repetition(resource.block()),
            Target::Instance(instance) => Item::Repetition(instance.block()),
        };
        let causes = self.trace_repetition(&site.in_module(&module), item, repetition);
        let finding = Finding::new(CauseKind::Argument, argument, format!("{verb} {instance}"));
        (!causes.is_empty()).then(|| finding.at(repetition.expression().map(|it| it.span())).because(causes))
    }
}

/// Changed objects explain it without them.
fn with_other_suspects(mut findings: Vec<Finding>, others: Vec<Finding>) -> Vec<Finding> {
    if roots_of(&findings).iter().any(|root| root.standing == Standing::Certain) {
        return findings;
    }
    findings.extend(others);
    settle(findings, Change::Known)
}

/// The module instances on the way from the root to `module`, which is the last. The root is not among them.
fn outermost_first(module: &ModuleInstance) -> impl Iterator<Item = ModuleInstance> {
    (1..=module.steps().len()).map(|depth| module.steps()[..depth].iter().cloned().collect())
}
