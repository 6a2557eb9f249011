//! What can be asked about: a module, a resource or an instance; or a value in one.

use std::str::FromStr;

use terrane_diagnostic::{Diagnostic, Source, did_you_mean};
use terrane_eval::Subject;
use terrane_model::{Action, InstanceAddress, InstanceKey, OutputChange, Plan, ResourceName, Target, change_at};
use terrane_syntax::{Traversal, parse_expression};
use terrane_value::PathStep;

use super::cause::{Cause, CauseKind};
use super::finding::{Finding, MOST_SOUGHT, shortlist};
use super::instance::place;
use super::root::{Change, settle};
use super::site::{Focus, Site};
use super::tracer::Tracer;

/// An address, and maybe a path after it. Only the configuration can say where the address ends.
#[derive(Clone)]
pub struct Question(Traversal);

impl FromStr for Question {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Question, Self::Err> {
        if let Ok(expression) = parse_expression(&Source::new("", text))
            && let Ok(traversal) = expression.as_traversal()
        {
            return Ok(Question(traversal));
        }
        Err("it takes an address such as aws_instance.web[0], in quotes for the shell")
    }
}

impl Tracer<'_> {
    pub fn answer(&mut self, question: &Question) -> Result<Vec<Cause>, Diagnostic> {
        Ok(self.findings_on(question)?.iter().map(|finding| self.tell(finding)).collect())
    }

    /// Tries each start of the question as an address, longest first.
    fn findings_on(&mut self, Question(asked): &Question) -> Result<Vec<Finding>, Diagnostic> {
        for length in (1..=asked.steps.len()).rev() {
            let Ok(target) = asked.span_of(length).text().parse::<Target>() else { continue };
            let path: Vec<PathStep> = asked.steps[length..].iter().map(PathStep::from).collect();
            if path.is_empty() {
                let causes = self.changes_in(&target);
                if !causes.is_empty() {
                    return Ok(causes);
                }
            }
            if let Some(causes) = self.value_in(&target, &path) {
                return Ok(causes);
            }
        }
        Err(not_in_the_plan(self.plan, &asked.to_string()))
    }

    /// What the plan does to the target, or else what it found changed there, or else that there is neither.
    fn changes_in(&mut self, target: &Target) -> Vec<Finding> {
        let plan = self.plan;
        let site = Site::new(target.module().clone());
        let mut causes = Vec::new();
        let changes = plan.changes.iter().filter(|change| target.contains(&change.address) && change.does_something());
        for change in changes.take(MOST_SOUGHT) {
            causes.extend(self.change_in_full(&site, change));
        }
        if causes.is_empty() {
            let findings = plan.drift.iter().chain(&plan.rereads).filter(|found| target.contains(&found.address));
            for found in findings.take(MOST_SOUGHT) {
                causes.extend(self.found_changed(&site, &found.address, &[]));
            }
        }
        if causes.is_empty() {
            causes.extend(unchanged(plan, target));
        }
        shortlist(causes)
    }

    /// It is `None` if the plan has no such value.
    fn value_in(&mut self, target: &Target, path: &[PathStep]) -> Option<Vec<Finding>> {
        let site = Site::new(target.module().clone());
        match target {
            Target::Module(_) => {
                let (output, rest) = path.split_first()?;
                self.answer_on_name(&site, &Subject::Output(output.name()?.into()), rest)
            }
            Target::Resource(address) => match as_named_value(&address.resource) {
                Some(subject) => self.answer_on_name(&site, &subject, path),
                None => self.answer_on_attribute(&site, &address.instance(InstanceKey::None), path),
            },
            Target::Instance(address) => self.answer_on_attribute(&site, address, path),
        }
    }

    fn answer_on_name(&mut self, site: &Site, subject: &Subject, path: &[PathStep]) -> Option<Vec<Finding>> {
        let whole = self.evaluations.named(&site.module, subject)?;
        let _exists = whole.planned.get_path(path)?;
        let search = |tracer: &mut Self, site: &Site| Vec::from_iter(tracer.named_value(site, subject, path));
        let mut findings = self.among_objects(site, &search);
        if findings.is_empty() {
            let is_changed = |output: &OutputChange| {
                Subject::Output(output.name.clone()) == *subject && output.action != Action::NoOp
            };
            let is_changed = site.module.is_root() && path.is_empty() && self.plan.outputs.iter().any(is_changed);
            let suspects = search(self, &site.seeking(Focus::Inputs));
            findings = settle(suspects, if is_changed { Change::Known } else { Change::Unsure });
        }
        if findings.is_empty() {
            let values = whole.at(path);
            let (_, value) = self.line_of_value(&site.feeding(&values), subject, path, &values)?;
            let is_remembered = self.recollection.memory.is_some();
            findings.push(value.noting(if is_remembered { ", and nothing that feeds it has changed" } else { "" }));
        }
        Some(findings)
    }

    fn answer_on_attribute(
        &mut self,
        site: &Site,
        address: &InstanceAddress,
        path: &[PathStep],
    ) -> Option<Vec<Finding>> {
        let is_known =
            change_at(&self.plan.changes, address).is_some() || self.plan.prior_state.instance(address).is_some();
        if !is_known || path.is_empty() {
            return None;
        }
        let resource = Subject::Resource { resource: address.resource.clone(), key: InstanceKey::None };
        let instances = self.evaluations.named(&address.module, &resource)?;
        let object = match address.key.to_value() {
            Some(key) => instances.child(&PathStep::Index(key)),
            None => instances,
        };
        let _exists = object.planned.get_path(path)?;
        let values = object.at(path);
        let site = &site.feeding(&values);
        let as_before = Finding::new(CauseKind::Unchanged, place(site, address, path), values.statement(site.conceals));
        let as_before = as_before.at(self.block_span(address)).noting(", as before");
        Some(vec![self.attribute(site, address, &values, path).unwrap_or(as_before)])
    }
}

/// As an address, `local.name` reads as a resource of the type `local`.
fn as_named_value(resource: &ResourceName) -> Option<Subject> {
    let name = resource.name.clone();
    match &*resource.type_name {
        "local" => Some(Subject::Local(name)),
        "var" => Some(Subject::Variable(name)),
        "output" => Some(Subject::Output(name)),
        _ => None,
    }
}

/// The answer for a target to which nothing happens. There is none unless the state has something in it.
fn unchanged(plan: &Plan, target: &Target) -> Option<Finding> {
    if !plan.prior_state.instances().any(|(address, ..)| target.contains(&address)) {
        return None;
    }
    let was_planned = plan.is_complete() || plan.changes.iter().any(|change| target.contains(&change.address));
    let statement = if was_planned { "has no change in this plan" } else { "is left out of this plan" };
    Some(Finding::new(CauseKind::Unchanged, target, statement))
}

fn not_in_the_plan(plan: &Plan, asked: &str) -> Diagnostic {
    let planned = plan.changes.iter().map(|change| change.address.to_string());
    let stored = plan.prior_state.instances().map(|(address, ..)| address.to_string());
    let hint = did_you_mean(asked, planned.chain(stored));
    Diagnostic::error(format!("The plan has no {asked}"))
        .detail("It is not a module, a resource, an attribute, a local, a variable or an output that was planned.")
        .hint(hint.unwrap_or_else(|| "`terrane plan -summary` lists the addresses that change.".into()))
}
