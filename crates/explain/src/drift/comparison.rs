//! Goes through one object that has changed, and sorts each difference into drift or noise.

use std::collections::{BTreeSet, HashMap};

use terrane_config::IgnoreChanges;
use terrane_model::Action;
use terrane_model::schema::Block;
use terrane_value::{Marks, Path, PathStep, Value, ValueKind};

use super::neighbours::Neighbours;
use super::sides::Sides;
use super::{Difference, NextApply, Noise};
use crate::essence::{document, essence, is_empty, is_only_computed, is_zero, nested};

/// Clouds' providers show `tags` a second time in `tags_all`, with their own defaults added.
const MERGED_SUFFIX: &str = "_all";

/// What is known of an object, beside its values.
pub struct Subject<'a> {
    pub schema: &'a Block,
    pub ignored: &'a IgnoreChanges,
    /// Absent if planning failed before it.
    pub action: Option<Action>,
    pub neighbours: &'a Neighbours<'a>,
}

#[derive(Clone, Default)]
struct Place<'a> {
    path: Path,
    /// Of the object here, or of the elements.
    schema: Option<&'a Block>,
    is_only_computed: bool,
    /// A key of a map, or of JSON, is there or not, however empty its value.
    is_keyed: bool,
    is_in_document: bool,
    twin: Option<Twin>,
}

/// The other one of a pair such as `tags` and `tags_all`.
#[derive(Clone)]
enum Twin {
    Own(Sides),
    Merged(Sides),
}

struct Comparison<'a> {
    subject: &'a Subject<'a>,
    /// A neighbour has made the provider fill in the object's own facts, as a gateway does to its address.
    was_attached: bool,
    differences: Vec<Difference>,
    noise: Noise,
}

impl Subject<'_> {
    pub fn compare(&self, sides: Sides) -> (Vec<Difference>, Noise) {
        let is_filled_in = |name: &str| {
            let Sides { before, after, .. } = sides.at(&PathStep::attribute(name));
            is_only_computed(Some(self.schema), name) && is_empty(&before) && is_plain_text(&after)
        };
        let was_attached = self.neighbours.exist() && keys(&sides).into_iter().any(is_filled_in);
        let mut comparison =
            Comparison { subject: self, was_attached, differences: Vec::new(), noise: Noise::default() };
        comparison.members(&Place { schema: Some(self.schema), ..Place::default() }, &sides);
        (comparison.differences, comparison.noise)
    }

    fn ignores(&self, path: &Path) -> bool {
        let IgnoreChanges::Paths(ignored) = self.ignored else { return true };
        let is_same = |(one, other): (&PathStep, &PathStep)| {
            one == other || one.name().is_some_and(|name| other.name() == Some(name))
        };
        ignored.iter().any(|start| start.value.len() <= path.len() && start.value.iter().zip(path.iter()).all(is_same))
    }

    /// The configuration still has the old value, and the provider takes the new one for the same: -1 and 0 for "any".
    fn is_respelt(&self, place: &Place, sides: &Sides) -> bool {
        let Sides { before, after, planned, configured } = sides;
        before.ty().is_primitive()
            && !configured.is_null()
            && !self.ignores(&place.path)
            && essence(configured, None) == essence(before, None)
            && essence(planned, None) == essence(after, None)
    }

    /// Only what the configuration may leave to the provider can be another resource's to set.
    fn is_managed_elsewhere(&self, place: &Place, difference: &Difference, was_attached: bool) -> bool {
        let Some(name) = place.path.first().and_then(PathStep::name) else { return false };
        if self.schema.attributes.get(name).is_some_and(|attribute| !attribute.computed) {
            return false;
        }
        match &difference.after {
            _ if self.neighbours.own(name) => true,
            _ if place.is_keyed => false,
            Some(appeared) if was_attached && difference.before.is_none() && is_plain_text(appeared) => true,
            Some(appeared) => self.neighbours.hold(name, appeared),
            // A resource that an apply has destroyed is no longer there to ask. One that was deleted says so itself.
            None => self.neighbours.exist(),
        }
    }
}

impl<'a> Place<'a> {
    fn below(&self, step: PathStep) -> Place<'a> {
        let path = self.path.join(step);
        Place { path, is_keyed: self.is_in_document, twin: None, ..*self }
    }

    fn counts_as_absent(&self, value: &Value) -> bool {
        if self.is_keyed { value.is_null() } else { is_empty(value) }
    }

    fn is_same(&self, one: &Value, other: &Value) -> bool {
        if self.is_in_document {
            return one == other;
        }
        (!self.is_keyed && is_zero(one) && is_zero(other)) || essence(one, self.schema) == essence(other, self.schema)
    }
}

