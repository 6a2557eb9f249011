//! What a provider's own block puts into its objects, such as default tags.

use terrane_config::Repetition;
use terrane_model::{InstanceKey, ResourceChange, change_at};
use terrane_value::{Path, PathStep};

use super::attributes::Settings;
use crate::memory::{Item, Owner, PASSED_TO_RESOURCES};
use crate::why::finding::Finding;
use crate::why::site::Site;
use crate::why::tracer::Tracer;
use crate::why::value_pair::ValuePair;

/// The attributes in which a provider joins its defaults with an argument of the object, and that argument.
const JOINED_WITH: [(&str, &str); 3] =
    [("tags_all", "tags"), ("effective_labels", "labels"), ("terraform_labels", "labels")];

impl Tracer<'_> {
    /// Follows a place that the block does not set into the provider's block. It finds nothing if that has no say.
    pub(super) fn through_provider(&mut self, site: &Site, change: &ResourceChange, path: &[PathStep]) -> Vec<Finding> {
        self.provider_settings(site, change, path).unwrap_or_default()
    }

    fn provider_settings(&mut self, site: &Site, change: &ResourceChange, path: &[PathStep]) -> Option<Vec<Finding>> {
        let (attribute, key) = path.split_first()?;
        let attribute = attribute.name()?;
        let (argument, _) = PASSED_TO_RESOURCES.iter().find(|(_, attributes)| attributes.contains(&attribute))?;
        if self.is_set_by_own_argument(change, path) {
            return None;
        }
        let address = change.provider.with_key(InstanceKey::None);
        let block = self.config.provider_config(&address)?;
        let schema = self.context.providers.schema(&address.source).ok()?.provider();
        let mut place = Path::new().attribute(*argument);
        if schema.block.blocks.contains_key(*argument) {
            place = place.index(0_i64).attribute("tags");
        }
        key.iter().for_each(|step| place.push(step.clone()));

        let outside = site.in_module(&address.module.unkeyed_instance());
        let owner = Owner::Provider(address);
        let repetition = block.for_each.clone().map_or(Repetition::Single, Repetition::ForEach);
        let for_each = (Item::Setting(owner.clone(), "for_each".into()), &repetition);
        let site = self.evaluations.in_instance(outside, for_each, &change.provider.key);
        let settings = Settings::at(owner, (&block.body, &block.span), &schema.block, &place)?;
        Some(self.trace_settings(&site, &settings, &ValuePair::of(change).at(path), Vec::new()))
    }

    /// Whether the object's own tags account for a place in all its tags.
    pub(super) fn is_set_by_own_argument(&self, change: &ResourceChange, path: &[PathStep]) -> bool {
        let Some(own) = own_part_of(path) else { return false };
        let values = ValuePair::of(change).at(&own);
        let is_changed = values.differ_in_an_object() && !values.differ_only_in_emptiness();
        (is_changed && !self.only_undoes_echo(change, &own)) || (path.len() > 1 && !values.planned.is_null())
    }

    /// Whether the change at `path` is no more than the end of an echo of the provider's defaults.
    pub(super) fn only_undoes_echo(&self, change: &ResourceChange, path: &[PathStep]) -> bool {
        let Some(drift) = change_at(&self.plan.drift, &change.address) else { return false };
        let undone = ValuePair::new(&drift.before, &change.after).at(path);
        let is_undone = !undone.differ_in_an_object() || undone.differ_only_in_emptiness();
        is_undone && is_echo_of_provider(&ValuePair::of(drift), path)
    }
}

/// The place in `tags` that goes with one in `tags_all`.
pub(super) fn own_part_of(path: &[PathStep]) -> Option<Path> {
    let (attribute, key) = path.split_first()?;
    let (_, own) = JOINED_WITH.iter().find(|(joined, _)| attribute.name() == Some(joined))?;
    Some([&[PathStep::attribute(*own)], key].concat().into())
}

/// A refresh takes whichever tags are not the provider's defaults for the object's own. So when a default changes, its
/// old value turns up in `tags`, although the object is as it was.
pub(super) fn is_echo_of_provider(drift: &ValuePair, path: &[PathStep]) -> bool {
    let Some((attribute, key)) = path.split_first() else { return false };
    JOINED_WITH.iter().filter(|(_, own)| attribute.name() == Some(own)).any(|(joined, _)| {
        let all = drift.child(&PathStep::attribute(*joined));
        let there = all.at(key);
        !all.planned.is_null() && (!there.differ_in_an_object() || there.differ_only_in_emptiness())
    })
}
