//! Where a trace leaves its root: at the outputs of another, as a `terraform_remote_state` reads them.

use terrane_model::{InstanceAddress, Name, ResourceChange, UpstreamRead, change_at};
use terrane_value::PathStep;

use super::place;
use crate::why::cause::{CauseKind, Lead};
use crate::why::finding::{Finding, MOST_SOUGHT};
use crate::why::site::{Focus, Site};
use crate::why::tracer::Tracer;
use crate::why::value_pair::ValuePair;

const OUTPUTS: &str = "outputs";

impl Tracer<'_> {
    /// The outputs at or below `path` that are new to this root. It is `None` if there are none, if the instance reads
    /// no known root, or if it now reads another state than before.
    pub fn upstream_outputs(&self, site: &Site, address: &InstanceAddress, path: &[PathStep]) -> Option<Finding> {
        let read = self.plan.upstream_read(address)?;
        let objects = self.objects_read(address)?;
        if path.first().is_some_and(|first| first.name() != Some(OUTPUTS)) || reads_elsewhere(&objects) {
            return None;
        }
        if path.len() > 1 {
            return self.upstream_output(site, read, &objects, path);
        }
        let outputs = PathStep::attribute(OUTPUTS);
        let each = objects.child(&outputs).steps().into_iter();
        let causes = each.filter_map(|step| self.upstream_output(site, read, &objects, &[outputs.clone(), step]));
        let causes: Vec<_> = causes.take(MOST_SOUGHT).collect();
        if causes.is_empty() {
            return None;
        }
        let whole = Finding::new(CauseKind::Read, place(site, address, path), format!("reads {}", read.root));
        Some(whole.at(self.block_span(address)).because(causes))
    }

    /// A first read has no earlier value.
    fn objects_read(&self, address: &InstanceAddress) -> Option<ValuePair> {
        let change = change_at(&self.plan.changes, address);
        if change.is_some_and(|change| change.after.get(OUTPUTS).is_none_or(|outputs| outputs.is_unknown())) {
            return None;
        }
        let foreseen = change.filter(|change| ResourceChange::is_foreseen_read(change));
        change_at(&self.plan.rereads, address).or(foreseen).map(ValuePair::of)
    }

    /// `path` begins with `outputs` and a name.
    fn upstream_output(
        &self,
        site: &Site,
        read: &UpstreamRead,
        objects: &ValuePair,
        path: &[PathStep],
    ) -> Option<Finding> {
        let output: Name = path[1].name()?.into();
        let values = objects.at(path);
        let is_new = if objects.earlier.is_some() { values.differ() } else { read.changing.contains(&output) };
        if !is_new || (site.focus == Focus::Unknown && !values.planned.has_unknown()) {
            return None;
        }
        let site = site.feeding(&values);
        let subject = format!("{}{}", place(&site.in_the_open(), &read.address, &path[..2]), site.shown(&path[2..]));
        let source = if read.changing.contains(&output) { "as planned in" } else { "as stored by" };
        let statement = format!("{}, {source} {}", values.statement(site.conceals), read.root);
        let mut finding = Finding::new(CauseKind::Upstream, subject, statement).at(self.block_span(&read.address));
        finding.line.lead = Some(Lead { root: read.root.clone(), output, path: site.shown(&path[2..]) });
        Some(finding.certain())
    }
}

fn reads_elsewhere(objects: &ValuePair) -> bool {
    let differs = |argument| objects.child(&PathStep::attribute(argument)).differ();
    objects.earlier.is_some() && ["backend", "config", "workspace"].into_iter().any(differs)
}