impl<'a> Comparison<'a> {
    fn values(&mut self, place: &Place<'a>, sides: &Sides) {
        let Sides { before, after, .. } = sides;
        if !sides.differ() {
            return;
        }
        if !place.is_keyed && is_zero(before) && is_zero(after) {
            return self.zeros(place, sides);
        }
        if self.subject.is_respelt(place, sides) {
            self.noise.equivalent += 1;
            return;
        }
        if sides.is_secret() {
            return self.whole(place, sides);
        }
        match (before.kind(), after.kind()) {
            (ValueKind::Object(_), ValueKind::Object(_)) => self.members(place, sides),
            (ValueKind::Map(_), ValueKind::Map(_) | ValueKind::Null) | (ValueKind::Null, ValueKind::Map(_)) => {
                self.entries(place, sides);
            }
            (ValueKind::String(_), ValueKind::String(_)) => self.strings(place, sides),
            _ if is_sequence(before)
                && is_sequence(after)
                && !(place.is_keyed && (before.is_null() || after.is_null())) =>
            {
                self.sequences(place, sides);
            }
            _ => self.whole(place, sides),
        }
    }

    /// Null against `false` or 0 counts only where the provider tells them apart.
    fn zeros(&mut self, place: &Place, sides: &Sides) {
        let is_put_back = self.subject.action == Some(Action::Update) && sides.planned == sides.before;
        if is_put_back && !(is_empty(&sides.before) && is_empty(&sides.after)) {
            self.note(
                place,
                Difference { next_apply: NextApply::Undo, ..self.difference(place, sides) },
                sides.holds_secret(),
            );
        } else {
            self.noise.equivalent += 1;
        }
    }

    fn members(&mut self, place: &Place<'a>, sides: &Sides) {
        for name in keys(sides) {
            let step = PathStep::attribute(name);
            let mut member = sides.at(&step);
            let mut inner = Place {
                schema: nested(place.schema, name),
                is_only_computed: place.is_only_computed || is_only_computed(place.schema, name),
                ..place.below(step)
            };
            let beside = |name: &str| sides.after.get(name).map(|_| sides.at(&PathStep::attribute(name)));
            if let Some(own) = name.strip_suffix(MERGED_SUFFIX).and_then(beside) {
                member = member.as_secret_as(&own);
                inner.twin = Some(Twin::Own(own));
            } else if let Some(merged) = beside(&format!("{name}{MERGED_SUFFIX}")) {
                inner.twin = Some(Twin::Merged(merged));
            }
            self.values(&inner, &member);
        }
    }

    fn entries(&mut self, place: &Place<'a>, sides: &Sides) {
        for key in keys(sides) {
            let step = PathStep::index(key);
            let mut entry = sides.at(&step);
            match &place.twin {
                Some(Twin::Own(own)) if own.at(&step).differ() => continue,
                Some(Twin::Merged(merged)) if entry.differ() => {
                    let merged = merged.at(&step);
                    // When a provider's defaults are edited, keys pass between the two, and the object is as it was.
                    if !merged.differ() && !merged.after.is_null() {
                        self.noise.computed += 1;
                        continue;
                    }
                    entry = entry.or(&merged);
                }
                _ => {}
            }
            self.values(&Place { is_keyed: true, ..place.below(step) }, &entry);
        }
    }

    fn strings(&mut self, place: &Place<'a>, sides: &Sides) {
        match sides.as_documents() {
            Some(documents) if !documents.differ() => self.noise.equivalent += 1,
            Some(documents) if !self.is_others_work(place, &self.difference(place, sides)) => {
                self.values(&Place { schema: None, is_keyed: true, is_in_document: true, ..place.clone() }, &documents);
            }
            _ => self.whole(place, sides),
        }
    }

    fn sequences(&mut self, place: &Place<'a>, sides: &Sides) {
        let Sides { before, after, planned, .. } = sides;
        let is_list_of_objects =
            !matches!(after.kind(), ValueKind::Set(_)) && after.children().all(|item| item.entries().is_some());
        let keeps_length = |other: &Value| other.element_count() == after.element_count();
        if is_list_of_objects && keeps_length(before) && (keeps_length(planned) || planned.is_unknown()) {
            for step in (0..after.children().count()).map(PathStep::index) {
                self.values(&place.below(step.clone()), &sides.at(&step));
            }
        } else if sides.holds_secret() {
            // A mark stays at its position, while the secret may have moved on.
            self.whole(place, sides);
        } else {
            self.elements(place, sides);
        }
    }

