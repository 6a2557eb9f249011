//! Follows a value into one turn of a loop, and from the loop's variables back into the collection.

use terrane_syntax::{Expression, For, LoopHeader};
use terrane_value::{PathStep, Value};

use super::{after_first, appended, first_position, prepended};
use crate::why::cause::{Cause, MOST_SOUGHT, is_cut_short, shortlist};
use crate::why::site::{Binding, Focus, LoopElement, Site};
use crate::why::tracer::Tracer;
use crate::why::value_pair::{ValuePair, is_set};

impl Tracer<'_> {
    pub(super) fn trace_for(&mut self, site: &Site, for_loop: &For, path: &[PathStep]) -> Vec<Cause> {
        let header = &for_loop.header;
        let Some(collection) = self.evaluations.of(site, &header.collection) else { return Vec::new() };
        let mut causes = Vec::new();
        if path.is_empty() || collection.planned.is_unknown() {
            causes = self.trace_keys(site, &header.collection, &[], &collection);
        }

        let mut position = 0;
        for (step, _) in collection.planned.steps() {
            let turn = &in_turn(site, header, &collection, step);
            if self.is_filtered_out(turn, for_loop) {
                if path.is_empty() {
                    causes.extend(self.trace_all(turn, &for_loop.condition));
                }
            } else {
                causes.extend(self.trace_turn(turn, for_loop, position, path));
                position += 1;
            }
            causes = shortlist(causes);
            if is_cut_short(&causes) {
                break;
            }
        }
        causes
    }

    fn is_filtered_out(&self, turn: &Site, for_loop: &For) -> bool {
        let Some(condition) = &for_loop.condition else { return false };
        self.evaluations.choice(turn, condition).is_some_and(|condition| condition.as_bool() == Some(false))
    }

    /// Follows a turn that adds to the result, unless `path` leads to what another adds. `position` is where its
    /// element goes in a tuple.
    fn trace_turn(&mut self, turn: &Site, for_loop: &For, position: usize, path: &[PathStep]) -> Vec<Cause> {
        let Some(step) = path.first() else {
            let parts = for_loop.condition.iter().chain(&for_loop.key).chain([&for_loop.value]);
            return self.trace_all(turn, parts);
        };
        let is_on_the_path = match &for_loop.key {
            Some(key) => self.evaluations.key_may_be(turn, key, step),
            None => first_position(path) == Some(position),
        };
        if !is_on_the_path {
            return Vec::new();
        }
        // With `...`, the path goes on into a group of values, and not into this one.
        let rest = if for_loop.groups { &[] } else { after_first(path) };
        self.trace(turn, &for_loop.value, rest)
    }

    /// Follows a loop's value back to its element of the collection. A loop's key leads nowhere.
    pub(super) fn trace_binding(&mut self, site: &Site, binding: &Binding, path: &[PathStep]) -> Vec<Cause> {
        let Some(element) = &binding.source else { return Vec::new() };
        let mut outside = site.clone();
        outside.bindings.truncate(element.outer_bindings);
        self.trace(&outside, &element.collection, &prepended(element.step.clone(), path))
    }

    /// Why the collection at `path`, whose values are given, has just these keys. What its elements hold does not
    /// count.
    pub fn trace_keys(
        &mut self,
        site: &Site,
        expression: &Expression,
        path: &[PathStep],
        collection: &ValuePair,
    ) -> Vec<Cause> {
        // A set is nothing but its keys. What is empty, unknown or no collection has no keys to follow one by one.
        let has_elements = collection.planned.element_count().is_some_and(|count| count > 0);
        if !has_elements || is_set(&collection.planned) {
            return self.trace(site, expression, path);
        }
        let mut causes = Vec::new();
        if site.focus == Focus::Changed {
            let added_or_removed = collection.steps().into_iter().filter(|step| collection.only_one_has(step));
            for step in added_or_removed.take(MOST_SOUGHT) {
                causes.extend(self.trace(site, expression, &appended(path, step)));
            }
        }
        causes
    }
}

/// The site inside a loop, with its variables bound to the element at `step`.
fn in_turn(site: &Site, header: &LoopHeader, collection: &ValuePair, step: PathStep) -> Site {
    let mut turn = site.clone();
    if let Some(name) = &header.key_name {
        let key = match &step {
            PathStep::Attribute(name) => Value::string(name.clone()),
            PathStep::Index(key) => key.clone(),
        };
        let key = key.with_marks(collection.planned.marks());
        turn.bindings.push(Binding { name: name.clone(), values: ValuePair::new(&key, &key), source: None });
    }
    let values = collection.child(&step);
    let element = LoopElement { collection: header.collection.clone(), step, outer_bindings: site.bindings.len() };
    turn.bindings.push(Binding { name: header.value_name.clone(), values, source: Some(element) });
    turn
}
