//! What the plan has found changed in the world: an object that has drifted, or a data source's new answer.

use terrane_model::{Action, InstanceAddress, Mode, ResourceChange, change_at};
use terrane_value::{Path, PathStep};

use super::place;
use super::providers::{is_echo_of_provider, own_part_of};
use crate::why::cause::CauseKind;
use crate::why::finding::{Finding, MOST_SOUGHT, shortlist};
use crate::why::site::{Focus, Site};
use crate::why::tracer::Tracer;
use crate::why::value_pair::ValuePair;

impl Tracer<'_> {
    /// What the refresh, or the read of a data source, has found different at `path`.
    pub fn found_changed(&mut self, site: &Site, address: &InstanceAddress, path: &[PathStep]) -> Option<Finding> {
        if address.resource.mode == Mode::Data {
            self.reread(site, address, path)
        } else {
            self.drift(site, address, path)
        }
    }

    fn reread(&mut self, site: &Site, address: &InstanceAddress, path: &[PathStep]) -> Option<Finding> {
        let reread = change_at(&self.plan.rereads, address)?;
        let objects = ValuePair::of(reread);
        let values = objects.at(path);
        if !values.differ_in_an_object() {
            return None;
        }
        let site = site.feeding(&values).seeking(Focus::Changed);
        let cause = Finding::new(CauseKind::Read, place(&site, address, path), values.statement(site.conceals))
            .at(self.block_span(address));

        // The answer is new because the arguments are. If they are not, the world has changed.
        let places = objects.differences_at(&Path::new());
        let by_arguments =
            self.link(&site, cause.clone(), path, |tracer, site| tracer.arguments(site, reread, &places));
        Some(by_arguments.unwrap_or_else(|| cause.noting(", as read just now").certain()))
    }

    pub(super) fn drift(&self, site: &Site, address: &InstanceAddress, path: &[PathStep]) -> Option<Finding> {
        let drift = change_at(&self.plan.drift, address)?;
        if !ValuePair::of(drift).at(path).differ_in_an_object() {
            return None;
        }
        if drift.action == Action::Delete {
            return Some(
                Finding::new(CauseKind::Drift, address, "has drifted: the refresh found it deleted").certain(),
            );
        }
        let objects = ValuePair::of(drift);
        let mut places = objects.differences_at(&objects.open_part(path));
        places.retain(|place| !objects.at(place).differ_only_in_emptiness() && !is_echo_of_provider(&objects, place));
        let drifted = |path: &[PathStep]| {
            let values = objects.at(path);
            let site = site.feeding(&values);
            let statement = format!("has drifted: on refresh it {}", values.statement(site.conceals));
            Finding::new(CauseKind::Drift, place(&site, address, path), statement).certain()
        };
        let has_own_tags = |place: &Path| own_part_of(place).is_some_and(|own| places.contains(&own));
        let each: Vec<_> =
            places.iter().filter(|place| !has_own_tags(place)).take(MOST_SOUGHT).map(|it| drifted(it)).collect();
        if each.len() <= 1 {
            return each.into_iter().next();
        }
        Some(Finding::new(CauseKind::Drift, place(site, address, path), "has drifted").because(shortlist(each)))
    }

    /// Whether a change only puts back what was at `path` before the object drifted.
    pub(super) fn undoes_drift(&self, change: &ResourceChange, path: &[PathStep]) -> bool {
        let Some(drift) = change_at(&self.plan.drift, &change.address) else { return false };
        !ValuePair::new(&drift.before, &change.after).at(path).differ_in_an_object()
    }
}
