//! Which outputs of other roots a plan's changes come from.

use std::collections::BTreeSet;

use terrane_engine::{Context, Stage};
use terrane_eval::Subject;
use terrane_model::{Action, Mode, ModuleInstance, Name, Plan, ResourceChange, change_at};

use super::finding::Finding;
use super::site::{Focus, Site};
use super::tracer::Tracer;

/// The instances of one block mostly change for the same reasons.
const TRACED_OF_A_RESOURCE: usize = 10;

/// Each root with one of its outputs.
pub fn upstream_causes(context: &Context, plan: &Plan) -> BTreeSet<(String, Name)> {
    let mut found = BTreeSet::new();
    let is_new = |address| change_at(&plan.rereads, address).or(change_at(&plan.changes, address)).is_some();
    if !plan.has_changes_of_its_own() || !plan.upstream_reads.iter().any(|read| is_new(&read.address)) {
        return found;
    }
    let Some(stage) = Stage::new(context, plan) else { return found };
    let mut tracer = Tracer::new(context, plan, &stage);
    let is_traced =
        |change: &&ResourceChange| change.action != Action::NoOp && change.address.resource.mode == Mode::Managed;
    let changes: Vec<_> = plan.changes.iter().filter(is_traced).collect();
    for instances in changes.chunk_by(|a, b| a.address.resource_address() == b.address.resource_address()) {
        for change in instances.iter().take(TRACED_OF_A_RESOURCE) {
            collect_leads(
                &tracer.change_with_all_arguments(&Site::new(change.address.module.clone()), change),
                &mut found,
            );
        }
    }
    let site = Site::new(ModuleInstance::root()).seeking(Focus::Changed);
    for output in plan.outputs.iter().filter(|output| output.action == Action::Update) {
        collect_leads(tracer.named_value(&site, &Subject::Output(output.name.clone()), &[]).as_slice(), &mut found);
    }
    found
}

fn collect_leads(findings: &[Finding], found: &mut BTreeSet<(String, Name)>) {
    let roots = findings.iter().flat_map(|finding| finding.roots.iter());
    found.extend(roots.filter_map(|root| root.line.lead.clone()).map(|lead| (lead.root, lead.output)));
}