    /// What has left a collection, and what has joined it.
    fn elements(&mut self, place: &Place, sides: &Sides) {
        let key = |item: &Value| if place.is_in_document { format!("{item:?}") } else { essence(item, place.schema) };
        let tally = |collection: &Value| {
            let mut counts: HashMap<String, usize> = HashMap::new();
            for item in collection.children() {
                *counts.entry(key(item)).or_default() += 1;
            }
            counts
        };
        let [before, after, planned] = [&sides.before, &sides.after, &sides.planned].map(tally);
        if before == after {
            return self.whole(place, sides);
        }
        for (collection, mut others, has_joined) in
            [(&sides.before, after.clone(), false), (&sides.after, before, true)]
        {
            for item in collection.children() {
                let key = key(item);
                if let Some(unmatched @ 1..) = others.get_mut(&key) {
                    *unmatched -= 1;
                    continue;
                }
                let next_apply = match planned.get(&key) {
                    count if count == after.get(&key) && (has_joined || !sides.planned.has_unknown()) => {
                        NextApply::Keep
                    }
                    None if sides.planned.has_unknown() => NextApply::Unknown,
                    _ => NextApply::Undo,
                };
                let (before, after) = ((!has_joined).then(|| item.clone()), has_joined.then(|| item.clone()));
                self.note(
                    place,
                    Difference { path: place.path.clone(), before, after, next_apply, planned: None },
                    false,
                );
            }
        }
    }

    fn whole(&mut self, place: &Place, sides: &Sides) {
        if place.is_same(&sides.before, &sides.after) {
            self.noise.equivalent += 1;
        } else {
            self.note(place, self.difference(place, sides), sides.holds_secret());
        }
    }

    fn difference(&self, place: &Place, sides: &Sides) -> Difference {
        let Sides { before, after, planned, .. } = sides;
        let next_apply = if planned.has_unknown() {
            NextApply::Unknown
        } else if place.is_same(planned, after) {
            NextApply::Keep
        } else if place.is_same(planned, before) {
            NextApply::Undo
        } else {
            NextApply::Change
        };
        let present = |value: &Value| (!place.counts_as_absent(value)).then(|| value.clone());
        let planned = (next_apply == NextApply::Change).then(|| planned.clone());
        Difference { path: place.path.clone(), before: present(before), after: present(after), next_apply, planned }
    }

    /// What an update would write over matters, whatever the schema says of it.
    fn is_overwritten(&self, difference: &Difference) -> bool {
        self.subject.action == Some(Action::Update)
            && matches!(difference.next_apply, NextApply::Undo | NextApply::Change)
    }

    fn is_others_work(&self, place: &Place, difference: &Difference) -> bool {
        !self.is_overwritten(difference) && self.subject.is_managed_elsewhere(place, difference, self.was_attached)
    }

    fn note(&mut self, place: &Place, mut difference: Difference, is_secret: bool) {
        if place.is_only_computed && !self.is_overwritten(&difference) {
            self.noise.computed += 1;
        } else if self.subject.ignores(&place.path) && !self.is_overwritten(&difference) {
            self.noise.ignored += 1;
        } else if self.is_others_work(place, &difference) {
            self.noise.managed_elsewhere += 1;
        } else {
            if self.subject.action == Some(Action::Delete) {
                difference.next_apply = NextApply::Destroy;
            }
            if is_secret {
                for value in
                    [&mut difference.before, &mut difference.after, &mut difference.planned].into_iter().flatten()
                {
                    *value = Value::from("").with_marks(Marks::SENSITIVE);
                }
            }
            self.differences.push(difference);
        }
    }
}

fn is_sequence(value: &Value) -> bool {
    value.is_null() || value.elements().is_some()
}

fn keys(sides: &Sides) -> BTreeSet<&str> {
    let entries = [&sides.before, &sides.after].into_iter().filter_map(Value::entries).flatten();
    entries.map(|(key, _)| &**key).collect()
}

fn is_plain_text(value: &Value) -> bool {
    value.as_str().is_some_and(|text| !text.is_empty()) && document(value).is_none()
}
